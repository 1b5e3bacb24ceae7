//! Going back, at the user's wish, to the workspace as it was.

pub use crate::checkpoints::Restored;

use crate::checkpoints::{self, is_before_work};
use yoke_tools::Workspace;
use yoke_tools::checkpoint::Store;
use yoke_transcript::{Checkpoint, CheckpointKind, Error, Message, Result, State, Transcript};

/// The most files that the note to the model names.
const MAX_NAMED: usize = 30;

/// Where `yoke undo` and `yoke diff` go back to.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Back {
    /// To before the latest turn that changed files; if that was just undone, to before the undo.
    Last,
    /// To before the first change at or after this step.
    ToStep(usize),
}

fn target(state: &State, back: Back) -> Result<Vec<Checkpoint>> {
    let all = state.checkpoints();
    let starts_turn_or_undo = |saved: &Checkpoint| {
        matches!(saved.kind(), Some(CheckpointKind::Turn | CheckpointKind::Undo))
    };
    let base = match back {
        Back::Last if all.is_empty() => None,
        Back::Last => Some(all.iter().rposition(starts_turn_or_undo).unwrap_or(0)),
        Back::ToStep(step) => {
            all.iter().position(|saved| saved.step >= step && is_before_work(saved))
        }
    };
    let base = base.ok_or_else(|| {
        Error::usage("there is no checkpoint to go back to")
            .hint("one is taken before a run first changes a file")
    })?;
    Ok(checkpoints::with_files(&all[base..]))
}

pub(crate) fn diff(workspace: &Workspace, state: &State, back: Back) -> Result<String> {
    if state.checkpoints().is_empty() {
        return Ok(String::new());
    }
    checkpoints::diff(workspace, &target(state, back)?)
}

pub(crate) fn undo(
    workspace: &Workspace,
    transcript: &mut Transcript,
    back: Back,
) -> Result<Restored> {
    let target = target(transcript.state(), back)?;
    let restored = checkpoints::restore(workspace, transcript, &target, CheckpointKind::Undo)?;
    let files = restored.changes.iter().filter(|change| change.is_file()).take(MAX_NAMED);
    let mut names: Vec<String> = files.map(|change| change.path.to_string_lossy().into()).collect();
    names.extend(restored.git.restored.iter().cloned());
    if !names.is_empty() && transcript.state().open_step().is_none() {
        let text =
            format!("The user put these files back to an earlier state: {}", names.join(", "));
        transcript.append(Message::note("undo", text))?;
    }
    transcript.sync()?;
    Ok(restored)
}

pub(crate) fn rewind_copy(copy: &Workspace, state: &State, original: &Workspace) -> Result<()> {
    let Ok(target) = target(state, Back::ToStep(0)) else { return Ok(()) };
    let store = Store::new(copy)?.kept_in(original.checkpoint_folder());
    let (_, mut changes) = store.compare(&checkpoints::ids(&target))?;
    changes.retain(|change| change.path.is_relative());
    store.revert(&changes)
}
