//! Events: what the harness decided and did. They make the transcript its own audit log.
//!
//! A call is named by `step` (the count of assistant messages, from 1) and `index` (its place in
//! that message, from 0), because providers reuse ids.

use crate::message::join_text;
use crate::{Effect, Meta, Part, Ruling, Todo, ToolSpec, is_default};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The version of the format that a `context` event names.
pub const FORMAT_VERSION: u32 = 1;

record_struct! {
    /// What the model is told and offered. Later turns reuse it, so each request extends the last.
    #[serde(default)]
    Context {
        /// See [`FORMAT_VERSION`].
        pub version: u32,
        /// A random name for the conversation; approvals are bound to it.
        pub conversation: String,
        /// The system text.
        pub system: String,
        /// The tools offered.
        pub tools: Vec<ToolSpec>,
        /// The settings file that the conversation began with.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub settings: Option<PathBuf>,
        /// That file was found and not named, so it needs `yoke trust`.
        #[serde(skip_serializing_if = "is_default")]
        pub settings_found: bool,
        /// The `mcpServers` files that were named.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub mcp_config: Vec<PathBuf>,
        /// The folder that the tools work in.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub workspace: Option<PathBuf>,
        /// The device that the system text, the tools and the window were chosen for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub device: Option<String>,
        /// How the conversation runs. In a [`State`](crate::State), the latest `settings` event has
        /// taken its place.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub run: Option<RunSettings>,
        /// The device's window in tokens, if it knew it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub window: Option<u64>,
        /// The autonomy, limits and rules that flags set. Later commands apply whatever of it tightens.
        #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
        pub guards: serde_json::Map<String, serde_json::Value>,
        /// The user's `--var` values.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub vars: BTreeMap<String, String>,
    }
}

record_struct! {
    /// The settings that a conversation keeps from one command to the next.
    #[serde(default)]
    RunSettings {
        /// The device, and what flags and variables have set, by the keys of the settings file.
        pub keys: serde_json::Map<String, serde_json::Value>,
        /// yoke's variables as they were then. One overrides `keys` only once it has changed.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub environment: BTreeMap<String, String>,
        /// Proof that this user set them in this workspace. Without it they can only tighten.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mac: Option<String>,
    }
}

record_struct! {
    /// What the gate said about a call, and why. The latest decision on a call counts.
    Decision {
        /// The step of the call.
        pub step: usize,
        /// The call's place in its step.
        pub index: usize,
        /// The tool's name.
        #[serde(default)]
        pub tool: String,
        /// The ruling.
        pub decision: Ruling,
        /// The rule that decided; see [`Decision::basis`].
        #[serde(default)]
        pub rule: String,
        /// Who decided: `policy`, `approver`, `hook`, or a person's name; see [`Decision::decider`].
        #[serde(default)]
        pub by: String,
        /// Why, in words that the model reads after a refusal.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub reason: String,
        /// The policy asked, and the call is refused because nobody could answer.
        #[serde(default, skip_serializing_if = "is_default")]
        pub unanswered: bool,
        /// What the call can do.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub effect: Option<Effect>,
        /// What the call spends.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub cost: Option<f64>,
        /// The files outside the workspace that the call changes. An approval holds only for these.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub files: Vec<String>,
        /// In a question: the rule that "always" would add, for the person to read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub offer: Option<String>,
        /// The kind of call that the person allowed for the rest of the conversation.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub always: Option<String>,
        /// Proof that a person approved exactly this call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub mac: Option<String>,
    }
}

record_struct! {
    /// A call is about to run. Unless it only reads, this is on disk first.
    Intent {
        /// The step of the call.
        pub step: usize,
        /// The call's place in its step.
        pub index: usize,
        /// What the call can do.
        #[serde(default)]
        pub effect: Effect,
        /// Milliseconds since 1970.
        #[serde(default)]
        pub time: u64,
    }
}

record_struct! {
    /// One call's result, stored as soon as it finishes.
    Outcome {
        /// The step of the call.
        pub step: usize,
        /// The call's place in its step.
        pub index: usize,
        /// Text and images.
        #[serde(default)]
        pub content: Vec<Part>,
        /// The call failed or was refused.
        #[serde(default, rename = "isError", skip_serializing_if = "is_default")]
        pub is_error: bool,
        /// How long the call ran.
        #[serde(default)]
        pub latency_ms: u64,
        /// The call waited for a job that was still at work, so making it again is no repeat.
        #[serde(default, skip_serializing_if = "is_default")]
        pub waiting: bool,
        /// The hosts that were decided on while the call ran.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub hosts: Vec<HostDecision>,
        /// The subfolders whose instructions came with this result.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub instructions: Vec<String>,
        /// The files whose content the model knows from this call.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub seen: Vec<SeenFile>,
        /// For a script's call: the SHA-256 of a long result that is kept apart. `content` is its start.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub blob: Option<String>,
        /// The model's to-do list, if this call wrote it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub todos: Option<Vec<Todo>>,
    }
}

