//! Amazon Bedrock's ConverseStream.

use super::api::{Api, Decoder, Exchange, past_the_window, unfinished};
use super::chat::result_text;
use super::frames::Framing;
use super::history::{HistoryFormat, Rendered};
use super::json::{answer_schema, count, non_empty, present, split_system, without_nulls};
use super::names::{Ids, wire_name};
use super::{anthropic, schemas};
use crate::device::{Request, Sink};
use crate::endpoint::Endpoint;
use crate::facts::Maker;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use yoke_transcript::{
    Call, Error, Message, Meta, Part, Reasoning, Result, Role, StreamEvent, ToolSpec, Usage,
};

const FORMAT: &str = "bedrock";

pub(super) const API: Api = Api {
    framing: Framing::EventStream,
    // Most of its models send a call only when it is whole.
    holds_back_calls: true,
    history: Some(HistoryFormat {
        field: "messages",
        has_system_apart: |_| true,
        add: add_message,
        mark_for_cache,
    }),
    ..Api::new(exchange)
};

fn exchange(endpoint: &Endpoint, request: &Request) -> Exchange {
    let sampling = &request.sampling;
    let (system, _) = split_system(&request.messages);
    let mut system_blocks = Vec::new();
    if !system.trim().is_empty() {
        system_blocks.push(json!({"text": system}));
        system_blocks.extend(endpoint.preset.cache_markers.then(cache_point));
    }
    // Claude's default is far below its limit. The others' limits are less surely known.
    let is_claude = endpoint.maker == Some(Maker::Anthropic);
    let default_limit = endpoint.default_output_limit().filter(|_| is_claude);
    let max_tokens = sampling.max_output_tokens.or(default_limit);
    let effort = sampling.reasoning_effort.as_deref();
    let own_fields = match endpoint.maker {
        Some(Maker::Anthropic) => {
            let (thinking, effort) = anthropic::thinking(endpoint, effort, max_tokens);
            json!({"thinking": thinking, "output_config": effort.map(|effort| json!({"effort": effort}))})
        }
        Some(Maker::Openai) => json!({"reasoning": effort.map(|effort| json!({"effort": effort}))}),
        _ => json!({"reasoning_effort": effort}),
    };
    let body = json!({
        "system": non_empty(system_blocks),
        "toolConfig": tool_config(request),
        "inferenceConfig": without_nulls(json!({
            "maxTokens": max_tokens,
            "temperature": sampling.temperature,
            "topP": sampling.top_p,
            "stopSequences": non_empty(sampling.stop.clone()),
        })),
        "outputConfig": output_config(endpoint, request),
        "additionalModelRequestFields": Some(without_nulls(own_fields)).filter(|fields| *fields != json!({})),
    });
    let path = format!("/model/{}/converse-stream", endpoint.model_in_path());
    Exchange { path, body, decoder: Box::<Blocks>::default() }
}

fn cache_point() -> Value {
    json!({"cachePoint": {"type": "default"}})
}

fn mark_for_cache(turn: &mut Value) {
    if let Some(blocks) = turn["content"].as_array_mut() {
        blocks.push(cache_point());
    }
}

fn tool_config(request: &Request) -> Option<Value> {
    let declare = |tool: &ToolSpec| {
        let spec = json!({
            "name": wire_name(&tool.name),
            "description": Some(&tool.description).filter(|words| !words.is_empty()),
            "inputSchema": {"json": schemas::parameters(tool, false)},
        });
        json!({"toolSpec": without_nulls(spec)})
    };
    let mut tools: Vec<Value> = request.tools.iter().map(declare).collect();
    if tools.is_empty() {
        // The API refuses past calls in a request that has no tools.
        let calls = request.messages.iter().flat_map(|message| message.calls());
        let names: BTreeSet<&str> = calls.map(|call| call.name.as_str()).collect();
        let withdrawn = |name| ToolSpec::new(name, "No longer available.", json!({}));
        tools.extend(names.into_iter().map(|name| declare(&withdrawn(name))));
    }
    (!tools.is_empty()).then(|| json!({"tools": tools}))
}

/// Few of its models take a schema, so one is sent only to those that are known to.
fn output_config(endpoint: &Endpoint, request: &Request) -> Option<Value> {
    let schema =
        answer_schema(endpoint, request).filter(|_| endpoint.facts.answer_schema == Some(true))?;
    let schema = json!({"name": "answer", "schema": schemas::for_claude(schema)?.to_string()});
    Some(json!({"textFormat": {"type": "json_schema", "structure": {"jsonSchema": schema}}}))
}

fn add_message(rendered: &mut Rendered, message: &Message, endpoint: &Endpoint) {
    rendered.ids.keeps_kimi_ids = endpoint.maker.is_none();
    // Another model refuses this one's reasoning.
    let own_reasoning = message.reasoning.iter().filter(|_| endpoint.wrote(message));
    let mut blocks = Vec::new();
    for (place, part) in message.content.iter().enumerate() {
        let before_part = own_reasoning.clone().filter(|block| block.part == place);
        blocks.extend(before_part.filter_map(reasoning_block));
        blocks.extend(block(part, &mut rendered.ids));
    }
    // Only some models take a picture inside a result.
    let in_results = message.results().flat_map(|result| &result.content);
    for picture in in_results.filter(|part| part.image.is_some()) {
        blocks.extend(block(picture, &mut rendered.ids));
    }
    if blocks.last().is_none_or(|block| block["reasoningContent"].is_object()) {
        blocks.push(json!({"text": "(empty)"}));
    }
    rendered.push_turn(if message.role == Role::Assistant { "assistant" } else { "user" }, &blocks);
}

