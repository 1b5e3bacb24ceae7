//! Records and stream events as the editor's `session/update` notifications.

use super::rpc;
use agent_client_protocol_schema::v1::{
    CLIENT_METHOD_NAMES, ContentChunk, Diff, SessionId, SessionNotification, SessionUpdate,
    ToolCall, ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
    ToolKind,
};
use serde_json::Value;
use std::path::PathBuf;
use yoke_agent::State;
use yoke_agent::transcript::{Call, Event, Message, Outcome, Record, Role, Step, StreamEvent};
use yoke_text::clip;

/// The most characters of a result that the editor is shown.
const MAX_RESULT: usize = 30_000;

/// Sends the updates of one session.
#[derive(Clone)]
pub struct Updates {
    pub session: SessionId,
    pub workspace: PathBuf,
}

fn call_id(step: usize, index: usize) -> ToolCallId {
    format!("{step}.{index}").into()
}

fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "read" => ToolKind::Read,
        "edit" | "write" | "apply_patch" => ToolKind::Edit,
        "bash" | "execute" => ToolKind::Execute,
        "fetch" => ToolKind::Fetch,
        "tool_search" => ToolKind::Search,
        _ => ToolKind::Other,
    }
}

impl Updates {
    pub fn send(&self, update: SessionUpdate) {
        let notification = SessionNotification::new(self.session.clone(), update);
        rpc::notify(CLIENT_METHOD_NAMES.session_update, notification);
    }

    pub fn send_status(&self, call: ToolCallId, status: ToolCallStatus, result: Option<String>) {
        let content = result.map(|text| vec![text.into()]);
        let fields = ToolCallUpdateFields::new().status(status).content(content);
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(call, fields)));
    }

    fn send_text(&self, kind: fn(ContentChunk) -> SessionUpdate, text: &str) {
        if !text.is_empty() {
            self.send(kind(ContentChunk::new(text.into())));
        }
    }

    pub fn on_stream(&self, event: &StreamEvent) {
        match event {
            StreamEvent::Text { text } => self.send_text(SessionUpdate::AgentMessageChunk, text),
            StreamEvent::Thinking { text } => {
                self.send_text(SessionUpdate::AgentThoughtChunk, text)
            }
            StreamEvent::Retry { message } | StreamEvent::Notice { message } => {
                self.send_text(SessionUpdate::AgentThoughtChunk, &format!("\n[yoke: {message}]\n"));
            }
            _ => {}
        }
    }

    /// Sends what was said, as when a session is loaded. A live reply is streamed instead.
    pub fn on_past_message(&self, message: &Message) {
        if message.is_prompt() {
            self.send_text(SessionUpdate::UserMessageChunk, &message.text());
        } else if message.role == Role::Assistant {
            self.send_text(SessionUpdate::AgentMessageChunk, &message.text());
        }
    }

    /// Sends what a record says about calls.
    pub fn on_record(&self, record: &Record, state: &State) {
        let Some(step) = state.steps().last() else { return };
        match record {
            Record::Message(message) => self.announce(step, 0, message.calls()),
            Record::Event(event) => match &**event {
                Event::ScriptLeg(segment) => {
                    let first =
                        (step.calls.len() + step.inner.len()).saturating_sub(segment.calls.len());
                    self.announce(step, first, &segment.calls);
                }
                Event::Intent(intent) => {
                    self.send_status(
                        call_id(intent.step, intent.index),
                        ToolCallStatus::InProgress,
                        None,
                    );
                }
                Event::Outcome(outcome) => self.on_outcome(step, outcome),
                _ => {}
            },
            _ => {}
        }
    }

    fn announce<'a>(&self, step: &Step, first: usize, calls: impl IntoIterator<Item = &'a Call>) {
        for (index, call) in (first..).zip(calls) {
            let call = self.tool_call(step.number, index, &call.name, &call.arguments().into());
            self.send(SessionUpdate::ToolCall(call));
        }
    }

    fn on_outcome(&self, step: &Step, outcome: &Outcome) {
        let status =
            if outcome.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        // New content would take the place of an edit's diff.
        let shows_diff = step
            .call(outcome.index)
            .is_some_and(|(call, _)| ["write", "edit"].contains(&&*call.name));
        let mut result = None;
        if outcome.is_error || !shows_diff {
            result = Some(clip(&outcome.text(), MAX_RESULT).into_owned());
        }
        self.send_status(call_id(outcome.step, outcome.index), status, result);
    }

    /// A call as the editor shows it.
    pub fn tool_call(&self, step: usize, index: usize, tool: &str, arguments: &Value) -> ToolCall {
        let title = crate::progress::call_title(tool, arguments);
        let mut call = ToolCall::new(call_id(step, index), title).kind(kind_of(tool));
        call.raw_input = Some(arguments.clone());
        let first_of = |names: &[&str]| names.iter().find_map(|name| arguments[name].as_str());
        let Some(path) = first_of(&["path", "file_path"]) else { return call };
        let path = self.workspace.join(path);
        if call.kind == ToolKind::Edit
            && let Some(new) = first_of(&["new", "new_string", "content"])
        {
            let old = first_of(&["old", "old_string"]).map(String::from);
            call.content.push(Diff::new(&path, new).old_text(old).into());
        }
        call.locations.push(ToolCallLocation::new(path));
        call
    }
}