record_struct! {
    /// A file as the model read or wrote it.
    #[serde(default)]
    SeenFile {
        /// From the workspace, unless it is outside.
        pub path: String,
        /// The SHA-256 of all of its content.
        pub digest: String,
        /// The result had no room for all that the model asked for.
        #[serde(skip_serializing_if = "is_default")]
        pub cut: bool,
    }
}

record_struct! {
    /// Whether a running command was let through to a host that the settings do not name.
    #[serde(default)]
    HostDecision {
        /// `HOST` or `HOST:PORT`.
        pub host: String,
        /// Whether it was let through.
        pub allowed: bool,
        /// Who decided: `policy`, `approver`, or a person's name.
        pub by: String,
        /// A person's reason for refusing.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub reason: String,
        /// Proof that a person allowed the host for the rest of the conversation.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mac: Option<String>,
    }
}

record_struct! {
    /// The workspace was saved in the checkpoint store.
    #[serde(default)]
    Checkpoint {
        /// The snapshot's name in the store.
        pub id: String,
        /// The step whose changes come after it.
        pub step: usize,
        /// Why it was taken: `turn`, `stretch`, `file` (one file that a snapshot skips), `rollback` or `undo`.
        pub kind: String,
        /// The checkpoint that was then restored.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub restored: Option<String>,
        /// How many entries the workspace's journal of changes to git had then.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub git: Option<u64>,
        /// The store's journal of the conversation's own changes from here on. Without one, their
        /// authors are not known.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub journal: Option<String>,
        /// For an undo: the place among the file's checkpoints, from 1, of the one that it restored.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub back_to: Option<usize>,
        /// For an undo: it also took back what others had changed.
        #[serde(skip_serializing_if = "is_default")]
        pub all: bool,
    }
}

record_struct! {
    /// A reviewer's judgement of the steps since the last accepted ones.
    #[serde(default)]
    Verdict {
        /// The last step judged.
        pub step: usize,
        /// Whether the work stands.
        pub accepted: bool,
        /// `review`, which rolls rejected work back, or `until`, which keeps it.
        pub kind: String,
        /// Who judged.
        pub by: String,
        /// Why.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub reason: String,
        /// What judging took.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub meta: Option<Meta>,
    }
}

record_struct! {
    /// Replaces messages in the model's view. Messages are numbered from 1, in file order.
    Cut {
        /// The first message replaced.
        pub from: usize,
        /// The last message replaced.
        pub to: usize,
        /// What the model reads in their place.
        #[serde(default)]
        pub text: String,
        /// Messages in the range that stay.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub keep: Vec<usize>,
        /// Keep the messages, and replace only each result of more than this many bytes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub results_over: Option<usize>,
        /// The window, in tokens, that the view was cut to fit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub window: Option<u64>,
        /// What writing the summary took.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub meta: Option<Meta>,
    }
}

record_struct! {
    /// Clears a stop, and the counts of repeats and invalid proposals.
    Resume {}
}

impl Decision {
    /// A ruling on one call; the other fields start empty.
    pub fn new(step: usize, index: usize, tool: &str, decision: Ruling) -> Self {
        Self { step, index, tool: tool.into(), decision, ..Self::default() }
    }
}

impl Intent {
    /// The intent to run a call now.
    pub fn now(step: usize, index: usize, effect: Effect) -> Self {
        Self { step, index, effect, time: yoke_sys::now_ms(), ..Self::default() }
    }
}

impl Outcome {
    /// A call's result.
    pub fn new(step: usize, index: usize, content: Vec<Part>, is_error: bool) -> Self {
        Self { step, index, content, is_error, ..Self::default() }
    }

    /// The text parts, joined by line feeds.
    pub fn text(&self) -> String {
        join_text(&self.content)
    }
}

impl Checkpoint {
    /// Points at the snapshot `id`.
    pub fn new(id: String, step: usize, kind: &str) -> Self {
        Self { id, step, kind: kind.into(), ..Self::default() }
    }
}

impl Cut {
    /// Replaces the messages `from..=to` with `text`.
    pub fn new(from: usize, to: usize, text: impl Into<String>) -> Self {
        Self { from, to, text: text.into(), ..Self::default() }
    }
}
