//! Git in the sandbox.
//!
//! A repository's folder holds data, such as commits, and also code that git runs, such as hooks.
//! So a command never writes the real folder. It gets a private copy of the metadata, the *shadow*,
//! mounted at the same path, which borrows the real objects read-only. Before a command the shadow
//! is *refreshed* from the real repository. Afterwards only its data is *published*: checked, written
//! to a journal for undo, and applied with git's own commands.

mod change;
mod command;
mod config;
mod damage;
mod disarm;
mod guards;
mod index;
mod journal;
mod layout;
mod objects;
mod publish;
mod refs;
mod repository;
mod shadow;
mod staging;
mod update;

pub(crate) use command::Git;
pub(crate) use disarm::Disarmer;
pub(crate) use guards::Guards;
pub(crate) use index::tracked_files;
pub(crate) use journal::Journal;
pub use journal::Undone;
pub(crate) use objects::is_partial_clone;
pub(crate) use publish::Publisher;
pub use repository::history_folders;
pub(crate) use repository::{Repository, pointer_target};
pub(crate) use shadow::Shadow;
