//! What commands have changed in real repositories, in order, so that undo can take it back.
//!
//! Entry `N` is `N.json`, an [`Update`], written before it is applied. `N.pack` holds the objects
//! that the update leaves unreachable, which the user's `git gc` would otherwise delete for good.
//! `N.open` is there while the entry of an undo is being applied.

use super::change::Changes;
use super::update::Update;
use super::{Git, index, objects, refs};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use yoke_sys::paths;
use yoke_transcript::{Error, ErrorKind, Result};

/// What an undo did to the repositories.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Undone {
    /// What was put back, in words.
    pub restored: Vec<String>,
    /// What was left as it is, and why.
    pub left: Vec<String>,
}

pub struct Journal {
    pub folder: PathBuf,
    /// New entries are put down to this name.
    pub author: String,
}

impl Journal {
    /// The number of the latest entry; 0 if there is none.
    pub fn position(&self) -> u64 {
        self.numbers().last().copied().unwrap_or(0)
    }

    fn numbers(&self) -> BTreeSet<u64> {
        let number = |name: &str| name.strip_suffix(".json")?.parse().ok();
        paths::entries(&self.folder)
            .filter_map(|entry| number(entry.file_name().to_str()?))
            .collect()
    }

    fn file(&self, number: u64, extension: &str) -> PathBuf {
        self.folder.join(format!("{number}.{extension}"))
    }

    /// Records an update, and applies it.
    pub fn apply(&self, update: &Update, git: &Git<'_>) -> Result<()> {
        if update.is_empty() {
            return Ok(());
        }
        let number = self.append(update).map_err(|cause| {
            let error = Error::file("write", &self.folder, cause)
                .hint("the user must make that folder writable");
            error.with_kind(ErrorKind::Transient { wait: None })
        })?;
        // Without the pack, undo still works until the user's `git gc` prunes those objects.
        let _ = self.save_objects(number, update, git);
        let applied = update.apply(git);
        if applied.is_err() {
            paths::remove(&self.file(number, "json"));
            paths::remove(&self.file(number, "pack"));
        }
        applied
    }

    fn append(&self, update: &Update) -> io::Result<u64> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        let entry = Update { author: self.author.clone(), ..update.clone() };
        file.write_all(&serde_json::to_vec(&entry)?)?;
        file.as_file().sync_data()?;
        let mut number = self.position() + 1;
        loop {
            match file.persist_noclobber(self.file(number, "json")) {
                Ok(_) => return Ok(number),
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    file = taken.file
                }
                Err(failure) => return Err(failure.error),
            }
            number += 1;
        }
    }

    fn save_objects(&self, number: u64, update: &Update, git: &Git<'_>) -> Result<()> {
        let git = git.at(&update.repository);
        let old = named_objects(update);
        if old.is_empty() {
            return Ok(());
        }
        // A reflog can name a commit that is gone, which would fail the whole pack.
        let ids: String = old.iter().map(|id| format!("{id}\n")).collect();
        let found = git.text(&["cat-file", "--batch-check=%(objectname)"], ids.as_bytes())?;
        let mut revisions: String =
            found.lines().filter(|id| refs::is_object_id(id)).map(|id| format!("{id}\n")).collect();
        let top = &update.repository;
        let mut staying = refs::read(top, &super::layout::list(top)?)?;
        for (name, change) in &update.refs {
            staying.insert(name.clone(), change.new.clone().unwrap_or_default());
        }
        let tips: BTreeSet<&String> =
            staying.values().filter(|id| refs::is_object_id(id)).collect();
        revisions.extend(tips.iter().map(|id| format!("^{id}\n")));
        let arguments =
            ["pack-objects", "--revs", "--missing=allow-any", "--stdout", "--quiet", "--window=0"];
        let mut pack = git.file(&arguments, revisions.as_bytes())?;
        if objects::count(&mut pack)? == 0 {
            return Ok(());
        }
        // The pack gets its name only when it is whole, since half of one would stop an undo.
        let mut copy = tempfile::NamedTempFile::new_in(&self.folder)?;
        io::copy(&mut pack, copy.as_file_mut())?;
        copy.as_file().sync_data()?;
        copy.persist(self.file(number, "pack")).map_err(io::Error::from)?;
        Ok(())
    }

    /// Gives the repository back the objects that an entry left unreachable.
    fn restore_objects(&self, number: u64, git: &Git<'_>) -> Result<()> {
        let path = self.file(number, "pack");
        let Ok(pack) = File::open(&path) else { return Ok(()) };
        objects::store(git, pack, false).map_err(|cause| {
            cause.about(format!("cannot restore git's objects from {}", path.display())).hint(
                "the repository is as it was. If that file is damaged, delete it and undo again; \
                 it is needed only after `git gc`",
            )
        })
    }

    /// The entries after `position` that one of `authors` made; with none named, all of them.
    fn entries(&self, position: u64, authors: &[&str]) -> Result<Vec<(u64, Update)>> {
        let mut entries = Vec::new();
        for &number in self.numbers().range(position + 1..) {
            let path = self.file(number, "json");
            let bytes = fs::read(&path).map_err(|cause| Error::file("read", &path, cause))?;
            let update: Update = serde_json::from_slice(&bytes).map_err(|cause| {
                Error::failed(format!("{} is damaged: {cause}", path.display()))
                    .hint("delete it to undo the rest; `git reflog` shows what it did")
            })?;
            if authors.is_empty() || authors.contains(&update.author.as_str()) {
                entries.push((number, update));
            }
        }
        Ok(entries)
    }

    /// An entry that cannot be read counts, so that undo gets to name it.
    pub fn has_changes(&self, position: u64, authors: &[&str]) -> bool {
        !self.entries(position, authors).is_ok_and(|entries| entries.is_empty())
    }

    /// Takes those entries back. That is an entry too, so it can be taken back.
    pub fn undo(&self, position: u64, authors: &[&str], git: &Git<'_>) -> Result<Undone> {
        self.finish_last_undo(git)?;
        let mut histories = BTreeMap::<PathBuf, History>::new();
        for (number, update) in self.entries(position, authors)? {
            histories.entry(update.repository.clone()).or_default().add(number, update);
        }
        histories.retain(|repository, _| repository.join("HEAD").exists());
        histories.values().try_for_each(|history| history.whole.wait_for_locks())?;
        let mut undone = Undone::default();
        for history in histories.values() {
            self.undo_in_one(history, git, &mut undone)?;
        }
        Ok(undone)
    }

    /// Applies the rest of an undo that was killed. The journal has all of it, so it would pass for done.
    fn finish_last_undo(&self, git: &Git<'_>) -> Result<()> {
        let last = self.position();
        let mark = self.file(last, "open");
        if last == 0 || !mark.exists() {
            return Ok(());
        }
        for (_, mut update) in self.entries(last - 1, &[])? {
            if update.repository.join("HEAD").exists() {
                update.wait_for_locks()?;
                update.take_conflicts(git)?;
                update.apply(git)?;
            }
        }
        paths::remove(&mark);
        Ok(())
    }

    fn undo_in_one(&self, history: &History, git: &Git<'_>, undone: &mut Undone) -> Result<()> {
        let mut inverse = history.whole.inverse();
        let conflicts = inverse.take_conflicts(git)?;
        let place = inverse.repository.display();
        // Editors fetch in the background, so a remote-tracking branch that has moved does not mean
        // that someone has done work that an undo could lose.
        let is_work = |name: &&String| {
            is_head(name) || (name.starts_with("refs/") && !name.starts_with("refs/remotes/"))
        };
        let others =
            conflicts.refs.keys().chain(conflicts.files.keys()).chain(&history.interleaved);
        if let Some(name) = others.into_iter().find(is_work) {
            undone.left.push(format!(
                "{place} is left as it is, since someone else has also moved {name}; `git reflog` shows the earlier states"
            ));
            return Ok(());
        }
        for &number in &history.numbers {
            self.restore_objects(number, &git.at(&inverse.repository))?;
        }
        let mark = self.file(self.position() + 1, "open");
        File::create(&mark).map_err(|cause| Error::file("write", &mark, cause))?;
        let applied = self.apply(&inverse, git);
        paths::remove(&mark);
        applied?;
        let heads = inverse.files.keys().filter(|name| is_head(name));
        let mut names: Vec<&str> = heads.chain(inverse.refs.keys()).map(String::as_str).collect();
        if inverse.indexes.values().any(|changes| !changes.is_empty()) {
            names.push("the index");
        }
        if !names.is_empty() {
            let names = yoke_text::clip(&names.join(", "), 300).into_owned();
            undone.restored.push(format!("{names} in {place}"));
        }
        let restaged = conflicts.indexes.values().flat_map(Changes::keys);
        undone
            .left
            .extend(restaged.map(|path| format!("{path} stays staged as someone else left it")));
        Ok(())
    }
}

