//! A final answer that must be one JSON value of a given shape.

use serde_json::Value;
use std::path::Path;
use yoke_sys::read_user_file;
use yoke_text::leading_json;
use yoke_tools::Toolbox;
use yoke_transcript::{Error, Result};

type Check = Box<dyn Fn(&Value) -> Option<String> + Send + Sync>;

/// A JSON Schema for the final answer.
pub struct AnswerSchema {
    pub(crate) schema: Value,
    check: Check,
}

impl AnswerSchema {
    /// Compiles a schema.
    pub fn new(schema: Value) -> Result<Self> {
        Ok(Self { check: Box::new(Toolbox::schema_check(&schema)?), schema })
    }

    /// Reads the schema from a file.
    pub fn read(path: &Path) -> Result<Self> {
        let schema = serde_json::from_str(&read_user_file(path)?)
            .map_err(|cause| Error::usage(cause).hint("write a JSON Schema"));
        schema.and_then(Self::new).map_err(|error| error.about(path.display()))
    }

    /// The value in an answer, which may be fenced or follow a sentence; else what is wrong, in
    /// words for the model.
    pub fn value_in(&self, answer: &str) -> Result<Value, String> {
        let embedded = || leading_json(&answer[answer.find(['{', '['])?..]).map(|(value, _)| value);
        let value = serde_json::from_str(answer).ok().or_else(embedded);
        let value = value.ok_or(
            "Your answer is not JSON. Reply with only one JSON value that fits the schema.",
        )?;
        match (self.check)(&value) {
            None => Ok(value),
            Some(faults) => Err(format!(
                "Your answer breaks the schema: {faults}. Reply with only the corrected JSON."
            )),
        }
    }

    /// What the model is told about the schema.
    pub fn instruction(&self) -> String {
        format!(
            "Your final answer must be only one JSON value that fits this JSON Schema: {}",
            self.schema
        )
    }
}
