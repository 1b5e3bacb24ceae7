//! Walking the workspace, and storing whatever has changed.

use crate::files::{self, MAX_FILE_BYTES, MAX_NEW_BYTES, MAX_PATHS};
use crate::ignore_rules::Rules;
use crate::manifest::{Entry, Kind, Manifest};
use crate::store::Store;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use yoke_sys::{Stamp, no_links, paths};

pub struct Scan<'a> {
    pub store: &'a Store<'a>,
    /// The last snapshot, whose stamps say what need not be read.
    pub previous: &'a Manifest,
    /// A snapshot about to be compared or restored. Its own view of what is ignored then counts,
    /// since the model may have changed `.gitignore`.
    pub target: Option<&'a Manifest>,
    pub stored: AtomicU64,
}

/// A folder to read, with the ignore rules of those above it.
type Folder = (PathBuf, Rules);
type Found = (Vec<(OsString, Entry)>, Vec<Folder>);

impl Scan<'_> {
    /// Reads the tree level by level, each level on all cores.
    pub fn run(&self) -> io::Result<Manifest> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(8);
        let mut entries = Vec::new();
        let mut level = vec![(PathBuf::new(), Rules::default())];
        while !level.is_empty() {
            let read = |folders: &[Folder]| {
                let mut found = Found::default();
                folders
                    .iter()
                    .try_for_each(|folder| self.read_folder(folder, &mut found))
                    .map(|()| found)
            };
            let results: Vec<io::Result<Found>> = std::thread::scope(|scope| {
                let mut shares = level.chunks(level.len().div_ceil(cores).max(16));
                let own = shares.next();
                let others = shares.map(|share| scope.spawn(|| read(share))).collect::<Vec<_>>();
                let others = others.into_iter().map(|thread| {
                    thread.join().unwrap_or_else(|_| Err(io::Error::other("a scan failed")))
                });
                own.map(read).into_iter().chain(others).collect()
            });
            level = Vec::new();
            for result in results {
                let (found, folders) = result?;
                entries.extend(found);
                level.extend(folders);
            }
            if entries.len() > MAX_PATHS {
                return Err(io::Error::other(format!(
                    "the workspace has more than {MAX_PATHS} files that are not ignored"
                )));
            }
        }
        // What the target holds is always compared, even inside a folder that is skipped.
        let mut manifest: Manifest = entries.into_iter().collect();
        for (path, _) in
            self.target.into_iter().flatten().filter(|(_, entry)| entry.kind != Kind::Skipped)
        {
            if !manifest.contains_key(path) && self.is_reached_without_links(path.as_ref()) {
                manifest.insert(path.clone(), self.one_path(path.as_ref())?);
            }
        }
        Ok(manifest)
    }

    fn is_reached_without_links(&self, path: &Path) -> bool {
        let whole = self.store.workspace.root().join(path);
        whole.parent().is_some_and(|folder| paths::resolve(folder) == folder)
    }

    fn read_folder(
        &self,
        (folder, above): &Folder,
        (entries, folders): &mut Found,
    ) -> io::Result<()> {
        let workspace = self.store.workspace;
        let place = workspace.root().join(folder);
        let mut children: Vec<(OsString, fs::DirEntry)> = match fs::read_dir(&place) {
            Ok(children) => children.flatten().map(|child| (child.file_name(), child)).collect(),
            Err(error) if folder.as_os_str().is_empty() => return Err(error),
            Err(_) => {
                entries.push((folder.into(), Entry::bare(Kind::Skipped)));
                return Ok(());
            }
        };
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let has_rules = children.iter().any(|(name, _)| name == ".gitignore");
        let rules = self.rules_in(folder, above, has_rules);
        let closed: Vec<&OsStr> = self
            .store
            .left_out
            .iter()
            .filter(|path| path.parent() == Some(&place))
            .filter_map(|path| path.file_name())
            .collect();
        for (name, child) in children {
            let Ok(about) = child.metadata() else { continue };
            let path = folder.join(&name);
            if no_links::is_abandoned(&name, &about) {
                // What a killed yoke was writing never took the place of any file.
                let _ = no_links::remove(&child.path());
                continue;
            }
            let is_secret = || files::is_env_file(&path) && workspace.is_secret(&child.path());
            let is_skipped = match self.target.and_then(|target| target.get(path.as_os_str())) {
                _ if self.store.is_whole => false,
                Some(known) if known.kind == Kind::Skipped => true,
                Some(_) => about.is_file() && about.len() > MAX_FILE_BYTES,
                None => {
                    name == ".git"
                        || is_secret()
                        || closed.contains(&&*name)
                        || rules.ignores(&path, about.is_dir())
                        || (about.is_file() && about.len() > MAX_FILE_BYTES)
                }
            };
            let entry =
                if is_skipped { files::skipped(&about) } else { self.entry(&path, &about)? };
            if entry.kind == Kind::Folder {
                folders.push((path.clone(), rules.clone()));
            }
            entries.push((path.into(), entry));
        }
        Ok(())
    }

    fn rules_in(&self, folder: &Path, above: &Rules, has_file: bool) -> Rules {
        let Some(target) = self.target else {
            return if has_file {
                above.with_file_in(self.store.root(), folder)
            } else {
                above.clone()
            };
        };
        let saved = target.get(folder.join(".gitignore").as_os_str());
        let saved = saved.filter(|entry| entry.kind == Kind::File);
        match saved.and_then(|entry| self.store.objects.read(&entry.object).ok()) {
            Some(text) => above.with(folder, &text),
            None => above.clone(),
        }
    }

    /// Saves one path, whether it is ignored or not.
    pub fn one_path(&self, path: &Path) -> io::Result<Entry> {
        match self.store.workspace.root().join(path).symlink_metadata() {
            Ok(about) => self.entry(path, &about),
            Err(_) => Ok(Entry::bare(Kind::Absent)),
        }
    }

    fn entry(&self, path: &Path, about: &Metadata) -> io::Result<Entry> {
        let objects = &self.store.objects;
        if let Some(known) = self.previous.get(path.as_os_str())
            && known.has_object()
            && known.stamp == Stamp::of(about).0
            && objects.has_size(&known.object, about.len())
        {
            return Ok(*known);
        }
        let size = if about.is_dir() { 0 } else { about.len() };
        if self.stored.fetch_add(size, Ordering::Relaxed) + size > MAX_NEW_BYTES {
            return Err(io::Error::other(
                "the workspace has more than 4 GiB of new files that are not ignored",
            ));
        }
        files::entry(&self.store.root().join(path), about, Some(objects))
    }
}
