//! A repository's shadow, and bringing it up to date.
//!
//! Its folder holds `copy`, which is mounted over the real repository and which commands can change
//! at will, and `base`, the same files as they were at the last refresh. The difference between the
//! two is what commands did.

use super::layout::{self, Listing, Role};
use super::{Repository, config};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_sys::{Stamp, no_links, paths};
use yoke_sys::{now_ms, write_atomically};
use yoke_text::digest;
use yoke_transcript::{Error, Result};

/// Where a command sees the real repositories, read-only.
pub const REAL_REPOSITORIES: &str = "/dev/yoke/git";
/// A younger lock is taken to belong to a git that is at work.
pub const STALE_LOCK: Duration = Duration::from_secs(2);
const EXCLUDE: &str = "info/exclude";

/// What is known about a shadow between commands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The real files, as they were when they were last copied.
    pub real: Listing,
    /// The copies, as they were when they were last published or written.
    pub copy: Listing,
    /// What commands have set that is not published.
    pub private_config: BTreeMap<String, String>,
    /// Commands have changed something else that is not published, and that `git status` heeds.
    pub has_private_data: bool,
    /// The commits that a ref holds for a rebase in progress.
    pub autostashes: BTreeSet<String>,
    conversation: String,
    excluded: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Shadow {
    pub repository: Repository,
    folder: PathBuf,
}

impl Shadow {
    pub fn new(repository: Repository, shadows: &Path) -> Self {
        let name = digest(repository.common.as_os_str().as_encoded_bytes());
        Self { folder: shadows.join(&name[..12]), repository }
    }

    pub fn copy(&self) -> PathBuf {
        self.folder.join("copy")
    }

    pub fn base(&self) -> PathBuf {
        self.folder.join("base")
    }

    /// Where a command sees the real repository.
    pub fn real_inside(&self) -> PathBuf {
        Path::new(REAL_REPOSITORIES).join(self.folder.file_name().unwrap_or_default())
    }

    pub fn alternates(&self) -> String {
        format!("{}/objects\n", self.real_inside().display())
    }

    /// Whether the shadow knows something that the real repository does not, such as a rebase in
    /// progress. A command that only looks is otherwise shown the real one, which costs nothing.
    pub fn is_ahead(&self) -> bool {
        self.folder.join("ahead").exists()
    }

    pub fn set_ahead(&self, is_ahead: bool) {
        let marker = self.folder.join("ahead");
        let _ = if is_ahead { fs::write(marker, "") } else { fs::remove_file(marker) };
    }

