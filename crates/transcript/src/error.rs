//! The one error type of yoke's crates: what went wrong, and what to do next.

use std::{fmt, io, path::Path};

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

/// A failure with a message for a person and, where there is one, the next step.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    is_outage: bool,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), hint: None, is_outage: false }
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

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::ClosedPipe, cause),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::failed(cause).hint("free some disk space and run the command again")
            }
            _ => Self::failed(cause),
        }
    }
}
