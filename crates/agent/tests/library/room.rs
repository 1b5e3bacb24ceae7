//! A workspace with folders of its own, and models that follow a script.

use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use yoke_agent::model::{self, Device, Request};
use yoke_agent::tools::{self, Output, Tool};
use yoke_agent::transcript::{Call, Context, Role};
use yoke_agent::{Agent, Folders, Message, Runtime, Settings, Sources, State, Transcript};

pub struct Room(tempfile::TempDir);

impl Room {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("work")).unwrap();
        Self(folder)
    }

    /// A path beside the workspace, which is `work`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn folders(&self) -> Folders {
        Folders::under(&self.path("yoke"))
    }

    /// Settings with no built-in tools, unless `keys` names some.
    pub fn settings(&self, mut keys: Value) -> Settings {
        keys.as_object_mut().unwrap().entry("builtin_tools").or_insert(json!([]));
        let mut settings = Settings::from_json(&keys).unwrap();
        settings.workspace = self.path("work");
        settings
    }

    /// Settings as a command with these `-c` flags loads them.
    pub fn load(&self, assignments: &[&str], context: Option<&Context>) -> Settings {
        let mut sources = Sources::default();
        sources.assignments = assignments.iter().map(|text| text.to_string()).collect();
        sources.workspace = Some(self.path("work"));
        sources.folders = Some(self.folders());
        Settings::load(&sources, context).unwrap()
    }

    pub fn runtime(&self, keys: Value) -> Runtime {
        Runtime::new(self.settings(keys)).unwrap().with_folders(self.folders())
    }

    pub fn agent(&self, keys: Value) -> Agent {
        Agent::from_runtime(self.runtime(keys)).unwrap()
    }
}

pub fn calls(calls: &[(&str, Value)]) -> Message {
    let part = |(place, (tool, arguments)): (usize, &(&str, Value))| {
        Call::new(format!("c{place}"), *tool, arguments.to_string()).into()
    };
    Message::new(Role::Assistant, calls.iter().enumerate().map(part).collect())
}

pub fn call(tool: &str, arguments: Value) -> Message {
    calls(&[(tool, arguments)])
}

pub fn done() -> Message {
    Message::assistant("done")
}

pub fn script(turns: impl IntoIterator<Item = Message>) -> model::Fixture {
    model::Fixture::new(turns)
}

/// A model that has a script for each task, so that it can play subagents too.
pub fn scripts(by_task: Vec<(&'static str, Vec<Message>)>) -> impl Device {
    model::from_fn(move |request: &Request| {
        let task =
            request.messages.iter().find(|message| message.role == Role::User).unwrap().text();
        let (_, turns) = by_task.iter().find(|(known, _)| *known == task).unwrap();
        Ok(turns[request.turns_taken].clone())
    })
}

pub fn started() -> Transcript {
    let mut transcript = Transcript::in_memory();
    transcript.append(Message::user("go")).unwrap();
    transcript
}

/// The text of each of the model's results. That of an error starts with `!`.
pub fn results(state: &State) -> Vec<String> {
    let calls = state.steps().iter().flat_map(|step| &step.calls);
    let outcomes = calls.flat_map(|call| &call.outcome);
    outcomes
        .map(|done| format!("{}{}", if done.is_error { "!" } else { "" }, done.text()))
        .collect()
}

/// What closures have seen.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn add(&self, line: impl ToString) {
        self.0.lock().unwrap().push(line.to_string());
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A tool with the number `n` as its argument, which logs each call as `NAME N`.
    pub fn tool(&self, name: &'static str, effect: &str) -> impl Tool + use<> {
        let log = self.clone();
        let run = move |arguments: &Value, _: &tools::CallContext<'_>| {
            log.add(format!("{name} {}", arguments["n"]));
            Output::text(format!("{name} did {}", arguments["n"]))
        };
        tools::from_json(&definition(name, effect), run).unwrap()
    }
}

pub fn definition(name: &str, effect: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"n": {"type": "number"}}});
    json!({"name": name, "effect": effect, "input_schema": schema})
}

#[track_caller]
pub fn has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}
