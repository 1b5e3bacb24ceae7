//! One tolerant decoder for Chat Completions, as each server that copies it gets it wrong.

use super::api::{Decoder, past_the_window, unfinished};
use super::json::{count, list, present};
use crate::device::Sink;
use serde_json::Value;
use yoke_net::http::transient;
use yoke_transcript::{Call, Error, ErrorCode, Meta, Reasoning, Result, StreamEvent, Usage};

/// The `format` of reasoning blocks that hold fields to send back on the message.
pub const MESSAGE_FIELDS: &str = "openai";
/// The `format` of reasoning blocks that hold a call's `extra_content`.
pub const CALL_FIELDS: &str = "openai-call";
const MAX_CALLS: usize = 1024;

#[derive(Default)]
pub(super) struct ChatDecoder {
    calls: Vec<OpenCall>,
    details: Vec<Value>,
    meta: Meta,
    /// The counts came in an event of their own, which follows only a whole reply.
    has_final_usage: bool,
}

#[derive(Default)]
struct OpenCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
}

impl OpenCall {
    fn is_whole(&self) -> bool {
        !self.name.is_empty()
            && serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok()
    }
}

impl ChatDecoder {
    fn call_delta(&mut self, delta: &Value) -> Result<()> {
        let (index, id, name) =
            (delta["index"].as_u64(), present(&delta["id"]), present(&delta["function"]["name"]));
        let arguments = match &delta["function"]["arguments"] {
            Value::Null => String::new(),
            Value::String(fragment) => fragment.clone(),
            object => object.to_string(),
        };
        let same_id = |call: &OpenCall| id.is_none_or(|id| call.id.is_empty() || call.id == id);
        let known = self
            .calls
            .iter()
            .rposition(|call| (index.is_none() || call.index == index) && same_id(call));
        // A name after a finished call opens another, even with the same index and id.
        let opens_another = |call: &OpenCall| {
            let anonymous = index.is_none() && id.is_none() && !call.name.is_empty();
            name.is_some() && (anonymous || (!arguments.trim().is_empty() && call.is_whole()))
        };
        let place =
            known.filter(|&place| !opens_another(&self.calls[place])).unwrap_or_else(|| {
                self.calls.push(OpenCall { index, ..OpenCall::default() });
                self.calls.len() - 1
            });
        if place >= MAX_CALLS {
            return Err(Error::failed(format!("the reply has more than {MAX_CALLS} calls")));
        }
        let call = &mut self.calls[place];
        if let Some(id) = id {
            call.id = id.into();
        }
        if let Some(name) = name.filter(|name| *name != call.name) {
            call.name += name;
        }
        call.arguments += &arguments;
        if delta["extra_content"].is_object() {
            call.extra_content = Some(delta["extra_content"].clone());
        }
        Ok(())
    }

    /// OpenRouter streams each reasoning block in pieces, and wants it back whole.
    fn detail_delta(&mut self, piece: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == piece["type"]
                && last["index"] == piece["index"]
                && piece["type"] != "reasoning.encrypted"
        };
        let (Some(Value::Object(last)), Some(fields)) =
            (self.details.last_mut().filter(continues), piece.as_object())
        else {
            return self.details.push(piece.clone());
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (key.as_str(), last.get_mut(key), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                    text.push_str(more)
                }
                _ => drop(last.insert(key.clone(), value.clone())),
            }
        }
    }
}

impl Decoder for ChatDecoder {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()> {
        if let Some(usage) =
            [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
        {
            let counted = self.meta.usage.insert(tokens_in(usage));
            self.meta.cost = cost_in(usage);
            self.has_final_usage = counted.output_tokens > 0 && event["choices"][0].is_null();
        }
        let choice = &event["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        if let Some(thought) = present(&delta["reasoning_content"]).or(present(&delta["reasoning"]))
        {
            sink(StreamEvent::thinking(thought));
        }
        // Some servers repeat the text where raw completions have it.
        let said = present(&delta["content"]).or(present(&choice["text"]));
        for text in said.into_iter().chain(present(&delta["refusal"])) {
            sink(StreamEvent::text(text));
        }
        for part in list(&delta["content"]) {
            let thoughts = list(&part["thinking"]).filter_map(|thought| present(&thought["text"]));
            thoughts
                .map(StreamEvent::thinking)
                .chain(present(&part["text"]).map(StreamEvent::text))
                .for_each(&mut *sink);
        }
        list(&delta["reasoning_details"]).for_each(|piece| self.detail_delta(piece));
        list(&delta["tool_calls"]).try_for_each(|call| self.call_delta(call))?;
        match present(&choice["finish_reason"]) {
            Some("error") => return Err(transient("the server failed in the middle of the reply")),
            // Some gateways put `stop` on every chunk, which must not hide a `length`.
            Some(_) if self.meta.stop_reason.as_deref() == Some("length") => {}
            Some("model_length") => self.meta.stop_reason = Some("length".into()),
            Some(reason) => self.meta.stop_reason = Some(reason.into()),
            None => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, sink: Sink<'_>) -> Result<Meta> {
        match self.meta.stop_reason.as_deref() {
            None if self.has_final_usage => self.meta.stop_reason = Some("stop".into()),
            Some("model_context_window_exceeded") => return Err(past_the_window()),
            None => return Err(unfinished()),
            Some("content_filter") => {
                return Err(Error::failed("the provider's content filter stopped the reply")
                    .with_code(ErrorCode::Refusal));
            }
            Some(_) => {}
        }
        if !self.details.is_empty() {
            sink(StreamEvent::Signature(Reasoning::opaque(MESSAGE_FIELDS, self.details.into())));
        }
        for call in self
            .calls
            .into_iter()
            .filter(|call| !call.name.is_empty() || !call.arguments.is_empty())
        {
            if let Some(extra) = call.extra_content {
                sink(StreamEvent::Signature(Reasoning::opaque(CALL_FIELDS, extra)));
            }
            sink(StreamEvent::Call(Call::new(call.id, call.name, call.arguments)));
        }
        Ok(self.meta)
    }
}

fn tokens_in(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let mut counted =
        Usage::new(count(&usage["prompt_tokens"]), count(&usage["completion_tokens"]));
    // Moonshot and DeepSeek have their own fields.
    let cached =
        [&details["cached_tokens"], &usage["cached_tokens"], &usage["prompt_cache_hit_tokens"]];
    counted.cached_tokens = cached.into_iter().find_map(Value::as_u64).unwrap_or(0);
    counted.cache_write_tokens = count(&details["cache_write_tokens"]);
    counted.reasoning_tokens = count(&usage["completion_tokens_details"]["reasoning_tokens"]);
    // Some servers count reasoning beside the output, as their total shows.
    let with_reasoning = counted.output_tokens.saturating_add(counted.reasoning_tokens);
    if count(&usage["total_tokens"]) == counted.input_tokens.saturating_add(with_reasoning) {
        counted.output_tokens = with_reasoning;
    }
    counted
}

/// What a gateway says that the turn cost. With the user's own key for the provider, `cost` is only
/// the gateway's fee. Where the rest is not given, the catalogue's price counts.
fn cost_in(usage: &Value) -> Option<f64> {
    let fee = usage["cost"].as_f64()?;
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
    if usage["is_byok"] == true || fee == 0.0 {
        return upstream.filter(|upstream| *upstream > 0.0).map(|upstream| fee + upstream);
    }
    Some(fee)
}
