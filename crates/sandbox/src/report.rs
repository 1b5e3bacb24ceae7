//! How much of the sandbox a machine enforces.

/// How much of the sandbox this machine enforces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Every promise holds.
    Full,
    /// Some promises lapse; see [`Report::lapses`].
    Partial,
    /// Commands run unconfined.
    None,
}

/// What this machine enforces.
#[derive(Debug, Clone)]
pub struct Report {
    /// The sum of it.
    pub level: Level,
    /// The mechanisms in use.
    pub mechanisms: Vec<String>,
    /// The promises that do not hold here, each with its cause.
    pub lapses: Vec<String>,
}
