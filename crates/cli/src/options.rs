//! The flags that stand for settings. Every stage accepts all of them, so that a shell loop can
//! pass the same flags to each stage.

use clap::Args;
use serde_json::Value;
use std::path::PathBuf;
use yoke_agent::transcript::{Context, Error, Result};
use yoke_agent::{Settings, Sources};

pub const PROTOCOLS: [&str; 4] = ["native", "react", "react-input", "json"];

/// The flags of every command that reads settings.
#[derive(Args, Default)]
#[command(next_help_heading = "Settings")]
pub struct Layers {
    /// Use this settings file in place of the project's yoke.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Add the servers of this mcpServers JSON file; may be repeated
    #[arg(long, value_name = "FILE")]
    mcp_config: Vec<String>,
    /// Use the commands, subagents, skills, hooks and servers of this plugin; may be repeated
    #[arg(long, value_name = "FOLDER")]
    plugin_dir: Vec<String>,
    /// Set any key, as in -c budget.max_steps=10
    #[arg(short = 'c', long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
    /// Drop the flags that the conversation remembers, but for its device
    #[arg(long)]
    forget_flags: bool,
}

#[derive(Args)]
pub struct Listing {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub layers: Layers,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// The model, as DRIVER/MODEL [default: local/default]
    #[arg(short, long = "device", value_name = "DEVICE")]
    devices: Vec<String>,
    /// Sampling temperature; 0 is greedy
    #[arg(long, value_name = "T")]
    temperature: Option<f64>,
    /// Sample only from this much of the probability
    #[arg(long, value_name = "P")]
    top_p: Option<f64>,
    /// Make sampling repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most tokens in one reply
    #[arg(short = 'n', long, value_name = "N")]
    max_output_tokens: Option<u64>,
    /// End the reply at this text; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    /// The context window in tokens
    #[arg(long, value_name = "TOKENS")]
    window: Option<u64>,
    #[command(flatten)]
    layers: Layers,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Model")]
pub struct Options {
    /// The URL of the device's API
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The device that takes a turn which the first one failed
    #[arg(long, value_name = "DEVICE")]
    fallback_device: Option<String>,
    /// How calls are written
    #[arg(long, value_parser = PROTOCOLS)]
    protocol: Option<String>,
    /// Your own worked examples for a text protocol
    #[arg(long, value_name = "FILE")]
    examples: Option<String>,
    /// The system text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub system: Option<String>,
    /// The answer must be one JSON value that fits this JSON Schema
    #[arg(long, value_name = "FILE")]
    schema: Option<String>,
    /// How hard to think: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    reasoning_effort: Option<String>,
    #[command(flatten)]
    model: ModelFlags,

    /// Offer `execute`, which runs TypeScript that calls the tools
    #[arg(long, help_heading = "Tools")]
    code_mode: bool,
    /// When tools' definitions stay out of the prompt, to be searched for [default: auto]
    #[arg(long, help_heading = "Tools", value_name = "WHEN", value_parser = ["auto", "always", "never"])]
    defer_tools: Option<String>,

    /// How much runs without a question [default: limit]
    #[arg(long, help_heading = "Permission", value_parser = ["suggest", "approve", "limit", "alone"])]
    autonomy: Option<String>,
    /// Answers questions: the call is JSON on stdin; exit 0 allows, 1 refuses, 4 defers
    #[arg(long, help_heading = "Permission", value_name = "COMMAND")]
    approver: Option<String>,
    /// What becomes of a question [default: ask]
    #[arg(long, help_heading = "Permission", value_parser = ["ask", "wait", "deny"])]
    on_ask: Option<String>,
    /// Ask before an irreversible or outgoing call that is directed by text which the model has read
    #[arg(long, help_heading = "Policy")]
    guard_flow: bool,
    /// A value that tools and rules can read, and the model cannot set
    #[arg(long = "var", help_heading = "Permission", value_name = "NAME=VALUE")]
    vars: Vec<String>,

    /// Model turns for one prompt [default: 100]
    #[arg(long, help_heading = "Budget", value_name = "N")]
    max_steps: Option<u64>,
    /// Calls for one prompt [default: 200]
    #[arg(long, help_heading = "Budget", value_name = "N")]
    max_tool_calls: Option<u64>,
    /// Recorded seconds for one prompt
    #[arg(long, help_heading = "Budget", value_name = "SECONDS")]
    max_seconds: Option<f64>,
    /// Tokens in the whole conversation
    #[arg(long, help_heading = "Budget", value_name = "N")]
    max_tokens: Option<u64>,
    /// US dollars for the model in the whole conversation
    #[arg(long, help_heading = "Budget", value_name = "DOLLARS")]
    max_cost: Option<f64>,

