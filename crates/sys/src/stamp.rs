//! Telling that a file has changed without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// A hash of a file's size, times and inode. It is never 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(pub u64);

impl Stamp {
    /// The stamp of a file or folder.
    pub fn of(about: &Metadata) -> Self {
        let fields = [
            about.len(),
            about.ino(),
            about.mtime() as u64,
            about.mtime_nsec() as u64,
            about.ctime() as u64,
            about.ctime_nsec() as u64,
        ];
        let mix = |hash: u64, field: u64| {
            (hash.rotate_left(23) ^ field).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        Self(fields.into_iter().fold(0, mix).max(1))
    }

    /// The stamp of what is at `path`, if anything is. A link is not followed.
    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|about| Self::of(&about))
    }

    /// Whether the next change is sure to alter the stamp. A file that changed within the last
    /// tick of the file system's clock could change again without its times moving.
    pub fn is_settled(about: &Metadata) -> bool {
        let tick_ms = if about.ctime_nsec() == 0 { 2000 } else { 20 };
        let changed_ms = about.ctime() * 1000 + about.ctime_nsec() / 1_000_000;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        changed_ms + tick_ms < now.as_millis() as i64
    }
}
