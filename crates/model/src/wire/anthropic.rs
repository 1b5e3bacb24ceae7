//! Anthropic's Messages API.

use super::api::{Api, Decoder, Exchange, Headers, unfinished};
use super::history::{HistoryFormat, Rendered};
use super::json::{
    answer_schema, count, join_turn, list, non_empty, parameters, present, split_system,
};
use super::names::{Ids, wire_name};
use crate::device::{Request, Sink};
use crate::preset::Preset;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use yoke_net::http::transient;
use yoke_transcript::{
    Call, Error, ErrorKind, Message, Meta, Part, Reasoning, Result, Role, StreamEvent, ToolSpec,
    Usage,
};

pub(crate) const FORMAT: &str = "anthropic";
const DEFAULT_MAX_TOKENS: u64 = 16_384;

pub(super) const API: Api = Api {
    headers,
    history: Some(HistoryFormat { field: "messages", has_system_apart: true, add: add_message }),
    ..Api::new(exchange)
};

fn exchange(model: &str, preset: &Preset, request: &Request) -> Exchange {
    let sampling = &request.sampling;
    let (system, _) = split_system(&request.messages);
    let tools = request.tools.iter().map(|tool| definition(tool, preset));
    let effort = sampling.reasoning_effort.as_deref();
    let mut output = serde_json::Map::new();
    if let Some(effort) = effort.filter(|effort| *effort != "none") {
        output.insert("effort".into(), effort.into());
    }
    if let Some(schema) = answer_schema(preset, request) {
        output
            .insert("format".into(), json!({"type": "json_schema", "schema": enforceable(schema)}));
    }
    let cached = json!({"type": "ephemeral"});
    let body = json!({
        "model": model,
        "stream": true,
        "max_tokens": sampling.max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        // This marks the end of the request, so no message changes from one request to the next.
        "cache_control": cached,
        "system": (!system.is_empty()).then(|| json!([{"type": "text", "text": system, "cache_control": cached}])),
        "tools": non_empty(tools.collect()),
        "thinking": effort.map(|effort| json!({"type": if effort == "none" { "disabled" } else { "adaptive" }})),
        "output_config": (!output.is_empty()).then_some(output),
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "stop_sequences": non_empty(sampling.stop.clone()),
    });
    Exchange { path: "/v1/messages".into(), body, decoder: Box::<Blocks>::default() }
}

fn definition(tool: &ToolSpec, preset: &Preset) -> Value {
    let mut schema = parameters(tool, preset.inline_references);
    // The API refuses these at the root. The gate still checks them.
    if let Some(root) = schema.as_object_mut() {
        root.retain(|key, _| !["oneOf", "anyOf", "allOf"].contains(&key.as_str()));
    }
    json!({"name": wire_name(&tool.name), "description": tool.description, "input_schema": schema})
}

/// The current version refuses sampling settings, so a request with them uses the one before.
fn headers(key: Option<&str>, request: &Request) -> Headers {
    let (version, authorisation) = match (request.sampling.temperature, request.sampling.top_p) {
        (None, None) => ("2026-10-21", key.map(|key| ("authorization", format!("Bearer {key}")))),
        _ => ("2023-06-01", key.map(|key| ("x-api-key", key.into()))),
    };
    [("anthropic-version", version.into())].into_iter().chain(authorisation).collect()
}

/// The part of a schema that the API can enforce. The answer is checked against the whole.
fn enforceable(schema: &Value) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let kept = fields.iter().filter_map(|(key, value)| {
        let value = match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.iter().map(|(name, schema)| (name, enforceable(schema))).collect()
            }
            ("anyOf" | "allOf", Value::Array(schemas)) => schemas.iter().map(enforceable).collect(),
            ("items", schema) => enforceable(schema),
            ("type" | "required" | "enum" | "const" | "description" | "$ref", value) => {
                value.clone()
            }
            _ => return None,
        };
        Some((key.as_str(), value))
    });
    kept.chain((schema["type"] == "object").then(|| ("additionalProperties", false.into())))
        .collect()
}

/// The messages as the API's turns.
pub(crate) fn messages(history: &[Arc<Message>]) -> Vec<Value> {
    let mut ids = Ids::default();
    let mut turns = Vec::new();
    for message in history {
        join_turn(&mut turns, role_of(message), "content", blocks_of(message, &mut ids));
    }
    turns
}

fn add_message(rendered: &mut Rendered, message: &Message, _: &Preset) {
    let blocks = blocks_of(message, &mut rendered.ids);
    rendered.push_turn(role_of(message), &blocks);
}

fn role_of(message: &Message) -> &'static str {
    if message.role == Role::Assistant { "assistant" } else { "user" }
}

/// There is always one, and the last is never thinking, since the API refuses both.
fn blocks_of(message: &Message, ids: &mut Ids) -> Vec<Value> {
    let mut blocks = Vec::new();
    for place in 0..=message.content.len() {
        let before_part = message.reasoning.iter().filter(|block| block.part == place);
        blocks.extend(before_part.filter_map(thinking_block));
        blocks.extend(message.content.get(place).and_then(|part| block(part, ids)));
    }
    let is_thinking =
        |block: &Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
    if blocks.last().is_none_or(is_thinking) {
        blocks.push(json!({"type": "text", "text": "(empty)"}));
    }
    blocks
}

