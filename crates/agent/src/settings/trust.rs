//! A project's file can run programs, so it counts in full only once the user has accepted it.

use super::file::{Layer, absolute_from};
use crate::discovery::plugin::Plugin;
use crate::hooks::settings::HookFile;
use std::path::{Path, PathBuf};
use yoke_sys::{Folders, home, write_atomically};
use yoke_text::digest;
use yoke_transcript::{Error, Result};

/// Accepts today's content of `file`, or of the project's `yoke.toml`, and returns its path. That
/// includes the hooks in the files that its `hook_config` names, and the programs of its plugins.
pub fn trust(file: Option<&Path>) -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let path = match file {
        Some(file) if !file.is_dir() => Some(file.to_path_buf()),
        Some(folder) => find_project_file(&here.join(folder)),
        None => find_project_file(&here),
    };
    let path = path.ok_or_else(|| {
        Error::usage("there is no yoke.toml here").hint("name the file: yoke trust PATH")
    })?;
    let layer = Layer::read(&path)?;
    let file = layer.folder.join(path.file_name().unwrap_or_default());
    TrustStore(&Folders::from_env()).accept(&file, &fingerprint(&file, &layer.text))?;
    Ok(file)
}

/// Whether the user has accepted this text of the file.
pub fn is_trusted(file: &Path, text: &str) -> bool {
    TrustStore(&Folders::from_env()).is_trusted(file, text)
}

/// The nearest `yoke.toml`, from here up to the root of the repository. Outside a repository only
/// this folder counts, since a parent such as /tmp may belong to anyone.
pub fn find_project_file(here: &Path) -> Option<PathBuf> {
    project_folders(here).map(|folder| folder.join("yoke.toml")).find(|file| file.is_file())
}

/// This folder, and those above it as far as the root of its repository.
pub fn project_folders(here: &Path) -> impl Iterator<Item = &Path> {
    let depth = here
        .ancestors()
        .take_while(|folder| *folder != home())
        .position(|folder| folder.join(".git").exists());
    here.ancestors().take(depth.unwrap_or(0) + 1)
}

/// The other `yoke.toml` files above this one, nearest first, as far as the outermost repository.
pub fn outer_project_files(file: &Path) -> Vec<PathBuf> {
    let home = home();
    let folders: Vec<&Path> =
        file.ancestors().skip(1).take_while(|folder| *folder != home).collect();
    let depth = folders.iter().rposition(|folder| folder.join(".git").exists()).unwrap_or(0);
    let files = folders.iter().take(depth + 1).skip(1).map(|folder| folder.join("yoke.toml"));
    files.filter(|file| file.is_file()).collect()
}

/// A digest of the file's text, and of the hooks and plugins that it brings in.
fn fingerprint(file: &Path, text: &str) -> String {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Imports {
        hook_config: Vec<PathBuf>,
        plugins: Vec<PathBuf>,
    }
    let mut content = text.to_string();
    let imports = toml::from_str::<Imports>(text).unwrap_or_default();
    for named in imports.plugins {
        let plugin = Plugin::open(&absolute_from(file.parent().unwrap_or(file), &named));
        for config in plugin.iter().flat_map(Plugin::config_files).flatten() {
            content += &format!("\0{}", config.fingerprint);
        }
    }
    for named in imports.hook_config {
        let path = absolute_from(file.parent().unwrap_or(file), &named);
        // The file is not trusted yet, and may name a pipe that never ends.
        if path.is_file()
            && let Ok(hooks) = HookFile::read(&path)
        {
            content += &format!("\0{}", hooks.content());
        }
    }
    digest(content)
}

/// The files that the user has accepted or named.
#[derive(Clone, Copy)]
pub struct TrustStore<'a>(pub &'a Folders);

impl TrustStore<'_> {
    fn entry(self, kind: &str, file: &Path) -> PathBuf {
        self.0.state.join(kind).join(&digest(file.as_os_str().as_encoded_bytes())[..32])
    }

    pub fn is_trusted(self, file: &Path, text: &str) -> bool {
        self.has_ever_accepted(file) && self.accepts(file, &fingerprint(file, text))
    }

    pub fn accept(self, file: &Path, fingerprint: &str) -> Result<()> {
        Ok(write_atomically(&self.entry("trusted", file), fingerprint.as_bytes())?)
    }

    /// Whether this is the content that the user last accepted.
    pub fn accepts(self, file: &Path, fingerprint: &str) -> bool {
        std::fs::read_to_string(self.entry("trusted", file)).is_ok_and(|known| known == fingerprint)
    }

    pub fn has_ever_accepted(self, file: &Path) -> bool {
        self.entry("trusted", file).exists()
    }

    /// Remembers that the user named this file, so that a conversation may go on with it.
    pub fn note_named(self, file: &Path) {
        if !self.was_named(file) {
            // If this fails, the file counts as found when the conversation goes on, and says so.
            let _ = write_atomically(&self.entry("named", file), &[]);
        }
    }

    pub fn was_named(self, file: &Path) -> bool {
        self.entry("named", file).exists()
    }
}
