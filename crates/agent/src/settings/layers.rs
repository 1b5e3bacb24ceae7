//! Flags over the environment, over the project's file, over the user's.

use super::file::{Layer, check, explain};
use super::{Origin, Remote, Settings, trust};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use yoke_transcript::support::{Folder, env, home, nearest};
use yoke_transcript::{Context, Error, Result};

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
}

#[derive(Default)]
struct Merged {
    keys: Map<String, Value>,
    /// Where each program was declared, by its table and name.
    folders: BTreeMap<(&'static str, String), PathBuf>,
    origin: Origin,
    /// The device that was named beside `base_url` or `key_command`, for each of the two.
    meant_for: BTreeMap<&'static str, Option<String>>,
}

impl Settings {
    /// Reads every layer. A conversation's `context` brings back the settings file, the workspace
    /// and the variables that it began with.
    pub fn load(sources: &Sources, context: Option<&Context>) -> Result<Self> {
        Self::load_layers(sources, context, None)
    }

    pub(super) fn load_layers(
        sources: &Sources,
        context: Option<&Context>,
        remote: Option<&Remote>,
    ) -> Result<Self> {
        let here = std::env::current_dir()
            .map_err(|cause| Error::usage(format!("cannot use the current folder: {cause}")))?;
        let mut merged = Merged::default();
        let own = Folder::Config.path().join("yoke.toml");
        if let Some(own) =
            [own.clone(), own.with_file_name("config.toml")].into_iter().find(|file| file.exists())
        {
            merged.add(Layer::read(&own)?);
            merged.origin.files_read.push(own);
        }
        let workspace = sources.workspace.clone().unwrap_or_else(|| here.clone());
        let held_back = merged.add_project(sources, context, &workspace)?;
        for (text, folder) in &sources.overlays {
            merged.add(Layer::parse(text.clone(), Path::new("settings"), folder.clone())?);
        }
        if let Some(context) = context {
            merged.add_keys(Map::from_iter([("vars".into(), serde_json::json!(context.vars))]));
            merged.add_recorded_guards(context)?;
        }
        for key in FROM_ENVIRONMENT {
            let variable = format!("YOKE_{}", key.rsplit('.').next().unwrap_or(key).to_uppercase());
            if let Some(value) = env(&variable) {
                merged.add(
                    Layer::assignment(&format!("{key}={value}"), &here)
                        .map_err(|error| error.about(variable))?,
                );
            }
        }
        merged.origin.keeps_context =
            context.is_some_and(|context| context.settings == merged.origin.file);
        for assignment in &sources.assignments {
            let layer = Layer::assignment(assignment, &here)?;
            merged.origin.keeps_context &= !["system", "schema", "builtin_tools", "tools", "vars"]
                .iter()
                .any(|key| layer.keys.contains_key(*key));
            merged.origin.changes_offer |= ["mcp", "mcp_config", "code_mode", "defer_tools"]
                .iter()
                .any(|key| layer.keys.contains_key(*key));
            let guards = layer
                .keys
                .iter()
                .filter(|(key, _)| ["autonomy", "limits", "rules"].contains(&key.as_str()));
            merge(
                &mut merged.origin.guards,
                guards.map(|(key, value)| (key.clone(), value.clone())).collect(),
            );
            merged.add(layer);
        }
        if let Some(remote) = remote {
            let ceiling = Settings::deserialize(&merged.keys).map_err(Error::usage)?;
            let (layers, refused) = remote.layers_under(&ceiling, &workspace)?;
            layers.into_iter().for_each(|layer| merged.add(layer));
            merged.origin.refused = refused;
        }
        let mut settings = merged.finish()?;
        if settings.autonomy == super::Autonomy::Alone {
            settings.limits.spend = settings.limits.spend.or(held_back);
        }
        settings.workspace = match context.and_then(|context| context.workspace.clone()) {
            Some(gone) if !gone.is_dir() => {
                settings.origin.warnings.push(format!(
                    "{} is gone, so this conversation works in {}",
                    gone.display(),
                    workspace.display()
                ));
                workspace
            }
            recorded => recorded.unwrap_or(workspace),
        };
        settings.skills.get_or_insert(true);
        settings.agents_md.get_or_insert(true);
        settings.add_server_files(context)?;
        settings.warn_of_unknown_tools();
        Ok(settings)
    }

