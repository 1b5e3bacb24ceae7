//! Where a path leads, and removing what has gone stale.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

const MAX_LINKS: usize = 40;
/// An entry of one of yoke's cache folders goes after it has been unchanged this long.
const KEEP: Duration = Duration::from_secs(14 * 86_400);

/// An absolute path with every link followed. Its end need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    follow(path, |link| link.read_link().ok()).0
}

/// Where an absolute path leads, and the links on the way, as `read_link` reports them.
pub fn follow(
    path: &Path,
    read_link: impl Fn(&Path) -> Option<PathBuf>,
) -> (PathBuf, Vec<PathBuf>) {
    let parts_reversed = |path: &Path| -> Vec<OsString> {
        path.components().rev().map(|part| part.as_os_str().to_owned()).collect()
    };
    let mut resolved = PathBuf::new();
    let mut links = Vec::new();
    let mut pending = parts_reversed(path);
    while let Some(part) = pending.pop() {
        match Path::new(&part).components().next() {
            Some(Component::ParentDir) => drop(resolved.pop()),
            Some(Component::CurDir) | None => {}
            _ => resolved.push(&part),
        }
        if links.len() < MAX_LINKS
            && let Some(target) = read_link(&resolved)
        {
            links.push(resolved.clone());
            resolved.pop();
            pending.extend(parts_reversed(&target));
        }
    }
    (resolved, links)
}

/// Whether anything is at the path, even a link that leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The entries of a folder; none if it cannot be read.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Deletes a file or a tree, as far as that is possible. Read-only folders, such as those of Go's
/// module cache, are opened up first.
pub fn remove(path: &Path) {
    if fs::remove_file(path).is_ok() || fs::remove_dir_all(path).is_ok() {
        return;
    }
    let mut pending = vec![path.to_path_buf()];
    while let Some(folder) = pending.pop() {
        if folder.symlink_metadata().is_ok_and(|about| about.is_dir()) {
            let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
            pending.extend(entries(&folder).map(|entry| entry.path()));
        }
    }
    let _ = fs::remove_dir_all(path);
}

/// Deletes the entries of one of yoke's cache folders that have long gone unchanged.
pub fn prune(folder: &Path) {
    for entry in entries(folder) {
        let modified = entry.metadata().and_then(|about| about.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP)) {
            remove(&entry.path());
        }
    }
}
