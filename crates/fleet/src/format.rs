//! What the store holds for a run. `docs/fleet.md` describes the layout.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;
use yoke_agent::transcript::{Call, Decision, Record, Stop, StopReason, read_records};
use yoke_agent::{Error, Result};
use yoke_eval::{Play, Trial};
use yoke_text::{digest, json_line};

pub const VERSION: u32 = 1;

/// A run's name, which is safe in a path and a URL.
pub fn run_id(text: &str) -> Result<String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_plain && text.len() <= 128 && text.starts_with(char::is_alphanumeric) {
        return Ok(text.into());
    }
    Err(Error::usage(format!("`{text}` cannot be the id of a run"))
        .hint("use up to 128 letters, digits and - _ . with a letter or digit first"))
}

fn check_version(version: u32) -> Result<()> {
    if version <= VERSION {
        return Ok(());
    }
    Err(Error::failed(format!("the run is in format {version}, which is newer than this program"))
        .hint("upgrade yoke-fleet"))
}

/// What was submitted. It never changes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub version: u32,
    pub prompt: Option<String>,
    /// The snapshot that the workspace starts from.
    pub files: Option<String>,
    /// Texts of settings, each with its folder inside `suite`.
    pub overlays: Vec<(String, PathBuf)>,
    pub assignments: Vec<String>,
    /// The object that holds a scripted model.
    pub fixture: Option<String>,
    /// The snapshot of the files that a trial's settings and checks name.
    pub suite: Option<String>,
    pub trial: Option<TrialOrder>,
}

impl Task {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let task: Self = serde_json::from_slice(json).map_err(Error::failed)?;
        check_version(task.version).map(|()| task)
    }
}

/// The part of a task that makes it a trial of an evaluation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TrialOrder {
    /// The text of the task's file.
    pub text: String,
    /// That file's folder and the suite's own, inside the snapshot `suite`.
    pub folders: [PathBuf; 2],
    /// Its row of results, as far as it is known.
    pub row: Trial,
    /// The tools that any task or variant of the suite declares, which its checks may name.
    #[serde(default)]
    pub tools: BTreeSet<String>,
    /// The evaluation has a budget of dollars.
    #[serde(default)]
    pub needs_prices: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    #[default]
    Queued,
    Running,
    Waiting,
    Done,
    Stopped,
    Cancelled,
}

impl RunStatus {
    pub fn is_over(self) -> bool {
        self >= Self::Done
    }
}

/// The first line of a segment: where the run stands after the segment's records.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub version: u32,
    pub state: RunStatus,
    pub steps: usize,
    /// The snapshot of the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<String>,
    /// The settings that the task asked for and the worker did not grant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub play: Option<Play>,
    /// A finished trial's row of results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
}

/// A header, and then lines of the transcript.
pub struct Segment {
    pub header: Header,
    pub lines: String,
}

impl Segment {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = std::str::from_utf8(bytes).map_err(Error::failed)?;
        let (first, lines) = text.split_once('\n').ok_or_else(|| Error::failed("it is cut off"))?;
        let header: Header = serde_json::from_str(first).map_err(Error::failed)?;
        check_version(header.version).map(|()| Self { header, lines: lines.into() })
    }

    pub fn records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        match read_records(self.lines.as_bytes(), |record| records.push(record)) {
            Ok(torn) if torn.is_empty() => Ok(records),
            _ => Err(Error::failed("a segment of the transcript is damaged")),
        }
    }
}

/// The last record of a run that was cancelled.
pub fn cancellation() -> Stop {
    Stop::new(StopReason::Interrupted, "cancelled", "`yoke-fleet fetch` gets its work")
}

/// A person's approval or refusal of one call. A worker turns it into a signed decision.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub allow: bool,
    pub by: String,
    pub reason: String,
}

/// Names a question by all that the person saw, so that their answer applies to no other call.
pub fn question_id(call: &Call, asked: &Decision) -> String {
    digest(json_line(&(asked.step, asked.index, &call.name, &call.arguments_json, asked.cost)))
}
