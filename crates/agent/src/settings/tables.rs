//! The tables and levels of the settings.

use serde::{Deserialize, Serialize};

/// How much runs without a question.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Autonomy {
    /// Reads run; anything else is only shown.
    Suggest,
    /// Reads run; anything else asks.
    Approve,
    /// What can be undone runs, and so does what has a price within `spend`.
    #[default]
    Limit,
    /// Everything runs, within the rules, the limits and the sandbox.
    Alone,
}

/// What becomes of a question.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnAsk {
    /// The approver or the terminal answers; without either, the run waits.
    #[default]
    Ask,
    /// The run waits for `yoke approve`.
    Wait,
    /// It is refused.
    Deny,
}

/// The table `[budget]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Budget {
    /// Model turns for one prompt.
    pub max_steps: u64,
    /// Calls for one prompt.
    pub max_tool_calls: u64,
    /// Recorded seconds for one prompt.
    pub max_seconds: Option<f64>,
    /// Tokens in the whole conversation.
    pub max_tokens: Option<u64>,
    /// US dollars for the model in the whole conversation.
    pub max_cost: Option<f64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            max_steps: 100,
            max_tool_calls: 200,
            max_seconds: None,
            max_tokens: None,
            max_cost: None,
        }
    }
}

/// The table `[limits]`: what tools may spend in the whole conversation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Past this, each priced call asks.
    pub spend: Option<f64>,
    /// Past this, no approval helps.
    pub hard_cap: Option<f64>,
}

/// The table `[review]`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReviewSettings {
    /// Review after this many steps, and at the end.
    pub every: Option<usize>,
    /// A shell command that accepts the work by exiting with 0.
    pub command: Option<String>,
    /// A second model that judges the work.
    pub device: Option<String>,
    /// A shell command that must pass before an answer stands. Its failure keeps the files.
    pub until: Option<String>,
    /// How often in a row rejected work is tried again.
    pub max_redos: usize,
    /// The time limit of either command, in seconds.
    pub timeout: f64,
}

impl Default for ReviewSettings {
    fn default() -> Self {
        Self {
            every: None,
            command: None,
            device: None,
            until: None,
            max_redos: 3,
            timeout: 1800.0,
        }
    }
}

/// When the definitions of tools stay out of the prompt, to be found with `tool_search`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeferTools {
    /// When there are many, or they take many tokens.
    #[default]
    Auto,
    /// Whenever there are any besides the built-in ones.
    Always,
    /// Never.
    Never,
}

/// The table `[code]`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CodeSettings {
    /// Seconds for a script with its calls; by default `tool_timeout`.
    pub timeout: Option<f64>,
    /// Seconds of those that it may spend computing.
    pub busy_timeout: f64,
    /// The memory of all scripts and their variables, in MiB.
    pub memory_mb: u32,
    /// Check types, if the native TypeScript compiler is installed.
    pub check_types: bool,
    /// That compiler, if it is not on the `PATH` as `tsc` or `tsgo`.
    pub compiler: Option<std::path::PathBuf>,
}

impl Default for CodeSettings {
    fn default() -> Self {
        Self {
            timeout: None,
            busy_timeout: 15.0,
            memory_mb: 256,
            check_types: true,
            compiler: None,
        }
    }
}

/// The table `[delegate]`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DelegateSettings {
    /// The model of subagents; by default the agent's own.
    pub device: Option<String>,
    /// How many levels of subagents there may be.
    pub max_depth: usize,
}

impl Default for DelegateSettings {
    fn default() -> Self {
        Self { device: None, max_depth: 2 }
    }
}

/// A table under `[flow]`: what `guard_flow` should know about a tool.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FlowSettings {
    /// How far its results count as the user's.
    pub trusted: Option<Trusted>,
    /// The arguments that direct its calls, in place of those that yoke would choose. With this
    /// key its calls are guarded whatever their effect.
    pub directs: Option<Vec<String>>,
}

/// How far the results of a tool count as the user's.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected true, false, or a list of the fields of its JSON")]
#[non_exhaustive]
pub enum Trusted {
    /// All of a result, or none of it.
    Whole(bool),
    /// The values of these fields, unless untrusted text names them too.
    Fields(Vec<String>),
}
