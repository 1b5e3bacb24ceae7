//! Telling what git does to a shadow from what `rm` and the like do. Published, damage would be
//! deletions in the user's repository.

use super::change::{Change, Changes};
use super::layout::{self, Listing};
use super::refs::{self, Refs};
use super::shadow::{Shadow, State};
use yoke_sys::no_links;
use yoke_transcript::{Error, Result};

fn damaged(part: &str) -> Result<()> {
    Err(Error::failed(format!("`{part}` was removed or damaged")))
}

/// Git never removes these parts.
pub fn check_files(shadow: &Shadow, now: &Listing, before: &State) -> Result<()> {
    let copy = shadow.copy();
    let alternates = no_links::read(&copy.join("objects/info/alternates"), 1 << 16);
    if !alternates.is_ok_and(|content| content.starts_with(shadow.alternates().as_bytes())) {
        return damaged("objects");
    }
    let heads_logs =
        shadow.repository.worktrees.iter().map(|tree| format!("{}logs/HEAD", tree.prefix));
    for file in ["HEAD", "config", "packed-refs"].map(String::from).into_iter().chain(heads_logs) {
        if before.copy.contains_key(&file) && !now.contains_key(&file) {
            return damaged(&file);
        }
    }
    for folder in ["refs", "refs/heads", "refs/tags"] {
        if !copy.join(folder).symlink_metadata().is_ok_and(|about| about.is_dir()) {
            return damaged(folder);
        }
    }
    if now.contains_key("commondir") {
        return Err(Error::failed("a `commondir` file was added"));
    }
    Ok(())
}

/// Git deletes a ref with its reflog, and removes a loose one only to delete or to pack it.
pub fn check_refs(changes: &Changes, refs: &Refs, changed: &[String], now: &Listing) -> Result<()> {
    let was_packed = changed.iter().any(|path| path == "packed-refs");
    for (name, change) in changes {
        let is_damaged = match &change.new {
            Some(value) => !refs::is_value(value) || (!now.contains_key(name) && !was_packed),
            None => now.contains_key(&format!("logs/{name}")),
        };
        if is_damaged {
            return damaged(name);
        }
    }
    let mut gone = changed.iter().filter(|path| !now.contains_key(*path));
    gone.find(|path| path.strip_prefix("logs/").is_some_and(|name| refs.contains_key(name)))
        .map_or(Ok(()), |log| damaged(log))
}

/// Checks the new content of HEAD or one of its kin.
pub fn check_data(path: &str, content: Option<&str>) -> Result<()> {
    let is_valid = match layout::split_worktree(path).1 {
        // Each character stands for a byte, and none of a name in UTF-8 is one that git forbids.
        "HEAD" => content.is_some_and(|head| refs::is_value(head.trim_end_matches('\n'))),
        "shallow" => content.unwrap_or_default().lines().all(refs::is_object_id),
        _ => true,
    };
    if is_valid { Ok(()) } else { damaged(path) }
}

/// With any text allowed, files under `logs` could be arranged to make a repository of their own.
pub fn check_reflog(path: &str, change: &Change) -> Result<()> {
    let is_entry =
        |line: &str| line.splitn(3, ' ').take(2).filter(|id| refs::is_object_id(id)).count() == 2;
    if change.new.iter().flat_map(|log| log.lines()).all(is_entry) { Ok(()) } else { damaged(path) }
}
