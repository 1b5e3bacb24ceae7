//! Reading a file that a person wrote, and replacing one of yoke's own.

use std::fmt;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const MAX_USER_FILE_BYTES: u64 = 16 << 20;

/// Why a file could not be read or written.
#[derive(Debug)]
#[non_exhaustive]
pub enum FileError {
    /// The system refused to read it.
    Read(PathBuf, io::Error),
    /// The system refused to write it.
    Write(PathBuf, io::Error),
    /// It is larger than any file that a person writes.
    TooLarge(PathBuf),
    /// It is neither UTF-8 nor marked as UTF-16.
    NotText(PathBuf),
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(path, cause) => write!(f, "cannot read {}: {cause}", path.display()),
            Self::Write(path, cause) => write!(f, "cannot write {}: {cause}", path.display()),
            Self::TooLarge(path) => write!(f, "{} is over the limit of 16 MiB", path.display()),
            Self::NotText(path) => write!(f, "{} is not UTF-8 text", path.display()),
        }
    }
}

impl std::error::Error for FileError {}

/// Reads a text file that a person wrote, as UTF-8 or marked UTF-16, with plain line feeds.
pub fn read_user_file(path: &Path) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_USER_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| FileError::Read(path.into(), cause))?;
    if bytes.len() as u64 > MAX_USER_FILE_BYTES {
        return Err(FileError::TooLarge(path.into()));
    }
    let text = match yoke_text::decode_utf16(&bytes) {
        Some(text) => text,
        None => String::from_utf8(bytes).map_err(|_| FileError::NotText(path.into()))?,
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Replaces a private file of yoke's in one step, making its folder if need be.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| FileError::Write(path.into(), cause))
}
