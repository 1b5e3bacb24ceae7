//! A model behind HTTP, as a device.

use super::api::{Api, Exchange};
use super::history::History;
use super::reply::{self, Patience};
use super::{anthropic, chat, completions, failure, gemini, names, ollama, responses, sse};
use crate::device::{Device, Request, Sink};
use crate::preset::{Driver, Preset, Timeouts, seconds};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;
use yoke_net::http::Client;
use yoke_transcript::{Call, Error, ErrorCode, Meta, Result, StreamEvent};

/// A shorter key is a placeholder, and replacing it would garble messages.
const SHORTEST_SECRET: usize = 6;

/// The only place that tells the drivers apart.
pub(super) fn api_of(driver: Driver) -> Api {
    match driver {
        Driver::Openai => chat::API,
        Driver::Responses => responses::API,
        Driver::Anthropic => anthropic::API,
        Driver::Gemini => gemini::API,
        Driver::Ollama => ollama::API,
        Driver::Completions => completions::API,
    }
}

/// One model on one server.
pub struct Endpoint {
    /// The device's name, as `PRESET/MODEL`.
    pub name: String,
    pub model: String,
    pub url: String,
    pub key: Option<String>,
    pub preset: Preset,
    pub timeouts: Timeouts,
}

pub struct HttpDevice {
    endpoint: Endpoint,
    api: Api,
    client: Client,
    history: History,
}

impl HttpDevice {
    pub fn new(endpoint: Endpoint) -> Result<Self> {
        Ok(Self {
            api: api_of(endpoint.preset.driver),
            client: Client::for_api(&endpoint.url)?,
            history: History::default(),
            endpoint,
        })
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
                self.history.complete(&body, format, preset, &request.messages)
            }
            _ => body.to_string(),
        }
    }

    fn headers(&self, request: &Request) -> Vec<(String, String)> {
        let mut headers = BTreeMap::new();
        for (name, value) in (self.api.headers)(self.endpoint.key.as_deref(), request) {
            headers.insert(name.to_string(), value);
        }
        for (name, value) in &self.endpoint.preset.headers {
            headers.insert(name.to_lowercase(), value.clone());
        }
        headers.into_iter().collect()
    }

    fn send(&mut self, request: &Request, sink: Sink<'_>) -> Result<Meta> {
        let Exchange { path, body, decoder } =
            (self.api.exchange)(&self.endpoint.model, &self.endpoint.preset, request);
        let body = self.body_text(body, request).into_bytes();
        tracing::debug!(device = self.endpoint.name, bytes = body.len(), "sending a request");
        let timeouts = self.endpoint.timeouts;
        let deadline = Instant::now() + seconds(timeouts.first_token);
        let url = format!("{}{path}", self.endpoint.url);
        let headers = self.headers(request);
        let mut response =
            self.client.send(&url, &headers, Some(body), deadline, &request.interrupt)?;
        if response.status() >= 300 {
            let body = response.body(1 << 20, deadline).unwrap_or_default();
            return Err(failure::from_response(&response, &body));
        }
        let parser = sse::Parser::new(self.api.streams_lines);
        let patience = Patience { first_token: deadline, between_tokens: seconds(timeouts.idle) };
        let mut ids = Vec::new();
        reply::read(&mut response, parser, decoder, &patience, &mut |event| match event {
            StreamEvent::Call(call) => sink(StreamEvent::Call(adopt(call, request, &mut ids))),
            other => sink(other),
        })
    }

    /// Signed thinking from another prefix, model or account is refused, and is not needed. The
    /// reply says so, and the transcript then leaves that thinking out of later requests too.
    fn send_without_reasoning(&mut self, request: &Request, sink: Sink<'_>) -> Result<Meta> {
        let mut plain = request.clone();
        for message in plain.messages.iter_mut().filter(|message| !message.reasoning.is_empty()) {
            Arc::make_mut(message).reasoning.clear();
        }
        let message = "the server refused earlier thinking; asking again without it".into();
        sink(StreamEvent::Retry { message });
        let mut meta = self.send(&plain, sink)?;
        meta.reasoning_refused = true;
        Ok(meta)
    }

    /// Servers quote a wrong key back.
    fn without_key(&self, error: Error) -> Error {
        match &self.endpoint.key {
            Some(key) if key.len() >= SHORTEST_SECRET => {
                let message = error.message().replace(key, "[key]");
                error.with_message(message)
            }
            _ => error,
        }
    }
}

impl Device for HttpDevice {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let reply = match self.send(request, sink) {
            Err(error) if error.code() == ErrorCode::ReasoningRefused => {
                self.send_without_reasoning(request, sink)
            }
            reply => reply,
        };
        let mut meta = reply.map_err(|error| self.without_key(error).about(&self.endpoint.name))?;
        meta.device = Some(self.endpoint.name.clone());
        Ok(Some(meta))
    }

    fn window(&self) -> Option<u64> {
        self.endpoint.preset.window
    }

    fn has_native_calls(&self) -> bool {
        self.api.has_native_calls
    }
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
