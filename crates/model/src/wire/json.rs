//! Small pieces of JSON that several APIs write or read alike.

use crate::device::Request;
use crate::preset::Preset;
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_text::schema;
use yoke_transcript::{Message, Role, ToolSpec};

/// A tool's schema in the form that servers want: an object, with properties.
pub fn parameters(tool: &ToolSpec, inline: bool) -> Value {
    let declared = &tool.input_schema;
    let mut schema =
        if inline { schema::inline_references(declared, declared) } else { declared.clone() };
    if !schema.is_object() {
        schema = json!({});
    }
    schema["type"] = "object".into();
    if schema["properties"].is_null() {
        schema["properties"] = json!({});
    }
    schema
}

/// A text that is there and not empty; some servers send `""` for "absent".
pub fn present(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub fn non_empty<T: Into<Value>>(items: Vec<T>) -> Value {
    if items.is_empty() { Value::Null } else { items.into() }
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The answer's schema, if this server can be held to it. It is checked here in any case.
pub fn answer_schema<'a>(preset: &Preset, request: &'a Request) -> Option<&'a Value> {
    let has_tools_in_the_way = preset.no_schema_with_tools && !request.tools.is_empty();
    if preset.no_schema || has_tools_in_the_way || request.text_protocol.is_some() {
        return None;
    }
    request.schema.as_ref().filter(|schema| schema["type"] == "object")
}

/// The system text at the start, and the rest. A later system message stays where it is, so that
/// each request extends the last.
pub fn split_system(messages: &[Arc<Message>]) -> (String, &[Arc<Message>]) {
    let (system, rest) = messages
        .split_at(messages.iter().take_while(|message| message.role == Role::System).count());
    (system.iter().map(|message| message.text()).collect::<Vec<_>>().join("\n\n"), rest)
}

/// Adds parts to the last turn if it has the same role, for an API whose roles must alternate.
pub fn join_turn(turns: &mut Vec<Value>, role: &str, field: &str, parts: Vec<Value>) {
    match turns
        .last_mut()
        .filter(|last| last["role"] == role)
        .and_then(|last| last[field].as_array_mut())
    {
        Some(earlier) => earlier.extend(parts),
        None => {
            turns.push([("role", Value::from(role)), (field, parts.into())].into_iter().collect())
        }
    }
}
