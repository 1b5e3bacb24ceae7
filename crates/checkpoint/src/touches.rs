//! The paths that are being changed, with what was there before, and the edits that they come to.

use crate::change::Notes;
use crate::files::{self, MAX_FILE_BYTES};
use crate::journal::{self, Edit, Journal, Record};
use crate::manifest::{Entry, Kind};
use crate::store::Store;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};
use yoke_sys::Stamp;
use yoke_transcript::{Error, Result};

/// Most commands write a file as soon as they open it. A later change may be someone else's.
const PROMPT_WRITE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Touches {
    pub before: BTreeMap<OsString, (Entry, Notes)>,
    /// The stamps of the files that could not be saved, which show a change in place.
    pub unsaved: BTreeMap<OsString, Stamp>,
    /// When a command last asked to change each path.
    pub opened: BTreeMap<OsString, SystemTime>,
    pub ignored: BTreeSet<OsString>,
    /// A snapshot from before something ran whose changes could not be followed.
    pub snapshot: Option<String>,
}

impl Touches {
    /// What a process that is still at work, or was killed, has noted.
    pub fn open_in(journal: &Journal) -> Result<Self> {
        let records = match journal::read(&journal.open_path()) {
            Ok(records) => records,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(cause) => {
                let error = Error::file("read", &journal.open_path(), cause);
                return Err(error.hint("delete it; `yoke undo --all` covers what it held"));
            }
        };
        let mut touches = Self::default();
        records.into_iter().for_each(|record| touches.add(record));
        Ok(touches)
    }

    pub fn add(&mut self, record: Record) {
        match record {
            Record::Before(path, entry, notes) => drop(self.before.insert(path, (entry, notes))),
            Record::Snapshot(id) => self.snapshot = Some(id),
            Record::Ignored(path) => drop(self.ignored.insert(path)),
            Record::Edit(_) | Record::NeverSaved(_) | Record::Call | Record::Finished => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.ignored.is_empty() && self.snapshot.is_none()
    }

    /// Looks at the paths as they are now. `is_late` says that others have had time to change them.
    pub fn complete(&self, store: &Store<'_>, is_late: bool) -> Result<Vec<Record>> {
        let unsaved = self.before.values().filter(|(entry, _)| entry.kind == Kind::Skipped);
        let identities: HashSet<u64> = unsaved.map(|(entry, _)| entry.stamp).collect();
        let mut records = vec![Record::Call];
        records.extend(self.ignored.iter().cloned().map(Record::Ignored));
        for (path, &(before, notes)) in &self.before {
            let whole = store.root().join(path);
            let after = match files::look(&whole) {
                None => Entry::bare(Kind::Absent),
                Some(about) if identities.contains(&files::identity(&about)) => {
                    files::skipped(&about)
                }
                Some(about) if about.len() > MAX_FILE_BYTES => files::skipped(&about),
                Some(about) => {
                    // A merge with someone's later change is the only use of this content.
                    let may_be_merged = before.kind == Kind::File && !notes.is_incidental;
                    let objects = may_be_merged.then_some(&store.objects);
                    files::entry(&whole, &about, objects)
                        .or_else(|_| files::entry(&whole, &about, None))?
                }
            };
            if !before.same_as(&after) {
                let is_doubtful = before.kind == Kind::File && self.was_written_late(path, &whole);
                let notes =
                    Notes { is_unclear: notes.is_unclear || is_late || is_doubtful, ..notes };
                records.push(Record::Edit(Edit { path: path.clone(), before, after, notes }));
            } else if self.unsaved.get(path).is_some_and(|&stamp| Stamp::at(&whole) != Some(stamp))
            {
                records.push(Record::NeverSaved(path.clone()));
            }
        }
        if let Some(id) = &self.snapshot {
            self.add_changes_since(id, store, &mut records)?;
        }
        Ok(records)
    }

    fn was_written_late(&self, path: &OsString, whole: &Path) -> bool {
        let Some(&opened) = self.opened.get(path) else { return false };
        let written = whole.symlink_metadata().and_then(|about| about.modified());
        written.is_ok_and(|written| written > opened + PROMPT_WRITE)
    }

    fn add_changes_since(
        &self,
        id: &str,
        store: &Store<'_>,
        records: &mut Vec<Record>,
    ) -> Result<()> {
        let notes = Notes { is_unclear: true, is_incidental: false };
        let mut add = |path: &Path, before, after| {
            if !self.before.contains_key(path.as_os_str()) {
                records.push(Record::Edit(Edit { path: path.into(), before, after, notes }));
            }
        };
        let plan = store.plan_all(&[id])?;
        for change in plan.changes {
            add(&change.path, change.then, change.now);
            let Some(place) = &change.moved_to else { continue };
            let whole = store.root().join(place);
            let was_saved = self
                .before
                .get(change.path.as_os_str())
                .is_some_and(|(entry, _)| entry.has_object());
            // What was saved goes back as a copy, and the moved file goes as any new one does.
            let moved = match files::look(&whole) {
                Some(about) if was_saved => files::entry(&whole, &about, None)?,
                _ => change.then,
            };
            add(place, Entry::bare(Kind::Absent), moved);
        }
        let untracked = plan.left.into_iter().map(|left| left.path.into_os_string());
        records
            .extend(untracked.filter(|path| !self.before.contains_key(path)).map(Record::Ignored));
        Ok(())
    }
}
