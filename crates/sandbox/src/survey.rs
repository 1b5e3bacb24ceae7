//! Finding repositories and `.env` files in the folders that commands can write.

use crate::secrets;
use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use yoke_sys::{Stamp, paths};

pub const MAX_FOLDERS: usize = 200_000;
/// A survey before a command that only looks ends sooner.
const MAX_SOURCE_FOLDERS: usize = 5000;
/// What is in these belongs to tools, and not to the user.
const GENERATED: &[&str] =
    &["node_modules", "target", ".venv", "venv", "__pycache__", ".cache", ".git"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Depth {
    /// Generated folders are left out.
    Sources,
    Everything,
}

/// Remembers each folder, so that a later survey reads only those that have changed.
#[derive(Default)]
pub struct Survey {
    folders: HashMap<PathBuf, Folder>,
    /// The folders in which the last run looked for `.env` files, with their stamps.
    sources: Vec<(PathBuf, Option<Stamp>)>,
}

#[derive(Default)]
struct Folder {
    /// Nothing if it changed so recently that the stamp cannot be trusted.
    stamp: Option<Stamp>,
    subfolders: Vec<OsString>,
    env_files: Vec<OsString>,
    dot_git: Option<OsString>,
    is_git_folder: bool,
}

#[derive(Default)]
pub struct Found {
    pub env_files: Vec<PathBuf>,
    /// Each `.git`, nearest first, and whether it is in a generated folder.
    pub dot_gits: Vec<(PathBuf, bool)>,
    /// The folders that git would take for a repository's, whatever their names.
    pub git_folders: Vec<PathBuf>,
    pub is_incomplete: bool,
}

impl Survey {
    /// Whether no folder that a run of [`Depth::Sources`] covers has gained or lost an entry.
    pub fn is_current(&self) -> bool {
        let mut sources = self.sources.iter().take(MAX_SOURCE_FOLDERS);
        sources.all(|(path, stamp)| stamp.is_some() && Stamp::at(path) == *stamp)
    }

    /// `is_skipped` gets each folder, and whether it is in a generated one.
    pub fn run<'a>(
        &mut self,
        roots: impl Iterator<Item = &'a Path>,
        depth: Depth,
        is_skipped: impl Fn(&Path, bool) -> bool,
    ) -> Found {
        let limit = if depth == Depth::Sources { MAX_SOURCE_FOLDERS } else { MAX_FOLDERS };
        let mut found = Found::default();
        self.sources.clear();
        let mut seen = HashMap::with_capacity(self.folders.len());
        let mut pending: VecDeque<(PathBuf, bool)> =
            roots.map(|root| (root.into(), false)).collect();
        let mut generated = VecDeque::new();
        // The user's own folders come first, so that a limit cuts off only generated ones.
        while let Some((path, is_generated)) = pending.pop_front().or_else(|| generated.pop_front())
        {
            if seen.len() == limit {
                found.is_incomplete = depth == Depth::Everything;
                break;
            }
            if seen.contains_key(&path) {
                continue;
            }
            let Some(folder) = read(&path, self.folders.remove(&path)) else { continue };
            if !is_generated {
                self.sources.push((path.clone(), folder.stamp));
                found.env_files.extend(folder.env_files.iter().map(|name| path.join(name)));
            }
            found
                .dot_gits
                .extend(folder.dot_git.iter().map(|name| (path.join(name), is_generated)));
            if folder.is_git_folder {
                found.git_folders.push(path.clone());
            }
            for name in &folder.subfolders {
                let child = path.join(name);
                if is_skipped(&child, is_generated) {
                    continue;
                } else if !is_generated && !GENERATED.iter().any(|known| name == *known) {
                    pending.push_back((child, false));
                } else if depth == Depth::Everything {
                    generated.push_back((child, true));
                }
            }
            seen.insert(path, folder);
        }
        if depth == Depth::Sources {
            seen.extend(self.folders.drain());
        }
        self.folders = seen;
        found
    }
}

fn read(path: &Path, known: Option<Folder>) -> Option<Folder> {
    let about = path.symlink_metadata().ok().filter(fs::Metadata::is_dir)?;
    let stamp = Some(Stamp::of(&about));
    if let Some(known) = known.filter(|known| known.stamp == stamp) {
        return Some(known);
    }
    // Git can enter a folder that cannot be listed, so a command could hide a repository in one.
    // Such a folder is made readable for the survey.
    let is_closed = about.mode() & 0o500 == 0o100;
    if is_closed {
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(about.mode() | 0o400));
    }
    let stamp = if Stamp::is_settled(&about) { stamp } else { None };
    let mut folder = Folder { stamp, ..Folder::default() };
    let mut has_head = false;
    for entry in paths::entries(path) {
        let name = entry.file_name();
        has_head |= name.eq_ignore_ascii_case("HEAD");
        if name.eq_ignore_ascii_case(".git") {
            folder.dot_git = Some(name.clone());
        }
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            folder.subfolders.push(name);
        } else if name.as_encoded_bytes().starts_with(b".env")
            && secrets::is_env_file(&entry.path())
        {
            folder.env_files.push(name);
        }
    }
    folder.subfolders.sort();
    folder.env_files.sort();
    folder.is_git_folder = has_head && is_git_folder(|name| paths::exists(&path.join(name)));
    if is_closed {
        let _ = fs::set_permissions(path, about.permissions());
    }
    Some(folder)
}

/// Whether git would take a folder with such entries for a repository's.
pub fn is_git_folder(has: impl Fn(&str) -> bool) -> bool {
    has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
}
