//! The command-line arguments that name an existing transcript.

use crate::{conversations, input};
use clap::Args;
use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use yoke_agent::State;
use yoke_agent::transcript::Result;

/// A transcript to read.
#[derive(Args)]
pub struct Source {
    /// The transcript [default: stdin, else this folder's latest]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    transcript: Option<PathBuf>,
}

impl Source {
    /// The file, unless the transcript comes on stdin.
    fn path(&self) -> Result<Option<PathBuf>> {
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        match self.file.as_ref().or(self.transcript.as_ref()) {
            Some(path) if path == Path::new("-") => Ok(None),
            Some(path) => Ok(Some(path.clone())),
            None if stdin.metadata()?.file_type().is_char_device() => {
                conversations::latest().map(Some)
            }
            None => Ok(None),
        }
    }

    /// The file that the transcript is in, if it is in one.
    pub fn file(&self) -> Option<PathBuf> {
        let named = self.path().ok()?;
        named.and_then(|path| path.canonicalize().ok()).or_else(yoke_sys::stdin_path)
    }

    pub fn reader(&self) -> Result<Box<dyn io::BufRead>> {
        Ok(match self.path()? {
            Some(path) => Box::new(BufReader::new(input::open(&path)?)),
            None => Box::new(input::piped_stdin()?),
        })
    }

    pub fn state(&self) -> Result<State> {
        match self.path()? {
            Some(path) => input::state_of(&path),
            None => State::read(input::piped_stdin()?),
        }
    }
}

/// A conversation that exists.
#[derive(Args)]
pub struct ConversationArg {
    /// The conversation [default: this folder's latest]
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

impl ConversationArg {
    pub fn path(&self) -> Result<PathBuf> {
        let path = self.transcript.clone().map_or_else(conversations::latest, Ok)?;
        input::open(&path)?;
        Ok(path.canonicalize()?)
    }
}
