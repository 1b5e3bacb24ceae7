//! The table `[sandbox]`.

use crate::HostPattern;
use serde::Deserialize;
use std::path::PathBuf;
use yoke_transcript::{Error, Result};

/// The table `[sandbox]`. Each list widens the sandbox.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SandboxSettings {
    /// Without the sandbox, every change counts as irreversible.
    pub enabled: bool,
    /// Commands may use the whole network without asking.
    pub network: bool,
    /// The hosts that commands may reach without asking.
    pub hosts: Vec<HostPattern>,
    /// Ports inside that the user can open on the machine's loopback.
    pub ports: Vec<u16>,
    /// Whether commands may change the repository.
    pub git: GitAccess,
    /// More folders and files that may be changed.
    pub writable: Vec<PathBuf>,
    /// Secrets that may be read.
    pub readable: Vec<PathBuf>,
    /// Variables to pass on although they look like secrets; a name that ends in `*` is a prefix.
    pub env: Vec<String>,
    /// A command waits at each change to a file, so that undo knows its author.
    pub follow_changes: bool,
}

/// What commands may do with a git repository.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GitAccess {
    /// They may commit, switch and so on. Settings and hooks stay the user's.
    #[default]
    Write,
    /// `.git` is read-only.
    Read,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            network: false,
            hosts: Vec::new(),
            ports: Vec::new(),
            git: GitAccess::default(),
            writable: Vec::new(),
            readable: Vec::new(),
            env: Vec::new(),
            follow_changes: true,
        }
    }
}

impl SandboxSettings {
    /// Checks what the types cannot.
    pub fn check(&self) -> Result<()> {
        if self.ports.contains(&0) {
            return Err(Error::usage("`ports` must be numbers from 1 to 65535"));
        }
        let mut services = self.hosts.iter().filter_map(HostPattern::loopback_port);
        match services.find(|port| self.ports.contains(port)) {
            Some(port) => Err(Error::usage(format!("port {port} is in both `hosts` and `ports`"))
                .hint("`hosts` is for a service of the machine, and `ports` for a server in the sandbox; keep one")),
            None => Ok(()),
        }
    }
}
