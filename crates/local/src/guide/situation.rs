//! A conversation as a weak model can take it in: one question, and the facts found so far.

use super::Guidance;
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
        let start = messages.iter().rposition(|message| message.is_prompt()).unwrap_or(0);
        let is_talk = |message: &&Arc<Message>| {
            message.calls().next().is_none() && message.results().next().is_none()
        };
        let history = messages[..start].iter().filter(is_talk).cloned().collect();
        let turn = &messages[start..];
        // Later words from the user or a reviewer are part of the question.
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
                }
            });
        Self { history, question: asked.join("\n"), facts: facts.collect() }
    }

    pub fn facts_text(&self, guidance: &Guidance) -> String {
        let line = |fact: &Fact| {
            let arguments = fact
                .arguments
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| format!("{name}={value}"));
            let arguments = arguments.collect::<Vec<_>>().join(", ");
            let result =
                if fact.failed { format!("error: {}", fact.result) } else { fact.result.clone() };
            fill(
                &guidance.fact,
                &[("name", &fact.name), ("arguments", &arguments), ("result", &result)],
            )
        };
        self.facts.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
