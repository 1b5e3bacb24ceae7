//! Everything that a user can set. `docs/settings.md` lists the keys.

pub mod file;
mod imports;
pub mod layers;
mod merged;
pub mod remembered;
pub mod remote;
pub mod tables;
mod tighten;
pub mod trust;
mod warnings;

use crate::discovery::plugin::Plugin;
use crate::hooks::settings::HookSettings;
use crate::policy::rules::Rule;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use tables::{
    Autonomy, Budget, CodeSettings, DeferTools, DelegateSettings, FlowSettings, Limits, OnAsk,
    ReviewSettings,
};
use yoke_model::{
    Catalog, DeviceEntry, LocalOptions, ModelFacts, Price, Protocol, Sampling, Timeouts,
};
use yoke_sys::Folders;
use yoke_tools::{FetchSettings, McpSettings, ProgramSettings, SandboxSettings};
use yoke_transcript::RunSettings;

pub(crate) const DEFAULT_TOOLS: [&str; 4] = ["read", "write", "edit", "bash"];

const DEFAULT_RETRIES: u32 = 3;

/// All settings. [`Default`] reads nothing; [`Settings::load`] reads the layers.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The model, as `DRIVER/MODEL`.
    pub device: String,
    /// Takes a turn that `device` failed.
    pub fallback_device: Option<String>,
    /// The URL of `device`'s API.
    pub base_url: Option<String>,
    /// A program that prints the API key.
    pub key_command: Vec<String>,
    /// How calls are written.
    pub protocol: Protocol,
    /// A file of worked examples for a text protocol.
    pub examples: Option<PathBuf>,
    /// The system text, in place of the default.
    pub system: Option<String>,
    /// A file with the JSON Schema that the final answer must fit.
    pub schema: Option<PathBuf>,
    /// The context window in tokens.
    pub window: Option<u64>,
    /// How often a passing fault of the server is retried. If this is set, it also bounds the wait
    /// for a busy server, in place of `timeouts.overload`.
    pub retries: u32,
    /// How much runs without a question.
    pub autonomy: Autonomy,
    /// A shell command that answers questions.
    pub approver: Option<String>,
    /// What becomes of a question.
    pub on_ask: OnAsk,
    /// Ask before an irreversible or outgoing call that is directed by text which the model has read.
    pub guard_flow: bool,
    /// What that guard should know about tools, by their names; `*` stands for any text.
    pub flow: BTreeMap<String, FlowSettings>,
    /// The built-in tools on offer.
    pub builtin_tools: Vec<String>,
    /// Whether `read` numbers its lines; by default, for models that were trained on that.
    pub line_numbers: Option<bool>,
    /// The most that one result holds, in bytes.
    pub max_output_bytes: usize,
    /// How long a command may run, in seconds.
    pub tool_timeout: f64,
    /// Values that tools and rules can read, and the model cannot set.
    pub vars: BTreeMap<String, String>,
    /// When to stop.
    pub budget: Budget,
    /// What tools may spend.
    pub limits: Limits,
    /// Who checks the work.
    pub review: ReviewSettings,
    /// What commands may reach.
    pub sandbox: SandboxSettings,
    /// How to sample.
    pub sampling: Sampling,
    /// How long to wait for a server.
    pub timeouts: Timeouts,
    /// How local models run.
    pub local: LocalOptions,
    /// Presets and aliases.
    pub devices: BTreeMap<String, DeviceEntry>,
    /// Prices by `DRIVER/MODEL`.
    pub prices: BTreeMap<String, Price>,
    /// Facts about models, by `DRIVER/MODEL`, which override the catalogue's.
    pub models: BTreeMap<String, ModelFacts>,
    /// Programs as tools.
    pub tools: BTreeMap<String, ProgramSettings>,
    /// MCP servers.
    pub mcp: BTreeMap<String, McpSettings>,
    /// Files in the usual `mcpServers` form. [`Settings::load`] adds their servers to `mcp`.
    pub mcp_config: Vec<PathBuf>,
    /// When the definitions of tools stay out of the prompt.
    pub defer_tools: DeferTools,
    /// How many tokens of definitions are too many for `auto`.
    pub defer_above: u64,
    /// An embedding model, as `local/NAME`, with which `tool_search` also finds tools by meaning.
    pub search_model: Option<String>,
    /// Offer `execute`, however few tools there are.
    pub code_mode: bool,
    /// The limits of scripts.
    pub code: CodeSettings,
    /// Look for skills in the usual folders; by default, if the settings were loaded.
    pub skills: Option<bool>,
    /// More folders of skills.
    pub skill_folders: Vec<PathBuf>,
    /// Add `AGENTS.md` to the system text; by default, if the settings were loaded.
    pub agents_md: Option<bool>,
    /// Look for commands, subagents, servers and hooks in the usual places; by default, if the
    /// settings were loaded.
    pub discover: Option<bool>,
    /// Folders of plugins.
    pub plugins: Vec<PathBuf>,
    /// Offer `todo` to a model that needs no guidance; by default, in the chat and in editors.
    pub todo: Option<bool>,
    /// In the chat, a turn that has taken this many seconds ends with a notification.
    pub notify_after: f64,
    /// What `fetch` may reach.
    pub fetch: FetchSettings,
    /// How subagents run.
    pub delegate: DelegateSettings,
    /// Rules on calls.
    pub rules: Vec<Rule>,
    /// Commands that see, block or amend what the loop does.
    pub hooks: Vec<HookSettings>,
    /// Settings files of Claude Code's. [`Settings::load`] adds their hooks to `hooks`.
    pub hook_config: Vec<PathBuf>,
    /// The folder that the tools work in.
    #[serde(skip)]
    pub workspace: PathBuf,
    /// The device is opened without its key, only to preview requests.
    #[serde(skip)]
    pub is_dry_run: bool,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

