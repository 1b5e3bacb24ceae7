//! Which `.env` files are secrets. One that git tracks is not, nor one that the model wrote itself.

use crate::git::{self, Git};
use crate::secrets;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use yoke_sys::write_atomically;
use yoke_sys::{Stamp, lock, no_links, paths};
use yoke_text::{digest, json_line};

const MAX_BYTES: u64 = 1 << 20;

/// What decides about a file: its own stamp, and that of its repository's index.
type Stamps = [Option<Stamp>; 2];

/// The workspace and the repository around it.
pub trait Project {
    /// Whether a folder belongs to it.
    fn has_folder(&self, folder: &Path) -> bool;

    /// A git that no command can have replaced.
    fn trusted_git(&self) -> Option<Git<'static>>;

    /// Where to keep what is known about its files.
    fn memory_folder(&self) -> PathBuf;
}

#[derive(Default)]
pub struct EnvFiles(Mutex<HashMap<PathBuf, (Stamps, bool)>>);

/// Kept in the state folder, since the next command may come from another process.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// Files that were secrets once. A command can stage any name, so for these it is not enough to
    /// be tracked: the staged content must be the file's own, which no command has seen.
    secrets: BTreeSet<PathBuf>,
    /// Files that the model wrote, each with the hash of what it wrote.
    own: BTreeMap<PathBuf, String>,
    /// Tracked files, each with the hash of what the model could read. Untracking one hides nothing.
    seen: BTreeMap<PathBuf, String>,
}

impl EnvFiles {
    /// The secrets among files that are named like one.
    pub fn secret_among(&self, files: &[PathBuf], project: &impl Project) -> Vec<PathBuf> {
        let mut known = lock(&self.0);
        let mut unknown = BTreeMap::<Option<(PathBuf, PathBuf)>, Vec<(&Path, Stamps)>>::new();
        for file in files.iter().filter(|file| paths::exists(file)) {
            let checkout = checkout_of(file, project);
            let index =
                checkout.as_ref().and_then(|(git_folder, _)| Stamp::at(&git_folder.join("index")));
            let stamps = [Stamp::at(file), index];
            if known.get(file).is_none_or(|(seen, _)| *seen != stamps) {
                unknown.entry(checkout).or_default().push((file, stamps));
            }
        }
        for (checkout, files) in unknown {
            let names: Vec<&Path> = files.iter().map(|(file, _)| *file).collect();
            let tracked = checkout.and_then(|(git_folder, worktree)| {
                git::tracked_files(&project.trusted_git()?.at(&git_folder), &worktree, &names).ok()
            });
            update_memory(project, |memory| {
                for (file, stamps) in files {
                    let is_staged = tracked.as_ref().and_then(|tracked| tracked.get(file)).copied();
                    known.insert(file.into(), (stamps, memory.judge(file, is_staged)));
                }
            });
        }
        let is_secret = |file: &&PathBuf| {
            paths::exists(file) && known.get(*file).is_none_or(|(_, is_secret)| *is_secret)
        };
        files.iter().filter(is_secret).cloned().collect()
    }

    /// Notes that the model has just written a file, which was not hidden from it.
    pub fn claim(&self, file: &Path, project: &impl Project) {
        if secrets::is_env_file(file)
            && let Some(hash) = content_hash(file)
        {
            let mut known = lock(&self.0);
            update_memory(project, |memory| drop(memory.own.insert(file.into(), hash)));
            known.remove(file);
        }
    }
}

impl Memory {
    /// `is_staged` is nothing for a file that is not tracked.
    fn judge(&mut self, file: &Path, is_staged: Option<bool>) -> bool {
        let hash = content_hash(file);
        if hash.is_some()
            && [&self.own, &self.seen].iter().any(|known| known.get(file) == hash.as_ref())
        {
            return false;
        }
        // The user has changed what the model wrote, perhaps to fill in the real keys.
        let was_own = self.own.remove(file).is_some();
        let is_secret = match is_staged {
            Some(true) => false,
            Some(false) => was_own || self.secrets.contains(file),
            None => true,
        };
        if is_secret {
            self.secrets.insert(file.into());
        } else {
            self.secrets.remove(file);
            self.seen.extend(hash.map(|hash| (file.into(), hash)));
        }
        is_secret
    }
}

fn update_memory(project: &impl Project, change: impl FnOnce(&mut Memory)) {
    let path = project.memory_folder().join("env-files.json");
    let saved = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let before: Memory = saved.unwrap_or_default();
    let mut memory = before.clone();
    change(&mut memory);
    if memory != before {
        // Where the state folder cannot be written, the journal cannot be either, so no command's
        // `git add` reaches the index.
        let _ = write_atomically(&path, json_line(&memory).as_bytes());
    }
}

fn content_hash(file: &Path) -> Option<String> {
    no_links::read(file, MAX_BYTES).ok().map(digest)
}

/// The git folder and the work tree of the checkout that a file of this project is in.
fn checkout_of(file: &Path, project: &impl Project) -> Option<(PathBuf, PathBuf)> {
    let folder = file
        .ancestors()
        .skip(1)
        .take_while(|folder| project.has_folder(folder))
        .find(|folder| paths::exists(&folder.join(".git")))?;
    let dot_git = folder.join(".git");
    Some((git::pointer_target(&dot_git).unwrap_or(dot_git), folder.into()))
}
