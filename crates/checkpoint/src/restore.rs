//! Carrying out a plan. Nothing is replaced or removed until a copy of it is on disk, and no link is
//! followed, since the model may have planted one.

use crate::change::{Cause, Change, Left, Notes, Plan};
use crate::files;
use crate::journal::{Edit, Journal, Record};
use crate::manifest::{Entry, Kind};
use crate::store::Store;
use rustix::fs::{AtFlags, Mode};
use rustix::io::Errno;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use yoke_sys::{Stamp, no_links};
use yoke_transcript::{Error, Result};

pub const COPIES_FOLDER: &str = "saved";

/// A change that is ready to be taken back.
struct Step {
    change: Change,
    /// The stamp of the file that was saved. With another, someone has changed it since.
    stamp: Option<Stamp>,
    failure: Option<Cause>,
}

impl Store<'_> {
    /// Takes the changes back. If some cannot be, the rest still are, and the error names the first.
    pub fn revert(&self, changes: &[Change]) -> Result<()> {
        let plan = Plan { changes: changes.into(), left: Vec::new() };
        match self.restore(plan, None)?.left.into_iter().find(|left| left.cause.is_failure()) {
            Some(Left { path, cause }) => {
                Err(Error::failed(format!("cannot restore {}: {cause}", path.display())))
            }
            None => Ok(()),
        }
    }

    /// Carries out a plan, and returns what it has changed and left. Its edits go to `journal`
    /// first, so that it can be taken back in turn. To finish one that was killed, plan it again.
    pub fn restore(&self, plan: Plan, journal: Option<&Journal>) -> Result<Plan> {
        let _in_use = self.objects.hold().map_err(|cause| self.cannot_save(cause))?;
        let mut done = Plan { changes: Vec::new(), left: plan.left };
        let mut steps = Vec::new();
        for change in plan.changes {
            match self.prepare(&change).map_err(|cause| self.cannot_save(cause))? {
                Ok(stamp) => steps.push(Step { change, stamp, failure: None }),
                Err(cause) => done.left.push(Left::new(change.path, cause)),
            }
        }
        self.objects.sync().map_err(|cause| self.cannot_save(cause))?;
        if let Some(journal) = journal {
            journal.append(&edits_of(&steps))?;
        }
        self.apply(&mut steps);
        for step in steps {
            match step.failure {
                Some(cause) => done.left.push(Left::new(step.change.path, cause)),
                None => done.changes.push(step.change),
            }
        }
        Ok(done)
    }

    /// Writes the files as they were before a restore to a folder of this name, and returns its path.
    pub fn keep_copies<'c>(
        &self,
        changes: impl IntoIterator<Item = &'c Change>,
        name: &str,
    ) -> Result<PathBuf> {
        let folder = self.objects.folder.join(COPIES_FOLDER).join(name);
        for change in changes.into_iter().filter(|change| change.now.has_object()) {
            let parts =
                change.path.components().filter(|part| matches!(part, Component::Normal(_)));
            let copy = folder.join(parts.collect::<PathBuf>());
            let write = || {
                std::fs::create_dir_all(copy.parent().unwrap_or(&folder))?;
                let mut file = tempfile::NamedTempFile::new_in(&folder)?;
                self.objects.copy_to(&change.now.object, &mut file)?;
                file.persist(&copy).map(drop).map_err(io::Error::from)
            };
            write().map_err(|cause| Error::file("write", &copy, cause))?;
        }
        Ok(folder)
    }

    /// Checks the old copy, and saves what is at the path now. The inner error says why it stays.
    fn prepare(&self, change: &Change) -> io::Result<Result<Option<Stamp>, Cause>> {
        if change.then.has_object() && !self.objects.is_sound(&change.then.object) {
            return Ok(Err(Cause::Damaged));
        }
        if !change.now.has_object() {
            return Ok(Ok(None));
        }
        let path = self.root().join(&change.path);
        let Some(about) = files::look(&path) else { return Ok(Err(Cause::Conflict)) };
        if !files::entry(&path, &about, Some(&self.objects))?.same_as(&change.now) {
            return Ok(Err(Cause::Conflict));
        }
        Ok(Ok(Some(Stamp::of(&about))))
    }

    fn apply(&self, steps: &mut [Step]) {
        let places: HashSet<PathBuf> =
            steps.iter().filter_map(|step| step.change.moved_to.clone()).collect();
        let is_in_moved_folder =
            |change: &Change| change.path.ancestors().skip(1).any(|above| places.contains(above));
        for step in steps.iter_mut().rev() {
            if is_removed_first(&step.change) {
                step.failure = self.remove(step).err();
            }
        }
        let put_back = |steps: &mut [Step], is_due: &dyn Fn(&Change) -> bool| {
            for step in steps.iter_mut().filter(|step| step.failure.is_none()) {
                if is_due(&step.change) {
                    step.failure = self.put_back(step).err();
                }
            }
        };
        put_back(steps, &is_in_moved_folder);
        self.move_all_back(steps);
        // What builds made goes first, so that it is older than its sources and is made again.
        put_back(steps, &|change| !is_in_moved_folder(change) && change.notes.is_incidental);
        put_back(steps, &|change| !is_in_moved_folder(change) && !change.notes.is_incidental);
        // A new folder may have held nothing but what has now been moved out of it.
        for step in steps.iter_mut().rev().filter(|step| step.failure == Some(Cause::NotEmpty)) {
            step.failure = self.remove(step).and_then(|()| self.put_back(step)).err();
        }
    }

    /// Whether the path has the file that was saved, or else nothing that a restore would destroy.
    fn check_unchanged(&self, step: &Step) -> Result<(), Cause> {
        let path = self.root().join(&step.change.path);
        let Some(about) = files::look(&path).filter(|about| !about.is_dir()) else { return Ok(()) };
        // Removing another link to the same file moves its times, so the content has the last word.
        let is_same = step.stamp == Some(Stamp::of(&about))
            || (step.stamp.is_some()
                && files::entry(&path, &about, None)
                    .is_ok_and(|now| now.same_as(&step.change.now)));
        if is_same { Ok(()) } else { Err(Cause::Conflict) }
    }

    fn remove(&self, step: &Step) -> Result<(), Cause> {
        self.check_unchanged(step)?;
        let path = self.root().join(&step.change.path);
        let (folder, name) = no_links::parent(&path, false).map_err(failed)?;
        let is_folder = step.change.now.kind == Kind::Folder;
        let flags = if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        match rustix::fs::unlinkat(folder, name, flags) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(Errno::NOTEMPTY | Errno::EXIST) => Err(Cause::NotEmpty),
            Err(errno) => Err(failed(errno.into())),
        }
    }

    /// One move can wait for another to free its place, so they are tried until none succeeds.
    fn move_all_back(&self, steps: &mut [Step]) {
        let is_due = |step: &&mut Step| step.change.moved_to.is_some() && step.failure.is_none();
        let mut waiting: Vec<&mut Step> = steps.iter_mut().filter(is_due).collect();
        loop {
            let count = waiting.len();
            waiting.retain_mut(|step| {
                step.failure = self.move_back(&step.change).err();
                step.failure.is_some()
            });
            if waiting.len() == count {
                return;
            }
        }
    }

    fn move_back(&self, change: &Change) -> Result<(), Cause> {
        let Some(place) = &change.moved_to else { return Ok(()) };
        let from = self.root().join(place);
        let to = self.root().join(&change.path);
        if files::look(&to).is_some() {
            return Err(Cause::Conflict);
        }
        let (from_folder, from_name) = no_links::parent(&from, false).map_err(failed)?;
        let (to_folder, to_name) = no_links::parent(&to, true).map_err(failed)?;
        rustix::fs::renameat(from_folder, from_name, to_folder, to_name)
            .map_err(|errno| failed(errno.into()))
    }

    fn put_back(&self, step: &Step) -> Result<(), Cause> {
        if matches!(step.change.then.kind, Kind::Skipped | Kind::Absent) {
            return Ok(());
        }
        self.check_unchanged(step)?;
        self.write(&self.root().join(&step.change.path), &step.change.then).map_err(failed)
    }

    fn write(&self, path: &Path, entry: &Entry) -> io::Result<()> {
        if entry.kind == Kind::File {
            let fill = |file: &mut std::fs::File| self.objects.copy_to(&entry.object, file);
            return no_links::replace(path, Some(entry.mode), fill);
        } else if entry.kind == Kind::Link {
            let (folder, name) = no_links::parent(path, true)?;
            return Ok(rustix::fs::symlinkat(self.objects.read(&entry.object)?, folder, name)?);
        }
        no_links::make_folder(path)?;
        let (folder, name) = no_links::parent(path, false)?;
        let mode = Mode::from_raw_mode((entry.mode | 0o700) as _);
        Ok(rustix::fs::chmodat(folder, name, mode, AtFlags::empty())?)
    }
}

