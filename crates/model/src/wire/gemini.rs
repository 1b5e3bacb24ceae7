//! Gemini's `streamGenerateContent`.

use super::api::{Api, Decoder, Exchange, Headers, unfinished};
use super::json::{
    count, join_turn, list, non_empty, object_schema, present, split_system, without_nulls,
};
use super::names::{Ids, is_minted, wire_name};
use super::schemas::{parameters, with_items};
use crate::device::{Request, Sink};
use crate::endpoint::Endpoint;
use crate::facts::Thinking;
use serde_json::{Map, Value, json};
use std::collections::VecDeque;
use yoke_text::schema::inline_references;
use yoke_transcript::{
    Call, Error, ErrorCode, Message, Meta, Part, Reasoning, Result, Role, StreamEvent, Usage,
};

/// The `format` of a signature on a call, and of one on the message's text.
const ON_CALL: &str = "gemini";
const ON_TEXT: &str = "gemini-text";
/// What the API takes in place of a signature, for a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) const API: Api = Api { headers, holds_back_calls: true, ..Api::new(exchange) };

fn headers(key: Option<&str>, _: &Request) -> Headers {
    Vec::from_iter(key.map(|key| ("x-goog-api-key", key.into())))
}

fn exchange(endpoint: &Endpoint, request: &Request) -> Exchange {
    let sampling = &request.sampling;
    let (system, history) = split_system(&request.messages);
    let declare = |tool: &yoke_transcript::ToolSpec| json!({"name": wire_name(&tool.name), "description": tool.description, "parametersJsonSchema": parameters(tool, true)});
    let schema = object_schema(endpoint, request);
    let config = without_nulls(json!({
        "maxOutputTokens": sampling.max_output_tokens.or(endpoint.default_output_limit()),
        "temperature": sampling.temperature,
        "topP": sampling.top_p,
        "seed": sampling.seed,
        "stopSequences": non_empty(sampling.stop.iter().take(5).cloned().collect()),
        "responseMimeType": schema.map(|_| "application/json"),
        "responseJsonSchema": schema.map(|schema| with_items(inline_references(schema, schema))),
        "thinkingConfig": sampling.reasoning_effort.as_deref().map(|effort| thinking_config(endpoint, effort)),
    }));
    let mut body = json!({
        "systemInstruction": (!system.is_empty()).then(|| json!({"parts": [{"text": system}]})),
        "tools": (!request.tools.is_empty()).then(|| json!([{"functionDeclarations": Vec::from_iter(request.tools.iter().map(declare))}])),
        "generationConfig": Some(config).filter(|config| *config != json!({})),
    });
    let (mut history_state, mut turns) = (History::default(), Vec::new());
    for message in history {
        join_turn(
            &mut turns,
            if message.role == Role::Assistant { "model" } else { "user" },
            "parts",
            history_state.parts(message),
        );
    }
    body["contents"] = turns.into();
    let version = if endpoint.is_vertex() { "" } else { "/v1beta" };
    let path =
        format!("{version}/models/{}:streamGenerateContent?alt=sse", endpoint.model_in_path());
    Exchange { path, body, decoder: Box::<Candidates>::default() }
}

fn thinking_config(endpoint: &Endpoint, effort: &str) -> Value {
    if effort == "none" {
        return json!({"thinkingBudget": 0});
    }
    if endpoint.facts.thinking != Some(Thinking::Budget) {
        return json!({"includeThoughts": true, "thinkingLevel": effort.to_uppercase()});
    }
    // These are within the range of every model that takes a budget.
    let budget = match effort {
        "minimal" => 512,
        "low" => 2048,
        "medium" => 8192,
        _ => 24_576,
    };
    json!({"includeThoughts": true, "thinkingBudget": budget})
}

#[derive(Default)]
struct History {
    ids: Ids,
    /// The name and id of each call that still lacks its result.
    unanswered: VecDeque<Map<String, Value>>,
}

fn media(part: &Part) -> Option<Value> {
    match &part.image {
        Some(image) => {
            Some(json!({"inlineData": {"mimeType": image.mime_type, "data": image.data}}))
        }
        None => part.as_text().filter(|text| !text.is_empty()).map(|text| json!({"text": text})),
    }
}

