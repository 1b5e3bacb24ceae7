//! Which paths a sandbox opens and closes, whatever system enforces it.

use super::secrets::is_secret_file;
use crate::Workspace;
use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// How many folders are searched, nearest first, for `.git` and `.env`.
const MAX_FOLDERS: usize = 5000;
const NOT_SEARCHED: &[&str] = &["node_modules", "target", ".venv", "venv", "__pycache__", ".cache"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Treatment {
    /// It cannot be renamed, since that would move a protected path out from under its name.
    Pinned,
    ReadOnly,
    Hidden,
    Writable,
}

/// Parents come before their children, so that the more specific treatment wins.
pub struct Plan {
    pub paths: Vec<(PathBuf, Treatment)>,
    watched: Vec<(PathBuf, Option<u64>)>,
}

fn inode(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().map(|about| about.ino())
}

impl Plan {
    pub fn of(workspace: &Workspace) -> Self {
        let writable = workspace.writable_roots();
        let is_inside =
            |path: &Path| writable.iter().any(|root| path.starts_with(root) && path != root);
        let (mut read_only, mut hidden) = (workspace.protected.clone(), workspace.hidden.clone());
        search(workspace, &mut read_only, &mut hidden);
        let in_reach = read_only.iter().chain(&hidden).filter(|path| is_inside(path)).cloned();
        let watched = in_reach
            .chain([workspace.root().join(".env")])
            .map(|path| (path.clone(), inode(&path)))
            .collect();
        let mut paths: Vec<_> =
            writable.iter().map(|root| (root.clone(), Treatment::Writable)).collect();
        while let Some(path) = hidden.pop() {
            let opens_part = |open: &PathBuf| open.starts_with(&path) && *open != path;
            if workspace.is_opened(&path, &path, false) {
                read_only.push(path);
            } else if writable.iter().chain(&workspace.settings.readable).any(opens_part) {
                hidden.extend(
                    std::fs::read_dir(&path)
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|entry| entry.path()),
                );
            } else {
                paths.push((path, Treatment::Hidden));
            }
        }
        read_only.retain(|path| is_inside(path) && !workspace.is_opened(path, path, true));
        paths.extend(read_only.into_iter().map(|path| (path, Treatment::ReadOnly)));
        paths.retain(|(path, _)| inode(path).is_some());
        let closed = paths.iter().filter(|(_, treatment)| *treatment != Treatment::Writable);
        let pinned: Vec<_> = closed
            .flat_map(|(path, _)| path.ancestors().skip(1))
            .filter(|path| is_inside(path))
            .map(Path::to_path_buf)
            .collect();
        paths.extend(pinned.into_iter().map(|path| (path, Treatment::Pinned)));
        let all_hidden: Vec<PathBuf> = paths
            .iter()
            .filter(|(_, treatment)| *treatment == Treatment::Hidden)
            .map(|(path, _)| path.clone())
            .collect();
        paths.retain(|(path, _)| {
            !all_hidden.iter().any(|hidden| path.starts_with(hidden) && path != hidden)
        });
        paths.sort();
        paths.dedup();
        Self { paths, watched }
    }

    /// An editor that replaces a protected file detaches its mount, and a new one has none.
    pub fn is_current(&self) -> bool {
        self.watched.iter().all(|(path, known)| inode(path) == *known)
    }

    pub fn with(&self, treatment: Treatment) -> impl Iterator<Item = &Path> {
        self.paths
            .iter()
            .filter(move |(_, given)| *given == treatment)
            .map(|(path, _)| path.as_path())
    }
}

fn search(workspace: &Workspace, read_only: &mut Vec<PathBuf>, hidden: &mut Vec<PathBuf>) {
    let above = workspace.root().ancestors().skip(1).map(|folder| folder.join(".env"));
    hidden.extend(above.filter(|path| path.is_file()).map(|path| workspace.resolve(path)));
    let mut folders: VecDeque<PathBuf> = [workspace.root().to_path_buf()]
        .into_iter()
        .chain(workspace.settings.writable.clone())
        .collect();
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name == ".git" {
                read_only.extend([entry.path(), workspace.resolve(entry.path())]);
            } else if name.as_encoded_bytes().starts_with(b".env") && is_secret_file(&entry.path())
            {
                hidden.push(workspace.resolve(entry.path()));
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !NOT_SEARCHED.iter().any(|skipped| name == *skipped)
            {
                folders.push_back(entry.path());
            }
        }
    }
}
