//! Keeping the user's own helpers, such as an approver or a hook, out of the model's reach.
//!
//! They run outside the sandbox, so the model must not be able to change them or what they load.

use crate::sandbox::Boundary;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// A larger script is not searched for the scripts that it mentions.
const MAX_SCRIPT_BYTES: u64 = 1 << 18;
const SCRIPT_ENDINGS: [&str; 6] = ["sh", "py", "js", "mjs", "rb", "pl"];

/// Where a model could have put something.
pub struct Reach<'a> {
    pub boundary: &'a Boundary,
    /// The model has a tool that writes files.
    pub model_writes: bool,
}

impl Reach<'_> {
    /// Whether the model could have put something at this resolved path.
    pub fn includes(&self, path: &Path) -> bool {
        self.model_writes && self.boundary.settings().enabled && self.boundary.is_writable(path)
    }

    fn leads_into(&self, path: &Path) -> bool {
        self.includes(&self.boundary.resolve(path))
    }

    /// The files that a command's words name when it runs in `folder`, and the scripts that those
    /// within reach mention in turn.
    pub fn files_of(&self, command: &[String], folder: &Path) -> Vec<PathBuf> {
        let mut pending: Vec<PathBuf> =
            command.iter().map(|word| folder.join(word)).filter(|path| path.is_file()).collect();
        let mut files = Vec::new();
        let mut searched = BTreeSet::new();
        while let Some(file) = pending.pop() {
            if self.leads_into(&file) && searched.insert(self.boundary.resolve(&file)) {
                pending.extend(scripts_mentioned(&file));
            }
            files.push(file);
        }
        files
    }

    /// Variables with which a command looks for no program or Python module within reach.
    pub fn hardened_env(&self, command: &[String], folder: &Path) -> Vec<(OsString, OsString)> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let safe_folders = std::env::split_paths(&path).filter(|folder| !self.leads_into(folder));
        let safe_path = std::env::join_paths(safe_folders).unwrap_or_default();
        let mut variables = vec![("PATH".into(), safe_path)];
        // Python looks beside its script, or with no script, in the folder that it runs in.
        let script = command
            .iter()
            .map(|word| self.boundary.resolve(folder.join(word)))
            .rfind(|file| file.is_file() && (command.len() == 1 || file.extension().is_some()));
        if self.leads_into(script.as_deref().and_then(Path::parent).unwrap_or(folder)) {
            variables.push(("PYTHONSAFEPATH".into(), "1".into()));
        }
        variables
    }
}

/// The scripts beside `file` whose names are in it: what it may source or import.
fn scripts_mentioned(file: &Path) -> Vec<PathBuf> {
    if !file.metadata().is_ok_and(|about| about.len() < MAX_SCRIPT_BYTES) {
        return Vec::new();
    }
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let words: BTreeSet<&str> =
        text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c)).collect();
    let mut scripts = Vec::new();
    for name in words.into_iter().map(|word| word.trim_start_matches('/')) {
        if name.is_empty() || name.ends_with(['.', '/']) {
            continue;
        }
        for ending in SCRIPT_ENDINGS {
            let stem = name.trim_end_matches(&format!(".{ending}"));
            let script = file.with_file_name(format!("{stem}.{ending}"));
            if script.is_file() {
                scripts.push(script);
            }
        }
    }
    scripts
}
