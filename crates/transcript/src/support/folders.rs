//! Where yoke keeps things, by the XDG convention.

use std::path::PathBuf;

/// The user's home folder.
pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(std::env::temp_dir)
}

/// One of yoke's own folders.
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
