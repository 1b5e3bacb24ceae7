//! The clouds in which companies run models: their URLs, and their standard chains of credentials.
//! A chain is first walked when a request is sent.

mod aws;
mod azure;
mod google;
mod machine;

pub use machine::Machine;

use crate::endpoint::Endpoint;
use crate::preset::{Cloud, Preset};
use std::time::{Duration, Instant};
use yoke_text::{clip, nearest_few};
use yoke_transcript::{Error, ErrorCode, Interrupt, Result};

/// A command of the chain may wait for a person to sign in.
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub type Headers = Vec<(String, String)>;

/// A request that is complete but for its credentials.
#[derive(Debug)]
pub struct Outgoing {
    pub url: String,
    pub headers: Headers,
    pub body: Vec<u8>,
}

/// Finds credentials, keeps them until they expire, and puts them on requests.
pub trait Chain: Send {
    fn authorize(&mut self, request: &mut Outgoing, interrupt: &Interrupt) -> Result<()>;
}

/// Completes the endpoint's URL and API, and returns its chain.
pub fn locate(cloud: Cloud, endpoint: &mut Endpoint, machine: Machine) -> Result<Box<dyn Chain>> {
    match cloud {
        Cloud::Aws => aws::locate(endpoint, machine),
        Cloud::Azure => azure::locate(endpoint, machine),
        Cloud::Google => google::locate(endpoint, machine),
    }
}

/// What to say of a region that the preset does not list. It may only be new.
pub fn doubt_of_region(preset: &Preset) -> Option<String> {
    let region = preset.region.as_ref()?;
    if preset.regions.is_empty() || preset.regions.contains(region) {
        return None;
    }
    let near = nearest_few(region, preset.regions.iter().map(String::as_str), 3);
    let guess = if near.is_empty() { &preset.regions[0] } else { &near.join(", ") };
    Some(format!("`{}` is no known region; try {guess}", clip(region, 60)))
}

/// Keeps the region, unless it has not even the shape of the known ones. It becomes part of a host's
/// name, so no credentials may go to whatever else it spells.
fn set_region(preset: &mut Preset, region: String, variable: &str) -> Result<()> {
    let shape = |name: &str| {
        let mut kinds: Vec<char> = name.chars().map(kind_of).collect();
        kinds.dedup();
        kinds
    };
    let is_plain = region.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let looks_known = preset.regions.is_empty()
        || preset.regions.contains(&region)
        || region.contains('-')
            && preset.regions.iter().any(|known| shape(known) == shape(&region));
    let problem = format!("`{}` is not a region", clip(&region, 60));
    preset.region = Some(region);
    if is_plain && looks_known {
        return Ok(());
    }
    let problem = doubt_of_region(preset).unwrap_or(problem);
    Err(Error::usage(problem).hint(format!("correct {variable}, or the preset's `region`")))
}

fn kind_of(c: char) -> char {
    match c {
        'a'..='z' => 'a',
        '0'..='9' => '0',
        other => other,
    }
}

/// Waits for a step of a chain. `hint` says how to sign in.
fn wait<T, E: std::fmt::Display>(
    step: impl Future<Output = Result<T, E>>,
    hint: &str,
    interrupt: &Interrupt,
) -> Result<T> {
    let cause = match yoke_net::wait_until(Instant::now() + TIME_LIMIT, interrupt, step)? {
        Some(Ok(value)) => return Ok(value),
        Some(Err(cause)) => cause.to_string().split_whitespace().collect::<Vec<_>>().join(" "),
        None => "the search took too long".into(),
    };
    let error = Error::failed(format!("found no usable credentials: {}", clip(&cause, 400)));
    Err(error.into_outage().with_code(ErrorCode::Auth).hint(hint))
}

/// Has one of `reqsign`'s signers put its headers on a request.
fn sign<K: reqsign_core::SigningCredential>(
    signer: &reqsign_core::Signer<K>,
    request: &mut Outgoing,
    hint: &str,
    interrupt: &Interrupt,
) -> Result<()> {
    let mut builder = http::Request::post(&request.url);
    for (name, value) in &request.headers {
        builder = builder.header(name, value);
    }
    let (mut head, ()) = builder.body(()).map_err(Error::usage)?.into_parts();
    wait(signer.sign(&mut head, None), hint, interrupt)?;
    let as_text = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
    };
    // The client writes the host itself.
    request.headers =
        head.headers.iter().filter(|(name, _)| *name != "host").map(as_text).collect();
    Ok(())
}
