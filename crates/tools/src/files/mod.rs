//! The file tools. They run in yoke's own process, so they apply the sandbox's limits themselves.

mod change;
pub(crate) mod no_links;
mod read;

pub use change::Change;
pub use read::Read;

use crate::Workspace;
use std::io;
use yoke_transcript::support::{clip, nearest};

/// An I/O error in words for the model, with the likely fix.
fn explain(error: &io::Error, path: &str, workspace: &Workspace) -> String {
    let path = clip(path, 300);
    if error.kind() != io::ErrorKind::NotFound {
        return format!("Cannot use {path}: {error}.");
    }
    let files = workspace.listing(500).unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or_default();
    let same_name =
        files.iter().map(String::as_str).find(|file| file.rsplit('/').next() == Some(name));
    match same_name.or_else(|| nearest(&path, files.iter().map(String::as_str))) {
        Some(near) => format!("There is no file {path}. Did you mean {near}?"),
        None => format!("There is no file {path}. Read \".\" to list the folder."),
    }
}
