//! A conversation as a weak model can take it in: one question, and the facts found so far.

use crate::profile::fill;
use serde_json::Value;
use std::sync::Arc;
use yoke_model::Request;
use yoke_transcript::{Message, Role};

/// A call of this turn, with its result.
pub struct Fact {
    pub name: String,
    pub arguments: Value,
    pub result: String,
    pub failed: bool,
    pub is_harmless: bool,
}

impl Fact {
    pub fn stated(&self, template: &str) -> String {
        let values =
            self.arguments.as_object().into_iter().flat_map(|arguments| arguments.values());
        let arguments: Vec<String> = values
            .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
            .collect();
        let result =
            if self.failed { format!("error: {}", self.result) } else { self.result.clone() };
        fill(
            template,
            &[("name", &self.name), ("arguments", &arguments.join(", ")), ("result", &result)],
        )
    }
}

pub struct Situation {
    /// The system text and earlier turns, without their calls.
    pub history: Vec<Arc<Message>>,
    pub question: String,
    pub facts: Vec<Fact>,
}

impl Situation {
    pub fn of(request: &Request) -> Self {
        let messages = &request.messages;
        let (earlier, turn) = messages
            .split_at(messages.iter().rposition(|message| message.is_prompt()).unwrap_or(0));
        let is_talk = |message: &&Arc<Message>| {
            message.calls().next().is_none() && message.results().next().is_none()
        };
        // Later words, such as a reviewer's, are part of the question.
        let asked: Vec<String> = turn
            .iter()
            .filter(is_talk)
            .filter(|message| message.role == Role::User)
            .map(|message| message.text())
            .collect();
        let results = turn.iter().flat_map(|message| message.results());
        let facts =
            turn.iter().flat_map(|message| message.calls()).zip(results).map(|(call, result)| {
                Fact {
                    name: call.name.clone(),
                    arguments: call.arguments().into(),
                    result: result.text().trim().into(),
                    failed: result.is_error,
                    is_harmless: request.harmless_tools.contains(&call.name),
                }
            });
        Self {
            history: earlier.iter().filter(is_talk).cloned().collect(),
            question: asked.join("\n"),
            facts: facts.collect(),
        }
    }

    /// All that the user and the system have said, and the model in earlier turns.
    pub fn said(&self) -> String {
        self.history
            .iter()
            .map(|message| message.text() + "\n")
            .chain([self.question.clone()])
            .collect()
    }
}
