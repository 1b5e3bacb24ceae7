//! A transcript file that several processes write in turn.

use crate::{Error, ErrorKind, Result, State, Transcript};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A file's size and time. Every append changes the size.
type Version = (u64, Option<SystemTime>);

/// A transcript that is locked only while it is written. The file is read again only if another
/// process has changed it.
pub struct SharedTranscript {
    path: PathBuf,
    state: State,
    /// The version that `state` is of.
    version: Option<Version>,
}

impl SharedTranscript {
    /// Names the file, which need not exist until it is written.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), state: State::default(), version: None }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The state as the file has it now. This does not wait for a writer.
    pub fn read(&mut self) -> Result<&State> {
        let version = self.version_now()?;
        if version.is_none() {
            self.state = State::default();
        } else if version != self.version {
            let file = File::open(&self.path).map_err(|cause| self.cannot_read(cause))?;
            self.state = State::read(BufReader::new(file))
                .map_err(|error| error.about(self.path.display()))?;
        }
        self.version = version;
        Ok(&self.state)
    }

    /// Runs `work` as the file's only writer.
    pub fn write<T>(&mut self, work: impl FnOnce(&mut Transcript) -> Result<T>) -> Result<T> {
        let file = crate::file::lock(&self.path)?;
        self.read()?;
        self.version = None;
        let mut transcript = Transcript::writing_to(file, std::mem::take(&mut self.state));
        // After a failure the file may end in half a record, so the state is not kept.
        let value = work(&mut transcript)?;
        // The lock is still held, so this version has nothing of anyone else's.
        self.version = self.version_now()?;
        self.state = transcript.into_state();
        Ok(value)
    }

    fn version_now(&self) -> Result<Option<Version>> {
        match self.path.metadata() {
            Ok(about) if about.is_file() => Ok(Some((about.len(), about.modified().ok()))),
            Ok(_) => Err(self.cannot_read(io::Error::other("it is not a regular file"))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.cannot_read(cause)),
        }
    }

    fn cannot_read(&self, cause: io::Error) -> Error {
        Error::file("read", &self.path, cause).with_kind(ErrorKind::Usage).hint("check the path")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorCode, Message};

    fn say(shared: &mut SharedTranscript, text: &str) {
        shared.write(|transcript| transcript.append(Message::user(text))).unwrap();
    }

    #[test]
    fn two_writers_take_turns_and_see_each_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("t.jsonl");
        let mut first = SharedTranscript::new(&path);
        let mut second = SharedTranscript::new(&path);
        assert!(first.read().unwrap().is_empty());
        assert!(!path.exists());
        say(&mut first, "one");
        say(&mut second, "two");
        say(&mut first, "three");
        for shared in [&mut first, &mut second] {
            assert_eq!(shared.read().unwrap().message_count(), 3);
        }
    }

    #[test]
    fn a_writer_keeps_out_writers_but_no_reader() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("t.jsonl");
        let mut other = SharedTranscript::new(&path);
        let work = |transcript: &mut Transcript| {
            transcript.append(Message::user("one"))?;
            assert_eq!(other.read()?.goal().as_deref(), Some("one"));
            other.write(|_| Ok(()))
        };
        let mut writer = SharedTranscript::new(&path);
        assert_eq!(writer.write(work).unwrap_err().code(), ErrorCode::Locked);
        assert_eq!(writer.read().unwrap().message_count(), 1);
    }
}
