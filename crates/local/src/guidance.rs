//! The settings of [`crate::guide`].

use serde::Deserialize;
use serde_json::{Map, Value};
use yoke_transcript::{Error, Result};

/// Keys that settings may hold, and that have no effect.
const RETIRED: [&str; 5] = ["sure_above", "question_again", "fact", "answer", "report"];

/// `docs/guidance.md` explains each key.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guidance {
    pub any_model: bool,
    pub call_above: f32,
    pub fit_above: f32,
    pub again_above: f32,
    pub more_above: f32,
    pub looks_above: f32,
    pub support_above: f32,
    pub tries: usize,
    pub grounding: bool,
    pub explore: bool,
    pub check: bool,
    pub working: bool,
    pub think: bool,
    pub revise: bool,
    pub errands: bool,
    pub choices: bool,
    pub listing: String,
    pub admission: String,
    pub examples: String,
    pub check_examples: String,
    pub reason_examples: String,
}

impl Default for Guidance {
    fn default() -> Self {
        Self {
            any_model: false,
            call_above: 0.3,
            fit_above: 0.15,
            again_above: 0.3,
            more_above: 0.004,
            looks_above: 0.55,
            support_above: 1.3,
            tries: 3,
            grounding: true,
            explore: true,
            check: true,
            working: true,
            think: true,
            revise: true,
            errands: true,
            choices: true,
            listing: "{question}\n\nFiles in the current folder: {choices}".into(),
            admission: "That did not work:".into(),
            examples: include_str!("guide/steps.txt").into(),
            check_examples: include_str!("guide/checks.txt").into(),
            reason_examples: include_str!("guide/reasons.txt").into(),
        }
    }
}

impl Guidance {
    /// A profile's keys with the changes in `local.guidance`; nothing if that turns it off.
    pub fn from_setting(mut keys: Map<String, Value>, setting: &Value) -> Result<Option<Self>> {
        match setting {
            Value::Bool(false) => return Ok(None),
            Value::Bool(true) => {}
            Value::Object(changes) => keys.extend(changes.clone()),
            _ => return Err(Error::usage("`local.guidance` must be true, false or a table")),
        }
        keys.retain(|key, _| !RETIRED.contains(&key.as_str()));
        serde_json::from_value(keys.into())
            .map(Some)
            .map_err(|cause| Error::usage(format!("`local.guidance`: {cause}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_released_key_is_accepted_and_an_unknown_one_is_not() {
        let released = json!({
            "call_above": 0.5, "support_above": 1, "more_above": 0.5, "again_above": 0.1,
            "sure_above": 0.5, "tries": 4, "grounding": true, "explore": false, "choices": true,
            "listing": "", "question_again": "", "fact": "", "answer": "", "report": "", "admission": "",
        });
        assert!(!Guidance::from_setting(Map::new(), &released).unwrap().unwrap().explore);
        assert!(Guidance::from_setting(Map::new(), &json!({"explor": false})).is_err());
    }
}
