//! Raw `/v1/completions`, for a base model behind a server. Its tools come by a text protocol.

use super::api::{Api, Exchange};
use super::chat_reply::ChatDecoder;
use super::json::non_empty;
use crate::device::Request;
use crate::endpoint::Endpoint;
use serde_json::json;

/// The API's own default of 16 is too short for any reply.
const DEFAULT_MAX_TOKENS: u64 = 512;

pub(super) const API: Api = Api { has_native_calls: false, ..Api::new(exchange) };

fn exchange(endpoint: &Endpoint, request: &Request) -> Exchange {
    let Endpoint { model, preset, .. } = endpoint;
    let sampling = &request.sampling;
    let body = json!({
        "model": model,
        "prompt": request.as_document(),
        "stream": true,
        "stream_options": (!preset.no_stream_options).then(|| json!({"include_usage": true})),
        "max_tokens": sampling.max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "seed": sampling.seed,
        "stop": non_empty(sampling.stop.iter().take(4).cloned().collect()),
    });
    Exchange { path: "/completions".into(), body, decoder: Box::<ChatDecoder>::default() }
}
