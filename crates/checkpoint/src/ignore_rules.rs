//! The rules of `.gitignore` files.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::path::Path;
use std::sync::Arc;
use yoke_sys::no_links;

const MAX_RULES_BYTES: u64 = 16 << 20;

/// The rules that hold in one folder, outermost first.
#[derive(Clone, Default)]
pub struct Rules(Vec<Arc<Gitignore>>);

impl Rules {
    /// Adds the rules that a folder below `root` has now, if it has any.
    pub fn with_file_in(&self, root: &Path, folder: &Path) -> Self {
        match no_links::read(&root.join(folder).join(".gitignore"), MAX_RULES_BYTES) {
            Ok(text) => self.with(folder, &text),
            Err(_) => self.clone(),
        }
    }

    /// Adds the text of the `.gitignore` in `folder`.
    pub fn with(&self, folder: &Path, text: &[u8]) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines() {
            // Git also passes over a pattern that it cannot read.
            let _ = builder.add_line(None, line);
        }
        let mut rules = self.clone();
        rules.0.extend(builder.build().ok().map(Arc::new));
        rules
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.0.iter().rev().map(|rules| rules.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}
