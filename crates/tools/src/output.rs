//! A command's output within a bound: its head and its tail, with the whole in a file.

use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use tempfile::NamedTempFile;
use yoke_sys::{Folders, lock, write_atomically};
use yoke_text::digest;
use yoke_transcript::Result;

/// The most of one output that is kept on disk.
const MAX_FILE_BYTES: u64 = 32 << 20;

fn blob_folder(folders: &Folders) -> PathBuf {
    folders.cache.join("output")
}

/// Stores bytes in this user's cache folder, where `read` can reach them, under a name made from
/// their content.
pub fn store_blob(bytes: &[u8]) -> Result<PathBuf> {
    let path = blob_folder(&Folders::from_env()).join(format!("{}.txt", &digest(bytes)[..16]));
    write_atomically(&path, bytes)?;
    Ok(path)
}

impl crate::Workspace {
    /// Keeps a text apart from the transcript, and returns its SHA-256.
    pub fn store_text(&self, text: &str) -> Result<String> {
        let hash = digest(text);
        write_atomically(
            &blob_folder(self.folders()).join(format!("{}.txt", &hash[..16])),
            text.as_bytes(),
        )?;
        Ok(hash)
    }

    /// The text that [`store_text`](Self::store_text) kept, unless it has been pruned or changed.
    pub fn stored_text(&self, hash: &str) -> Option<String> {
        let name = hash.get(..16).filter(|name| name.chars().all(|c| c.is_ascii_hexdigit()))?;
        let text = std::fs::read_to_string(blob_folder(self.folders()).join(format!("{name}.txt")))
            .ok()?;
        (digest(&text) == hash).then_some(text)
    }

    /// Where the model can look up what has been cut from its view.
    pub fn history_folder(&self) -> PathBuf {
        blob_folder(self.folders()).join(format!("history-{}", &digest(&self.conversation)[..8]))
    }
}

/// The text, or if it is over `limit` bytes, its two ends and where in this user's cache folder the
/// whole is. A tool uses [`CallContext::bounded`](crate::CallContext::bounded) instead.
pub fn bounded(text: &str, limit: usize) -> String {
    let mut output = Bounded::new(limit, &Folders::from_env());
    output.push(text.as_bytes());
    output.finish(None)
}

/// The whole of each long output of one call, held in files that have no name yet. A hook may still
/// replace the call's result, and then nothing of the old one may be left.
#[derive(Debug, Clone, Default)]
pub struct HeldOutput(Arc<Mutex<Vec<(File, PathBuf)>>>);

impl HeldOutput {
    /// Puts each output where the result says that it is. Without this call, they are gone.
    pub fn keep(&self) -> Result<()> {
        for (file, path) in lock(&self.0).drain(..) {
            give_name(file, &path)?;
        }
        Ok(())
    }
}

fn give_name(mut file: File, path: &Path) -> io::Result<()> {
    let mut named = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.rewind()?;
    io::copy(&mut file, named.as_file_mut())?;
    named.persist(path)?;
    Ok(())
}

/// Output as it comes.
pub struct Bounded {
    limit: usize,
    folder: PathBuf,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
    /// The whole output and its hash, once it is over the limit.
    spill: Option<(File, Sha256)>,
}

impl Bounded {
    pub fn new(limit: usize, folders: &Folders) -> Self {
        Self {
            limit: limit.max(200),
            folder: blob_folder(folders),
            head: Vec::new(),
            tail: Vec::new(),
            total: 0,
            spill: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let before = self.total;
        self.total += bytes.len() as u64;
        if before <= self.limit as u64 && self.total > self.limit as u64 {
            self.start_spill();
        }
        self.write_spill(&bytes[..bytes.len().min(MAX_FILE_BYTES.saturating_sub(before) as usize)]);
        self.head.extend(&bytes[..bytes.len().min(self.limit - self.head.len())]);
        self.tail.extend(&bytes[bytes.len().saturating_sub(self.limit)..]);
        if self.tail.len() / 2 > self.limit {
            self.tail.drain(..self.tail.len() - self.limit);
        }
    }

    fn start_spill(&mut self) {
        yoke_sys::paths::prune(&self.folder);
        let file = std::fs::create_dir_all(&self.folder)
            .and_then(|()| tempfile::tempfile_in(&self.folder));
        self.spill = file.ok().map(|file| (file, Sha256::new()));
        self.write_spill(&self.head.clone());
    }

    fn write_spill(&mut self, bytes: &[u8]) {
        let Some((file, hasher)) = &mut self.spill else { return };
        hasher.update(bytes);
        if file.write_all(bytes).is_err() {
            self.spill = None;
        }
    }

    /// The text for the model. With `held`, the whole output is not stored yet.
    pub fn finish(mut self, held: Option<&HeldOutput>) -> String {
        if self.total <= self.limit as u64 {
            return as_text(&self.head);
        }
        let stored = match self.store(held) {
            Some(path) if self.total > MAX_FILE_BYTES => {
                format!("; the first 32 MiB are in {}", path.display())
            }
            Some(path) => format!("; the whole output is in {}", path.display()),
            None => String::new(),
        };
        let half = self.limit / 2;
        let starts_character = |bytes: &[u8], place: usize| bytes[place] & 0xc0 != 0x80;
        let head_end = (half - 3..=half).rfind(|&place| starts_character(&self.head, place));
        let head = &self.head[..head_end.unwrap_or(half)];
        let from = self.tail.len() - half;
        let tail_start = (from..from + 4).find(|&place| starts_character(&self.tail, place));
        let tail = &self.tail[tail_start.unwrap_or(from)..];
        let left_out = self.total - (head.len() + tail.len()) as u64;
        format!("{}\n[{left_out} bytes left out{stored}]\n{}", as_text(head), as_text(tail))
    }

    fn store(&mut self, held: Option<&HeldOutput>) -> Option<PathBuf> {
        let (file, hasher) = self.spill.take()?;
        let path = self.folder.join(format!("{}.txt", &hex::encode(hasher.finalize())[..16]));
        match held {
            Some(held) => lock(&held.0).push((file, path.clone())),
            None => give_name(file, &path).ok()?,
        }
        Some(path)
    }
}

/// Some servers and databases refuse a NUL.
fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
}
