//! The platform under yoke: processes, folders, files, locks and the clock.
//!
//! What a transcript needs builds everywhere. Child processes and the guarded file operations
//! need Unix.

#[cfg(unix)]
pub mod child;
mod clock;
mod files;
mod flag;
mod folders;
#[cfg(unix)]
mod lifeline;
mod log_file;
mod mutex;
#[cfg(unix)]
pub mod no_links;
#[cfg(unix)]
pub mod paths;
#[cfg(unix)]
pub mod process;
#[cfg(unix)]
mod stamp;

pub use clock::{date, now_ms, utc};
pub use files::{FileError, read_user_file, write_atomically};
pub use flag::{Flag, Waker};
pub use folders::{Folder, Folders, home};
#[cfg(unix)]
pub use lifeline::{Lifeline, Watch};
pub use log_file::{LogFile, stdin_path};
pub use mutex::lock;
#[cfg(unix)]
pub use stamp::Stamp;

/// A variable of this process that is set and not blank.
pub fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
