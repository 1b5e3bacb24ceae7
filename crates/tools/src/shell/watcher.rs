//! Passing what the sandbox sees of a command's changes on to the workspace's recorder.

use super::Script;
use crate::Workspace;
use crate::sandbox::Watcher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use yoke_checkpoint::Recorder;
use yoke_sys::lock;

#[derive(Debug)]
struct CommandWatcher {
    recorder: Recorder,
    /// The files that the command names as ones to change.
    named: Mutex<Vec<PathBuf>>,
}

/// Nothing, until there is a checkpoint for the changes to follow.
pub fn for_script(script: &Script, workspace: &Workspace) -> Option<Arc<dyn Watcher>> {
    workspace.recorder.journal_name()?;
    let named = script.written_paths().into_iter().map(|path| workspace.resolve(path));
    let named = Mutex::new(named.collect());
    Some(Arc::new(CommandWatcher { recorder: workspace.recorder.clone(), named }))
}

impl Watcher for CommandWatcher {
    fn before_change(&self, path: &Path) {
        self.recorder.before_change(path);
    }

    fn before_move(&self, from: &Path, to: &Path) {
        self.recorder.before_move(from, to);
    }

    fn before_any_change(&self) {
        self.recorder.before_any_change();
        for file in lock(&self.named).drain(..) {
            self.recorder.before_possible_change(&file);
        }
    }
}
