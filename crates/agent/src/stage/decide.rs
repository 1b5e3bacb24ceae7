//! The first half of the road that every call takes: parse, validate, apply the policy, ask.

use crate::approval::{self, Answer, Question};
use crate::next::spent_for_call;
use crate::policy::{Case, rules::CompiledRule};
use crate::{Agent, OnAsk, signature};
use serde_json::Value;
use std::sync::Arc;
use yoke_tools::checkpoint::Store;
use yoke_tools::{Assessment, CallContext, Tool};
use yoke_transcript::support::digest;
use yoke_transcript::{Call, Decision, Effect, Error, Result, Ruling, State, Step, Transcript};

/// A valid call.
pub struct Prepared {
    pub index: usize,
    pub tool: Arc<dyn Tool>,
    pub arguments: Value,
    pub assessment: Assessment,
}

pub fn open_step(state: &State) -> Result<&Step> {
    state.open_step().ok_or_else(|| Error::failed("no call is open"))
}

pub fn nth_call(step: &Step, index: usize) -> Result<&Call> {
    step.message.calls().nth(index).ok_or_else(|| Error::failed("there is no such call"))
}

impl Agent {
    pub(crate) fn call_context(&self, step: usize, index: usize) -> CallContext<'_> {
        let mut context = CallContext::new(&self.workspace);
        context.call_id =
            digest(format!("{} {step} {index}", self.workspace.conversation))[..32].into();
        context.vars = self.settings.vars.clone();
        context.interrupt = self.interrupt.clone();
        context
    }

    /// Decides on one call of the open step, records the decision if it is news, and returns the
    /// call if it may run. `unprotected` says why no checkpoint stands behind it.
    pub(crate) fn decide(
        &mut self,
        transcript: &mut Transcript,
        index: usize,
        unprotected: Option<&str>,
    ) -> Result<Option<Prepared>> {
        let (state, step) = (transcript.state(), open_step(transcript.state())?);
        let (call, recorded) = (nth_call(step, index)?, step.calls[index].decision.as_deref());
        let (mut decision, prepared) = match self.prepare(state, step, index, unprotected) {
            Ok(prepared) => (self.judge(state, step, &prepared, unprotected), Some(prepared)),
            Err(fault) => {
                let mut decision = Decision::new(step.number, index, &call.name, Ruling::Invalid);
                (decision.rule, decision.by, decision.reason) =
                    ("schema".into(), "policy".into(), fault);
                (decision, None)
            }
        };
        let is_approval = |recorded: &&Decision| {
            recorded.decision == Ruling::Allow
                && recorded.cost == decision.cost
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

    fn prepare(
        &self,
        state: &State,
        step: &Step,
        index: usize,
        unprotected: Option<&str>,
    ) -> Result<Prepared, String> {
        let call = nth_call(step, index).map_err(|error| error.to_string())?;
        if step.message.was_cut_short() {
            return Err("Your reply hit the output limit and was cut off, so no call was run. Send smaller pieces.".into());
        }
        let (tool, arguments) = self.tools.check(call)?;
        if state
            .context()
            .is_some_and(|context| !context.tools.iter().any(|offered| offered.name == call.name))
        {
            return Err(format!("The tool {} is not offered in this conversation.", call.name));
        }
        let mut assessment = tool.assess(&arguments, &self.call_context(step.number, index));
        if assessment.needs_checkpoint
            && (unprotected.is_some() || Store::new(&self.workspace).is_err())
        {
            (assessment.effect, assessment.needs_checkpoint) = (Effect::Irreversible, false);
        }
        Ok(Prepared { index, tool, arguments, assessment })
    }

    fn judge(
        &self,
        state: &State,
        step: &Step,
        prepared: &Prepared,
        unprotected: Option<&str>,
    ) -> Decision {
        let Prepared { index, tool, arguments, assessment } = prepared;
        // This call and later ones may hold a place in the budget from an earlier decision.
        let undone = || {
            step.calls[*index..]
                .iter()
                .filter(|call| call.intent.is_none() && call.outcome.is_none())
        };
        let again = usize::from(step.calls[*index].intent.is_some());
        let earlier_calls = state
            .used()
            .tool_calls
            .saturating_sub((again + undone().filter(|call| call.is_counted()).count()) as u64);
        let name = &tool.spec().name;
        let grants =
            if assessment.effect == Effect::Read { Vec::new() } else { self.grants(state) };
        let case = Case {
            tool: name,
            arguments,
            assessment,
            workspace: &self.workspace,
            spent: state.used().spend
                - undone().map(|call| call.spend()).sum::<f64>()
                - again as f64 * step.calls[*index].spend(),
            spent_budget: spent_for_call(state, &self.settings.budget, earlier_calls)
                .map(|(_, words)| words),
            repeats_irreversible: assessment.effect == Effect::Irreversible
                && super::review::irreversible_calls(super::review::rolled_back(state)).any(
                    |(earlier, _)| {
                        self.tools
                            .check(earlier)
                            .is_ok_and(|(_, then)| earlier.name == *name && then == *arguments)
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
        decision
    }

    fn grants(&self, state: &State) -> Vec<CompiledRule> {
        let standing = state.standing_approvals().iter().filter_map(|&(step, index)| {
            let (call, progress) = state.steps().get(step - 1)?.each_call().nth(index)?;
            let decision =
                progress.decision.as_ref().filter(|decision| decision.decision == Ruling::Allow)?;
            decision
                .always
                .clone()
                .filter(|_| signature::verifies(&self.workspace.conversation, call, decision))
        });
        let grants: Vec<String> =
            standing.chain(approval::project_grants(&self.workspace)).collect();
        grants.iter().flat_map(|grant| approval::rules_of(grant)).collect()
    }

    fn ask(&mut self, call: &Call, prepared: &Prepared, decision: &mut Decision) -> Result<()> {
        let question = Question {
            step: decision.step,
            index: decision.index,
            tool: call.name.clone(),
            arguments: prepared.arguments.clone(),
            effect: prepared.assessment.effect,
            cost: decision.cost,
            rule: decision.rule.clone(),
            reason: decision.reason.clone(),
            preview: prepared
                .tool
                .preview(&prepared.arguments, &self.call_context(decision.step, decision.index)),
            // "Always" works as an allow rule, so it settles only what the table asks.
            always: approval::grant_for(&call.name, &prepared.assessment)
                .filter(|_| decision.rule.starts_with("autonomy")),
        };
        let (answer, by) = self.put(&question);
        if answer == Answer::Defer {
            return Ok(());
        }
        match (&answer, &question.always) {
            (Answer::AllowInConversation, always) => decision.always = always.clone(),
            (Answer::AllowInProject, Some(grant)) => {
                approval::grant_in_project(&self.workspace, grant)?
            }
            _ => {}
        }
        self.settle(call, decision, &answer, by)
    }

    /// Puts a question to whoever can answer it, and returns the answer and who gave it.
    pub(crate) fn put(&mut self, question: &Question) -> (Answer, String) {
        match (self.settings.on_ask, &self.settings.approver, &mut self.approver) {
            (OnAsk::Deny, ..) => (
                Answer::Deny(format!(
                    "it needs approval ({}), and nobody is there to ask",
                    question.reason
                )),
                "policy".into(),
            ),
            (OnAsk::Ask, Some(command), _) if !self.interrupt.is_raised() => {
                let answer = approval::ask_command(
                    command,
                    &self.settings.origin.approver_folder,
                    &self.workspace,
                    question,
                );
                (
                    answer.map_err(|error| self.notice(error.message())).unwrap_or(Answer::Defer),
                    "approver".into(),
                )
            }
            (OnAsk::Ask, None, Some(approver)) => (approver.ask(question), approver.name()),
            _ => (Answer::Defer, String::new()),
        }
    }

    /// Turns a question into a person's decision.
    pub(crate) fn settle(
        &self,
        call: &Call,
        decision: &mut Decision,
        answer: &Answer,
        by: String,
    ) -> Result<()> {
        (decision.by, decision.mac) = (by, None);
        if let Answer::Deny(reason) = answer {
            (decision.decision, decision.reason) = (Ruling::Deny, reason.clone());
            return Ok(());
        }
        decision.decision = Ruling::Allow;
        signature::sign(&self.workspace.conversation, call, decision)
    }
}
