//! A model behind HTTP, as a device.

use super::api::{Api, Decoder, Exchange};
use super::frames::Parser;
use super::history::History;
use super::pictures::Pictures;
use super::reply::{self, Patience};
use super::{
    advice, anthropic, bedrock, chat, completions, failure, fit, gemini, names, ollama, responses,
    secrets,
};
use crate::cloud::Outgoing;
use crate::credentials::{Credentials, WITHHELD};
use crate::device::{Device, Request, Sink};
use crate::endpoint::Endpoint;
use crate::preset::{Driver, seconds};
use serde_json::Value;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Instant;
use yoke_net::http::Client;
use yoke_transcript::{Call, ErrorCode, Meta, Result, StreamEvent};

/// The only place that tells the drivers apart.
pub(super) fn api_of(driver: Driver) -> Api {
    match driver {
        Driver::Openai => chat::API,
        Driver::Responses => responses::API,
        Driver::Anthropic => anthropic::API,
        Driver::Gemini => gemini::API,
        Driver::Ollama => ollama::API,
        Driver::Completions => completions::API,
        Driver::Bedrock => bedrock::API,
    }
}

pub struct HttpDevice {
    endpoint: Endpoint,
    credentials: Credentials,
    api: Api,
    client: Client,
    history: History,
    pictures: Pictures,
    /// What has been mended in a turn that is still to succeed, so that a retry starts from there.
    mends: Mends,
    /// The changes to requests that the user has been told of; nothing before the first request.
    announced: Option<HashSet<String>>,
}

/// What is left out of a request because the server refused it.
#[derive(Default, Clone, Copy)]
struct Mends {
    /// The number of messages in that request, which tells a retry from another turn.
    messages: usize,
    drops_reasoning: bool,
    drops_pictures: bool,
}

impl Mends {
    fn apply(self, request: &mut Cow<'_, Request>) {
        if !self.drops_reasoning && !self.drops_pictures {
            return;
        }
        for message in request.to_mut().messages.iter_mut().map(Arc::make_mut) {
            if self.drops_reasoning {
                message.reasoning.clear();
            }
            if self.drops_pictures {
                message.drop_refused_pictures();
            }
        }
    }
}

impl HttpDevice {
    pub fn new(endpoint: Endpoint, credentials: Credentials) -> Result<Self> {
        Ok(Self {
            api: api_of(endpoint.preset.driver),
            client: Client::for_api(&endpoint.url.stem)?,
            history: History::default(),
            pictures: Pictures::default(),
            mends: Mends::default(),
            announced: None,
            credentials,
            endpoint,
        })
    }

