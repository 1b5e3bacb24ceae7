//! Comparing the workspace with a snapshot, and going back to it.

use super::manifest::{Entry, Kind, Manifest};
use super::store::{Store, cannot_save};
use rustix::fs::{AtFlags, Mode};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;
use yoke_sys::no_links;
use yoke_transcript::{Error, Result};

/// One path that differs from a snapshot.
#[derive(Debug)]
pub struct Change {
    /// Relative to the workspace.
    pub path: PathBuf,
    then: Entry,
    now: Entry,
    /// A path that was not saved, because it is ignored, is now here.
    moved_to: Option<PathBuf>,
}

impl Change {
    /// `added`, `deleted` or `changed`, since the snapshot.
    pub fn verb(&self) -> &'static str {
        match (self.then.kind, self.now.kind) {
            (Kind::Absent, _) => "added",
            (_, Kind::Absent) => "deleted",
            _ => "changed",
        }
    }

    /// Whether it is more than a folder that came or went.
    pub fn is_file(&self) -> bool {
        self.then.has_object() || self.now.has_object() || self.moved_to.is_some()
    }
}

impl Store<'_> {
    /// Saves the workspace as it is, and lists how it differs from the snapshot `ids[0]`. Later
    /// ids add the single files that were saved after it. Returns the new snapshot's id too.
    pub fn compare(&self, ids: &[&str]) -> Result<(String, Vec<Change>)> {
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
        let now = self
            .scan(latest.as_ref().unwrap_or(&target), Some(&target))
            .run()
            .map_err(cannot_save)?;
        let paths: BTreeSet<_> = target.keys().chain(now.keys()).collect();
        let moves = self.moves(&target, &now);
        let is_moved = |path: &&std::ffi::OsString| {
            moves
                .iter()
                .flat_map(|change| &change.moved_to)
                .any(|place| std::path::Path::new(path).starts_with(place))
        };
        let changes = paths.into_iter().filter(|path| !is_moved(path)).filter_map(|path| {
            let [then, now] = [&target, &now]
                .map(|side| side.get(path).copied().unwrap_or(Entry::bare(Kind::Absent)));
            // What is skipped now and was saved then has become unreadable, and is put back.
            let is_left_alone = then.kind == Kind::Skipped
                || (now.kind == Kind::Skipped && then.kind == Kind::Absent);
            if is_left_alone || then.same_as(&now) {
                return None;
            }
            Some(Change { path: path.into(), then, now, moved_to: None })
        });
        let changes: Vec<Change> = changes.collect();
        Ok((self.save(&now)?, moves.into_iter().chain(changes).collect()))
    }

    /// Ignored paths that were renamed. Deleting them as new would destroy the only copy.
    fn moves(&self, target: &Manifest, now: &Manifest) -> Vec<Change> {
        let about = |path: &std::ffi::OsString| self.workspace.root().join(path).symlink_metadata();
        let gone: Vec<_> = target
            .iter()
            .filter(|(path, entry)| entry.kind == Kind::Skipped && about(path).is_err())
            .collect();
        let new = now.keys().filter(|path| !gone.is_empty() && !target.contains_key(*path));
        let found = new.filter_map(|place| {
            let identity = super::scan::identity(&about(place).ok()?);
            let (path, &then) = *gone.iter().find(|(_, entry)| entry.stamp == identity)?;
            Some(Change {
                path: path.into(),
                then,
                now: Entry::bare(Kind::Absent),
                moved_to: Some(place.into()),
            })
        });
        found.collect()
    }

    fn move_back(&self, change: &Change) -> io::Result<()> {
        let Some(place) = &change.moved_to else { return Ok(()) };
        let from = self.workspace.root().join(place);
        let to = self.workspace.root().join(&change.path);
        let (from_folder, from_name) = no_links::parent(&from, false)?;
        let (to_folder, to_name) = no_links::parent(&to, true)?;
        Ok(rustix::fs::renameat(from_folder, from_name, to_folder, to_name)?)
    }

    /// Takes the changes back. No link is followed, since the model may have planted one.
    pub fn revert(&self, changes: &[Change]) -> Result<()> {
        let failed = |change: &Change, cause| Error::file("restore", &change.path, cause);
        for change in changes.iter().filter(|change| change.then.has_object()) {
            self.object(&change.then).map_err(|cause| failed(change, cause))?;
        }
        changes
            .iter()
            .try_for_each(|change| self.move_back(change).map_err(|cause| failed(change, cause)))?;
        for change in changes
            .iter()
            .rev()
            .filter(|change| ![Kind::Absent, change.then.kind].contains(&change.now.kind))
        {
            self.remove(change).map_err(|cause| failed(change, cause))?;
        }
        changes
            .iter()
            .try_for_each(|change| self.put_back(change).map_err(|cause| failed(change, cause)))
    }

    fn remove(&self, change: &Change) -> io::Result<()> {
        let path = self.workspace.root().join(&change.path);
        let (folder, name) = no_links::parent(&path, false)?;
        let flags =
            if change.now.kind == Kind::Folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        match rustix::fs::unlinkat(folder, name, flags) {
            // Ignored files are never deleted, so their folder stays. So does an unreadable one.
            Err(
                rustix::io::Errno::NOTEMPTY | rustix::io::Errno::ISDIR | rustix::io::Errno::NOENT,
            ) => Ok(()),
            other => Ok(other?),
        }
    }

    fn put_back(&self, change: &Change) -> io::Result<()> {
        let path = self.workspace.root().join(&change.path);
        let then = &change.then;
        match then.kind {
            Kind::File => no_links::replace(&path, Some(then.mode), |file| {
                file.write_all(&self.object(then)?)
            }),
            Kind::Link => {
                let (folder, name) = no_links::parent(&path, true)?;
                let _ = rustix::fs::unlinkat(&folder, name, AtFlags::empty());
                Ok(rustix::fs::symlinkat(self.object(then)?, folder, name)?)
            }
            Kind::Folder => {
                no_links::parent(&path.join("inside"), true)?;
                let (folder, name) = no_links::parent(&path, false)?;
                Ok(rustix::fs::chmodat(
                    folder,
                    name,
                    Mode::from_raw_mode((then.mode | 0o700) as _),
                    AtFlags::empty(),
                )?)
            }
            Kind::Skipped | Kind::Absent => Ok(()),
        }
    }

    /// The change as a unified diff.
    pub fn diff(&self, change: &Change) -> Result<String> {
        let content = |entry: &Entry| -> io::Result<Option<Vec<u8>>> {
            if entry.has_object() { self.object(entry).map(Some) } else { Ok(None) }
        };
        let then = content(&change.then)?;
        let now = content(&change.now)?;
        let name = change.path.to_string_lossy();
        if let Some(place) = &change.moved_to {
            return Ok(format!("{name} is now at {}\n", place.display()));
        } else if then == now && change.is_file() {
            return Ok(format!(
                "{name}: mode {:o} is now {:o}\n",
                change.then.mode, change.now.mode
            ));
        }
        Ok(unified_diff(&name, then.as_deref(), now.as_deref()))
    }
}

/// A unified diff of a file that may be absent on either side.
pub fn unified_diff(name: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    if before == after {
        return String::new();
    } else if before.iter().chain(&after).any(|content| content.contains(&0)) {
        return format!("Binary file {name} differs\n");
    }
    let label = |side: &str, content: Option<&[u8]>| {
        content.map_or("/dev/null".into(), |_| format!("{side}/{name}"))
    };
    let [old, new] =
        [before, after].map(|content| String::from_utf8_lossy(content.unwrap_or_default()));
    // `diff_lines` would also end a line at a lone carriage return.
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .newline_terminated(true)
        .diff_slices(&old[..], &new[..]);
    format!("--- {}\n+++ {}\n{}", label("a", before), label("b", after), diff.unified_diff())
}
