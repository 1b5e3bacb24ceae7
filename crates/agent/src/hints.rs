//! What a guided model's device is told about the tools, beyond their definitions.

use crate::conversation::Conversation;
use yoke_model::{Choices, Request};
use yoke_tools::Workspace;
use yoke_transcript::State;

/// How many files a guided model is shown.
const LISTED_FILES: usize = 60;
/// How many words that look like paths are looked for on disk.
const CHECKED_WORDS: usize = 500;

pub fn add(conversation: &Conversation, request: &mut Request, state: &State) {
    let offer = conversation.offer();
    request.harmless_tools = offer.harmless_tools();
    let undeclared = offer.tools.iter().filter(|tool| tool.may_be_harmless());
    request.undeclared_tools = undeclared.map(|tool| tool.spec().name.clone()).collect();
    request.choices.clear();
    let mut files = None;
    for tool in offer.tools.iter() {
        if let Some(argument) = tool.existing_path() {
            let files = files.get_or_insert_with(|| nameable_files(&conversation.workspace, state));
            request.choices.push(Choices::new(&tool.spec().name, argument, files.clone()));
        }
    }
}

/// The files that a guided model may name: those nearby, and any path that was mentioned.
fn nameable_files(workspace: &Workspace, state: &State) -> Vec<String> {
    let mut files = workspace.listing(LISTED_FILES).unwrap_or_default();
    let calls = state.turn().iter().flat_map(|step| &step.calls);
    let results = calls.filter_map(|call| Some(call.outcome.as_ref()?.text()));
    let said = state.goal().into_iter().chain(results).collect::<Vec<_>>().join(" ");
    let words = said
        .split(|c: char| c.is_whitespace() || "\"'`,;:()[]?!".contains(c))
        .map(|word| word.trim_end_matches('.'));
    for word in words.filter(|word| word.contains(['.', '/'])).take(CHECKED_WORDS) {
        if files.len() < 2 * LISTED_FILES
            && !files.iter().any(|file| file == word)
            && workspace.resolve(word).exists()
        {
            files.push(word.into());
        }
    }
    files
}
