//! Flags, over what the conversation remembers, over the environment, over the project's file, over
//! the user's.

use super::file::Layer;
use super::merged::Merged;
use super::remembered::{self, OF_THE_DEVICE};
use super::tighten::keep_only_tightening;
use super::trust::{TrustStore, find_project_file, outer_project_files};
use super::{Autonomy, ContextChange, Settings, imports, warnings};
use crate::signer::{Claim, Signer};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use yoke_sys::{Folders, env};
use yoke_transcript::{Context, Error, Result, RunSettings};

/// The keys that a variable can set. Its name is `YOKE_` and the key's last part in capitals.
const FROM_ENVIRONMENT: &[&str] = &[
    "device",
    "protocol",
    "autonomy",
    "approver",
    "on_ask",
    "window",
    "code_mode",
    "defer_tools",
    "budget.max_steps",
    "budget.max_tool_calls",
    "budget.max_tokens",
    "budget.max_cost",
    "budget.max_seconds",
];

/// What an isolated run keeps of the user's own settings.
const OF_THE_MACHINE: &[&str] = &[
    "device",
    "devices",
    "base_url",
    "key_command",
    "models",
    "prices",
    "window",
    "retries",
    "timeouts",
    "local",
    "sandbox",
    "budget",
];

const HOOK_KEYS: [&str; 2] = ["hooks", "hook_config"];

/// Where settings come from, besides the environment and the user's own file.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Sources {
    /// A file in place of the project's `yoke.toml`. Naming it trusts it.
    pub config: Option<PathBuf>,
    /// Assignments such as `budget.max_steps=10`; later ones win.
    pub assignments: Vec<String>,
    /// The workspace, where `yoke.toml` is looked for; by default the current folder.
    pub workspace: Option<PathBuf>,
    /// Texts of settings that lie over the files, each with the folder where its paths start.
    pub overlays: Vec<(String, PathBuf)>,
    /// yoke's own folders; by default those that the environment names.
    pub folders: Option<Folders>,
    /// Leave out what the conversation remembers of earlier flags, but for its device.
    pub forgets_flags: bool,
    /// Leave out the user's own skills, instructions, commands and settings, but for the settings
    /// that say how to reach and pay for a model, and what this machine allows.
    pub is_isolated: bool,
}

impl Settings {
    /// Reads every layer. A conversation's `context` brings back the settings file, the workspace
    /// and the variables that it began with, and how it has run so far.
    pub fn load(sources: &Sources, context: Option<&Context>) -> Result<Self> {
        let mut loader = Loader::new(sources, context)?;
        loader.add_layers()?;
        loader.finish()
    }
}

/// Settings while they are read.
pub(super) struct Loader<'a> {
    sources: &'a Sources,
    context: Option<&'a Context>,
    folders: Folders,
    here: PathBuf,
    pub workspace: PathBuf,
    pub merged: Merged,
    /// What the conversation is to remember.
    remembered: RunSettings,
    /// A `spend` from an untrusted file, which tightens only at the level `alone`.
    held_back_spend: Option<f64>,
}

impl<'a> Loader<'a> {
    pub fn new(sources: &'a Sources, context: Option<&'a Context>) -> Result<Self> {
        let here = std::env::current_dir()
            .map_err(|cause| Error::usage(format!("cannot use the current folder: {cause}")))?;
        Ok(Self {
            sources,
            context,
            folders: sources.folders.clone().unwrap_or_else(Folders::from_env),
            workspace: sources.workspace.clone().unwrap_or_else(|| here.clone()),
            here,
            merged: Merged::default(),
            remembered: RunSettings::default(),
            held_back_spend: None,
        })
    }

    pub fn add_layers(&mut self) -> Result<()> {
        let own_files = ["yoke.toml", "config.toml"].map(|name| self.folders.config.join(name));
        if let Some(own) = own_files.into_iter().find(|file| file.exists()) {
            let mut layer = Layer::read(&own)?;
            if self.sources.is_isolated {
                layer.keys.retain(|key, _| OF_THE_MACHINE.contains(&key.as_str()));
            }
            self.merged.add(layer);
            self.merged.origin.files_read.push(own);
        }
        let mut newly_named = self.add_project()?;
        for (text, folder) in &self.sources.overlays {
            let layer = Layer::parse(text.clone(), Path::new("settings"), folder.clone())?;
            remembered::merge(&mut newly_named, layer.keys.clone());
            self.merged.add(layer);
        }
        if let Some(context) = self.context {
            self.add_context(context)?;
        }
        let variables = self.read_variables()?;
        for (_, layer) in &variables {
            self.merged.add(layer.clone());
        }
        let assign = |assignment: &String| Layer::assignment(assignment, &self.here);
        let flags: Vec<Layer> =
            self.sources.assignments.iter().map(assign).collect::<Result<_>>()?;
        self.add_remembered(&newly_named, &variables, &flags)?;
        for layer in flags {
            self.add_flag(layer);
        }
        Ok(())
    }

