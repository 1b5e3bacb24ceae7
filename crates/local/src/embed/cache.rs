//! The vectors of a list of texts, kept on disk between processes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use yoke_sys::write_atomically;
use yoke_text::digest;
use yoke_transcript::{Error, Result};

/// The files that were used longest ago are deleted, to keep this many.
const MAX_FILES: usize = 32;
/// A file starts with the digest of the rest, in hexadecimal.
const DIGEST_BYTES: usize = 64;

/// The place of one model's vectors for one list of texts.
pub struct Entry {
    path: PathBuf,
    count: usize,
}

impl Entry {
    pub fn new(folder: &Path, model: &Path, texts: &[&str]) -> Result<Self> {
        let about = fs::metadata(model).map_err(|cause| Error::file("read", model, cause))?;
        let key = format!("{model:?} {} {:?} {texts:?}", about.len(), about.modified()?);
        Ok(Self { path: folder.join(digest(key)), count: texts.len() })
    }

    /// The vectors, unless the file is missing or damaged.
    pub fn read(&self) -> Option<Vec<Vec<f32>>> {
        let bytes = fs::read(&self.path).ok()?;
        let (checksum, body) = bytes.split_at_checked(DIGEST_BYTES)?;
        let numbers: Vec<f32> = body
            .chunks_exact(4)
            .map(|bytes| f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
            .collect();
        let width = numbers.len().checked_div(self.count)?;
        if width == 0 || checksum != digest(body).as_bytes() {
            return None;
        }
        let _ = File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(numbers.chunks(width).map(Vec::from).collect())
    }

    /// A failure is ignored: with a full or read-only disk, the vectors are computed again.
    pub fn write(&self, vectors: &[Vec<f32>]) {
        let Some(folder) = self.path.parent() else { return };
        let body: Vec<u8> =
            vectors.iter().flatten().flat_map(|number| number.to_le_bytes()).collect();
        let _ = fs::create_dir_all(folder);
        let _ = write_atomically(&self.path, &[digest(&body).as_bytes(), &body].concat());
        delete_oldest(folder);
    }
}

fn delete_oldest(folder: &Path) {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
    files.sort_by_cached_key(|file| fs::metadata(file).and_then(|about| about.modified()).ok());
    for file in files.iter().rev().skip(MAX_FILES) {
        let _ = fs::remove_file(file);
    }
}
