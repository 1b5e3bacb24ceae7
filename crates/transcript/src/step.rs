//! One model turn, with what became of each of its calls.

use crate::{
    Call, Decision, Delegation, Effect, HookRun, Intent, IrreversibleCall, Message, Outcome,
    Ruling, ScriptLeg,
};
use std::sync::Arc;

/// One assistant message, with what became of each of its calls.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Step {
    /// Its place among the file's assistant messages, from 1.
    pub number: usize,
    /// Its place among all the file's messages, from 1.
    pub message_number: usize,
    /// What the model wrote.
    pub message: Arc<Message>,
    /// One entry for each call, in order.
    pub calls: Vec<CallState>,
    /// What the harness tells the model about this step: a format reminder or a repeat warning.
    pub note: Option<String>,
    /// The model will not get more results for this step.
    pub closed: bool,
    /// The calls that scripts made. Their indexes follow those of `calls`.
    pub inner: Vec<InnerCall>,
    /// The segments of its scripts, in order.
    pub legs: Vec<ScriptLeg>,
    /// The latest update on each of its subagents.
    pub delegations: Vec<Delegation>,
    /// A review rejected it, and its changes were taken back.
    pub rolled_back: bool,
}

/// A call that a script made. The model does not see its result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InnerCall {
    /// The index of the `execute` call.
    pub parent: usize,
    /// The call as the script made it.
    pub call: Call,
    /// How far it has got.
    pub state: CallState,
}

/// How far one call has got.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CallState {
    /// The latest decision.
    pub decision: Option<Box<Decision>>,
    /// Set once the call has been started.
    pub intent: Option<Intent>,
    /// Set once the call has a result.
    pub outcome: Option<Outcome>,
    /// What the `PreToolUse` hooks said. Verify it before it allows anything.
    pub hook: Option<Box<HookRun>>,
    /// What the `PostToolUse` hooks said, if they changed anything.
    pub hook_after: Option<Box<HookRun>>,
    /// The call as the `PreToolUse` hooks rewrote it.
    pub(crate) rewritten: Option<Box<Call>>,
}

impl CallState {
    /// The latest ruling.
    pub fn ruling(&self) -> Option<Ruling> {
        self.decision.as_ref().map(|decision| decision.decision)
    }

    /// Whether nothing has been decided or done about the call yet.
    pub fn is_untouched(&self) -> bool {
        self.decision.is_none() && self.intent.is_none() && self.outcome.is_none()
    }

    /// Whether the call has been started, or has a result.
    pub fn has_started(&self) -> bool {
        self.intent.is_some() || self.outcome.is_some()
    }

    /// The call that is judged and run: the proposed one, unless a hook rewrote it.
    fn with<'a>(&'a self, proposed: &'a Call) -> (&'a Call, &'a Self) {
        (self.rewritten.as_deref().unwrap_or(proposed), self)
    }

    /// Whether a person must answer before the call can go on.
    pub fn is_waiting(&self) -> bool {
        self.ruling() == Some(Ruling::Ask) && self.outcome.is_none()
    }

    /// Whether the call takes from the call budget.
    pub fn is_counted(&self) -> bool {
        self.ruling().map_or(self.outcome.is_some(), |ruling| ruling == Ruling::Allow)
    }

    /// What the call takes from `spend`. An allowed call holds its price from then on, even if it fails: money may have moved.
    pub fn spend(&self) -> f64 {
        let never_ran =
            self.intent.is_none() && self.outcome.as_ref().is_some_and(|outcome| outcome.is_error);
        if never_ran || !self.is_counted() {
            return 0.0;
        }
        self.decision.as_ref().and_then(|decision| decision.cost).unwrap_or(0.0).max(0.0)
    }
}

impl Step {
    pub(crate) fn new(number: usize, message_number: usize, message: Arc<Message>) -> Self {
        let calls = vec![CallState::default(); message.calls().count()];
        let note = if calls.is_empty() { fault(&message) } else { None };
        Self {
            number,
            message_number,
            closed: calls.is_empty(),
            calls,
            note,
            message,
            inner: Vec::new(),
            legs: Vec::new(),
            delegations: Vec::new(),
            rolled_back: false,
        }
    }