    /// Adds the project's file. Returns its keys if the user has named it in place of the one that
    /// the conversation had, since those then count for more than what the conversation remembers.
    fn add_project(&mut self) -> Result<Map<String, Value>> {
        let folders = self.folders.clone();
        let trust = TrustStore(&folders);
        let named = self.sources.config.clone().or(env("YOKE_CONFIG").map(PathBuf::from));
        let (path, is_named) = match (named, self.context) {
            (Some(named), _) => (Some(named), true),
            (None, Some(Context { settings: Some(file), settings_found, .. })) => {
                // A transcript from elsewhere must not be able to vouch for a file.
                (Some(file.clone()), !settings_found && trust.was_named(file))
            }
            (None, context) => {
                let recorded = context.and_then(|context| context.workspace.as_deref());
                (find_project_file(recorded.unwrap_or(&self.workspace)), false)
            }
        };
        let Some(path) = path else {
            let recorded = self.context.and_then(|context| context.workspace.as_deref());
            let absent = recorded.unwrap_or(&self.workspace).join("yoke.toml");
            return self.add_outer_guards(&absent).map(|()| Map::new());
        };
        if self.sources.config.is_none() && self.context.is_some() && !path.exists() {
            return Err(Error::usage(format!(
                "this conversation began with the settings in {}, which are gone",
                path.display()
            ))
            .hint("put the file back, or name another with --config"));
        }
        let mut layer = Layer::read(&path)?;
        let file = layer.folder.join(path.file_name().unwrap_or_default());
        if is_named {
            trust.note_named(&file);
        } else if !trust.is_trusted(&file, &layer.text) {
            self.add_outer_guards(&file)?;
            self.hold_back_spend(&layer);
            let ignored = keep_only_tightening(&mut layer.keys, &self.merged.so_far()?);
            if !ignored.is_empty() {
                self.merged.origin.warnings.push(format!(
                    "{} is not trusted, so these keys are ignored: {}. Read it, then run `yoke trust`.",
                    file.display(),
                    ignored.join(", ")
                ));
            }
        }
        let is_new = self.context.is_some_and(|context| context.settings.as_ref() != Some(&file));
        let newly_named = if is_named && is_new { layer.keys.clone() } else { Map::new() };
        let origin = &mut self.merged.origin;
        origin.files_read.extend([std::path::absolute(&path)?, file.clone()]);
        origin.file = Some(file);
        origin.is_found = !is_named;
        self.merged.add(layer);
        Ok(newly_named)
    }

    /// A model can make a `yoke.toml` or a repository in a subfolder. So until the user trusts the
    /// file there, the guards of the files above it hold, up to the first that is trusted.
    fn add_outer_guards(&mut self, inner: &Path) -> Result<()> {
        let mut layers = Vec::new();
        for file in outer_project_files(inner) {
            let layer = Layer::read(&file)?;
            let is_trusted = TrustStore(&self.folders).is_trusted(&file, &layer.text);
            self.merged.origin.files_read.push(file);
            layers.push((layer, is_trusted));
            if is_trusted {
                break;
            }
        }
        for (mut layer, is_trusted) in layers.into_iter().rev() {
            self.hold_back_spend(&layer);
            let mut hooks = layer.keys.clone();
            hooks.retain(|key, _| is_trusted && HOOK_KEYS.contains(&key.as_str()));
            layer.keys.shift_remove("system");
            keep_only_tightening(&mut layer.keys, &self.merged.so_far()?);
            layer.keys.extend(hooks);
            self.merged.add(layer);
        }
        Ok(())
    }

    fn hold_back_spend(&mut self, layer: &Layer) {
        let spend = layer.keys.get("limits").and_then(|limits| limits["spend"].as_f64());
        self.held_back_spend = self.held_back_spend.into_iter().chain(spend).reduce(f64::min);
    }

    /// A forgotten flag drops no guard. A transcript is only a file, so its guards can only tighten.
    fn add_context(&mut self, context: &Context) -> Result<()> {
        self.merged.add_keys(Map::from_iter([("vars".into(), serde_json::json!(context.vars))]));
        let mut guards = context.guards.clone();
        keep_only_tightening(&mut guards, &self.merged.so_far()?);
        self.merged.add_keys(guards);
        self.merged.origin.guards = context.guards.clone();
        if context.settings == self.merged.origin.file {
            self.merged.origin.context_change = ContextChange::None;
        }
        Ok(())
    }

    /// The layer of each variable that is set, with the variable's name.
    fn read_variables(&mut self) -> Result<Vec<(String, Layer)>> {
        let mut layers = Vec::new();
        for key in FROM_ENVIRONMENT {
            let name = format!("YOKE_{}", key.rsplit('.').next().unwrap_or(key).to_uppercase());
            let Some(value) = env(&name) else { continue };
            let layer = Layer::assignment(&format!("{key}={value}"), &self.here)
                .map_err(|error| error.about(&name))?;
            if !remembered::kept_of(&layer.keys).is_empty() {
                self.remembered.environment.insert(name.clone(), value);
            }
            layers.push((name, layer));
        }
        Ok(layers)
    }

