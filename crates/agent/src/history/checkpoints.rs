//! Taking checkpoints of the workspace, and keeping the journal of what the agent changes after them.

use crate::review_window;
use crate::signer::new_conversation_id;
use std::path::Path;
use yoke_tools::Workspace;
use yoke_tools::checkpoint::Store;
use yoke_transcript::{Checkpoint, CheckpointKind, Result, State};

/// Whether this is a snapshot of the whole workspace before the model changed it.
pub fn is_before_work(checkpoint: &Checkpoint) -> bool {
    matches!(checkpoint.kind(), Some(CheckpointKind::Turn | CheckpointKind::ReviewWindow))
}

/// Whether this is a snapshot of the whole workspace.
pub fn is_snapshot(checkpoint: &Checkpoint) -> bool {
    checkpoint.kind() != Some(CheckpointKind::File)
}

/// The snapshot of the workspace as it was before `step`, and all later checkpoints.
pub fn since_step(state: &State, step: usize) -> &[Checkpoint] {
    let all = state.checkpoints();
    // Whatever was saved before the user last went back belongs to work that is over.
    let is_recent =
        |saved: &&Checkpoint| saved.step >= step && saved.kind() != Some(CheckpointKind::Undo);
    let recent = &all[all.len() - all.iter().rev().take_while(is_recent).count()..];
    &recent[recent.iter().position(is_before_work).unwrap_or(recent.len())..]
}

/// Saves what is needed to take back a call of `step` that overwrites `files`. Returns the records
/// of what was not saved before.
pub fn take(
    workspace: &Workspace,
    state: &State,
    step: usize,
    files: &[&Path],
    is_subagent: bool,
) -> Result<Vec<Checkpoint>> {
    let store = Store::new(workspace)?;
    // A subagent's changes go to the journal of the main agent, whose recorder it has.
    if !is_subagent {
        resume_journal(workspace, state)?;
    }
    let window_start = review_window::current(state).first().map_or(step, |first| first.number);
    let mut new = Vec::new();
    let base = match since_step(state, window_start).first() {
        Some(base) => base.clone(),
        None => {
            let turn_start = state.turn().first().map_or(step, |first| first.number);
            let is_first = since_step(state, turn_start).is_empty();
            let kind = if is_first { CheckpointKind::Turn } else { CheckpointKind::ReviewWindow };
            let mut checkpoint = new_checkpoint(workspace, store.snapshot()?, step, kind);
            if is_subagent {
                checkpoint.journal = workspace.recorder.journal_name();
            } else {
                add_journal(workspace, &store, &mut checkpoint)?;
                record_after(workspace, &store, &checkpoint)?;
            }
            new.push(checkpoint.clone());
            checkpoint
        }
    };
    if is_subagent && let Some(journal) = workspace.recorder.journal_name() {
        workspace.sandbox().set_author(&journal);
    }
    // With a journal, the recorder saves these files.
    if (base.journal.is_none() || workspace.is_remote)
        && let Some(id) = store.save_skipped(&base.id, files)?
    {
        new.push(Checkpoint::of_kind(id, step, CheckpointKind::File));
    }
    Ok(new)
}

pub fn new_checkpoint(
    workspace: &Workspace,
    id: String,
    step: usize,
    kind: CheckpointKind,
) -> Checkpoint {
    let mut checkpoint = Checkpoint::of_kind(id, step, kind);
    // Git's journal is this machine's, so a position means nothing where a task travels.
    if !workspace.is_remote {
        checkpoint.git = Some(workspace.sandbox().git_position());
    }
    checkpoint
}

/// Gives a checkpoint a new journal. A task that travels has none: all changes there are its own.
pub fn add_journal(
    workspace: &Workspace,
    store: &Store<'_>,
    checkpoint: &mut Checkpoint,
) -> Result<()> {
    if !workspace.is_remote {
        let name = new_conversation_id()?;
        store.journal(&name)?.create()?;
        checkpoint.journal = Some(name);
    }
    Ok(())
}

/// Has changes go to the latest checkpoint's journal, and completes what a killed process left there.
pub fn resume_journal(workspace: &Workspace, state: &State) -> Result<()> {
    let latest = state.checkpoints().iter().rfind(|saved| is_snapshot(saved));
    let Some(latest) = latest.filter(|latest| latest.journal.is_some()) else { return Ok(()) };
    record_after(workspace, &Store::new(workspace)?, latest)?;
    workspace.recorder.settle()
}

fn record_after(workspace: &Workspace, store: &Store<'_>, checkpoint: &Checkpoint) -> Result<()> {
    let Some(name) = checkpoint.journal.as_ref().filter(|_| !workspace.is_remote) else {
        return Ok(());
    };
    let journal = store.journal(name)?;
    // To make a pruned journal anew would pass for one with no changes.
    if journal.exists() {
        workspace.sandbox().set_author(name);
        workspace.recorder.start(store, journal, &checkpoint.id)?;
    }
    Ok(())
}
