//! What the guide writes in a message's thinking. A later step, which may run in another process,
//! reads it back from the transcript.

use super::notation::Action;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Starts a line that tells of a change that was held back.
pub const SKIPPED: &str = "Skipped: ";
/// Parts the call from the reason in such a line.
pub const BECAUSE: &str = ", because: ";
/// Starts the lines in which the model has worked a problem out.
pub const WORKING: &str = "I will first work it out step by step.\n1.";
const ERRANDS: &str = "Errands: ";
const OUTCOME: &str = "Outcome: ";
/// Starts a line with a plan.
pub const PLAN: &str = "Plan: ";
/// Starts each line of a thought, so that none can pass for a note.
const THOUGHT: &str = ">";

/// The changes that the model has thought out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    /// In its own words.
    pub summary: String,
    pub calls: Vec<Action>,
}

pub enum Note {
    /// The prompt is taken in these parts.
    Errands(Vec<String>),
    Working(String),
    Skipped(String),
    Plan(Plan),
    /// The errand at hand has ended with this answer.
    Outcome(String),
}

pub fn errands_line(errands: &[String]) -> String {
    format!("{ERRANDS}{}\n", json!(errands))
}

pub fn outcome_line(answer: &str) -> String {
    format!("{OUTCOME}{}\n", json!(answer))
}

pub fn thought_lines(thought: &str) -> String {
    thought.lines().map(|line| format!("{THOUGHT} {line}").trim_end().to_string() + "\n").collect()
}

pub fn plan_line(plan: &Plan) -> String {
    format!("{PLAN}{}\n", json!(plan))
}

pub fn read(thought: &str) -> Vec<Note> {
    let mut notes = Vec::new();
    for line in thought.lines().filter(|line| !line.starts_with(THOUGHT)) {
        let (errands, outcome) = (line.strip_prefix(ERRANDS), line.strip_prefix(OUTCOME));
        if let Some(errands) = errands.and_then(|list| serde_json::from_str(list).ok()) {
            notes.push(Note::Errands(errands));
        } else if let Some(answer) = outcome.and_then(|text| serde_json::from_str(text).ok()) {
            notes.push(Note::Outcome(answer));
        } else if let Some(Ok(plan)) = line.strip_prefix(PLAN).map(serde_json::from_str) {
            notes.push(Note::Plan(plan));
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
