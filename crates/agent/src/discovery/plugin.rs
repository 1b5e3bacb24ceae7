//! A plugin's folder, as Claude Code or the Agent Plugins specification lays it out.

use super::Owner;
use super::config::ConfigFile;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use yoke_tools::config_file;
use yoke_transcript::{Error, Result};

const MANIFESTS: [&str; 3] =
    [".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "plugin.json"];
const CONFIG_FILES: [&str; 3] = ["hooks/hooks.json", ".mcp.json", "mcp.json"];
const FOLDERS: [&str; 3] = ["commands", "agents", "skills"];

#[derive(Debug, Clone, PartialEq)]
pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    manifest: Value,
}

/// Fills in the variables that stand for the plugin's folder.
pub fn with_root(text: &str, root: &Path) -> String {
    let root = root.to_string_lossy();
    text.replace("${CLAUDE_PLUGIN_ROOT}", &root).replace("${PLUGIN_ROOT}", &root)
}

impl Plugin {
    pub fn open(root: &Path) -> Result<Self> {
        let mut marks = MANIFESTS.iter().chain(&CONFIG_FILES).chain(&FOLDERS);
        if !marks.any(|mark| root.join(mark).exists()) {
            return Err(Error::usage(format!("{} is not the folder of a plugin", root.display()))
                .hint("name the folder that holds plugin.json, commands, agents or skills"));
        }
        let root = root.canonicalize()?;
        let manifest = MANIFESTS.iter().map(|name| root.join(name)).find(|file| file.is_file());
        let manifest = manifest.as_deref().map(config_file::read).transpose()?.unwrap_or_default();
        let folder_name = root.file_name().unwrap_or_default().to_string_lossy();
        let name = manifest["name"].as_str().unwrap_or(&folder_name).into();
        Ok(Self { name, root, manifest })
    }

    pub(super) fn owner(&self) -> Owner {
        Owner::Plugin { name: self.name.clone(), root: self.root.clone() }
    }

    /// The usual folder of `commands`, `agents` or `skills`, and the paths that the manifest adds.
    pub fn paths_of(&self, kind: &str) -> Vec<PathBuf> {
        [self.root.join(kind)].into_iter().chain(self.named_paths(kind)).collect()
    }

    fn named_paths(&self, key: &str) -> Vec<PathBuf> {
        let value = &self.manifest[key];
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let paths = names.iter().filter_map(Value::as_str).map(|name| self.root.join(name));
        // Collecting the components drops the `./` that manifests write.
        paths.map(|path| path.components().collect()).collect()
    }

    /// Its hooks and servers: those in files of their own, and those in the manifest.
    pub fn config_files(&self) -> Vec<Result<ConfigFile>> {
        let mut paths = Vec::from(CONFIG_FILES.map(|name| self.root.join(name)));
        paths.extend(["hooks", "mcpServers"].into_iter().flat_map(|key| self.named_paths(key)));
        paths.retain(|path| path.is_file());
        paths.sort();
        paths.dedup();
        let read = |path: PathBuf| Ok(self.config(&path, config_file::read(&path)?));
        let mut files: Vec<Result<ConfigFile>> = paths.into_iter().map(read).collect();
        for key in ["hooks", "mcpServers"].into_iter().filter(|key| self.manifest[key].is_object())
        {
            let inline = &self.manifest[key];
            let document = json!({key: inline.get(key).unwrap_or(inline)});
            files.push(Ok(self.config(&self.root.join("plugin.json"), document)));
        }
        files
    }

    fn config(&self, path: &Path, mut document: Value) -> ConfigFile {
        // A hook gets the folder as a variable, since a shell would read a path in its line as code.
        for (key, value) in document.as_object_mut().into_iter().flatten() {
            if key != "hooks" {
                config_file::change_texts(value, &|text| with_root(text, &self.root));
            }
        }
        let mut file = ConfigFile::of(document, path, None);
        for hook in &mut file.hooks {
            hook.folder = self.root.join("hooks");
        }
        file
    }
}
