//! Taking a snapshot of the whole workspace, or of single files that one has skipped.

use crate::manifest::{Entry, Kind, Manifest};
use crate::scan::Scan;
use crate::store::{Store, hash_of};
use std::fs;
use std::path::{Path, PathBuf};
use yoke_sys::write_atomically;
use yoke_transcript::Result;

impl Store<'_> {
    /// Saves the workspace, and returns the snapshot's id.
    pub fn snapshot(&self) -> Result<String> {
        let _in_use = self.objects.hold().map_err(|cause| self.cannot_save(cause))?;
        let (latest, previous) = self.latest();
        let now = self.scan(&previous, None).run().map_err(|cause| self.cannot_save(cause))?;
        if now == previous && !previous.is_empty() {
            self.objects.refresh(&hash_of(&latest)?)?;
            self.objects.sync().map_err(|cause| self.cannot_save(cause))?;
            return Ok(latest);
        }
        let id = self.save(&now)?;
        write_atomically(&self.latest_file(), id.as_bytes())?;
        Ok(id)
    }

    fn latest_file(&self) -> PathBuf {
        self.objects.folder.join(if self.is_whole { "latest-whole" } else { "latest" })
    }

    pub(crate) fn latest(&self) -> (String, Manifest) {
        let id = fs::read_to_string(self.latest_file()).unwrap_or_default();
        let manifest = self.load(&id).unwrap_or_default();
        (id, manifest)
    }

    /// Saves one file that is about to be replaced, unless the snapshot `base` has it.
    pub fn save_if_skipped(&self, base: &str, file: &Path) -> Result<Option<String>> {
        self.save_skipped(base, &[file])
    }

    /// Saves those of the files that are about to be replaced which the snapshot `base` lacks.
    pub fn save_skipped(&self, base: &str, files: &[&Path]) -> Result<Option<String>> {
        if files.is_empty() {
            return Ok(None);
        }
        let base = self.load(base)?;
        let kind = |path: &Path| base.get(path.as_os_str()).map(|entry| entry.kind);
        let mut saved = Manifest::new();
        for path in
            files.iter().map(|file| file.strip_prefix(self.workspace.root()).unwrap_or(file))
        {
            if path.is_absolute() || path.ancestors().any(|part| kind(part) == Some(Kind::Skipped))
            {
                let entry = self.scan(&base, None).one_path(path);
                saved.insert(path.into(), entry.map_err(|cause| self.cannot_save(cause))?);
            } else if kind(path).is_none() {
                // The snapshot would have listed it, so it did not exist then, whatever is there now.
                saved.insert(path.into(), Entry::bare(Kind::Absent));
            }
        }
        if saved.is_empty() { Ok(None) } else { self.save(&saved).map(Some) }
    }

    pub(crate) fn scan<'s>(
        &'s self,
        previous: &'s Manifest,
        target: Option<&'s Manifest>,
    ) -> Scan<'s> {
        Scan { store: self, previous, target, stored: 0.into() }
    }
}
