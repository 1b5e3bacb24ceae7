//! The Model Context Protocol, on `rmcp`. No type of that crate leaves this module.

mod connection;
mod formats;
mod handler;
mod json;
mod listing;
mod oauth;
mod offer;
mod process;
mod rate;
mod schema;
mod serve;
mod server;
mod settings;
mod sse;
mod tool;

pub use connection::Ask;
pub use formats::read_servers;
#[doc(hidden)]
pub use formats::{ServerEntry, servers_in};
pub use handler::McpHost;
pub use offer::{ServerTools, tools_of};
pub use serve::serve;
pub use server::Server;
pub use settings::{Elicitation, Era, McpSettings, OAuthSettings};
