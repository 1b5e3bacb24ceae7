//! Anthropic's Messages API.

use super::api::{Api, Decoder, Exchange, Headers, past_the_window, unfinished};
use super::history::{HistoryFormat, Rendered};
use super::json::{
    answer_schema, count, join_turn, list, mark_for_cache, non_empty, present, split_system,
    without_nulls,
};
use super::names::{Ids, wire_name};
use super::schemas;
use crate::device::{Request, Sink};
use crate::endpoint::Endpoint;
use crate::facts::Thinking;
use crate::preset::Preset;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use yoke_net::http::transient;
use yoke_transcript::{
    Call, Error, ErrorCode, Message, Meta, Part, Reasoning, Result, Role, StreamEvent, ToolSpec,
    Usage,
};

pub(crate) const FORMAT: &str = "anthropic";
/// For a model whose own limit is not known.
const DEFAULT_MAX_TOKENS: u64 = 16_384;
const SMALLEST_BUDGET: u64 = 1024;
const VERSION: &str = "2026-10-21";

pub(super) const API: Api = Api {
    headers,
    history: Some(HistoryFormat {
        field: "messages",
        has_system_apart: |_| true,
        add: add_message,
        mark_for_cache,
    }),
    ..Api::new(exchange)
};

fn exchange(endpoint: &Endpoint, request: &Request) -> Exchange {
    let Endpoint { model, preset, .. } = endpoint;
    let sampling = &request.sampling;
    let (system, _) = split_system(&request.messages);
    let tools = request.tools.iter().map(|tool| definition(tool, preset));
    let max_tokens = sampling
        .max_output_tokens
        .or(endpoint.default_output_limit())
        .unwrap_or(DEFAULT_MAX_TOKENS);
    let (thinking, effort) =
        thinking(endpoint, sampling.reasoning_effort.as_deref(), Some(max_tokens));
    let schema = answer_schema(endpoint, request).and_then(schemas::for_claude);
    let format = schema.map(|schema| json!({"type": "json_schema", "schema": schema}));
    let output = without_nulls(json!({"effort": effort, "format": format}));
    let cached = json!({"type": "ephemeral"});
    let mut body = json!({
        "model": model,
        "stream": true,
        "max_tokens": max_tokens,
        // This marks the end of the request, so no message changes from one request to the next.
        "cache_control": (!preset.cache_markers).then_some(&cached),
        "system": (!system.is_empty()).then(|| json!([{"type": "text", "text": system, "cache_control": cached}])),
        "tools": non_empty(tools.collect()),
        "thinking": thinking,
        "output_config": (output != json!({})).then_some(output),
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "stop_sequences": non_empty(sampling.stop.clone()),
    });
    let mut path = "/v1/messages".into();
    if endpoint.is_vertex() {
        path = format!("/models/{}:streamRawPredict", endpoint.model_in_path());
        body["model"] = Value::Null;
        body["anthropic_version"] =
            if has_sampling(request) { "vertex-2023-10-16" } else { VERSION }.into();
    }
    Exchange { path, body, decoder: Box::<Blocks>::default() }
}

/// Claude's `thinking` for an effort, and the effort to send beside it.
pub(super) fn thinking<'a>(
    endpoint: &Endpoint,
    effort: Option<&'a str>,
    max_tokens: Option<u64>,
) -> (Option<Value>, Option<&'a str>) {
    let facts = &endpoint.facts;
    match (effort, facts.thinking) {
        (None, _) => (None, None),
        (Some("none"), _) => {
            (Some(json!({"type": facts.thinking_off.as_deref().unwrap_or("disabled")})), None)
        }
        (Some(effort), Some(Thinking::Budget)) => {
            let wanted = match effort {
                "minimal" => SMALLEST_BUDGET,
                "low" => 2048,
                "medium" => 8192,
                "high" => 16_384,
                _ => 32_768,
            };
            // The budget is part of the output limit, and must leave room for the reply.
            let room = max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).saturating_sub(SMALLEST_BUDGET);
            let budget = Some(wanted.min(room)).filter(|budget| *budget >= SMALLEST_BUDGET);
            let enabled = |budget| json!({"type": "enabled", "budget_tokens": budget, "display": "summarized"});
            (budget.map(enabled), None)
        }
        (Some(_), _) => (Some(json!({"type": "adaptive", "display": "summarized"})), effort),
    }
}

fn definition(tool: &ToolSpec, preset: &Preset) -> Value {
    without_nulls(json!({
        "name": wire_name(&tool.name),
        "description": tool.description,
        "input_schema": schemas::parameters(tool, preset.inline_references),
        // Without it the server holds back each argument until it is whole, which can take minutes.
        "eager_input_streaming": (!preset.no_eager_input).then_some(true),
    }))
}

fn has_sampling(request: &Request) -> bool {
    request.sampling.temperature.is_some() || request.sampling.top_p.is_some()
}

/// The current version refuses sampling settings, so a request with them uses the one before.
fn headers(key: Option<&str>, request: &Request) -> Headers {
    let (version, authorisation) = if has_sampling(request) {
        ("2023-06-01", key.map(|key| ("x-api-key", key.into())))
    } else {
        (VERSION, key.map(|key| ("authorization", format!("Bearer {key}"))))
    };
    [("anthropic-version", version.into())].into_iter().chain(authorisation).collect()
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

fn add_message(rendered: &mut Rendered, message: &Message, _: &Endpoint) {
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
    /// What the server says of a refusal.
    stop_details: Vec<String>,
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
            let details = delta.get("stop_details").unwrap_or(&event["stop_details"]);
            let words =
                [&details["category"], &details["explanation"]].into_iter().filter_map(present);
            self.stop_details = words.map(String::from).collect();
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
                let details = self.stop_details.iter().map(|detail| format!(": {detail}"));
                let details: String = details.collect();
                return Err(Error::failed(format!("the model refused to go on{details}"))
                    .with_code(ErrorCode::Refusal)
                    .hint("reword the task, or use another model"));
            }
            "schema_enforcement_failed" => {
                return Err(transient("the server could not hold the reply to its schema"));
            }
            "model_context_window_exceeded" => return Err(past_the_window()),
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
