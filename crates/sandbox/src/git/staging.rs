//! What commands have staged in a shadow, and how much of that is published.

use super::change::{Change, Changes};
use super::repository::{Worktree, pointer_target};
use super::{Git, Shadow, index};
use std::collections::{BTreeSet, HashSet};
use yoke_sys::{no_links, paths};
use yoke_transcript::Result;

pub struct Staged {
    pub changes: Changes,
    /// The index's entries, as they are published.
    pub listing: String,
    pub is_partly_private: bool,
    pub notes: Vec<String>,
}

impl Staged {
    pub fn read(
        shadow: &Shadow,
        tree: &Worktree,
        inside: &Git<'_>,
        outside: &Git<'_>,
    ) -> Result<Self> {
        let own = shadow.repository.common.join(&tree.prefix);
        let inside = inside.at(&own);
        let outside = outside.at(&own);
        let base = shadow.base().join(&tree.prefix).join("index");
        let before = match std::fs::read_to_string(base.with_extension("entries")) {
            Ok(listing) => listing,
            Err(_) => index::list(&outside.with("GIT_INDEX_FILE", base))?,
        };
        let in_shadow = index::list(&inside)?;
        let mut listing = if has_users_patterns(shadow, tree) {
            in_shadow.clone()
        } else {
            without_new_skips(&in_shadow, &before)
        };
        let mut changes = index::changes(&before, &listing);
        let mut withheld: BTreeSet<String> =
            index::intended(&inside, &changes)?.into_iter().collect();
        let mut notes = Vec::new();
        for (path, _) in
            changes.iter().filter(|(path, change)| embeds_repository(shadow, tree, path, change))
        {
            notes.push(format!(
                "{path} is a repository of its own, so it is not staged in the user's repository. Use `git submodule add`, or remove its .git"
            ));
            withheld.insert(path.clone());
        }
        if !withheld.is_empty() {
            let is_withheld = |line: &&str| withheld.contains(path_of(line));
            let lines = listing
                .lines()
                .filter(|line| !is_withheld(line))
                .chain(before.lines().filter(is_withheld));
            listing = lines.map(|line| format!("{line}\n")).collect();
            changes.retain(|path, _| !withheld.contains(path));
        }
        index::check_objects(&outside, &changes)?;
        Ok(Self { changes, is_partly_private: listing != in_shadow, listing, notes })
    }
}

fn path_of(line: &str) -> &str {
    line.split_once('\t').map_or("", |(_, path)| path)
}

/// Whether the checkout is sparse, and by the user's own patterns.
fn has_users_patterns(shadow: &Shadow, tree: &Worktree) -> bool {
    let [real, copy] = [shadow.repository.common.clone(), shadow.copy()].map(|top| {
        no_links::read(&top.join(&tree.prefix).join("info/sparse-checkout"), 16 << 20).ok()
    });
    real.is_some() && real == copy
}

/// Any other mark to skip a file would hide its change or its loss from the user's `git status`.
fn without_new_skips(listing: &str, before: &str) -> String {
    if !listing.starts_with('S') && !listing.contains("\nS") {
        return listing.into();
    }
    let skipped: HashSet<&str> =
        before.lines().filter(|line| line.starts_with('S')).map(path_of).collect();
    let unmarked = |line: &str| match line.strip_prefix('S') {
        Some(rest) if !skipped.contains(path_of(line)) => format!("H{rest}\n"),
        _ => format!("{line}\n"),
    };
    listing.lines().map(unmarked).collect()
}

/// `git status` runs in every repository that the index links to, with that one's settings.
fn embeds_repository(shadow: &Shadow, tree: &Worktree, path: &str, change: &Change) -> bool {
    let is_gitlink =
        |value: &Option<String>| index::entries(value.as_ref()).any(|entry| entry.is_gitlink());
    if !is_gitlink(&change.new) || is_gitlink(&change.old) {
        return false;
    }
    let dot_git = tree.folder.join(index::unquoted(path)).join(".git");
    let is_module = pointer_target(&dot_git)
        .is_some_and(|target| target.starts_with(&shadow.repository.common));
    paths::exists(&dot_git) && !is_module
}
