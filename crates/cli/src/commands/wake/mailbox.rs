//! A folder whose files are messages, oldest first.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_agent::{Error, Result};
use yoke_text::digest;

/// A file that changed more recently than this may still be being written.
const MIN_AGE: Duration = Duration::from_millis(300);

pub struct Item {
    pub path: PathBuf,
    /// A digest of the file's name, inode, size and modification time.
    pub id: String,
}

fn item_at(path: PathBuf) -> Option<(std::time::SystemTime, Item)> {
    let name = path.file_name()?.to_string_lossy();
    let is_unfinished =
        name.starts_with('.') || [".tmp", ".part", "~"].iter().any(|ending| name.ends_with(ending));
    // Symlinks are not followed, because one could point at a secret.
    let metadata = path.symlink_metadata().ok()?;
    if is_unfinished || !metadata.is_file() {
        return None;
    }
    let id = digest(format!(
        "{name} {} {} {} {}",
        metadata.ino(),
        metadata.len(),
        metadata.mtime(),
        metadata.mtime_nsec()
    ))[..16]
        .into();
    Some((metadata.modified().ok()?, Item { path, id }))
}

/// The items that are ready.
pub fn items(folder: &Path) -> Result<Vec<Item>> {
    let entries = std::fs::read_dir(folder)
        .map_err(|cause| Error::file("read the mailbox", folder, cause))?;
    let mut items: Vec<_> = entries.flatten().filter_map(|entry| item_at(entry.path())).collect();
    items.retain(|(changed, _)| !changed.elapsed().is_ok_and(|age| age < MIN_AGE));
    items.sort_by(|a, b| (a.0, &a.1.path).cmp(&(b.0, &b.1.path)));
    Ok(items.into_iter().map(|(_, item)| item).collect())
}

impl Item {
    /// Deletes the file, unless another has taken its name since.
    pub fn remove(&self) -> Result<()> {
        match item_at(self.path.clone()) {
            Some((_, now)) if now.id == self.id => std::fs::remove_file(&self.path)
                .map_err(|cause| Error::file("remove", &self.path, cause)),
            _ => Ok(()),
        }
    }
}
