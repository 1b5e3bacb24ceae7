//! A folder whose content goes through the store, in the form of yoke's own checkpoints.

use crate::concurrency::side_by_side;
use crate::store::{RunStore, WIDTH};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use yoke_agent::Result;
use yoke_agent::tools::{SandboxSettings, Workspace, checkpoint};
use yoke_agent::transcript::ErrorKind;

pub struct Mirror {
    store: RunStore,
    workspace: Workspace,
    /// Where its objects are on this machine.
    objects: PathBuf,
    /// The objects that the store is known to have.
    shared: HashSet<String>,
    /// The snapshots of which every object is here.
    fetched: HashSet<String>,
}

impl Mirror {
    pub fn new(store: &RunStore, root: &Path) -> Result<Self> {
        let mut workspace = Workspace::new(root, SandboxSettings::default())?;
        workspace.is_remote = true;
        let objects = workspace.checkpoint_folder();
        let store = store.clone();
        Ok(Self { store, workspace, objects, shared: HashSet::new(), fetched: HashSet::new() })
    }

    /// Works on a user's folder, and keeps nothing about it afterwards.
    pub fn briefly<T>(
        store: &RunStore,
        root: &Path,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let objects = tempfile::tempdir()?;
        work(&mut Self { objects: objects.path().into(), ..Self::new(store, root)? })
    }

    fn local(&self) -> Result<checkpoint::Store<'_>> {
        Ok(checkpoint::Store::new(&self.workspace)?.kept_in(self.objects.clone()))
    }

    /// Sends all that is in the folder, and returns the snapshot's id.
    pub fn save(&mut self) -> Result<String> {
        // A failure of the store may pass, but a folder that is too large stays so. A usage error
        // keeps the stage from being retried for ever.
        let id = self.local()?.whole().portable_snapshot();
        let id = id.map_err(|error| error.with_kind(ErrorKind::Usage))?;
        self.send(&id).map(|()| id)
    }

    /// The same without `.git`, secrets, and what `.gitignore` names.
    pub fn save_sources(&mut self) -> Result<String> {
        let id = self.local()?.portable_snapshot()?;
        self.send(&id).map(|()| id)
    }

    /// Sends a snapshot that was taken here.
    pub fn send(&mut self, id: &str) -> Result<()> {
        if self.shared.contains(id) {
            return Ok(());
        }
        let local = self.local()?;
        let mut new: HashSet<String> = local.objects_in(id)?.into_iter().collect();
        new.retain(|hash| !self.shared.contains(hash));
        let send = |hash: &String| match self.store.has_object(hash)? {
            true => Ok(()),
            false => self.store.add_object(local.read_object(hash)?).map(drop),
        };
        // The manifest is sent last, so that no reader finds one whose objects are missing.
        side_by_side(&new, WIDTH, send).and_then(|_| send(&id.into()))?;
        self.shared.extend(new.into_iter().chain([id.into()]));
        self.fetched.insert(id.into());
        Ok(())
    }

    /// Brings a snapshot's objects here.
    pub fn fetch(&mut self, id: &str) -> Result<()> {
        if self.fetched.contains(id) {
            return Ok(());
        }
        let local = self.local()?;
        let fetch = |hash: &String| match local.has_object(hash) {
            true => Ok(()),
            false => local.add_object(&self.store.object(hash)?).map(drop),
        };
        fetch(&id.into())?;
        let hashes: HashSet<String> = local.objects_in(id)?.into_iter().collect();
        side_by_side(&hashes, WIDTH, fetch)?;
        self.shared.extend(hashes.into_iter().chain([id.into()]));
        self.fetched.insert(id.into());
        Ok(())
    }

    /// Makes the folder what the snapshot holds.
    pub fn restore(&mut self, id: &str) -> Result<()> {
        self.fetch(id)?;
        self.local()?.whole().check_out(id)
    }
}