    /// Review after every M steps and at the end; rejected work is rolled back
    #[arg(long, help_heading = "Review", value_name = "M")]
    review_every: Option<u64>,
    /// A command that accepts the work by exiting with 0
    #[arg(long, help_heading = "Review", value_name = "COMMAND")]
    review_command: Option<String>,
    /// A second model that judges the work
    #[arg(long, help_heading = "Review", value_name = "DEVICE")]
    review_device: Option<String>,
    /// A command that must pass before an answer stands; its failure keeps the files
    #[arg(long, help_heading = "Review", value_name = "COMMAND")]
    until: Option<String>,
    /// How often in a row rejected work is tried again [default: 3]
    #[arg(long, help_heading = "Review", value_name = "N")]
    max_redos: Option<u64>,
}

type Keys = Vec<(String, Value)>;

/// Lists flags under their keys. One that was not given is null.
macro_rules! keys {
    ($($key:literal: $flag:expr),* $(,)?) => {
        vec![$(($key.to_string(), serde_json::json!($flag))),*]
    };
}

impl Layers {
    pub fn load(&self, context: Option<&Context>) -> Result<Settings> {
        Settings::load(&self.sources(Vec::new()), context)
    }

    /// The settings, with these keys set by flags of the command's own.
    pub fn load_with(&self, flags: &[(&str, &Option<String>)]) -> Result<Settings> {
        let keys = flags.iter().map(|(key, flag)| (key.to_string(), serde_json::json!(flag)));
        Settings::load(&self.sources(keys.collect()), None)
    }

    fn sources(&self, mut flags: Keys) -> Sources {
        flags.extend(keys! {
            "mcp_config": Some(&self.mcp_config).filter(|files| !files.is_empty()),
            "plugins": Some(&self.plugin_dir).filter(|folders| !folders.is_empty()),
        });
        // JSON's numbers, strings and lists are valid TOML, except that TOML needs DEL escaped.
        let assign = |(key, value): (String, Value)| {
            format!("{key}={}", value.to_string().replace('\x7f', "\\u007f"))
        };
        let mut sources = Sources::default();
        sources.config = self.config.clone();
        sources.forgets_flags = self.forget_flags;
        sources.assignments = self
            .assignments
            .iter()
            .cloned()
            .chain(flags.into_iter().filter(|(_, value)| !value.is_null()).map(assign))
            .collect();
        sources
    }
}

impl ModelFlags {
    fn keys(&self) -> Result<Keys> {
        check_finite(&[self.temperature, self.top_p])?;
        Ok(keys! {
            "device": self.devices.last(),
            "window": self.window,
            "sampling.temperature": self.temperature,
            "sampling.top_p": self.top_p,
            "sampling.seed": self.seed,
            "sampling.max_output_tokens": self.max_output_tokens,
            "sampling.stop": Some(&self.stop).filter(|stop| !stop.is_empty()),
        })
    }

    #[cfg(feature = "local")]
    pub fn load(&self) -> Result<Settings> {
        Settings::load(&self.layers.sources(self.keys()?), None)
            .inspect(crate::wiring::warn_of_settings)
    }
}

impl Options {
    pub fn load(&self, context: Option<&Context>) -> Result<Settings> {
        Settings::load(&self.sources()?, context)
    }

    /// Each device that was named. Only `eval` uses more than the last.
    pub fn devices(&self) -> &[String] {
        &self.model.devices
    }

    pub fn sources(&self) -> Result<Sources> {
        check_finite(&[self.max_seconds, self.max_cost])?;
        let mut keys = keys! {
            "base_url": self.base_url,
            "fallback_device": self.fallback_device,
            "protocol": self.protocol,
            "examples": self.examples,
            "system": self.system,
            "schema": self.schema,
            "sampling.reasoning_effort": self.reasoning_effort,
            "code_mode": self.code_mode.then_some(true),
            "defer_tools": self.defer_tools,
            "autonomy": self.autonomy,
            "approver": self.approver,
            "on_ask": self.on_ask,
            "guard_flow": self.guard_flow.then_some(true),
            "budget.max_steps": self.max_steps,
            "budget.max_tool_calls": self.max_tool_calls,
            "budget.max_seconds": self.max_seconds,
            "budget.max_tokens": self.max_tokens,
            "budget.max_cost": self.max_cost,
            "review.every": self.review_every,
            "review.command": self.review_command,
            "review.device": self.review_device,
            "review.until": self.until,
            "review.max_redos": self.max_redos,
        };
        keys.extend(self.model.keys()?);
        for var in &self.vars {
            let pair = var.split_once('=').ok_or_else(|| {
                Error::usage(format!("`{var}` is not NAME=VALUE"))
                    .hint("write it as in --var customer=42")
            })?;
            keys.push((format!("vars.{}", Value::from(pair.0)), pair.1.into()));
        }
        Ok(self.model.layers.sources(keys))
    }
}

/// Rejects NaN and infinity. JSON turns them into null, which would silently drop the setting.
pub fn check_finite(numbers: &[Option<f64>]) -> Result<()> {
    match numbers.iter().flatten().find(|number| !number.is_finite()) {
        Some(number) => Err(Error::usage(format!("{number} is not a usable number"))),
        None => Ok(()),
    }
}
