//! What a server's error means for the loop: retry, compact, or give up.

use super::json::list;
use crate::device::Request;
use crate::preset::seconds;
use serde_json::Value;
use std::time::{Duration, SystemTime};
use yoke_net::http::Response;
use yoke_text::clip;
use yoke_transcript::{Error, ErrorCode, ErrorKind};

/// Each list has phrases that servers use, in lower case.
const OVERFLOW: &[&str] = &[
    "context length exceeded",
    "context window exceed",
    "context_length_exceeded",
    "context_window_exceeded",
    "configured context size",
    "decoded body exceeds",
    "exceed context limit",
    "exceed_context_size",
    "exceeded max context length",
    "exceeded model token limit",
    "exceeds the available context size",
    "exceeds the context",
    "exceeds the maximum number of tokens allowed",
    "greater than the context length",
    "input is too long",
    "input tokens exceed the configured limit",
    "longer than the model's context",
    "longer than the models context",
    "maximum allowed input length",
    "maximum context length",
    "maximum model length",
    "maximum prompt length",
    "prompt exceeds max length",
    "prompt is too long",
    "prompt token count of",
    "prompt too long",
    "range of input length",
    "reduce the length of the messages",
    "request too large",
    "request_too_large",
];
/// These mean an overflow unless the server is limiting the rate.
const TOO_MANY_TOKENS: &[&str] = &["too many tokens", "token limit exceeded", "input token count"];
const QUOTA: &[&str] = &[
    "billing_error",
    "credit balance is too low",
    "credit_balance_exhausted",
    "insufficient balance",
    "insufficient credits",
    "insufficient_quota",
    "perday",
    "specified api usage limits",
    "spend_limit",
    "usage_limit_exceeded",
];
const AUTH: &[&str] = &[
    "api_key_invalid",
    "authentication_error",
    "incorrect api key",
    "invalid_api_key",
    "permission_error",
];
const REASONING: &[&str] = &[
    "bound to a different conversation",
    "encrypted content",
    "invalid `signature`",
    "invalid signature",
    "invalid_encrypted_content",
    "item with id",
    "redacted_thinking",
    "thought signature",
    "thought_signature",
    "without its required",
];
/// Whole words, since "provisioning" and a model's name may have one inside.
const PICTURE_WORDS: &[&str] = &["image", "images", "vision", "multimodal", "multi-modal"];
const DAILY_LIMIT: &[&str] = &["per day", "per-day"];
const UNKNOWN_MODEL: &[&str] = &[
    "` does not exist",
    "invalid model",
    "is not a valid model",
    "model identifier is invalid",
    "model not exist",
    "model not found",
    "model_not_found",
];
const INVALID_CALL: &[&str] =
    &["tool call validation failed", "failed to call a function", "failed to parse tool call"];
const BUSY: &[&str] = &["overloaded", "over capacity", "at capacity", "high demand"];
const RATE_LIMIT: &[&str] = &["rate limit", "rate_limit", "too many requests", "throttl"];
const REFUSED: &[&str] = &["invalid_request", "not_found", "invalid_argument", "invalid_prompt"];

/// An error status, with its body.
pub fn from_response(response: &Response<'_>, body: &[u8], request: &Request) -> Error {
    let is_page = response.header("content-type").is_some_and(|kind| kind.contains("html"));
    let body = match serde_json::from_slice(body) {
        Ok(body) => body,
        Err(_) if is_page => title_of(&String::from_utf8_lossy(body)).into(),
        Err(_) => String::from_utf8_lossy(body).into(),
    };
    let error = classify(Some(response.status()), &body, wait_in_headers(response), request)
        .with_http_status(response.status());
    match (response.header("x-should-retry"), error.kind()) {
        (Some("false"), ErrorKind::Transient { .. }) => error.into_outage(),
        (Some("true"), ErrorKind::Failed) => {
            error.with_kind(ErrorKind::Transient { wait: wait_in_headers(response) })
        }
        _ => error,
    }
}

/// All that is worth showing of a proxy's error page.
fn title_of(page: &str) -> &str {
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    title.map_or(page, |(title, _)| title)
}

