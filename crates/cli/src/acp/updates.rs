//! Records and stream events as the editor's `session/update` notifications.

use super::rpc;
use crate::slash::Entry;
use agent_client_protocol_schema::v1::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, CLIENT_METHOD_NAMES,
    ContentChunk, Cost, CurrentModeUpdate, Diff, Plan, PlanEntry, PlanEntryPriority,
    PlanEntryStatus, SessionId, SessionNotification, SessionUpdate, ToolCall, ToolCallContent,
    ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
    UnstructuredCommandInput, UsageUpdate,
};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use yoke_agent::State;
use yoke_agent::transcript::{
    Call, Event, Outcome, Record, Role, Step, StreamEvent, Todo, TodoStatus,
};
use yoke_sys::read_user_file;
use yoke_text::clip;

/// The most characters of a result that the editor is shown.
const MAX_RESULT: usize = 30_000;

/// Sends the updates of one session.
#[derive(Clone)]
pub struct Updates {
    pub session: SessionId,
    workspace: PathBuf,
    /// Which of the session's transcripts is in use, from 1.
    generation: Arc<AtomicUsize>,
    /// The records are from the past, so the files are no longer as they were then.
    is_replaying: bool,
}

fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "read" => ToolKind::Read,
        "edit" | "write" | "apply_patch" => ToolKind::Edit,
        "bash" | "execute" => ToolKind::Execute,
        "fetch" => ToolKind::Fetch,
        "tool_search" => ToolKind::Search,
        "todo" => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

impl Updates {
    pub fn new(session: SessionId, workspace: PathBuf, generation: usize) -> Self {
        Self { session, workspace, generation: Arc::new(generation.into()), is_replaying: false }
    }

    pub fn generation(&self) -> usize {
        self.generation.load(Ordering::SeqCst)
    }

    pub fn start_generation(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
    }

    /// Steps are counted anew in each transcript, and an id must not repeat within the session.
    fn call_id(&self, step: usize, index: usize) -> ToolCallId {
        match self.generation() {
            1 => format!("{step}.{index}").into(),
            generation => format!("{generation}/{step}.{index}").into(),
        }
    }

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

    pub fn send_notice(&self, message: &str) {
        self.send_text(SessionUpdate::AgentThoughtChunk, &format!("\n[yoke: {message}]\n"));
    }

    /// yoke's own words. They are indented as code, so that no name in them is read as Markdown.
    pub fn send_report(&self, text: &str) {
        let block: String = text.lines().map(|line| format!("    {line}\n")).collect();
        self.send_text(SessionUpdate::AgentMessageChunk, &format!("\n\n{block}"));
    }

    pub fn send_mode(&self, mode: String) {
        self.send(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(mode)));
    }

    pub fn send_usage(&self, used: u64, window: u64, cost: f64) {
        self.send(SessionUpdate::UsageUpdate(
            UsageUpdate::new(used, window).cost(Cost::new(cost, "USD")),
        ));
    }

    pub fn send_commands(&self, entries: Vec<Entry>) {
        let command = |entry: Entry| {
            let input =
                AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(&entry.argument));
            let takes_input = entry.action.is_none() || !entry.argument.is_empty();
            AvailableCommand::new(entry.name, entry.about).input(takes_input.then_some(input))
        };
        let commands = AvailableCommandsUpdate::new(entries.into_iter().map(command).collect());
        self.send(SessionUpdate::AvailableCommandsUpdate(commands));
    }

    /// The protocol calls the to-do list a plan.
    pub fn send_todos(&self, todos: &[Todo]) {
        let entry = |todo: &Todo| {
            let status = match todo.status {
                TodoStatus::InProgress => PlanEntryStatus::InProgress,
                TodoStatus::Completed => PlanEntryStatus::Completed,
                _ => PlanEntryStatus::Pending,
            };
            PlanEntry::new(&todo.text, PlanEntryPriority::Medium, status)
        };
        self.send(SessionUpdate::Plan(Plan::new(todos.iter().map(entry).collect())));
    }

    pub fn on_stream(&self, event: &StreamEvent) {
        match event {
            StreamEvent::Text { text } => self.send_text(SessionUpdate::AgentMessageChunk, text),
            StreamEvent::Thinking { text } => {
                self.send_text(SessionUpdate::AgentThoughtChunk, text)
            }
            StreamEvent::Retry { message } | StreamEvent::Notice { message } => {
                self.send_notice(message);
            }
            _ => {}
        }
    }

    /// Sends what was said, as when a session is loaded. A live reply is streamed instead.
    pub fn on_past_record(&self, record: &Record, state: &State) {
        match record {
            Record::Message(message) if message.is_prompt() => {
                self.send_text(SessionUpdate::UserMessageChunk, &message.text());
            }
            Record::Message(message) if message.role == Role::Assistant => {
                self.send_text(SessionUpdate::AgentMessageChunk, &message.text());
            }
            _ => {}
        }
        Self { is_replaying: true, ..self.clone() }.on_record(record, state);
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
                        self.call_id(intent.step, intent.index),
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
        self.send_status(self.call_id(outcome.step, outcome.index), status, result);
        if let Some(todos) = &outcome.todos {
            self.send_todos(todos);
        }
    }

    /// A call as the editor shows it.
    pub fn tool_call(&self, step: usize, index: usize, tool: &str, arguments: &Value) -> ToolCall {
        let title = crate::progress::call_title(tool, arguments);
        let mut call = ToolCall::new(self.call_id(step, index), title).kind(kind_of(tool));
        call.raw_input = Some(arguments.clone());
        let first_of = |names: &[&str]| names.iter().find_map(|name| arguments[name].as_str());
        let Some(path) = first_of(&["path", "file_path"]) else { return call };
        let path = self.workspace.join(path);
        if call.kind == ToolKind::Edit
            && let Some(new) = first_of(&["new", "new_string", "content"])
        {
            call.content.push(match first_of(&["old", "old_string"]) {
                Some(old) => Diff::new(&path, new).old_text(old.to_string()).into(),
                None => self.overwriting(&path, new),
            });
        }
        call.locations.push(ToolCallLocation::new(path));
        call
    }

    /// What `write` does to a file. A diff with no old text would say that the file is new.
    fn overwriting(&self, path: &Path, new: &str) -> ToolCallContent {
        if self.is_replaying {
            return format!("wrote {} lines", new.lines().count()).into();
        }
        if !path.is_file() {
            return Diff::new(path, new).into();
        }
        match read_user_file(path) {
            Ok(old) => Diff::new(path, new).old_text(old).into(),
            Err(cause) => format!("It replaces a file that cannot be shown: {cause}").into(),
        }
    }
}
