//! Asking a person, or a program that speaks for one.

use serde::Serialize;
use serde_json::Value;
use yoke_transcript::Effect;

/// A call that needs a person's word.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// The step of the call.
    pub step: usize,
    /// The call's place in its step.
    pub index: usize,
    /// The tool.
    pub tool: String,
    /// The arguments, exactly as the tool would get them.
    pub arguments: Value,
    /// What the call can do.
    pub effect: Effect,
    /// What it spends.
    pub cost: Option<f64>,
    /// The rule that asks.
    pub rule: String,
    /// Why it asks.
    pub reason: String,
    /// A diff, for a change to a file.
    pub preview: Option<String>,
    /// What "always" would allow; nothing if this question must be asked every time.
    pub always: Option<String>,
    /// The same as the settings would have it, for a person to read before they answer "always".
    pub always_rule: Option<String>,
    /// The hosts that it asks for. If the command is running already, its connection waits.
    pub hosts: Vec<String>,
    /// The call is a subagent's, so `step` and `index` count in its transcript.
    #[serde(skip)]
    pub from_subagent: bool,
}

/// A person's word.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// Run this call.
    Allow,
    /// Run calls like it, for the rest of the conversation.
    AllowInConversation,
    /// Run calls like it, in this workspace from now on.
    AllowInProject,
    /// Refuse it, with a reason for the model, which may be empty.
    Deny(String),
    /// Leave it waiting.
    Defer,
}

/// Answers questions. Any `FnMut(&Question) -> Answer` is one.
pub trait Approver: Send {
    /// Answers one question.
    fn ask(&mut self, question: &Question) -> Answer;

    /// Who is answering, for the record.
    fn name(&self) -> String {
        "approver".into()
    }
}

impl<F: FnMut(&Question) -> Answer + Send> Approver for F {
    fn ask(&mut self, question: &Question) -> Answer {
        self(question)
    }
}

/// Every word of a shell command.
pub(crate) fn words_of(source: &str) -> Vec<String> {
    yoke_tools::shell::Script::parse(source)
        .commands
        .into_iter()
        .flat_map(|command| command.words)
        .collect()
}
