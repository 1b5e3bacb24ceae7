//! A workspace that is thrown away, with all that yoke keeps about it.

use crate::results::holds_results;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use yoke_agent::tools::{SandboxSettings, Workspace};
use yoke_agent::{Error, Result};
use yoke_sys::{Folder, paths};

/// An empty folder that goes when this is dropped.
pub struct Scratch {
    _folder: tempfile::TempDir,
    root: PathBuf,
    /// Is locked while the folder is in use, and names it.
    _claim: Option<tempfile::NamedTempFile>,
}

impl Scratch {
    /// Makes one.
    pub fn new() -> Result<Self> {
        Self::of(tempfile::Builder::new().prefix("yoke-").tempdir()?)
    }

    /// Makes one in the state folder. The sandbox hides all of that but its own workspace, so no
    /// trial can read another's.
    pub(crate) fn hidden() -> Result<Self> {
        let parent = Folder::State.path().join("trials");
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&parent)?;
        Self::of(tempfile::Builder::new().prefix("yoke-").tempdir_in(parent)?)
    }

    /// Makes one with this name, unless the name is taken.
    pub fn named(name: &str) -> Result<Self> {
        let exact = tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir();
        exact.map_or_else(|_| Self::new(), Self::of)
    }

    fn of(folder: tempfile::TempDir) -> Result<Self> {
        static CLEANED: Once = Once::new();
        CLEANED.call_once(Self::remove_abandoned);
        let root = folder.path().canonicalize()?;
        // Without a claim the folder still works, and only outlasts a kill.
        Ok(Self { _claim: claim(&root).ok(), root, _folder: folder })
    }

    /// Removes the folders of processes that were killed.
    pub fn remove_abandoned() {
        for entry in paths::entries(&claims_folder()) {
            let Ok(claim) = File::open(entry.path()) else { continue };
            if claim.try_lock().is_err() {
                continue;
            }
            // An empty claim is one that its process is about to lock.
            let name = std::fs::read(entry.path()).unwrap_or_default();
            let Some(end) = name.iter().position(|&byte| byte == 0) else { continue };
            let root = Path::new(OsStr::from_bytes(&name[..end]));
            // Another process may have made a folder of the same name since.
            if birth_of(root).as_bytes() == &name[end + 1..] {
                forget(root);
            }
            paths::remove(&entry.path());
        }
    }

    /// Where it is.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A cache folder for this workspace alone, which is as well hidden and goes with it.
    pub(crate) fn cache(&self) -> PathBuf {
        cache_of(&self.root)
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
        forget(&self.root);
    }
}

fn forget(root: &Path) {
    if let Ok(workspace) = Workspace::new(root, SandboxSettings::default()) {
        workspace.forget();
    }
    paths::remove(&cache_of(root));
    paths::remove(root);
}

fn cache_of(root: &Path) -> PathBuf {
    root.with_added_extension("cache")
}

fn claims_folder() -> PathBuf {
    Folder::State.path().join("scratch")
}

fn claim(root: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(claims_folder())?;
    let mut claim = tempfile::NamedTempFile::new_in(claims_folder())?;
    claim.as_file().lock()?;
    claim.write_all(&[root.as_os_str().as_bytes(), b"\0", birth_of(root).as_bytes()].concat())?;
    Ok(claim)
}

fn birth_of(folder: &Path) -> String {
    let about = folder.symlink_metadata().ok();
    format!("{:?}", about.map(|about| (about.ino(), about.created().ok())))
}
