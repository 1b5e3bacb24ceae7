//! A sandbox for a model's commands, in which ordinary work goes as it does outside: git, package
//! managers, `/tmp`, servers and named hosts. `docs/sandbox.md` says what it stops.
//!
//! A [`Boundary`] says which paths are open. A [`Sandbox`] has the operating system enforce that.
//!
//! ```
//! use yoke_sandbox::{Boundary, SandboxSettings};
//!
//! let folder = tempfile::tempdir()?;
//! let boundary = Boundary::new(folder.path(), SandboxSettings::default())?;
//! assert!(boundary.write_block(&boundary.resolve("notes.md")).is_none());
//! assert!(boundary.write_block(&boundary.resolve(".git/config")).is_some());
//! assert!(boundary.read_block(&boundary.resolve("~/.ssh/id_ed25519")).is_some());
//! # Ok::<(), yoke_transcript::Error>(())
//! ```

mod boundary;
mod caches;
mod env_files;
mod environment;
mod git;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
mod network;
mod overlay;
mod plan;
mod private_tmp;
mod report;
mod repositories;
mod sandbox;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;
mod secrets;
mod session;
mod settings;
mod stand_ins;
mod survey;
mod views;
mod watcher;

#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(not(target_os = "linux"))]
use seatbelt as platform;

pub use boundary::{Block, Boundary};
pub use git::{Undone, history_folders};
pub use launch::{Access, Findings, Launch, Trace};
pub use network::{HostPattern, HostRequests};
pub use private_tmp::{Located, MACHINE_TMP};
pub use report::{Level, Report};
pub use sandbox::Sandbox;
pub use settings::{GitAccess, SandboxSettings};
pub use watcher::Watcher;
