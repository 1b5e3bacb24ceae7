//! `remember`: the call itself is the record, and the transcript's state collects the facts.

use crate::tool::{FromFn, Output, Tool};
use serde_json::{Value, json};
use yoke_transcript::{Effect, ToolSpec};

pub fn tool() -> impl Tool {
    let properties = json!({"key": {"type": "string", "maxLength": 200}, "value": {"type": "string", "maxLength": 2000}});
    let schema = json!({"type": "object", "properties": properties, "required": ["key", "value"]});
    let spec = ToolSpec::new(
        "remember",
        "Store a short fact. It stays when old messages are dropped.",
        schema,
    );
    FromFn { spec, effect: Effect::Read, run: |_: &Value| Output::text("Stored.") }
}
