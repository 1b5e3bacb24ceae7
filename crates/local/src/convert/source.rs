//! Reading the JSON files of the model that is to be converted.

use serde_json::Value;
use std::fs;
use std::path::Path;
use yoke_sys::read_user_file;
use yoke_transcript::{Error, Result};

/// The hint for a model that cannot be converted.
pub const USE_GGUF: &str = "yoke converts the Llama, Qwen2, Qwen3, SmolLM3 and Granite 3 families; for others, name a repository that has GGUF files";

pub fn read_json(path: &Path) -> Result<Value> {
    let text = if path.ends_with("tokenizer.json") {
        // Large vocabularies are past the limit for files that people write.
        fs::read_to_string(path).map_err(|cause| {
            Error::usage(format!("cannot read tokenizer.json: {cause}")).hint(USE_GGUF)
        })?
    } else {
        read_user_file(path)?
    };
    serde_json::from_str(&text).map_err(|cause| {
        Error::usage(format!("{} is damaged: {cause}", path.display()))
            .hint("delete it and pull again")
    })
}
