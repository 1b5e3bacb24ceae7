//! A transcript being written: the state, and where new records go.

use crate::{Error, ErrorKind, Record, Result, State};
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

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

struct LogFile {
    file: File,
    is_regular: bool,
    /// The file ends without a line feed, so the next record must start a fresh line.
    mid_line: bool,
}

impl Transcript {
    /// A transcript that is not stored.
    pub fn in_memory() -> Self {
        Self::default()
    }

    /// Opens or creates a file, as its only writer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut options = OpenOptions::new();
        let file = options.read(true).append(true).create(true).mode(0o600).open(path);
        let file = file.map_err(|e| Error::file("open", path, e).with_kind(ErrorKind::Usage))?;
        let mut transcript = Self::writing_to(file, Some(path.canonicalize()?))?;
        if let Some(log) = transcript.file.as_ref().filter(|log| log.is_regular) {
            let mut reader = log.file.try_clone()?;
            reader.seek(SeekFrom::Start(0))?;
            transcript.load(BufReader::new(reader)).map_err(|error| error.about(path.display()))?;
        }
        Ok(transcript)
    }

    /// A filter's transcript: new records go to stdout, which is locked if it is a regular file.
    /// Call [`load`](Self::load) afterwards, so that no other writer gets in between.
    pub fn on_stdout() -> Result<Self> {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let path = path_of(&file).or_else(|| path_of(&io::stdin()));
        Self::writing_to(file, path)
    }

    fn writing_to(file: File, path: Option<PathBuf>) -> Result<Self> {
        let mut log = LogFile { is_regular: file.metadata()?.is_file(), file, mid_line: false };
        if log.is_regular {
            log.lock()?;
            log.mid_line = log.ends_mid_line()?;
        }
        Ok(Self { file: Some(log), path, ..Self::default() })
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
        if let Some(log) = &mut self.file {
            log.write(record.to_line())?;
        }
        self.state.apply(&record);
        for watcher in &mut self.watchers {
            watcher(&record, &self.state);
        }
        Ok(())
    }

    /// Waits until what was appended is on disk.
    pub fn sync(&self) -> Result<()> {
        self.syncer.iter().try_for_each(|syncer| syncer())?;
        match &self.file {
            Some(log) if log.is_regular => log.file.sync_data().map_err(cannot_write),
            _ => Ok(()),
        }
    }
}

impl LogFile {
    fn lock(&self) -> Result<()> {
        // A killed writer's lock takes a moment to go, and the wait keeps a shell loop from spinning.
        let start = Instant::now();
        // A file system without locks gives another error, and is used without one.
        while let Err(TryLockError::WouldBlock) = self.file.try_lock() {
            if start.elapsed() > Duration::from_millis(500) {
                return Err(Error::usage("another process is writing this transcript")
                    .hint("wait for it to end, or copy the conversation with `yoke fork`"));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    fn ends_mid_line(&self) -> Result<bool> {
        let Some(last) = self.file.metadata()?.len().checked_sub(1) else { return Ok(false) };
        let mut byte = [0];
        // The shell opens `>>` for writing only, so that needs a second descriptor.
        let read = self.file.read_exact_at(&mut byte, last).or_else(|_| {
            let mut reader = File::open(format!("/dev/fd/{}", self.file.as_raw_fd()))?;
            reader.seek(SeekFrom::Start(last))?;
            reader.read_exact(&mut byte)
        });
        Ok(read.is_err() || byte[0] != b'\n')
    }

    fn write(&mut self, mut line: String) -> Result<()> {
        if line.len() > crate::MAX_RECORD_BYTES {
            return Err(Error::failed("a record is over the limit of 64 MiB, and was not written"));
        }
        if self.mid_line {
            line.insert(0, '\n');
        }
        let written = self.file.write_all(line.as_bytes());
        self.mid_line = written.is_err();
        written.map_err(cannot_write)
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        // The shell may keep this descriptor open after we end.
        let _ = self.file.unlock();
    }
}

fn cannot_write(cause: io::Error) -> Error {
    Error::from(cause).about("cannot write the transcript")
}

fn path_of(descriptor: &impl AsRawFd) -> Option<PathBuf> {
    let path = std::fs::read_link(format!("/proc/self/fd/{}", descriptor.as_raw_fd())).ok()?;
    path.is_file().then_some(path)
}
