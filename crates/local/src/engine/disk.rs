//! KV states on disk, so that a filter that lives for one turn reads only the new tokens.
//!
//! A file holds a token count, the tokens, a checksum and llama.cpp's state. This is only a cache:
//! a file that cannot be read or written costs time and nothing else.

use super::vocab::{Token, common_prefix};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use yoke_sys::Folder;
use yoke_text::digest;

const MAX_TOKENS: usize = 1 << 22;

pub struct DiskCache {
    folder: PathBuf,
    /// Starts the names of this model's files.
    key: String,
    limit: u64,
}

impl DiskCache {
    /// `layout` stands for whatever else decides the form of a state.
    pub fn new(model: &Path, layout: i32, megabytes: u64) -> Option<Self> {
        if megabytes == 0 {
            return None;
        }
        let file = fs::metadata(model).ok()?;
        let identity = format!(
            "{} {:?} {} {:?} {layout}",
            env!("CARGO_PKG_VERSION"),
            model.canonicalize().ok()?,
            file.len(),
            file.modified().ok()?
        );
        Some(Self {
            folder: Folder::Cache.path().join("kv"),
            key: digest(identity)[..16].into(),
            limit: megabytes.saturating_mul(1 << 20),
        })
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    fn entries(&self) -> impl Iterator<Item = (PathBuf, Vec<Token>)> {
        let is_ours = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&self.key))
        };
        self.files().filter(is_ours).filter_map(|path| {
            let tokens = read_tokens(&mut File::open(&path).ok()?).ok()?;
            Some((path, tokens))
        })
    }

    /// The stored state that shares most with `tokens`, if that is more than `at_least`.
    pub fn load(
        &self,
        tokens: &[Token],
        at_least: usize,
        whole_only: bool,
    ) -> Option<(Vec<Token>, Vec<u8>)> {
        let shared = self
            .entries()
            .map(|(path, stored)| (common_prefix(&stored, tokens), stored.len(), path));
        let usable = shared
            .filter(|&(shared, length, _)| shared > at_least && (!whole_only || shared == length));
        let (.., path) =
            usable.max_by_key(|&(shared, length, _)| (shared, std::cmp::Reverse(length)))?;
        let state = read_state(&path).ok();
        if state.is_none() && fs::remove_file(&path).is_ok() {
            crate::say(format_args!(
                "the cache file {} was damaged, and is deleted",
                path.display()
            ));
        }
        state
    }

    /// Whether a stored state already holds all but the last few of these tokens.
    pub fn covers(&self, tokens: &[Token], slack: usize) -> bool {
        self.entries().any(|(_, stored)| common_prefix(&stored, tokens) + slack >= tokens.len())
    }

    pub fn save(&self, tokens: &[Token], state: &[u8]) -> io::Result<()> {
        if state.len() as u64 > self.limit {
            return Ok(());
        }
        for (path, _) in self.entries().filter(|(_, stored)| tokens.starts_with(stored)) {
            let _ = fs::remove_file(path);
        }
        let head: Vec<u8> = [tokens.len() as u32]
            .iter()
            .chain(tokens)
            .flat_map(|number| number.to_le_bytes())
            .collect();
        self.make_room((head.len() + 32 + state.len()) as u64);
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        [&head[..], &checksum(tokens, state), state]
            .iter()
            .try_for_each(|bytes| file.write_all(bytes))?;
        file.persist(self.folder.join(format!("{}-{}.kv", self.key, &digest(&head)[..16])))?;
        Ok(())
    }

    /// Deletes the files, of any model, that were used longest ago.
    fn make_room(&self, needed: u64) {
        let dated = |path: PathBuf| {
            let file = fs::metadata(&path).ok()?;
            Some((file.modified().ok()?, file.len(), path))
        };
        let mut files: Vec<_> = self.files().filter_map(dated).collect();
        files.sort_by(|a, b| b.cmp(a));
        let mut total = needed;
        for (_, bytes, path) in files {
            total += bytes;
            if total > self.limit {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn checksum(tokens: &[Token], state: &[u8]) -> [u8; 32] {
    let hasher =
        tokens.iter().fold(Sha256::new(), |hasher, token| hasher.chain_update(token.to_le_bytes()));
    hasher.chain_update(state).finalize().into()
}

fn read_tokens(file: &mut File) -> io::Result<Vec<Token>> {
    let mut count = [0; 4];
    file.read_exact(&mut count)?;
    let mut bytes = vec![0; 4 * (u32::from_le_bytes(count) as usize).min(MAX_TOKENS)];
    file.read_exact(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect())
}

fn read_state(path: &Path) -> io::Result<(Vec<Token>, Vec<u8>)> {
    let mut file = File::open(path)?;
    let tokens = read_tokens(&mut file)?;
    let mut sum = [0; 32];
    let mut state = Vec::new();
    file.read_exact(&mut sum)?;
    file.read_to_end(&mut state)?;
    let _ = file.set_modified(SystemTime::now());
    if sum == checksum(&tokens, &state) {
        Ok((tokens, state))
    } else {
        Err(io::ErrorKind::InvalidData.into())
    }
}
