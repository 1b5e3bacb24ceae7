//! What a server's error means for the loop: retry, compact, or give up.

use crate::preset::seconds;
use serde_json::Value;
use std::time::{Duration, SystemTime};
use yoke_net::http::Response;
use yoke_text::clip;
use yoke_transcript::{Error, ErrorCode, ErrorKind};

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "prompt is too long",
    "exceed context limit",
    "input tokens exceed the configured limit",
    "exceeds the available context size",
    "exceeds the maximum number of tokens allowed",
    "exceeds the context",
    "request_too_large",
];
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "billing_error",
    "perday",
];
const AUTH: &[&str] =
    &["authentication_error", "permission_error", "invalid_api_key", "api_key_invalid"];
const REASONING: &[&str] = &[
    "bound to a different conversation",
    "invalid `signature`",
    "invalid_encrypted_content",
    "encrypted content",
    "item with id",
];
const REFUSED: &[&str] = &["invalid_request", "not_found", "invalid_argument", "invalid_prompt"];

/// An error status, with its body.
pub fn from_response(response: &Response<'_>, body: &[u8]) -> Error {
    let body =
        serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
    let error = classify(Some(response.status()), &body, wait_in_headers(response))
        .with_http_status(response.status());
    match (response.header("x-should-retry"), error.kind()) {
        (Some("false"), ErrorKind::Transient { .. }) => error.into_outage(),
        (Some("true"), ErrorKind::Failed) => {
            error.with_kind(ErrorKind::Transient { wait: wait_in_headers(response) })
        }
        _ => error,
    }
}

/// The error that an event inside HTTP 200 reports, if it reports one.
pub fn in_event(event: &Value) -> Option<Error> {
    let nested = [&event["response"], &event["x_groq"], event]
        .into_iter()
        .find(|holder| !holder["error"].is_null());
    let failure =
        nested.or((event["type"] == "error" || event["object"] == "error").then_some(event))?;
    let code = failure["error"]["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    Some(classify(code, failure, None))
}

fn classify(status: Option<u16>, body: &Value, wait: Option<Duration>) -> Error {
    let body = body.get(0).unwrap_or(body);
    let detail = body.get("error").unwrap_or(body);
    let words = [&detail["message"], detail, &detail["type"]].into_iter().find_map(Value::as_str);
    let words = words.map_or_else(|| detail.to_string(), String::from);
    let head =
        status.map_or("the server failed".into(), |status| format!("the server answered {status}"));
    let error = Error::failed(format!("{head}: {}", clip(words.trim(), 600)));
    let everything = detail.to_string().to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| everything.contains(phrase));
    if mentions(OVERFLOW) || status == Some(413) {
        let window = detail["n_ctx"].as_u64().or_else(|| window_in(&words));
        let hint = "run `yoke compact`, or use a larger window";
        return error.with_kind(ErrorKind::Overflow { window }).hint(hint);
    }
    if mentions(REASONING) {
        return error.with_code(ErrorCode::ReasoningRefused);
    }
    if mentions(QUOTA) || status == Some(402) {
        let hint = "check the plan and billing, then continue the run";
        return error.into_outage().with_code(ErrorCode::Quota).hint(hint);
    }
    if mentions(AUTH) || matches!(status, Some(401 | 403)) {
        return error.into_outage().with_code(ErrorCode::Auth).hint("check the API key");
    }
    match status {
        Some(429) => retry(error, detail, wait).with_code(ErrorCode::RateLimit),
        Some(408 | 409 | 500..) => retry(error, detail, wait).with_code(ErrorCode::Transient),
        None if !mentions(REFUSED) => retry(error, detail, wait).with_code(ErrorCode::Transient),
        Some(300..400 | 404 | 405) => {
            let hint = "check the model's name and the base URL, which often ends in /v1";
            error.into_outage().with_code(ErrorCode::NotFound).hint(hint)
        }
        _ => error,
    }
}

fn retry(error: Error, detail: &Value, wait: Option<Duration>) -> Error {
    let mut details = detail["details"].as_array().into_iter().flatten();
    let in_body =
        details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok());
    error
        .with_kind(ErrorKind::Transient { wait: wait.or(in_body.map(seconds)) })
        .hint("continue the run later")
}

fn wait_in_headers(response: &Response<'_>) -> Option<Duration> {
    if let Some(ms) = response.header("retry-after-ms").and_then(|ms| ms.parse::<f64>().ok()) {
        return Some(seconds(ms / 1000.0));
    }
    let after = response.header("retry-after")?;
    let until_date =
        || httpdate::parse_http_date(after).ok()?.duration_since(SystemTime::now()).ok();
    after.parse().ok().map(seconds).or_else(until_date)
}

/// The window, in a message such as "maximum context length is 8192 tokens" or "9000 > 8192".
fn window_in(words: &str) -> Option<u64> {
    let leads = ["context length is ", "context size (", "limit of ", "tokens allowed (", "> "];
    leads.iter().find_map(|lead| {
        let rest = words.split_once(lead)?.1;
        rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())].parse().ok()
    })
}
