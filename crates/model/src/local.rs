//! The settings of `local/…` devices. They are here so that a build without llama.cpp reads them.

use serde::Deserialize;
use serde_json::Value;

/// How a local model runs.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LocalOptions {
    /// By default, all cores.
    pub threads: Option<u32>,
    /// How many layers go to a GPU; by default as many as fit.
    pub gpu_layers: Option<u32>,
    /// A built-in profile's name, in place of the one that the template suggests.
    pub profile: Option<String>,
    /// Hold calls and structured answers to their schemas.
    pub constrain: bool,
    /// `false` turns the guidance of small models off; a table changes its keys.
    pub guidance: Value,
    /// Guess the next tokens from the prompt, and check the guess in one batch.
    pub draft: bool,
    /// Multiply short batches with yoke's own code, where that is faster than llama.cpp's.
    pub own_kernel: bool,
    /// The size of the KV cache on disk, in MiB; 0 turns it off.
    pub cache_mb: u64,
}

impl Default for LocalOptions {
    fn default() -> Self {
        Self {
            threads: None,
            gpu_layers: None,
            profile: None,
            constrain: true,
            guidance: true.into(),
            draft: true,
            own_kernel: true,
            cache_mb: 2048,
        }
    }
}