fn reasoning_block(reasoning: &Reasoning) -> Option<Value> {
    let mut content =
        reasoning.data.clone().filter(|_| reasoning.format.as_deref() == Some(FORMAT))?;
    if let Some(Value::Object(signed)) = content.get_mut("reasoningText") {
        signed.insert("text".into(), reasoning.text.clone().into());
    }
    Some(json!({"reasoningContent": content}))
}

/// The API refuses blank text.
fn block(part: &Part, ids: &mut Ids) -> Option<Value> {
    if let Some(call) = &part.function_call {
        let id = ids.for_call(&call.id);
        return Some(
            json!({"toolUse": {"toolUseId": id, "name": wire_name(&call.name), "input": call.arguments()}}),
        );
    }
    if let Some(result) = &part.function_result {
        let text = Some(result_text(result)).filter(|text| !text.trim().is_empty());
        let content = json!([{"text": text.as_deref().unwrap_or("(empty)")}]);
        return Some(json!({"toolResult": {"toolUseId": ids.for_result(), "content": content}}));
    }
    if let Some(image) = &part.image {
        let format = image.mime_type.trim_start_matches("image/");
        return Some(json!({"image": {"format": format, "source": {"bytes": image.data}}}));
    }
    part.as_text().filter(|text| !text.trim().is_empty()).map(|text| json!({"text": text}))
}

#[derive(Default)]
struct Blocks {
    open: BTreeMap<u64, OpenBlock>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

#[derive(Default)]
struct OpenBlock {
    /// The id and name of a call.
    call: Option<(String, String)>,
    arguments: String,
    signature: String,
    redacted: Vec<u8>,
}

impl OpenBlock {
    fn take(&mut self, delta: &Value, sink: Sink<'_>) {
        let reasoning = &delta["reasoningContent"];
        if let Some(text) = present(&delta["text"]) {
            sink(StreamEvent::text(text));
        }
        if let Some(text) = present(&reasoning["text"]) {
            sink(StreamEvent::thinking(text));
        }
        self.signature.extend(present(&reasoning["signature"]));
        if let Some(piece) = present(&reasoning["redactedContent"]) {
            self.redacted.extend(BASE64.decode(piece).unwrap_or_default());
        }
        self.arguments.extend(present(&delta["toolUse"]["input"]));
    }

    fn close(self, sink: Sink<'_>) {
        let content = if let Some((id, name)) = self.call {
            return sink(StreamEvent::Call(Call::new(id, name, self.arguments)));
        } else if !self.redacted.is_empty() {
            json!({"redactedContent": BASE64.encode(self.redacted)})
        } else if !self.signature.is_empty() {
            json!({"reasoningText": {"signature": self.signature}})
        } else {
            return;
        };
        let mut signed = Reasoning::opaque(FORMAT, content);
        signed.bound = true;
        sink(StreamEvent::Signature(signed));
    }
}

impl Decoder for Blocks {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()> {
        let Some((kind, event)) = event.as_object().and_then(|event| event.iter().next()) else {
            return Ok(());
        };
        let index = count(&event["contentBlockIndex"]);
        match kind.as_str() {
            "contentBlockStart" if event["start"]["toolUse"].is_object() => {
                let text = |key: &str| event["start"]["toolUse"][key].as_str().unwrap_or_default();
                let call = (text("toolUseId").into(), text("name").into());
                self.open.entry(index).or_default().call = Some(call);
            }
            "contentBlockDelta" => self.open.entry(index).or_default().take(&event["delta"], sink),
            "contentBlockStop" => self.open.remove(&index).unwrap_or_default().close(sink),
            "messageStop" => self.stop_reason = present(&event["stopReason"]).map(String::from),
            "metadata" => self.usage = Some(usage(&event["usage"])),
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
            fault @ ("malformed_model_output" | "malformed_tool_use") => {
                meta.fault = Some(format!("Your reply was not valid ({fault}). Send it again."));
                fault
            }
            "model_context_window_exceeded" => return Err(past_the_window()),
            other => return Err(Error::failed(format!("the provider stopped the reply: {other}"))),
        };
        meta.stop_reason = Some(reason.into());
        meta.usage = self.usage;
        self.open.into_values().for_each(|block| block.close(sink));
        Ok(meta)
    }
}

/// `inputTokens` leaves out what the cache read or wrote.
fn usage(counts: &Value) -> Usage {
    let cached = count(&counts["cacheReadInputTokens"]);
    let written = count(&counts["cacheWriteInputTokens"]);
    let input = count(&counts["inputTokens"]).saturating_add(cached).saturating_add(written);
    let mut usage = Usage::new(input, count(&counts["outputTokens"]));
    usage.cached_tokens = cached;
    usage.cache_write_tokens = written;
    usage
}
