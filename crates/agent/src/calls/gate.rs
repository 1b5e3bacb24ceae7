//! The gate: from a call and the state to a decision. It records nothing and asks nobody.

use super::call::{ValidCall, call_id};
use crate::budget;
use crate::flow::{self, provenance::Provenance};
use crate::grants::{self, Grant, Grants};
use crate::offer::selection::{Offer, Resolved};
use crate::policy::judge::{Case, Policy};
use crate::review_window;
use crate::settings::Settings;
use crate::settings::tables::Budget;
use crate::signer::{Claim, Signer};
use crate::tool_names::BASH;
use yoke_tools::checkpoint::Store;
use yoke_tools::{CallContext, Workspace};
use yoke_transcript::{
    Basis, Call, CallState, Decider, Decision, Effect, HookRun, Ruling, State, Step,
};

const CUT_SHORT: &str =
    "Your reply hit the output limit and was cut off, so no call was run. Send smaller pieces.";
pub const UNPROVEN_APPROVAL: &str = "; it was approved, but with another state folder's key or in \
    another conversation. To share the key, give both the same XDG_STATE_HOME, or copy \
    yoke/approval.key from the one into the other";
const PLANNING: &str = "plan mode is on, so nothing may change until the user accepts a plan";
const BEYOND_ROLE: &str = "this subagent may not make such a change; report it instead";

pub struct Gate<'a> {
    pub settings: &'a Settings,
    pub policy: &'a Policy,
    pub offer: Offer<'a>,
    pub signer: &'a Signer,
    /// What tools are told when they assess a call.
    pub context: CallContext<'a>,
    /// In a subagent, what the others leave of the budget.
    pub budget: Budget,
    pub is_planning: bool,
    /// In a subagent, what the others have spent.
    pub spent_by_others: f64,
    /// In a subagent, the irreversible calls of its ancestors' rolled-back work.
    pub rolled_back_above: &'a [Call],
    /// In a subagent, what its ancestors had heard when they gave it its task.
    pub heard_above: Option<&'a Provenance>,
}

/// What the gate says about one call.
pub struct Judged {
    pub decision: Decision,
    /// Nothing, if the call is invalid.
    pub call: Option<ValidCall>,
    /// For a question: what a person could allow so that it is not asked again.
    pub offer: Option<Grant>,
    /// A deny rule or the hard cap may apply, so only a person or the approver can allow it.
    pub is_in_doubt: bool,
}

