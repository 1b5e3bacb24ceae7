//! The Model Context Protocol, on `rmcp`. No type of that crate leaves this module.

mod connection;
mod handler;
mod listing;
mod oauth;
mod process;
mod serve;
mod server;
mod settings;
mod tool;

pub use connection::Ask;
pub use handler::McpHost;
pub use listing::tools_of;
pub use serve::serve;
pub use server::Server;
pub use settings::{Elicitation, Era, McpSettings, OAuthSettings, read_servers};

use serde::de::DeserializeOwned;
use serde_json::Value;
use yoke_transcript::{Error, Result};

/// The protocol's JSON changes less often than `rmcp`'s constructors, so values are built from it.
fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(Error::failed)
}

fn implementation() -> Value {
    serde_json::json!({"name": "yoke", "version": env!("CARGO_PKG_VERSION")})
}
