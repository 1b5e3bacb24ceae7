//! Walking the workspace, and storing whatever has changed.

use super::manifest::{Entry, Kind, Manifest};
use super::store::Store;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use yoke_sys::{Stamp, no_links, paths};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_NEW_BYTES: u64 = 4 << 30;
const MAX_PATHS: usize = 500_000;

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
type Folder = (PathBuf, Vec<Arc<Gitignore>>);
type Found = (Vec<(OsString, Entry)>, Vec<Folder>);

impl Scan<'_> {
    /// Reads the tree level by level, each level on all cores.
    pub fn run(&self) -> io::Result<Manifest> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(8);
        let mut entries = Vec::new();
        let mut level = vec![(PathBuf::new(), Vec::new())];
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
        let mut rules = above.clone();
        rules.extend(
            self.rules_in(folder, children.iter().any(|(name, _)| name == ".gitignore"))
                .map(Arc::new),
        );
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
            let is_ignored = || {
                rules
                    .iter()
                    .rev()
                    .map(|rules| rules.matched(&path, about.is_dir()))
                    .find(|found| !found.is_none())
                    .is_some_and(|found| found.is_ignore())
            };
            let is_secret =
                name.as_encoded_bytes().starts_with(b".env") && workspace.is_secret(&child.path());
            let is_skipped = match self.target.and_then(|target| target.get(path.as_os_str())) {
                _ if self.store.is_whole => false,
                Some(known) => known.kind == Kind::Skipped,
                None => {
                    name == ".git"
                        || is_secret
                        || closed.contains(&&*name)
                        || is_ignored()
                        || (self.target.is_none() && about.len() > MAX_FILE_BYTES)
                }
            };
            let entry = if is_skipped {
                Entry { stamp: identity(&about), ..Entry::bare(Kind::Skipped) }
            } else {
                self.entry(&path, &about)?
            };
            if entry.kind == Kind::Folder {
                folders.push((path.clone(), rules.clone()));
            }
            entries.push((path.into(), entry));
        }
        Ok(())
    }

    fn rules_in(&self, folder: &Path, has_file: bool) -> Option<Gitignore> {
        let file = || folder.join(".gitignore");
        let text = match self.target {
            Some(target) => self
                .store
                .object(target.get(file().as_os_str()).filter(|entry| entry.kind == Kind::File)?)
                .ok()?,
            None if has_file => {
                let mut text = Vec::new();
                io::Read::read_to_end(
                    &mut no_links::open(&self.store.workspace.root().join(file())).ok()?,
                    &mut text,
                )
                .ok()?;
                text
            }
            None => return None,
        };
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
        builder.build().ok()
    }

    /// Saves one path, whether it is ignored or not.
    pub fn one_path(&self, path: &Path) -> io::Result<Entry> {
        match self.store.workspace.root().join(path).symlink_metadata() {
            Ok(about) => self.entry(path, &about),
            Err(_) => Ok(Entry::bare(Kind::Absent)),
        }
    }

    fn entry(&self, path: &Path, about: &Metadata) -> io::Result<Entry> {
        let kind = match about.file_type() {
            kind if kind.is_dir() => {
                return Ok(Entry { mode: about.mode() & 0o7777, ..Entry::bare(Kind::Folder) });
            }
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            _ => return Ok(Entry::bare(Kind::Skipped)),
        };
        let mode = about.mode() & 0o7777;
        let stamp = Stamp::of(about).0;
        if let Some(known) = self
            .previous
            .get(path.as_os_str())
            .filter(|known| known.stamp == stamp && known.kind == kind)
        {
            return Ok(*known);
        }
        if self.stored.fetch_add(about.len(), Ordering::Relaxed) + about.len() > MAX_NEW_BYTES {
            return Err(io::Error::other(
                "the workspace has more than 4 GiB of new files that are not ignored",
            ));
        }
        let whole = self.store.workspace.root().join(path);
        let object = match kind {
            Kind::Link => self.store.put(whole.read_link()?.as_os_str().as_encoded_bytes())?,
            _ => match no_links::open(&whole) {
                Ok(file) => self.store.put(file)?,
                Err(_) => return Ok(Entry::bare(Kind::Skipped)),
            },
        };
        Ok(Entry { kind, mode, stamp: if Stamp::is_settled(about) { stamp } else { 0 }, object })
    }
}

/// Names a file wherever it is moved. An inode's number alone may be used again.
pub fn identity(about: &Metadata) -> u64 {
    let born =
        about.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    about.ino().rotate_left(32) ^ born.map_or(0, |born| born.as_nanos() as u64)
}