fn is_head(path: &str) -> bool {
    super::layout::split_worktree(path).1 == "HEAD"
}

/// The objects that the replaced values name.
fn named_objects(update: &Update) -> BTreeSet<&str> {
    let values = update.refs.values().chain(update.files.values());
    let mut ids: BTreeSet<&str> =
        values.filter_map(|change| Some(change.old.as_ref()?.trim())).collect();
    let lines =
        update.reflogs.iter().flat_map(|(_, change)| &change.old).flat_map(|log| log.lines());
    ids.extend(lines.filter_map(|line| line.split(' ').nth(1)));
    let staged = update.indexes.values().flat_map(Changes::values);
    let entries = staged.flat_map(|change| index::entries(change.old.as_ref()));
    ids.extend(entries.filter(|entry| !entry.is_gitlink()).map(|entry| entry.id));
    ids.retain(|id| refs::is_object_id(id));
    ids
}

/// The entries of one repository, as one update.
#[derive(Default)]
struct History {
    numbers: Vec<u64>,
    whole: Update,
    /// What someone else changed between two entries.
    interleaved: Vec<String>,
    values: Values,
}

/// Each key with each value that an entry has named for it.
type Values = BTreeSet<(String, Option<String>)>;

impl History {
    fn add(&mut self, number: u64, later: Update) {
        self.numbers.push(number);
        let whole = &mut self.whole;
        whole.repository = later.repository;
        self.interleaved.extend(chain(&mut whole.refs, later.refs, &mut self.values));
        self.interleaved.extend(chain(&mut whole.files, later.files, &mut self.values));
        chain(&mut whole.config, later.config, &mut self.values);
        whole.reflogs.extend(later.reflogs);
        for (prefix, changes) in later.indexes {
            chain(whole.indexes.entry(prefix).or_default(), changes, &mut self.values);
        }
    }
}

/// Adds later changes, and returns the keys to which someone else has given a value in between.
/// Such a key goes back only to that value. An earlier value of the journal's own is nobody
/// else's: an entry whose process was killed may never have been applied.
fn chain(earlier: &mut Changes, later: Changes, values: &mut Values) -> Vec<String> {
    let mut interleaved = Vec::new();
    for (key, change) in later {
        let is_foreign = values.insert((key.clone(), change.old.clone()));
        values.insert((key.clone(), change.new.clone()));
        let Some(known) = earlier.get_mut(&key) else {
            earlier.insert(key, change);
            continue;
        };
        if is_foreign {
            known.old = change.old;
            interleaved.push(key);
        }
        known.new = change.new;
    }
    interleaved
}