    /// Adds what the conversation remembers and nothing has changed since, and works out what it
    /// remembers from now on.
    fn add_remembered(
        &mut self,
        newly_named: &Map<String, Value>,
        variables: &[(String, Layer)],
        flags: &[Layer],
    ) -> Result<()> {
        let recorded = self.context.and_then(|context| context.run.as_ref());
        let no_variables = BTreeMap::new();
        let variables_then = recorded.map_or(&no_variables, |run| &run.environment);
        let has_changed = |name| variables_then.get(name) != self.remembered.environment.get(name);
        let changed = variables.iter().filter(|(name, _)| has_changed(name));
        let mut chosen = Map::new();
        for layer in changed.map(|(_, layer)| layer).chain(flags) {
            remembered::merge(&mut chosen, remembered::kept_of(&layer.with_absolute_paths()));
        }
        let mut kept = Map::new();
        if let Some(recorded) = recorded {
            let so_far = self.merged.so_far()?;
            kept = remembered::kept_of(&recorded.keys);
            let new_device = chosen.get("device").or(newly_named.get("device"));
            if let Some(device) = new_device.and_then(Value::as_str) {
                remembered::leave_device(&mut kept, device, &so_far.catalog());
            }
            remembered::remove_overridden(&mut kept, newly_named);
            remembered::remove_overridden(&mut kept, &chosen);
            if self.sources.forgets_flags {
                kept.retain(|key, _| OF_THE_DEVICE.contains(&key.as_str()));
            }
            self.drop_unproven(&mut kept, recorded, &so_far);
        }
        self.remembered.keys = kept.clone();
        remembered::merge(&mut self.remembered.keys, chosen);
        // `base_url` belongs to the device beside it, which a flag may have named again.
        if let Some(device) = self.remembered.keys.get("device") {
            kept.insert("device".into(), device.clone());
        }
        self.merged.add(Layer { keys: kept, folder: PathBuf::new(), text: String::new() });
        Ok(())
    }

    /// Settings that this user did not record here could run a program, so they can only tighten.
    fn drop_unproven(&mut self, kept: &mut Map<String, Value>, run: &RunSettings, now: &Settings) {
        let workspace = self.context.and_then(|context| context.workspace.as_deref());
        if Signer::new(&self.folders).verifies(&Claim::settings(workspace, run), run.mac.as_ref()) {
            return;
        }
        if kept.get("device").is_some_and(|device| *device == remembered::portable(&now.device)) {
            kept.shift_remove("device");
        }
        let ignored = keep_only_tightening(kept, now);
        if !ignored.is_empty() {
            self.merged.origin.warnings.push(format!(
                "this conversation's settings were recorded elsewhere or edited, so these are \
                 ignored: {}. Pass them as flags if you want them.",
                ignored.join(", ")
            ));
        }
    }

    fn add_flag(&mut self, layer: Layer) {
        let sets_any = |keys: &[&str]| keys.iter().any(|key| layer.keys.contains_key(*key));
        let change = if sets_any(&["system", "schema", "builtin_tools", "tools", "vars"]) {
            ContextChange::Now
        } else if sets_any(&["mcp", "mcp_config", "code_mode", "defer_tools", "plugins", "todo"]) {
            ContextChange::AtNextPrompt
        } else {
            ContextChange::None
        };
        let origin = &mut self.merged.origin;
        origin.context_change = origin.context_change.max(change);
        let mut guards = layer.keys.clone();
        guards
            .retain(|key, _| ["autonomy", "limits", "rules", "guard_flow"].contains(&key.as_str()));
        remembered::merge(&mut origin.guards, guards);
        self.merged.add(layer);
    }

    pub fn finish(self) -> Result<Settings> {
        let mut settings = self.merged.finish()?;
        if settings.autonomy == Autonomy::Alone {
            settings.limits.spend = settings.limits.spend.or(self.held_back_spend);
        }
        settings.workspace = match self.context.and_then(|context| context.workspace.clone()) {
            Some(gone) if !gone.is_dir() => {
                settings.origin.warnings.push(format!(
                    "{} is gone, so this conversation works in {}",
                    gone.display(),
                    self.workspace.display()
                ));
                self.workspace
            }
            recorded => recorded.unwrap_or(self.workspace),
        };
        settings.skills.get_or_insert(true);
        settings.agents_md.get_or_insert(true);
        settings.discover.get_or_insert(true);
        settings.origin.is_in_trial = env("YOKE_IN_TRIAL").is_some();
        settings.origin.is_isolated = self.sources.is_isolated;
        let trust = TrustStore(&self.folders);
        let own_rules = settings.rules.len();
        imports::add_servers(&mut settings, self.context, trust)?;
        imports::add_hook_files(&mut settings)?;
        imports::add_plugins(&mut settings)?;
        imports::add_found_files(&mut settings, trust);
        imports::remove_repeated_hooks(&mut settings);
        warnings::add(&mut settings, own_rules);
        settings.origin.remembered = Some(self.remembered);
        settings.origin.folders = Some(self.folders);
        Ok(settings)
    }
}
