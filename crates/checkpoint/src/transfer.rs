//! Taking a workspace to another machine, object by object. No part of the stable API.

use super::manifest::{Entry, Kind};
use super::store::{Store, hash_of};
use yoke_transcript::Result;

impl Store<'_> {
    /// The same store, for snapshots that hold ignored files too.
    #[must_use]
    pub fn whole(self) -> Self {
        Self { is_whole: true, ..self }
    }

    /// A snapshot whose id depends only on the content, and not on this machine.
    pub fn portable_snapshot(&self) -> Result<String> {
        let mut manifest = self.load(&self.snapshot()?)?;
        manifest.retain(|_, entry| entry.kind != Kind::Skipped);
        manifest.values_mut().for_each(|entry| entry.stamp = 0);
        self.save(&manifest)
    }

    /// Makes the workspace what the snapshot holds.
    pub fn check_out(&self, id: &str) -> Result<()> {
        self.revert(&self.compare(&[id])?.1)
    }

    /// The hashes of the files in a snapshot. A snapshot's id is its own hash.
    pub fn objects_in(&self, id: &str) -> Result<Vec<String>> {
        let entries = self.load(id)?.into_values().filter(Entry::has_object);
        Ok(entries.map(|entry| hex::encode(entry.object)).collect())
    }

    /// Whether the content with this hash is here.
    pub fn has_object(&self, hash: &str) -> bool {
        hash_of(hash).is_ok_and(|hash| self.objects.is_sound(&hash))
    }

    /// The content with this hash.
    pub fn read_object(&self, hash: &str) -> Result<Vec<u8>> {
        Ok(self.objects.read(&hash_of(hash)?)?)
    }

    /// Stores content, and returns its hash.
    pub fn add_object(&self, content: &[u8]) -> Result<String> {
        self.objects.put(content).map(hex::encode).map_err(|cause| self.cannot_save(cause))
    }
}
