//! What is read from a reply in a text protocol.

use serde_json::Value;

/// What a reply in a text protocol says.
#[derive(Debug, PartialEq)]
pub struct Proposal {
    pub thought: String,
    pub action: Action,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Call { name: String, arguments: Value },
    Answer(String),
}
