//! The files that hold nothing but what their author has put there.

use crate::files::MAX_PATHS;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use yoke_sys::Stamp;

#[derive(Default)]
pub struct Made {
    /// Made, or changed again, by a call that is still running.
    open: HashSet<PathBuf>,
    /// As an earlier call has left them.
    left: HashMap<PathBuf, Stamp>,
}

impl Made {
    pub fn add(&mut self, path: &Path) {
        if self.open.len() + self.left.len() < MAX_PATHS {
            self.open.insert(path.into());
        }
    }

    /// Whether the author made the file, and nobody else has changed it. The author is about to.
    pub fn claim(&mut self, root: &Path, path: &Path) -> bool {
        if self.left.remove(path).is_some_and(|stamp| Some(stamp) == Stamp::at(&root.join(path))) {
            self.open.insert(path.into());
        }
        self.open.contains(path)
    }

    /// Notes how the calls have left their files.
    pub fn settle(&mut self, root: &Path) {
        for path in self.open.drain() {
            if let Some(stamp) = Stamp::at(&root.join(&path)) {
                self.left.insert(path, stamp);
            }
        }
    }
}