    /// The request with settings and pictures that the model takes, and what to say of that.
    fn fit<'a>(&mut self, request: &'a Request) -> Result<(Cow<'a, Request>, Vec<String>)> {
        fit::check_effort(&request.sampling, &self.endpoint.facts)
            .map_err(|error| error.about(&self.endpoint.name))?;
        let (sampling, mut changes) = fit::sampling(&request.sampling, &self.endpoint.facts);
        let mut request = Cow::Borrowed(request);
        if sampling != request.sampling {
            request.to_mut().sampling = sampling;
        }
        if request.has_pictures() {
            let can_see = self.endpoint.facts.pictures != Some(false);
            request.to_mut().messages = self.pictures.fit(&request.messages, can_see);
            if !can_see {
                changes.push("cannot see pictures, so it gets a note in place of each".into());
            }
        }
        Ok((request, changes))
    }

    fn announce(&mut self, changes: Vec<String>, request: &Request, sink: Sink<'_>) {
        // A shell loop opens the device anew at each step, and has said this at the first.
        let is_later_step =
            request.messages.last().is_some_and(|last| last.results().next().is_some());
        let is_repeat = is_later_step && self.announced.is_none();
        let announced = self.announced.get_or_insert_default();
        for change in changes {
            let message = format!("{} {change}", self.endpoint.name);
            if announced.insert(change) && !is_repeat {
                sink(StreamEvent::Notice { message });
            }
        }
    }

    fn render(&mut self, request: &Request) -> (Outgoing, Box<dyn Decoder>) {
        let Exchange { path, body, decoder } = (self.api.exchange)(&self.endpoint, request);
        let body = self.body_text(body, request).into_bytes();
        (
            Outgoing { url: self.endpoint.url.join(&path), headers: self.headers(request), body },
            decoder,
        )
    }

    /// The text of the request's body, with the preset's changes and the messages.
    fn body_text(&mut self, mut body: Value, request: &Request) -> String {
        let preset = &self.endpoint.preset;
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            if request.sampling.reasoning_effort.as_deref() == Some("none")
                && !preset.no_thinking.is_empty()
            {
                fields.remove("reasoning_effort");
                fields.extend(preset.no_thinking.clone());
            }
            fields.extend(preset.body.clone());
        }
        match self.api.history {
            Some(format) if body.get(format.field).is_none() => {
                self.history.complete(&body, format, &self.endpoint, &request.messages)
            }
            _ => body.to_string(),
        }
    }

    fn headers(&self, request: &Request) -> Vec<(String, String)> {
        let Endpoint { preset, url, .. } = &self.endpoint;
        let mut headers = BTreeMap::from([("content-type".to_string(), "application/json".into())]);
        let mut key = self.credentials.key();
        // Google's and Microsoft's access tokens do not go where their APIs' keys do.
        let is_token = self.endpoint.is_vertex() || (preset.cloud.is_some() && is_jwt(key));
        if let Some(token) = key.take_if(|_| is_token) {
            headers.insert("authorization".into(), format!("Bearer {token}"));
        } else if let Some(name) = &preset.key_header {
            headers.extend(key.take().map(|key| (name.to_lowercase(), key.into())));
        } else if url.has_api_version() {
            headers.extend(key.map(|key| ("api-key".into(), key.into())));
        }
        // Vertex takes none of the headers of the APIs that it serves.
        if !self.endpoint.is_vertex() {
            let of_api = (self.api.headers)(key, request).into_iter();
            headers.extend(of_api.map(|(name, value)| (name.into(), value)));
        }
        for (name, value) in &preset.headers {
            headers.insert(name.to_lowercase(), value.clone());
        }
        headers.into_iter().collect()
    }

    fn send(&mut self, request: &Request, sink: Sink<'_>) -> Result<Meta> {
        let (mut outgoing, decoder) = self.render(request);
        self.credentials.authorize(&mut outgoing, &request.interrupt)?;
        let secrets = secrets::of(&outgoing, self.credentials.key());
        self.exchange(outgoing, decoder, request, sink).map_err(|error| {
            let message = secrets::withhold(error.message(), &secrets);
            error.with_message(message)
        })
    }

    fn exchange(
        &self,
        Outgoing { url, headers, body }: Outgoing,
        decoder: Box<dyn Decoder>,
        request: &Request,
        sink: Sink<'_>,
    ) -> Result<Meta> {
        tracing::debug!(device = self.endpoint.name, bytes = body.len(), "sending a request");
        let timeouts = self.endpoint.timeouts;
        let deadline = Instant::now() + seconds(timeouts.first_token);
        let mut response =
            self.client.send(&url, &headers, Some(body), deadline, &request.interrupt)?;
        if response.status() >= 300 {
            let body = response.body(1 << 20, deadline).unwrap_or_default();
            return Err(failure::from_response(&response, &body, request));
        }
        let longest = timeouts.idle.max(timeouts.first_token);
        let patience = Patience {
            first_token: deadline,
            between_tokens: seconds(longest),
            silence: seconds(if self.api.holds_back_calls { longest } else { timeouts.idle }),
        };
        let parser = Parser::new(self.api.framing);
        let mut ids = Vec::new();
        reply::read(&mut response, parser, decoder, &patience, request, &mut |event| match event {
            StreamEvent::Call(call) => sink(StreamEvent::Call(adopt(call, request, &mut ids))),
            other => sink(other),
        })
    }

    /// Sends the request, and again without what the server refuses of it. The reply says what
    /// that was, and the transcript then leaves it out of later requests too.
    fn send_and_mend(&mut self, mut request: Cow<'_, Request>, sink: Sink<'_>) -> Result<Meta> {
        if self.mends.messages != request.messages.len() {
            self.mends = Mends { messages: request.messages.len(), ..Mends::default() };
        }
        let mut has_new_key = false;
        let mut meta = loop {
            self.mends.apply(&mut request);
            let error = match self.send(&request, sink) {
                Ok(meta) => break meta,
                Err(error) => error,
            };
            let mend = match error.code() {
                ErrorCode::ReasoningRefused if !self.mends.drops_reasoning => {
                    self.mends.drops_reasoning = true;
                    "the server refused earlier thinking; asking again without it".into()
                }
                ErrorCode::PictureRefused if !self.mends.drops_pictures => {
                    self.mends.drops_pictures = true;
                    format!("{}; asking again without pictures", error.message())
                }
                ErrorCode::Auth if !has_new_key && self.credentials.renew()? => {
                    has_new_key = true;
                    "the server refused the key; asking again with a new one".into()
                }
                ErrorCode::InvalidCall => {
                    let mut meta = Meta::default();
                    meta.fault = Some(format!(
                        "Your call was not valid ({}). Send it again.",
                        error.message()
                    ));
                    break meta;
                }
                _ => return Err(error),
            };
            sink(StreamEvent::Retry { message: mend });
        };
        let mends = std::mem::take(&mut self.mends);
        meta.reasoning_refused = mends.drops_reasoning;
        meta.pictures_refused = mends.drops_pictures;
        Ok(meta)
    }
}

impl Device for HttpDevice {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let (request, changes) = self.fit(request)?;
        self.announce(changes, &request, sink);
        let mut meta = self.send_and_mend(request, sink).map_err(|error| {
            advice::add(error, &self.endpoint, &self.credentials).about(&self.endpoint.name)
        })?;
        meta.device = Some(self.endpoint.name.clone());
        Ok(Some(meta))
    }

    fn preview(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Value>> {
        let (request, changes) = self.fit(request)?;
        self.announce(changes, &request, sink);
        let (mut outgoing, _) = self.render(&request);
        if let Credentials::Cloud(_) = self.credentials {
            outgoing.headers.push(("authorization".into(), WITHHELD.into()));
        }
        Ok(Some(secrets::preview(&outgoing)))
    }

    fn window(&self) -> Option<u64> {
        self.endpoint.preset.window
    }

    fn has_native_calls(&self) -> bool {
        self.api.has_native_calls
    }
}

/// Every JSON Web Token begins so, since it is `{"` in base64.
fn is_jwt(key: Option<&str>) -> bool {
    key.is_some_and(|key| key.starts_with("eyJ"))
}

/// Gives a call the tool's own name, and an id that no other call of its turn has.
fn adopt(mut call: Call, request: &Request, ids: &mut Vec<String>) -> Call {
    call.name = names::own_name(&call.name, &request.tools);
    if call.id.is_empty() || ids.contains(&call.id) {
        call.id = names::mint_id(request.turns_taken + 1, ids.len());
    }
    ids.push(call.id.clone());
    call
}
