//! A call that the host program runs itself.

use super::call::ValidCall;
use super::started::{FinishedCall, Reader, StartedCall};
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant};
use yoke_tools::Output;
use yoke_transcript::Effect;

/// A call of a [`hosted`](yoke_tools::hosted) tool that has been allowed, and whose intent is on
/// record. Run it, and hand it back with [`Agent::complete_call`](crate::Agent::complete_call).
/// Dropping it counts as a crash: a read is handed out again, and anything else never is.
pub struct PendingCall {
    call: ValidCall,
    reader: Reader,
    time_left: Duration,
    since: Instant,
    /// The conversation has a weak reference to this, which tells it whether the call is still held.
    pub(crate) token: Arc<()>,
}

impl PendingCall {
    pub(crate) fn new(started: StartedCall<'_>) -> Self {
        Self {
            call: started.call,
            reader: started.reader,
            time_left: started.context.time_left,
            since: Instant::now(),
            token: Arc::default(),
        }
    }

    pub(crate) fn finished(self, output: Output) -> FinishedCall {
        FinishedCall::new(self.call, self.reader, output, self.since.elapsed())
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        self.call.tool_name()
    }

    /// The arguments, which fit the tool's schema.
    pub fn arguments(&self) -> &Value {
        &self.call.arguments
    }

    /// What the call was allowed as.
    pub fn effect(&self) -> Effect {
        self.call.assessment.effect
    }

    /// The same each time this call is made, and different for every other: an idempotency key.
    pub fn id(&self) -> &str {
        &self.call.id
    }

    /// The step of the call.
    pub fn step(&self) -> usize {
        self.call.step
    }

    /// The call's place in its step.
    pub fn index(&self) -> usize {
        self.call.index
    }

    /// What is left of the budget of seconds.
    pub fn time_left(&self) -> Duration {
        self.time_left.saturating_sub(self.since.elapsed())
    }
}

impl std::fmt::Debug for PendingCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("PendingCall");
        fields.field("tool", &self.tool()).field("arguments", self.arguments());
        fields.field("step", &self.step()).field("index", &self.index()).finish_non_exhaustive()
    }
}
