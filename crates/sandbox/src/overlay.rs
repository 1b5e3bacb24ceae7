//! The folders of one overlay mount.

use std::path::{Path, PathBuf};
use yoke_text::digest;

/// One cache, and where changes to it go.
pub struct Overlay {
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub lower: PathBuf,
    pub folder: PathBuf,
}

impl Overlay {
    pub fn new(lower: &Path, slot: &Path) -> Self {
        Self {
            lower: lower.into(),
            folder: slot.join(&digest(lower.as_os_str().as_encoded_bytes())[..12]),
        }
    }

    pub fn upper(&self) -> PathBuf {
        self.folder.join("upper")
    }

    pub fn work(&self) -> PathBuf {
        self.folder.join("work")
    }
}
