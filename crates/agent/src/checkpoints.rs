//! Taking checkpoints of the workspace, and going back to them.

use crate::review_window;
use std::path::Path;
use yoke_tools::Workspace;
use yoke_tools::checkpoint::{Change, Store};
use yoke_tools::sandbox::Undone;
use yoke_transcript::{Checkpoint, CheckpointKind, Result, State, Transcript};

/// What going back has done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Restored {
    /// The files as they had changed.
    pub changes: Vec<Change>,
    /// What became of HEAD, refs, the index and the stash.
    pub git: Undone,
}

/// Whether this is a snapshot of the whole workspace before the model changed it.
pub fn is_before_work(checkpoint: &Checkpoint) -> bool {
    matches!(checkpoint.kind(), Some(CheckpointKind::Turn | CheckpointKind::ReviewWindow))
}

/// The checkpoints that hold the workspace as it was before `step`.
pub fn before_step(state: &State, step: usize) -> Vec<Checkpoint> {
    let all = state.checkpoints();
    // Whatever was saved before the user last went back belongs to work that is over.
    let last_undo = all.iter().rposition(|saved| saved.kind() == Some(CheckpointKind::Undo));
    let recent = &all[last_undo.map_or(0, |place| place + 1)..];
    let base = recent.iter().position(|saved| saved.step >= step && is_before_work(saved));
    base.map(|base| with_files(&recent[base..])).unwrap_or_default()
}

/// The first checkpoint, which is a snapshot, and the later ones of files that snapshots skip.
pub fn with_files(from_base: &[Checkpoint]) -> Vec<Checkpoint> {
    let Some((base, later)) = from_base.split_first() else { return Vec::new() };
    let files = later.iter().filter(|saved| saved.kind() == Some(CheckpointKind::File));
    [base].into_iter().chain(files).cloned().collect()
}

pub fn ids(checkpoints: &[Checkpoint]) -> Vec<&str> {
    checkpoints.iter().map(|checkpoint| checkpoint.id.as_str()).collect()
}

/// Saves what is needed to take back a call of `step` that overwrites `files`. Returns the records
/// of what was not saved before.
pub fn take(
    workspace: &Workspace,
    state: &State,
    step: usize,
    files: &[&Path],
) -> Result<Vec<Checkpoint>> {
    let store = Store::new(workspace)?;
    let window_start = review_window::current(state).first().map_or(step, |first| first.number);
    let mut new = Vec::new();
    let base = match before_step(state, window_start).first() {
        Some(base) => base.id.clone(),
        None => {
            let turn_start = state.turn().first().map_or(step, |first| first.number);
            let is_first = before_step(state, turn_start).is_empty();
            let kind = if is_first { CheckpointKind::Turn } else { CheckpointKind::ReviewWindow };
            let id = store.snapshot()?;
            let mut checkpoint = Checkpoint::of_kind(id.clone(), step, kind);
            // Git's journal is this machine's, so a position means nothing where a task travels.
            if !workspace.is_remote {
                checkpoint.git = Some(workspace.sandbox().git_position());
            }
            new.push(checkpoint);
            id
        }
    };
    if let Some(id) = store.save_skipped(&base, files)? {
        new.push(Checkpoint::of_kind(id, step, CheckpointKind::File));
    }
    Ok(new)
}

/// How the workspace differs from the checkpoints, as a unified diff.
pub fn diff(workspace: &Workspace, checkpoints: &[Checkpoint]) -> Result<String> {
    if checkpoints.is_empty() {
        return Ok(String::new());
    }
    let store = Store::new(workspace)?;
    let (_, changes) = store.compare(&ids(checkpoints))?;
    changes.iter().map(|change| store.diff(change)).collect()
}

/// Restores the checkpoints. What is there now is saved and recorded first, so nothing is lost.
pub fn restore(
    workspace: &Workspace,
    transcript: &mut Transcript,
    checkpoints: &[Checkpoint],
    kind: CheckpointKind,
) -> Result<Restored> {
    let Some(base) = checkpoints.first() else { return Ok(Restored::default()) };
    let store = Store::new(workspace)?;
    let (now, changes) = store.compare(&ids(checkpoints))?;
    let mut saved = Checkpoint::of_kind(now, transcript.state().steps().len(), kind);
    saved.restored = Some(base.id.clone());
    // Git goes first: if the repository is locked, nothing has been changed or recorded yet.
    let mut git = Undone::default();
    if let Some(position) = base.git
        && !workspace.is_remote
    {
        git = workspace.sandbox().undo_git(position, &workspace.conversation)?;
        saved.git = Some(git.position);
    }
    transcript.append(saved)?;
    transcript.sync()?;
    store.revert(&changes)?;
    Ok(Restored { changes, git })
}