/// Where loaded settings came from.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Origin {
    /// The project's file.
    pub file: Option<PathBuf>,
    /// That file was found, and not named.
    pub is_found: bool,
    /// Every file that settings name, under the name that was used. No tool may change them.
    pub files_read: Vec<PathBuf>,
    pub approver_folder: PathBuf,
    pub context_change: ContextChange,
    /// Some layer has set `builtin_tools`, so the list is not adapted to the model.
    pub names_builtin_tools: bool,
    /// Some layer has set `device`.
    pub names_device: bool,
    /// Some layer has set `retries`.
    pub names_retries: bool,
    /// The guards that flags set, now or when the conversation began.
    pub guards: serde_json::Map<String, serde_json::Value>,
    pub warnings: Vec<String>,
    /// What a conversation is to remember of these settings; nothing if they were not loaded.
    pub remembered: Option<RunSettings>,
    /// The folders that the settings were loaded with.
    pub folders: Option<Folders>,
    /// Nothing of the user's own is used; see [`Sources::is_isolated`](layers::Sources::is_isolated).
    pub is_isolated: bool,
    /// yoke is the agent of a trial of `yoke eval --agent`, and so runs in that trial's sandbox.
    pub is_in_trial: bool,
    /// What no tool may read.
    pub hidden: Vec<PathBuf>,
    /// What `plugins` names.
    pub plugins: Vec<Plugin>,
    /// Set for a task that was sent from another machine.
    pub remote: Option<RemoteLimits>,
}

/// What the tools of a task from another machine must not reach.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RemoteLimits {
    pub hidden: Vec<PathBuf>,
    pub key_variables: Vec<String>,
}

