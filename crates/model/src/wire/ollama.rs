//! Ollama's own chat API, which can be told to refuse a prompt that does not fit.

use super::api::{Api, Decoder, Exchange, unfinished};
use super::chat::{result_text, tools};
use super::frames::Framing;
use super::json::{count, list, non_empty, object_schema, present, without_nulls};
use super::names::wire_name;
use crate::device::{Request, Sink};
use crate::endpoint::Endpoint;
use serde_json::{Value, json};
use std::collections::VecDeque;
use yoke_transcript::{Call, Error, ErrorKind, Meta, Part, Result, Role, StreamEvent, Usage};

pub(super) const API: Api =
    Api { framing: Framing::Lines, holds_back_calls: true, ..Api::new(exchange) };

fn exchange(endpoint: &Endpoint, request: &Request) -> Exchange {
    let Endpoint { model, preset, .. } = endpoint;
    let sampling = &request.sampling;
    let options = json!({
        "num_ctx": preset.window,
        "num_predict": sampling.max_output_tokens,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "seed": sampling.seed,
        "stop": non_empty(sampling.stop.clone()),
    });
    let mut body = json!({
        "model": model,
        "stream": true,
        "truncate": false,
        "shift": false,
        "options": without_nulls(options),
        "tools": tools(preset, request),
        "format": object_schema(endpoint, request),
        "think": sampling.reasoning_effort.as_deref().map(|effort| if effort == "none" { json!(false) } else { json!(effort) }),
    });
    let images = |parts: &[Part]| {
        non_empty(
            parts.iter().filter_map(|part| Some(part.image.as_ref()?.data.as_str())).collect(),
        )
    };
    let (mut turns, mut unanswered) = (Vec::new(), VecDeque::new());
    for message in &request.messages {
        turns.extend(message.results().map(|result| {
            json!({"role": "tool", "tool_name": unanswered.pop_front(), "content": result_text(result), "images": images(&result.content)})
        }));
        unanswered.extend(message.calls().map(|call| wire_name(&call.name)));
        let calls = message.calls().map(|call| json!({"function": {"name": wire_name(&call.name), "arguments": call.arguments()}}));
        let role = match message.role {
            Role::System => "system",
            Role::Assistant => "assistant",
            _ if message.results().next().is_some() => continue,
            _ => "user",
        };
        let thinking = Some(message.thought()).filter(|thought| !thought.is_empty());
        turns.push(json!({"role": role, "content": message.text(), "thinking": thinking, "images": images(&message.content), "tool_calls": non_empty(calls.collect())}));
    }
    body["messages"] = turns.into_iter().map(without_nulls).collect();
    Exchange {
        path: "/api/chat".into(),
        body,
        decoder: Box::new(Lines { window: preset.window, meta: None }),
    }
}

struct Lines {
    window: Option<u64>,
    meta: Option<Meta>,
}

impl Decoder for Lines {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()> {
        let message = &event["message"];
        let calls = list(&message["tool_calls"]).map(|call| {
            let (id, function) = (call["id"].as_str().unwrap_or_default(), &call["function"]);
            let arguments = function
                .get("arguments")
                .filter(|arguments| !arguments.is_null())
                .map_or(String::new(), Value::to_string);
            StreamEvent::Call(Call::new(
                id,
                function["name"].as_str().unwrap_or_default(),
                arguments,
            ))
        });
        present(&message["thinking"])
            .map(StreamEvent::thinking)
            .into_iter()
            .chain(present(&message["content"]).map(StreamEvent::text))
            .chain(calls)
            .for_each(sink);
        if event["done"] != true {
            return Ok(());
        }
        let read = count(&event["prompt_eval_count"]);
        // A version that does not know `truncate` shows a cut prompt by having read a full window.
        if self.window.is_some_and(|window| read >= window) {
            return Err(Error::new(
                ErrorKind::Overflow { window: self.window },
                "the prompt filled the window, so the server may have cut it",
            ));
        }
        let meta = self.meta.insert(Meta::default());
        meta.usage = Some(Usage::new(read, count(&event["eval_count"])));
        meta.stop_reason = Some(present(&event["done_reason"]).unwrap_or("stop").into());
        Ok(())
    }

    fn finish(self: Box<Self>, _: Sink<'_>) -> Result<Meta> {
        self.meta.ok_or_else(unfinished)
    }
}
