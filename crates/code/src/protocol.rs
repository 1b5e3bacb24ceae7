//! What passes between a script and its driver: limits, requests and endings.

use std::time::Duration;

/// What a script may use. Time is for the driver to limit, since only it knows what counts.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Limits {
    /// The memory of the whole session.
    pub memory_bytes: usize,
    /// What one script logs, returns and passes to tools.
    pub output_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_bytes: 256 << 20, output_bytes: 16 << 20 }
    }
}

/// Something that a script waits for. Ids count from 0 in each script.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Request {
    /// A call on `tools`.
    Call {
        /// Names it in [`Session::resume`](crate::Session::resume).
        id: usize,
        /// The names after `tools`.
        path: Vec<String>,
        /// JSON.
        arguments: String,
    },
    /// A `setTimeout`.
    Timer {
        /// Names it in [`Session::resume`](crate::Session::resume).
        id: usize,
        /// How long to wait.
        delay: Duration,
    },
}

/// How a script ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// With a result: a string as it is, anything else as JSON.
    Returned(Option<String>),
    /// With an error. The variables that it had set stay.
    Threw(String),
    /// It passed a limit. The session must not be used again.
    Killed(String),
    /// The driver stopped it. The session must not be used again.
    Stopped,
}
