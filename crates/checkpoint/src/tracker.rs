//! Saving each path just before it is changed, and writing what became of it to a journal.

use crate::change::Notes;
use crate::files::{self, MAX_FILE_BYTES, MAX_NEW_BYTES, MAX_PATHS};
use crate::journal::{Journal, Record, Writer};
use crate::made::Made;
use crate::manifest::{Entry, Kind};
use crate::objects::Objects;
use crate::scope::{Scope, Treatment};
use crate::store::{Store, Tree};
use crate::touches::Touches;
use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;
use yoke_sys::{Stamp, paths};
use yoke_transcript::{Error, Result};

/// What one call may have saved of files in ignored folders, most of which a build makes.
const MAX_IGNORED_BYTES: u64 = 256 << 20;
const MAX_IGNORED_FILES: usize = 10_000;

/// What has been saved since the journal was last brought up to date.
#[derive(Default)]
struct Saved {
    bytes: u64,
    ignored_bytes: u64,
    ignored_files: usize,
}

pub struct Tracker {
    pub journal: Journal,
    scope: Scope,
    objects: Objects,
    complete: Writer,
    open: Writer,
    touches: Touches,
    saved: Saved,
    made: Made,
    _in_use: File,
}

impl Tracker {
    /// Goes on with a journal. What a killed process left open is completed first.
    pub fn open(store: &Store<'_>, journal: Journal, base: &str) -> Result<Self> {
        let open =
            |path: &Path| Writer::open(path).map_err(|cause| Error::file("write", path, cause));
        let mut tracker = Self {
            _in_use: store.objects.hold()?,
            scope: Scope::new(store, base),
            objects: Objects::new(store.objects.folder.clone()),
            touches: Touches::open_in(&journal)?,
            complete: open(&journal.path)?,
            open: open(&journal.open_path())?,
            saved: Saved::default(),
            made: Made::default(),
            journal,
        };
        tracker.settle(true)?;
        Ok(tracker)
    }

    /// Writes the edits so far to the journal. `is_late` says that others have had time to add theirs.
    pub fn settle(&mut self, is_late: bool) -> Result<()> {
        self.scope.forget_rules();
        self.made.settle(self.scope.root());
        if self.touches.is_empty() {
            return Ok(());
        }
        let mut records = self.touches.complete(&Store::new(&self.scope)?, is_late)?;
        for record in &mut records {
            // Rules can name folders alone, and before it was made nothing said that it is one.
            if let Record::Edit(edit) = record
                && edit.after.kind == Kind::Folder
            {
                let treatment = self.scope.treatment(edit.path.as_ref(), true);
                edit.notes.is_incidental = treatment != Treatment::Tracked { is_incidental: false };
            }
        }
        let written = self.complete.append(&records).and_then(|()| self.open.clear());
        written.map_err(|cause| Error::file("write", &self.journal.path, cause))?;
        self.touches = Touches::default();
        self.saved = Saved::default();
        self.objects.forget_unsynced();
        Ok(())
    }

    /// Saves a file that a tool is about to replace, whatever its size and wherever it is.
    pub fn before_write(&mut self, whole: &Path) -> Result<()> {
        let root = self.scope.root().to_path_buf();
        let new_folders = whole.ancestors().skip(1).take_while(|folder| !paths::exists(folder));
        for whole in [whole].into_iter().chain(new_folders) {
            let path = whole.strip_prefix(&root).unwrap_or(whole);
            if self.is_touched(path) {
                continue;
            }
            let entry = match files::look(whole) {
                Some(about) if about.len() > MAX_NEW_BYTES => {
                    return Err(Error::failed(format!("{} is over 4 GiB", path.display())));
                }
                Some(about) => files::entry(whole, &about, Some(&self.objects)),
                None => Ok(Entry::bare(Kind::Absent)),
            };
            let noted = entry.and_then(|entry| self.note_before(path, entry, Notes::default()));
            noted.map_err(|cause| Error::file("save", path, cause))?;
        }
        Ok(())
    }

    /// Saves a path that a command is about to make, change or remove.
    pub fn before_change(&mut self, whole: &Path) -> io::Result<()> {
        let Some(path) = self.relative(whole) else { return Ok(()) };
        let saved = self.save_if_new(whole, path);
        if self.is_touched(path) {
            self.touches.opened.insert(path.into(), SystemTime::now());
        }
        saved
    }

