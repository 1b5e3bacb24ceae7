//! `yoke acp`: the Agent Client Protocol, version 1.

mod content;
mod editor;
mod files;
mod rpc;
pub mod server;
mod session;
mod updates;
mod worker;
