//! What the guide writes in a message's thinking. A later step, which may run in another process,
//! reads it back from the transcript.

use serde_json::json;

/// Starts a line that tells of a change that was held back.
pub const SKIPPED: &str = "Skipped: ";
/// Parts the call from the reason in such a line.
pub const BECAUSE: &str = ", because: ";
/// Starts the lines in which the model has worked a problem out.
pub const WORKING: &str = "I will first work it out step by step.\n1.";
const ERRANDS: &str = "Errands: ";
const OUTCOME: &str = "Outcome: ";

pub enum Note {
    /// The prompt is taken in these parts.
    Errands(Vec<String>),
    Working(String),
    Skipped(String),
    /// The errand at hand has ended with this answer.
    Outcome(String),
}

pub fn errands_line(errands: &[String]) -> String {
    format!("{ERRANDS}{}\n", json!(errands))
}

pub fn outcome_line(answer: &str) -> String {
    format!("{OUTCOME}{}\n", json!(answer))
}

pub fn read(thought: &str) -> Vec<Note> {
    let mut notes = Vec::new();
    for line in thought.lines() {
        let (errands, outcome) = (line.strip_prefix(ERRANDS), line.strip_prefix(OUTCOME));
        if let Some(errands) = errands.and_then(|list| serde_json::from_str(list).ok()) {
            notes.push(Note::Errands(errands));
        } else if let Some(answer) = outcome.and_then(|text| serde_json::from_str(text).ok()) {
            notes.push(Note::Outcome(answer));
        } else if let Some(skip) = line.strip_prefix(SKIPPED) {
            notes.push(Note::Skipped(skip.into()));
        } else if let Some(Note::Working(working)) = notes.last_mut() {
            *working += &format!("{line}\n");
        } else if WORKING.lines().next() == Some(line) {
            notes.push(Note::Working(format!("{line}\n")));
        }
    }
    notes
}