    fn save_if_new(&mut self, whole: &Path, path: &Path) -> io::Result<()> {
        if self.is_touched(path) {
            return Ok(());
        }
        let about = whole.symlink_metadata().ok();
        let treatment = self.scope.treatment(path, about.as_ref().is_some_and(Metadata::is_dir));
        if path.ends_with(".gitignore") || path.ends_with("CACHEDIR.TAG") {
            self.scope.forget_rules();
        }
        match treatment {
            Treatment::LeftOut if path.ends_with(".git") && about.is_none() => {
                self.note_ignored(path)
            }
            Treatment::LeftOut => Ok(()),
            Treatment::Tracked { is_incidental } => self.save(path, about, is_incidental),
            Treatment::InIgnored { top, is_cache: true } => self.note_ignored(&top),
            Treatment::InIgnored { top, .. } if about.is_none() || self.is_made(path) => {
                self.made.add(path);
                self.note_ignored(&top)
            }
            Treatment::InIgnored { .. } => self.save_ignored(path, about),
        }
    }

    /// Saves both ends of a rename, and all that is below them.
    pub fn before_move(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let (Some(source), Some(target)) = (self.relative(from), self.relative(to)) else {
            self.before_change(from)?;
            return self.before_change(to);
        };
        let Ok(about) = from.symlink_metadata() else { return Ok(()) };
        let treatments = [source, target].map(|path| self.scope.treatment(path, about.is_dir()));
        let is_made = self.is_made(source);
        let is_untracked = |treatment: &Treatment| match treatment {
            Treatment::LeftOut => true,
            Treatment::Tracked { .. } => false,
            Treatment::InIgnored { is_cache, .. } => *is_cache || is_made,
        };
        if treatments.iter().all(is_untracked) {
            if !paths::exists(to) {
                self.made.add(target);
            }
            self.before_change(from)?;
            return self.before_change(to);
        }
        let mut pending = vec![(source.to_path_buf(), target.to_path_buf(), false)];
        while let Some((source, target, is_below)) = pending.pop() {
            self.save_end_of_move(&target, is_below)?;
            if self.save_end_of_move(&source, is_below)? {
                let names =
                    paths::entries(&self.scope.root().join(&source)).map(|one| one.file_name());
                pending.extend(names.map(|name| (source.join(&name), target.join(&name), true)));
            }
        }
        self.scope.forget_rules();
        Ok(())
    }

    /// Says whether the path is a folder whose content must be saved too. `is_below` says that it
    /// moves with a folder above it.
    fn save_end_of_move(&mut self, path: &Path, is_below: bool) -> io::Result<bool> {
        let about = files::look(&self.scope.root().join(path));
        let is_folder = about.as_ref().is_some_and(Metadata::is_dir);
        let treatment = self.scope.treatment(path, is_folder);
        let is_entered = is_folder
            && match &treatment {
                Treatment::Tracked { .. } => true,
                Treatment::InIgnored { top, is_cache: false } if top != path && is_below => true,
                Treatment::InIgnored { is_cache: false, .. } => {
                    self.has_room_for(&self.scope.root().join(path))
                }
                _ => false,
            };
        self.touches.opened.remove(path.as_os_str());
        if !self.is_touched(path) {
            match (treatment, about) {
                (Treatment::Tracked { is_incidental }, about) => {
                    self.save(path, about, is_incidental)?
                }
                (Treatment::InIgnored { .. }, about) if is_entered || !is_folder => {
                    self.save_ignored(path, about)?
                }
                (_, Some(about)) => {
                    self.note_before(path, files::skipped(&about), Notes::default())?
                }
                (_, None) => self.save(path, None, false)?,
            }
        }
        Ok(is_entered)
    }

    /// Whether all of an ignored folder can be saved. One that cannot is moved back as a whole.
    fn has_room_for(&self, folder: &Path) -> bool {
        let mut count = self.saved.ignored_files;
        let mut bytes = self.saved.ignored_bytes;
        let mut pending = vec![folder.to_path_buf()];
        while let Some(folder) = pending.pop() {
            for entry in paths::entries(&folder) {
                let Ok(about) = entry.metadata() else { continue };
                count += 1;
                bytes += about.len();
                if count > MAX_IGNORED_FILES || bytes > MAX_IGNORED_BYTES {
                    return false;
                }
                if about.is_dir() {
                    pending.push(entry.path());
                }
            }
        }
        true
    }

