//! The path that every call takes, be it the model's, a script's or an MCP client's.

pub mod admission;
pub mod asker;
pub mod authorize;
pub mod call;
pub mod clobbering;
pub mod executor;
pub mod gate;
pub mod hosts;
pub mod pending;
mod results;
pub mod started;
