//! A command's output within a bound: its head and its tail, with the whole in a file.

use sha2::{Digest, Sha256};
use std::io::Write;
use std::path::PathBuf;
use tempfile::NamedTempFile;
use yoke_transcript::Result;
use yoke_transcript::support::{Folder, digest, write_atomically};

/// The most of one output that is kept on disk.
const MAX_FILE_BYTES: u64 = 32 << 20;

fn blobs() -> PathBuf {
    Folder::Cache.path().join("output")
}

/// Stores bytes where `read` can reach them, under a name made from their content.
pub fn store_blob(bytes: &[u8]) -> Result<PathBuf> {
    let path = blobs().join(format!("{}.txt", &digest(bytes)[..16]));
    write_atomically(&path, bytes).map(|()| path)
}

/// The text, or if it is over `limit` bytes, its two ends and where the whole is.
pub fn bounded(text: &str, limit: usize) -> String {
    let mut output = Bounded::new(limit);
    output.push(text.as_bytes());
    output.finish()
}

pub struct Bounded {
    limit: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
    spill: Option<(NamedTempFile, Sha256)>,
}

impl Bounded {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(200), head: Vec::new(), tail: Vec::new(), total: 0, spill: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (before, limit) = (self.total, self.limit as u64);
        self.total += bytes.len() as u64;
        if before <= limit && self.total > limit {
            yoke_sys::paths::prune(&blobs());
            let file =
                std::fs::create_dir_all(blobs()).and_then(|()| NamedTempFile::new_in(blobs()));
            self.spill = file.ok().map(|file| (file, Sha256::new()));
            self.write_spill(&self.head.clone());
        }
        self.write_spill(&bytes[..bytes.len().min(MAX_FILE_BYTES.saturating_sub(before) as usize)]);
        self.head.extend(&bytes[..bytes.len().min(self.limit - self.head.len())]);
        self.tail.extend(&bytes[bytes.len().saturating_sub(self.limit)..]);
        if self.tail.len() / 2 > self.limit {
            self.tail.drain(..self.tail.len() - self.limit);
        }
    }

    fn write_spill(&mut self, bytes: &[u8]) {
        self.spill.take_if(|(file, hasher)| {
            hasher.update(bytes);
            file.write_all(bytes).is_err()
        });
    }

    pub fn finish(self) -> String {
        if self.total <= self.limit as u64 {
            return as_text(&self.head);
        }
        let half = self.limit / 2;
        let starts_character = |bytes: &[u8], place: usize| bytes[place] & 0xc0 != 0x80;
        let head_end = (half - 3..=half)
            .rev()
            .find(|&place| starts_character(&self.head, place))
            .unwrap_or(half);
        let from = self.tail.len() - half;
        let tail = &self.tail
            [(from..from + 4).find(|&place| starts_character(&self.tail, place)).unwrap_or(from)..];
        let stored = self.spill.and_then(|(file, hasher)| {
            let path = blobs().join(format!("{}.txt", &hex::encode(hasher.finalize())[..16]));
            let part = if self.total > MAX_FILE_BYTES {
                "the first 32 MiB are"
            } else {
                "the whole output is"
            };
            file.persist(&path).ok().map(|_| format!("; {part} in {}", path.display()))
        });
        let left_out = self.total - (head_end + tail.len()) as u64;
        format!(
            "{}\n[{left_out} bytes left out{}]\n{}",
            as_text(&self.head[..head_end]),
            stored.unwrap_or_default(),
            as_text(tail)
        )
    }
}

/// Some servers and databases refuse a NUL.
fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
}