    /// Takes a snapshot, for something whose changes cannot be followed path by path.
    pub fn before_any_change(&mut self) -> Result<()> {
        if self.touches.snapshot.is_none() {
            let id = Store::new(&self.scope)?.snapshot()?;
            self.note(Record::Snapshot(id))?;
        }
        Ok(())
    }

    /// Saves a file that such a command names, if a snapshot would skip it.
    pub fn before_possible_change(&mut self, whole: &Path) -> io::Result<()> {
        let is_file = whole.symlink_metadata().is_ok_and(|about| about.is_file());
        let Some(path) = self.relative(whole).filter(|path| is_file && !self.is_touched(path))
        else {
            return Ok(());
        };
        if self.scope.treatment(path, false) == (Treatment::Tracked { is_incidental: false }) {
            return Ok(());
        }
        self.before_change(whole)?;
        if let Some((_, notes)) = self.touches.before.get_mut(path.as_os_str()) {
            notes.is_unclear = true;
        }
        Ok(())
    }

    fn save_ignored(&mut self, path: &Path, about: Option<Metadata>) -> io::Result<()> {
        if let Some(about) = about.as_ref().filter(|about| about.len() <= MAX_FILE_BYTES) {
            self.saved.ignored_files += 1;
            self.saved.ignored_bytes += about.len();
            let has_room = self.saved.ignored_files <= MAX_IGNORED_FILES
                && self.saved.ignored_bytes <= MAX_IGNORED_BYTES;
            if !has_room && !about.is_dir() {
                return self.note_unsaved(path, about, true);
            }
        }
        self.save(path, about, true)
    }

    fn save(
        &mut self,
        path: &Path,
        about: Option<Metadata>,
        is_incidental: bool,
    ) -> io::Result<()> {
        let notes = Notes { is_incidental, ..Notes::default() };
        let Some(about) = about else {
            return self.note_before(path, Entry::bare(Kind::Absent), notes);
        };
        let whole = self.scope.root().join(path);
        let is_secret =
            files::is_env_file(path) && !self.is_made(path) && self.scope.is_secret(&whole);
        let has_room = about.len() <= MAX_FILE_BYTES && self.saved.bytes < MAX_NEW_BYTES;
        if !is_secret
            && has_room
            && let Ok(entry) = files::entry(&whole, &about, Some(&self.objects))
        {
            self.saved.bytes += about.len();
            return self.note_before(path, entry, notes);
        }
        self.note_unsaved(path, &about, is_incidental)
    }

    fn note_unsaved(
        &mut self,
        path: &Path,
        about: &Metadata,
        is_incidental: bool,
    ) -> io::Result<()> {
        if about.is_file() {
            self.touches.unsaved.insert(path.into(), Stamp::of(about));
        }
        self.note_before(path, files::skipped(about), Notes { is_incidental, ..Notes::default() })
    }

    fn note_before(&mut self, path: &Path, entry: Entry, notes: Notes) -> io::Result<()> {
        if self.touches.before.len() >= MAX_PATHS {
            return self.note_ignored(Path::new("."));
        }
        if entry.kind == Kind::Absent {
            self.made.add(path);
        }
        self.note(Record::Before(path.into(), entry, notes))?;
        // Content that the store lacked is someone else's since the snapshot, so it must be on
        // disk first. To wait for each file that a build replaces would slow that down too much.
        let is_precious = entry.has_object() && !notes.is_incidental && !self.is_made(path);
        if is_precious && self.objects.sync_one(&entry.object)? {
            self.open.sync()?;
        }
        Ok(())
    }

    fn note_ignored(&mut self, folder: &Path) -> io::Result<()> {
        if self.touches.ignored.contains(folder.as_os_str()) {
            return Ok(());
        }
        self.note(Record::Ignored(folder.into()))
    }

    fn is_made(&mut self, path: &Path) -> bool {
        self.made.claim(self.scope.root(), path)
    }

    fn note(&mut self, record: Record) -> io::Result<()> {
        let written = self.open.append(std::slice::from_ref(&record));
        self.touches.add(record);
        written
    }

    fn is_touched(&self, path: &Path) -> bool {
        self.touches.before.contains_key(path.as_os_str())
    }

    fn relative<'p>(&self, whole: &'p Path) -> Option<&'p Path> {
        whole.strip_prefix(self.scope.root()).ok().filter(|path| *path != Path::new(""))
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        match self.settle(true) {
            Ok(()) => paths::remove(&self.journal.open_path()),
            Err(error) => tracing::warn!("changes were left open: {}", error.message()),
        }
    }
}
