//! The names of the tools that the agent treats in a way of its own.

use yoke_tools::skills::SKILL;

pub const SEARCH: &str = "tool_search";
pub const CALL: &str = "call_tool";
pub const EXECUTE: &str = "execute";
pub const DELEGATE: &str = "delegate";
/// The tool with which the model keeps its to-do list. It is one of the agent's own too.
pub const TODO: &str = "todo";
pub const BASH: &str = "bash";
pub const READ: &str = "read";
pub const WRITE: &str = "write";
pub const EDIT: &str = "edit";
pub const PATCH: &str = "apply_patch";

/// The id of a call that a person or a program made, with no model.
pub const DIRECT_CALL_ID: &str = "direct";

/// The agent's own tools. A tool of the user's with one of these names takes its place.
pub const OWN_TOOLS: [&str; 5] = [SKILL, SEARCH, CALL, EXECUTE, DELEGATE];
