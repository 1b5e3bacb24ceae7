//! Going back to a checkpoint: by the conversation's own changes, or by everyone's.

use super::checkpoints::{self, is_snapshot};
use super::restored::Restored;
use std::collections::HashSet;
use std::path::PathBuf;
use yoke_tools::Workspace;
use yoke_tools::checkpoint::{Cause, Change, Journal, Plan, Store};
use yoke_transcript::{Checkpoint, CheckpointKind, Result, Transcript};

/// The way back to one snapshot.
pub struct WayBack<'a> {
    workspace: &'a Workspace,
    store: Store<'a>,
    /// The snapshot, and all later checkpoints.
    checkpoints: Vec<Checkpoint>,
    /// What others have changed goes back too.
    takes_all: bool,
}

impl<'a> WayBack<'a> {
    /// `checkpoints` must not be empty.
    pub fn new(
        workspace: &'a Workspace,
        checkpoints: &[Checkpoint],
        takes_all: bool,
    ) -> Result<Self> {
        Ok(Self {
            workspace,
            store: Store::new(workspace)?,
            checkpoints: checkpoints.into(),
            takes_all,
        })
    }

    /// The names of the journals; nothing if some changes have no known author.
    fn authors(&self) -> Option<Vec<&str>> {
        if self.workspace.is_remote {
            return None;
        }
        let snapshots = self.checkpoints.iter().filter(|saved| is_snapshot(saved));
        snapshots.map(|saved| saved.journal.as_deref()).collect()
    }

    fn journals(&self) -> Result<Option<Vec<Journal>>> {
        let open =
            |names: Vec<&str>| names.into_iter().map(|name| self.store.journal(name)).collect();
        self.authors().map(open).transpose()
    }

    /// The files that the conversation has changed since.
    pub fn changed_files(&self) -> Result<Vec<PathBuf>> {
        match self.journals()? {
            Some(journals) => self.store.files_in(&journals),
            None => {
                let changes = self.store.plan_all(&ids(&self.checkpoints))?.changes;
                Ok(changes.into_iter().map(|change| change.path).collect())
            }
        }
    }

    pub fn has_git_changes(&self) -> bool {
        let authors = self.authors().unwrap_or_default();
        let position = self.checkpoints[0].git;
        position
            .is_some_and(|position| self.workspace.sandbox().has_git_changes(position, &authors))
    }

    /// Takes a copy of the workspace back, with the store of `original`, and records nothing.
    pub fn rewind_copy(mut self, original: &Workspace) -> Result<()> {
        self.store = self.store.kept_in(original.checkpoint_folder());
        let revert = |mut plan: Plan| {
            plan.changes.retain(|change| change.path.is_relative());
            self.store.revert(&plan.changes)
        };
        if let Some(journals) = self.journals()? {
            revert(self.store.plan_by_force(&journals)?)?;
        }
        revert(self.store.plan_all(&ids(&self.checkpoints))?)
    }

    /// What going back would take away, as a unified diff.
    pub fn diff(&self) -> Result<String> {
        let plan = match self.journals()? {
            Some(journals) if !self.takes_all => self.store.plan_for_diff(&journals)?,
            _ => self.store.plan_all(&ids(&self.checkpoints))?,
        };
        let mut text = self.store.diff_all(&plan.changes)?;
        for left in plan.left.iter().filter(|left| left.cause != Cause::Ignored) {
            text += &format!("{}: {}\n", left.path.display(), left.cause);
        }
        Ok(text)
    }

    /// Saves the workspace as it is, and records that the way back begins. `describe` adds to the record.
    pub fn begin(
        &mut self,
        transcript: &mut Transcript,
        kind: CheckpointKind,
        describe: impl FnOnce(&mut Checkpoint),
    ) -> Result<()> {
        let workspace = self.workspace;
        if !workspace.is_remote {
            workspace.sandbox().publish_git(&workspace.conversation)?;
        }
        let now = match self.authors() {
            // The journal saves all that goes, so a workspace that has outgrown snapshots can go back.
            Some(_) => self.store.snapshot().unwrap_or_default(),
            None => self.store.compare(&ids(&self.checkpoints))?.0,
        };
        let step = transcript.state().steps().len();
        let mut record = checkpoints::new_checkpoint(workspace, now, step, kind);
        record.restored = Some(self.checkpoints[0].id.clone());
        checkpoints::add_journal(workspace, &self.store, &mut record)?;
        describe(&mut record);
        self.checkpoints.push(record.clone());
        transcript.append(record)?;
        transcript.sync()
    }

