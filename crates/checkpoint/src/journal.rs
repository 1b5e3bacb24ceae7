//! The changes of one author since one checkpoint, and their form on disk.
//!
//! `changes/NAME` has what is complete. `changes/NAME.open` has what was there before the changes
//! that are under way, so that a process can finish the record of one that was killed. In both,
//! after a version line, each record is a letter, a space and its fields, ended by a NUL.

use crate::change::Notes;
use crate::manifest::{self, Entry};
use crate::store::Store;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use yoke_transcript::{Error, Result};

const HEADER: &[u8] = b"yoke-changes 1\n";
pub const FOLDER: &str = "changes";

/// One path, before and after a change.
#[derive(Debug, Clone, PartialEq)]
pub struct Edit {
    pub path: OsString,
    pub before: Entry,
    pub after: Entry,
    pub notes: Notes,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Record {
    /// `e NOTES ENTRY ENTRY PATH`
    Edit(Edit),
    /// `b NOTES ENTRY PATH`: the path is about to change.
    Before(OsString, Entry, Notes),
    /// `s ID`: anything may be about to change, and this snapshot has what was there.
    Snapshot(String),
    /// `i PATH`: there are changes in this folder that are not tracked.
    Ignored(OsString),
    /// `n PATH`: this file was changed in place, and was not saved.
    NeverSaved(OsString),
    /// `c`: the edits that follow are those of one call.
    Call,
    /// `f`: the restore that these changes belong to has ended.
    Finished,
}

impl Record {
    fn encode(&self, bytes: &mut Vec<u8>) {
        let start = |letter: u8, notes: &Notes| {
            let unclear = if notes.is_unclear { b'u' } else { b'-' };
            let incidental = if notes.is_incidental { b'i' } else { b'-' };
            [letter, b' ', unclear, incidental, b' ']
        };
        match self {
            Self::Edit(edit) => {
                bytes.extend(start(b'e', &edit.notes));
                edit.before.encode(bytes);
                edit.after.encode(bytes);
                bytes.extend(edit.path.as_encoded_bytes());
            }
            Self::Before(path, entry, notes) => {
                bytes.extend(start(b'b', notes));
                entry.encode(bytes);
                bytes.extend(path.as_encoded_bytes());
            }
            Self::Snapshot(id) => bytes.extend([b"s ", id.as_bytes()].concat()),
            Self::Ignored(path) => bytes.extend([b"i ", path.as_encoded_bytes()].concat()),
            Self::NeverSaved(path) => bytes.extend([b"n ", path.as_encoded_bytes()].concat()),
            Self::Call => bytes.push(b'c'),
            Self::Finished => bytes.push(b'f'),
        }
        bytes.push(0);
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let path = |bytes: &[u8]| OsString::from_vec(bytes.into());
        Some(match bytes {
            [letter @ (b'e' | b'b'), b' ', unclear, incidental, b' ', rest @ ..] => {
                let notes =
                    Notes { is_unclear: *unclear == b'u', is_incidental: *incidental == b'i' };
                let (before, rest) = Entry::decode(rest)?;
                if *letter == b'b' {
                    return Some(Self::Before(path(rest), before, notes));
                }
                let (after, rest) = Entry::decode(rest)?;
                Self::Edit(Edit { path: path(rest), before, after, notes })
            }
            [b's', b' ', id @ ..] => Self::Snapshot(String::from_utf8(id.into()).ok()?),
            [b'i', b' ', rest @ ..] => Self::Ignored(path(rest)),
            [b'n', b' ', rest @ ..] => Self::NeverSaved(path(rest)),
            [b'c'] => Self::Call,
            [b'f'] => Self::Finished,
            _ => return None,
        })
    }
}

/// The records of a file. A last one that a crash left unfinished is no part of it.
pub fn read(path: &Path) -> io::Result<Vec<Record>> {
    let bytes = fs::read(path)?;
    if HEADER.starts_with(&bytes) {
        return Ok(Vec::new());
    }
    let records = bytes.strip_prefix(HEADER).map(manifest::records);
    let decoded = records.and_then(|records| records.map(Record::decode).collect());
    decoded.ok_or_else(|| io::Error::other("it is damaged"))
}

/// One of a journal's two files, open for appending.
pub struct Writer(File);

impl Writer {
    /// Opens or creates the file, and drops a last record that a crash left unfinished.
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::options().append(true).create(true).open(path)?;
        let bytes = fs::read(path)?;
        if bytes.len() < HEADER.len() {
            file.set_len(0)?;
            file.write_all(HEADER)?;
        } else {
            let whole = memchr::memrchr(0, &bytes).map_or(HEADER.len(), |end| end + 1);
            if whole < bytes.len() {
                file.set_len(whole as u64)?;
            }
        }
        Ok(Self(file))
    }

