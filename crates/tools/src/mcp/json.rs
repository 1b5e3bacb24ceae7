//! Making `rmcp`'s values from JSON.

use serde::de::DeserializeOwned;
use serde_json::Value;
use yoke_transcript::{Error, Result};

/// The protocol's JSON changes less often than `rmcp`'s constructors, so values are built from it.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(Error::failed)
}

/// What yoke says about itself.
pub fn implementation() -> Value {
    serde_json::json!({"name": "yoke", "version": env!("CARGO_PKG_VERSION")})
}
