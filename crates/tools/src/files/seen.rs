//! Noting which content of a file the model knows, so that it cannot overwrite a later one unseen.

use crate::Workspace;
use std::path::Path;
use yoke_sys::{Stamp, no_links};
use yoke_text::digest;
use yoke_transcript::SeenFile;

/// A larger file is known by its size and times, since each page of it would read all of it.
const MAX_HASHED_BYTES: u64 = 16 << 20;

impl Workspace {
    /// A regular file as it is now, at a path with no link in it.
    pub fn see_file(&self, file: &Path) -> Option<SeenFile> {
        let about = file.symlink_metadata().ok().filter(|about| about.is_file())?;
        let digest = match no_links::read(file, MAX_HASHED_BYTES) {
            Ok(content) => digest(content),
            Err(_) => format!("{:x}", Stamp::of(&about).0),
        };
        self.seen_with(file, digest)
    }

    /// Nothing for the model's own temp folder, where nobody else writes.
    pub(crate) fn seen_with(&self, file: &Path, digest: String) -> Option<SeenFile> {
        if self.is_scratch(file) || self.is_remote {
            return None;
        }
        let mut seen = SeenFile::default();
        seen.path = self.name_of(file);
        seen.digest = digest;
        Some(seen)
    }

    /// A resolved path as records have it: from the workspace, unless it is outside.
    pub fn name_of(&self, file: &Path) -> String {
        file.strip_prefix(self.root()).unwrap_or(file).to_string_lossy().into()
    }
}
