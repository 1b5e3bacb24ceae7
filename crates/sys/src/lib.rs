//! The platform under yoke: child processes, and files in folders that others can change.

pub mod no_links;
pub mod paths;
pub mod process;
mod stamp;

pub use stamp::Stamp;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, even one whose last holder panicked. A tool's panic must not end the run.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
