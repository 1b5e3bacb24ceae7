//! The parameters and results of the protocol. Their comments are its published schema's.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;
use yoke_agent::transcript::Ruling;
use yoke_agent::{Effect, HookEvent, OnFailure};

/// It rises only when a host that was written for the last one would break.
pub const VERSION: u32 = 1;

pub type Vars = BTreeMap<String, String>;

/// The agent that every conversation has.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Initialize {
    /// The version that the host speaks.
    pub protocol: u32,
    /// The keys of the settings file. No file is read, and `builtin_tools` is empty by default.
    #[serde(default)]
    pub settings: Map<String, Value>,
    /// The folder that tools work in. Naming it makes undo cover the host's reversible tools.
    pub workspace: Option<PathBuf>,
    #[serde(default)]
    pub tools: Vec<ToolDefinition>,
    #[serde(default)]
    pub hooks: Vec<HookDefinition>,
    /// Send questions to the host. Otherwise a run waits.
    #[serde(default)]
    pub approver: bool,
    /// The JSON Schema that a final answer must fit.
    pub answer_schema: Option<Value>,
    /// The turns of each device `scripted/NAME`.
    #[serde(default)]
    pub scripts: BTreeMap<String, Vec<Turn>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Initialized {
    pub protocol: u32,
    /// yoke's own version.
    pub version: String,
    /// A folder for transcripts that the user has not named.
    pub transcripts: PathBuf,
}

/// A tool that the host runs.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ToolDefinition {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub input_schema: Option<Value>,
    pub output_schema: Option<Value>,
    /// `read`, `reversible` or `irreversible`, the default.
    #[serde(default)]
    #[schemars(with = "String")]
    pub effect: Effect,
    /// What a call spends: a number, or CEL over `args` and `vars`.
    pub cost: Option<Value>,
    /// For `guard_flow`, its results count as the user's words.
    pub trusted: Option<bool>,
    /// In seconds; by default the setting `tool_timeout`.
    pub timeout: Option<f64>,
}

/// A hook that the host runs.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HookDefinition {
    /// What records and messages call it.
    pub name: String,
    /// The event, such as `PreToolUse`.
    #[schemars(with = "String")]
    pub on: HookEvent,
    /// It sees the calls of these tools only; by default, of all.
    pub tools: Option<Vec<String>>,
    /// `block`, the default, or `continue`.
    #[schemars(with = "Option<String>")]
    pub on_failure: Option<OnFailure>,
    /// In seconds; by default the setting `tool_timeout`.
    pub timeout: Option<f64>,
}

/// One reply of a scripted model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub calls: Vec<ScriptedCall>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScriptedCall {
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

/// A conversation, by the path of its transcript.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub transcript: PathBuf,
}

/// Adds a message, if there is one, and runs the stock loop or one stage.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub transcript: PathBuf,
    pub prompt: Option<String>,
    /// Picture files that go with the prompt.
    #[serde(default)]
    pub images: Vec<PathBuf>,
    /// Run only this stage, if it is due.
    pub stage: Option<Stage>,
    /// Values for tools and rules, which the model cannot set. Each `run` must give them.
    #[serde(default)]
    pub vars: Vars,
    /// Send every `event`. Otherwise only notices are sent.
    #[serde(default)]
    pub stream: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Only adds the prompt.
    Prompt,
    /// Clears a stop, and asks open questions again.
    Resume,
    Llm,
    Gate,
    Act,
    Review,
    Compact,
}

/// A person's word on calls that wait.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    pub transcript: PathBuf,
    /// The `id` of a pending call. It is needed if several wait, unless `all` is set.
    pub call: Option<String>,
    #[serde(default)]
    pub all: bool,
    pub verdict: Verdict,
    /// Who decides, for the record; by default the login name.
    pub by: Option<String>,
    /// Why. After a refusal, the model reads it.
    #[serde(default)]
    pub reason: String,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Allow,
    /// Also allow calls like it for the rest of the conversation, if a rule can say that.
    AllowInConversation,
    Deny,
    /// Leave the call waiting.
    Wait,
}

/// Words that the model reads before its next turn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Steer {
    pub transcript: PathBuf,
    pub text: String,
}

/// Stops the work on a conversation, if there is any.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    pub transcript: PathBuf,
    /// Stop it only if it is for the request with this id.
    pub request: Option<Value>,
}

/// Copies a conversation to a new file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    pub transcript: PathBuf,
    pub output: PathBuf,
    /// Keep this many steps; by default all.
    pub at: Option<usize>,
}

