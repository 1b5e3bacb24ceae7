//! Snapshots of the workspace, in a store of yoke's own. No git is needed, and none is touched.

mod manifest;
mod restore;
mod scan;
mod snapshot;
mod store;
mod transfer;

pub use restore::{Change, unified_diff};
pub use store::{Store, Tree};
