//! Requests to OpenAI's Chat Completions, and to the many servers that copy it.

use super::api::{Api, Exchange};
use super::chat_reply::{CALL_FIELDS, ChatDecoder, MESSAGE_FIELDS};
use super::history::{HistoryFormat, Rendered};
use super::json::{cache_key, mark_for_cache, non_empty, object_schema};
use super::names::{Ids, wire_name};
use super::schemas::{is_strict, parameters};
use crate::device::Request;
use crate::endpoint::Endpoint;
use crate::facts::Thinking;
use crate::preset::Preset;
use serde_json::{Value, json};
use yoke_transcript::{CallResult, Image, Message, Part, Role};

pub(super) const API: Api = Api {
    history: Some(HistoryFormat {
        field: "messages",
        has_system_apart: |_| false,
        add: add_message,
        mark_for_cache,
    }),
    ..Api::new(exchange)
};

fn exchange(endpoint: &Endpoint, request: &Request) -> Exchange {
    let Endpoint { model, preset, .. } = endpoint;
    let sampling = &request.sampling;
    let mut body = json!({
        "model": model,
        "stream": true,
        "stream_options": (!preset.no_stream_options).then(|| json!({"include_usage": true})),
        "tools": tools(preset, request),
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "prompt_cache_key": preset.cache_key.then(|| cache_key(request)),
        "stop": non_empty(sampling.stop.iter().take(if preset.no_stop { 0 } else { 4 }).cloned().collect()),
    });
    body[preset.max_tokens_field.as_deref().unwrap_or("max_tokens")] =
        sampling.max_output_tokens.into();
    body[preset.seed_field.as_deref().unwrap_or("seed")] = sampling.seed.into();
    match (sampling.reasoning_effort.as_deref(), endpoint.facts.thinking) {
        (None, _) => {}
        (Some(effort), _) if preset.nested_effort => body["reasoning"] = json!({"effort": effort}),
        (Some(effort), Some(Thinking::Switch)) => {
            body["thinking"] =
                json!({"type": if effort == "none" { "disabled" } else { "enabled" }});
        }
        (Some(effort), _) => body["reasoning_effort"] = effort.into(),
    }
    if let Some(schema) = object_schema(endpoint, request) {
        let mut format = json!({"name": "answer", "schema": schema});
        if is_strict(schema) {
            format["strict"] = true.into();
        }
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    Exchange { path: "/chat/completions".into(), body, decoder: Box::<ChatDecoder>::default() }
}

pub(super) fn tools(preset: &Preset, request: &Request) -> Value {
    let tools = request.tools.iter().map(|tool| {
        let parameters = parameters(tool, preset.inline_references);
        let function = json!({"name": wire_name(&tool.name), "description": tool.description, "parameters": parameters});
        json!({"type": "function", "function": function})
    });
    non_empty(tools.collect())
}

fn add_message(rendered: &mut Rendered, message: &Message, endpoint: &Endpoint) {
    let preset = &endpoint.preset;
    rendered.ids.short = preset.short_ids;
    rendered.ids.keeps_kimi_ids = endpoint.maker.is_none();
    if message.role == Role::Assistant {
        let item = assistant(message, endpoint, &mut rendered.ids);
        return rendered.push(&item);
    }
    if message.role == Role::System {
        let mut item = json!({"role": "system", "content": message.text()});
        // The tools and the system text are then also cached for other conversations.
        if preset.cache_markers && rendered.last_role().is_empty() {
            mark_for_cache(&mut item);
        }
        return rendered.push(&item);
    }
    // A tool message holds only text, so its images follow in a user message.
    let mut said: Vec<&Part> = Vec::new();
    for result in message.results() {
        let id = rendered.ids.for_result();
        rendered.push(&json!({"role": "tool", "tool_call_id": id, "content": result_text(result)}));
        said.extend(result.content.iter().filter(|part| part.image.is_some()));
    }
    said.extend(message.content.iter().filter(|part| part.text.is_some() || part.image.is_some()));
    if said.is_empty() {
        return;
    }
    if preset.no_user_after_tool && rendered.last_role() == "tool" {
        rendered.push(&json!({"role": "assistant", "content": "Noted."}));
    }
    rendered.push(&json!({"role": "user", "content": user_content(&said)}));
}

/// A result's text, for an API that has no error flag.
pub(crate) fn result_text(result: &CallResult) -> String {
    let text = result.text();
    let says_so = text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("error"));
    if result.is_error && !says_so { format!("Error: {text}") } else { text }
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime_type, image.data)
}

pub(crate) fn user_content(parts: &[&Part]) -> Value {
    if parts.iter().all(|part| part.text.is_some()) {
        return parts
            .iter()
            .filter_map(|part| part.as_text())
            .collect::<Vec<_>>()
            .join("\n")
            .into();
    }
    let parts = parts.iter().map(|part| match &part.image {
        Some(image) => json!({"type": "image_url", "image_url": {"url": data_url(image)}}),
        None => json!({"type": "text", "text": part.as_text()}),
    });
    parts.collect()
}

/// The arguments as the model wrote them, unless they are not a JSON object.
pub(super) fn valid_arguments(call: &yoke_transcript::Call) -> &str {
    let json = &call.arguments_json;
    let is_object = json.trim_start().starts_with('{')
        && serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok();
    if is_object { json } else { "{}" }
}

fn assistant(message: &Message, endpoint: &Endpoint, ids: &mut Ids) -> Value {
    let stored = |format: &'static str| {
        message.reasoning.iter().filter(move |block| block.format.as_deref() == Some(format))
    };
    let calls = message.content.iter().enumerate().filter_map(|(place, part)| {
        let call = part.function_call.as_deref()?;
        let function = json!({"name": wire_name(&call.name), "arguments": valid_arguments(call)});
        let mut rendered = json!({"id": ids.for_call(&call.id), "type": "function"});
        rendered["function"] = function;
        if let Some(block) = stored(CALL_FIELDS).find(|block| block.part == place) {
            rendered["extra_content"] = block.data.clone().into();
        }
        Some(rendered)
    });
    let calls: Vec<Value> = calls.collect();
    let text = message.text();
    let mut rendered = json!({"role": "assistant"});
    rendered["content"] = match (text.trim().is_empty(), calls.is_empty()) {
        (true, true) => "(empty)".into(),
        (true, false) => Value::Null,
        (false, _) => text.into(),
    };
    if !calls.is_empty() {
        rendered["tool_calls"] = calls.into();
    }
    let thought: String = message.reasoning.iter().map(|block| &*block.text).collect();
    match endpoint.preset.echo_reasoning.as_deref() {
        // Mistral's form, which a model that does not think refuses.
        Some("content") => {
            let has_own_thought = !thought.is_empty() && endpoint.wrote(message);
            if has_own_thought {
                let thinking =
                    json!({"type": "thinking", "thinking": [{"type": "text", "text": thought}]});
                let said =
                    rendered["content"].as_str().map(|text| json!({"type": "text", "text": text}));
                rendered["content"] = [thinking].into_iter().chain(said).collect();
            }
        }
        Some("reasoning_details") => {
            if let Some(block) = stored(MESSAGE_FIELDS).next() {
                rendered["reasoning_details"] = block.data.clone().into();
            }
        }
        Some(field) => rendered[field] = thought.into(),
        None => {}
    }
    rendered
}