    /// Fails, before anything is recorded, if the store lacks what the way back needs.
    pub fn check(&self) -> Result<()> {
        match self.journals()? {
            Some(journals) if !self.takes_all => self.store.files_in(&journals).map(drop),
            _ => self
                .store
                .changed_between(&self.checkpoints[0].id, &self.checkpoints[0].id)
                .map(drop),
        }
    }

    /// Goes back, or finishes a way back that was cut short. The last snapshot is its own record.
    pub fn finish(&self) -> Result<Restored> {
        let record = self.checkpoints.iter().rfind(|saved| is_snapshot(saved));
        let record = record.unwrap_or(&self.checkpoints[0]);
        let own = record.journal.as_deref().map(|name| self.store.journal(name)).transpose()?;
        let mut restored = Restored::default();
        // Git goes first, since it fails as a whole while a repository is locked.
        if let Some(position) = self.checkpoints[0].git.filter(|_| !self.workspace.is_remote) {
            let sandbox = self.workspace.sandbox();
            sandbox.set_author(record.journal.as_deref().unwrap_or_default());
            let authors = if self.takes_all { None } else { self.authors() };
            restored.git = sandbox.undo_git(position, &authors.unwrap_or_default())?;
        }
        let journals = self.journals()?;
        let plan = if self.takes_all { Store::plan_by_force } else { Store::plan };
        let mut done = match journals.as_ref().map(|journals| plan(&self.store, journals)) {
            Some(Ok(plan)) => self.store.restore(plan, own.as_ref())?,
            Some(Err(error)) if !self.takes_all => return Err(error),
            _ => Plan::default(),
        };
        if self.takes_all || journals.is_none() {
            let rest = self.store.plan_all(&ids(&self.checkpoints))?;
            add_second_pass(&mut done, self.store.restore(rest, own.as_ref())?);
            restored.lacks_authors = journals.is_none() && !self.workspace.is_remote;
        } else {
            self.add_changes_of_others(&mut done);
        }
        let is_unclear = |change: &&Change| change.is_unclear() || restored.lacks_authors;
        if let Some(name) = &record.journal
            && done.changes.iter().any(|change| is_unclear(&change))
        {
            restored.copies =
                Some(self.store.keep_copies(done.changes.iter().filter(is_unclear), name)?);
        }
        let may_succeed_later = done.left.iter().any(|left| matches!(left.cause, Cause::Failed(_)));
        if let Some(own) = own.filter(|_| !may_succeed_later) {
            own.finish()?;
        }
        restored.changes = done.changes;
        restored.left = done.left;
        Ok(restored)
    }

    /// This only informs, so a workspace that no snapshot can hold goes without.
    fn add_changes_of_others(&self, done: &mut Plan) {
        let now = self.store.snapshot();
        let changed = now.and_then(|now| self.store.changed_between(&self.checkpoints[0].id, &now));
        let changed_here = done.changes.iter().map(|change| &change.path);
        let named: HashSet<PathBuf> =
            changed_here.chain(done.left.iter().map(|left| &left.path)).cloned().collect();
        done.left.extend(changed.into_iter().flatten().filter(|left| !named.contains(&left.path)));
    }
}

/// The ids of the first checkpoint, which is a snapshot, and of the later files that snapshots skip.
fn ids(checkpoints: &[Checkpoint]) -> Vec<&str> {
    let files = checkpoints.iter().skip(1).filter(|saved| !is_snapshot(saved));
    checkpoints.first().into_iter().chain(files).map(|saved| saved.id.as_str()).collect()
}

/// What the second pass has dealt with is no longer as the first one left it.
fn add_second_pass(first: &mut Plan, second: Plan) {
    let changed = second.changes.iter().map(|change| &change.path);
    let paths: HashSet<&PathBuf> =
        changed.chain(second.left.iter().map(|left| &left.path)).collect();
    first.changes.retain(|change| !paths.contains(&change.path));
    first.left.retain(|left| !paths.contains(&left.path));
    first.changes.extend(second.changes);
    first.left.extend(second.left);
    first.changes.sort_by(|a, b| a.path.cmp(&b.path));
}
