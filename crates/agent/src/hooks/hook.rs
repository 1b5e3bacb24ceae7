//! The trait that every hook is behind, with what it is told and what it can say.

use crate::settings::tables::Autonomy;
use serde_json::Value;
use std::path::Path;
use yoke_tools::{FileCall, Workspace};
use yoke_transcript::{HookEvent, Interrupt, Outcome, Result, Ruling, State};

/// Sees one kind of event, and may block or amend it. Any `Fn(&HookInput) -> HookOutput` is one.
pub trait Hook: Send + Sync {
    /// Looks at one event. An error is reported, and the loop goes on as if the hook had said
    /// nothing, unless it [`blocks_on_failure`](Self::blocks_on_failure).
    fn run(&self, input: &HookInput<'_>) -> Result<HookOutput>;

    /// Whether it wants to see this event at all.
    fn matches(&self, _input: &HookInput<'_>) -> bool {
        true
    }

    /// What records and messages call it.
    fn name(&self) -> String {
        "hook".into()
    }

    /// Whether its failure blocks what it was to look at.
    fn blocks_on_failure(&self) -> bool {
        false
    }
}

impl<F: Fn(&HookInput<'_>) -> HookOutput + Send + Sync> Hook for F {
    fn run(&self, input: &HookInput<'_>) -> Result<HookOutput> {
        Ok(self(input))
    }
}

/// What a hook is told.
#[derive(Clone)]
#[non_exhaustive]
pub struct HookInput<'a> {
    /// What is happening.
    pub event: HookEvent,
    /// The conversation so far.
    pub state: &'a State,
    /// The conversation's id; in a subagent, that of the main agent.
    pub session_id: &'a str,
    /// The subagent's own id, in a subagent.
    pub subagent_id: Option<&'a str>,
    /// In a subagent, its name, or `general-purpose` if it has none.
    pub subagent_type: &'a str,
    /// The transcript's file, if it has one.
    pub transcript: Option<&'a Path>,
    /// Where the tools work.
    pub workspace: &'a Workspace,
    /// How much runs without a question.
    pub autonomy: Autonomy,
    /// Raised when the user gives up.
    pub interrupt: &'a Interrupt,
    /// The call, for the events about one.
    pub call: Option<HookCall<'a>>,
    /// The call's result, which is not stored yet.
    pub result: Option<Outcome>,
    /// The user's message, the model's answer, the summary or the notification.
    pub text: &'a str,
    /// What led to the event, in Claude Code's words: `startup`, `resume` or `compact` for a
    /// session's start, `auto` or `manual` for compaction, and so on.
    pub cause: &'a str,
}

/// A valid call, as a hook sees it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HookCall<'a> {
    /// The tool, by yoke's name.
    pub tool: &'a str,
    /// The arguments, as the tool would get them.
    pub arguments: Value,
    /// The same before and after the call, and different for every other.
    pub id: String,
    /// What a patch does to each of its files.
    pub files: &'a [FileCall],
}

/// What a hook says. The default changes nothing.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct HookOutput {
    /// `Deny` turns down the call, the message or the answer; after a call, it only gives the model
    /// the reason. `Ask` makes a person decide on a call. `Allow` spares a call the question that
    /// the level of autonomy would ask or, for `PermissionRequest`, answers the question.
    pub ruling: Option<Ruling>,
    /// Why.
    pub reason: String,
    /// Before a call: arguments in place of the model's. They are validated and judged again.
    pub arguments: Option<Value>,
    /// After a call: the text that is stored in place of its result.
    pub result: Option<String>,
    /// More text for the model.
    pub context: String,
    /// Text for the user.
    pub notice: String,
    /// Ends the run, with this message for the user.
    pub stop: Option<String>,
}

impl HookOutput {
    /// Turns down the call, the message or the answer.
    pub fn block(reason: impl Into<String>) -> Self {
        Self { ruling: Some(Ruling::Deny), reason: reason.into(), ..Self::default() }
    }

    /// Makes a person decide on the call.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self { ruling: Some(Ruling::Ask), reason: reason.into(), ..Self::default() }
    }

    /// Allows the call, as far as a hook can.
    pub fn allow() -> Self {
        Self { ruling: Some(Ruling::Allow), ..Self::default() }
    }

    /// Rewrites the call.
    #[must_use]
    pub fn with_arguments(self, arguments: Value) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    /// Replaces the call's result.
    #[must_use]
    pub fn with_result(self, text: impl Into<String>) -> Self {
        Self { result: Some(text.into()), ..self }
    }

    /// Tells the model something.
    #[must_use]
    pub fn with_context(self, text: impl Into<String>) -> Self {
        Self { context: text.into(), ..self }
    }

    /// Whether it turns something down.
    pub fn is_block(&self) -> bool {
        self.ruling == Some(Ruling::Deny)
    }

    /// Adds what a later hook said. The strictest ruling stands.
    pub(crate) fn merge(&mut self, later: Self) {
        if later.arguments.is_some() && self.ruling == Some(Ruling::Allow) {
            // What was allowed is no longer the call.
            self.ruling = None;
        }
        if strictness(later.ruling) > strictness(self.ruling) {
            self.ruling = later.ruling;
            self.reason = later.reason;
        } else if later.ruling == self.ruling {
            add_line(&mut self.reason, &later.reason);
        }
        self.arguments = later.arguments.or(self.arguments.take());
        self.result = later.result.or(self.result.take());
        self.stop = self.stop.take().or(later.stop);
        add_line(&mut self.context, &later.context);
        add_line(&mut self.notice, &later.notice);
    }
}

fn strictness(ruling: Option<Ruling>) -> u8 {
    match ruling {
        None => 0,
        Some(Ruling::Allow) => 1,
        Some(Ruling::Deny) => 3,
        Some(_) => 2,
    }
}

fn add_line(text: &mut String, line: &str) {
    if !text.is_empty() && !line.is_empty() {
        text.push('\n');
    }
    text.push_str(line);
}
