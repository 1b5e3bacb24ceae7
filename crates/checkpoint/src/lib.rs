//! Snapshots of the workspace, in a store of yoke's own. No git is needed, and none is touched.

mod manifest;
mod restore;
mod scan;
mod transfer;

pub use restore::{Change, unified_diff};

use manifest::{Entry, Kind, Manifest};
use scan::Scan;
use sha2::{Digest, Sha256};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use yoke_transcript::support::{home, write_atomically};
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
    workspace: &'a dyn Tree,
    folder: PathBuf,
    /// yoke's own files and the user's secrets: no tool changes them, and no restore may.
    left_out: Vec<PathBuf>,
    /// Nothing is skipped, ignored or not.
    is_whole: bool,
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

    /// Saves the workspace, and returns the snapshot's id.
    pub fn snapshot(&self) -> Result<String> {
        let (latest, previous) = self.latest();
        let now = self.scan(&previous, None).run().map_err(cannot_save)?;
        if now == previous && !previous.is_empty() {
            return Ok(latest);
        }
        let id = self.save(&now)?;
        write_atomically(&self.latest_file(), id.as_bytes()).map(|()| id)
    }

    fn latest_file(&self) -> PathBuf {
        self.folder.join(if self.is_whole { "latest-whole" } else { "latest" })
    }

    fn latest(&self) -> (String, Manifest) {
        let id = fs::read_to_string(self.latest_file()).unwrap_or_default();
        let manifest = self.load(&id).unwrap_or_default();
        (id, manifest)
    }

    /// Saves one file that is about to be replaced, unless the snapshot `base` has it.
    pub fn save_if_skipped(&self, base: &str, file: &Path) -> Result<Option<String>> {
        self.save_skipped(base, &[file])
    }

    /// Saves those of the files that are about to be replaced which the snapshot `base` lacks.
    pub fn save_skipped(&self, base: &str, files: &[&Path]) -> Result<Option<String>> {
        if files.is_empty() {
            return Ok(None);
        }
        let base = self.load(base)?;
        let kind = |path: &Path| base.get(path.as_os_str()).map(|entry| entry.kind);
        let mut saved = Manifest::new();
        for path in
            files.iter().map(|file| file.strip_prefix(self.workspace.root()).unwrap_or(file))
        {
            if path.is_absolute() || path.ancestors().any(|part| kind(part) == Some(Kind::Skipped))
            {
                saved.insert(
                    path.into(),
                    self.scan(&base, None).one_path(path).map_err(cannot_save)?,
                );
            } else if kind(path).is_none() {
                // The snapshot would have listed it, so it did not exist then, whatever is there now.
                saved.insert(path.into(), Entry::bare(Kind::Absent));
            }
        }
        if saved.is_empty() { Ok(None) } else { self.save(&saved).map(Some) }
    }

    fn scan<'s>(&'s self, previous: &'s Manifest, target: Option<&'s Manifest>) -> Scan<'s> {
        Scan { store: self, previous, target, stored: 0.into() }
    }

    fn save(&self, manifest: &Manifest) -> Result<String> {
        self.put(&manifest::encode(manifest)[..]).map(hex::encode).map_err(cannot_save)
    }

    fn load(&self, id: &str) -> Result<Manifest> {
        let mut manifest = self.read_object(id).ok().and_then(|bytes| manifest::decode(&bytes));
        if let Some(manifest) = manifest.as_mut().filter(|_| self.workspace.is_remote()) {
            manifest.retain(|path, _| transfer::is_inside(path.as_ref()));
        }
        manifest.ok_or_else(|| {
            Error::failed(format!("the checkpoint {id} is missing or damaged"))
                .hint(format!("it belongs in {}", self.folder.display()))
        })
    }

    fn object_path(&self, hash: &[u8; 32]) -> PathBuf {
        self.folder.join(hex::encode(&hash[..1])).join(hex::encode(&hash[1..]))
    }

    fn put(&self, mut content: impl Read) -> io::Result<[u8; 32]> {
        const PIECE: u64 = 4 << 20;
        let (mut hasher, mut piece, mut file) = (Sha256::new(), Vec::new(), None);
        let new_file = || {
            fs::create_dir_all(&self.folder)
                .and_then(|()| tempfile::NamedTempFile::new_in(&self.folder))
        };
        // Only a large file is written before its hash says whether it is new.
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

    fn object(&self, entry: &Entry) -> io::Result<Vec<u8>> {
        let content = fs::read(self.object_path(&entry.object))?;
        if Sha256::digest(&content)[..] == entry.object {
            Ok(content)
        } else {
            Err(io::Error::other("its saved copy is damaged"))
        }
    }
}

fn cannot_save(cause: io::Error) -> Error {
    Error::from(cause).about("cannot take a checkpoint")
}
