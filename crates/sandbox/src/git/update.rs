//! A change to a real repository: what publishing applies, the journal keeps and undo inverts.
//!
//! Every part names the value that it replaces. A part whose value someone else has changed in the
//! meantime is a conflict, and is never applied.

use super::change::{Change, Changes};
use super::refs::{self, SYMBOLIC};
use super::{Git, config, index, layout};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use yoke_sys::{no_links, paths};
use yoke_transcript::{Error, ErrorKind, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;
/// An editor's `git status` holds the index's lock for moments. A lock that lasts is not waited for.
const LOCK_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    /// The repository's common directory.
    pub repository: PathBuf,
    pub refs: Changes,
    /// HEAD and its kin, by path.
    pub files: Changes,
    /// For each reflog in turn, the lines to take out and the lines to add at its end.
    pub reflogs: Vec<(String, Change)>,
    /// By the prefix of the work tree, and then by path.
    pub indexes: BTreeMap<String, Changes>,
    pub config: Changes,
    /// In the journal: whose commands made it.
    pub author: String,
}

/// One of git's files, with a character for each byte, since names in it need not be UTF-8.
pub fn read_file(path: &Path) -> Result<Option<String>> {
    // The folder of a deleted `a/b` can be where the file of `a` would be.
    if !path.symlink_metadata().is_ok_and(|about| !about.is_dir()) {
        return Ok(None);
    }
    let bytes =
        no_links::read(path, MAX_FILE_BYTES).map_err(|cause| Error::file("read", path, cause))?;
    Ok(Some(bytes.into_iter().map(char::from).collect()))
}

fn write_file(path: &Path, content: Option<&String>) -> Result<()> {
    remove_empty_folders(path);
    let written = match content {
        Some(text) => no_links::write(path, &Vec::from_iter(text.chars().map(|c| c as u8))),
        None if path.is_file() => no_links::remove(path),
        None => Ok(()),
    };
    written.map_err(|cause| Error::file("write", path, cause))
}

fn remove_empty_folders(path: &Path) {
    if path.symlink_metadata().is_ok_and(|about| about.is_dir()) {
        paths::entries(path).for_each(|entry| remove_empty_folders(&entry.path()));
        let _ = std::fs::remove_dir(path);
    }
}

/// Keeps the changes that can be applied to the `current` values, and returns the conflicts.
fn keep_applicable(changes: &mut Changes, current: impl Fn(&str) -> Option<String>) -> Changes {
    changes.retain(|key, change| current(key) != change.new);
    changes.extract_if(.., |key, change| current(key) != change.old).collect()
}

impl Update {
    pub fn is_empty(&self) -> bool {
        self.refs.is_empty()
            && self.files.is_empty()
            && self.reflogs.is_empty()
            && self.indexes.values().all(Changes::is_empty)
            && self.config.is_empty()
    }

    pub fn inverse(&self) -> Self {
        let invert = |(key, change): (&String, &Change)| (key.clone(), change.inverse());
        let invert_all = |changes: &Changes| changes.iter().map(invert).collect::<Changes>();
        let indexes =
            self.indexes.iter().map(|(tree, changes)| (tree.clone(), invert_all(changes)));
        Self {
            author: String::new(),
            repository: self.repository.clone(),
            refs: invert_all(&self.refs),
            files: invert_all(&self.files),
            reflogs: self.reflogs.iter().rev().map(|(log, change)| invert((log, change))).collect(),
            indexes: indexes.collect(),
            config: invert_all(&self.config),
        }
    }

    /// Takes out the deletion of the chosen refs and their reflogs, and says whether there was any.
    pub fn keep_refs(&mut self, is_chosen: impl Fn(&str) -> bool) -> bool {
        let kept: Changes = self
            .refs
            .extract_if(.., |name, change| change.new.is_none() && is_chosen(name))
            .collect();
        self.reflogs.retain(|(log, _)| !kept.contains_key(&log["logs/".len()..]));
        !kept.is_empty()
    }

    /// Drops what is applied already, and takes out and returns what conflicts.
    pub fn take_conflicts(&mut self, git: &Git<'_>) -> Result<Self> {
        let top = self.repository.clone();
        let mut conflicts = Self::default();
        if !self.refs.is_empty() {
            let current = refs::read(&top, &layout::list(&top)?)?;
            conflicts.refs = keep_applicable(&mut self.refs, |name| current.get(name).cloned());
        }
        let content = |path: &str| read_file(&top.join(path)).ok().flatten();
        conflicts.files = keep_applicable(&mut self.files, content);
        self.reflogs.retain(|(log, _)| !conflicts.refs.contains_key(&log["logs/".len()..]));
        for (prefix, changes) in self.indexes.iter_mut().filter(|(_, changes)| !changes.is_empty())
        {
            let listing = index::list(&git.at(&top.join(prefix)))?;
            let current = index::values(&listing, &changes.keys().map(String::as_str).collect());
            let taken = keep_applicable(changes, |path| current.get(path).cloned());
            conflicts.indexes.insert(prefix.clone(), taken);
        }
        if !self.config.is_empty() {
            let current = config::read_last_values(git, &top.join("config"))?;
            conflicts.config = keep_applicable(&mut self.config, |key| current.get(key).cloned());
        }
        Ok(conflicts)
    }

