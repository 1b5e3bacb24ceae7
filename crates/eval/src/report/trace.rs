//! A transcript as the page shows it.

use serde_json::{Value, json};
use std::io::BufReader;
use std::path::Path;
use yoke_agent::transcript::{Decider, Event, Record, Role, Ruling, read_records};
use yoke_agent::{Result, State};
use yoke_text::{clip, json_line, word};

const MAX_CHARACTERS: usize = 4000;

/// The state, and the page's `trace` and `context`.
pub fn read(path: &Path) -> Result<(State, Value)> {
    let mut state = State::default();
    let mut trace = Vec::new();
    let mut estimates = Vec::new();
    let mut bytes = 0;
    read_records(BufReader::new(std::fs::File::open(path)?), |record| {
        state.apply(&record);
        if let Record::Message(message) = &record {
            let fixed = state
                .context()
                .map_or(0, |context| context.system.len() + json_line(&context.tools).len());
            if message.role == Role::Assistant {
                estimates.push((fixed + bytes) as u64 / 4);
            }
            bytes += json_line(&message.content).len();
        }
        let entries = entries(&record, &state)
            .into_iter()
            .filter(|(_, label, text)| !label.is_empty() || !text.is_empty());
        trace.extend(entries.map(|(kind, label, text)| json!({"kind": kind, "step": state.steps().len(), "label": label, "text": clip(&text, MAX_CHARACTERS)})));
    })?;
    let counted: Option<Vec<u64>> = state
        .steps()
        .iter()
        .map(|step| Some(step.message.meta.as_ref()?.usage.as_ref()?.input_tokens))
        .collect();
    Ok((
        state,
        json!({"trace": trace, "context_is_estimate": counted.is_none(), "context": counted.unwrap_or(estimates)}),
    ))
}

/// Each as its kind, label and text.
fn entries(record: &Record, state: &State) -> Vec<(&'static str, String, String)> {
    let plain = |kind, text: String| (kind, String::new(), text);
    match record {
        Record::Message(message) => {
            let kind = match message.role {
                Role::Assistant if state.answer().is_some() => "answer",
                Role::Assistant => "text",
                Role::System => "system",
                _ if message.is_prompt() => "user",
                _ => "note",
            };
            let calls = message
                .calls()
                .map(|call| ("call", call.name.clone(), call.arguments_json.clone()));
            let results = message.results().map(|result| {
                plain(if result.is_error { "error" } else { "result" }, result.text())
            });
            [plain("thought", message.thought()), plain(kind, message.text())]
                .into_iter()
                .chain(calls)
                .chain(results)
                .collect()
        }
        Record::Event(event) => match &**event {
            Event::Context(context) => vec![plain("system", context.system.clone())],
            Event::Decision(decision)
                if decision.decision != Ruling::Allow || decision.decider() != Decider::Policy =>
            {
                vec![(
                    "decision",
                    format!("{} {} by {}", word(&decision.decision), decision.tool, decision.by),
                    decision.reason.clone(),
                )]
            }
            Event::ScriptLeg(segment) => segment
                .calls
                .iter()
                .map(|call| {
                    ("call", format!("{} (from a script)", call.name), call.arguments_json.clone())
                })
                .collect(),
            Event::Verdict(verdict) => vec![(
                "note",
                format!(
                    "{} {}",
                    verdict.kind,
                    if verdict.accepted { "accepted" } else { "rejected" }
                ),
                verdict.reason.clone(),
            )],
            Event::Cut(cut) if cut.results_over.is_none() => {
                vec![("note", "cut".into(), cut.text.clone())]
            }
            Event::Stop(stop) => vec![("error", "stop".into(), stop.message.clone())],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
