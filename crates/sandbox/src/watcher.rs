//! Hearing of a command's changes to files before they happen.

use std::path::Path;

/// Is told what a command is about to change. The command waits until each method has returned.
///
/// This keeps accounts and is no guard: a program that races with itself can have another path
/// reported than the one that it changes.
pub trait Watcher: Send + Sync + std::fmt::Debug {
    /// The path may be made, written, removed or given another mode. No link is on the way to it.
    fn before_change(&self, path: &Path);

    /// `from` may be renamed to `to`.
    fn before_move(&self, from: &Path, to: &Path);

    /// Anything may change, since the command is outside the sandbox or this machine cannot follow it.
    fn before_any_change(&self);
}
