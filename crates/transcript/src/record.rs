//! One line of a transcript.

use crate::event::{
    Checkpoint, Context, Cut, Decision, Intent, Outcome, Resume, RunSettings, Verdict,
};
use crate::{Delegation, HookRun, Message, Plan, ScriptLeg, Stop};
use serde::{Deserialize, Serialize, de::Error as _};
use serde_json::Value;
use std::sync::Arc;

/// One line of a transcript.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Record {
    /// A line with a `role`.
    Message(Arc<Message>),
    /// A line with an `event` that this version knows.
    Event(Box<Event>),
    /// Any other event, kept as it is.
    Other(Value),
}

impl Record {
    /// Reads one record from JSON text.
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        // Our own lines name their kind first, which saves building a tree for each.
        if json.starts_with(b"{\"role\":") {
            return serde_json::from_slice::<Message>(json).map(Self::from);
        }
        if json.starts_with(b"{\"event\":")
            && let Ok(event) = serde_json::from_slice(json)
        {
            return Ok(Self::Event(event));
        }
        Self::from_value(serde_json::from_slice(json)?)
    }

    pub(crate) fn from_value(value: Value) -> serde_json::Result<Self> {
        if value.get("role").is_some() {
            return Message::deserialize(value).map(Self::from);
        }
        match value.get("event").and_then(Value::as_str) {
            Some(tag) if Event::TAGS.contains(&tag) => {
                serde_json::from_value(value).map(Self::Event)
            }
            Some(_) => Ok(Self::Other(value)),
            None if value.get("stream").is_some() => Err(serde_json::Error::custom(
                "this is a stream event, which must pass through `yoke codec fold` first",
            )),
            None => Err(serde_json::Error::custom("expected an object with `role` or `event`")),
        }
    }

    /// The record as one line, with its line feed.
    pub fn to_line(&self) -> String {
        yoke_text::json_line(self)
    }
}

impl From<Message> for Record {
    fn from(message: Message) -> Self {
        Self::Message(Arc::new(message))
    }
}

macro_rules! events {
    ($($(#[$doc:meta])* $tag:literal => $name:ident,)*) => {
        /// A record with an `event` field.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "event")]
        #[non_exhaustive]
        pub enum Event {
            $($(#[$doc])* #[serde(rename = $tag)] $name($name),)*
        }

        impl Event {
            pub(crate) const TAGS: &[&str] = &[$($tag),*];
        }

        $(impl From<$name> for Record {
            fn from(event: $name) -> Self {
                Self::Event(Box::new(Event::$name(event)))
            }
        })*
    };
}

events! {
    /// What the model is told and offered from here on.
    "context" => Context,
    /// What the gate said about a call.
    "decision" => Decision,
    /// A call is about to run.
    "intent" => Intent,
    /// One call has finished.
    "result" => Outcome,
    /// A script has gone on, and may have made calls.
    "script" => ScriptLeg,
    /// A subagent has started or worked.
    "delegation" => Delegation,
    /// The workspace was saved.
    "checkpoint" => Checkpoint,
    /// A reviewer judged the latest steps.
    "verdict" => Verdict,
    /// Messages left the model's view.
    "cut" => Cut,
    /// The loop cannot go on.
    "stop" => Stop,
    /// The user asked to go on after a stop.
    "resume" => Resume,
    /// Hooks have run.
    "hook" => HookRun,
    /// The conversation runs with other settings from here on.
    "settings" => RunSettings,
    /// Plan mode begins or ends.
    "plan" => Plan,
}
