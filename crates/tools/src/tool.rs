//! The trait that every tool is behind.

use crate::shell::script::Script;
use crate::{CallContext, HostPattern};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt::Display;
use std::path::PathBuf;
use yoke_transcript::{Effect, Part, SeenFile, Todo, ToolSpec};

/// Something that a model can call. Its methods get arguments that fit its schema.
pub trait Tool: Send + Sync {
    /// What the model is told.
    fn spec(&self) -> &ToolSpec;

    /// A description for a weak model, which is then offered only the required arguments.
    fn plain_description(&self) -> Option<&str> {
        None
    }

    /// Turns other accepted spellings of the arguments into those of the schema, before the schema or
    /// any rule sees them. The error is for the model.
    fn normalize(&self, _arguments: &mut Value) -> Result<(), String> {
        Ok(())
    }

    /// What a call would do, for the policy to judge. This has no effect of its own.
    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment;

    /// Runs a call. A failure is an [`Output`] too, for the model to read.
    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output;

    /// What a person should see before allowing the call, such as a diff.
    fn preview(&self, _arguments: &Value, _context: &CallContext<'_>) -> Option<String> {
        None
    }

    /// The JSON Schema of its result, for the types of scripts.
    fn output_schema(&self) -> Option<&Value> {
        None
    }

    /// Whether scripts get its result as a string even when that is JSON, as with a file's text.
    fn returns_text(&self) -> bool {
        false
    }

    /// The MCP server that offers it, and its name there. Such a tool's schema is taken as it is,
    /// where that of any other refuses arguments that it does not name.
    fn server(&self) -> Option<(&str, &str)> {
        None
    }

    /// Whether every call only reads, whatever its arguments.
    fn is_harmless(&self) -> bool {
        false
    }

    /// Whether it costs nothing, and may count as irreversible only because nobody has declared
    /// its effect. This has no bearing on what is permitted.
    fn may_be_harmless(&self) -> bool {
        false
    }

    /// The argument, if any, that must name something that exists in the workspace.
    fn existing_path(&self) -> Option<&str> {
        None
    }

    /// What a call spends: a number, or a CEL expression over `args` and `vars`.
    fn price(&self) -> Option<&Value> {
        None
    }

    /// What a call would spend, or why that is not known, if finding out takes a program or a
    /// request. This is asked only about a call that no rule refuses.
    fn look_up_cost(
        &self,
        _arguments: &Value,
        _context: &CallContext<'_>,
    ) -> Option<Result<f64, String>> {
        None
    }

    /// Whether it keeps its results within a bound itself. Otherwise the caller cuts them.
    fn bounds_own_output(&self) -> bool {
        false
    }

    /// Whether the model can put content of its choice into the workspace with it.
    fn writes_workspace(&self) -> bool {
        false
    }

    /// Whether the host program runs it, between the two phases of a call, in place of `call`.
    fn is_hosted(&self) -> bool {
        false
    }
}

/// How far a call wants to leave the sandbox. The second includes the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ExtraAccess {
    /// The machine's whole network.
    Network,
    /// For a command, no sandbox at all; for a file tool, a file outside the workspace.
    Outside,
}

/// What a call does to one of its files, as the call of `write` or `edit` that would do the same.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FileCall {
    /// `write` or `edit`.
    pub tool: &'static str,
    /// `path`, `content`, `old` and `new`.
    pub arguments: Value,
    /// What that call would do.
    pub assessment: Assessment,
}

/// What a call would do.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Assessment {
    /// How far it can be taken back.
    pub effect: Effect,
    /// It is reversible only with a checkpoint behind it.
    pub needs_checkpoint: bool,
    /// Its effect lies outside the workspace, so no checkpoint is taken and undo does not follow it.
    pub spares_files: bool,
    /// The files that it names, with links resolved.
    pub paths: Vec<PathBuf>,
    /// The file that it replaces.
    pub overwrites: Option<PathBuf>,
    /// More files that it replaces or deletes.
    pub also_overwrites: Vec<PathBuf>,
    /// What it does to each file, if it changes several. Rules judge these too.
    pub file_calls: Vec<FileCall>,
    /// The shell command that it runs.
    pub script: Option<Script>,
    /// How it wants to leave the sandbox.
    pub escape: Option<String>,
    /// The access that this takes, which an allow rule can grant.
    pub access: Option<ExtraAccess>,
    /// The files outside the workspace that it changes.
    pub outside_files: Vec<PathBuf>,
    /// The hosts that it asks for, beyond those of the settings.
    pub hosts: Vec<HostPattern>,
    /// Why the sandbox forbids it.
    pub blocked: Option<String>,
    /// What it spends, or why that is not known.
    pub cost: Option<Result<f64, String>>,
}

impl From<Effect> for Assessment {
    fn from(effect: Effect) -> Self {
        Self { effect, ..Self::default() }
    }
}

/// What the model reads after a call.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// Text and images.
    pub content: Vec<Part>,
    /// The call failed.
    pub is_error: bool,
    /// The result as data, which a script gets in place of the text.
    pub structured: Option<Value>,
    /// The call waited for a job that is still at work, so making it again is no loop.
    pub is_waiting: bool,
    /// The files whose content the model knows from this call.
    pub seen: Vec<SeenFile>,
    /// The model's to-do list from now on, if the call wrote it.
    pub todos: Option<Vec<Todo>>,
}

impl Output {
    /// An empty result. A model reads these words, and a script gets the empty string.
    pub fn nothing(words: &str) -> Self {
        Self { structured: Some("".into()), ..Self::text(words) }
    }

    /// A result.
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Part::text(text)], ..Self::default() }
    }

    /// A failure.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}

impl<T: Display, E: Display> From<Result<T, E>> for Output {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(
            |error| Self::error(error.to_string()),
            |text| Self::text(text.to_string()),
        )
    }
}

/// Makes a tool of a closure. Its schema comes from the type of its argument.
pub fn from_fn<A, T, F>(
    name: &str,
    description: &str,
    effect: Effect,
    run: F,
) -> impl Tool + use<A, T, F>
where
    A: JsonSchema + DeserializeOwned,
    T: Display,
    F: Fn(A) -> Result<T, String> + Send + Sync,
{
    let mut schema = schemars::schema_for!(A);
    for key in ["$schema", "title"] {
        schema.remove(key);
    }
    let run = move |arguments: &Value| {
        A::deserialize(arguments).map_err(|error| error.to_string()).and_then(&run).into()
    };
    FromFn { spec: ToolSpec::new(name, description, schema.into()), effect, run }
}

pub(crate) struct FromFn<F> {
    pub spec: ToolSpec,
    pub effect: Effect,
    pub run: F,
}

impl<F: Fn(&Value) -> Output + Send + Sync> Tool for FromFn<F> {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        self.effect.into()
    }

    fn call(&self, arguments: &Value, _: &CallContext<'_>) -> Output {
        (self.run)(arguments)
    }

    fn is_harmless(&self) -> bool {
        self.effect == Effect::Read
    }
}

/// A string argument that the schema has already required.
pub(crate) fn text<'a>(arguments: &'a Value, name: &str) -> &'a str {
    arguments[name].as_str().unwrap_or_default()
}
