//! Refusing to overwrite a file that has changed since the model read it, or that it read in part.

use super::call::ValidCall;
use crate::tool_names::WRITE;
use std::path::Path;
use yoke_tools::Workspace;
use yoke_tools::checkpoint::{Journal, Store};
use yoke_transcript::State;

/// Why a call must not run, in words for the model. An edit needs no such check, since it keeps
/// all of the file but the text that it names.
pub fn overwrite_refusal(workspace: &Workspace, state: &State, call: &ValidCall) -> Option<String> {
    let is_write = call.tool_name() == WRITE;
    let of_patch = call.assessment.file_calls.iter().filter(|part| part.tool == WRITE);
    let own = if is_write { Some(&call.assessment) } else { None };
    let replacing = own.into_iter().chain(of_patch.map(|part| &part.assessment));
    replacing.flat_map(|assessment| &assessment.overwrites).find_map(|file| {
        let seen = state.seen_file(&workspace.name_of(file))?;
        let name = &seen.path;
        let Some(now) = workspace.see_file(file) else {
            // To make again a file that someone has deleted loses nothing.
            return None;
        };
        if now.digest != seen.digest && !is_own_change(workspace, state, file, &seen.digest, &now.digest) {
            return Some(format!(
                "{name} has changed since you last read it, so nothing was written. \
                 Read it again, and keep those changes."
            ));
        }
        (seen.cut && is_write).then(|| {
            format!(
                "You have read only a part of {name}, and a write would replace all of it, so nothing \
                 was written. Use edit, or read the rest first."
            )
        })
    })
}

/// Whether the conversation's own calls alone have changed the file, as a formatter that it ran does.
fn is_own_change(workspace: &Workspace, state: &State, file: &Path, from: &str, to: &str) -> bool {
    let Ok(store) = Store::new(workspace) else { return false };
    let mut names: Vec<&String> =
        state.checkpoints().iter().flat_map(|saved| &saved.journal).collect();
    names.dedup();
    let journals = names.into_iter().filter_map(|name| store.journal(name).ok());
    let journals: Vec<Journal> = journals.filter(Journal::exists).collect();
    store.leads(&journals, file, from, to).unwrap_or(false)
}