impl Gate<'_> {
    /// Validates a call of `step`, and applies the policy to it. `no_checkpoint` says why no
    /// checkpoint could be taken for it, if one was tried.
    pub fn judge(
        &self,
        state: &State,
        step: &Step,
        index: usize,
        no_checkpoint: Option<&str>,
    ) -> Judged {
        let Some((call, _)) = step.call(index) else {
            return invalid(step, index, "", "there is no such call".into());
        };
        let mut call = match self.validate(state, step, index, call) {
            Ok(valid) => valid,
            Err(fault) => return invalid(step, index, &call.name, fault),
        };
        let grants = if call.is_read() { Grants::default() } else { self.grants(state) };
        self.add_granted_access(&mut call, &grants);
        if call.assessment.needs_checkpoint
            && (no_checkpoint.is_some() || Store::new(self.workspace()).is_err())
        {
            call.assessment.effect = Effect::Irreversible;
            call.assessment.needs_checkpoint = false;
        }
        let case = self.full_case(state, step, &call, &grants);
        let answer = self.policy.judge(&case);

        let mut decision = Decision::new(step.number, index, call.tool_name(), answer.ruling);
        let decider = if answer.basis == Basis::Hook { Decider::Hook } else { Decider::Policy };
        decision.by = decider.name().into();
        decision.rule = answer.basis.to_string();
        decision.reason = answer.reason;
        decision.cost = case.known_cost();
        decision.effect = Some(call.assessment.effect);
        let files = call.assessment.outside_files.iter();
        decision.files = files.map(|file| file.to_string_lossy().into()).collect();
        decision.offer = answer.offer.as_ref().map(Grant::as_settings);
        if let (Ruling::Ask, Some(why)) = (decision.decision, no_checkpoint) {
            decision.reason += &format!(" ({why})");
        }
        Judged { decision, call: Some(call), offer: answer.offer, is_in_doubt: answer.is_in_doubt }
    }

    /// Checks `call` as if it stood at `index` in `step`. The error is for the model.
    pub fn validate(
        &self,
        state: &State,
        step: &Step,
        index: usize,
        call: &Call,
    ) -> Result<ValidCall, String> {
        if step.message.was_cut_short() {
            return Err(CUT_SHORT.into());
        }
        let Resolved { kind, tool, arguments } = match step.parent_of(index) {
            Some(_) => self.offer.resolve_inner(state, call)?,
            None => self.offer.resolve(state, call)?,
        };
        let id = call_id(self.conversation(), step.number, index);
        let assessment = tool.assess(&arguments, &self.context_for(&id));
        Ok(ValidCall {
            step: step.number,
            index,
            id,
            kind,
            tool,
            arguments,
            assessment,
            recording: None,
        })
    }

    /// Whether a person, or whoever speaks for one, has approved exactly what `now` is about.
    pub fn is_approved(&self, call: &Call, progress: &CallState, now: &Decision) -> bool {
        progress.decision.as_deref().is_some_and(|recorded| {
            recorded.cost == now.cost
                && recorded.files == now.files
                && self.is_signed_approval(call, recorded)
        })
    }

    /// Whether a call has an approval on record that this user's key does not bear out.
    pub fn has_unproven_approval(&self, call: &Call, progress: &CallState) -> bool {
        progress.decision.as_deref().is_some_and(|recorded| {
            let is_approval = recorded.decision == Ruling::Allow && recorded.mac.is_some();
            (is_approval && !self.is_signed_approval(call, recorded))
                || recorded.reason.ends_with(UNPROVEN_APPROVAL)
        })
    }

    /// What the `PreToolUse` hooks said about a call, if that was recorded by this user.
    pub fn verified_hooks<'s>(&self, step: &'s Step, index: usize) -> Option<&'s HookRun> {
        let hooks = step.call(index)?.1.hook.as_deref()?;
        let claim = Claim::hooks(self.conversation(), step.proposed_call(index)?, hooks);
        self.signer.verifies(&claim, hooks.mac.as_ref()).then_some(hooks)
    }

    /// What a person has allowed "always", in this conversation or this project.
    pub fn grants(&self, state: &State) -> Grants {
        let mut grants = Vec::new();
        for &(step, index) in state.standing_approvals() {
            if let Some((call, progress)) =
                state.steps().get(step - 1).and_then(|step| step.call(index))
                && let Some(decision) = progress.decision.as_deref()
                && let Some(always) = &decision.always
                && self.is_signed_approval(call, decision)
            {
                grants.push(Grant::parse(always));
            }
        }
        for (_, _, decision) in state.host_decisions() {
            if self
                .signer
                .verifies(&Claim::host(self.conversation(), decision), decision.mac.as_ref())
                && let Ok(host) = decision.host.parse()
            {
                grants.push(Grant::Hosts(vec![host]));
            }
        }
        grants.extend(grants::of_project(self.workspace().folders(), self.workspace().root()));
        grants.into_iter().collect()
    }

    fn is_signed_approval(&self, call: &Call, decision: &Decision) -> bool {
        let claim = || Claim::approval(self.conversation(), call, decision);
        decision.decision == Ruling::Allow
            && decision.mac.is_some()
            && self.signer.verifies(&claim(), decision.mac.as_ref())
    }

    /// A command gets the access that a rule grants it, so that it need not fail first to ask.
    fn add_granted_access(&self, call: &mut ValidCall, grants: &Grants) {
        let is_sandboxed_command = self.settings.sandbox.enabled
            && call.assessment.script.is_some()
            && call.assessment.access.is_none();
        if is_sandboxed_command
            && !call.is_read()
            && let Some(access) = self.policy.granted_access(&self.bare_case(call, grants))
        {
            call.arguments["access"] = serde_json::json!(access);
            call.assessment = call.tool.assess(&call.arguments, &self.context_for(&call.id));
        }
    }

    /// The call alone, with nothing of the conversation around it.
    fn bare_case<'c>(&'c self, call: &'c ValidCall, grants: &'c Grants) -> Case<'c> {
        Case {
            tool: call.tool_name(),
            arguments: &call.arguments,
            assessment: &call.assessment,
            settings: self.settings,
            workspace: self.workspace(),
            grants,
            cost: None,
            spent: 0.0,
            exhausted_budget: None,
            repeats_irreversible: false,
            hooks: None,
            barred: None,
            flow_question: None,
        }
    }

    fn full_case<'c>(
        &'c self,
        state: &State,
        step: &'c Step,
        call: &'c ValidCall,
        grants: &'c Grants,
    ) -> Case<'c> {
        let (earlier_calls, earlier_spend) = used_before(state, step, call.index);
        let exhausted = budget::exhausted_for_call(state, &self.budget, earlier_calls);
        let declared = self.policy.prices.cost(&*call.tool, &call.arguments, &self.settings.vars);
        let mut case = Case {
            cost: declared.or_else(|| call.assessment.cost.clone()),
            spent: earlier_spend + self.spent_by_others,
            exhausted_budget: exhausted.map(|budget| budget.message),
            repeats_irreversible: self.repeats_irreversible(state, call),
            hooks: self.verified_hooks(step, call.index),
            barred: self.barred(call),
            flow_question: self.flow_question(state, step, call),
            ..self.bare_case(call, grants)
        };
        // Looking up a price can run a program, which a refused call must not cause.
        if case.cost.is_none() && !self.policy.refuses_at_any_cost(&case) {
            case.cost = call.tool.look_up_cost(&call.arguments, &self.context_for(&call.id));
        }
        case
    }

    /// What forbids a call that would change something, whatever the rules and the autonomy say.
    fn barred(&self, call: &ValidCall) -> Option<(Basis, &'static str)> {
        if call.is_read() {
            return None;
        }
        if self.is_planning {
            return Some((Basis::Plan, PLANNING));
        }
        let mut files = call.assessment.file_calls.iter();
        let is_beyond_role = (call.tool_name() == BASH && self.offer.shell_only_reads())
            || files.any(|file| !self.offer.roles_allow(file.tool));
        if is_beyond_role { Some((Basis::Subagent, BEYOND_ROLE)) } else { None }
    }

    fn flow_question(&self, state: &State, step: &Step, call: &ValidCall) -> Option<String> {
        if !self.settings.guard_flow {
            return None;
        }
        // The model wrote its calls before it saw any result of this step. A script sees them.
        let is_in_script = step.parent_of(call.index).is_some();
        let last_step = if is_in_script { step.number } else { step.number - 1 };
        let provenance = || Provenance::of(state, last_step, self.settings, self.heard_above);
        flow::question(call, self.settings, self.workspace().root(), provenance)
    }

    fn repeats_irreversible(&self, state: &State, call: &ValidCall) -> bool {
        if call.assessment.effect != Effect::Irreversible {
            return false;
        }
        let is_same = |earlier: &Call| {
            self.offer.resolve(state, earlier).is_ok_and(|earlier| {
                earlier.tool.spec().name == call.tool_name() && earlier.arguments == call.arguments
            })
        };
        let own = review_window::rolled_back_calls(state);
        own.iter().map(|earlier| &earlier.call).chain(self.rolled_back_above).any(is_same)
    }

    fn context_for(&self, call_id: &str) -> CallContext<'_> {
        let mut context = self.context.clone();
        context.call_id = call_id.into();
        context.defers_cost = true;
        context
    }

    fn workspace(&self) -> &Workspace {
        self.context.workspace
    }

    fn conversation(&self) -> &str {
        &self.workspace().conversation
    }
}

fn invalid(step: &Step, index: usize, tool: &str, fault: String) -> Judged {
    let mut decision = Decision::new(step.number, index, tool, Ruling::Invalid);
    decision.by = Decider::Policy.name().into();
    decision.rule = Basis::Schema.to_string();
    decision.reason = fault;
    Judged { decision, call: None, offer: None, is_in_doubt: false }
}

/// The calls and the spend that count against the call at `index`. The totals may already hold that
/// call and later ones, from an earlier decision on them, so those are taken out.
fn used_before(state: &State, step: &Step, index: usize) -> (u64, f64) {
    let mut calls = state.used().tool_calls;
    let mut spend = state.used().spend;
    for (place, (_, call)) in step.every_call().enumerate().skip(index) {
        let is_judged_again = place == index && call.intent.is_some();
        if is_judged_again || (!call.has_started() && call.is_counted()) {
            calls = calls.saturating_sub(1);
            spend -= call.spend();
        }
    }
    (calls, spend)
}