    pub fn append(&mut self, records: &[Record]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for record in records {
            record.encode(&mut bytes);
        }
        let length = self.0.metadata()?.len();
        // On a full disk, half a record would make the next one unreadable.
        self.0.write_all(&bytes).inspect_err(|_| drop(self.0.set_len(length)))
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.0.set_len(HEADER.len() as u64)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }
}

/// The changes of one author since one checkpoint.
#[derive(Debug, Clone, PartialEq)]
pub struct Journal {
    pub(crate) path: PathBuf,
}

impl Journal {
    pub(crate) fn open_path(&self) -> PathBuf {
        self.path.with_extension("open")
    }

    pub(crate) fn records(&self) -> Result<Vec<Record>> {
        read(&self.path).map_err(|cause| {
            Error::file("read", &self.path, cause).hint(
                "`yoke gc` may have removed it. No file was changed; `yoke undo --all` needs only the snapshot",
            )
        })
    }

    /// Appends records, and waits until they are on disk.
    pub(crate) fn append(&self, records: &[Record]) -> Result<()> {
        let append = || {
            let mut writer = Writer::open(&self.path)?;
            writer.append(records)?;
            writer.sync()?;
            File::open(self.path.parent().unwrap_or(&self.path))?.sync_all()
        };
        append().map_err(|cause| Error::file("write", &self.path, cause))
    }

    /// Makes its file, which tells a journal with no changes from one that is lost.
    pub fn create(&self) -> Result<()> {
        self.append(&[])
    }

    /// Whether it has been made, and not pruned since.
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Notes that the restore which wrote it has ended.
    pub fn finish(&self) -> Result<()> {
        self.append(&[Record::Finished])
    }

    /// Whether it is there, and lacks the note of [`finish`](Self::finish).
    pub fn is_unfinished(&self) -> bool {
        self.records().is_ok_and(|records| !records.contains(&Record::Finished))
    }
}

impl Store<'_> {
    /// The journal of this name, which must be letters and digits.
    pub fn journal(&self, name: &str) -> Result<Journal> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(Error::failed(format!("`{name}` is not the name of a journal")));
        }
        Ok(Journal { path: self.objects.folder.join(FOLDER).join(name) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Kind;

    #[test]
    fn a_journal_cut_anywhere_reads_as_its_whole_records_and_can_be_added_to() {
        let entry = Entry { kind: Kind::File, mode: 0o644, stamp: 7, object: [3; 32] };
        let notes = Notes { is_unclear: true, is_incidental: false };
        let path = OsString::from_vec(b"a b\n\xff".into());
        let records = [
            Record::Edit(Edit {
                path: path.clone(),
                before: Entry::skipped(9),
                after: entry,
                notes,
            }),
            Record::Before(path.clone(), entry, notes),
            Record::Snapshot("ab".into()),
            Record::Call,
            Record::Ignored(path.clone()),
            Record::NeverSaved(path),
        ];
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("journal");
        Writer::open(&file).unwrap().append(&records).unwrap();
        let whole = fs::read(&file).unwrap();
        for length in 0..=whole.len() {
            fs::write(&file, &whole[..length]).unwrap();
            let kept = &records[..memchr::memchr_iter(0, &whole[..length]).count()];
            assert_eq!(read(&file).unwrap(), kept);
            Writer::open(&file).unwrap().append(&[Record::Finished]).unwrap();
            assert_eq!(read(&file).unwrap(), [kept, &[Record::Finished]].concat());
        }
    }
}
