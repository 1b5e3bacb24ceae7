//! The gate's word on a call.

use serde::{Deserialize, Serialize};

/// What the gate said.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ruling {
    /// The call may run.
    Allow,
    /// The call is refused.
    Deny,
    /// The call is shown and not run.
    Suggest,
    /// The call names no tool or breaks its schema.
    Invalid,
    /// A person must decide. A ruling from a later version reads as this.
    #[default]
    #[serde(other)]
    Ask,
}
