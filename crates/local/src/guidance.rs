//! The thresholds and prompt templates with which [`crate::guide`] steers a weak model.

use serde::Deserialize;
use yoke_model::Request;
use yoke_transcript::ToolSpec;

/// A profile's `guidance`. `docs/local-models.md` explains each key.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guidance {
    pub call_above: f32,
    pub support_above: f32,
    pub more_above: f32,
    pub again_above: f32,
    pub sure_above: f32,
    pub tries: usize,
    pub grounding: bool,
    pub explore: bool,
    pub choices: bool,
    pub listing: String,
    pub question_again: String,
    pub fact: String,
    pub answer: String,
    pub report: String,
    pub admission: String,
}

impl Guidance {
    pub fn has_choices(&self, request: &Request, tool: &ToolSpec) -> bool {
        self.choices && request.choices.iter().any(|choices| choices.tool == tool.name)
    }
}
