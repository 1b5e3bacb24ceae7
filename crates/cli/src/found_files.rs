//! Showing the user which of their files yoke uses.

use crate::slash::table::BUILTINS;
use std::path::Path;
use yoke_agent::discovery::inventory::{Found, Status};
use yoke_text::{clip, word};

/// A path from the workspace or from home, if it is in either.
pub fn short_path(path: &Path, workspace: &Path) -> String {
    if let Ok(inside) = path.strip_prefix(workspace) {
        return Path::new(if inside.as_os_str().is_empty() { "." } else { "" })
            .join(inside)
            .display()
            .to_string();
    }
    match path.strip_prefix(yoke_sys::home()) {
        Ok(at_home) => format!("~/{}", at_home.display()),
        Err(_) => path.display().to_string(),
    }
}

/// A line for the file, and one for each note. What it would start is shown until it is trusted.
pub fn describe(found: &Found, workspace: &Path) -> String {
    let file = short_path(&found.file, workspace);
    let is_taken = |name: &str| {
        BUILTINS.iter().any(|builtin| builtin.names.contains(&name) && !builtin.action.is_prompt())
    };
    let about = match found.about.strip_prefix('/') {
        Some(name) if is_taken(name) => format!(": /project:{name}, since /{name} is built in"),
        _ if found.about.is_empty() => String::new(),
        _ => format!(": {}", found.about),
    };
    let head = format!("{:10}{:13}{file}{about}", word(&found.status), word(&found.kind));
    let mut details = Vec::new();
    if matches!(found.status, Status::Untrusted | Status::Available) {
        details.extend(found.programs.iter().map(|program| format!("runs {program}")));
    }
    details.extend(found.notes.iter().map(|note| clip(note, 300).into()));
    // A file must not be able to write a line of this list.
    let lines = [head].into_iter().chain(details.iter().map(|detail| format!("{:12}{detail}", "")));
    lines.map(|line| line.replace('\n', "\\n") + "\n").collect()
}