/// Only a file can take the place of another in one step.
fn is_removed_first(Change { then, now, .. }: &Change) -> bool {
    match now.kind {
        Kind::Link => true,
        Kind::File | Kind::Folder => now.kind != then.kind,
        Kind::Skipped | Kind::Absent => false,
    }
}

/// Something that is no folder on the way to a path is someone else's, and will not go by itself.
fn failed(cause: io::Error) -> Cause {
    match Errno::from_io_error(&cause) {
        Some(Errno::NOTDIR | Errno::LOOP | Errno::ISDIR | Errno::EXIST) => Cause::Conflict,
        _ => Cause::Failed(cause.to_string()),
    }
}

/// What the steps are about to do, as a journal has it.
fn edits_of(steps: &[Step]) -> Vec<Record> {
    let changes = || steps.iter().map(|step| &step.change);
    let mut vacated: HashMap<&Path, Entry> =
        changes().filter_map(|change| Some((change.moved_to.as_deref()?, change.then))).collect();
    let edit = |path: &Path, before, after, is_incidental| {
        let notes = Notes { is_incidental, ..Notes::default() };
        Record::Edit(Edit { path: path.into(), before, after, notes })
    };
    let absent = Entry::bare(Kind::Absent);
    let mut records = vec![Record::Call];
    for change in changes() {
        let is_incidental = change.notes.is_incidental;
        let mut before = vacated.remove(change.path.as_path()).unwrap_or(change.now);
        // A crash can leave the path empty, which must be a state that the journal knows.
        let is_emptied = is_removed_first(change) || before.kind == Kind::Skipped;
        if is_emptied && change.then.kind != Kind::Absent {
            records.push(edit(&change.path, before, absent, is_incidental));
            before = absent;
        }
        records.push(edit(&change.path, before, change.then, is_incidental));
    }
    records.extend(vacated.into_iter().map(|(place, moved)| edit(place, moved, absent, false)));
    records
}
