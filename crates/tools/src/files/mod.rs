//! The file tools. They run in yoke's own process, so they apply the sandbox's limits themselves.

mod change;
mod excerpt;
mod find;
mod format;
mod patch;
mod read;
mod seen;
mod target;

pub use change::Change;
pub use patch::ApplyPatch;
pub use read::Read;

/// The largest file that `edit` and `apply_patch` change.
const MAX_EDIT_BYTES: u64 = 64 << 20;
