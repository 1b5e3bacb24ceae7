//! The store of one workspace: contents and manifests, each kept under its hash.

use crate::manifest::{self, Manifest};
use crate::objects::{Hash, Objects};
use std::io;
use std::path::{Path, PathBuf};
use yoke_sys::home;
use yoke_transcript::{Error, Result};

/// A folder to take snapshots of, and what is known about it.
pub trait Tree: Sync {
    /// The folder, as an absolute path with no link in it.
    fn root(&self) -> &Path;

    /// Where its snapshots are kept.
    fn store_folder(&self) -> PathBuf;

    /// The paths that no snapshot holds and no restore changes.
    fn left_out(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether a file whose name starts with `.env` is a secret, of which no copy is kept.
    fn is_secret(&self, _file: &Path) -> bool {
        true
    }

    /// Whether snapshots may come from another machine. None then restores a path outside the root.
    fn is_remote(&self) -> bool {
        false
    }
}

/// The snapshots of one workspace. Each file's content is stored once, under its hash.
pub struct Store<'a> {
    pub(crate) workspace: &'a dyn Tree,
    pub(crate) objects: Objects,
    /// yoke's own files and the user's secrets: no tool changes them, and no restore may.
    pub(crate) left_out: Vec<PathBuf>,
    /// Nothing is skipped, ignored or not.
    pub(crate) is_whole: bool,
}

impl<'a> Store<'a> {
    /// Fails for a workspace that is too wide to snapshot.
    pub fn new(workspace: &'a impl Tree) -> Result<Self> {
        if yoke_sys::paths::resolve(&home()).starts_with(workspace.root()) {
            return Err(Error::failed("the workspace holds the whole home folder")
                .hint("work in a project's folder"));
        }
        Ok(Self {
            workspace,
            objects: Objects::new(workspace.store_folder()),
            left_out: workspace.left_out(),
            is_whole: false,
        })
    }

    /// The same with its snapshots in another folder.
    #[must_use]
    pub fn kept_in(self, folder: PathBuf) -> Self {
        Self { objects: Objects::new(folder), ..self }
    }

    /// Stores a manifest, and waits until it is on disk with all that it names.
    pub(crate) fn save(&self, manifest: &Manifest) -> Result<String> {
        let save = || {
            let hash = self.objects.put(&manifest::encode(manifest)[..])?;
            self.objects.refresh(&hash)?;
            self.objects.sync()?;
            Ok(hex::encode(hash))
        };
        save().map_err(|cause| self.cannot_save(cause))
    }

    pub(crate) fn load(&self, id: &str) -> Result<Manifest> {
        let mut manifest = load(&self.objects, id)?;
        if self.workspace.is_remote() {
            manifest.retain(|path, _| manifest::is_inside(path.as_ref()));
        }
        Ok(manifest)
    }

    pub(crate) fn root(&self) -> &Path {
        self.workspace.root()
    }

    pub(crate) fn cannot_save(&self, cause: io::Error) -> Error {
        let folder = self.objects.folder.display();
        let is_full =
            matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        if is_full {
            return Error::failed(format!(
                "cannot take a checkpoint: the disk of {folder} is full. Earlier checkpoints are safe"
            ))
            .hint("free some space, as with `yoke gc`");
        }
        Error::from(cause).about("cannot take a checkpoint")
    }
}

pub fn load(objects: &Objects, id: &str) -> Result<Manifest> {
    let bytes = hash_of(id).ok().and_then(|hash| objects.read(&hash).ok());
    bytes.and_then(|bytes| manifest::decode(&bytes)).ok_or_else(|| {
        Error::failed(format!("the checkpoint {id} is missing or damaged; no file was changed"))
            .hint(format!(
                "it belongs in {}, unless `yoke gc` removed it",
                objects.folder.display()
            ))
    })
}

pub fn hash_of(name: &str) -> Result<Hash> {
    let mut hash = Hash::default();
    hex::decode_to_slice(name, &mut hash)
        .map_err(|_| Error::failed(format!("`{name}` is not the name of a stored file")))?;
    Ok(hash)
}
