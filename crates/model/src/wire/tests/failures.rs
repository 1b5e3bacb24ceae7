//! What servers' errors and counts are taken to mean.

use crate::device::Request;
use crate::wire::api::Decoder;
use crate::wire::chat_reply::ChatDecoder;
use crate::wire::failure::classify;
use serde_json::{Value, json};
use std::time::Duration;
use yoke_transcript::{Error, ErrorCode, ErrorKind, Message, Meta, Part, Role};

fn error_for(status: u16, message: &str, request: &Request) -> Error {
    classify(Some(status), &json!({"error": {"message": message}}), None, request)
}

fn error(status: u16, message: &str) -> Error {
    error_for(status, message, &Request::default())
}

#[test]
fn an_overflow_is_known_in_each_providers_words() {
    for (message, window) in [
        ("prompt is too long: 213462 tokens > 200000 maximum", Some(200_000)),
        ("Your input exceeds the context window of this model", None),
        (
            "Requested token count exceeds the model's maximum context length of 131,072 tokens",
            Some(131_072),
        ),
        ("Input length (265330) exceeds model's maximum context length (262144).", Some(262_144)),
        (
            "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
            Some(1_048_575),
        ),
        (
            "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
            Some(131_072),
        ),
        ("Please reduce the length of the messages or completion", None),
        ("Input length 5200 exceeds the maximum allowed input length of 4096 tokens.", Some(4096)),
        (
            "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
            Some(8192),
        ),
        ("the request exceeds the available context size, try increasing it", None),
        ("tokens to keep from the initial prompt is greater than the context length", None),
        ("prompt token count of 9000 exceeds the limit of 8192", Some(8192)),
        ("invalid params, context window exceeds limit", None),
        ("Your request exceeded model token limit: 8192 (requested: 9000)", Some(8192)),
        ("Prompt has 9,000 tokens, but the configured context size is 8,192 tokens", Some(8192)),
        (
            "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
            Some(8192),
        ),
        ("Range of input length should be [1, 30720]", Some(30_720)),
        ("prompt too long; exceeded max context length by 12 tokens", None),
        ("Input is too long for requested model.", None),
        ("Prompt exceeds max length", None),
        ("too many tokens", None),
    ] {
        assert_eq!(error(400, message).kind(), ErrorKind::Overflow { window }, "{message}");
    }
}

#[test]
fn each_failure_has_its_code() {
    for (status, message, code, is_outage) in [
        (429, "Too many tokens, please wait before trying again.", ErrorCode::RateLimit, false),
        (
            429,
            "Request too large for gpt-5 on tokens per min (TPM): Limit 30000",
            ErrorCode::Overflow,
            false,
        ),
        (429, "Rate limit exceeded: free-models-per-day", ErrorCode::Quota, true),
        (429, "Limit on tokens per day. Try again in 9s.", ErrorCode::RateLimit, false),
        (529, "Overloaded", ErrorCode::Overloaded, false),
        (503, "Loading model", ErrorCode::Overloaded, false),
        (500, "Internal error", ErrorCode::Transient, false),
        (
            400,
            "Your credit balance is too low to access the Anthropic API.",
            ErrorCode::Quota,
            true,
        ),
        (400, "acme/x is not a valid model ID", ErrorCode::NotFound, true),
        (400, "The provided model identifier is invalid.", ErrorCode::NotFound, true),
        (400, "Incorrect API key provided", ErrorCode::Auth, true),
        (400, "Corrupted thought signature.", ErrorCode::Failed, false),
        (400, "image exceeds 5 MB maximum", ErrorCode::Failed, false),
    ] {
        let error = error(status, message);
        assert_eq!((error.code(), error.is_outage()), (code, is_outage), "{message}");
    }
}

#[test]
fn reasoning_is_blamed_in_a_request_that_has_some() {
    let mut thoughtful = Message::assistant("Yes.");
    thoughtful.reasoning.push(yoke_transcript::Reasoning::text("Hm."));
    let request = Request::new([thoughtful]);
    let code = |status, message| error_for(status, message, &request).code();
    assert_eq!(code(400, "Corrupted thought signature."), ErrorCode::ReasoningRefused);
    assert_eq!(code(403, "Invalid signature"), ErrorCode::Auth);
}

#[test]
fn a_picture_is_blamed_only_in_a_request_that_has_one() {
    let request = Request::new([Message::new(Role::User, vec![Part::image("image/png", "")])]);
    for (status, message, code) in [
        (
            400,
            "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum",
            ErrorCode::PictureRefused,
        ),
        (400, "unknown variant `image_url`, expected `text`", ErrorCode::PictureRefused),
        (400, "messages[0].content must be a string", ErrorCode::PictureRefused),
        (404, "No endpoints found that support image input", ErrorCode::PictureRefused),
        (
            500,
            "image input is not supported - you may need to provide the mmproj",
            ErrorCode::PictureRefused,
        ),
        (413, "Request exceeds the maximum size", ErrorCode::PictureRefused),
        (
            400,
            "maximum context length is 8192 tokens; you sent 9000 (800 of image input)",
            ErrorCode::Overflow,
        ),
        (500, "Internal error while provisioning capacity", ErrorCode::Transient),
        (500, "The image service timed out", ErrorCode::Transient),
        (400, "temperature is not supported by grok-2-vision", ErrorCode::Failed),
        (429, "Rate limit reached on input images", ErrorCode::RateLimit),
        (404, "The model `gpt-4-vision-preview` does not exist", ErrorCode::NotFound),
    ] {
        assert_eq!(error_for(status, message, &request).code(), code, "{message}");
    }
}

#[test]
fn a_wait_in_the_message_is_heeded() {
    for (message, millis) in [
        ("Rate limit reached. Please try again in 1m2.5s. Visit", Some(62_500)),
        ("Please try again in 20ms.", Some(20)),
        ("Please retry after 6 seconds. Go to", Some(6000)),
        ("Please try again in a moment.", None),
    ] {
        let wait = millis.map(Duration::from_millis);
        assert_eq!(error(429, message).kind(), ErrorKind::Transient { wait }, "{message}");
    }
}

fn after_usage(usage: Value) -> Meta {
    let mut decoder = Box::<ChatDecoder>::default();
    let last = json!({"choices": [{"finish_reason": "stop"}], "usage": usage});
    decoder.event(&last, &mut drop).unwrap();
    decoder.finish(&mut drop).unwrap()
}

#[test]
fn a_gateways_cost_includes_what_the_users_own_key_paid() {
    let upstream = json!({"upstream_inference_cost": 2.0});
    for (usage, cost) in [
        (json!({"cost": 2.0, "is_byok": false, "cost_details": upstream}), Some(2.0)),
        (json!({"cost": 0.5, "is_byok": true, "cost_details": upstream}), Some(2.5)),
        (json!({"cost": 0, "cost_details": upstream}), Some(2.0)),
        (json!({"cost": 0, "is_byok": true}), None),
    ] {
        assert_eq!(after_usage(usage.clone()).cost, cost, "{usage}");
    }
}

#[test]
fn reasoning_is_counted_once_in_the_output() {
    for (written, total) in [(12, 22), (2, 22)] {
        let details = json!({"reasoning_tokens": 10});
        let usage = json!({"prompt_tokens": 10, "completion_tokens": written, "total_tokens": total, "completion_tokens_details": details});
        assert_eq!(after_usage(usage).usage.unwrap().output_tokens, 12);
    }
}
