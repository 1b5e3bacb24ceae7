//! A call that has passed validation, and where to find a call in the state.

use crate::hooks::hook::HookCall;
use crate::offer::selection::Kind;
use serde_json::Value;
use std::sync::Arc;
use yoke_text::digest;
use yoke_tools::checkpoint::Recording;
use yoke_tools::{Assessment, Tool};
use yoke_transcript::{Call, CallState, Effect, Error, Outcome, Part, Result, State, Step};

/// A call of a tool that exists, with arguments that fit its schema.
#[derive(Clone)]
pub struct ValidCall {
    pub step: usize,
    /// Its place in its step.
    pub index: usize,
    /// The same each time this call is made, and different for every other.
    pub id: String,
    pub kind: Kind,
    pub tool: Arc<dyn Tool>,
    pub arguments: Value,
    pub assessment: Assessment,
    /// While this lives, changes to files count as the call's. That includes its `PostToolUse` hooks.
    pub recording: Option<Arc<Recording>>,
}

impl ValidCall {
    pub fn tool_name(&self) -> &str {
        &self.tool.spec().name
    }

    pub fn is_read(&self) -> bool {
        self.assessment.effect == Effect::Read
    }

    pub fn for_hooks(&self) -> HookCall<'_> {
        HookCall {
            tool: self.tool_name(),
            arguments: self.arguments.clone(),
            id: self.id.clone(),
            files: &self.assessment.file_calls,
        }
    }
}

pub fn call_id(conversation: &str, step: usize, index: usize) -> String {
    digest(format!("{conversation} {step} {index}"))[..32].into()
}

pub fn open_step(state: &State) -> Result<&Step> {
    state.open_step().ok_or_else(|| Error::failed("no call is open"))
}

/// The call with this index in the open step, as hooks have left it, and how far it has got.
pub fn open_call(state: &State, index: usize) -> Result<(&Call, &CallState)> {
    open_step(state)?.call(index).ok_or_else(|| Error::failed("there is no such call"))
}

/// The result of a call that did not run, or did not finish.
pub fn failure(step: usize, index: usize, message: &str) -> Outcome {
    Outcome::new(step, index, vec![Part::text(message)], true)
}
