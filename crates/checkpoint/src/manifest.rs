//! What a snapshot holds, and its form on disk.
//!
//! After a version line comes one record for each path, ended by a NUL:
//! `KIND MODE STAMP OBJECT PATH`. The stamp only saves reading an unchanged file again.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path};

pub const HEADER: &[u8] = b"yoke-checkpoint 1\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Link,
    Folder,
    /// It was there and was not saved, so a restore leaves it alone.
    Skipped,
    /// It was not there.
    Absent,
}

const LETTERS: [(Kind, u8); 5] = [
    (Kind::File, b'f'),
    (Kind::Link, b'l'),
    (Kind::Folder, b'd'),
    (Kind::Skipped, b's'),
    (Kind::Absent, b'a'),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u32,
    /// A hash of the size, times and inode; 0 if they cannot be trusted. For a skipped path it is
    /// what stays the same when the path is moved.
    pub stamp: u64,
    /// The SHA-256 of a file's content or a link's target.
    pub object: [u8; 32],
}

impl Entry {
    pub fn bare(kind: Kind) -> Self {
        Self { kind, mode: 0, stamp: 0, object: [0; 32] }
    }

    /// Stands for a path that is not saved, by what stays the same when it is moved.
    pub fn skipped(identity: u64) -> Self {
        Self { stamp: identity, ..Self::bare(Kind::Skipped) }
    }

    pub fn same_as(&self, other: &Self) -> bool {
        (self.kind, self.mode, self.object) == (other.kind, other.mode, other.object)
            && (self.kind != Kind::Skipped || self.stamp == other.stamp)
    }

    pub fn has_object(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }

    /// Appends `KIND MODE STAMP OBJECT` and a space.
    pub fn encode(&self, bytes: &mut Vec<u8>) {
        let found = LETTERS.iter().find(|(kind, _)| *kind == self.kind);
        let letter = found.map_or('s', |(_, letter)| char::from(*letter));
        let object = hex::encode(self.object);
        // Writing to a vector cannot fail.
        let _ = write!(bytes, "{letter} {:o} {:x} {object} ", self.mode, self.stamp);
    }

    /// Reads what [`encode`](Self::encode) wrote, and returns the rest too.
    pub fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let mut fields = bytes.splitn(5, |&byte| byte == b' ');
        let letter = *fields.next()?.first()?;
        let kind = LETTERS.iter().find(|(_, known)| *known == letter)?.0;
        let mode = u32::from_str_radix(std::str::from_utf8(fields.next()?).ok()?, 8).ok()?;
        let stamp = u64::from_str_radix(std::str::from_utf8(fields.next()?).ok()?, 16).ok()?;
        let mut object = [0; 32];
        hex::decode_to_slice(fields.next()?, &mut object).ok()?;
        Some((Self { kind, mode, stamp, object }, fields.next()?))
    }
}

/// Paths are relative to the workspace, unless they are outside it. A folder sorts before its files.
pub type Manifest = std::collections::BTreeMap<OsString, Entry>;

/// Whether a path of a manifest stays below the workspace's root.
pub fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_))) && path != Path::new("")
}

pub fn encode(manifest: &Manifest) -> Vec<u8> {
    let mut bytes = HEADER.to_vec();
    for (path, entry) in manifest {
        entry.encode(&mut bytes);
        bytes.extend(path.as_encoded_bytes());
        bytes.push(0);
    }
    bytes
}

pub fn decode(bytes: &[u8]) -> Option<Manifest> {
    let parse = |record| {
        let (entry, path) = Entry::decode(record)?;
        Some((OsString::from_vec(path.into()), entry))
    };
    records(bytes.strip_prefix(HEADER)?).map(parse).collect()
}

/// Each record that is ended by a NUL.
pub fn records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, bytes).map(move |end| {
        let record = &bytes[start..end];
        start = end + 1;
        record
    })
}
