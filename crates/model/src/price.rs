//! What tokens cost.

use serde::{Deserialize, Serialize};
use yoke_transcript::Usage;

const MAX_TIERS: usize = 3;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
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
    #[serde(default)]
    tiers: Tiers,
}

/// The price of a whole turn whose prompt has more than `above` tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Tier {
    above: u64,
    input: f64,
    output: f64,
    cached: Option<f64>,
    cache_write: Option<f64>,
}

/// An array, since a price is `Copy`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "Vec<Tier>", into = "Vec<Tier>")]
struct Tiers([Option<Tier>; MAX_TIERS]);

impl TryFrom<Vec<Tier>> for Tiers {
    type Error = String;

    fn try_from(tiers: Vec<Tier>) -> Result<Self, String> {
        if tiers.len() > MAX_TIERS {
            return Err(format!("a price has at most {MAX_TIERS} tiers"));
        }
        Ok(Self(std::array::from_fn(|place| tiers.get(place).copied())))
    }
}

impl From<Tiers> for Vec<Tier> {
    fn from(tiers: Tiers) -> Self {
        tiers.0.into_iter().flatten().collect()
    }
}

impl Price {
    /// What a turn cost.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let rates = self.for_prompt(usage.input_tokens);
        let plain = usage
            .input_tokens
            .saturating_sub(usage.cached_tokens.saturating_add(usage.cache_write_tokens));
        let millionths = plain as f64 * rates.input
            + usage.cached_tokens as f64 * rates.cached.unwrap_or(rates.input)
            + usage.cache_write_tokens as f64 * rates.cache_write.unwrap_or(rates.input)
            + usage.output_tokens as f64 * rates.output;
        millionths / 1e6
    }

    fn for_prompt(&self, tokens: u64) -> Tier {
        let Self { input, output, cached, cache_write, tiers } = *self;
        let reached = tiers.0.into_iter().flatten().filter(|tier| tokens > tier.above);
        let base = Tier { above: 0, input, output, cached, cache_write };
        reached.max_by_key(|tier| tier.above).unwrap_or(base)
    }
}
