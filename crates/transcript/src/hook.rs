//! The record of hooks: programs or closures of the user's that see, block or amend a step.

use crate::{Ruling, is_default};
use serde::{Deserialize, Serialize};

/// When a hook runs. The names are Claude Code's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HookEvent {
    /// A conversation begins, is continued, or has been summarised.
    SessionStart,
    /// The user's message is about to go to the model.
    UserPromptSubmit,
    /// A valid call is about to be judged.
    PreToolUse,
    /// A person is about to be asked about a call.
    PermissionRequest,
    /// A call has succeeded, and its result is about to be stored.
    PostToolUse,
    /// A call has failed, and its result is about to be stored.
    PostToolUseFailure,
    /// The model has answered.
    Stop,
    /// A subagent begins.
    SubagentStart,
    /// A subagent has answered.
    SubagentStop,
    /// The view is about to be compacted.
    PreCompact,
    /// The view has been compacted.
    PostCompact,
    /// A call needs a person.
    Notification,
    /// The program is done with the conversation.
    SessionEnd,
}

impl std::fmt::Display for HookEvent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&yoke_text::word(self))
    }
}

record_struct! {
    /// The hooks of one event have run, and this is what they changed.
    #[serde(default)]
    HookRun {
        /// The event; see [`HookRun::event`].
        pub on: String,
        /// The names of the hooks that ran.
        pub by: Vec<String>,
        /// The step of the call or the answer.
        #[serde(skip_serializing_if = "is_default")]
        pub step: usize,
        /// The call's place in its step.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub index: Option<usize>,
        /// The number of the user's message.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub message: Option<usize>,
        /// The arguments that take the place of the model's, as JSON.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub arguments: Option<String>,
        /// `allow` or `ask`, which the policy takes into account.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub permission: Option<Ruling>,
        /// The call, the message or the answer was turned down.
        #[serde(skip_serializing_if = "is_default")]
        pub blocked: bool,
        /// Why.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub reason: String,
        /// Text that goes to the model with the call's result.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub context: String,
        /// The stored result is a hook's, and not the tool's.
        #[serde(skip_serializing_if = "is_default")]
        pub replaced: bool,
        /// A hook ended the run, for this reason.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub stop: Option<String>,
        /// What went wrong with each hook that failed.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub failures: Vec<String>,
        /// Proof that the hooks did run on this call. Without it they run again.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mac: Option<String>,
    }
}

impl HookRun {
    /// The record of hooks that changed nothing.
    pub fn new(event: HookEvent) -> Self {
        Self { on: event.to_string(), ..Self::default() }
    }

    /// The event; nothing if it is from a later version.
    pub fn event(&self) -> Option<HookEvent> {
        yoke_text::from_word(&self.on)
    }
}
