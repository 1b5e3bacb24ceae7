//! Layers of settings, laid one over another.

use super::file::{Layer, check, explain};
use super::remembered::merge;
use super::{Origin, Settings};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;
use yoke_transcript::{Error, Result};

/// The lists to which each layer adds. A guard must not vanish because a later layer has its own.
const ADDED_UP: [&str; 4] = ["rules", "hooks", "hook_config", "plugins"];

#[derive(Default)]
pub struct Merged {
    keys: Map<String, Value>,
    /// Where each program was declared, by its table and name.
    program_folders: BTreeMap<(&'static str, String), PathBuf>,
    /// Where each entry of `hooks` was declared.
    hook_folders: Vec<PathBuf>,
    /// The device that was named beside `base_url` or `key_command`, for each of the two.
    meant_for: BTreeMap<&'static str, Option<String>>,
    pub origin: Origin,
}

impl Settings {
    /// Settings from a JSON object with the keys of the settings file. Like [`Default`], this reads
    /// no other layer. Relative paths start in the current folder.
    pub fn from_json(keys: &Value) -> Result<Self> {
        let Some(keys) = keys.as_object().cloned() else {
            return Err(Error::usage("the settings are not a JSON object"));
        };
        let mut merged = Merged::default();
        merged.add(Layer { keys, folder: std::env::current_dir()?, text: String::new() });
        let mut settings = merged.finish()?;
        super::imports::add_server_files(&mut settings)?;
        super::imports::add_hook_files(&mut settings)?;
        super::imports::add_plugins(&mut settings)?;
        super::imports::remove_repeated_hooks(&mut settings);
        Ok(settings)
    }
}

impl Merged {
    /// The settings that the layers so far make.
    pub fn so_far(&self) -> Result<Settings> {
        Settings::deserialize(&self.keys).map_err(|error| explain(&error.to_string()))
    }

    pub fn add(&mut self, layer: Layer) {
        let keys = layer.with_absolute_paths();
        for table in ["tools", "mcp"] {
            for (name, declared) in keys.get(table).and_then(Value::as_object).into_iter().flatten()
            {
                if declared.get("command").or(declared.get("url")).is_some() {
                    self.replace_program(table, name, layer.folder.clone());
                }
            }
        }
        for key in ["base_url", "key_command"].into_iter().filter(|key| keys.contains_key(*key)) {
            let device = keys.get("device").and_then(Value::as_str).map(String::from);
            self.meant_for.insert(key, device);
        }
        let hooks = keys.get("hooks").and_then(Value::as_array).map_or(0, Vec::len);
        self.hook_folders.extend(std::iter::repeat_n(layer.folder.clone(), hooks));
        if keys.contains_key("approver") {
            self.origin.approver_folder = layer.folder;
        }
        self.add_keys(keys);
    }

    /// A new command is a new tool, which must not inherit the old one's effect or schema.
    fn replace_program(&mut self, table: &'static str, name: &str, folder: PathBuf) {
        self.program_folders.insert((table, name.into()), folder);
        if let Some(Value::Object(declared)) = self.keys.get_mut(table) {
            declared.remove(name);
        }
    }

    pub fn add_keys(&mut self, mut keys: Map<String, Value>) {
        for list in ADDED_UP {
            if let (Some(Value::Array(earlier)), Some(Value::Array(more))) =
                (self.keys.get_mut(list), keys.get_mut(list))
            {
                more.splice(..0, earlier.drain(..));
            }
        }
        merge(&mut self.keys, keys);
    }

    pub fn finish(self) -> Result<Settings> {
        let mut settings = self.so_far()?;
        check(&settings).map_err(|(_, error)| error)?;
        if self.is_for_another_provider("base_url", &settings) {
            settings.base_url = None;
        }
        if self.is_for_another_provider("key_command", &settings) {
            settings.key_command.clear();
        }
        let folder_of = |table, name: &String| {
            self.program_folders.get(&(table, name.clone())).cloned().unwrap_or_default()
        };
        for (name, tool) in &mut settings.tools {
            tool.folder = folder_of("tools", name);
        }
        for (name, server) in &mut settings.mcp {
            server.folder = folder_of("mcp", name);
        }
        for (hook, folder) in settings.hooks.iter_mut().zip(self.hook_folders) {
            hook.folder = folder;
        }
        settings.origin = self.origin;
        settings.origin.names_builtin_tools = self.keys.contains_key("builtin_tools");
        settings.origin.names_device = self.keys.contains_key("device");
        settings.origin.names_retries = self.keys.contains_key("retries");
        Ok(settings)
    }

    /// One provider's URL or key must not follow the user to another.
    fn is_for_another_provider(&self, key: &str, settings: &Settings) -> bool {
        let Some(Some(device)) = self.meant_for.get(key) else { return false };
        !settings.shares_driver(device)
    }
}
