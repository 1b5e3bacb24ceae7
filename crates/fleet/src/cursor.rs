//! Where a run stands: the only data that the workflow and its activities pass to each other.

use serde::{Deserialize, Serialize};

/// What a run does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Model,
    Compact,
    /// The gate, and then the calls.
    Act,
    Review,
    /// A trial's next prompt, or its checks.
    Trial,
    /// Records that the run was cancelled.
    Cancel,
    /// No activity runs until a person has answered.
    Wait,
    End,
}

/// The input of the workflow, and of each activity.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cursor {
    pub run: String,
    pub stage: Stage,
    /// Seconds of silence after which a worker counts as lost.
    pub takeover: u64,
}
