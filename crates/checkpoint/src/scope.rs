//! Which of a command's changes are tracked.

use crate::ignore_rules::Rules;
use crate::manifest::{Kind, Manifest};
use crate::objects::Objects;
use crate::store::{self, Store, Tree};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use yoke_sys::lock;

/// Folders whose content a tool can make again. So can that of one with a `CACHEDIR.TAG`.
const CACHES: [&str; 10] = [
    "node_modules",
    "__pycache__",
    ".venv",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".gradle",
    ".next",
    ".cache",
];

/// How the changes to a path are treated.
#[derive(Debug, Clone, PartialEq)]
pub enum Treatment {
    /// No tool can change it, or git's own journal covers it.
    LeftOut,
    Tracked {
        is_incidental: bool,
    },
    /// It is the ignored folder `top`, or in it.
    InIgnored {
        top: PathBuf,
        is_cache: bool,
    },
}

#[derive(Default)]
struct Folder {
    rules: Rules,
    ignored_top: Option<PathBuf>,
    is_cache: bool,
}

/// A workspace as a recorder sees it. It borrows nothing, since jobs outlive any one call.
pub struct Scope {
    root: PathBuf,
    store_folder: PathBuf,
    left_out: Vec<PathBuf>,
    /// The latest snapshot. What it holds stays tracked, whatever is added to `.gitignore`.
    base: String,
    base_manifest: OnceLock<Manifest>,
    folders: Mutex<HashMap<PathBuf, Arc<Folder>>>,
}

impl Tree for Scope {
    fn root(&self) -> &Path {
        &self.root
    }

    fn store_folder(&self) -> PathBuf {
        self.store_folder.clone()
    }

    fn left_out(&self) -> Vec<PathBuf> {
        self.left_out.clone()
    }

    fn is_secret(&self, file: &Path) -> bool {
        !self.is_in_base(file.strip_prefix(&self.root).unwrap_or(file))
    }
}

impl Scope {
    pub fn new(store: &Store<'_>, base: &str) -> Self {
        Self {
            root: store.root().into(),
            store_folder: store.objects.folder.clone(),
            left_out: store.left_out.clone(),
            base: base.into(),
            base_manifest: OnceLock::new(),
            folders: Mutex::default(),
        }
    }

    /// For a path that is relative to the workspace.
    pub fn treatment(&self, path: &Path, is_folder: bool) -> Treatment {
        let whole = self.root.join(path);
        // A workspace may lie inside a folder that is otherwise closed.
        let is_closed =
            |closed: &PathBuf| whole.starts_with(closed) && !self.root.starts_with(closed);
        if path.iter().any(|part| part == ".git") || self.left_out.iter().any(is_closed) {
            return Treatment::LeftOut;
        }
        let folder = self.folder(if is_folder { path } else { path.parent().unwrap_or(path) });
        if let Some(top) = folder.ignored_top.clone() {
            return Treatment::InIgnored { top, is_cache: folder.is_cache };
        }
        let is_noise = folder.is_cache || (!is_folder && folder.rules.ignores(path, false));
        Treatment::Tracked { is_incidental: is_noise && !self.is_in_base(path) }
    }

    /// Has the rules read again, since they may have changed.
    pub fn forget_rules(&self) {
        lock(&self.folders).clear();
    }

    fn folder(&self, path: &Path) -> Arc<Folder> {
        if let Some(known) = lock(&self.folders).get(path) {
            return known.clone();
        }
        let mut folder = Folder::default();
        if let Some(parent) = path.parent() {
            let above = self.folder(parent);
            if above.ignored_top.is_some() && above.is_cache {
                return above;
            }
            folder.is_cache = above.is_cache
                || path.file_name().is_some_and(|name| CACHES.iter().any(|cache| name == *cache))
                || self.root.join(path).join("CACHEDIR.TAG").exists();
            folder.ignored_top = above.ignored_top.clone();
            if folder.ignored_top.is_none()
                && above.rules.ignores(path, true)
                && !self.is_in_base(path)
            {
                folder.ignored_top = Some(path.into());
            }
            folder.rules = above.rules.clone();
        }
        if folder.ignored_top.is_none() {
            folder.rules = folder.rules.with_file_in(&self.root, path);
        }
        let folder = Arc::new(folder);
        lock(&self.folders).insert(path.into(), folder.clone());
        folder
    }

    fn is_in_base(&self, path: &Path) -> bool {
        let load = || store::load(&Objects::new(self.store_folder.clone()), &self.base);
        let manifest = self.base_manifest.get_or_init(|| load().unwrap_or_default());
        manifest.get(path.as_os_str()).is_some_and(|entry| entry.kind != Kind::Skipped)
    }
}