    /// Runs `work` on the state, which no other thread or process has meanwhile.
    pub fn locked<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let lock = fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(self.folder.join("lock")))
            .and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(|cause| Error::file("lock", &self.folder, cause))?;
        let path = self.folder.join("state.json");
        let saved = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let before: State = saved.unwrap_or_default();
        let mut state = before.clone();
        let done = work(&mut state);
        if state != before {
            write_atomically(&path, &serde_json::to_vec(&state).map_err(Error::failed)?)?;
        }
        done
    }

    /// Empties the shadow, so that the next refresh builds it anew.
    pub fn reset(&self, state: &mut State) -> Result<()> {
        paths::remove(&self.base());
        for entry in self.removable_entries()? {
            no_links::remove(&entry)?;
        }
        *state = State { conversation: state.conversation.clone(), ..State::default() };
        self.set_ahead(false);
        Ok(())
    }

    /// The same, but its files are kept as a repository that can be fetched from. Returns where.
    pub fn set_aside(&self, state: &mut State) -> Result<PathBuf> {
        let aside = self.folder.join("set-aside").join(now_ms().to_string());
        paths::prune(&self.folder.join("set-aside"));
        fs::create_dir_all(&aside)?;
        for entry in self.removable_entries()? {
            let _ = fs::rename(&entry, aside.join(entry.file_name().unwrap_or_default()));
        }
        let objects = format!("{}/objects\n", self.repository.common.display());
        let _ = no_links::write(&aside.join("objects/info/alternates"), objects.as_bytes());
        self.reset(state).map(|()| aside)
    }

    /// The folder itself stays, and so does `modules`, because both are mounted.
    fn removable_entries(&self) -> io::Result<Vec<PathBuf>> {
        no_links::make_folder(&self.copy())?;
        fs::set_permissions(self.copy(), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        Ok(paths::entries(&self.copy())
            .map(|entry| entry.path())
            .filter(|path| !path.ends_with("modules"))
            .collect())
    }

    /// Drops the settings and hooks that an earlier conversation left in the shadow.
    pub fn begin_conversation(&self, state: &mut State, conversation: &str) -> Result<()> {
        if state.conversation != conversation {
            state.conversation = conversation.into();
            state.private_config.clear();
            if std::mem::take(&mut state.has_private_data) {
                // No real file has the stamp 0, so recording it makes each of these files look
                // changed, and the real one is copied over it.
                let is_private = |path: &&String| {
                    matches!(layout::role(path, &self.repository), Role::Index)
                        || layout::is_heeded(path)
                };
                state
                    .real
                    .extend(state.copy.keys().filter(is_private).map(|path| (path.clone(), 0)));
            }
            state.real.retain(|path, _| !path.starts_with("hooks"));
            if state.real.remove("config").is_some() {
                no_links::remove(&self.copy().join("hooks"))?;
            }
            state.copy.retain(|path, _| !path.starts_with("hooks"));
        }
        Ok(())
    }

    /// Copies what has changed in the real repository. Publish first: this replaces the shadow's
    /// refs. `excluded` are files that git is to overlook unless they are tracked.
    pub fn refresh(&self, state: &mut State, excluded: &[PathBuf]) -> Result<()> {
        if state.copy.is_empty() {
            self.create(state)?;
        }
        let common = &self.repository.common;
        let mut real = layout::list(common)?;
        real.retain(|path, _| !path.ends_with(".lock") || is_stale(&common.join(path)));
        let changed = layout::differences(&state.real, &real);
        let mut stale: BTreeSet<String> = changed.into_iter().cloned().collect();
        let role = |path: &str| layout::role(path, &self.repository);
        // The shadow may have packed its refs, so they are only right as a whole.
        if stale.iter().any(|path| role(path) == Role::Ref) {
            let all = real.keys().chain(state.copy.keys());
            stale.extend(all.filter(|path| role(path) == Role::Ref).cloned());
        }
        // A rebase cannot go on after someone else has moved HEAD. The ref of its autostash stays.
        if self
            .repository
            .worktrees
            .iter()
            .any(|tree| self.has_moved(&format!("{}HEAD", tree.prefix), &stale))
        {
            state.autostashes.clear();
            stale.extend(state.copy.keys().filter(|path| role(path) == Role::Operation).cloned());
        }
        if state.excluded != excluded {
            state.excluded = excluded.into();
            stale.insert(EXCLUDE.into());
        }
        // Removals come first, since `a` may make way for `a/b`.
        let (present, gone): (Vec<_>, Vec<_>) =
            stale.iter().partition(|path| real.contains_key(*path));
        for path in gone.into_iter().chain(present) {
            self.mirror(path, real.contains_key(path), state)
                .map_err(|cause| Error::file("copy", &common.join(path), cause))?;
        }
        state.real = real;
        Ok(())
    }

    fn create(&self, state: &mut State) -> Result<()> {
        self.reset(state)?;
        for folder in ["refs/heads", "refs/tags", "objects/pack", "hooks"] {
            no_links::make_folder(&self.copy().join(folder))?;
        }
        let alternates = self.copy().join("objects/info/alternates");
        // A relative path in the real list would start from where the sandbox shows that.
        let objects = self.repository.common.join("objects");
        let borrowed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        let relative = borrowed.lines().filter(|line| line.starts_with('.'));
        let more: String = relative
            .map(|line| format!("{}\n", paths::resolve(&objects.join(line)).display()))
            .collect();
        Ok(no_links::write(&alternates, (self.alternates() + &more).as_bytes())?)
    }

    fn has_moved(&self, head: &str, stale: &BTreeSet<String>) -> bool {
        let content = |top: &Path| no_links::read(&top.join(head), 4096).ok();
        stale.contains(head) && content(&self.repository.common) != content(&self.copy())
    }

    /// Makes one file of the shadow what the real one is.
    fn mirror(&self, path: &str, exists: bool, state: &mut State) -> io::Result<()> {
        let base = self.base().join(path);
        let copy = self.copy().join(path);
        let role = layout::role(path, &self.repository);
        // A job has changed the copy since it was published. The next publishing takes that up.
        if role.is_mirrored()
            && Stamp::at(&copy).is_some_and(|now| state.copy.get(path) != Some(&now.0))
            && !copy.is_dir()
        {
            return Ok(());
        }
        if role == Role::Index {
            no_links::remove(&base.with_extension("entries"))?;
        }
        let real = self.repository.common.join(path);
        // A link in place of a hook stays one. Any other stands for the file that it leads to.
        let real = if path.starts_with("hooks") { real } else { paths::resolve(&real) };
        if exists && paths::exists(&real) {
            for (from, to) in [(&real, &base), (&base, &copy)] {
                if to.is_dir() {
                    no_links::remove(to)?;
                }
                no_links::copy(from, to)?;
            }
        } else {
            for file in [&base, &copy] {
                remove_with_empty_folders(file, role == Role::Operation)?;
            }
        }
        let addition = match path {
            "config" => config::render(&state.private_config),
            EXCLUDE => self.exclusions(&state.excluded),
            _ => String::new(),
        };
        if !addition.is_empty() {
            let content = fs::read(&base).unwrap_or_default();
            no_links::write(&copy, &[&content[..], b"\n", addition.as_bytes()].concat())?;
        }
        match Stamp::at(&copy) {
            Some(stamp) => state.copy.insert(path.into(), stamp.0),
            None => state.copy.remove(path),
        };
        Ok(())
    }

    /// Lines for `info/exclude`. Git could neither stash nor clean a file that is mounted, and it
    /// would commit a secret's stand-in.
    fn exclusions(&self, excluded: &[PathBuf]) -> String {
        let trees = self.repository.worktrees.iter();
        let inside = trees.flat_map(|tree| {
            excluded.iter().filter_map(|path| path.strip_prefix(&tree.folder).ok())
        });
        let mut lines = String::new();
        for path in inside.filter_map(Path::to_str).filter(|path| !path.contains('\n')) {
            lines.push('/');
            for c in path.chars() {
                if "\\*?[ ".contains(c) {
                    lines.push('\\');
                }
                lines.push(c);
            }
            lines.push('\n');
        }
        lines
    }
}

pub fn is_stale(lock: &Path) -> bool {
    let modified = lock.symlink_metadata().and_then(|about| about.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE_LOCK))
}

/// Git takes an empty `rebase-merge` for a rebase in progress, so that goes with its last file.
pub fn remove_with_empty_folders(file: &Path, is_operation: bool) -> io::Result<()> {
    if file.symlink_metadata().is_ok_and(|about| !about.is_dir()) {
        no_links::remove(file)?;
    }
    match file.parent() {
        Some(folder)
            if is_operation && folder.is_dir() && paths::entries(folder).next().is_none() =>
        {
            no_links::remove(folder)
        }
        _ => Ok(()),
    }
}
