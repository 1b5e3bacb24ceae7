//! The next step for a user whose request failed: which key, name, region or URL to check.

use crate::cloud::doubt_of_region;
use crate::credentials::Credentials;
use crate::endpoint::Endpoint;
use crate::facts::{ModelFacts, devices_named, listed_name};
use crate::preset::Cloud;
use yoke_net::http::without_secrets;
use yoke_text::nearest_few;
use yoke_transcript::{Error, ErrorCode, ErrorKind};

/// The error, with a better hint than the server's answer alone gives.
pub fn add(error: Error, endpoint: &Endpoint, credentials: &Credentials) -> Error {
    let was_answered = error.http_status().is_some();
    let hint = match error.code() {
        ErrorCode::Auth if was_answered => {
            Some(credentials.hint(endpoint.preset.key_env.as_deref()))
        }
        ErrorCode::NotFound => doubt_of_region(&endpoint.preset).or(Some(on_missing(endpoint))),
        ErrorCode::Unreachable => doubt_of_region(&endpoint.preset),
        _ if was_answered && error.kind() == ErrorKind::Failed => {
            on_refusal(error.message(), endpoint)
        }
        _ => None,
    };
    match hint {
        Some(hint) => error.hint(hint),
        None => error,
    }
}

fn on_missing(endpoint: &Endpoint) -> String {
    let url = without_secrets(&endpoint.url.stem);
    if endpoint.preset.cloud == Some(Cloud::Azure) {
        return format!("name one of your deployments after azure/, and check the URL {url}");
    }
    let name = listed_name(&endpoint.name);
    let (preset, model) = name.split_once('/').unwrap_or_default();
    let of_preset = |device: &'static str| device.strip_prefix(preset)?.strip_prefix('/');
    let models: Vec<&str> = ModelFacts::listed_devices().filter_map(of_preset).collect();
    if let (Some(Cloud::Aws), Some(region)) = (endpoint.preset.cloud, &endpoint.preset.region) {
        let near = nearest_few(&format!("global.{model}"), models, 3).join(", ");
        return format!(
            "check that {region} has this model, and that its prefix suits that region: {near}"
        );
    }
    if models.contains(&model) {
        return format!(
            "check that your account has this model, and the base URL {url}, which often ends in /v1"
        );
    }
    if let Some(elsewhere) = devices_named(model).first() {
        return format!("did you mean {elsewhere}? Or check the base URL {url}");
    }
    let near = nearest_few(model, models, 3);
    if near.is_empty() {
        return format!("check the model's name, and the base URL {url}, which often ends in /v1");
    }
    format!(
        "did you mean {}? `yoke models {preset}` lists more. Or check the base URL {url}",
        near.join(", ")
    )
}

fn on_refusal(message: &str, endpoint: &Endpoint) -> Option<String> {
    if message.contains("/v1/responses") {
        return Some(format!("use -d responses/{}", endpoint.model));
    }
    if message.contains("inference profile") {
        let prefixed = format!("bedrock/global.{}", endpoint.model);
        return Some(format!("name an inference profile, as in -d {prefixed}"));
    }
    let parameter =
        ["temperature", "top_p", "seed"].into_iter().find(|name| message.contains(name))?;
    Some(format!("leave it out, or set models.\"{}\".refuses = [\"{parameter}\"]", endpoint.name))
}