    /// Fails, as a passing fault, if another git holds a lock that the update needs.
    pub fn wait_for_locks(&self) -> Result<()> {
        let changed_indexes = self.indexes.iter().filter(|(_, changes)| !changes.is_empty());
        let mut files: Vec<String> =
            changed_indexes.map(|(tree, _)| format!("{tree}index")).collect();
        files.extend(self.refs.keys().chain(self.files.keys()).cloned());
        if !self.refs.is_empty() {
            files.extend(["HEAD".into(), "packed-refs".into()]);
        }
        if !self.config.is_empty() {
            files.push("config".into());
        }
        let start = Instant::now();
        for file in files {
            let lock = self.repository.join(format!("{file}.lock"));
            while paths::exists(&lock) {
                if start.elapsed() > LOCK_WAIT {
                    let message = format!("the repository is locked by {}", lock.display());
                    return Err(Error::new(ErrorKind::Transient { wait: None }, message)
                        .hint("if no git is running, the user can delete that file"));
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        Ok(())
    }

    /// Applies all of the update, or takes back whatever part of it went through.
    pub fn apply(&self, git: &Git<'_>) -> Result<()> {
        let reflogs = self.reflogs_before()?;
        let applied = self.write(git).and_then(|()| self.write_reflogs(reflogs.clone()));
        if applied.is_err() {
            let mut inverse = self.inverse();
            let _ = inverse.take_conflicts(git).and_then(|_| inverse.write(git));
            for (path, content) in &reflogs {
                let _ = write_file(&self.repository.join(path), content.as_ref());
            }
        }
        applied
    }

    /// The reflogs are read first, because `update-ref` adds lines of its own in place of git's.
    fn reflogs_before(&self) -> Result<BTreeMap<&str, Option<String>>> {
        let paths: BTreeSet<&str> = self.reflogs.iter().map(|(path, _)| path.as_str()).collect();
        paths.into_iter().map(|path| Ok((path, read_file(&self.repository.join(path))?))).collect()
    }

    fn write_reflogs<'a>(&'a self, mut logs: BTreeMap<&'a str, Option<String>>) -> Result<()> {
        for (path, change) in &self.reflogs {
            let log = logs.entry(path).or_default();
            *log = Some(change.apply_to_reflog(log.as_deref().unwrap_or_default()));
        }
        // Removals come first, since `a` may make way for `a/b`.
        let (empty, filled): (Vec<_>, Vec<_>) =
            logs.iter().partition(|(_, log)| log.as_ref().is_none_or(String::is_empty));
        for (path, _) in empty {
            write_file(&self.repository.join(path), None)?;
        }
        filled
            .iter()
            .try_for_each(|(path, log)| write_file(&self.repository.join(path), log.as_ref()))
    }

    fn write(&self, git: &Git<'_>) -> Result<()> {
        let top = &self.repository;
        for (prefix, changes) in self.indexes.iter().filter(|(_, changes)| !changes.is_empty()) {
            index::write(&git.at(&top.join(prefix)), &top.join(prefix).join("index"), changes)?;
        }
        self.write_refs(&git.at(top))?;
        for (path, change) in &self.files {
            write_file(&top.join(path), change.new.as_ref())?;
        }
        for (key, change) in &self.config {
            let arguments = match &change.new {
                Some(value) => vec!["config", "--local", "--replace-all", "--", key, value],
                None => vec!["config", "--local", "--unset-all", "--", key],
            };
            git.at(top).text(&arguments, &[])?;
        }
        Ok(())
    }

    fn write_refs(&self, git: &Git<'_>) -> Result<()> {
        let mut deletions = String::new();
        let mut updates = String::new();
        let mut symbolic = Vec::new();
        for (name, Change { old, new }) in &self.refs {
            let expected = old.as_deref().filter(|old| refs::is_object_id(old));
            let expected = expected.map(|id| format!(" {id}")).unwrap_or_default();
            match new.as_deref().map(|new| (new, new.strip_prefix(SYMBOLIC))) {
                None => deletions += &format!("delete {name}{expected}\n"),
                Some((_, Some(target))) => symbolic.push((name, target)),
                Some((id, None)) if old.is_none() => updates += &format!("create {name} {id}\n"),
                Some((id, None)) => updates += &format!("update {name} {id}{expected}\n"),
            }
        }
        // One transaction cannot both delete `a` and create `a/b`.
        for commands in [deletions, updates].iter().filter(|commands| !commands.is_empty()) {
            git.text(&["update-ref", "--no-deref", "-m", "yoke", "--stdin"], commands.as_bytes())?;
        }
        for (name, target) in symbolic {
            git.text(&["symbolic-ref", name, target], &[])?;
        }
        Ok(())
    }
}
