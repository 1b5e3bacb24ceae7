//! Hooks: closures or commands of the user's that see, block or amend what the loop does.

pub mod claude;
pub mod command;
pub mod hook;
pub mod runner;
pub mod settings;
