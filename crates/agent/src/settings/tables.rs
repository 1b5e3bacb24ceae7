//! The settings of tool search, scripts and subagents.

use serde::Deserialize;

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
