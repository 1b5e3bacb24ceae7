//! What going back has done, and how to say it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use yoke_tools::checkpoint::{Cause, Change, Left};
use yoke_tools::sandbox::Undone;

/// The most paths that one line names.
const MAX_NAMED: usize = 30;

/// What going back has done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Restored {
    /// The files as they had changed.
    pub changes: Vec<Change>,
    /// The paths that stay as they are, each with the cause.
    pub left: Vec<Left>,
    /// What became of HEAD, refs, the index and the stash.
    pub git: Undone,
    /// The folder with a copy of each file that may have held someone else's change.
    pub copies: Option<PathBuf>,
    /// The checkpoint does not say whose the changes were, so all went back.
    pub lacks_authors: bool,
    /// This finished an undo that had been cut short.
    pub was_resumed: bool,
}

impl Restored {
    /// Whether all that should have gone back has.
    pub fn is_complete(&self) -> bool {
        !self.left.iter().any(|left| left.cause.is_failure())
    }

    /// Lines on what stays as it is, and on what may have been someone else's.
    pub fn remarks(&self) -> Vec<String> {
        let mut by_cause = BTreeMap::<&Cause, Vec<&Path>>::new();
        for left in &self.left {
            by_cause.entry(&left.cause).or_default().push(&left.path);
        }
        let mut lines = Vec::new();
        for (cause, paths) in by_cause {
            // Each path that the user must see to is named.
            if cause.is_failure() {
                lines.extend(paths.iter().map(|path| format!("left {}: {cause}", path.display())));
            } else {
                lines.push(format!("left {}: {cause}", listed(&paths)));
            }
        }
        if let Some(folder) = &self.copies {
            let is_unclear = |change: &&Change| change.is_unclear() || self.lacks_authors;
            let unclear = self.changes.iter().filter(|change| change.is_file()).filter(is_unclear);
            let paths: Vec<&Path> = unclear.map(|change| change.path.as_path()).collect();
            lines.push(format!(
                "it is not certain who changed {}; what was there is saved in {}",
                listed(&paths),
                folder.display()
            ));
        }
        lines.extend(self.git.left.iter().cloned());
        lines
    }
}

/// The first paths, and how many more there are.
pub fn listed(paths: &[impl AsRef<Path>]) -> String {
    let names = paths.iter().take(MAX_NAMED).map(|path| path.as_ref().to_string_lossy());
    let names = Vec::from_iter(names).join(", ");
    match paths.len().saturating_sub(MAX_NAMED) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
