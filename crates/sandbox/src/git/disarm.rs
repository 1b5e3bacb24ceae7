//! Taking the code out of a repository that a command made or changed where no shadow stood.
//!
//! No mount can forbid a new name, so `git init` and `git clone` work as they do anywhere. Whatever
//! in the result could start a program is then moved out of the workspace, and nothing is deleted.

use super::repository::path_in;
use super::shadow::REAL_REPOSITORIES;
use super::{Git, config};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use yoke_sys::now_ms;
use yoke_sys::{Stamp, no_links, paths};
use yoke_text::clip;
use yoke_transcript::{Error, Result};

const TODO_LISTS: [&str; 2] = ["rebase-merge/git-rebase-todo", "sequencer/todo"];
/// Files that are armed whatever they hold.
const ALWAYS_ARMED: [&str; 2] = ["config.worktree", "rebase-merge/strategy"];

pub struct Disarmer<'a> {
    /// Without git, a config cannot be read, so all of it goes.
    pub git: Option<&'a Git<'a>>,
    /// Where what is taken out goes.
    pub quarantine: PathBuf,
    /// Whether a repository may name this folder as its work tree.
    pub is_in_workspace: &'a dyn Fn(&Path) -> bool,
    /// The real objects behind each path at which a command sees them.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
}

