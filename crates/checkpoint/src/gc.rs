//! Pruning the stores of all workspaces, oldest checkpoints first.

use crate::journal::{self, Record};
use crate::manifest::{self, Entry};
use crate::objects::Hash;
use crate::restore::COPIES_FOLDER;
use crate::store::hash_of;
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use yoke_sys::paths;

/// What pruning keeps.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Retention {
    /// Older checkpoints go.
    pub max_age: Duration,
    /// The oldest go until the rest take no more than this, in all workspaces together.
    pub max_bytes: u64,
    /// Nothing is removed, and only counted.
    pub is_dry_run: bool,
}

impl Retention {
    /// Limits that are enforced.
    pub fn new(max_age: Duration, max_bytes: u64) -> Self {
        Self { max_age, max_bytes, is_dry_run: false }
    }
}

/// What pruning has done.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Pruned {
    /// The size of what was removed.
    pub removed_bytes: u64,
    /// The size of what stays, but for the stores that are in use.
    pub kept_bytes: u64,
    /// The stores that were left alone, since a running yoke is using them.
    pub in_use: Vec<PathBuf>,
}

/// One workspace's store, locked.
struct Inventory {
    /// The objects that nothing has claimed yet, each with its file and size.
    unclaimed: HashMap<Hash, (PathBuf, u64)>,
    _lock: File,
}

/// A snapshot, a journal or a folder of copies: something that is kept for its own sake.
struct Root {
    /// Its place among the inventories.
    store: usize,
    path: PathBuf,
    changed: SystemTime,
    /// For a snapshot, which is an object too.
    hash: Option<Hash>,
}

/// Prunes each store in `folder`.
pub fn prune(folder: &Path, retention: &Retention) -> Pruned {
    let mut pruned = Pruned::default();
    let mut stores = Vec::new();
    let mut roots = Vec::new();
    let mut garbage = Vec::new();
    for store in paths::entries(folder).map(|entry| entry.path()).filter(|path| path.is_dir()) {
        let Ok(lock) = File::open(&store) else { continue };
        if let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
            pruned.in_use.push(store);
            continue;
        }
        let unclaimed = objects_in(&store);
        roots.extend(roots_in(&store, stores.len(), &unclaimed));
        let is_temporary = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"))
        };
        garbage.extend(paths::entries(&store).map(|entry| entry.path()).filter(is_temporary));
        stores.push(Inventory { unclaimed, _lock: lock });
    }
    roots.sort_by_key(|root| std::cmp::Reverse(root.changed));
    let mut is_full = false;
    for root in roots {
        let is_old = root.changed.elapsed().is_ok_and(|age| age >= retention.max_age);
        if !is_full && !is_old {
            let unclaimed = &mut stores[root.store].unclaimed;
            let needed: HashMap<Hash, (PathBuf, u64)> =
                needs(&root).iter().filter_map(|hash| unclaimed.remove_entry(hash)).collect();
            let own = if root.hash.is_some() { 0 } else { size_of_tree(&root.path) };
            let bytes = own + needed.values().map(|(_, size)| size).sum::<u64>();
            if pruned.kept_bytes + bytes <= retention.max_bytes {
                pruned.kept_bytes += bytes;
                continue;
            }
            unclaimed.extend(needed);
            is_full = true;
        }
        // A snapshot goes with the other objects that nothing claims.
        if root.hash.is_none() {
            garbage.push(root.path);
        }
    }
    garbage.extend(
        stores.iter().flat_map(|store| store.unclaimed.values()).map(|(path, _)| path.clone()),
    );
    for path in garbage {
        pruned.removed_bytes += size_of_tree(&path);
        if !retention.is_dry_run {
            paths::remove(&path);
        }
    }
    pruned
}

fn objects_in(store: &Path) -> HashMap<Hash, (PathBuf, u64)> {
    let mut objects = HashMap::new();
    for folder in paths::entries(store).filter(|entry| entry.file_name().len() == 2) {
        for file in paths::entries(&folder.path()) {
            let name = format!("{}{}", folder.file_name().display(), file.file_name().display());
            if let (Ok(hash), Ok(about)) = (hash_of(&name), file.metadata()) {
                objects.insert(hash, (file.path(), about.len()));
            }
        }
    }
    objects
}

/// Transcripts can be anywhere, so a snapshot is known by its first line and not by who names it.
fn roots_in(folder: &Path, store: usize, objects: &HashMap<Hash, (PathBuf, u64)>) -> Vec<Root> {
    let is_snapshot = |path: &Path| {
        let mut start = [0; manifest::HEADER.len()];
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == manifest::HEADER
    };
    let snapshots = objects.iter().filter(|(_, (path, _))| is_snapshot(path));
    let snapshots = snapshots.map(|(hash, (path, _))| (path.clone(), Some(*hash)));
    let others = [journal::FOLDER, COPIES_FOLDER].map(|name| paths::entries(&folder.join(name)));
    let others = others.into_iter().flatten().map(|entry| (entry.path(), None));
    let root = |(path, hash): (PathBuf, Option<Hash>)| {
        Some(Root { store, changed: path.metadata().ok()?.modified().ok()?, path, hash })
    };
    snapshots.chain(others).filter_map(root).collect()
}

/// The objects without which a root is of no use.
fn needs(root: &Root) -> Vec<Hash> {
    let mut entries: Vec<Entry> = Vec::new();
    if root.hash.is_some() {
        let manifest = std::fs::read(&root.path).ok().and_then(|bytes| manifest::decode(&bytes));
        entries.extend(manifest.unwrap_or_default().into_values());
    } else {
        for record in journal::read(&root.path).unwrap_or_default() {
            match record {
                Record::Edit(edit) => entries.extend([edit.before, edit.after]),
                Record::Before(_, entry, _) => entries.push(entry),
                _ => {}
            }
        }
    }
    let objects = entries.into_iter().filter(Entry::has_object).map(|entry| entry.object);
    objects.chain(root.hash).collect()
}

fn size_of_tree(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(about) if about.is_dir() => {
            paths::entries(path).map(|one| size_of_tree(&one.path())).sum()
        }
        Ok(about) => about.len(),
        Err(_) => 0,
    }
}
