//! Logs in which each entry names its parent. Going back in a conversation starts a new branch, and
//! the old one stays in the file.

use super::lines::Entry;
use std::collections::HashMap;

/// The entries of a log in file order, each linked to an earlier one.
#[derive(Default)]
pub struct Tree<'a> {
    pub entries: Vec<&'a Entry>,
    parents: Vec<Option<usize>>,
    places: HashMap<&'a str, usize>,
}

impl<'a> Tree<'a> {
    /// Adds an entry, unless it is a second copy of one.
    pub fn add(&mut self, entry: &'a Entry, id: &'a str, parent: Option<&str>) {
        if self.places.contains_key(id) {
            return;
        }
        // Claude Code names parents that it never wrote. The entry before is then the best guess,
        // since a new root would lose all that came earlier.
        let previous = self.entries.len().checked_sub(1);
        self.parents.push(match parent {
            Some(parent) => self.places.get(parent).copied().or(previous),
            None => None,
        });
        self.places.insert(id, self.entries.len());
        self.entries.push(entry);
    }

    /// For each entry, whether it is on the way from the root to the last one that `can_end` the
    /// conversation.
    pub fn live_branch(&self, can_end: impl Fn(&Entry) -> bool) -> Vec<bool> {
        let mut is_live = vec![false; self.entries.len()];
        let mut next = self.entries.iter().rposition(|entry| can_end(entry));
        while let Some(place) = next {
            is_live[place] = true;
            next = self.parents[place];
        }
        is_live
    }
}
