//! What tokens cost.

use serde::Deserialize;
use std::collections::BTreeMap;
use yoke_transcript::Usage;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// Tokens read.
    pub input: f64,
    /// Tokens written.
    pub output: f64,
    /// Tokens read from the cache; by default as `input`.
    pub cached: Option<f64>,
    /// Tokens written to the cache; by default as `input`.
    pub cache_write: Option<f64>,
}

impl Price {
    /// The price of `device` in the user's table, else in the built-in one. Keys are `DRIVER/MODEL`
    /// or `DRIVER/*`.
    pub fn of(device: &str, table: &BTreeMap<String, Self>) -> Option<Self> {
        let any_model = format!("{}/*", device.split('/').next()?);
        let same_model = device.replacen("responses/", "openai/", 1);
        let find = |table: &BTreeMap<String, Self>| {
            [device, &same_model, &any_model].iter().find_map(|key| table.get(*key)).copied()
        };
        find(table).or_else(|| find(&toml::from_str(include_str!("prices.toml")).ok()?))
    }

    /// What a turn cost.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let plain = usage
            .input_tokens
            .saturating_sub(usage.cached_tokens.saturating_add(usage.cache_write_tokens));
        let millionths = plain as f64 * self.input
            + usage.cached_tokens as f64 * self.cached.unwrap_or(self.input)
            + usage.cache_write_tokens as f64 * self.cache_write.unwrap_or(self.input)
            + usage.output_tokens as f64 * self.output;
        millionths / 1e6
    }
}
