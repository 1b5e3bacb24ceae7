//! What conversations share: settings, policy, tools, hooks, drivers, folders and keys.

use crate::answer_schema::AnswerSchema;
use crate::hooks::command::CommandHook;
use crate::hooks::hook::Hook;
use crate::hooks::runner::Hooks;
use crate::listener::Listener;
use crate::models::Drivers;
use crate::offer::load::{LoadedTools, Loader};
use crate::policy::judge::Policy;
use crate::settings::Settings;
use crate::signer::Signer;
use crate::tool_names::DELEGATE;
use std::sync::{Arc, Mutex};
use yoke_model::{Device, Keys};
use yoke_sys::{Folders, lock};
use yoke_tools::search::Embed;
use yoke_tools::{CallContext, McpHost, Program, Tool, Toolbox};
use yoke_transcript::{HookEvent, Result};

/// What any number of conversations share, on any number of threads. A clone is another handle to
/// the same, so MCP servers start once for all of them. Each `with_` method leaves other handles as
/// they were. [`Agent::from_runtime`](crate::Agent::from_runtime) starts a conversation.
#[derive(Clone)]
pub struct Runtime(Arc<Parts>);

#[derive(Clone)]
pub(crate) struct Parts {
    pub settings: Arc<Settings>,
    pub policy: Arc<Policy>,
    /// The tools that are known without asking a server.
    pub tools: Toolbox,
    pub schema: Option<Arc<AnswerSchema>>,
    pub hooks: Hooks,
    pub drivers: Drivers,
    pub folders: Folders,
    pub signer: Arc<Signer>,
    pub mcp_host: Option<Arc<dyn McpHost>>,
    pub search_model: Option<Arc<dyn Embed>>,
    loaded: Arc<Mutex<Option<Arc<LoadedTools>>>>,
}

impl Runtime {
    /// Sets up the tools, the hooks and the policy. It starts nothing and opens no device.
    pub fn new(settings: Settings) -> Result<Self> {
        let mut tools = Toolbox::default();
        for name in settings.builtin_tools.iter().filter(|name| *name != DELEGATE) {
            tools.add_builtin(name)?;
        }
        let policy = Policy::new(&settings)?;
        for (name, declared) in &settings.tools {
            let mut declared = declared.clone();
            declared.folder = std::path::absolute(settings.workspace.join(&declared.folder))?;
            let program = Program::new(name, declared)?;
            policy.prices.check(&program)?;
            tools.add(program)?;
        }
        let mut hooks = Hooks::default();
        for hook in &settings.hooks {
            hooks.add(hook.on, Arc::new(CommandHook::new(hook)?));
        }
        let schema = settings.schema.as_deref().map(AnswerSchema::read).transpose()?;
        let folders = settings.origin.folders.clone().unwrap_or_else(Folders::from_env);
        Ok(Self(Arc::new(Parts {
            settings: Arc::new(settings),
            policy: Arc::new(policy),
            tools,
            schema: schema.map(Arc::new),
            hooks,
            drivers: Drivers::default(),
            signer: Arc::new(Signer::new(&folders)),
            folders,
            mcp_host: None,
            search_model: None,
            loaded: Arc::default(),
        })))
    }

    /// Offers one more tool.
    pub fn with_tool(mut self, tool: impl Tool + 'static) -> Result<Self> {
        self.0.policy.prices.check(&tool)?;
        self.change_tools().tools.add(tool)?;
        Ok(self)
    }

    /// Runs a hook at each such event, after those of the settings.
    #[must_use]
    pub fn with_hook(mut self, event: HookEvent, hook: impl Hook + 'static) -> Self {
        Arc::make_mut(&mut self.0).hooks.add(event, Arc::new(hook));
        self
    }

    /// Holds final answers to this schema, in place of the one that the settings name.
    #[must_use]
    pub fn with_answer_schema(mut self, schema: Arc<AnswerSchema>) -> Self {
        Arc::make_mut(&mut self.0).schema = Some(schema);
        self
    }

    /// Says how to open the device `PREFIX/NAME`, given `NAME`. It takes the place of a built-in
    /// driver or a preset with that prefix.
    #[must_use]
    pub fn with_driver(
        mut self,
        prefix: &str,
        open: impl Fn(&str, &Settings) -> Result<Box<dyn Device>> + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.0).drivers.add(prefix, Arc::new(open));
        self
    }

    /// Keeps checkpoints, grants, caches and the approval key in these folders. By default they
    /// are those that the settings were loaded with, or else those that the environment names.
    #[must_use]
    pub fn with_folders(mut self, folders: Folders) -> Self {
        let parts = self.change_tools();
        parts.signer = Arc::new(Signer::new(&folders));
        parts.folders = folders;
        self
    }

    /// Takes providers' keys from here. By default they come from the environment.
    #[must_use]
    pub fn with_keys(mut self, keys: Keys) -> Self {
        Arc::make_mut(&mut self.0).drivers.keys = keys;
        self
    }

    /// Shows the progress of MCP servers, and answers their questions.
    #[must_use]
    pub fn with_mcp_host(mut self, host: impl McpHost + 'static) -> Self {
        self.change_tools().mcp_host = Some(Arc::new(host));
        self
    }

    /// Has `tool_search` find tools by meaning too, with this embedding model.
    #[must_use]
    pub fn with_search_model(mut self, model: impl Embed + 'static) -> Self {
        self.change_tools().search_model = Some(Arc::new(model));
        self
    }

    /// The settings that each conversation starts with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn parts(&self) -> &Parts {
        &self.0
    }

    /// Every tool. The first conversation that asks loads them, and hears the warnings. A list that
    /// lacks a required server, or was interrupted, is not kept.
    pub(crate) fn load_tools(
        &self,
        context: &CallContext<'_>,
        listener: &Listener,
        refreshes: bool,
    ) -> Arc<LoadedTools> {
        let mut kept = lock(&self.0.loaded);
        if let Some(loaded) = &*kept {
            return loaded.clone();
        }
        let (loaded, warnings) = self.loader(context, refreshes).load(self.0.tools.clone());
        listener.warn(warnings);
        let loaded = Arc::new(loaded);
        if loaded.failure.is_none() && !context.interrupt.is_raised() {
            *kept = Some(loaded.clone());
        }
        loaded
    }

    /// The tools as they are now, if a server has changed them since `known` was loaded.
    pub(crate) fn newer_tools(
        &self,
        known: &Arc<LoadedTools>,
        context: &CallContext<'_>,
    ) -> Option<Arc<LoadedTools>> {
        let mut kept = lock(&self.0.loaded);
        let current = kept.as_mut()?;
        if current.servers.iter().any(|server| server.has_new_tools()) {
            *current = Arc::new(self.loader(context, false).reload(self.0.tools.clone(), current));
        }
        if Arc::ptr_eq(current, known) { None } else { Some(current.clone()) }
    }

    fn loader<'a>(&'a self, context: &'a CallContext<'a>, refreshes: bool) -> Loader<'a> {
        let (mcp_host, search_model) = (self.0.mcp_host.clone(), self.0.search_model.clone());
        Loader { settings: self.settings(), context, mcp_host, search_model, refreshes }
    }

    /// The parts, for a change after which the tools must be loaded again.
    fn change_tools(&mut self) -> &mut Parts {
        let parts = Arc::make_mut(&mut self.0);
        parts.loaded = Arc::default();
        parts
    }
}
