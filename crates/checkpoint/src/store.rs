//! The store of one workspace: contents and manifests, each kept under its hash.

use crate::manifest::{self, Entry, Kind, Manifest};
use sha2::{Digest, Sha256};
use std::fs;
use std::io::{self, Read, Write};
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
    pub(crate) folder: PathBuf,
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
            folder: workspace.store_folder(),
            left_out: workspace.left_out(),
            is_whole: false,
        })
    }

    /// The same with its snapshots in another folder.
    #[must_use]
    pub fn kept_in(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    pub(crate) fn save(&self, manifest: &Manifest) -> Result<String> {
        self.put(&manifest::encode(manifest)[..]).map(hex::encode).map_err(cannot_save)
    }

    pub(crate) fn load(&self, id: &str) -> Result<Manifest> {
        let bytes = entry_of(id).ok().and_then(|entry| self.object(&entry).ok());
        let Some(mut manifest) = bytes.and_then(|bytes| manifest::decode(&bytes)) else {
            return Err(Error::failed(format!("the checkpoint {id} is missing or damaged"))
                .hint(format!("it belongs in {}", self.folder.display())));
        };
        if self.workspace.is_remote() {
            manifest.retain(|path, _| manifest::is_inside(path.as_ref()));
        }
        Ok(manifest)
    }

    pub(crate) fn object_path(&self, hash: &[u8; 32]) -> PathBuf {
        self.folder.join(hex::encode(&hash[..1])).join(hex::encode(&hash[1..]))
    }

    pub(crate) fn put(&self, mut content: impl Read) -> io::Result<[u8; 32]> {
        const PIECE: u64 = 4 << 20;
        let mut hasher = Sha256::new();
        let mut piece = Vec::new();
        let mut file = None;
        let new_file = || {
            fs::create_dir_all(&self.folder)
                .and_then(|()| tempfile::NamedTempFile::new_in(&self.folder))
        };
        // A small file is hashed in memory, and written only if the store lacks it. A large one
        // may not fit there, so it is written to a temporary file while it is hashed.
        while (&mut content).take(PIECE).read_to_end(&mut piece)? as u64 == PIECE {
            hasher.update(&piece);
            let open = file.take().map_or_else(new_file, Ok)?;
            file.insert(open).write_all(&std::mem::take(&mut piece))?;
        }
        let hash = hasher.chain_update(&piece).finalize().into();
        let path = self.object_path(&hash);
        if !path.exists() {
            let mut file = file.map_or_else(new_file, Ok)?;
            file.write_all(&piece)?;
            let _ = fs::create_dir(path.parent().unwrap_or(&self.folder));
            file.persist(path)?;
        }
        Ok(hash)
    }

    pub(crate) fn object(&self, entry: &Entry) -> io::Result<Vec<u8>> {
        let content = fs::read(self.object_path(&entry.object))?;
        if Sha256::digest(&content)[..] == entry.object {
            Ok(content)
        } else {
            Err(io::Error::other("its saved copy is damaged"))
        }
    }
}

pub fn cannot_save(cause: io::Error) -> Error {
    Error::from(cause).about("cannot take a checkpoint")
}

/// An entry that stands for the stored content with this hash.
pub fn entry_of(hash: &str) -> Result<Entry> {
    let mut entry = Entry::bare(Kind::File);
    hex::decode_to_slice(hash, &mut entry.object)
        .map_err(|_| Error::failed(format!("`{hash}` is not the name of a stored file")))?;
    Ok(entry)
}
