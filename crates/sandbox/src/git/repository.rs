//! From a `.git` entry to the repository behind it.

use std::path::{Path, PathBuf};
use yoke_sys::{no_links, paths};

/// A repository, with those of its work trees that commands work in.
#[derive(Debug, Clone, PartialEq)]
pub struct Repository {
    /// The folder with the objects and refs, which git calls the common directory.
    pub common: PathBuf,
    pub worktrees: Vec<Worktree>,
}

/// A checkout.
#[derive(Debug, Clone, PartialEq)]
pub struct Worktree {
    /// Where its HEAD and index are in the common directory: nothing, or `worktrees/NAME/`.
    pub prefix: String,
    pub folder: PathBuf,
}

impl Repository {
    /// The repository of a `.git` folder or file, or why it cannot be shadowed.
    pub fn open(dot_git: &Path, is_writable: impl Fn(&Path) -> bool) -> Result<Self, String> {
        let folder = dot_git.parent().unwrap_or(dot_git).to_path_buf();
        let own = pointer_target(dot_git).unwrap_or_else(|| dot_git.into());
        let common = path_in(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        let has_parts = own.join("HEAD").is_file()
            && ["objects", "refs"].iter().all(|part| common.join(part).is_dir());
        if !has_parts {
            return Err(format!("{} is damaged: it lacks HEAD, objects or refs", own.display()));
        }
        if common.join("reftable").exists() {
            return Err("it keeps its refs in the reftable format".into());
        }
        // Anyone can write a `.git` file. It must not open a repository that does not know of it.
        if own != dot_git && !is_writable(&common) && !points_back(&own, dot_git) {
            return Err(format!("{} does not name this folder as its work tree", own.display()));
        }
        let prefix = match own.strip_prefix(&common).ok().and_then(Path::to_str) {
            Some("") => String::new(),
            Some(name) if name.starts_with("worktrees/") => format!("{name}/"),
            _ => return Err(format!("{} is not inside {}", own.display(), common.display())),
        };
        Ok(Self { common, worktrees: vec![Worktree { prefix, folder }] })
    }

    /// Adds another work tree to the list, or to its repository there.
    pub fn add_to(mut self, repositories: &mut Vec<Self>) {
        match repositories.iter_mut().find(|known| known.common == self.common) {
            Some(known) => known.worktrees.append(&mut self.worktrees),
            None => repositories.push(self),
        }
    }

    /// The repositories of submodules below `top`, which is the common directory or its shadow, as
    /// paths from there.
    pub fn modules_in(&self, top: &Path) -> Vec<PathBuf> {
        let mut pending: Vec<PathBuf> =
            self.worktrees.iter().map(|tree| format!("{}modules", tree.prefix).into()).collect();
        let mut found = Vec::new();
        while let Some(path) = pending.pop() {
            if !top.join(&path).symlink_metadata().is_ok_and(|about| about.is_dir()) {
                continue;
            }
            if top.join(&path).join("HEAD").is_file() {
                found.push(path);
            } else {
                let children = paths::entries(&top.join(&path));
                pending.extend(children.map(|entry| path.join(entry.file_name())));
            }
        }
        found
    }
}

/// The folders that hold the history of a path: those of each repository that it is in.
pub fn history_folders(path: &Path) -> Vec<PathBuf> {
    let entries = path.ancestors().map(|folder| folder.join(".git"));
    let common_folder = |dot_git: PathBuf| {
        let own = pointer_target(&dot_git).unwrap_or(dot_git);
        path_in(&own.join("commondir"), "").unwrap_or(own)
    };
    entries.filter(|dot_git| dot_git.exists()).map(common_folder).collect()
}

/// Where a `.git` file or link leads; nothing for a folder.
pub fn pointer_target(dot_git: &Path) -> Option<PathBuf> {
    let resolved = paths::resolve(dot_git);
    if resolved.is_file() {
        return path_in(dot_git, "gitdir: ");
    }
    if resolved == dot_git { None } else { Some(resolved) }
}

/// The path that one of git's small files holds after `label`.
pub fn path_in(file: &Path, label: &str) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let content = no_links::read(&paths::resolve(file), 1 << 20).ok()?;
    let mut path = content.strip_prefix(label.as_bytes())?;
    // This is how git reads it: line ends go, and a NUL ends the path.
    while let [rest @ .., b'\n' | b'\r'] = path {
        path = rest;
    }
    let path = std::ffi::OsStr::from_bytes(path.split(|&byte| byte == 0).next()?);
    Some(paths::resolve(&file.parent()?.join(path)))
}

/// A linked worktree's folder names its `.git` file, and a submodule's config its work tree.
fn points_back(git_folder: &Path, dot_git: &Path) -> bool {
    if path_in(&git_folder.join("gitdir"), "").is_some_and(|named| named == dot_git) {
        return true;
    }
    let config = std::fs::read_to_string(git_folder.join("config")).unwrap_or_default();
    let mut named = config.lines().filter_map(|line| line.trim().strip_prefix("worktree = "));
    named.any(|folder| {
        Some(&*paths::resolve(&git_folder.join(folder.trim_matches('"')))) == dot_git.parent()
    })
}
