//! The protocols that a user can choose from.

use serde::Deserialize;

/// How the model writes its calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Protocol {
    /// The API's or the model's own form.
    #[default]
    Native,
    /// `Action: tool[a, b]`, and `Action: finish[answer]`.
    React,
    /// `Action:` and `Action Input:`, and `Final Answer:`.
    ReactInput,
    /// One object, `{"thought", "action"}`.
    Json,
}
