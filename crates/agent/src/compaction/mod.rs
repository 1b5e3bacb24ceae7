//! What compaction keeps of the view, and what it makes of the rest.

pub mod kept;
pub mod record;
pub mod summary;