    fn warn_of_unknown_tools(&mut self) {
        let built_in = yoke_tools::BUILTIN_TOOLS.iter().chain(&crate::offer::OWN_TOOLS).copied();
        let names = built_in.chain(self.tools.keys().map(String::as_str));
        let is_known = |tool: &str| {
            tool.contains('*')
                || names.clone().any(|name| name == tool)
                || self.mcp.keys().any(|server| tool.starts_with(&format!("mcp__{server}__")))
        };
        for tool in self.rules.iter().flat_map(|rule| &rule.tool).filter(|tool| !is_known(tool)) {
            let guess = nearest(&tool.to_lowercase(), names.clone())
                .map(|near| format!("; did you mean `{near}`?"));
            self.origin.warnings.push(format!(
                "a rule names the unknown tool `{tool}`{}",
                guess.unwrap_or_default()
            ));
        }
    }
}

impl Merged {
    /// Returns a `spend` from an untrusted file that would tighten only at the level `alone`.
    fn add_project(
        &mut self,
        sources: &Sources,
        context: Option<&Context>,
        here: &Path,
    ) -> Result<Option<f64>> {
        let (path, is_named) =
            match (sources.config.clone().or(env("YOKE_CONFIG").map(PathBuf::from)), context) {
                (Some(named), _) => (Some(named), true),
                // A transcript from elsewhere must not be able to vouch for a file.
                (None, Some(Context { settings: None, workspace, .. })) => {
                    (find_project_file(workspace.as_deref().unwrap_or(here)), false)
                }
                (None, Some(context)) => (
                    context.settings.clone(),
                    !context.settings_found
                        && context.settings.as_deref().is_some_and(trust::was_named),
                ),
                (None, None) => (find_project_file(here), false),
            };
        let Some(path) = path else { return Ok(None) };
        if sources.config.is_none() && context.is_some() && !path.exists() {
            return Err(Error::usage(format!(
                "this conversation began with the settings in {}, which are gone",
                path.display()
            ))
            .hint("put the file back, or name another with --config"));
        }
        let mut layer = Layer::read(&path)?;
        let file = layer.folder.join(path.file_name().unwrap_or_default());
        let mut held_back = None;
        if is_named {
            trust::note_named(&file);
        } else if !trust::is_trusted(&file, &layer.text) {
            let current = Settings::deserialize(&self.keys).map_err(Error::usage)?;
            held_back = layer.keys.get("limits").and_then(|limits| limits["spend"].as_f64());
            let ignored = trust::keep_only_tightening(&mut layer.keys, &current);
            if !ignored.is_empty() {
                let (file, keys) = (file.display(), ignored.join(", "));
                self.origin.warnings.push(format!("{file} is not trusted, so these keys are ignored: {keys}. Read it, then run `yoke trust`."));
            }
        }
        self.origin.files_read.extend([std::path::absolute(&path)?, file.clone()]);
        (self.origin.file, self.origin.found) = (Some(file), !is_named);
        self.add(layer);
        Ok(held_back)
    }

    /// A forgotten flag drops no guard. A transcript is only a file, so it can only tighten.
    fn add_recorded_guards(&mut self, context: &Context) -> Result<()> {
        let mut guards = context.guards.clone();
        trust::keep_only_tightening(
            &mut guards,
            &Settings::deserialize(&self.keys).map_err(Error::usage)?,
        );
        self.origin.guards = context.guards.clone();
        self.add_keys(guards);
        Ok(())
    }

    fn add(&mut self, Layer { keys, folder, .. }: Layer) {
        let mut tables = Value::Object(keys);
        for pointer in ["/schema", "/examples", "/mcp_config", "/skill_folders", "/code/compiler"] {
            let paths = match tables.pointer_mut(pointer) {
                Some(Value::Array(paths)) => &mut paths[..],
                one => one.map(std::slice::from_mut).unwrap_or_default(),
            };
            for path in paths {
                let named = Path::new(path.as_str().unwrap_or_default());
                let whole = named
                    .strip_prefix("~")
                    .map_or_else(|_| folder.join(named), |rest| home().join(rest));
                *path = whole.to_string_lossy().into();
            }
        }
        for table in ["tools", "mcp"] {
            // A new command is a new tool, which must not inherit the old one's effect or schema.
            let declared = tables[table].as_object().into_iter().flatten();
            for (name, _) in
                declared.filter(|(_, new)| new.get("command").or(new.get("url")).is_some())
            {
                self.folders.insert((table, name.clone()), folder.clone());
                self.keys.get_mut(table).and_then(Value::as_object_mut).map(|old| old.remove(name));
            }
        }
        let Value::Object(keys) = tables else { return };
        for key in ["base_url", "key_command"].into_iter().filter(|key| keys.contains_key(*key)) {
            self.meant_for
                .insert(key, keys.get("device").and_then(Value::as_str).map(String::from));
        }
        if keys.contains_key("approver") {
            self.origin.approver_folder = folder;
        }
        self.add_keys(keys);
    }

    fn add_keys(&mut self, mut keys: Map<String, Value>) {
        if let (Some(Value::Array(rules)), Some(Value::Array(more))) =
            (self.keys.get_mut("rules"), keys.get_mut("rules"))
        {
            more.splice(..0, rules.drain(..));
        }
        merge(&mut self.keys, keys);
    }

    fn finish(self) -> Result<Settings> {
        let mut settings =
            Settings::deserialize(&self.keys).map_err(|error| explain(&error.to_string()))?;
        check(&settings).map_err(|(_, error)| error)?;
        // One provider's URL or key must not follow the user to another.
        let catalog = settings.catalog();
        let driver = |device: &str| catalog.resolve(device).split('/').next().map(String::from);
        let is_stale = |key| {
            self.meant_for.get(key).is_some_and(|device| {
                device.as_ref().is_some_and(|device| driver(device) != driver(&settings.device))
            })
        };
        let stale = [is_stale("base_url"), is_stale("key_command")];
        settings.base_url.take_if(|_| stale[0]);
        settings.key_command.retain(|_| !stale[1]);
        let folder = |table, name: &String| {
            self.folders.get(&(table, name.clone())).cloned().unwrap_or_default()
        };
        settings.tools.iter_mut().for_each(|(name, tool)| tool.folder = folder("tools", name));
        settings.mcp.iter_mut().for_each(|(name, server)| server.folder = folder("mcp", name));
        settings.origin = self.origin;
        settings.origin.names_builtin_tools = self.keys.contains_key("builtin_tools");
        Ok(settings)
    }
}

fn merge(under: &mut Map<String, Value>, over: Map<String, Value>) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Object(table)), Value::Object(more)) => merge(table, more),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}

/// The nearest `yoke.toml`, from here up to the root of the repository. Outside a repository only
/// this folder counts, since a parent such as /tmp may belong to anyone.
pub fn find_project_file(here: &Path) -> Option<PathBuf> {
    let depth = here
        .ancestors()
        .take_while(|folder| *folder != home())
        .position(|folder| folder.join(".git").exists());
    here.ancestors()
        .take(depth.unwrap_or(0) + 1)
        .map(|folder| folder.join("yoke.toml"))
        .find(|file| file.is_file())
}
