//! Recording which changes are one author's.

use crate::journal::Journal;
use crate::store::Store;
use crate::tracker::Tracker;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::{Arc, Mutex};
use yoke_sys::lock;
use yoke_transcript::Result;

/// Is told of each change just before its author makes it, and writes a [`Journal`] of them. Its
/// clones share that journal. Until it is [started](Self::start), it does nothing.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    tracker: Option<Tracker>,
    /// How many calls are running.
    calls: usize,
}

/// Stands for a running call. When the last one is dropped, the journal is brought up to date.
pub struct Recording(Recorder);

impl Recorder {
    /// Writes to this journal from now on. `base` is the snapshot that it starts from.
    pub fn start(&self, store: &Store<'_>, journal: Journal, base: &str) -> Result<()> {
        let mut shared = lock(&self.0);
        if shared.tracker.as_ref().is_none_or(|tracker| tracker.journal != journal) {
            shared.tracker = None;
            shared.tracker = Some(Tracker::open(store, journal, base)?);
        }
        Ok(())
    }

    /// The name of its journal, once it has been started.
    pub fn journal_name(&self) -> Option<String> {
        let shared = lock(&self.0);
        Some(shared.tracker.as_ref()?.journal.path.file_name()?.to_str()?.into())
    }

    /// Says that a call starts.
    pub fn begin_call(&self) -> Recording {
        report(self.settle());
        lock(&self.0).calls += 1;
        Recording(self.clone())
    }

    /// Writes what background jobs have changed since the last call, unless a call is running.
    pub fn settle(&self) -> Result<()> {
        let mut shared = lock(&self.0);
        let is_idle = shared.calls == 0;
        match &mut shared.tracker {
            Some(tracker) if is_idle => tracker.settle(true),
            _ => Ok(()),
        }
    }

    /// Saves a file that a tool is about to replace or delete, whatever its size and wherever it is.
    pub fn before_write(&self, file: &Path) -> Result<()> {
        lock(&self.0).tracker.as_mut().map_or(Ok(()), |tracker| tracker.before_write(file))
    }

    /// Saves a path that a command is about to make, change or remove. No link may be on the way to it.
    pub fn before_change(&self, path: &Path) {
        self.tell(|tracker| tracker.before_change(path));
    }

    /// Saves both ends of a rename that a command is about to make.
    pub fn before_move(&self, from: &Path, to: &Path) {
        self.tell(|tracker| tracker.before_move(from, to));
    }

    /// Says that anything may be about to change. What does until the call's end is recorded with
    /// the note that its author is unclear.
    pub fn before_any_change(&self) {
        self.tell(Tracker::before_any_change);
    }

    /// Saves a file that may be part of such a change, if a snapshot would skip it.
    pub fn before_possible_change(&self, file: &Path) {
        self.tell(|tracker| tracker.before_possible_change(file));
    }

    fn tell<E: Display>(&self, work: impl FnOnce(&mut Tracker) -> Result<(), E>) {
        if let Some(tracker) = &mut lock(&self.0).tracker {
            report(work(tracker));
        }
    }
}

/// A command goes on although its change cannot be recorded, since it may be the one that frees the
/// disk. The snapshot still covers it, and undo lists it among the changes that it leaves.
fn report(outcome: Result<(), impl Display>) {
    if let Err(error) = outcome {
        tracing::warn!("a change was not recorded: {error}");
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let mut shared = lock(&self.0.0);
        shared.calls -= 1;
        if shared.calls == 0
            && let Some(tracker) = &mut shared.tracker
        {
            report(tracker.settle(false));
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}