impl Disarmer<'_> {
    /// A hash that changes with anything in a repository's folder that could start a program.
    pub fn fingerprint(folder: &Path) -> u64 {
        let mut hasher = DefaultHasher::new();
        let watched = ["config", "commondir", "hooks", "objects/info/alternates"];
        for name in watched.iter().chain(&ALWAYS_ARMED).chain(&TODO_LISTS) {
            Stamp::at(&folder.join(name)).map(|stamp| stamp.0).hash(&mut hasher);
        }
        let hooks =
            paths::entries(&folder.join("hooks")).filter_map(|hook| Stamp::at(&hook.path()));
        hooks.fold(0, |sum: u64, stamp| sum.wrapping_add(stamp.0)).hash(&mut hasher);
        path_in(&folder.join("commondir"), "").hash(&mut hasher);
        hasher.finish()
    }

    /// Disarms the repository whose folder this is, and says what was taken out. `is_checked` says
    /// whether a `commondir` file may lead to a folder.
    pub fn disarm(
        &self,
        folder: &Path,
        is_checked: &dyn Fn(&Path) -> bool,
    ) -> Result<Option<String>> {
        self.disarm_for(folder, folder, is_checked)
    }

    /// `home` is where the folder will be, from which its relative paths start.
    fn disarm_for(
        &self,
        folder: &Path,
        home: &Path,
        is_checked: &dyn Fn(&Path) -> bool,
    ) -> Result<Option<String>> {
        let mut armed: Vec<PathBuf> = ALWAYS_ARMED.iter().map(PathBuf::from).collect();
        if !path_in(&folder.join("commondir"), "").is_some_and(|common| is_checked(&common)) {
            armed.push("commondir".into());
        }
        for name in ["hooks", "rebase-merge", "sequencer"] {
            if folder.join(name).is_symlink() {
                armed.insert(0, name.into());
            }
        }
        // A folder that cannot be listed can still have its files run.
        let hooks = folder.join("hooks");
        if std::fs::read_dir(&hooks).is_err() {
            armed.push("hooks".into());
        }
        let names = paths::entries(&hooks).map(|hook| Path::new("hooks").join(hook.file_name()));
        armed.extend(names.filter(|hook| hook.extension().is_none_or(|ending| ending != "sample")));
        armed.extend(
            TODO_LISTS.iter().filter(|list| runs_programs(&folder.join(list))).map(PathBuf::from),
        );
        let mut taken = Vec::new();
        for name in armed {
            if paths::exists(&folder.join(&name)) {
                self.set_aside(&folder.join(&name))?;
                taken.push(name.display().to_string());
            }
        }
        taken.extend(self.disarm_config(folder, home)?);
        self.mend_alternates(folder)?;
        if taken.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "the user's git could run code from {}, so this was moved to {}: {}",
            home.display(),
            self.quarantine.display(),
            clip(&taken.join(", "), 300)
        )))
    }

    fn disarm_config(&self, folder: &Path, home: &Path) -> Result<Vec<String>> {
        let file = folder.join("config");
        if !paths::exists(&file) {
            return Ok(Vec::new());
        }
        let Some(entries) = self.git.and_then(|git| config::read(git, &file).ok()) else {
            self.set_aside(&file)?;
            return Ok(vec!["config".into()]);
        };
        let (kept, dropped): (Vec<_>, Vec<_>) = entries.iter().partition(|(key, value)| {
            config::is_harmless(key, value)
                || (key == "core.worktree"
                    && (self.is_in_workspace)(&paths::resolve(&home.join(value))))
        });
        if !dropped.is_empty() {
            self.set_aside(&file)?;
            let text = config::render(kept.iter().map(|(key, value)| (key, value)));
            no_links::write(&file, text.as_bytes())?;
        }
        Ok(dropped.iter().map(|(key, _)| key.clone()).collect())
    }

    /// A local clone of a shadow borrows objects from a path that exists only in the sandbox.
    fn mend_alternates(&self, folder: &Path) -> Result<()> {
        let file = folder.join("objects/info/alternates");
        let content = no_links::read(&file, 1 << 16).unwrap_or_default();
        let mut text = String::from_utf8_lossy(&content).into_owned();
        if text.contains(REAL_REPOSITORIES) {
            for (inside, real) in &self.borrowed {
                text = text.replace(&*inside.to_string_lossy(), &real.to_string_lossy());
            }
            no_links::write(&file, text.as_bytes())?;
        }
        Ok(())
    }

    /// Moves a file or folder to the quarantine.
    pub fn set_aside(&self, path: &Path) -> Result<()> {
        let name = path.strip_prefix("/").unwrap_or(path).to_string_lossy().replace('/', "%");
        let end = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
        let saved = self.quarantine.join(format!("{}-{end}", now_ms()));
        let moved = (|| {
            let (folder, name) = no_links::parent(path, false)?;
            // A command may have made the folder read-only to keep its file there.
            let parent = path.parent().unwrap_or(path);
            if let Ok(about) = parent.metadata() {
                let mode = std::os::unix::fs::MetadataExt::mode(&about) | 0o700;
                let _ = rustix::fs::chmodat(
                    &folder,
                    ".",
                    rustix::fs::Mode::from_raw_mode(mode as _),
                    rustix::fs::AtFlags::empty(),
                );
            }
            std::fs::create_dir_all(&self.quarantine)?;
            if rustix::fs::renameat(&folder, name, rustix::fs::CWD, &saved).is_err() {
                copy_tree(path, &saved, true)?;
                no_links::remove(path)?;
            }
            io::Result::Ok(())
        })();
        moved.map_err(|cause| Error::file("move", path, cause))
    }

    /// Moves a submodule's new repository from a shadow to its real place, disarmed.
    pub fn adopt(&self, cloned: &Path, real: &Path) -> Result<Vec<String>> {
        let parent = real.parent().unwrap_or(real);
        // A folder inside another repository could be taken for that one's hooks.
        let modules = real.ancestors().skip(1).take_while(|folder| !folder.ends_with("modules"));
        if let Some(outer) = modules.into_iter().find(|folder| folder.join("HEAD").exists()) {
            return Err(Error::failed(format!("a new submodule lies inside {}", outer.display())));
        }
        no_links::make_folder(parent)?;
        let staged = tempfile::Builder::new().prefix(".yoke-").tempdir_in(parent)?;
        copy_tree(cloned, staged.path(), false)?;
        let mut notes = Vec::new();
        let mut pending = vec![staged.path().to_path_buf()];
        while let Some(folder) = pending.pop() {
            if folder == staged.path()
                || ["objects", "commondir"].iter().any(|part| folder.join(part).exists())
            {
                let home = real.join(folder.strip_prefix(staged.path()).unwrap_or(&folder));
                notes.extend(self.disarm_for(&folder, &home, &|_| false)?);
            }
            pending.extend(
                paths::entries(&folder).map(|entry| entry.path()).filter(|path| path.is_dir()),
            );
        }
        std::fs::set_permissions(staged.path(), parent.metadata()?.permissions())?;
        std::fs::rename(staged.keep(), real)?;
        no_links::remove(cloned)?;
        Ok(notes)
    }
}

fn runs_programs(todo_list: &Path) -> bool {
    let Ok(content) = no_links::read(todo_list, 16 << 20) else { return true };
    let content = String::from_utf8_lossy(&content);
    content.lines().any(|line| matches!(line.split_whitespace().next(), Some("exec" | "x")))
}

fn copy_tree(from: &Path, to: &Path, with_links: bool) -> io::Result<()> {
    let about = from.symlink_metadata()?;
    if about.is_dir() {
        no_links::make_folder(to)?;
        for entry in std::fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name), with_links)?;
        }
    } else if about.is_file() || (about.is_symlink() && with_links) {
        no_links::copy(from, to)?;
    }
    Ok(())
}
