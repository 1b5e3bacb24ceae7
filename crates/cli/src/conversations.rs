//! Which transcripts belong to which folder. The index holds only symlinks, so deleting it loses no
//! transcript.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use yoke_agent::transcript::{Error, Result};
use yoke_sys::{Folder, now_ms};
use yoke_text::digest;

const CALLS_ENDING: &str = ".calls";

fn short_hash(path: &Path) -> String {
    digest(path.as_os_str().as_encoded_bytes())[..16].into()
}

fn index() -> PathBuf {
    Folder::State.path().join("conversations")
}

fn create_private_folder(folder: &Path) -> Result<()> {
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|cause| {
        Error::file("make", folder, cause).hint("set XDG_STATE_HOME to a writable folder")
    })
}

/// Where the transcripts go that nobody has named.
pub fn transcripts_folder() -> Result<PathBuf> {
    let folder = Folder::State.path().join("transcripts");
    create_private_folder(&folder).map(|()| folder)
}

/// A name for a new transcript in the state folder.
pub fn new_path() -> Result<PathBuf> {
    Ok(transcripts_folder()?.join(format!("{}-{}.jsonl", now_ms(), std::process::id())))
}

/// Adds `transcript` to the index of `workspace`. Errors are ignored, because later commands can
/// still name the transcript by its path.
pub fn register(transcript: &Path, workspace: &Path) {
    add_link(transcript, workspace, "");
}

/// The same for a transcript of calls with no model. `approve` and `undo` find it, but `--continue`
/// passes over it.
pub fn register_calls(transcript: &Path, workspace: &Path) {
    add_link(transcript, workspace, CALLS_ENDING);
}

fn add_link(transcript: &Path, workspace: &Path, ending: &str) {
    let folder = index().join(short_hash(workspace));
    if create_private_folder(&folder).is_ok() {
        let _ =
            std::os::unix::fs::symlink(transcript, folder.join(short_hash(transcript) + ending));
    }
}

/// The transcripts of this folder, or of all, with when each last changed; latest first.
pub fn known(everywhere: bool) -> Result<Vec<(SystemTime, PathBuf)>> {
    let here = std::env::current_dir()?;
    linked(if everywhere { None } else { Some(&here) }, true)
}

/// This folder's conversations with a model, latest first.
pub fn resumable() -> Result<Vec<PathBuf>> {
    let here = std::env::current_dir()?;
    Ok(resumable_in(Some(&here))?.into_iter().map(|(_, path)| path).collect())
}

/// The same for any folder, or for all, with when each last changed.
pub fn resumable_in(workspace: Option<&Path>) -> Result<Vec<(SystemTime, PathBuf)>> {
    linked(workspace, false)
}

fn linked(workspace: Option<&Path>, with_calls: bool) -> Result<Vec<(SystemTime, PathBuf)>> {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let folders = match workspace {
        Some(workspace) => vec![index().join(short_hash(&workspace.canonicalize()?))],
        None => entries(index()).collect(),
    };
    let mut known: Vec<_> = folders
        .into_iter()
        .flat_map(entries)
        .filter(|link| with_calls || !link.to_string_lossy().ends_with(CALLS_ENDING))
        .filter_map(|link| Some((link.metadata().ok()?.modified().ok()?, link.read_link().ok()?)))
        .collect();
    known.sort_by(|a, b| b.cmp(a));
    known.dedup();
    Ok(known)
}

/// The transcript that `--transcript` or `--continue` selects, if either was given.
pub fn selected(transcript: Option<&Path>, resume: bool) -> Result<Option<PathBuf>> {
    match transcript {
        Some(path) => Ok(Some(path.to_path_buf())),
        None if resume => resumable()?.into_iter().next().ok_or_else(none_is_known).map(Some),
        None => Ok(None),
    }
}

pub fn latest() -> Result<PathBuf> {
    known(false)?.into_iter().next().map(|(_, path)| path).ok_or_else(none_is_known)
}

fn none_is_known() -> Error {
    Error::usage("no conversation is known for this folder")
        .hint("name one with --transcript FILE, or start one with `yoke run`")
}
