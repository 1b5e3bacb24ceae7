//! Records and stream events as the editor's `session/update` notifications.

use super::rpc;
use serde_json::{Value, json};
use std::path::Path;
use yoke_agent::State;
use yoke_agent::transcript::{Call, Event, Record, Role, StreamEvent};

pub fn update(session: &str, update: Value) {
    rpc::notify("session/update", json!({"sessionId": session, "update": update}));
}

fn chunk(session: &str, kind: &str, text: &str) {
    if !text.is_empty() {
        update(session, json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}));
    }
}

pub fn on_stream(session: &str, event: &StreamEvent) {
    match event {
        StreamEvent::Text { text } => chunk(session, "agent_message_chunk", text),
        StreamEvent::Thinking { text } => chunk(session, "agent_thought_chunk", text),
        StreamEvent::Retry { message } | StreamEvent::Notice { message } => {
            chunk(session, "agent_thought_chunk", &format!("\n[yoke: {message}]\n"))
        }
        _ => {}
    }
}

/// A call as the editor shows it.
pub fn tool_call(
    (step, index): (usize, usize),
    tool: &str,
    arguments: &Value,
    workspace: &Path,
) -> Value {
    let kind = match tool {
        "read" | "edit" | "fetch" | "execute" => tool,
        "write" | "apply_patch" => "edit",
        "bash" => "execute",
        "tool_search" => "search",
        _ => "other",
    };
    let first_of = |names: &[&str]| names.iter().find_map(|name| arguments[name].as_str());
    let path = first_of(&["path", "file_path"])
        .map(|path| workspace.join(path).to_string_lossy().to_string());
    let new = first_of(&["new", "new_string", "content"]).filter(|_| kind == "edit");
    let diff = path.as_ref().zip(new).map(|(path, new)| json!({"type": "diff", "path": path, "oldText": first_of(&["old", "old_string"]), "newText": new}));
    json!({
        "toolCallId": format!("{step}.{index}"), "title": crate::progress::call_title(tool, arguments), "kind": kind, "status": "pending",
        "rawInput": arguments, "locations": Vec::from_iter(path.map(|path| json!({"path": path}))), "content": Vec::from_iter(diff),
    })
}

/// With `with_text`, what was said is sent too, as when a session is loaded.
pub fn on_record(session: &str, record: &Record, state: &State, workspace: &Path, with_text: bool) {
    let announce = |first: usize, calls: &mut dyn Iterator<Item = &Call>| {
        for (index, call) in (first..).zip(calls) {
            let mut shown = tool_call(
                (state.steps().len(), index),
                &call.name,
                &call.arguments().into(),
                workspace,
            );
            shown["sessionUpdate"] = "tool_call".into();
            update(session, shown);
        }
    };
    let change = |step: usize, index: usize, status: &str| json!({"sessionUpdate": "tool_call_update", "toolCallId": format!("{step}.{index}"), "status": status});
    match record {
        Record::Message(message) => {
            if with_text && (message.is_prompt() || message.role == Role::Assistant) {
                chunk(
                    session,
                    if message.is_prompt() { "user_message_chunk" } else { "agent_message_chunk" },
                    &message.text(),
                );
            }
            announce(0, &mut message.calls());
        }
        Record::Event(event) => match (&**event, state.steps().last()) {
            (Event::ScriptLeg(leg), Some(step)) => announce(
                (step.calls.len() + step.inner.len()).saturating_sub(leg.calls.len()),
                &mut leg.calls.iter(),
            ),
            (Event::Intent(intent), _) => {
                update(session, change(intent.step, intent.index, "in_progress"))
            }
            (Event::Outcome(done), Some(step)) => {
                let mut changed = change(
                    done.step,
                    done.index,
                    if done.is_error { "failed" } else { "completed" },
                );
                // New content would take the place of an edit's diff.
                if done.is_error
                    || !step
                        .call(done.index)
                        .is_some_and(|(call, _)| ["write", "edit"].contains(&&*call.name))
                {
                    let text =
                        yoke_agent::transcript::support::clip(&done.text(), 30_000).into_owned();
                    changed["content"] =
                        json!([{"type": "content", "content": {"type": "text", "text": text}}]);
                }
                update(session, changed);
            }
            _ => {}
        },
        _ => {}
    }
}
