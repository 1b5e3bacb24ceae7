//! Working out how to take back the edits of journals, and nothing else.

use crate::change::{Cause, Change, Left, Notes, Plan};
use crate::files::{self, MAX_FILE_BYTES};
use crate::journal::{Edit, Journal, Record};
use crate::last_copies;
use crate::manifest::{Entry, Kind};
use crate::store::Store;
use crate::touches::Touches;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use yoke_transcript::Result;

/// The records of journals, by path.
#[derive(Default)]
struct History {
    edits: BTreeMap<OsString, Vec<Edit>>,
    /// The same edits, by call.
    calls: Vec<Vec<Edit>>,
    untracked: BTreeSet<(OsString, Cause)>,
}

impl Store<'_> {
    /// How to take back the edits of these journals, which are in order, and keep all else.
    pub fn plan(&self, journals: &[Journal]) -> Result<Plan> {
        self.plan_by(journals, |change, edits| self.unwind(change, edits))
    }

    /// How to put each path that the journals name back as it was, whoever else has changed it.
    pub fn plan_by_force(&self, journals: &[Journal]) -> Result<Plan> {
        self.plan_by(journals, |change, edits| (Change { then: edits[0].before, ..change }, false))
    }

    /// `unwind` gives a change its `then`, and says whether there is a conflict.
    fn plan_by(
        &self,
        journals: &[Journal],
        unwind: impl Fn(Change, &[Edit]) -> (Change, bool),
    ) -> Result<Plan> {
        let history = self.history(journals)?;
        let entries = history.edits.values().flatten().flat_map(|edit| [edit.before, edit.after]);
        let unsaved: HashSet<u64> =
            entries.filter(|entry| entry.kind == Kind::Skipped).map(|entry| entry.stamp).collect();
        let mut plan = Plan::default();
        for (path, edits) in &history.edits {
            let whole = self.root().join(path);
            let mut now = match files::look(&whole) {
                None => Entry::bare(Kind::Absent),
                Some(about) if unsaved.contains(&files::identity(&about)) => files::skipped(&about),
                Some(about) if about.len() > MAX_FILE_BYTES => files::skipped(&about),
                Some(about) => files::entry(&whole, &about, None)?,
            };
            // Someone has filled in an `.env` file that the journals' author made.
            let is_known =
                edits.iter().any(|edit| edit.after.same_as(&now) || edit.before.same_as(&now));
            if now.has_object()
                && !is_known
                && files::is_env_file(&whole)
                && self.workspace.is_secret(&whole)
            {
                now = Entry::skipped(0);
            }
            let notes = Notes {
                is_unclear: edits.iter().any(|edit| edit.notes.is_unclear),
                is_incidental: edits.iter().all(|edit| edit.notes.is_incidental),
            };
            let (change, has_conflict) =
                unwind(Change { notes, ..Change::new(path, now, now) }, edits);
            if has_conflict {
                plan.left.push(Left::new(path, Cause::Conflict));
            }
            if !change.then.same_as(&now) {
                plan.changes.push(change);
            }
        }
        pair_moves(&mut plan);
        last_copies::keep(&mut plan, &history.calls);
        plan.left.extend(history.untracked.into_iter().map(|(path, cause)| Left::new(path, cause)));
        Ok(plan)
    }

    /// The same for showing: a file that cannot go back is given as the journals' own edits of it.
    pub fn plan_for_diff(&self, journals: &[Journal]) -> Result<Plan> {
        let mut plan = self.plan(journals)?;
        let history = self.history(journals)?;
        for left in plan.left.iter().filter(|left| left.cause == Cause::Conflict) {
            let edits = history.edits.get(left.path.as_os_str()).map_or(&[][..], Vec::as_slice);
            plan.changes.retain(|change| change.path != left.path);
            for run in edits.chunk_by(follows) {
                let after = run[run.len() - 1].after;
                let change = Change::new(&left.path, run[0].before, after);
                plan.changes.push(Change { notes: run[0].notes, ..change });
            }
        }
        plan.changes.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(plan)
    }

    /// The files that these journals have changed in the end, other than in passing.
    pub fn files_in(&self, journals: &[Journal]) -> Result<Vec<PathBuf>> {
        let is_changed = |run: &[Edit]| {
            !run[0].before.same_as(&run[run.len() - 1].after)
                && run.iter().any(|edit| !edit.notes.is_incidental)
        };
        let mut files = Vec::new();
        for (path, edits) in self.history(journals)?.edits {
            if edits.chunk_by(follows).any(is_changed) {
                files.push(path.into());
            }
        }
        Ok(files)
    }

    /// Whether the journals' edits alone have taken a file from the content with the SHA-256
    /// `from` to that with `to`.
    pub fn leads(&self, journals: &[Journal], file: &Path, from: &str, to: &str) -> Result<bool> {
        let path = file.strip_prefix(self.root()).unwrap_or(file);
        let mut edits = Vec::new();
        for journal in journals {
            for record in journal.records()? {
                if let Record::Edit(edit) = record
                    && edit.path == path.as_os_str()
                {
                    edits.push(edit);
                }
            }
        }
        let Some(run) = edits.chunk_by(follows).next_back() else { return Ok(false) };
        let mut certain = run.iter().rev().take_while(|edit| !edit.notes.is_unclear);
        Ok(hex::encode(run[run.len() - 1].after.object) == to
            && certain.any(|edit| hex::encode(edit.before.object) == from))
    }

    fn history(&self, journals: &[Journal]) -> Result<History> {
        let mut history = History::default();
        for journal in journals {
            let still_open = Touches::open_in(journal)?.complete(self, true)?;
            for record in journal.records()?.into_iter().chain(still_open) {
                match record {
                    Record::Call => history.calls.push(Vec::new()),
                    Record::Edit(edit) => {
                        if let Some(call) = history.calls.last_mut() {
                            call.push(edit.clone());
                        }
                        history.edits.entry(edit.path.clone()).or_default().push(edit);
                    }
                    Record::Ignored(path) => drop(history.untracked.insert((path, Cause::Ignored))),
                    Record::NeverSaved(path) => {
                        history.untracked.insert((path, Cause::NeverSaved));
                    }
                    Record::Before(..) | Record::Snapshot(_) | Record::Finished => {}
                }
            }
        }
        Ok(history)
    }

    /// Takes `change.then` back through the edits of its path, latest first, and says whether it
    /// had to stop at one that cannot be merged with someone else's.
    fn unwind(&self, mut change: Change, mut edits: &[Edit]) -> (Change, bool) {
        while let [earlier @ .., last] = edits {
            if change.then.same_as(&last.after) {
                change.then = last.before;
                edits = earlier;
                continue;
            }
            let run = edits.chunk_by(follows).next_back().unwrap_or(edits);
            let run_start = edits.len() - run.len();
            // The last edits may have been taken back already, or planned by a restore that was killed.
            let undone = run.iter().rposition(|edit| edit.before.same_as(&change.then));
            edits = &edits[..run_start + undone.unwrap_or(0)];
            let before = run[0].before;
            if undone.is_some() || before.same_as(&last.after) {
                continue;
            }
            let Some(merged) = self.merge(&change, last.after, before) else {
                return (change, true);
            };
            change.then = merged;
            change.is_merged = true;
        }
        (change, false)
    }
}

