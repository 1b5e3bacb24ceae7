//! Small pieces of JSON that several APIs write or read alike.

use crate::device::Request;
use crate::endpoint::Endpoint;
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_transcript::{Message, Role};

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
pub fn answer_schema<'a>(endpoint: &Endpoint, request: &'a Request) -> Option<&'a Value> {
    let Endpoint { preset, facts, .. } = endpoint;
    let has_tools_in_the_way = preset.no_schema_with_tools && !request.tools.is_empty();
    let is_refused = preset.no_schema || facts.answer_schema == Some(false);
    if is_refused || has_tools_in_the_way || request.text_protocol.is_some() {
        return None;
    }
    request.schema.as_ref()
}

/// The answer's schema, for an API that takes only that of a plain object.
pub fn object_schema<'a>(endpoint: &Endpoint, request: &'a Request) -> Option<&'a Value> {
    let is_choice =
        |schema: &Value| ["oneOf", "anyOf", "allOf"].iter().any(|key| schema.get(key).is_some());
    answer_schema(endpoint, request)
        .filter(|schema| schema["type"] == "object" && !is_choice(schema))
}

/// A name for the conversation, by which a provider sends its requests to the same cache.
pub fn cache_key(request: &Request) -> String {
    let (system, history) = split_system(&request.messages);
    let task = history.first().map(|message| message.text()).unwrap_or_default();
    format!("yoke-{}", &yoke_text::digest(system + &task)[..32])
}

pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Puts Anthropic's cache marker on the last block of a message.
pub fn mark_for_cache(message: &mut Value) {
    if let Some(text) = present(&message["content"]) {
        message["content"] = json!([{"type": "text", "text": text}]);
    }
    if let Some(block) = message["content"].as_array_mut().and_then(|blocks| blocks.last_mut()) {
        block["cache_control"] = json!({"type": "ephemeral"});
    }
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
