//! Making the record of a result: its size, its form, and what is added for the model.

use super::call::ValidCall;
use super::started::{FinishedCall, Reader};
use std::path::Path;
use yoke_text::clip;
use yoke_tools::{CallContext, Workspace, instructions};
use yoke_transcript::{Decider, Outcome, Part, State, Step};

/// Where a result keeps its data, for a caller that is no model.
pub const DATA_KEY: &str = "structuredContent";
/// The most that the results of one step hold together, with pictures counted as they are sent.
const MAX_STEP_BYTES: usize = 20 << 20;
const NO_ROOM: &str = "The call ran, but its result is left out: the results of one reply may hold \
    20 MiB together. Ask for fewer at a time.";
/// The most that the records of one step's scripts hold of results that could be kept apart.
const MAX_INNER_BYTES: usize = 8 << 20;
const MIN_BLOB_BYTES: usize = 16 << 10;

/// The tool's output as a record, within `context.output_limit`.
pub fn outcome_of(finished: &mut FinishedCall, context: &CallContext<'_>) -> Outcome {
    let call = &finished.call;
    let output = std::mem::take(&mut finished.output);
    let mut outcome = Outcome::new(call.step, call.index, output.content, output.is_error);
    outcome.waiting = output.is_waiting;
    outcome.seen = output.seen;
    outcome.todos = output.todos;
    outcome.latency_ms = finished.latency.as_millis() as u64;
    if !call.tool.bounds_own_output() {
        bound(&mut outcome, context);
    }
    // A tool with nothing to return gives "" as its data, and words such as "(no output)" as its text.
    match (finished.reader, output.structured) {
        (Reader::Script, Some(data)) if !output.is_error => {
            let text = if data == "" { String::new() } else { data.to_string() };
            if text.len() <= context.output_limit {
                outcome.content = vec![Part::text(text)];
            }
        }
        (Reader::Caller, Some(data)) if data != "" => {
            outcome.extra.insert(DATA_KEY.into(), data);
        }
        _ => {}
    }
    outcome.hosts = std::mem::take(&mut finished.hosts);
    add_host_refusals(&mut outcome);
    outcome
}

/// Cuts the text to the limit, and keeps the images.
pub fn bound(outcome: &mut Outcome, context: &CallContext<'_>) {
    let bytes: usize = outcome.content.iter().filter_map(Part::as_text).map(str::len).sum();
    if bytes > context.output_limit {
        let text = context.bounded(&outcome.text(), context.output_limit);
        outcome.content.retain(|part| part.as_text().is_none());
        outcome.content.insert(0, Part::text(text));
    }
}

/// Makes an error of a result that has no room beside the others of its step. They all go into one
/// record and one request, which both have a limit.
pub fn bound_step(step: &Step, outcome: &mut Outcome) {
    let size = |outcome: &Outcome| -> usize {
        let image = |part: &Part| part.image.as_ref().map_or(0, |image| image.data.len());
        outcome.content.iter().map(|part| part.as_text().map_or(0, str::len) + image(part)).sum()
    };
    let others: usize = step.calls.iter().flat_map(|call| &call.outcome).map(size).sum();
    if others > 0 && others + size(outcome) > MAX_STEP_BYTES {
        outcome.content = vec![Part::text(NO_ROOM)];
        outcome.is_error = true;
        outcome.seen.clear();
    }
}

/// Moves the text of a script's call out of the record once its step holds much, since whoever
/// opens the transcript holds every record in memory.
pub fn keep_apart(workspace: &Workspace, step: &Step, outcome: &mut Outcome) {
    let size = |outcome: &Outcome| -> usize {
        outcome.content.iter().filter_map(Part::as_text).map(str::len).sum()
    };
    if size(outcome) <= MIN_BLOB_BYTES {
        return;
    }
    let others: usize = step.inner.iter().flat_map(|inner| &inner.state.outcome).map(size).sum();
    // If it cannot be stored, the record keeps it.
    if others + size(outcome) > MAX_INNER_BYTES
        && let text = outcome.text()
        && let Ok(hash) = workspace.store_text(&text)
    {
        outcome.content = vec![Part::text(clip(&text, 1000))];
        outcome.blob = Some(hash);
    }
}

fn add_host_refusals(outcome: &mut Outcome) {
    let mut notes = String::new();
    for host in
        outcome.hosts.iter().filter(|host| !host.allowed && host.decider() != Decider::Policy)
    {
        let colon = if host.reason.is_empty() { "" } else { ": " };
        notes += &format!(
            "\n[the user was asked about {}, and refused{colon}{}]",
            host.host, host.reason
        );
    }
    if !notes.is_empty() {
        outcome.content = vec![Part::text(outcome.text() + &notes)];
    }
}

/// Adds what hooks have told the model about a call and, if it is a script, about its calls.
pub fn add_hook_notes(step: &Step, outcome: &mut Outcome) {
    let inner = step.calls_of(outcome.index).map(|(_, inner)| &inner.state);
    for call in inner.chain(step.calls.get(outcome.index)) {
        let before = call.hook.iter().map(|hooks| &hooks.context);
        let objection =
            call.hook_after.iter().filter(|hooks| hooks.blocked).map(|hooks| &hooks.reason);
        let after = call.hook_after.iter().map(|hooks| &hooks.context);
        for note in before.chain(objection).chain(after).filter(|note| !note.is_empty()) {
            append_text(outcome, &format!("[From a hook: {note}]"));
        }
    }
}

/// Adds a paragraph after the result.
fn append_text(outcome: &mut Outcome, addition: &str) {
    if let [only] = &mut outcome.content[..]
        && let Some(text) = only.as_text()
    {
        *only = Part::text(format!("{}\n\n{addition}", text.trim_end()));
    } else {
        outcome.content.push(Part::text(addition));
    }
}

/// Adds the instructions of the subfolders that a call is the first to work in. After a cut they
/// are given again, since the model may no longer see them. Returns warnings for the user.
pub fn add_instructions(
    workspace: &Workspace,
    state: &State,
    call: &ValidCall,
    outcome: &mut Outcome,
) -> Vec<String> {
    let name_of = |folder: &Path| {
        folder.strip_prefix(workspace.root()).unwrap_or(folder).to_string_lossy().into_owned()
    };
    let folders = instructions::subfolders_of(&call.assessment.paths, workspace);
    let folders = folders.iter().map(|folder| folder.as_path());
    let new: Vec<&Path> = folders.filter(|folder| !is_in_view(state, &name_of(folder))).collect();
    if new.is_empty() {
        return Vec::new();
    }
    let (text, warnings) = instructions::gather_in(&new, workspace);
    outcome.instructions = new.into_iter().map(name_of).collect();
    if !text.is_empty() {
        let heading = "[The project's own instructions for work in this folder follow.]";
        append_text(outcome, &format!("{heading}\n{text}"));
    }
    warnings
}

/// Whether a result since the last cut has the instructions of this folder.
fn is_in_view(state: &State, folder: &String) -> bool {
    let steps = state.steps().iter().rev();
    let since_cut = steps.take_while(|step| step.message_number > state.last_cut());
    let mut outcomes = since_cut.flat_map(|step| &step.calls).flat_map(|call| &call.outcome);
    outcomes.any(|earlier| earlier.instructions.contains(folder))
}
