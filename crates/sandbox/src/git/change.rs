//! The old and the new value of one ref, file, index entry or config key.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A value before and after. Nothing stands for one that does not exist.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub old: Option<String>,
    pub new: Option<String>,
}

pub type Changes = BTreeMap<String, Change>;

/// The changes that turn one map into another.
pub fn changes_between(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Changes {
    let differing = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
    let change = |key: &String| Change { old: old.get(key).cloned(), new: new.get(key).cloned() };
    differing.map(|key| (key.clone(), change(key))).collect()
}

impl Change {
    /// The change from one reflog to another, less the lines that both start with.
    pub fn of_reflog(old: Option<String>, new: Option<String>) -> Self {
        let lines = |log: &Option<String>| -> Vec<String> {
            log.iter().flat_map(|log| log.split_inclusive('\n')).map(String::from).collect()
        };
        let old = lines(&old);
        let new = lines(&new);
        let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        Self { old: Some(old[same..].concat()), new: Some(new[same..].concat()) }
    }

    /// The reflog after this change. Lines that others have added stay.
    pub fn apply_to_reflog(&self, log: &str) -> String {
        let added = self.new.as_deref().unwrap_or_default();
        let mut lines: Vec<&str> = log.split_inclusive('\n').collect();
        let removed = self.old.iter().flat_map(|lines| lines.split_inclusive('\n'));
        for line in removed.rev() {
            if let Some(place) = lines.iter().rposition(|known| *known == line) {
                lines.remove(place);
            }
        }
        lines.concat() + added
    }

    pub fn inverse(&self) -> Self {
        Self { old: self.new.clone(), new: self.old.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reflog_change_and_its_inverse_keep_the_lines_of_others() {
        let change = Change::of_reflog(Some("a\nb\nc\n".into()), Some("a\nc\nd\n".into()));
        assert_eq!(change.apply_to_reflog("a\nb\nc\n"), "a\nc\nd\n");
        assert_eq!(change.inverse().apply_to_reflog("a\nc\nd\nuser\n"), "a\nuser\nb\nc\n");
    }
}
