//! The spans of a turn, of a model's reply and of a call, and their JSON.

use crate::collector::pairs;
use serde_json::{Value, json};
use yoke_sys::{env, now_ms};
use yoke_text::word;
use yoke_transcript::{State, Step};

const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;

pub struct Span {
    name: String,
    /// Unique in the conversation; the span's id is made from it.
    pub key: String,
    kind: u8,
    start_ms: u64,
    length_ms: u64,
    attributes: Value,
    error: Option<String>,
}

/// Where a span hangs.
pub struct Place<'a> {
    pub conversation: &'a str,
    pub trace_id: &'a str,
    pub id: &'a str,
    pub parent_id: &'a str,
}

fn stamp_of(step: &Step) -> Option<u64> {
    let replied = step.message.meta.as_ref().and_then(|meta| meta.time);
    replied.or(step.calls.iter().find_map(|call| Some(call.intent.as_ref()?.time)))
}

/// The span of each reply and each finished call, in order.
pub fn of_steps(steps: &[Step], with_content: bool) -> Vec<Span> {
    // A fixture's turn has no time of its own, so it takes that of its neighbour.
    let mut clock = steps.iter().find_map(stamp_of).unwrap_or_else(now_ms);
    let mut spans = Vec::new();
    for step in steps {
        let start_ms = stamp_of(step).unwrap_or(clock);
        spans.push(model_span(step, start_ms, with_content));
        spans.extend(call_spans(step, start_ms, with_content));
        clock = spans.last().map_or(clock, Span::end_ms);
    }
    spans
}

pub fn turn_key(steps: &[Step]) -> String {
    format!("run {}", steps.first().map_or(0, |step| step.number))
}

/// The span around `children`, which are those of `steps`.
pub fn of_turn(state: &State, steps: &[Step], children: &[Span]) -> Span {
    let start_ms = children.iter().map(|span| span.start_ms).min().unwrap_or_else(now_ms);
    Span {
        name: "invoke_agent yoke".into(),
        key: turn_key(steps),
        kind: INTERNAL,
        start_ms,
        length_ms: children.iter().map(Span::end_ms).max().unwrap_or(start_ms) - start_ms,
        attributes: json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "yoke"}),
        error: state.stop().map(|stop| word(&stop.reason)),
    }
}

impl Span {
    fn end_ms(&self) -> u64 {
        self.start_ms.saturating_add(self.length_ms)
    }

    pub fn to_json(&self, place: &Place<'_>) -> Value {
        let mut fields = self.attributes.clone();
        fields["gen_ai.conversation.id"] = place.conversation.into();
        fields["error.type"] = self.error.clone().into();
        let nanoseconds = |ms: u64| (u128::from(ms) * 1_000_000).to_string();
        json!({
            "traceId": place.trace_id,
            "spanId": place.id,
            "parentSpanId": place.parent_id,
            "name": self.name,
            "kind": self.kind,
            "startTimeUnixNano": nanoseconds(self.start_ms),
            "endTimeUnixNano": nanoseconds(self.end_ms()),
            "attributes": attributes(&fields),
            "status": {"code": if self.error.is_some() { 2 } else { 0 }},
        })
    }
}

/// The OTLP document that holds these spans.
pub fn document(spans: Vec<Value>) -> Value {
    let mut resource: Value = pairs("OTEL_RESOURCE_ATTRIBUTES").into_iter().collect();
    let named = resource["service.name"].as_str().map(String::from);
    resource["service.name"] = env("OTEL_SERVICE_NAME").or(named).unwrap_or("yoke".into()).into();
    let scope =
        json!({"scope": {"name": "yoke", "version": env!("CARGO_PKG_VERSION")}, "spans": spans});
    json!({"resourceSpans": [{"resource": {"attributes": attributes(&resource)}, "scopeSpans": [scope]}]})
}

fn model_span(step: &Step, start_ms: u64, with_content: bool) -> Span {
    let meta = step.message.meta.as_deref().cloned().unwrap_or_default();
    let (provider, model) = meta
        .device
        .as_deref()
        .and_then(|device| device.split_once('/'))
        .unwrap_or(("fixture", "fixture"));
    let provider = [("responses", "openai"), ("gemini", "gcp.gemini")]
        .into_iter()
        .find(|(driver, _)| *driver == provider)
        .map_or(provider, |(_, name)| name);
    let usage = meta.usage.as_ref();
    let said = json!([{"role": "assistant", "parts": [{"type": "text", "content": step.message.text()}], "finish_reason": meta.stop_reason}]);
    let attributes = json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "gen_ai.response.finish_reasons": meta.stop_reason.as_ref().map(|reason| [reason]),
        "gen_ai.usage.input_tokens": usage.map(|usage| usage.input_tokens),
        "gen_ai.usage.output_tokens": usage.map(|usage| usage.output_tokens),
        "gen_ai.usage.cache_read.input_tokens": usage.map(|usage| usage.cached_tokens),
        "gen_ai.usage.cache_creation.input_tokens": usage.map(|usage| usage.cache_write_tokens),
        "gen_ai.usage.reasoning.output_tokens": usage.map(|usage| usage.reasoning_tokens),
        "gen_ai.output.messages": with_content.then(|| said.to_string()),
    });
    let length_ms = meta.latency_ms.unwrap_or(0);
    Span {
        name: format!("chat {model}"),
        key: step.number.to_string(),
        kind: CLIENT,
        start_ms,
        length_ms,
        attributes,
        error: None,
    }
}

fn call_spans(step: &Step, step_ms: u64, with_content: bool) -> impl Iterator<Item = Span> {
    step.every_call().enumerate().filter_map(move |(index, (call, progress))| {
        let outcome = progress.outcome.as_ref()?;
        Some(Span {
            name: format!("execute_tool {}", call.name),
            key: format!("{}.{index}", step.number),
            kind: INTERNAL,
            start_ms: progress
                .intent
                .as_ref()
                .map_or(step_ms.saturating_add(step.latency_ms().unwrap_or(0)), |intent| {
                    intent.time
                }),
            length_ms: outcome.latency_ms,
            attributes: json!({
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": call.name,
                "gen_ai.tool.type": "function",
                "gen_ai.tool.call.id": call.id,
                "gen_ai.tool.call.arguments": with_content.then_some(&call.arguments_json),
                "gen_ai.tool.call.result": with_content.then(|| outcome.text()),
            }),
            error: outcome
                .is_error
                .then(|| if progress.intent.is_some() { "tool_error" } else { "refused" }.into()),
        })
    })
}

fn attributes(fields: &Value) -> Vec<Value> {
    fn any(value: &Value) -> Value {
        match value {
            Value::Number(number) => json!({"intValue": number.to_string()}),
            Value::Array(items) => {
                json!({"arrayValue": {"values": Vec::from_iter(items.iter().map(any))}})
            }
            text => json!({"stringValue": text}),
        }
    }
    let set = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| json!({"key": key, "value": any(value)})).collect()
}