    /// The model's calls and then its scripts', in the order of their indexes.
    pub fn every_call(&self) -> impl Iterator<Item = (&Call, &CallState)> {
        self.each_call().chain(self.inner.iter().map(|inner| inner.state.with(&inner.call)))
    }

    /// The call with this index, be it the model's or a script's.
    pub fn call(&self, index: usize) -> Option<(&Call, &CallState)> {
        match index.checked_sub(self.calls.len()) {
            Some(place) => self.inner.get(place).map(|inner| inner.state.with(&inner.call)),
            None => self.each_call().nth(index),
        }
    }

    /// The call with this index as it was made, before any hook rewrote it.
    pub fn proposed_call(&self, index: usize) -> Option<&Call> {
        match index.checked_sub(self.calls.len()) {
            Some(place) => self.inner.get(place).map(|inner| &inner.call),
            None => self.message.calls().nth(index),
        }
    }

    /// The calls that were started and cannot be taken back, its subagents' included.
    pub fn irreversible_calls(&self) -> Vec<IrreversibleCall> {
        let mut found = Vec::new();
        for (index, (call, state)) in self.every_call().enumerate() {
            if state.intent.as_ref().is_some_and(|intent| intent.effect == Effect::Irreversible) {
                let result = state.outcome.as_ref().map(Outcome::text).unwrap_or_default();
                found.push(IrreversibleCall {
                    place: format!("{}.{index}", self.number),
                    call: call.clone(),
                    result: yoke_text::clip(&result, 500).into(),
                    ..IrreversibleCall::default()
                });
            }
        }
        for delegation in &self.delegations {
            for call in &delegation.irreversible {
                let place = format!("{}.{}/{}", self.number, delegation.index, call.place);
                found.push(IrreversibleCall { place, ..call.clone() });
            }
        }
        found
    }

    /// Events count only for the open step. Other steps are history.
    pub(crate) fn is_open_as(&self, number: usize) -> bool {
        self.number == number && !self.closed
    }

    /// The index of the script that made the call with this index, if one did.
    pub fn parent_of(&self, index: usize) -> Option<usize> {
        Some(self.inner.get(index.checked_sub(self.calls.len())?)?.parent)
    }

    /// The calls of the script with this index, each with its own index.
    pub fn calls_of(&self, parent: usize) -> impl Iterator<Item = (usize, &InnerCall)> {
        (self.calls.len()..).zip(&self.inner).filter(move |(_, inner)| inner.parent == parent)
    }

    pub(crate) fn state_mut(&mut self, index: usize) -> Option<&mut CallState> {
        match index.checked_sub(self.calls.len()) {
            Some(place) => self.inner.get_mut(place).map(|inner| &mut inner.state),
            None => self.calls.get_mut(index),
        }
    }

    /// Each of the model's calls, as hooks have left it, with its progress.
    pub fn each_call(&self) -> impl Iterator<Item = (&Call, &CallState)> {
        self.message.calls().zip(&self.calls).map(|(call, state)| state.with(call))
    }

    /// Whether the model gave a final answer.
    pub fn is_answer(&self) -> bool {
        self.calls.is_empty() && self.note.is_none()
    }

    /// Whether the model gave neither an answer nor any valid call.
    pub fn is_invalid(&self) -> bool {
        !self.is_answer() && self.calls.iter().all(|call| call.ruling() == Some(Ruling::Invalid))
    }

    /// How long the model took.
    pub fn latency_ms(&self) -> Option<u64> {
        self.message.meta.as_ref()?.latency_ms
    }
}

fn fault(message: &Message) -> Option<String> {
    if let Some(fault) = message.meta.as_ref().and_then(|meta| meta.fault.clone()) {
        return Some(fault);
    }
    let is_blank = |part: &crate::Part| part.as_text().is_some_and(|text| text.trim().is_empty());
    if !message.content.iter().all(is_blank) {
        None
    } else if message.was_cut_short() {
        Some("You hit the output limit before you replied. Think less, and reply.".into())
    } else {
        Some("Your reply was empty. Call a tool, or give your final answer.".into())
    }
}
