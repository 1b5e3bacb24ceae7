//! A model turn as it happens, and folding it into one record.

use crate::{Call, Message, Meta, Part, Reasoning, Record, Role, Stop, StopReason};
use serde::{Deserialize, Serialize};

/// One line of `yoke llm --output-format typed`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stream", rename_all = "snake_case")]
#[non_exhaustive]
pub enum StreamEvent {
    /// More of the reply.
    Text {
        /// The new text.
        text: String,
    },
    /// More of the thinking.
    Thinking {
        /// The new text.
        text: String,
    },
    /// A provider's signed block. It takes over the thinking streamed just before it, and belongs
    /// to the next part of the reply.
    Signature(Reasoning),
    /// One whole call.
    Call(Call),
    /// The turn starts again: forget what came so far.
    Retry {
        /// Why, and after what wait.
        message: String,
    },
    /// Something for the user to know, which is no part of the reply.
    Notice {
        /// The words.
        message: String,
    },
    /// The reply is complete.
    End {
        /// How it came about.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        meta: Option<Box<Meta>>,
    },
    /// The turn failed.
    Error(Stop),
    /// It was not the model's turn.
    Skip,
    /// More of what a running command prints. Only a listener gets this, while calls run.
    Output {
        /// The step of the call.
        step: usize,
        /// The call's place in its step.
        index: usize,
        /// The new text.
        text: String,
    },
    /// An event from a later version.
    #[serde(other)]
    Unknown,
}

impl StreamEvent {
    /// More of the reply.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// More of the thinking.
    pub fn thinking(text: impl Into<String>) -> Self {
        Self::Thinking { text: text.into() }
    }
}

/// Folds the stream events of one turn into an assistant message, or a stop.
#[derive(Debug, Default)]
pub struct Fold {
    content: Vec<Part>,
    reasoning: Vec<Reasoning>,
    /// Thinking that no signature has taken over yet.
    thinking: String,
    /// A signature came, so the next text is a new part.
    part_closed: bool,
    /// The turn ended in a record, or was skipped.
    ended: bool,
}

impl Fold {
    /// Takes in an event, and returns the record that it completes.
    pub fn push(&mut self, event: StreamEvent) -> Option<Record> {
        match event {
            StreamEvent::Text { text } if text.is_empty() => return None,
            StreamEvent::Text { text } => {
                match self.content.last_mut().and_then(|part| part.text.as_mut()) {
                    Some(last) if !self.part_closed => last.text.push_str(&text),
                    _ => self.content.push(Part::text(text)),
                }
                self.part_closed = false;
            }
            StreamEvent::Thinking { text } => self.thinking.push_str(&text),
            StreamEvent::Signature(mut block) => {
                block.text.insert_str(0, &std::mem::take(&mut self.thinking));
                block.part = self.content.len();
                self.reasoning.push(block);
                self.part_closed = true;
            }
            StreamEvent::Call(call) => self.content.push(call.into()),
            StreamEvent::Retry { .. } => *self = Self::default(),
            StreamEvent::End { meta } => {
                let Self { content, mut reasoning, thinking, .. } = self.end();
                if !thinking.trim().is_empty() {
                    reasoning.push(Reasoning::text(thinking));
                }
                return Some(
                    Message { reasoning, meta, ..Message::new(Role::Assistant, content) }.into(),
                );
            }
            StreamEvent::Error(stop) => {
                self.end();
                return Some(stop.into());
            }
            StreamEvent::Skip => {
                self.end();
                return None;
            }
            StreamEvent::Notice { .. } | StreamEvent::Output { .. } | StreamEvent::Unknown => {
                return None;
            }
        }
        self.ended = false;
        None
    }

    fn end(&mut self) -> Self {
        std::mem::replace(self, Self { ended: true, ..Self::default() })
    }

    /// Closes the stream. One that broke off gives a stop, so that a loop cannot spin.
    pub fn finish(self) -> Option<Stop> {
        let message = "the model's stream broke off before its end";
        let hint = "see what `yoke llm` printed on stderr; it needs `--output-format typed`";
        (!self.ended).then(|| Stop::new(StopReason::Error, message, hint))
    }
}
