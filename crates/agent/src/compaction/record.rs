//! The messages that leave the view, in full, for the summary and for the model to look up.

use crate::tool_names::{BASH, READ};
use std::path::PathBuf;
use yoke_sys::write_atomically;
use yoke_tools::Workspace;
use yoke_transcript::{Message, Outcome, Role, State};

/// Each message of the view up to `to` as text, with its number. Results are as the tools gave
/// them, whatever earlier cuts have dropped of them.
pub fn texts(state: &State, to: usize) -> Vec<(usize, String)> {
    let mut texts: Vec<(usize, String)> = Vec::new();
    for (number, message) in state.numbered_view().take_while(|(number, _)| *number <= to) {
        let text = describe(state, number, &message);
        match texts.last_mut() {
            Some((last, earlier)) if *last == number => *earlier += &text,
            _ if message.role == Role::System => {}
            _ => texts.push((number, text)),
        }
    }
    texts
}

fn describe(state: &State, number: usize, message: &Message) -> String {
    let mut text = String::new();
    let said = message.text();
    if !said.is_empty() {
        let speaker = if message.role == Role::Assistant { "agent" } else { "user" };
        text += &format!("{speaker}: {said}\n");
    }
    for call in message.calls() {
        text += &format!("call: {} {}\n", call.name, call.arguments_json);
    }
    let earlier_steps = state.steps().partition_point(|step| step.message_number < number);
    let calls = state.steps()[..earlier_steps].last().map_or(&[][..], |step| &step.calls);
    let outcomes: Vec<&Outcome> = calls.iter().flat_map(|call| &call.outcome).collect();
    let mut results: Vec<String> = message.results().map(|result| result.text()).collect();
    if results.len() == outcomes.len() {
        results = outcomes.into_iter().map(Outcome::text).collect();
    }
    text.extend(results.iter().map(|result| format!("result: {result}\n")));
    text
}

/// Writes the messages up to `to` to files, and returns their folder; nothing if the model has no
/// tool to open them with, or they cannot be written.
pub fn keep_for_lookup(workspace: &Workspace, state: &State, to: usize) -> Option<PathBuf> {
    let offered = &state.context()?.tools;
    if workspace.is_remote || !offered.iter().any(|tool| tool.name == READ || tool.name == BASH) {
        return None;
    }
    let folder = workspace.history_folder();
    for (number, text) in texts(state, to) {
        let file = folder.join(format!("{number:05}.txt"));
        // A summary has the number of the last message that it replaced, and must not take its file.
        if !file.exists() {
            write_atomically(&file, text.as_bytes()).ok()?;
        }
    }
    Some(folder)
}
