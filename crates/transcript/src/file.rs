//! A transcript being written: the state, and where new records go.

use crate::{Error, ErrorCode, ErrorKind, Record, Result, State};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use yoke_sys::LogFile;

type Watcher = Box<dyn FnMut(&Record, &State) + Send>;
type Syncer = Box<dyn Fn() -> Result<()> + Send>;

/// An open transcript. Appending writes a whole line and updates the state; nothing is reread.
#[derive(Default)]
pub struct Transcript {
    state: State,
    file: Option<LogFile>,
    path: Option<PathBuf>,
    watchers: Vec<Watcher>,
    syncer: Option<Syncer>,
}

impl Transcript {
    /// A transcript that is not stored.
    pub fn in_memory() -> Self {
        Self::default()
    }

    /// Opens or creates a file, as its only writer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = lock(path)?;
        let reader = file.reader()?;
        let mut transcript = Self::writing_to(file, State::default());
        if let Some(reader) = reader {
            transcript.load(BufReader::new(reader)).map_err(|error| error.about(path.display()))?;
        }
        Ok(transcript)
    }

    /// A filter's transcript: new records go to stdout, which is locked if it is a regular file.
    /// Call [`load`](Self::load) afterwards, so that no other writer gets in between.
    pub fn on_stdout() -> Result<Self> {
        let file = LogFile::on_stdout().map_err(|cause| locked_or(cause, Error::from))?;
        Ok(Self::writing_to(file, State::default()))
    }

    /// Goes on from a state that was read elsewhere, such as from the file `path`. New records are
    /// not stored; a [`watch`](Self::watch)er can pass them on.
    pub fn from_state(state: State, path: Option<PathBuf>) -> Self {
        Self { state, path, ..Self::default() }
    }

    pub(crate) fn writing_to(file: LogFile, state: State) -> Self {
        Self { path: file.path().map(PathBuf::from), file: Some(file), state, ..Self::default() }
    }

    pub(crate) fn into_state(self) -> State {
        self.state
    }

    /// Takes in records that are already stored.
    pub fn load(&mut self, input: impl BufRead) -> Result<()> {
        self.state.load(input)
    }

    /// Takes in one record that is already stored.
    pub fn take_in(&mut self, record: &Record) {
        self.state.apply(record);
    }

    /// The state after the last record.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The file, if it is known.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Calls `watcher` after each append, with the record and the state that it led to.
    pub fn watch(&mut self, watcher: impl FnMut(&Record, &State) + Send + 'static) {
        self.watchers.push(Box::new(watcher));
    }

    /// For records that a watcher keeps elsewhere: `syncer` runs whenever they must be safe, as
    /// before an effect. If it fails, the effect does not happen.
    pub fn on_sync(&mut self, syncer: impl Fn() -> Result<()> + Send + 'static) {
        self.syncer = Some(Box::new(syncer));
    }

    /// Writes one record.
    pub fn append(&mut self, record: impl Into<Record>) -> Result<()> {
        let record = record.into();
        if let Some(file) = &mut self.file {
            let line = record.to_line();
            if line.len() > crate::MAX_RECORD_BYTES {
                let message = "a record is over the limit of 64 MiB, and was not written";
                return Err(Error::failed(message));
            }
            file.append(line).map_err(cannot_write)?;
        }
        self.state.apply(&record);
        for watcher in &mut self.watchers {
            watcher(&record, &self.state);
        }
        Ok(())
    }

    /// Waits until what was appended is on disk.
    pub fn sync(&self) -> Result<()> {
        if let Some(syncer) = &self.syncer {
            syncer()?;
        }
        match &self.file {
            Some(file) => file.sync().map_err(cannot_write),
            None => Ok(()),
        }
    }
}

/// Opens or creates a file, as its only writer.
pub(crate) fn lock(path: &Path) -> Result<LogFile> {
    LogFile::open(path).map_err(|cause| {
        locked_or(cause, |cause| Error::file("open", path, cause).with_kind(ErrorKind::Usage))
    })
}

fn locked_or(cause: io::Error, otherwise: impl FnOnce(io::Error) -> Error) -> Error {
    if cause.kind() != io::ErrorKind::WouldBlock {
        return otherwise(cause);
    }
    Error::usage("another process is writing this transcript")
        .with_code(ErrorCode::Locked)
        .hint("wait for it to end, or copy the conversation with `yoke fork`")
}

fn cannot_write(cause: io::Error) -> Error {
    Error::from(cause).about("cannot write the transcript")
}
