//! What a host is shown of a conversation, as it happens or afterwards.

use super::protocol::Event;
use crate::commands::status::inner_arguments;
use crate::input;
use serde_json::Value;
use std::io::BufReader;
use std::path::Path;
use yoke_agent::transcript::{self, Call, Record, Role, Step, StreamEvent, read_records};
use yoke_agent::{Result, State};

pub fn of_stream(event: &StreamEvent) -> Option<Event> {
    Some(match event {
        StreamEvent::Text { text } if text.is_empty() => return None,
        StreamEvent::Text { text } => Event::Text { text: text.clone() },
        StreamEvent::Thinking { text } => Event::Thinking { text: text.clone() },
        StreamEvent::Retry { message } => Event::Retry { text: message.clone() },
        StreamEvent::Notice { message } => Event::Notice { text: message.clone() },
        _ => return None,
    })
}

/// The events of a record, given the state that it led to. The model's text is streamed instead.
pub fn of_record(record: &Record, state: &State) -> Vec<Event> {
    match (record, state.steps().last()) {
        (Record::Message(message), _) if message.is_prompt() || message.is_steering() => {
            vec![Event::Prompt { text: message.text() }]
        }
        (Record::Message(message), Some(step)) if message.role == Role::Assistant => {
            last_calls(step, step.calls.len())
        }
        (Record::Event(event), Some(step)) => match &**event {
            transcript::Event::ScriptLeg(segment) => last_calls(step, segment.calls.len()),
            transcript::Event::Outcome(outcome) => {
                let Some((call, _)) = step.call(outcome.index) else { return Vec::new() };
                vec![Event::Result {
                    id: format!("{}.{}", outcome.step, outcome.index),
                    tool: unwrapped(call).0,
                    text: outcome.text(),
                    is_error: outcome.is_error,
                }]
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn last_calls(step: &Step, count: usize) -> Vec<Event> {
    let end = step.calls.len() + step.inner.len();
    let event = |index| {
        let (tool, arguments) = unwrapped(step.call(index)?.0);
        Some(Event::Call { id: format!("{}.{index}", step.number), tool, arguments })
    };
    (end.saturating_sub(count)..end).filter_map(event).collect()
}

/// The tool and the arguments of a call, which may have come through `call_tool`.
fn unwrapped(call: &Call) -> (String, Value) {
    let arguments = call.arguments();
    if let Some(Value::String(tool)) = arguments.get("name")
        && let Some(inner) = inner_arguments(call, tool)
    {
        return (tool.clone(), inner);
    }
    (call.name.clone(), arguments.into())
}

/// The events of a whole transcript, with each reply as one text.
pub fn history(path: &Path) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    if !path.exists() {
        return Ok(events);
    }
    let mut state = State::default();
    read_records(BufReader::new(input::open(path)?), |record| {
        state.apply(&record);
        if let Record::Message(message) = &record
            && message.role == Role::Assistant
            && !message.text().is_empty()
        {
            events.push(Event::Text { text: message.text() });
        }
        events.extend(of_record(&record, &state));
    })
    .map_err(|error| error.about(path.display()))?;
    Ok(events)
}