/// Only what this API has signed can go back to it.
fn thinking_block(reasoning: &Reasoning) -> Option<Value> {
    if reasoning.format.as_deref() != Some(FORMAT) {
        return None;
    }
    let mut data = reasoning.data.clone().filter(Value::is_object)?;
    if data["type"] == "thinking" {
        data["thinking"] = reasoning.text.clone().into();
    }
    Some(data)
}

/// Blank text is left out, since the API refuses it.
fn block(part: &Part, ids: &mut Ids) -> Option<Value> {
    if let Some(call) = &part.function_call {
        return Some(
            json!({"type": "tool_use", "id": ids.for_call(&call.id), "name": wire_name(&call.name), "input": call.arguments()}),
        );
    } else if let Some(result) = &part.function_result {
        let content: Vec<Value> =
            result.content.iter().filter_map(|part| block(part, ids)).collect();
        let mut rendered =
            json!({"type": "tool_result", "tool_use_id": ids.for_result(), "content": content});
        if result.is_error {
            rendered["is_error"] = true.into();
        }
        return Some(rendered);
    } else if let Some(image) = &part.image {
        return Some(
            json!({"type": "image", "source": {"type": "base64", "media_type": image.mime_type, "data": image.data}}),
        );
    }
    part.as_text()
        .filter(|text| !text.trim().is_empty())
        .map(|text| json!({"type": "text", "text": text}))
}

#[derive(Default)]
struct Blocks {
    /// Each open block as it started, and the JSON or signature that has come for it.
    open: BTreeMap<u64, (Value, String)>,
    usage: serde_json::Map<String, Value>,
    stop_reason: Option<String>,
}

impl Blocks {
    fn show(piece: &Value, sink: Sink<'_>) {
        if let Some(text) = present(&piece["text"]) {
            sink(StreamEvent::text(text));
        }
        if let Some(text) = present(&piece["thinking"]) {
            sink(StreamEvent::thinking(text));
        }
    }

    fn close(block: Value, gathered: String, sink: Sink<'_>) {
        let text = |key: &str| block[key].as_str().unwrap_or_default();
        let data = match text("type") {
            "tool_use" => {
                let arguments = if gathered.is_empty() && block["input"].is_object() {
                    block["input"].to_string()
                } else {
                    gathered
                };
                return sink(StreamEvent::Call(Call::new(text("id"), text("name"), arguments)));
            }
            "thinking" if gathered.is_empty() && text("signature").is_empty() => return,
            "thinking" => {
                json!({"type": "thinking", "signature": format!("{}{gathered}", text("signature"))})
            }
            "redacted_thinking" => block.clone(),
            _ => return,
        };
        let mut signed = Reasoning::opaque(FORMAT, data);
        signed.bound = true;
        sink(StreamEvent::Signature(signed));
    }
}

impl Decoder for Blocks {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()> {
        let index = count(&event["index"]);
        let delta = &event["delta"];
        let counts = [&event["message"]["usage"], &event["usage"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten();
        self.usage.extend(
            counts
                .filter(|(_, count)| count.is_u64())
                .map(|(key, count)| (key.clone(), count.clone())),
        );
        if let Some(reason) = present(&delta["stop_reason"]).or(present(&event["stop_reason"])) {
            self.stop_reason = Some(reason.into());
        }
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" => {
                Self::show(&event["content_block"], sink);
                self.open.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => {
                Self::show(delta, sink);
                if let Some((_, gathered)) = self.open.get_mut(&index) {
                    gathered
                        .extend(present(&delta["partial_json"]).or(present(&delta["signature"])));
                }
            }
            "content_block_stop" => {
                if let Some((block, gathered)) = self.open.remove(&index) {
                    Self::close(block, gathered, sink);
                }
            }
            "message" => {
                for block in list(&event["content"]) {
                    Self::show(block, sink);
                    Self::close(block.clone(), String::new(), sink);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, sink: Sink<'_>) -> Result<Meta> {
        let mut meta = Meta::default();
        let reason = match self.stop_reason.as_deref().ok_or_else(unfinished)? {
            "max_tokens" => "length",
            "tool_use" => "tool_calls",
            "end_turn" | "stop_sequence" => "stop",
            "refusal" => {
                return Err(Error::failed("the model refused to go on")
                    .hint("reword the task, or use another model"));
            }
            "schema_enforcement_failed" => {
                return Err(transient("the server could not hold the reply to its schema"));
            }
            "model_context_window_exceeded" => {
                return Err(Error::new(
                    ErrorKind::Overflow { window: None },
                    "the reply ran into the end of the window",
                ));
            }
            other => other,
        };
        meta.fault = (reason == "pause_turn").then(|| "Go on.".into());
        meta.stop_reason = Some(reason.into());
        self.open.into_values().for_each(|(block, gathered)| Self::close(block, gathered, sink));
        let used = |key: &str| self.usage.get(key).map_or(0, count);
        let cached = used("cache_read_input_tokens");
        let written = used("cache_creation_input_tokens");
        let mut usage = Usage::new(
            used("input_tokens").saturating_add(cached).saturating_add(written),
            used("output_tokens"),
        );
        usage.cached_tokens = cached;
        usage.cache_write_tokens = written;
        meta.usage = Some(usage);
        Ok(meta)
    }
}
