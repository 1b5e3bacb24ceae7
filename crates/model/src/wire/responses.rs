//! OpenAI's Responses API, used without server-side state.

use super::api::{Api, Decoder, Exchange, unfinished};
use super::chat::{data_url, result_text, valid_arguments};
use super::history::{HistoryFormat, Rendered};
use super::json::{cache_key, count, list, non_empty, object_schema, present, split_system};
use super::names::{Ids, wire_name};
use super::schemas::{is_strict, parameters};
use crate::device::{Request, Sink};
use crate::endpoint::Endpoint;
use serde_json::{Value, json};
use yoke_transcript::{
    Call, Error, Message, Meta, Part, Reasoning, Result, Role, StreamEvent, Usage,
};

const FORMAT: &str = "responses";
/// The `format` of a block that holds the `phase` of the text after it.
const PHASE: &str = "responses-phase";
/// The API refuses a lower output limit.
const SMALLEST_LIMIT: u64 = 16;

pub(super) const API: Api = Api {
    history: Some(HistoryFormat {
        field: "input",
        has_system_apart,
        add: add_message,
        mark_for_cache: |_| {},
    }),
    ..Api::new(exchange)
};

fn has_system_apart(endpoint: &Endpoint) -> bool {
    endpoint.facts.system_in_input != Some(true)
}

fn exchange(endpoint: &Endpoint, request: &Request) -> Exchange {
    let Endpoint { model, preset, facts, .. } = endpoint;
    let sampling = &request.sampling;
    let (system, _) = split_system(&request.messages);
    let tools = request.tools.iter().map(|tool| {
        let parameters = parameters(tool, preset.inline_references);
        json!({"type": "function", "name": wire_name(&tool.name), "description": tool.description, "parameters": parameters, "strict": false})
    });
    let body = json!({
        "model": model,
        "stream": true,
        "store": false,
        "include": (!facts.never_thinks()).then_some(["reasoning.encrypted_content"]),
        "prompt_cache_key": cache_key(request),
        "instructions": (!system.is_empty() && has_system_apart(endpoint)).then_some(system),
        "tools": non_empty(tools.collect()),
        "max_output_tokens": sampling.max_output_tokens.map(|limit| limit.max(SMALLEST_LIMIT)),
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "reasoning": sampling.reasoning_effort.as_deref().map(reasoning),
        "text": object_schema(endpoint, request).map(|schema| json!({"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": is_strict(schema)}})),
    });
    Exchange { path: "/responses".into(), body, decoder: Box::<Items>::default() }
}

fn reasoning(effort: &str) -> Value {
    if effort == "none" {
        json!({"effort": effort})
    } else {
        json!({"effort": effort, "summary": "auto"})
    }
}

fn add_message(rendered: &mut Rendered, message: &Message, endpoint: &Endpoint) {
    rendered.ids.keeps_kimi_ids = endpoint.maker.is_none();
    let mut items = Vec::new();
    if message.role == Role::Assistant {
        push_output(message, &mut rendered.ids, &mut items);
    } else {
        push_input(message, &mut rendered.ids, &mut items);
    }
    for item in &items {
        rendered.push(item);
    }
}