/// Whether nobody else changed the path between two edits.
fn follows(earlier: &Edit, later: &Edit) -> bool {
    earlier.after.same_as(&later.before)
}

/// What was never saved can go back only by being moved. Any other change to it is left.
fn pair_moves(plan: &mut Plan) {
    let is_unsaved = |entry: &Entry| entry.kind == Kind::Skipped;
    let misplaced = plan.changes.iter().filter(|change| is_unsaved(&change.now));
    let mut places: HashMap<u64, PathBuf> =
        misplaced.map(|change| (change.now.stamp, change.path.clone())).collect();
    for change in plan.changes.iter_mut().filter(|change| is_unsaved(&change.then)) {
        change.moved_to = places.remove(&change.then.stamp);
    }
    let vacated: HashSet<PathBuf> =
        plan.changes.iter().filter_map(|change| change.moved_to.clone()).collect();
    for change in std::mem::take(&mut plan.changes) {
        let is_vacated = vacated.contains(&change.path);
        if is_unsaved(&change.then) && change.moved_to.is_none() {
            plan.left.push(Left::new(change.path, Cause::NeverSaved));
        } else if is_unsaved(&change.now) && !is_vacated && change.moved_to.is_none() {
            plan.left.push(Left::new(change.path, Cause::CannotBeSaved));
        } else if !is_vacated {
            plan.changes.push(change);
        } else if change.then.kind != Kind::Absent {
            plan.changes.push(Change { now: Entry::bare(Kind::Absent), ..change });
        }
    }
}
