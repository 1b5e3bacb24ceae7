//! Plan mode, and the model's to-do list.

use crate::{Message, Record};
use serde::{Deserialize, Serialize};

/// The `source` of what the model is told about plan mode.
const SOURCE: &str = "plan";
pub(crate) const PLANNING: &str = "Plan mode is on. Look at what you need, and change nothing: any call that \
    could is refused. Then answer with a short plan, which the user can accept.";
const ACCEPTED: &str = "The user has accepted the plan, and plan mode is off. Carry it out.";
const LEFT: &str = "Plan mode is off.";

/// What has happened to plan mode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PlanStage {
    /// The user has accepted the model's last answer as the plan.
    Accepted,
    /// The user has ended plan mode with no plan.
    Left,
    /// Only reads run from here on. A stage from a later version reads as this, the strictest.
    #[default]
    #[serde(other)]
    Planning,
}

record_struct! {
    /// Plan mode begins or ends.
    #[serde(default)]
    Plan {
        /// Which of the two.
        pub stage: PlanStage,
    }
}

impl PlanStage {
    /// The event, and the message that tells the model. After an acceptance it is the model's turn.
    pub fn records(self) -> [Record; 2] {
        let message = match self {
            Self::Planning => Message::note(SOURCE, PLANNING),
            Self::Accepted => Message::feedback(SOURCE, ACCEPTED),
            Self::Left => Message::note(SOURCE, LEFT),
        };
        [Plan { stage: self, ..Plan::default() }.into(), message.into()]
    }
}

impl Plan {
    /// The message that turns a plan down. Plan mode stays on, and it is the model's turn.
    pub fn rejection(reason: &str) -> Message {
        let text = format!("The user has not accepted the plan. Revise it. {reason}");
        Message::feedback(SOURCE, text.trim_end())
    }
}

/// How far an item of the to-do list has got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TodoStatus {
    /// The model is working on it.
    InProgress,
    /// It is done.
    Completed,
    /// It has not been started.
    #[default]
    #[serde(other)]
    Pending,
}

record_struct! {
    /// An item of the model's to-do list.
    #[serde(default)]
    Todo {
        /// What is to be done.
        pub text: String,
        /// How far it has got.
        pub status: TodoStatus,
    }
}

/// As a line of a Markdown task list, with `>` for the item in progress.
impl std::fmt::Display for Todo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mark = match self.status {
            TodoStatus::Pending => ' ',
            TodoStatus::InProgress => '>',
            TodoStatus::Completed => 'x',
        };
        write!(f, "[{mark}] {}", self.text)
    }
}