/// Takes back the conversation's changes to files and git.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    pub transcript: PathBuf,
    /// Go back to before this step; by default to before the latest turn that changed files.
    pub to: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Undone {
    pub restored: Vec<String>,
    /// What stays as it is, and why.
    pub remarks: Vec<String>,
    /// All that should have gone back has.
    pub complete: bool,
}

/// Where a conversation stands.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub status: Standing,
    /// The stage that is due. There is none while a request is at work on the conversation.
    pub next: Option<Stage>,
    /// The final answer as the model wrote it.
    pub text: Option<String>,
    /// That text or, with an `answerSchema`, the value in it.
    pub answer: Value,
    /// The output limit cut the answer off.
    pub cut_short: bool,
    /// The calls that wait for a person.
    pub pending: Vec<Pending>,
    pub stop: Option<Stopped>,
    pub used: Used,
    /// Steering that the model has not been given yet, and that is not in the transcript.
    pub unread: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    #[default]
    Running,
    Waiting,
    Done,
    Stopped,
}

/// A call that needs a person's word.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pending {
    /// `STEP.INDEX`.
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    pub cost: Option<f64>,
    /// Why it asks.
    pub reason: String,
    /// The rule that `allowInConversation` would add.
    pub always_rule: Option<String>,
    pub vars: Vars,
}

/// Why the loop cannot go on.
#[derive(Serialize, JsonSchema)]
pub struct Stopped {
    /// `budget`, `interrupted`, `repeat`, `invalid`, `review`, `overflow`, `hook`, `usage` or `error`.
    pub reason: String,
    /// A more exact cause, such as `auth` or `rate_limit`.
    pub code: Option<String>,
    pub message: String,
    pub hint: Option<String>,
}

/// Steps and calls count from the last prompt, and the rest from the start.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Used {
    pub steps: u64,
    pub tool_calls: u64,
    pub tokens: u64,
    /// What the model cost, in US dollars.
    pub cost: f64,
    /// What the tools spent.
    pub spend: f64,
}

/// Something that happened. A host ignores kinds that it does not know.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Event {
    /// The user's message, or steering.
    Prompt { text: String },
    /// More of the model's reply.
    Text { text: String },
    /// More of its thinking.
    Thinking { text: String },
    /// The model's turn starts again, so the text that it had sent is void.
    Retry { text: String },
    /// Something for the user to know.
    Notice { text: String },
    /// The model, or a script of its, proposes a call.
    Call { id: String, tool: String, arguments: Value },
    /// A call has run, failed or been refused.
    Result { id: String, tool: String, text: String, is_error: bool },
}

/// The parameters of a callback or a notification, with the request of the host's that led to it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Params")]
pub struct During<T> {
    pub request: Value,
    #[serde(flatten)]
    pub what: T,
}

/// A call that is allowed, and whose intent is on disk.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallTool {
    pub tool: String,
    /// They fit the tool's schema.
    pub arguments: Value,
    /// The same each time this call is made, and different for every other: an idempotency key.
    pub call_id: String,
    pub vars: Vars,
}

/// What a hook is told.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallHook {
    /// Its place in `hooks`.
    pub hook: usize,
    pub event: String,
    pub tool: Option<String>,
    pub arguments: Option<Value>,
    /// The call's result, which is not stored yet.
    pub result: Option<String>,
    /// The user's message, the model's answer, the summary or the notification.
    pub text: String,
    /// At `Stop`, with an `answerSchema`: the value in that answer.
    pub answer: Value,
    /// What led to the event, such as `startup` or `resume`.
    pub cause: String,
    pub from_subagent: bool,
    pub vars: Vars,
}

/// What a hook says. Null changes nothing.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HookReply {
    /// `deny`, `ask` or `allow`.
    #[schemars(with = "Option<String>")]
    pub ruling: Option<Ruling>,
    pub reason: Option<String>,
    /// Before a call: arguments in place of the model's. They are judged again.
    pub arguments: Option<Value>,
    /// After a call: the text that is stored in place of its result.
    pub result: Option<String>,
    /// More text for the model.
    pub context: Option<String>,
    /// Ends the run, with this message.
    pub stop: Option<String>,
}

/// The approver's word on a call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub verdict: Verdict,
    /// After a refusal, the model reads it.
    #[serde(default)]
    pub reason: String,
}

/// yoke no longer waits for the callback with this id.
#[derive(Serialize, JsonSchema)]
pub struct Abandoned {
    pub id: u64,
}

/// The `data` of an error.
#[derive(Serialize, JsonSchema)]
pub struct ErrorData {
    /// `usage`, `locked`, `protocol`, or another of yoke's error codes.
    pub code: String,
    /// The next step.
    pub hint: Option<String>,
}
