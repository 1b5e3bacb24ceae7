//! The record of a loop that cannot go on.

use crate::{Error, ErrorCode, ErrorKind, is_default};
use serde::{Deserialize, Serialize};

/// Why a loop stopped without an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StopReason {
    /// Bad usage, settings or input.
    Usage,
    /// A budget is spent.
    Budget,
    /// The model keeps making the same call.
    Repeat,
    /// The model made three invalid proposals in a row.
    Invalid,
    /// The reviewer rejected the work too often.
    Review,
    /// The prompt does not fit the window.
    Overflow,
    /// The user pressed Ctrl-C.
    Interrupted,
    /// A hook ended the run, or kept the prompt from the model.
    Hook = 8,
    /// Anything else that failed.
    #[default]
    #[serde(other)]
    Error = 7,
}

record_struct! {
    /// The loop cannot go on until the user writes again or resumes.
    #[serde(default)]
    Stop {
        /// The kind of stop.
        pub reason: StopReason,
        /// What happened.
        pub message: String,
        /// What went wrong, if there is a more exact code than the reason.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub code: Option<ErrorCode>,
        /// The next step for the user.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub hint: Option<String>,
        /// The model's provider failed, and not the model.
        #[serde(skip_serializing_if = "is_default")]
        pub outage: bool,
        /// The window in tokens that an overflow error named.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub window: Option<u64>,
    }
}

impl StopReason {
    /// The exit code of a command that ends this way.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Error | Self::Invalid | Self::Review | Self::Overflow | Self::Hook => 1,
            Self::Usage => 2,
            Self::Budget | Self::Repeat => 3,
            Self::Interrupted => 130,
        }
    }
}

impl Stop {
    /// A stop with the next step for the user.
    pub fn new(reason: StopReason, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reason, message: message.into(), hint: Some(hint.into()), ..Self::default() }
    }
}

impl From<&Error> for Stop {
    fn from(error: &Error) -> Self {
        let (reason, window) = match error.kind() {
            ErrorKind::Usage => (StopReason::Usage, None),
            ErrorKind::Interrupted => (StopReason::Interrupted, None),
            ErrorKind::Overflow { window } => (StopReason::Overflow, window),
            _ if error.code() == ErrorCode::Hook => (StopReason::Hook, None),
            _ => (StopReason::Error, None),
        };
        Self {
            reason,
            message: error.message().into(),
            code: error.own_code(),
            hint: error.next_step().map(String::from),
            outage: error.is_outage(),
            window,
            ..Self::default()
        }
    }
}
