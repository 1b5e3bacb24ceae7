//! Which transcripts belong to which folder. The index is only links, and can be lost.

use clap::Args;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use yoke_agent::transcript::support::{Folder, digest, now_ms};
use yoke_agent::transcript::{Error, Result};

fn short_hash(path: &Path) -> String {
    digest(path.as_os_str().as_encoded_bytes())[..16].into()
}

fn index() -> PathBuf {
    Folder::State.path().join("conversations")
}

fn make(folder: &Path) -> Result<()> {
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|cause| {
        Error::file("make", folder, cause).hint("set XDG_STATE_HOME to a writable folder")
    })
}

/// A name for a new transcript in the state folder.
pub fn new_path() -> Result<PathBuf> {
    let folder = Folder::State.path().join("transcripts");
    make(&folder).map(|()| folder.join(format!("{}-{}.jsonl", now_ms(), std::process::id())))
}

/// Notes that `transcript` works in `workspace`. A failure costs only the default for later commands.
pub fn register(transcript: &Path, workspace: &Path) {
    let folder = index().join(short_hash(workspace));
    if make(&folder).is_ok() {
        let _ = std::os::unix::fs::symlink(transcript, folder.join(short_hash(transcript)));
    }
}

/// The transcripts of this folder, or of all, with when each last changed; latest first.
pub fn known(everywhere: bool) -> Result<Vec<(SystemTime, PathBuf)>> {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let here = index().join(short_hash(&std::env::current_dir()?.canonicalize()?));
    let links = entries(index()).filter(|folder| everywhere || *folder == here).flat_map(entries);
    let mut known: Vec<_> = links
        .filter_map(|link| Some((link.metadata().ok()?.modified().ok()?, link.read_link().ok()?)))
        .collect();
    known.sort_by(|a, b| b.cmp(a));
    known.dedup();
    Ok(known)
}

pub fn latest() -> Result<PathBuf> {
    let latest = known(false)?.into_iter().next().map(|(_, path)| path);
    latest.ok_or_else(|| {
        Error::usage("no conversation is known for this folder")
            .hint("name one with --transcript FILE, or start one with `yoke run`")
    })
}

/// A conversation that exists.
#[derive(Args)]
pub struct Named {
    /// The conversation [default: this folder's latest]
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

impl Named {
    pub fn path(&self) -> Result<PathBuf> {
        let path = self.transcript.clone().map_or_else(latest, Ok)?;
        crate::input::open(&path)?;
        Ok(path.canonicalize()?)
    }
}
