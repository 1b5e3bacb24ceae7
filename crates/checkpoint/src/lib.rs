//! Snapshots of the workspace, in a store of yoke's own. No git is needed, and none is touched.
//!
//! A [`Store`] takes snapshots, which hold everyone's changes. A [`Recorder`] writes the changes of
//! one author to a [`Journal`], from which [`Store::plan`] works out how to take back those alone.

mod change;
mod compare;
mod diff;
mod files;
mod gc;
mod ignore_rules;
mod journal;
mod last_copies;
mod made;
mod manifest;
mod merge;
mod objects;
mod plan;
mod recorder;
mod restore;
mod scan;
mod scope;
mod snapshot;
mod store;
mod touches;
mod tracker;
mod transfer;

pub use change::{Cause, Change, Left, Plan};
pub use diff::unified_diff;
pub use gc::{Pruned, Retention, prune};
pub use journal::Journal;
pub use recorder::{Recorder, Recording};
pub use store::{Store, Tree};
