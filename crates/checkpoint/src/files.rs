//! What is at one path of the workspace, as an entry.

use crate::manifest::{Entry, Kind};
use crate::objects::{Objects, copy_and_hash};
use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use yoke_sys::{Stamp, no_links};

/// A larger file is saved only when a file tool replaces it.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most that one snapshot, or one call, adds to the store.
pub const MAX_NEW_BYTES: u64 = 4 << 30;
pub const MAX_PATHS: usize = 500_000;

/// What is at a path; nothing if a link is on the way to it, since that leads somewhere else.
pub fn look(path: &Path) -> Option<Metadata> {
    let about = path.symlink_metadata().ok()?;
    no_links::parent(path, false).is_ok().then_some(about)
}

/// The entry of a path. Its content goes to `objects`, or with none is only hashed.
pub fn entry(path: &Path, about: &Metadata, objects: Option<&Objects>) -> io::Result<Entry> {
    let mode = about.mode() & 0o7777;
    let take_in = |content: &mut dyn Read| match objects {
        Some(objects) => objects.put(content),
        None => copy_and_hash(content, &mut io::sink()),
    };
    let (kind, object) = if about.is_dir() {
        return Ok(Entry { mode, ..Entry::bare(Kind::Folder) });
    } else if about.is_symlink()
        && let Ok(target) = path.read_link()
    {
        (Kind::Link, take_in(&mut target.as_os_str().as_encoded_bytes())?)
    } else if about.is_file()
        && let Ok(mut file) = no_links::open(path)
    {
        (Kind::File, take_in(&mut file)?)
    } else {
        return Ok(skipped(about));
    };
    let stamp = if Stamp::is_settled(about) { Stamp::of(about).0 } else { 0 };
    Ok(Entry { kind, mode, stamp, object })
}

pub fn skipped(about: &Metadata) -> Entry {
    Entry::skipped(identity(about))
}

/// Names a file wherever it is moved. An inode's number alone may be used again.
pub fn identity(about: &Metadata) -> u64 {
    let born =
        about.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    about.ino().rotate_left(32) ^ born.map_or(0, |born| born.as_nanos() as u64)
}

pub fn is_env_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
}