impl History {
    fn parts(&mut self, message: &Message) -> Vec<Value> {
        let stored = |format| {
            message.reasoning.iter().filter(move |block| block.format.as_deref() == Some(format))
        };
        let (mut parts, mut pictures) = (Vec::new(), Vec::new());
        for (place, part) in message.content.iter().enumerate() {
            if let Some(call) = &part.function_call {
                let is_first = self.unanswered.is_empty() && stored(ON_CALL).next().is_none();
                let signature = stored(ON_CALL)
                    .find(|block| block.part == place)
                    .and_then(|block| block.data.clone());
                let mut named = Map::from_iter([("name".into(), wire_name(&call.name).into())]);
                named.extend(
                    (!is_minted(&call.id))
                        .then(|| ("id".into(), self.ids.for_call(&call.id).into())),
                );
                self.unanswered.push_back(named.clone());
                named.insert("args".into(), call.arguments().into());
                let signature = signature
                    .or(is_first.then(|| UNSIGNED.into()))
                    .map(|signature| ("thoughtSignature", signature));
                parts.push([("functionCall", named.into())].into_iter().chain(signature).collect());
            } else if let Some(result) = &part.function_result {
                let mut named = self.unanswered.pop_front().unwrap_or_default();
                named.insert(
                    "response".into(),
                    json!({if result.is_error { "error" } else { "output" }: result.text()}),
                );
                parts.push(json!({"functionResponse": named}));
                pictures.extend(
                    result.content.iter().filter(|part| part.image.is_some()).filter_map(media),
                );
            } else {
                parts.extend(media(part));
            }
        }
        if parts.is_empty() {
            parts.push(json!({"text": "(empty)"}));
        }
        if let (Some(block), Some(text)) = (
            stored(ON_TEXT).next(),
            parts.iter_mut().rfind(|part: &&mut Value| part["text"].is_string()),
        ) {
            text["thoughtSignature"] = block.data.clone().into();
        }
        // The model gets its whole reply back, with the summary of its thoughts.
        let thought = message.thought();
        if !thought.is_empty() && stored(ON_CALL).chain(stored(ON_TEXT)).next().is_some() {
            parts.insert(0, json!({"text": thought, "thought": true}));
        }
        parts.extend(pictures);
        parts
    }
}

#[derive(Default)]
struct Candidates {
    /// Kept for the end, since it may come in the middle of a sentence.
    text_signature: Option<Value>,
    meta: Meta,
}

impl Decoder for Candidates {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()> {
        if let Some(reason) = present(&event["promptFeedback"]["blockReason"]) {
            return Err(Error::failed(format!("the provider refused the prompt: {reason}"))
                .with_code(ErrorCode::Refusal));
        }
        let (candidate, used) = (&event["candidates"][0], &event["usageMetadata"]);
        for part in list(&candidate["content"]["parts"]) {
            let (call, signature) = (&part["functionCall"], part.get("thoughtSignature").cloned());
            if call.is_object() {
                signature.into_iter().for_each(|signature| {
                    sink(StreamEvent::Signature(Reasoning::opaque(ON_CALL, signature)))
                });
                let arguments = call
                    .get("args")
                    .filter(|args| !args.is_null())
                    .map_or(String::new(), Value::to_string);
                sink(StreamEvent::Call(Call::new(
                    call["id"].as_str().unwrap_or_default(),
                    call["name"].as_str().unwrap_or_default(),
                    arguments,
                )));
                continue;
            }
            self.text_signature = signature.or(self.text_signature.take());
            present(&part["text"])
                .map(|text| {
                    if part["thought"] == true {
                        StreamEvent::thinking(text)
                    } else {
                        StreamEvent::text(text)
                    }
                })
                .into_iter()
                .for_each(&mut *sink);
        }
        if used.is_object() {
            let thoughts = count(&used["thoughtsTokenCount"]);
            let usage = self.meta.usage.insert(Usage::new(
                count(&used["promptTokenCount"]),
                count(&used["candidatesTokenCount"]).saturating_add(thoughts),
            ));
            usage.cached_tokens = count(&used["cachedContentTokenCount"]);
            usage.reasoning_tokens = thoughts;
        }
        let reason = match present(&candidate["finishReason"]) {
            None | Some("FINISH_REASON_UNSPECIFIED") => return Ok(()),
            Some("STOP") => "stop",
            Some("MAX_TOKENS" | "CONTINUATION") => "length",
            Some(
                fault @ ("MALFORMED_FUNCTION_CALL"
                | "UNEXPECTED_TOOL_CALL"
                | "TOO_MANY_TOOL_CALLS"
                | "MALFORMED_RESPONSE"),
            ) => {
                self.meta.fault =
                    Some(format!("Your reply was not valid ({fault}). Send it again."));
                fault
            }
            Some(other) => {
                return Err(Error::failed(format!("the provider stopped the reply: {other}")));
            }
        };
        self.meta.stop_reason = Some(reason.into());
        Ok(())
    }

    fn finish(self: Box<Self>, sink: Sink<'_>) -> Result<Meta> {
        self.text_signature.into_iter().for_each(|signature| {
            sink(StreamEvent::Signature(Reasoning::opaque(ON_TEXT, signature)))
        });
        if self.meta.stop_reason.is_some() { Ok(self.meta) } else { Err(unfinished()) }
    }
}