fn input_parts(parts: &[Part]) -> Vec<Value> {
    let render = |part: &Part| match &part.image {
        Some(image) => {
            Some(json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"}))
        }
        None => Some(json!({"type": "input_text", "text": part.as_text()?})),
    };
    parts.iter().filter_map(render).collect()
}

fn push_input(message: &Message, ids: &mut Ids, items: &mut Vec<Value>) {
    for result in message.results() {
        let has_image = result.content.iter().any(|part| part.image.is_some());
        let output = if has_image {
            Value::from(input_parts(&result.content))
        } else {
            result_text(result).into()
        };
        items.push(
            json!({"type": "function_call_output", "call_id": ids.for_result(), "output": output}),
        );
    }
    let content = input_parts(&message.content);
    if !content.is_empty() {
        items.push(json!({"type": "message", "role": if message.role == Role::System { "system" } else { "user" }, "content": content}));
    }
}

/// Reasoning goes back only with the item that followed it, or the server refuses it.
fn push_output(message: &Message, ids: &mut Ids, items: &mut Vec<Value>) {
    for (place, part) in message.content.iter().enumerate() {
        let stored = |format| {
            message
                .reasoning
                .iter()
                .filter(move |block| block.part == place && block.format.as_deref() == Some(format))
                .filter_map(|block| block.data.clone())
        };
        let mut item = match (&part.function_call, part.as_text()) {
            (Some(call), _) => {
                json!({"type": "function_call", "call_id": ids.for_call(&call.id), "name": wire_name(&call.name), "arguments": valid_arguments(call)})
            }
            (None, Some(text)) => json!({"type": "message", "role": "assistant", "content": text}),
            (None, None) => continue,
        };
        if part.text.is_some()
            && let Some(phase) = stored(PHASE).next_back()
        {
            item["phase"] = phase;
        }
        items.extend(stored(FORMAT).chain([item]));
    }
}

#[derive(Default)]
struct Items {
    /// Some of the open item has come as deltas.
    streamed: bool,
    /// The place in the output after the last item that is done.
    next_item: usize,
    meta: Option<Meta>,
}

impl Items {
    fn phase(item: &Value, sink: Sink<'_>) {
        if let Some(phase) = present(&item["phase"]) {
            sink(StreamEvent::Signature(Reasoning::opaque(PHASE, phase.into())));
        }
    }

    fn item_done(&mut self, item: &Value, sink: Sink<'_>) {
        let streamed = std::mem::take(&mut self.streamed);
        let text = |key: &str| item[key].as_str().unwrap_or_default();
        self.next_item += 1;
        match text("type") {
            "function_call" => {
                sink(StreamEvent::Call(Call::new(text("call_id"), text("name"), text("arguments"))))
            }
            "message" if !streamed => {
                Self::phase(item, sink);
                list(&item["content"])
                    .filter_map(|part| present(&part["text"]).or(present(&part["refusal"])))
                    .map(StreamEvent::text)
                    .for_each(sink);
            }
            "reasoning" => {
                if !streamed {
                    let summary = list(&item["summary"]).filter_map(|part| present(&part["text"]));
                    summary.map(StreamEvent::thinking).for_each(&mut *sink);
                }
                if present(&item["encrypted_content"]).is_some() {
                    let kept = json!({"type": "reasoning", "id": item["id"], "summary": Vec::from_iter(list(&item["summary"])), "encrypted_content": item["encrypted_content"]});
                    sink(StreamEvent::Signature(Reasoning::opaque(FORMAT, kept)));
                }
            }
            _ => {}
        }
    }

    fn response_done(&mut self, response: &Value, sink: Sink<'_>) -> Result<()> {
        list(&response["output"]).skip(self.next_item).for_each(|item| self.item_done(item, sink));
        let used = &response["usage"];
        let mut usage = Usage::new(count(&used["input_tokens"]), count(&used["output_tokens"]));
        usage.cached_tokens = count(&used["input_tokens_details"]["cached_tokens"]);
        usage.cache_write_tokens = count(&used["input_tokens_details"]["cache_write_tokens"]);
        usage.reasoning_tokens = count(&used["output_tokens_details"]["reasoning_tokens"]);
        let reason = match present(&response["incomplete_details"]["reason"]) {
            None if response["status"] != "incomplete" => "stop",
            None | Some("max_output_tokens") => "length",
            Some(other) => {
                return Err(Error::failed(format!("the provider stopped the reply: {other}")));
            }
        };
        let meta = self.meta.insert(Meta::default());
        meta.usage = Some(usage);
        meta.stop_reason = Some(reason.into());
        Ok(())
    }
}

impl Decoder for Items {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()> {
        let delta = event["delta"].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default().trim_start_matches("response.") {
            "output_item.added" => Self::phase(&event["item"], sink),
            "output_item.done" => {
                // A server may never say that an earlier item is done.
                self.next_item =
                    self.next_item.max(count(&event["output_index"]).min(1 << 20) as usize);
                self.item_done(&event["item"], sink);
            }
            "completed" | "incomplete" => self.response_done(&event["response"], sink)?,
            kind @ ("output_text.delta"
            | "refusal.delta"
            | "reasoning_summary_text.delta"
            | "reasoning_text.delta") => {
                self.streamed = true;
                sink(if kind.starts_with("reasoning") {
                    StreamEvent::thinking(delta)
                } else {
                    StreamEvent::text(delta)
                });
            }
            _ if event["object"] == "response" => self.response_done(event, sink)?,
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: Sink<'_>) -> Result<Meta> {
        self.meta.ok_or_else(unfinished)
    }
}
