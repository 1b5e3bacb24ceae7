//! What a trial must not read: the tasks with their answers, and what other trials have left.

use crate::results::{FILE_NAME, holds_results};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use yoke_agent::Settings;
use yoke_agent::tools::sandbox::history_folders;

/// The parts of yoke's cache that hold something of other conversations.
const TRACES_IN_CACHE: [&str; 7] =
    ["tmp", "sandbox", "packages", "output", "scripts", "spans", "kv"];

/// Where the answers of a suite are.
#[derive(Debug, Default)]
pub struct AnswerKeys {
    /// The suite's folder, if it is one of tasks.
    folder: Option<PathBuf>,
    /// Each task's file, or the data set.
    files: Vec<PathBuf>,
    /// The repositories that may hold copies of those.
    histories: BTreeSet<PathBuf>,
}

impl AnswerKeys {
    pub fn new(folder: Option<PathBuf>, files: Vec<PathBuf>) -> Self {
        let parents: BTreeSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
        let histories = parents.into_iter().flat_map(history_folders).collect();
        Self { folder, files, histories }
    }

    /// The paths to hide. A folder is hidden whole unless the trial needs something in it: one of
    /// `programs`, or what the settings name.
    pub fn paths_to_hide(&self, settings: &Settings, programs: &[PathBuf]) -> Vec<PathBuf> {
        let mut needed =
            vec![yoke_sys::home(), std::env::temp_dir(), yoke_sys::Folder::Cache.path()];
        needed.extend(std::env::var_os("PATH").iter().flat_map(std::env::split_paths));
        needed.extend(
            programs.iter().chain(&settings.skill_folders).chain(&settings.plugins).cloned(),
        );
        let tools = settings.tools.values().filter(|tool| tool.sandbox == Some(true));
        needed.extend(tools.map(|tool| tool.folder.clone()));
        let servers = settings.mcp.values().filter(|server| server.sandbox);
        needed.extend(servers.map(|server| server.folder.clone()));
        needed.extend(
            settings.hooks.iter().filter(|hook| hook.sandbox).map(|hook| hook.folder.clone()),
        );
        let needed: Vec<PathBuf> =
            needed.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let can_hide = |folder: &Path| !needed.iter().any(|path| path.starts_with(folder));
        let histories = self.histories.iter().cloned();
        if let Some(folder) = self.folder.as_deref().filter(|folder| can_hide(folder)) {
            return histories.chain([folder.into()]).collect();
        }
        let widest = |file: &PathBuf| match file.parent() {
            Some(own) if file.ends_with(crate::suite::TASK_FILE) && can_hide(own) => own.into(),
            _ => file.clone(),
        };
        histories.chain(self.files.iter().map(widest)).collect()
    }
}

/// What other conversations keep in a cache folder: their temporary files, long outputs and prompts.
pub fn traces_in(cache: &Path) -> impl Iterator<Item = PathBuf> {
    TRACES_IN_CACHE.iter().map(|name| cache.join(name))
}

/// The results that a trial's transcript is a part of, and others in the usual place or beside them.
/// Each names the answers that it missed. A folder that the user has named may hold other things too.
pub fn results_around(transcript: &Path) -> Vec<PathBuf> {
    const MAX_NEIGHBOURS: usize = 1000;
    let Some(own) = transcript.ancestors().nth(2) else { return Vec::new() };
    let usual = Path::new("eval-results").canonicalize().ok();
    let beside = own.parent().into_iter().flat_map(yoke_sys::paths::entries).take(MAX_NEIGHBOURS);
    let others =
        beside.map(|entry| entry.path()).filter(|folder| folder != own && holds_results(folder));
    let folders = others
        .chain([own.into()])
        .filter(|folder| usual.as_ref().is_none_or(|all| !folder.starts_with(all)));
    let files = folders.flat_map(|folder| ["transcripts", FILE_NAME].map(|name| folder.join(name)));
    files.chain(usual.clone()).collect()
}
