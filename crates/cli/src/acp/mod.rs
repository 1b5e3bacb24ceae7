//! `yoke acp`: the Agent Client Protocol, version 1.

mod editor;
mod rpc;
pub mod server;
mod session;
mod updates;
mod worker;
