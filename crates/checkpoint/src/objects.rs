//! Contents on disk, each under its SHA-256. A copy is checked whenever it is used.

use rustix::fs::AtFlags;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;
use tempfile::NamedTempFile;
use yoke_sys::lock;

pub type Hash = [u8; 32];

/// Content up to this size is hashed in memory, and written only if the store lacks it.
const SMALL_BYTES: u64 = 4 << 20;
/// With more new files than this, flushing the whole file system is faster than flushing each.
#[cfg(target_os = "linux")]
const MAX_SINGLE_SYNCS: usize = 200;

pub struct Objects {
    pub folder: PathBuf,
    /// The folder, once it exists and has been needed.
    opened: OnceLock<File>,
    /// What has been stored since the last [`sync`](Self::sync).
    unsynced: Mutex<BTreeSet<Hash>>,
}

impl Objects {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: OnceLock::new(), unsynced: Mutex::default() }
    }

    pub fn path(&self, hash: &Hash) -> PathBuf {
        self.folder.join(hex::encode(&hash[..1])).join(hex::encode(&hash[1..]))
    }

    /// Stores content, unless a sound copy is there already.
    pub fn put(&self, mut content: impl Read) -> io::Result<Hash> {
        let mut start = Vec::new();
        if ((&mut content).take(SMALL_BYTES).read_to_end(&mut start)? as u64) < SMALL_BYTES {
            let hash = Sha256::digest(&start).into();
            if !self.has_size(&hash, start.len() as u64) || !self.is_sound(&hash) {
                let mut file = self.new_file()?;
                file.write_all(&start)?;
                self.keep(file, hash)?;
            }
            return Ok(hash);
        }
        let mut file = self.new_file()?;
        let hash = copy_and_hash(start.chain(content), &mut file)?;
        if !self.is_sound(&hash) {
            self.keep(file, hash)?;
        }
        Ok(hash)
    }

    fn new_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(&self.folder).or_else(|_| {
            fs::create_dir_all(&self.folder)?;
            NamedTempFile::new_in(&self.folder)
        })
    }

    fn keep(&self, file: NamedTempFile, hash: Hash) -> io::Result<()> {
        let path = self.path(&hash);
        // If the folder cannot be made, the next step says so.
        let _ = fs::create_dir(path.parent().unwrap_or(&self.folder));
        file.persist(path)?;
        lock(&self.unsynced).insert(hash);
        Ok(())
    }

    /// A quick test, which finds the copies that a power cut has emptied.
    pub fn has_size(&self, hash: &Hash, size: u64) -> bool {
        // A snapshot asks this for every file, so the lookup starts at the folder, not at `/`.
        let Some(folder) = self.opened_folder() else { return false };
        let mut name = [b'/'; 65];
        // Each slice has the length of its digits, so this cannot fail.
        let _ = hex::encode_to_slice(&hash[..1], &mut name[..2]);
        let _ = hex::encode_to_slice(&hash[1..], &mut name[3..]);
        rustix::fs::statat(folder, &name[..], AtFlags::empty())
            .is_ok_and(|about| u64::try_from(about.st_size) == Ok(size))
    }

    fn opened_folder(&self) -> Option<&File> {
        self.opened.get().or_else(|| {
            let folder = File::open(&self.folder).ok()?;
            Some(self.opened.get_or_init(|| folder))
        })
    }

    pub fn is_sound(&self, hash: &Hash) -> bool {
        self.copy_to(hash, &mut io::sink()).is_ok()
    }

    /// Writes the content out. If its copy is damaged, that is an error after the last byte.
    pub fn copy_to(&self, hash: &Hash, output: &mut impl Write) -> io::Result<()> {
        if copy_and_hash(File::open(self.path(hash))?, output)? != *hash {
            return Err(io::Error::other("its saved copy is damaged"));
        }
        Ok(())
    }

    pub fn read(&self, hash: &Hash) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.copy_to(hash, &mut content)?;
        Ok(content)
    }

    /// The content, unless it has more than `limit` bytes.
    pub fn read_within(&self, hash: &Hash, limit: u64) -> io::Result<Option<Vec<u8>>> {
        if self.path(hash).metadata()?.len() > limit {
            return Ok(None);
        }
        self.read(hash).map(Some)
    }

    /// Marks an object as used now, so that pruning by age spares it.
    pub fn refresh(&self, hash: &Hash) -> io::Result<()> {
        File::open(self.path(hash))?.set_modified(SystemTime::now())
    }

    /// Waits until all that was stored is on disk.
    pub fn sync(&self) -> io::Result<()> {
        let hashes = std::mem::take(&mut *lock(&self.unsynced));
        #[cfg(target_os = "linux")]
        if hashes.len() > MAX_SINGLE_SYNCS {
            return Ok(rustix::fs::syncfs(File::open(&self.folder)?)?);
        }
        self.sync_each(&hashes)
    }

    /// Waits until one object is on disk, and says whether it was new.
    pub fn sync_one(&self, hash: &Hash) -> io::Result<bool> {
        let is_new = lock(&self.unsynced).remove(hash);
        if is_new {
            self.sync_each(&[*hash].into())?;
        }
        Ok(is_new)
    }

    /// Leaves what has been stored so far to the system's own time.
    pub fn forget_unsynced(&self) {
        lock(&self.unsynced).clear();
    }

    fn sync_each(&self, hashes: &BTreeSet<Hash>) -> io::Result<()> {
        let files: Vec<PathBuf> = hashes.iter().map(|hash| self.path(hash)).collect();
        let folders: BTreeSet<&Path> =
            files.iter().flat_map(|file| file.ancestors().skip(1).take(2)).collect();
        for path in files.iter().map(PathBuf::as_path).chain(folders) {
            File::open(path)?.sync_all()?;
        }
        Ok(())
    }

    /// Keeps pruning away from this store until the returned file is dropped.
    pub fn hold(&self) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        let folder = File::open(&self.folder)?;
        // Some network file systems have no locks, and the store works without one.
        let _ = folder.lock_shared();
        Ok(folder)
    }
}

/// Copies in pieces, so that a file of any size takes little memory.
pub fn copy_and_hash(mut input: impl Read, output: &mut impl Write) -> io::Result<Hash> {
    let mut hasher = Sha256::new();
    let mut piece = [0; 1 << 15];
    loop {
        match input.read(&mut piece) {
            Ok(0) => return Ok(hasher.finalize().into()),
            Ok(length) => {
                hasher.update(&piece[..length]);
                output.write_all(&piece[..length])?;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
