//! Where yoke keeps things, by the XDG convention.

use std::path::{Path, PathBuf};

/// The user's home folder.
pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(std::env::temp_dir)
}

/// yoke's own folders. They need not exist yet.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folders {
    /// The user's settings.
    pub config: PathBuf,
    /// Transcripts, checkpoints, the trust store and the approval key.
    pub state: PathBuf,
    /// What can be fetched or computed again.
    pub cache: PathBuf,
}

impl Folders {
    /// The folders that the XDG variables of this process name, or else those in the home folder.
    pub fn from_env() -> Self {
        Self {
            config: Folder::Config.path(),
            state: Folder::State.path(),
            cache: Folder::Cache.path(),
        }
    }

    /// `config`, `state` and `cache` under one folder, as for a test or for one user of a service.
    pub fn under(folder: &Path) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        Self {
            config: folder.join("config"),
            state: folder.join("state"),
            cache: folder.join("cache"),
        }
    }
}

/// One of yoke's own folders, as the environment of this process names it.
#[derive(Debug, Clone, Copy)]
pub enum Folder {
    /// The user's settings.
    Config,
    /// Transcripts, checkpoints, the trust store and the approval key.
    State,
    /// What can be fetched or computed again.
    Cache,
}

impl Folder {
    /// The folder's path. It may not exist yet.
    pub fn path(self) -> PathBuf {
        self.base().join("yoke")
    }

    /// The folder that yoke shares with other programs.
    pub fn base(self) -> PathBuf {
        let (variable, default) = match self {
            Self::Config => ("XDG_CONFIG_HOME", ".config"),
            Self::State => ("XDG_STATE_HOME", ".local/state"),
            Self::Cache => ("XDG_CACHE_HOME", ".cache"),
        };
        let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        named.unwrap_or_else(|| home().join(default))
    }
}
