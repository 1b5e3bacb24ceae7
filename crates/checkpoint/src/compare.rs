//! Comparing the workspace with a snapshot, whoever changed it.

use crate::change::{Cause, Change, Left, Plan};
use crate::files;
use crate::manifest::{Entry, Kind, Manifest};
use crate::store::Store;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use yoke_transcript::Result;

impl Store<'_> {
    /// Saves the workspace as it is, and lists how it differs from the snapshot `ids[0]`. Later
    /// ids add the single files that were saved after it. Returns the new snapshot's id too.
    pub fn compare(&self, ids: &[&str]) -> Result<(String, Vec<Change>)> {
        let (now, plan) = self.differences(ids)?;
        Ok((self.save(&now)?, plan.changes))
    }

    /// How to take back everyone's changes since the same snapshots.
    pub fn plan_all(&self, ids: &[&str]) -> Result<Plan> {
        Ok(self.differences(ids)?.1)
    }

    /// The files that differ between two snapshots, each with the cause [`Cause::Others`].
    pub fn changed_between(&self, earlier: &str, later: &str) -> Result<Vec<Left>> {
        let earlier = self.load(earlier)?;
        let later = self.load(later)?;
        let is_changed = |path: &&OsString| {
            let [then, now] = [&earlier, &later].map(|side| entry_in(side, path));
            let is_saved = then.kind != Kind::Skipped && now.kind != Kind::Skipped;
            is_saved && (then.has_object() || now.has_object()) && !then.same_as(&now)
        };
        let paths: BTreeSet<&OsString> = earlier.keys().chain(later.keys()).collect();
        Ok(paths
            .into_iter()
            .filter(is_changed)
            .map(|path| Left::new(path, Cause::Others))
            .collect())
    }

    fn differences(&self, ids: &[&str]) -> Result<(Manifest, Plan)> {
        let mut target = Manifest::new();
        for id in ids {
            for (path, entry) in self.load(id)? {
                let known = target.entry(path).or_insert(entry);
                if known.kind == Kind::Skipped {
                    *known = entry;
                }
            }
        }
        // A snapshot from another machine has no stamps, which tell what need not be read again.
        // The stamps of this machine's latest snapshot are used in their place.
        let latest = if self.is_whole { Some(self.latest().1) } else { None };
        let scan = self.scan(latest.as_ref().unwrap_or(&target), Some(&target));
        let now = scan.run().map_err(|cause| self.cannot_save(cause))?;
        let moves = self.moves(&target, &now)?;
        let places: HashSet<&Path> =
            moves.iter().filter_map(|one| one.moved_to.as_deref()).collect();
        let mut plan = Plan::default();
        for path in target.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            let [then, now] = [&target, &now].map(|side| entry_in(side, path));
            if then.kind == Kind::Skipped
                || then.same_as(&now)
                || Path::new(path).ancestors().any(|part| places.contains(part))
            {
                continue;
            }
            if now.kind == Kind::Skipped {
                plan.left.push(Left::new(path, Cause::CannotBeSaved));
            } else {
                plan.changes.push(Change::new(path, then, now));
            }
        }
        plan.changes.extend(moves);
        plan.changes.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok((now, plan))
    }

    /// Skipped paths that were renamed. Deleting them as new would destroy the only copy.
    fn moves(&self, target: &Manifest, now: &Manifest) -> Result<Vec<Change>> {
        let look = |path: &OsString| files::look(&self.root().join(path));
        let identity_at = |path: &OsString| look(path).map(|about| files::identity(&about));
        let skipped = target.iter().filter(|(_, entry)| entry.kind == Kind::Skipped);
        let mut gone: HashMap<u64, &OsString> = skipped
            .filter(|(path, entry)| identity_at(path) != Some(entry.stamp))
            .map(|(path, entry)| (entry.stamp, path))
            .collect();
        let mut moves = Vec::new();
        for place in now.keys().filter(|path| !target.contains_key(*path)) {
            if gone.is_empty() {
                break;
            }
            let Some(path) = identity_at(place).and_then(|found| gone.remove(&found)) else {
                continue;
            };
            let in_its_place = match look(path) {
                Some(about) if about.len() > files::MAX_FILE_BYTES => files::skipped(&about),
                Some(about) => files::entry(&self.root().join(path), &about, None)?,
                None => Entry::bare(Kind::Absent),
            };
            let change = Change::new(path, target[path], in_its_place);
            moves.push(Change { moved_to: Some(place.into()), ..change });
        }
        Ok(moves)
    }
}

fn entry_in(manifest: &Manifest, path: &OsString) -> Entry {
    manifest.get(path).copied().unwrap_or(Entry::bare(Kind::Absent))
}
