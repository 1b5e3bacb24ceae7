//! The one error type of yoke's crates: what went wrong, and what to do next.

use serde::{Deserialize, Serialize};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io, path::Path};
use yoke_sys::FileError;

/// A result with yoke's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad usage, settings or input: nothing will work until the user changes it.
    Usage,
    /// The work failed.
    Failed,
    /// A passing fault: the same request may work later.
    Transient {
        /// How long the server asked us to wait.
        wait: Option<std::time::Duration>,
    },
    /// The prompt does not fit the model's window.
    Overflow {
        /// The window in tokens, if the device named it.
        window: Option<u64>,
    },
    /// The user pressed Ctrl-C.
    Interrupted,
    /// Whoever read our output has left.
    ClosedPipe,
}

/// What went wrong, for a program to match on. Messages may be reworded; these never are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// Bad usage, settings or input.
    Usage,
    /// A passing fault with no code of its own.
    Transient,
    /// The prompt does not fit the model's window.
    Overflow,
    /// The work was interrupted.
    Interrupted,
    /// Whoever read our output has left.
    ClosedPipe,
    /// The system refused to read or write something.
    Io,
    /// Another process is writing the transcript.
    Locked,
    /// A server could not be reached, or the connection broke.
    Unreachable,
    /// A server sent nothing for too long.
    Stalled,
    /// The provider refused the key.
    Auth,
    /// The account is out of credit or quota.
    Quota,
    /// The provider asks for fewer requests.
    RateLimit,
    /// The provider has no capacity for now.
    Overloaded,
    /// The provider does not know the model or the path.
    NotFound,
    /// The provider refused the reasoning of earlier turns.
    ReasoningRefused,
    /// The provider refused a picture.
    PictureRefused,
    /// The provider found the model's call invalid, and did not pass it on.
    InvalidCall,
    /// The model or its provider declined to answer, for what was asked or said.
    Refusal,
    /// A hook ended the run.
    Hook,
    /// Any other failure. A code from a later version reads as this.
    #[serde(other)]
    Failed,
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&yoke_text::word(self))
    }
}

/// A cause is only ever read, so a panic cannot leave it half changed.
type Cause = Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>;

/// A failure with a message for a person and, where there is one, the next step.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    /// Set if there is more to say than the kind.
    code: Option<ErrorCode>,
    message: String,
    hint: Option<String>,
    is_outage: bool,
    http_status: Option<u16>,
    cause: Option<Cause>,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            code: None,
            message: message.to_string(),
            hint: None,
            is_outage: false,
            http_status: None,
            cause: None,
        }
    }

    /// Bad usage, settings or input.
    pub fn usage(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// Work that failed.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// The user's Ctrl-C.
    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// A file operation that failed; `verb` completes "cannot … PATH".
    pub fn file(verb: &str, path: &Path, cause: io::Error) -> Self {
        Self::from(cause).about(format_args!("cannot {verb} {}", path.display()))
    }

    /// Adds the next step.
    #[must_use]
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Says what the error is about, in front of its message.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// The same error under another kind.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// The same error with a more exact code than its kind gives.
    #[must_use]
    pub fn with_code(mut self, code: ErrorCode) -> Self {
        self.code = Some(code);
        self
    }

    /// The same error in other words.
    #[must_use]
    pub fn with_message(mut self, message: impl fmt::Display) -> Self {
        self.message = message.to_string();
        self
    }

    /// Adds the status that a server answered with.
    #[must_use]
    pub fn with_http_status(mut self, status: u16) -> Self {
        self.http_status = Some(status);
        self
    }

    /// Keeps the error that led to this one, for [`source`](std::error::Error::source).
    #[must_use]
    pub fn caused_by(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.cause = Some(Arc::new(AssertUnwindSafe(Box::new(cause))));
        self
    }

    /// Marks a failure as the provider's: it was down, busy, out of quota or closed to us.
    #[must_use]
    pub fn into_outage(self) -> Self {
        Self { kind: ErrorKind::Failed, is_outage: true, ..self }
    }

    /// Whether the model's provider failed, and not the model.
    pub fn is_outage(&self) -> bool {
        self.is_outage
    }

    /// What a caller can do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, for a program to match on.
    pub fn code(&self) -> ErrorCode {
        self.code.unwrap_or(match self.kind {
            ErrorKind::Usage => ErrorCode::Usage,
            ErrorKind::Failed => ErrorCode::Failed,
            ErrorKind::Transient { .. } => ErrorCode::Transient,
            ErrorKind::Overflow { .. } => ErrorCode::Overflow,
            ErrorKind::Interrupted => ErrorCode::Interrupted,
            ErrorKind::ClosedPipe => ErrorCode::ClosedPipe,
        })
    }

    /// The code, if it says more than the kind.
    pub(crate) fn own_code(&self) -> Option<ErrorCode> {
        self.code
    }

    /// The status that a server answered with, if one did.
    pub fn http_status(&self) -> Option<u16> {
        self.http_status
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The next step for the user.
    pub fn next_step(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}\nhint: {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_ref()?.0.as_ref())
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let error = match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::ClosedPipe, &cause),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::failed(&cause)
                .with_code(ErrorCode::Io)
                .hint("free some disk space and run the command again"),
            _ => Self::failed(&cause).with_code(ErrorCode::Io),
        };
        error.caused_by(cause)
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Read(path, cause) => {
                Self::file("read", &path, cause).with_kind(ErrorKind::Usage).hint("check the path")
            }
            FileError::Write(path, cause) => Self::file("write", &path, cause),
            FileError::NotText(_) => Self::usage(error).hint("save it as UTF-8"),
            _ => Self::usage(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::error::Error as _;

    #[test]
    fn an_error_keeps_its_cause_and_code_through_rewording() {
        let error = Error::file("read", Path::new("a"), io::ErrorKind::NotFound.into());
        let error = error.about("settings").with_message("gone");
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::NotFound));
        assert_eq!(error.code().to_string(), "io");
        assert_eq!(Error::usage("no").code(), ErrorCode::Usage);
    }
}
