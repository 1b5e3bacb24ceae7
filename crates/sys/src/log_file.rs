//! A file of lines that one process at a time appends to.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A killed writer's lock takes a moment to go, and the wait keeps a shell loop from spinning.
const LOCK_WAIT: Duration = Duration::from_millis(500);

/// A file of lines, open for appending. A regular file is locked until this is dropped; if another
/// process holds the lock, opening fails with [`io::ErrorKind::WouldBlock`].
pub struct LogFile {
    file: File,
    path: Option<PathBuf>,
    is_regular: bool,
    /// The file ends without a line feed, so the next line must start with one.
    is_mid_line: bool,
}

impl LogFile {
    /// Opens a file, or creates one that only its owner can read.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        platform::make_private(&mut options);
        let file = options.open(path)?;
        Self::take_over(file, Some(path.canonicalize()?))
    }

    /// Appends to this process's stdout. Its path is that of stdout, or else of stdin.
    pub fn on_stdout() -> io::Result<Self> {
        Self::take_over(platform::stdout()?, platform::stdout_path().or_else(stdin_path))
    }

    fn take_over(file: File, path: Option<PathBuf>) -> io::Result<Self> {
        let is_regular = file.metadata()?.is_file();
        let mut is_mid_line = false;
        if is_regular {
            lock(&file)?;
            is_mid_line = ends_mid_line(&file)?;
        }
        Ok(Self { file, path, is_regular, is_mid_line })
    }

    /// The file's path, if it is known.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// A reader at the start of the file; nothing for a pipe or a terminal.
    pub fn reader(&self) -> io::Result<Option<File>> {
        if !self.is_regular {
            return Ok(None);
        }
        let mut reader = self.file.try_clone()?;
        reader.rewind()?;
        Ok(Some(reader))
    }

    /// Writes one line, which ends with a line feed, in one call to the system.
    pub fn append(&mut self, mut line: String) -> io::Result<()> {
        if self.is_mid_line {
            line.insert(0, '\n');
        }
        let written = self.file.write_all(line.as_bytes());
        self.is_mid_line = written.is_err();
        written
    }

    /// Waits until what was appended is on disk.
    pub fn sync(&self) -> io::Result<()> {
        if self.is_regular { self.file.sync_data() } else { Ok(()) }
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        // The shell may keep this descriptor open after we end.
        let _ = self.file.unlock();
    }
}

/// The regular file that stdin is redirected from, if the system can name it.
pub fn stdin_path() -> Option<PathBuf> {
    platform::stdin_path()
}

fn lock(file: &File) -> io::Result<()> {
    let start = Instant::now();
    // A file system without locks gives another error, and is used without one.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if start.elapsed() > LOCK_WAIT {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

fn ends_mid_line(file: &File) -> io::Result<bool> {
    let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let read_last = |mut reader: &File| {
        let mut byte = [0];
        reader.seek(SeekFrom::Start(last))?;
        let read = reader.read_exact(&mut byte);
        reader.seek(SeekFrom::End(0))?;
        read.map(|()| byte[0])
    };
    // The shell opens `>>` for writing only, so that needs a second descriptor.
    let byte = read_last(file).or_else(|_| read_last(&platform::reopen(file)?));
    // If the byte cannot be read, a blank line is the smaller harm.
    Ok(!matches!(byte, Ok(b'\n')))
}

#[cfg(unix)]
mod platform {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::PathBuf;

    pub fn make_private(options: &mut OpenOptions) {
        options.mode(0o600);
    }

    pub fn stdout() -> io::Result<File> {
        Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
    }

    pub fn reopen(file: &File) -> io::Result<File> {
        let by_number = || format!("/dev/fd/{}", file.as_raw_fd()).into();
        File::open(regular_path(file.as_fd()).unwrap_or_else(by_number))
    }

    pub fn stdout_path() -> Option<PathBuf> {
        regular_path(io::stdout().as_fd())
    }

    pub fn stdin_path() -> Option<PathBuf> {
        regular_path(io::stdin().as_fd())
    }

    fn regular_path(descriptor: BorrowedFd<'_>) -> Option<PathBuf> {
        path_of(descriptor).filter(|path| path.is_file())
    }

    #[cfg(target_vendor = "apple")]
    fn path_of(descriptor: BorrowedFd<'_>) -> Option<PathBuf> {
        use std::os::unix::ffi::OsStringExt;
        let path = rustix::fs::getpath(descriptor).ok()?;
        Some(std::ffi::OsString::from_vec(path.into_bytes()).into())
    }

    #[cfg(not(target_vendor = "apple"))]
    fn path_of(descriptor: BorrowedFd<'_>) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/self/fd/{}", descriptor.as_raw_fd())).ok()
    }
}

#[cfg(windows)]
mod platform {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::windows::io::AsHandle;
    use std::path::PathBuf;

    /// A new file takes the access list of its folder.
    pub fn make_private(_options: &mut OpenOptions) {}

    pub fn stdout() -> io::Result<File> {
        Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
    }

    pub fn reopen(_file: &File) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn stdout_path() -> Option<PathBuf> {
        None
    }

    pub fn stdin_path() -> Option<PathBuf> {
        None
    }
}
