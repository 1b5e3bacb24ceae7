//! The files in a repository's folder, and what becomes of a command's changes to each.

use super::Repository;
use std::collections::BTreeMap;
use std::path::Path;
use yoke_sys::{Stamp, paths};
use yoke_transcript::{Error, Result};

const MAX_FILES: usize = 200_000;
/// The folders that a shadow has copies of. Others, such as `objects`, are large or not git's own.
const COPIED_FOLDERS: [&str; 8] =
    ["refs", "logs", "info", "hooks", "worktrees", "rebase-merge", "rebase-apply", "sequencer"];
/// Files of one work tree that hold only names of commits, or a message.
const DATA_FILES: [&str; 11] = [
    "HEAD",
    "ORIG_HEAD",
    "FETCH_HEAD",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "MERGE_AUTOSTASH",
    "AUTO_MERGE",
    "SQUASH_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
];
/// The state of a command that has not finished. Its to-do list can run programs.
const OPERATIONS: [&str; 5] =
    ["rebase-merge/", "rebase-apply/", "sequencer/", "REBASE_HEAD", "BISECT_"];

/// Each file's path from the repository's folder, with its stamp.
pub type Listing = BTreeMap<String, u64>;

/// What a file is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A loose ref, or `packed-refs`.
    Ref,
    Reflog,
    /// Published as it is.
    Data,
    Index,
    Config,
    /// Part of a rebase or the like. It stays in the shadow.
    Operation,
    Hook,
    Lock,
    /// It stays in the shadow.
    Private,
}

impl Role {
    /// Whether the shadow's file is made equal to the real one after each command.
    pub fn is_mirrored(self) -> bool {
        matches!(self, Self::Ref | Self::Reflog | Self::Data)
    }
}

/// A path as the prefix of its work tree, and the rest.
pub fn split_worktree(path: &str) -> (&str, &str) {
    let name_length = path.strip_prefix("worktrees/").and_then(|rest| rest.find('/'));
    path.split_at(name_length.map_or(0, |length| "worktrees/".len() + length + 1))
}

/// Whether this is a private file that changes what git shows, such as `info/exclude`.
pub fn is_heeded(path: &str) -> bool {
    let name = split_worktree(path).1;
    (name.starts_with("info/") && name != "info/refs") || name == "config.worktree"
}

pub fn role(path: &str, repository: &Repository) -> Role {
    let (prefix, name) = split_worktree(path);
    let is_ours = repository.worktrees.iter().any(|tree| tree.prefix == prefix);
    if path.ends_with(".lock") {
        Role::Lock
    } else if path.starts_with("refs/bisect/") {
        Role::Operation
    } else if path.starts_with("refs/replace/") || path.starts_with("logs/refs/replace/") {
        // A replacement makes git show other content for a commit than it has.
        Role::Private
    } else if path.starts_with("refs/") || path == "packed-refs" {
        Role::Ref
    } else if path.starts_with("logs/refs/") || (is_ours && name == "logs/HEAD") {
        Role::Reflog
    } else if path == "shallow" || (is_ours && DATA_FILES.contains(&name)) {
        Role::Data
    } else if is_ours && name == "index" {
        Role::Index
    } else if path == "config" {
        Role::Config
    } else if is_ours && OPERATIONS.iter().any(|start| name.starts_with(start)) {
        Role::Operation
    } else if path.starts_with("hooks/") {
        Role::Hook
    } else {
        Role::Private
    }
}

/// The files of a repository's folder that a shadow has copies of.
pub fn list(top: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    let mut pending = vec![String::new()];
    while let Some(folder) = pending.pop() {
        let is_top = split_worktree(&folder).1.is_empty();
        for entry in paths::entries(&top.join(&folder)) {
            let (Ok(name), Ok(about)) = (entry.file_name().into_string(), entry.metadata()) else {
                continue;
            };
            if about.is_file() || about.is_symlink() {
                listing.insert(format!("{folder}{name}"), Stamp::of(&about).0);
            } else if about.is_dir() && (!is_top || COPIED_FOLDERS.contains(&name.as_str())) {
                pending.push(format!("{folder}{name}/"));
            }
        }
        if listing.len() + pending.len() > MAX_FILES {
            return Err(Error::failed(format!("it has over {MAX_FILES} refs and logs"))
                .hint("run `git gc`"));
        }
    }
    Ok(listing)
}

/// The paths that only one listing has, or that have different stamps.
pub fn differences<'a>(before: &'a Listing, after: &'a Listing) -> Vec<&'a String> {
    let gone = before.keys().filter(|path| !after.contains_key(*path));
    let changed = after.iter().filter(|(path, stamp)| before.get(*path) != Some(stamp));
    gone.chain(changed.map(|(path, _)| path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::repository::Worktree;

    #[test]
    fn only_data_of_our_own_work_tree_is_published() {
        let worktrees = vec![Worktree { prefix: "worktrees/mine/".into(), folder: "/w".into() }];
        let repository = Repository { common: "/r/.git".into(), worktrees };
        let cases = [
            ("refs/heads/main", Role::Ref),
            ("refs/heads/main.lock", Role::Lock),
            ("refs/replace/abc", Role::Private),
            ("logs/refs/stash", Role::Reflog),
            ("HEAD", Role::Private),
            ("index", Role::Private),
            ("worktrees/other/HEAD", Role::Private),
            ("worktrees/mine/HEAD", Role::Data),
            ("worktrees/mine/index", Role::Index),
            ("worktrees/mine/commondir", Role::Private),
            ("worktrees/mine/config.worktree", Role::Private),
            ("worktrees/mine/rebase-merge/git-rebase-todo", Role::Operation),
            ("hooks/pre-commit", Role::Hook),
            ("info/attributes", Role::Private),
        ];
        for (path, expected) in cases {
            assert_eq!(role(path, &repository), expected, "{path}");
        }
    }
}