/// The error that an event inside HTTP 200 reports, if it reports one.
pub fn in_event(event: &Value, request: &Request) -> Option<Error> {
    let nested = [&event["response"], &event["x_groq"], event]
        .into_iter()
        .find(|holder| !holder["error"].is_null());
    let failure =
        nested.or((event["type"] == "error" || event["object"] == "error").then_some(event))?;
    let code = failure["error"]["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    Some(classify(code, failure, None, request))
}

pub fn classify(
    status: Option<u16>,
    body: &Value,
    wait: Option<Duration>,
    request: &Request,
) -> Error {
    let body = body.get(0).unwrap_or(body);
    let detail = body.get("error").unwrap_or(body);
    let words = words_of(detail);
    let head =
        status.map_or("the server failed".into(), |status| format!("the server answered {status}"));
    let error = Error::failed(format!("{head}: {}", clip(&words, 600)));
    let everything = detail.to_string().to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| everything.contains(phrase));
    let is_limited = status == Some(429) || mentions(RATE_LIMIT);
    // The error quotes the model's own text, in which any phrase may be.
    if detail["code"] == "tool_use_failed" {
        return if mentions(INVALID_CALL) {
            error.with_code(ErrorCode::InvalidCall)
        } else {
            error
        };
    }
    let is_too_long = mentions(OVERFLOW) || (mentions(TOO_MANY_TOKENS) && !is_limited);
    // With pictures, a request of too many bytes is most likely theirs.
    let is_too_large = status == Some(413) && !is_limited && !everything.contains("token");
    let is_refusal = match status {
        Some(400 | 404 | 413 | 415 | 422) => !mentions(UNKNOWN_MODEL),
        // llama.cpp refuses with 500, which otherwise is a passing fault.
        Some(500) | None => mentions(&["support"]) || mentions(REFUSED),
        _ => false,
    };
    let is_about_pictures = is_refusal && !is_too_long && is_about_pictures(&everything);
    if request.has_pictures() && (is_too_large || is_about_pictures) {
        return error.with_code(ErrorCode::PictureRefused);
    }
    if is_too_long || status == Some(413) {
        let window = detail["n_ctx"].as_u64().or_else(|| window_in(&words));
        let hint = "run `yoke compact`, or use a larger window";
        return error.with_kind(ErrorKind::Overflow { window }).hint(hint);
    }
    let has_reasoning = request.messages.iter().any(|message| !message.reasoning.is_empty());
    if has_reasoning && mentions(REASONING) && !matches!(status, Some(401 | 403)) {
        return error.with_code(ErrorCode::ReasoningRefused);
    }
    let wait = wait.or_else(|| wait_in_body(detail, &everything));
    if mentions(QUOTA) || status == Some(402) || (mentions(DAILY_LIMIT) && wait.is_none()) {
        let hint = "check the plan and billing, then continue the run";
        return error.into_outage().with_code(ErrorCode::Quota).hint(hint);
    }
    if mentions(AUTH) || matches!(status, Some(401 | 403)) {
        return error.into_outage().with_code(ErrorCode::Auth).hint("check the API key");
    }
    let code = match status {
        Some(300..400 | 404 | 405) => ErrorCode::NotFound,
        Some(400 | 422) | None if mentions(UNKNOWN_MODEL) => ErrorCode::NotFound,
        Some(429) => ErrorCode::RateLimit,
        Some(503 | 529) => ErrorCode::Overloaded,
        None if is_limited => ErrorCode::RateLimit,
        Some(498 | 500..) | None if mentions(BUSY) => ErrorCode::Overloaded,
        Some(408 | 409 | 424 | 500..) => ErrorCode::Transient,
        None if !mentions(REFUSED) => ErrorCode::Transient,
        _ => return error,
    };
    if code == ErrorCode::NotFound {
        return error.into_outage().with_code(code);
    }
    error.with_kind(ErrorKind::Transient { wait }).with_code(code).hint("continue the run later")
}

fn is_about_pictures(message: &str) -> bool {
    let mut words = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    // A server for text alone may only say that a message cannot have parts.
    words.any(|word| PICTURE_WORDS.contains(&word)) || message.contains("content must be a string")
}

/// The server's message on one line. OpenRouter has the provider's own beside it.
fn words_of(detail: &Value) -> String {
    let places =
        [&detail["message"], &detail["Message"], detail, &detail["detail"], &detail["type"]];
    let own =
        places.into_iter().find_map(Value::as_str).map_or_else(|| detail.to_string(), String::from);
    let words = match detail["metadata"]["raw"].as_str() {
        Some(upstream) => format!("{own}: {upstream}"),
        None => own,
    };
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The wait in Google's details, or in words such as "try again in 1m2.5s" or "retry after 6 seconds".
fn wait_in_body(detail: &Value, everything: &str) -> Option<Duration> {
    let in_details = list(&detail["details"]).find_map(|detail| detail["retryDelay"].as_str());
    let leads = ["try again in ", "retry in ", "retry after "];
    let rest = in_details
        .or_else(|| leads.iter().find_map(|lead| Some(everything.split_once(lead)?.1)))?;
    let mut words = rest.split([' ', '"', ',']).map(|word| word.trim_end_matches('.'));
    let amount = words.next()?;
    let with_unit = || humantime::parse_duration(&format!("{amount}{}", words.next()?)).ok();
    humantime::parse_duration(amount).ok().or_else(with_unit)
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
    let leads = [
        "context length is ",
        "context length of ",
        "context length (",
        "context size (",
        "context size is ",
        "allowed input length of ",
        "prompt length is ",
        "for model with ",
        "token limit: ",
        "should be [1, ",
        "limit of ",
        "tokens allowed (",
        "> ",
    ];
    leads.iter().find_map(|lead| {
        let rest = words.split_once(lead)?.1;
        let number = rest.split(|c: char| !c.is_ascii_digit() && c != ',').next()?;
        number.replace(',', "").parse().ok()
    })
}
