//! The first half of the road that every call takes: parse, validate, apply the policy, ask.

use crate::approval::{Answer, Question};
use crate::grants::{self, Grant, Grants};
use crate::next::spent_for_call;
use crate::offer::Kind;
use crate::policy::Case;
use crate::{Agent, Autonomy, signature};
use serde_json::Value;
use std::sync::Arc;
use yoke_tools::checkpoint::Store;
use yoke_tools::{Assessment, CallContext, Tool};
use yoke_transcript::support::digest;
use yoke_transcript::{
    Call, CallState, Decision, Effect, Error, Result, Ruling, State, Step, Transcript,
};

/// A valid call.
pub struct Prepared {
    pub index: usize,
    pub kind: Kind,
    pub tool: Arc<dyn Tool>,
    pub arguments: Value,
    pub assessment: Assessment,
    /// What a person could allow so that the question about it is not asked again.
    pub offer: Option<Grant>,
}

pub fn open_step(state: &State) -> Result<&Step> {
    state.open_step().ok_or_else(|| Error::failed("no call is open"))
}

pub fn nth_call(step: &Step, index: usize) -> Result<(&Call, &CallState)> {
    step.call(index).ok_or_else(|| Error::failed("there is no such call"))
}

impl Agent {
    pub(crate) fn call_context(&self, step: usize, index: usize) -> CallContext<'_> {
        let mut context = CallContext::new(&self.workspace);
        context.call_id =
            digest(format!("{} {step} {index}", self.workspace.conversation))[..32].into();
        context.vars = self.settings.vars.clone();
        context.interrupt = self.interrupt.clone();
        context.only_reads = self.settings.autonomy == Autonomy::Suggest;
        context
    }

    /// Decides on one call of the open step, records the decision if it is news, and returns the
    /// call if it may run. `unprotected` says why no checkpoint stands behind it.
    pub(crate) fn decide(
        &self,
        transcript: &mut Transcript,
        index: usize,
        unprotected: Option<&str>,
    ) -> Result<Option<Prepared>> {
        // Subagents run side by side, and must not each be granted the last of a limit.
        let _turn = self.member.as_ref().map(|member| member.take_turn());
        let (state, step) = (transcript.state(), open_step(transcript.state())?);
        let (call, progress) = nth_call(step, index)?;
        let recorded = progress.decision.as_deref();
        let (mut decision, prepared) = self.rule_on(state, step, index, unprotected);
        let is_approval = |recorded: &&Decision| {
            recorded.decision == Ruling::Allow
                && recorded.cost == decision.cost
                && recorded.files == decision.files
                && signature::verifies(&self.workspace.conversation, call, recorded)
        };
        if matches!(decision.decision, Ruling::Ask | Ruling::Allow)
            && recorded.filter(is_approval).is_some()
        {
            return Ok(prepared);
        }
        if let (Ruling::Ask, Some(prepared)) = (decision.decision, &prepared) {
            self.ask(call, prepared, &mut decision)?;
        }
        let is_allowed = decision.decision == Ruling::Allow;
        if recorded != Some(&decision) {
            transcript.append(decision)?;
        }
        Ok(prepared.filter(|_| is_allowed))
    }

    /// What the policy says today about a call of the open step. Nobody is asked, nothing recorded.
    pub fn preview_decision(&mut self, transcript: &Transcript, index: usize) -> Result<Decision> {
        self.attach(transcript);
        self.load_tools_for(transcript.state())?;
        Ok(self.rule_on(transcript.state(), open_step(transcript.state())?, index, None).0)
    }

    pub(super) fn rule_on(
        &self,
        state: &State,
        step: &Step,
        index: usize,
        unprotected: Option<&str>,
    ) -> (Decision, Option<Prepared>) {
        match self.prepare(state, step, index, unprotected) {
            Ok(mut prepared) => {
                let (decision, offer) = self.judge(state, step, &prepared, unprotected);
                prepared.offer = offer;
                (decision, Some(prepared))
            }
            Err(fault) => {
                let name = step.call(index).map_or("", |(call, _)| &call.name);
                let mut decision = Decision::new(step.number, index, name, Ruling::Invalid);
                (decision.rule, decision.by, decision.reason) =
                    ("schema".into(), "policy".into(), fault);
                (decision, None)
            }
        }
    }

    fn prepare(
        &self,
        state: &State,
        step: &Step,
        index: usize,
        unprotected: Option<&str>,
    ) -> Result<Prepared, String> {
        let (call, _) = nth_call(step, index).map_err(|error| error.to_string())?;
        if step.message.was_cut_short() {
            return Err("Your reply hit the output limit and was cut off, so no call was run. Send smaller pieces.".into());
        }
        let (kind, tool, mut arguments) =
            self.resolve(state, call, step.parent_of(index).is_some())?;
        let context = self.call_context(step.number, index);
        let mut assessment = tool.assess(&arguments, &context);
        // A command gets the access that a rule grants it, so that it need not fail first to ask.
        if assessment.script.is_some()
            && assessment.effect != Effect::Read
            && assessment.access.is_none()
            && self.settings.sandbox.enabled
        {
            let (name, grants) = (&tool.spec().name, self.grants(state));
            if let Some(access) = self.policy.access_for(
                name,
                &arguments,
                &assessment,
                &grants,
                &self.workspace,
                &self.settings,
            ) {
                arguments["access"] = serde_json::json!(access);
                assessment = tool.assess(&arguments, &context);
            }
        }
        if assessment.needs_checkpoint
            && (unprotected.is_some() || Store::new(&self.workspace).is_err())
        {
            (assessment.effect, assessment.needs_checkpoint) = (Effect::Irreversible, false);
        }
        Ok(Prepared { index, kind, tool, arguments, assessment, offer: None })
    }

    fn judge(
        &self,
        state: &State,
        step: &Step,
        prepared: &Prepared,
        unprotected: Option<&str>,
    ) -> (Decision, Option<Grant>) {
        let Prepared { index, tool, arguments, assessment, .. } = prepared;
        let from_here = || step.every_call().skip(*index).map(|(_, call)| call);
        // This call and later ones may hold a place in the budget from an earlier decision.
        let undone = || from_here().filter(|call| call.intent.is_none() && call.outcome.is_none());
        let started = from_here().next().filter(|call| call.intent.is_some());
        let again = usize::from(started.is_some());
        let earlier_calls = state
            .used()
            .tool_calls
            .saturating_sub((again + undone().filter(|call| call.is_counted()).count()) as u64);
        let name = &tool.spec().name;
        let grants =
            if assessment.effect == Effect::Read { Grants::default() } else { self.grants(state) };
        let case = Case {
            tool: name,
            arguments,
            assessment,
            workspace: &self.workspace,
            spent: state.used().spend
                + self.member.as_ref().map_or(0.0, |member| member.others().spend)
                - undone().chain(started).map(CallState::spend).sum::<f64>(),
            spent_budget: spent_for_call(state, &self.budget(), earlier_calls)
                .map(|(_, words)| words),
            repeats_irreversible: assessment.effect == Effect::Irreversible
                && super::review::irreversible_calls(super::review::rolled_back(state)).any(
                    |(earlier, _)| {
                        self.resolve(state, earlier, false).is_ok_and(|(_, tool, then)| {
                            tool.spec().name == *name && then == *arguments
                        })
                    },
                ),
            grants: &grants,
        };
        let finding = self.policy.judge(&case, &self.settings);
        let mut decision = Decision::new(step.number, *index, name, finding.ruling);
        (decision.rule, decision.reason, decision.cost) =
            (finding.rule, finding.reason, finding.cost);
        (decision.by, decision.effect) = ("policy".into(), Some(assessment.effect));
        if let (Ruling::Ask, Some(why)) = (decision.decision, unprotected) {
            decision.reason += &format!(" ({why})");
        }
        decision.files =
            assessment.outside_files.iter().map(|file| file.to_string_lossy().into()).collect();
        decision.offer = finding.offer.as_ref().map(Grant::as_settings);
        (decision, finding.offer)
    }

    /// What a person has allowed "always", in this conversation or this project.
    pub(crate) fn grants(&self, state: &State) -> Grants {
        let conversation = &self.workspace.conversation;
        let standing = state.standing_approvals().iter().filter_map(|&(step, index)| {
            let (call, progress) = state.steps().get(step - 1)?.call(index)?;
            let decision = progress.decision.as_ref()?;
            let stands = decision.decision == Ruling::Allow
                && signature::verifies(conversation, call, decision);
            Some(Grant::parse(decision.always.as_ref()?)).filter(|_| stands)
        });
        let hosts = state
            .host_decisions()
            .filter(|(.., decision)| signature::verifies_host(conversation, decision));
        let hosts =
            Grant::Hosts(hosts.filter_map(|(.., decision)| decision.host.parse().ok()).collect());
        standing.chain([hosts]).chain(grants::of_project(self.workspace.root())).collect()
    }

    fn ask(&self, call: &Call, prepared: &Prepared, decision: &mut Decision) -> Result<()> {
        let question = Question {
            step: decision.step,
            index: decision.index,
            tool: decision.tool.clone(),
            arguments: prepared.arguments.clone(),
            effect: prepared.assessment.effect,
            cost: decision.cost,
            rule: decision.rule.clone(),
            reason: decision.reason.clone(),
            preview: prepared
                .tool
                .preview(&prepared.arguments, &self.call_context(decision.step, decision.index)),
            always: prepared.offer.as_ref().map(Grant::to_string),
            always_rule: decision.offer.clone(),
            hosts: prepared.assessment.hosts.iter().map(ToString::to_string).collect(),
            from_subagent: self.member.is_some(),
        };
        let (answer, by) = match self.asker().ask(&question) {
            (Answer::Defer, _) if self.member.is_none() || self.interrupt.is_raised() => {
                return Ok(());
            }
            (Answer::Defer, _) => {
                let why = format!(
                    "it needs approval ({}), which a subagent cannot wait for; leave it to the main agent",
                    question.reason
                );
                (Answer::Deny(why), "policy".into())
            }
            answered => answered,
        };
        self.record_answer(call, decision, prepared.offer.as_ref(), &answer, by)
    }

    /// Turns a question into a person's decision, and keeps what they allowed "always".
    pub(crate) fn record_answer(
        &self,
        call: &Call,
        decision: &mut Decision,
        offer: Option<&Grant>,
        answer: &Answer,
        by: String,
    ) -> Result<()> {
        decision.by = by;
        decision.mac = None;
        decision.offer = None;
        decision.always = None;
        match (answer, offer) {
            (Answer::Deny(reason), _) => {
                decision.decision = Ruling::Deny;
                decision.reason = reason.clone();
                return Ok(());
            }
            (Answer::AllowInConversation, Some(grant)) => decision.always = Some(grant.to_string()),
            (Answer::AllowInProject, Some(grant)) => {
                grants::add_to_project(self.workspace.root(), grant)?
            }
            _ => {}
        }
        decision.decision = Ruling::Allow;
        signature::sign(&self.workspace.conversation, call, decision)
    }
}
