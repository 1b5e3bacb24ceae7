//! Going back, at the user's wish, to the workspace as it was.

pub use crate::history::restored::Restored;

use crate::history::checkpoints::{self, is_before_work, is_snapshot};
use crate::history::going_back::WayBack;
use crate::history::restored::listed;
use std::path::{Path, PathBuf};
use yoke_tools::Workspace;
use yoke_tools::checkpoint::Store;
use yoke_transcript::{Checkpoint, CheckpointKind, Error, Message, Result, State, Transcript};

/// Where `yoke undo` and `yoke diff` go back to.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Back {
    /// To before the latest turn that changed files; if that was just undone, to before the undo.
    Last,
    /// To before the first change at or after this step.
    ToStep(usize),
}

/// Whose changes are shown or taken back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Whose {
    /// Those of the conversation's calls.
    Own,
    /// Those of the user and of other conversations too.
    All,
}

/// Something that can be taken back.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct UndoPoint {
    /// The step that [`Back::ToStep`] takes; for an undo, the last step before it.
    pub step: usize,
    /// Whether the changes are those of a turn, of the steps after a review, or of going back.
    pub kind: CheckpointKind,
    /// The files that were changed from there to the next point.
    pub files: Vec<PathBuf>,
    /// Why the files are not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

fn is_undo(checkpoint: &Checkpoint) -> bool {
    checkpoint.kind() == Some(CheckpointKind::Undo)
}

/// The place among the checkpoints of the one to go back to.
fn target(workspace: &Workspace, state: &State, back: Back, whose: Whose) -> Result<usize> {
    let all = state.checkpoints();
    let place = match back {
        Back::Last if all.is_empty() => None,
        Back::Last => Some(last_with_changes(workspace, all, whose)?),
        Back::ToStep(step) => {
            all.iter().position(|saved| saved.step >= step && is_before_work(saved))
        }
    };
    place.ok_or_else(|| {
        Error::usage("there is no checkpoint to go back to")
            .hint("one is taken before a run first changes a file")
    })
}

fn last_with_changes(workspace: &Workspace, all: &[Checkpoint], whose: Whose) -> Result<usize> {
    // After a plain undo, `--all` means the rest of the same turn.
    if let Some((latest, place)) = latest_undo(all)
        && whose == Whose::All
        && !latest.all
    {
        return Ok(place);
    }
    let is_start =
        |&place: &usize| all[place].kind() == Some(CheckpointKind::Turn) || is_undo(&all[place]);
    let starts = (0..all.len()).rev().filter(is_start);
    for place in starts.clone() {
        let way = WayBack::new(workspace, &all[place..], false)?;
        // What cannot be read is not passed over: going back to it says what is wrong.
        if !way.changed_files().is_ok_and(|files| files.is_empty()) || way.has_git_changes() {
            return Ok(place);
        }
    }
    Ok(starts.into_iter().next().unwrap_or(0))
}

/// The latest snapshot if it is that of an undo, with the place of the checkpoint that it restored.
fn latest_undo(all: &[Checkpoint]) -> Option<(&Checkpoint, usize)> {
    let latest = all.iter().rfind(|saved| is_snapshot(saved)).filter(|saved| is_undo(saved))?;
    let place = latest.back_to?.checked_sub(1).filter(|&place| place < all.len())?;
    Some((latest, place))
}

/// An undo that was killed, or that the system refused in part, and the way back that it took.
fn unfinished<'a>(workspace: &'a Workspace, state: &State) -> Result<Option<WayBack<'a>>> {
    let all = state.checkpoints();
    let Some((latest, place)) = latest_undo(all) else { return Ok(None) };
    let Some(name) = &latest.journal else { return Ok(None) };
    if !Store::new(workspace)?.journal(name)?.is_unfinished() {
        return Ok(None);
    }
    WayBack::new(workspace, &all[place..], latest.all).map(Some)
}

pub(crate) fn diff(
    workspace: &Workspace,
    state: &State,
    back: Back,
    whose: Whose,
) -> Result<String> {
    if state.checkpoints().is_empty() {
        return Ok(String::new());
    }
    if let (Back::Last, Some(way)) = (back, unfinished(workspace, state)?) {
        return way.diff();
    }
    let place = target(workspace, state, back, whose)?;
    WayBack::new(workspace, &state.checkpoints()[place..], whose == Whose::All)?.diff()
}

pub(crate) fn undo(
    workspace: &Workspace,
    transcript: &mut Transcript,
    back: Back,
    whose: Whose,
) -> Result<Restored> {
    checkpoints::resume_journal(workspace, transcript.state())?;
    let restored = match (back, unfinished(workspace, transcript.state())?) {
        (Back::Last, Some(way)) if whose == Whose::Own => {
            Restored { was_resumed: true, ..way.finish()? }
        }
        _ => {
            let place = target(workspace, transcript.state(), back, whose)?;
            let checkpoints = &transcript.state().checkpoints()[place..];
            let mut way = WayBack::new(workspace, checkpoints, whose == Whose::All)?;
            way.check()?;
            way.begin(transcript, CheckpointKind::Undo, |record| {
                record.back_to = Some(place + 1);
                record.all = whose == Whose::All;
            })?;
            way.finish()?
        }
    };
    let files = restored.changes.iter().filter(|change| change.is_file());
    let mut names: Vec<&Path> = files.map(|change| change.path.as_path()).collect();
    names.splice(0..0, restored.git.restored.iter().map(Path::new));
    if !names.is_empty() && transcript.state().open_step().is_none() {
        let text = format!("The user put these files back to an earlier state: {}", listed(&names));
        transcript.append(Message::note("undo", text))?;
    }
    transcript.sync()?;
    Ok(restored)
}

pub(crate) fn points(workspace: &Workspace, state: &State) -> Result<Vec<UndoPoint>> {
    let all = state.checkpoints();
    let store = Store::new(workspace)?;
    let mut points = Vec::new();
    for (place, saved) in all.iter().enumerate().filter(|(_, saved)| is_snapshot(saved)) {
        let Some(kind) = saved.kind() else { continue };
        let next = all[place + 1..].iter().find(|later| is_snapshot(later));
        let files = match (&saved.journal, next) {
            (None, Some(next)) => store
                .changed_between(&saved.id, &next.id)
                .map(|changed| changed.into_iter().map(|left| left.path).collect()),
            _ => WayBack::new(workspace, &all[place..=place], false)?.changed_files(),
        };
        let fault = files.as_ref().err().map(|error| error.message().into());
        points.push(UndoPoint { step: saved.step, kind, files: files.unwrap_or_default(), fault });
    }
    Ok(points)
}

pub(crate) fn rewind_copy(copy: &Workspace, state: &State, original: &Workspace) -> Result<()> {
    let Ok(place) = target(copy, state, Back::ToStep(0), Whose::All) else { return Ok(()) };
    WayBack::new(copy, &state.checkpoints()[place..], true)?.rewind_copy(original)
}
