//! Which checkpoints take the workspace back to where. No part of the stable API.

use crate::Agent;
use yoke_tools::checkpoint::{Change, Store};
use yoke_tools::sandbox::Undone;
use yoke_transcript::{Checkpoint, Error, Message, Result, State, Transcript};

/// The checkpoints that hold the workspace as it was before `step`: one snapshot, then single files.
pub(crate) fn since_step(state: &State, step: usize) -> Vec<&Checkpoint> {
    let all = state.checkpoints();
    // Whatever was saved before the user last went back belongs to work that is over.
    let recent = all
        [all.iter().rposition(|checkpoint| checkpoint.kind == "undo").map_or(0, |last| last + 1)..]
        .iter();
    with_files(recent.skip_while(|checkpoint| {
        checkpoint.step < step || !["turn", "stretch"].contains(&&*checkpoint.kind)
    }))
}

fn with_files<'a>(mut from_base: impl Iterator<Item = &'a Checkpoint>) -> Vec<&'a Checkpoint> {
    from_base
        .next()
        .into_iter()
        .chain(from_base.filter(|checkpoint| checkpoint.kind == "file"))
        .collect()
}

/// Where `yoke undo` and `yoke diff` go back to.
#[derive(Debug, Clone, Copy)]
pub enum Back {
    /// To before the latest turn that changed files; if that was just undone, to before the undo.
    Last,
    /// To before the first change at or after this step.
    ToStep(usize),
}

/// What going back has done.
#[derive(Debug, Default)]
pub struct Restored {
    /// The files as they had changed.
    pub changes: Vec<Change>,
    /// What became of HEAD, refs, the index and the stash.
    pub git: Undone,
}

fn target(state: &State, back: Back) -> Result<Vec<&Checkpoint>> {
    let all = state.checkpoints();
    let base = match back {
        Back::Last => all
            .iter()
            .rposition(|checkpoint| ["turn", "undo"].contains(&&*checkpoint.kind))
            .or((!all.is_empty()).then_some(0)),
        Back::ToStep(step) => all.iter().position(|checkpoint| {
            checkpoint.step >= step && ["turn", "stretch"].contains(&&*checkpoint.kind)
        }),
    };
    let base = base.ok_or_else(|| {
        Error::usage("there is no checkpoint to go back to")
            .hint("one is taken before a run first changes a file")
    })?;
    Ok(with_files(all[base..].iter()))
}

fn ids<'a>(checkpoints: &[&'a Checkpoint]) -> Vec<&'a str> {
    checkpoints.iter().map(|checkpoint| checkpoint.id.as_str()).collect()
}

impl Agent {
    /// How the workspace differs from what it was, as a unified diff.
    #[doc(hidden)]
    pub fn diff(
        &mut self,
        state: &State,
        transcript_file: &std::path::Path,
        back: Back,
    ) -> Result<String> {
        self.workspace.protect(transcript_file);
        if state.checkpoints().is_empty() {
            Ok(String::new())
        } else {
            self.diff_from(&target(state, back)?)
        }
    }

    pub(crate) fn diff_from(&self, checkpoints: &[&Checkpoint]) -> Result<String> {
        if checkpoints.is_empty() {
            return Ok(String::new());
        }
        let store = Store::new(&self.workspace)?;
        store.compare(&ids(checkpoints))?.1.iter().map(|change| store.diff(change)).collect()
    }

    /// Puts the files back, tells the model so, and returns what had changed.
    #[doc(hidden)]
    pub fn undo(&mut self, transcript: &mut Transcript, back: Back) -> Result<Vec<Change>> {
        Ok(self.undo_with_git(transcript, back)?.changes)
    }

    /// The same, and says what became of the repository too.
    #[doc(hidden)]
    pub fn undo_with_git(&mut self, transcript: &mut Transcript, back: Back) -> Result<Restored> {
        self.attach(transcript);
        let checkpoints: Vec<Checkpoint> =
            target(transcript.state(), back)?.into_iter().cloned().collect();
        let restored = self.restore(transcript, &Vec::from_iter(&checkpoints), "undo")?;
        let files = restored.changes.iter().filter(|change| change.is_file()).take(30);
        let mut names: Vec<String> =
            files.map(|change| change.path.to_string_lossy().into()).collect();
        names.extend(restored.git.restored.iter().cloned());
        if !names.is_empty() && transcript.state().open_step().is_none() {
            // As a system message this leaves an answered conversation answered.
            let mut note = Message::feedback(
                "undo",
                format!("The user put these files back to an earlier state: {}", names.join(", ")),
            );
            note.role = yoke_transcript::Role::System;
            transcript.append(note)?;
        }
        transcript.sync().map(|()| restored)
    }

    /// The journal is this machine's, so a position means nothing in a transcript that travels.
    pub(crate) fn git_position(&self) -> Option<u64> {
        (!self.workspace.is_remote).then(|| self.workspace.sandbox().git_position())
    }

    /// Takes this workspace, a copy of another, back to before that one's conversation changed it.
    #[doc(hidden)]
    pub fn rewind_copy(&self, state: &State, original: &yoke_tools::Workspace) -> Result<()> {
        let Ok(checkpoints) = target(state, Back::ToStep(0)) else { return Ok(()) };
        let store = Store::new(&self.workspace)?.kept_in(original.checkpoint_folder());
        let (_, mut changes) = store.compare(&ids(&checkpoints))?;
        changes.retain(|change| change.path.is_relative());
        store.revert(&changes)
    }

    /// Restores the checkpoints. What is there now is saved and recorded first, so nothing is lost.
    pub(crate) fn restore(
        &self,
        transcript: &mut Transcript,
        checkpoints: &[&Checkpoint],
        kind: &str,
    ) -> Result<Restored> {
        let Some(base) = checkpoints.first() else { return Ok(Restored::default()) };
        let store = Store::new(&self.workspace)?;
        let (now, changes) = store.compare(&ids(checkpoints))?;
        let mut saved = Checkpoint::new(now, transcript.state().steps().len(), kind);
        saved.restored = Some(base.id.clone());
        // Git goes first: if the repository is locked, nothing has been changed or recorded yet.
        let mut git = Undone::default();
        if let Some(position) = base.git.filter(|_| !self.workspace.is_remote) {
            git = self.workspace.sandbox().undo_git(position, &self.workspace.conversation)?;
            saved.git = Some(git.position);
        }
        transcript.append(saved)?;
        transcript.sync()?;
        store.revert(&changes)?;
        Ok(Restored { changes, git })
    }
}