/// When the settings ask for another system text or other tools than a conversation has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ContextChange {
    /// They do not.
    None,
    /// The tools on offer may differ, which can wait.
    AtNextPrompt,
    /// Before the model's next turn.
    #[default]
    Now,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: "local/default".into(),
            fallback_device: None,
            base_url: None,
            key_command: Vec::new(),
            protocol: Protocol::default(),
            examples: None,
            system: None,
            schema: None,
            window: None,
            retries: DEFAULT_RETRIES,
            autonomy: Autonomy::default(),
            approver: None,
            on_ask: OnAsk::default(),
            guard_flow: false,
            flow: BTreeMap::new(),
            builtin_tools: DEFAULT_TOOLS.map(String::from).into(),
            line_numbers: None,
            max_output_bytes: 24_000,
            tool_timeout: 120.0,
            vars: BTreeMap::new(),
            budget: Budget::default(),
            limits: Limits::default(),
            review: ReviewSettings::default(),
            sandbox: SandboxSettings::default(),
            sampling: Sampling::default(),
            timeouts: Timeouts::default(),
            local: LocalOptions::default(),
            devices: BTreeMap::new(),
            prices: BTreeMap::new(),
            models: BTreeMap::new(),
            tools: BTreeMap::new(),
            mcp: BTreeMap::new(),
            mcp_config: Vec::new(),
            defer_tools: DeferTools::default(),
            defer_above: 4000,
            search_model: None,
            code_mode: false,
            code: CodeSettings::default(),
            skills: None,
            skill_folders: Vec::new(),
            agents_md: None,
            discover: None,
            plugins: Vec::new(),
            todo: None,
            notify_after: 30.0,
            fetch: FetchSettings::default(),
            delegate: DelegateSettings::default(),
            rules: Vec::new(),
            hooks: Vec::new(),
            hook_config: Vec::new(),
            workspace: ".".into(),
            is_dry_run: false,
            origin: Origin::default(),
        }
    }
}

impl Settings {
    /// What the user should hear about how the settings were read.
    pub fn warnings(&self) -> &[String] {
        &self.origin.warnings
    }

    /// Keeps every tool from reading or changing a file or folder.
    pub fn hide(&mut self, path: impl Into<PathBuf>) {
        self.origin.hidden.push(path.into());
    }

    pub(crate) fn has_builtin(&self, tool: &str) -> bool {
        self.builtin_tools.iter().any(|name| name == tool)
    }

    /// Whether the built-in tools were left to yoke, which may then fit them to the model.
    pub(crate) fn has_default_tools(&self) -> bool {
        !self.origin.names_builtin_tools && self.builtin_tools == DEFAULT_TOOLS
    }

    pub(crate) fn discovers(&self) -> bool {
        self.discover == Some(true)
    }

    /// Whether named subagents are offered, if there are any.
    pub(crate) fn may_delegate(&self) -> bool {
        self.has_builtin(crate::tool_names::DELEGATE) || self.has_default_tools()
    }

    /// `skill_folders`, and those of plugins.
    pub(crate) fn all_skill_folders(&self) -> Vec<PathBuf> {
        let of_plugins = self.origin.plugins.iter().flat_map(|plugin| plugin.paths_of("skills"));
        self.skill_folders.iter().cloned().chain(of_plugins).collect()
    }

    /// Whether `device` has the same driver or preset as the settings' own.
    pub(crate) fn shares_driver(&self, device: &str) -> bool {
        let catalog = self.catalog();
        let driver = |device| catalog.resolve(device).split('/').next();
        driver(device) == driver(&self.device)
    }

    /// The devices that these settings can name.
    pub fn catalog(&self) -> Catalog {
        let mut catalog = Catalog::default();
        catalog.entries = self.devices.clone();
        catalog.base_url = self.base_url.clone();
        catalog.key_command = self.key_command.clone();
        catalog.window = self.window;
        catalog.timeouts = self.timeouts;
        catalog.models = self.models.clone();
        catalog.is_dry_run = self.is_dry_run;
        catalog
    }

    /// Whether a file, a variable, a flag or the conversation has chosen the device.
    pub fn names_device(&self) -> bool {
        self.origin.names_device
    }

    /// What the tokens of `DRIVER/MODEL` cost: by `prices`, by `models`, or by the catalogue.
    pub fn price_of(&self, device: &str) -> Option<Price> {
        let priced = |(name, facts): (&String, &ModelFacts)| Some((name.clone(), facts.price?));
        let table = self.models.iter().filter_map(priced).chain(self.prices.clone()).collect();
        Price::of(device, &table).or_else(|| ModelFacts::of(device, &self.models).price)
    }

    /// How long a busy server is waited for, past the retries.
    pub(crate) fn patience(&self) -> Duration {
        if self.origin.names_retries || self.retries != DEFAULT_RETRIES {
            return Duration::ZERO;
        }
        let seconds = self.timeouts.overload.min(self.budget.max_seconds.unwrap_or(1e9));
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }
}
