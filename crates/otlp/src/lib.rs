//! OpenTelemetry GenAI spans, derived from the records.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use std::time::{Duration, Instant};
use yoke_net::http::Client;
use yoke_sys::{env, now_ms};
use yoke_text::{digest, word};
use yoke_transcript::{Error, Interrupt, Result, State, Step};

const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;

struct Span {
    name: String,
    /// Unique in the conversation; the span's id is made from it.
    key: String,
    kind: u8,
    start_ms: u64,
    length_ms: u64,
    attributes: Value,
    error: Option<String>,
}

/// The OTLP document for `steps`: one agent span, with a span for each model turn and each call.
/// What was said goes in only `with_content`.
pub fn spans(state: &State, steps: &[Step], with_content: bool) -> Value {
    let conversation = state.context().map_or_else(
        || digest(state.goal().unwrap_or_default()),
        |context| context.conversation.clone(),
    );
    let stamped = |step: &Step| {
        step.message
            .meta
            .as_ref()
            .and_then(|meta| meta.time)
            .or(step.calls.iter().find_map(|call| Some(call.intent.as_ref()?.time)))
    };
    // A fixture's turn has no time of its own, so it takes that of its neighbour.
    let mut clock = steps.iter().find_map(stamped).unwrap_or_else(now_ms);
    let mut children = Vec::new();
    for step in steps {
        children.push(model_span(step, stamped(step).unwrap_or(clock), with_content));
        children.extend(call_spans(step, stamped(step).unwrap_or(clock), with_content));
        clock = children.last().map_or(clock, |last| last.start_ms.saturating_add(last.length_ms));
    }
    let start_ms = children.iter().map(|span| span.start_ms).min().unwrap_or(clock);
    let root = Span {
        name: "invoke_agent yoke".into(),
        key: format!("run {}", steps.first().map_or(0, |step| step.number)),
        kind: INTERNAL,
        start_ms,
        length_ms: children
            .iter()
            .map(|span| span.start_ms.saturating_add(span.length_ms))
            .max()
            .unwrap_or(start_ms)
            - start_ms,
        attributes: json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "yoke"}),
        error: state.stop().map(|stop| word(&stop.reason)),
    };
    let id = |span: &Span| digest(format!("{conversation} {}", span.key))[..16].to_string();
    let render = |span: &Span| {
        let mut fields = span.attributes.clone();
        fields["gen_ai.conversation.id"] = conversation.clone().into();
        fields["error.type"] = span.error.clone().into();
        json!({
            "traceId": digest(&conversation)[..32],
            "spanId": id(span),
            "parentSpanId": if span.key == root.key { String::new() } else { id(&root) },
            "name": span.name,
            "kind": span.kind,
            "startTimeUnixNano": (u128::from(span.start_ms) * 1_000_000).to_string(),
            "endTimeUnixNano": ((u128::from(span.start_ms) + u128::from(span.length_ms)) * 1_000_000).to_string(),
            "attributes": attributes(&fields),
            "status": {"code": if span.error.is_some() { 2 } else { 0 }},
        })
    };
    let mut resource: Value = pairs("OTEL_RESOURCE_ATTRIBUTES").into_iter().collect();
    resource["service.name"] = env("OTEL_SERVICE_NAME")
        .or(resource["service.name"].as_str().map(String::from))
        .unwrap_or("yoke".into())
        .into();
    let scope = json!({"scope": {"name": "yoke", "version": env!("CARGO_PKG_VERSION")}, "spans": Vec::from_iter([&root].into_iter().chain(&children).map(render))});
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

/// A variable that holds `key=value,key=value`, with percent escapes.
fn pairs(variable: &str) -> Vec<(String, String)> {
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    env(variable)
        .unwrap_or_default()
        .split(',')
        .filter_map(|pair| pair.split_once('='))
        .map(|(key, value)| (decode(key), decode(value)))
        .collect()
}

/// Whether the standard variable asks for what was said.
pub fn wants_content() -> bool {
    env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
        .is_some_and(|on| ["true", "span_only", "span_and_event"].contains(&&*on.to_lowercase()))
}

/// Sends the spans as OTLP over HTTP with JSON, if the standard variables name a collector.
pub fn export(state: &State, steps: &[Step]) -> Result<()> {
    let is_off = env("OTEL_SDK_DISABLED").is_some_and(|off| off.eq_ignore_ascii_case("true"))
        || env("OTEL_TRACES_EXPORTER").is_some_and(|name| name == "none");
    if is_off {
        return Ok(());
    }
    let general = || {
        env("OTEL_EXPORTER_OTLP_ENDPOINT")
            .map(|base| format!("{}/v1/traces", base.trim_end_matches('/')))
    };
    let Some(url) = env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(general) else {
        return Ok(());
    };
    let headers =
        [pairs("OTEL_EXPORTER_OTLP_HEADERS"), pairs("OTEL_EXPORTER_OTLP_TRACES_HEADERS")].concat();
    let wait = env("OTEL_EXPORTER_OTLP_TIMEOUT").and_then(|ms| ms.parse().ok()).unwrap_or(5000_u32);
    let deadline = Instant::now() + Duration::from_millis(wait.into());
    let body = spans(state, steps, wants_content()).to_string().into_bytes();
    let client = Client::for_api(&url)?;
    let response = client.send(&url, &headers, Some(body), deadline, &Interrupt::default())?;
    match response.status() {
        200..300 => Ok(()),
        status => Err(Error::failed(format!("the collector answered {status}"))),
    }
}
