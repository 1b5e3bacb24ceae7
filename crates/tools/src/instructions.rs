//! `AGENTS.md`: what a project tells every agent that works in it.

use crate::Workspace;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use yoke_sys::read_user_file;
use yoke_transcript::{Error, Result};

const NAMES: [&str; 3] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];
const DEPENDENCIES: [&str; 4] = ["node_modules", "site-packages", ".venv", ".git"];
const MAX_BYTES: usize = 32 << 10;

/// Reads a file that a repository may have planted, and so may be a link to a secret or a pipe.
pub(crate) fn read_found(path: &Path, workspace: &Workspace) -> Result<String> {
    match workspace.boundary().read_block(&workspace.resolve(path)) {
        Some(why) => Err(Error::failed(why).about(path.display())),
        None if !path.is_file() => Err(Error::failed(format!("{} is not a file", path.display()))),
        None => Ok(read_user_file(path)?),
    }
}

/// The user's own file, then one for each folder from the repository's root down; and warnings.
pub fn gather(workspace: &Workspace) -> (String, Vec<String>) {
    let mut folders = workspace.folders_from_root();
    folders.insert(0, &workspace.folders().config);
    gather_in(&folders, workspace)
}

/// The folders below the workspace that have instructions and hold one of these resolved paths,
/// outermost first.
pub fn subfolders_of(paths: &[PathBuf], workspace: &Workspace) -> BTreeSet<PathBuf> {
    let root = workspace.root();
    let is_below = |folder: &&Path| folder.starts_with(root) && *folder != root;
    let folders: BTreeSet<&Path> =
        paths.iter().flat_map(|path| path.ancestors().filter(is_below)).collect();
    // A dependency's instructions are for those who work on it.
    let is_own = |folder: &&Path| {
        let below = folder.strip_prefix(root).unwrap_or(folder);
        !below.iter().any(|name| DEPENDENCIES.iter().any(|known| name == *known))
    };
    let has_file = |folder: &&Path| NAMES.iter().any(|name| folder.join(name).exists());
    folders.into_iter().filter(is_own).filter(has_file).map(PathBuf::from).collect()
}

/// The first of the usual files in each folder, as one text; and warnings.
pub fn gather_in(folders: &[&Path], workspace: &Workspace) -> (String, Vec<String>) {
    let own = &workspace.folders().config;
    let mut warnings = Vec::new();
    let first_in = |&folder: &&Path| {
        let mut files = NAMES.iter().map(|name| folder.join(name)).filter(|file| file.exists());
        files.find_map(|file| {
            let text = if folder == own {
                read_user_file(&file).map_err(Error::from)
            } else {
                read_found(&file, workspace)
            };
            let text =
                text.map_err(|error| warnings.push(format!("{}; it is skipped", error.message())));
            Some((file, text.ok().filter(|text| !text.trim().is_empty())?))
        })
    };
    let found: Vec<_> = folders.iter().filter_map(first_in).collect();
    let mut sections = Vec::new();
    let mut room = MAX_BYTES;
    // The nearest file matters most, so it has the first claim on the room.
    for (file, text) in found.iter().rev() {
        let kept = &text[..text.floor_char_boundary(room)];
        if kept.len() < text.len() {
            warnings
                .push(format!("{} is cut short: all instructions may take 32 KiB", file.display()));
        }
        room -= kept.len();
        let name = file.strip_prefix(workspace.root()).unwrap_or(file).display();
        if !kept.is_empty() {
            sections.push(format!("Instructions from {name}:\n{}", kept.trim()));
        }
    }
    sections.reverse();
    (sections.join("\n\n"), warnings)
}
