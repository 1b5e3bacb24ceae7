//! What going back changes, and what it leaves.

use crate::manifest::{Entry, Kind};
use std::fmt;
use std::path::PathBuf;

/// One path that differs from what it was.
#[derive(Debug, Clone)]
pub struct Change {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub(crate) then: Entry,
    pub(crate) now: Entry,
    /// What was at the path was not saved, and is now here.
    pub(crate) moved_to: Option<PathBuf>,
    pub(crate) notes: Notes,
    pub(crate) is_merged: bool,
}

/// What is known about how a change came about.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Notes {
    /// Someone else may have had a part in it.
    pub is_unclear: bool,
    /// A command made it to a file that is ignored or in a cache, as running tests does.
    pub is_incidental: bool,
}

impl Change {
    pub(crate) fn new(path: impl Into<PathBuf>, then: Entry, now: Entry) -> Self {
        let notes = Notes::default();
        Self { path: path.into(), then, now, moved_to: None, notes, is_merged: false }
    }

    /// `added`, `deleted` or `changed`, since the snapshot.
    pub fn verb(&self) -> &'static str {
        match (self.then.kind, self.now.kind) {
            (Kind::Absent, _) => "added",
            (_, Kind::Absent) => "deleted",
            _ => "changed",
        }
    }

    /// Whether it is more than a folder that came or went.
    pub fn is_file(&self) -> bool {
        self.then.has_object() || self.now.has_object() || self.moved_to.is_some()
    }

    /// Whether someone else has changed the file too, and going back keeps their part.
    pub fn is_merged(&self) -> bool {
        self.is_merged
    }

    /// Whether the file may hold someone else's change, which going back cannot tell apart.
    pub fn is_unclear(&self) -> bool {
        self.notes.is_unclear && self.now.has_object()
    }
}

/// What to change in order to go back, and what must stay as it is.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Plan {
    /// In the order of their paths.
    pub changes: Vec<Change>,
    /// The paths that do not go back.
    pub left: Vec<Left>,
}

/// A path that stays as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Left {
    /// Relative to the workspace.
    pub path: PathBuf,
    /// Why.
    pub cause: Cause,
}

impl Left {
    pub(crate) fn new(path: impl Into<PathBuf>, cause: Cause) -> Self {
        Self { path: path.into(), cause }
    }
}

/// Why a path does not go back.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// Someone else has changed it too, and the changes cannot be merged.
    Conflict,
    /// It is new, and may be the other name or form of a file that cannot go back.
    LastCopy,
    /// What it was is not in the store.
    NeverSaved,
    /// The store's copy of what it was is damaged.
    Damaged,
    /// The system refused, for this reason.
    Failed(String),
    /// What it is now cannot be saved, so it is not removed.
    CannotBeSaved,
    /// It is an ignored folder, or a repository, in which commands have made files.
    Ignored,
    /// It is a new folder that holds something which stays.
    NotEmpty,
    /// Someone else has changed it.
    Others,
}

impl Cause {
    /// Whether the user has reason to think that the path should have gone back.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Conflict | Self::NeverSaved | Self::Damaged | Self::Failed(_))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Conflict => "someone else also changed it, and the changes cannot be merged",
            Self::LastCopy => "it may hold what is left of a file that cannot go back",
            Self::NeverSaved => "what it was could not be saved, being too large or unreadable",
            Self::Damaged => "its saved copy is missing or damaged",
            Self::Failed(cause) => cause,
            Self::CannotBeSaved => "it is too large, ignored or unreadable, so no copy can be kept",
            Self::Ignored => {
                "what commands make in ignored folders and repositories is not tracked"
            }
            Self::NotEmpty => "it holds files that stay",
            Self::Others => "someone else changed it",
        })
    }
}
