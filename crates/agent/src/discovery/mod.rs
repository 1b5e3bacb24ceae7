//! The files that people have written for other harnesses: commands, subagents, MCP servers, hooks
//! and plugins. `docs/switching.md` lists where each kind is looked for.

pub mod commands;
pub(crate) mod config;
mod expansion;
pub mod inventory;
mod permissions;
pub(crate) mod plugin;
pub(crate) mod subagents;
pub(crate) mod tool_limits;

use crate::settings::Settings;
use plugin::Plugin;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use yoke_sys::{home, read_user_file};
use yoke_tools::Workspace;
use yoke_tools::instructions::{markdown_files, read_found};
use yoke_transcript::Result;

/// Whose file it is, which decides whether it may start a program.
#[derive(Debug, Clone, PartialEq)]
enum Owner {
    /// It came with the repository.
    Project,
    /// It is in the user's home folder.
    User,
    /// It belongs to a plugin that the user has named.
    Plugin { name: String, root: PathBuf },
}

/// The Markdown file of a command or a subagent.
#[derive(Debug, Clone)]
struct Source {
    file: PathBuf,
    /// Its path below the folder that was searched, with `:` for `/`, and without the ending.
    name: String,
    owner: Owner,
}

/// The folders that hold one kind of file.
struct Places {
    /// In the project, and at home.
    shared: &'static [&'static str],
    /// Only at home.
    personal: &'static [&'static str],
    of_plugin: fn(&Plugin) -> Vec<PathBuf>,
}

impl Source {
    fn read(&self, workspace: &Workspace) -> Result<String> {
        let text = match &self.owner {
            Owner::User => read_user_file(&self.file)?,
            _ => read_found(&self.file, workspace)?,
        };
        Ok(match &self.owner {
            Owner::Plugin { root, .. } => plugin::with_root(&text, root),
            _ => text,
        })
    }
}

impl Places {
    /// The project's files, nearest first, then the user's, then those of plugins.
    fn sources(&self, settings: &Settings, workspace: &Workspace) -> Vec<Source> {
        let mut sources = Vec::new();
        if settings.discovers() {
            let home = home();
            for base in workspace.folders_from_root().into_iter().rev().filter(|base| *base != home)
            {
                for folder in self.shared {
                    sources.extend(sources_in(&base.join(folder), &Owner::Project));
                }
            }
            if !workspace.is_isolated {
                for folder in self.shared.iter().chain(self.personal) {
                    sources.extend(sources_in(&home.join(folder), &Owner::User));
                }
            }
        }
        for plugin in &settings.origin.plugins {
            for path in (self.of_plugin)(plugin) {
                sources.extend(sources_in(&path, &plugin.owner()));
            }
        }
        // One program's folder is often a link to another's.
        let mut seen = HashSet::new();
        sources.retain(|source| seen.insert(workspace.resolve(&source.file)));
        sources
    }
}

/// The files in and below a folder. A plugin may name a single file instead.
fn sources_in(path: &Path, owner: &Owner) -> Vec<Source> {
    let (folder, files) = match path.parent() {
        Some(folder) if path.is_file() => (folder, vec![path.into()]),
        _ => (path, markdown_files(path)),
    };
    let source = |file: PathBuf| {
        let below = file.strip_prefix(folder).unwrap_or(&file).with_extension("");
        let name = below.to_string_lossy().replace('/', ":").replace(char::is_whitespace, "-");
        Source { file, name, owner: owner.clone() }
    };
    files.into_iter().filter(|file| !file.ends_with("README.md")).map(source).collect()
}

/// Whether a key of another program's may forbid something, so that the user must hear if yoke
/// cannot honour it. It errs towards yes.
fn may_restrict(key: &str) -> bool {
    const WORDS: [&str; 14] = [
        "permission",
        "sandbox",
        "approval",
        "deny",
        "denied",
        "disa",
        "exclude",
        "block",
        "allowed",
        "policy",
        "security",
        "tools",
        "hook",
        "isolation",
    ];
    let key = key.to_lowercase();
    WORDS.iter().any(|word| key.contains(word))
}

/// The keys of a file that yoke has not used.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Unused {
    /// What the user must hear, in whole clauses.
    pub warnings: Vec<String>,
    /// Keys that forbid nothing.
    pub keys: Vec<String>,
}

impl Unused {
    fn add_key(&mut self, key: &str) {
        if may_restrict(key.rsplit('.').next().unwrap_or(key)) {
            self.warnings.push(format!("yoke cannot honour `{key}`"));
        } else if !self.keys.iter().any(|known| known == key) {
            self.keys.push(key.into());
        }
    }

    /// Each warning with the file that it is about.
    pub fn warnings_about(&self, file: &Path) -> impl Iterator<Item = String> {
        self.warnings.iter().map(move |warning| format!("{}: {warning}", file.display()))
    }
}
