//! A workspace that is thrown away, with all that yoke keeps about it.

use crate::results::holds_results;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use yoke_agent::tools::{SandboxSettings, Workspace};
use yoke_agent::{Error, Result};

/// An empty folder that goes when this is dropped.
pub struct Scratch {
    _folder: tempfile::TempDir,
    root: PathBuf,
}

impl Scratch {
    /// Makes one.
    pub fn new() -> Result<Self> {
        Self::of(tempfile::Builder::new().prefix("yoke-").tempdir()?)
    }

    /// Makes one with this name, unless the name is taken.
    pub fn named(name: &str) -> Result<Self> {
        let exact = tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir();
        exact.map_or_else(|_| Self::new(), Self::of)
    }

    fn of(folder: tempfile::TempDir) -> Result<Self> {
        Ok(Self { root: folder.path().canonicalize()?, _folder: folder })
    }

    /// Where it is.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Copies a folder's content in. Links stay links, and the results of evaluations stay out.
    pub fn fill_from(&self, source: &Path) -> Result<()> {
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(source.join(&folder))
                .map_err(|cause| Error::file("copy", &source.join(&folder), cause))?
            {
                let entry = entry?;
                let from = entry.path();
                let path = folder.join(entry.file_name());
                let kind = entry.file_type()?;
                let to = self.root.join(&path);
                let copied = if kind.is_symlink() {
                    from.read_link().and_then(|target| std::os::unix::fs::symlink(target, to))
                } else if kind.is_dir() && from != self.root && !holds_results(&from) {
                    folders.push(path);
                    std::fs::create_dir(to)
                } else if kind.is_file() {
                    std::fs::copy(&from, to).map(drop)
                } else {
                    Ok(())
                };
                copied.map_err(|cause| Error::file("copy", &from, cause))?;
            }
        }
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Ok(workspace) = Workspace::new(&self.root, SandboxSettings::default()) {
            workspace.forget();
        }
        if std::fs::remove_dir_all(&self.root).is_err() {
            unlock(&self.root);
        }
    }
}

/// Makes every folder writable, as Go's module cache is not, so that it can be emptied.
fn unlock(root: &Path) {
    let mut folders = vec![root.to_path_buf()];
    while let Some(folder) = folders.pop() {
        let _ = std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o700));
        let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
}
