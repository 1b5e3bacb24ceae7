//! What a trial must not read: the tasks with their answers, and the results of other trials.

use crate::results::{FILE_NAME, holds_results};
use std::path::{Path, PathBuf};
use yoke_agent::Settings;

/// Where the answers of a suite are.
#[derive(Debug, Default)]
pub struct AnswerKeys {
    /// The suite's folder, if it is one of tasks.
    pub folder: Option<PathBuf>,
    /// Each task's file, or the data set.
    pub files: Vec<PathBuf>,
}

impl AnswerKeys {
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
        if let Some(folder) = self.folder.as_deref().filter(|folder| can_hide(folder)) {
            return vec![folder.into()];
        }
        let widest = |file: &PathBuf| match file.parent() {
            Some(own) if file.ends_with(crate::suite::TASK_FILE) && can_hide(own) => own.into(),
            _ => file.clone(),
        };
        self.files.iter().map(widest).collect()
    }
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
