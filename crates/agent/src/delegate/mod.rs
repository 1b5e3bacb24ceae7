//! `delegate`: subagents, each with a transcript of its own, the parent's rights and its budget.

pub mod family;
mod reporter;
mod shared_model;
pub mod subagents;
