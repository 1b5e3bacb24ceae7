//! Models behind HTTP. Each API is a function that renders a request, and a decoder.

pub(crate) mod anthropic;
pub(crate) mod chat;
mod chat_reply;
mod completions;
mod failure;
mod gemini;
pub(crate) mod names;
mod ollama;
mod responses;
mod sse;
#[cfg(test)]
mod tests;

use crate::catalog::{Catalog, Driver, Preset, Timeouts, seconds};
use crate::http::{Client, Response, transient};
use crate::{Device, Request, Sink};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::{Duration, Instant};
use yoke_transcript::support::{clip, process, schema};
use yoke_transcript::{Call, Error, Interrupt, Message, Meta, Result, Role, StreamEvent, ToolSpec};

/// The most that one reply may hold.
const MAX_REPLY_BYTES: usize = 32 << 20;

/// Turns one API's events into stream events.
trait Decoder {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()>;
    /// Fails unless the server said that the reply was complete.
    fn finish(self: Box<Self>, sink: Sink<'_>) -> Result<Meta>;
}

/// One request, ready to send.
struct Exchange {
    path: String,
    body: Value,
    decoder: Box<dyn Decoder>,
}

pub(crate) struct HttpDevice {
    name: String,
    model: String,
    url: String,
    key: Option<String>,
    preset: Preset,
    timeouts: Timeouts,
    client: Client,
    history: chat::History,
}

impl HttpDevice {
    pub fn new(name: &str, model: &str, mut preset: Preset, catalog: &Catalog) -> Result<Self> {
        let url = catalog.url_of(&preset);
        if !url.starts_with("http://") && !url.starts_with("https://") {
            return Err(Error::usage(format!(
                "the base URL of {name} does not start with http:// or https://"
            ))
            .hint("pass one such as --base-url http://localhost:8080/v1"));
        }
        let is_custom = url != preset.base_url.trim_end_matches('/');
        preset.no_stop &= !is_custom;
        preset.window = catalog.window.or(preset.window);
        let command =
            if preset.key_command.is_empty() { &catalog.key_command } else { &preset.key_command };
        let key = match preset.key_env.as_deref().and_then(|name| catalog.keys.get(name)) {
            Some(key) => Some(key.trim().into()),
            None => key_from(command, catalog)?,
        };
        if let (None, Some(variable), false) =
            (&key, &preset.key_env, is_custom || preset.key_optional)
        {
            return Err(Error::usage(format!("{name} needs an API key"))
                .hint(format!("set {variable} or `key_command`; -d local/default needs no key")));
        }
        let client = Client::for_api(&url)?;
        Ok(Self {
            name: name.into(),
            model: model.into(),
            url,
            key,
            preset,
            timeouts: catalog.timeouts,
            client,
            history: chat::History::default(),
        })
    }

    fn exchange(&self, request: &Request) -> Exchange {
        let render = match self.preset.driver {
            Driver::Openai => chat::exchange,
            Driver::Responses => responses::exchange,
            Driver::Anthropic => anthropic::exchange,
            Driver::Gemini => gemini::exchange,
            Driver::Ollama => ollama::exchange,
            Driver::Completions => completions::exchange,
        };
        let mut exchange = render(&self.model, &self.preset, request);
        if let Some(body) = exchange.body.as_object_mut() {
            body.retain(|_, value| !value.is_null());
            if request.sampling.reasoning_effort.as_deref() == Some("none")
                && !self.preset.no_thinking.is_empty()
            {
                body.remove("reasoning_effort");
                body.extend(self.preset.no_thinking.clone());
            }
            body.extend(self.preset.body.clone());
        }
        exchange
    }

    fn headers(&self, request: &Request) -> Vec<(String, String)> {
        let key = self.key.as_deref();
        let own = match self.preset.driver {
            Driver::Anthropic => anthropic::headers(key, request),
            Driver::Gemini => Vec::from_iter(key.map(|key| ("x-goog-api-key", key.into()))),
            _ => Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}")))),
        };
        let mut headers: std::collections::BTreeMap<String, String> =
            own.into_iter().map(|(name, value)| (name.into(), value)).collect();
        headers.extend(
            self.preset.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone())),
        );
        headers.into_iter().collect()
    }

    fn converse(&mut self, request: &Request, sink: Sink<'_>) -> Result<Meta> {
        let Exchange { path, body, decoder } = self.exchange(request);
        let deadline = Instant::now() + seconds(self.timeouts.first_token);
        let body = match self.preset.driver {
            Driver::Openai if body.get("messages").is_none() => {
                self.history.complete(&body, &self.preset, &request.messages)
            }
            _ => body.to_string(),
        };
        let body = Some(body.into_bytes());
        let url = format!("{}{path}", self.url);
        let mut response =
            self.client.send(&url, &self.headers(request), body, deadline, &request.interrupt)?;
        if response.status() >= 300 {
            let body = response.body(1 << 20, deadline).unwrap_or_default();
            return Err(failure::from_response(&response, &body));
        }
        let mut calls = Vec::new();
        let mut name_calls = |event| match event {
            StreamEvent::Call(call) => sink(StreamEvent::Call(adopt(call, request, &mut calls))),
            other => sink(other),
        };
        self.decode(&mut response, decoder, deadline, &mut name_calls)
    }

    fn decode(
        &self,
        response: &mut Response<'_>,
        mut decoder: Box<dyn Decoder>,
        mut deadline: Instant,
        sink: Sink<'_>,
    ) -> Result<Meta> {
        let content_type = response.header("content-type").unwrap_or_default().to_lowercase();
        if content_type.contains("html") {
            return Err(Error::failed("the server sent a web page")
                .hint("check the base URL, which often ends in /v1"));
        }
        let mut parser = sse::Parser::new(self.preset.driver == Driver::Ollama);
        let mut progress = Progress::default();
        // A server may ignore `stream`, and send one object.
        let mut whole = content_type.starts_with("application/json").then(Vec::new);
        while !progress.done
            && let Some(chunk) = response.chunk(deadline)?
        {
            if let Some(whole) = whole.as_mut().filter(|whole| whole.len() < sse::MAX_EVENT_BYTES) {
                whole.extend_from_slice(chunk.as_ref());
            }
            parser.feed(chunk.as_ref(), &mut |data| progress.take(data, &mut *decoder, sink))?;
            if std::mem::take(&mut progress.moved) {
                deadline = Instant::now() + seconds(self.timeouts.idle);
            }
        }
        if progress.done {
            // Reading to the end keeps the connection for the next turn.
            let _ = response.body(1 << 16, Instant::now() + Duration::from_millis(20));
        }
        parser.finish(&mut |data| progress.take(data, &mut *decoder, sink))?;
        if let Some(whole) = whole.filter(|whole| progress.bytes == 0 && !whole.is_empty()) {
            progress.take(&whole, &mut *decoder, sink)?;
        }
        decoder.finish(sink)
    }
}

#[derive(Default)]
struct Progress {
    bytes: usize,
    /// Some of the reply has come, so the idle limit applies in place of the first token's.
    started: bool,
    moved: bool,
    done: bool,
}

impl Progress {
    fn take(&mut self, data: &[u8], decoder: &mut dyn Decoder, sink: Sink<'_>) -> Result<()> {
        if data == b"[DONE]" {
            self.done = true;
            return Ok(());
        }
        self.bytes += data.len();
        if self.bytes > 8 * MAX_REPLY_BYTES {
            return Err(Error::failed("the server's stream is over the limit of 256 MiB"));
        }
        let text = String::from_utf8_lossy(data);
        let event: Value = serde_json::from_str(&text).map_err(|error| {
            transient(format!("the server sent a bad event ({error}): {}", clip(&text, 100)))
        })?;
        if let Some(error) = failure::in_event(&event) {
            return Err(error);
        }
        self.started |= ["\"arguments\"", "partial_json"].iter().any(|field| text.contains(field));
        decoder.event(&event, &mut |event| {
            self.started = true;
            sink(event);
        })?;
        self.moved |= self.started && event["type"] != "ping" && event["type"] != "keepalive";
        Ok(())
    }
}

impl Device for HttpDevice {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let mut reply = self.converse(request, sink);
        // Signed thinking from another prefix, model or account is refused, and is not needed.
        let void = [
            "bound to a different conversation",
            "Invalid `signature`",
            "invalid_encrypted_content",
            "encrypted content",
            "Item with id",
        ];
        if reply
            .as_ref()
            .is_err_and(|error| void.iter().any(|phrase| error.message().contains(phrase)))
        {
            let mut plain = request.clone();
            plain.messages.iter_mut().for_each(|message| Arc::make_mut(message).reasoning.clear());
            sink(StreamEvent::Retry {
                message: "the server refused earlier thinking; asking again without it".into(),
            });
            reply = self.converse(&plain, sink);
        }
        let mut meta = reply.map_err(|error| self.without_key(error).about(&self.name))?;
        meta.device = Some(self.name.clone());
        Ok(Some(meta))
    }

    fn window(&self) -> Option<u64> {
        self.preset.window
    }

    fn has_native_calls(&self) -> bool {
        self.preset.driver != Driver::Completions
    }
}

impl HttpDevice {
    /// Servers quote a wrong key back.
    fn without_key(&self, error: Error) -> Error {
        let Some(key) = self.key.as_deref().filter(|key| key.len() >= 6) else { return error };
        let scrubbed = Error::new(error.kind(), error.message().replace(key, "[key]"));
        match error.next_step() {
            Some(hint) => scrubbed.hint(hint),
            None => scrubbed,
        }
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

fn key_from(command: &[String], catalog: &Catalog) -> Result<Option<String>> {
    let Some((program, arguments)) = command.split_first() else { return Ok(None) };
    let mut command = std::process::Command::new(program);
    command.args(arguments).envs(catalog.helper_env.clone());
    let failed = |cause: String| {
        Error::usage(format!("`key_command` failed: {cause}")).hint("run it by hand")
    };
    let run = process::capture(command, &[], Duration::from_secs(120), &Interrupt::default());
    let run = run.map_err(|cause| failed(cause.to_string()))?;
    match String::from_utf8_lossy(&run.stdout).lines().next().map(str::trim) {
        // Its stderr is not quoted, in case that holds the key.
        _ if run.failure().is_some() => Err(failed("it did not exit with 0".into())),
        Some(key) if !key.is_empty() => Ok(Some(key.into())),
        _ => Err(failed("it printed nothing".into())),
    }
}

/// A tool's schema in the form that servers want: an object, with properties.
fn parameters(tool: &ToolSpec, inline: bool) -> Value {
    let declared = &tool.input_schema;
    let mut schema =
        if inline { schema::inline_references(declared, declared) } else { declared.clone() };
    if !schema.is_object() {
        schema = json!({});
    }
    schema["type"] = "object".into();
    if schema["properties"].is_null() {
        schema["properties"] = json!({});
    }
    schema
}

/// A text that is there and not empty; some servers send `""` for "absent".
fn present(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn non_empty<T: Into<Value>>(items: Vec<T>) -> Value {
    if items.is_empty() { Value::Null } else { items.into() }
}

fn unfinished() -> Error {
    transient("the reply ended before it was complete")
        .hint("continue the run; if it happens again, the prompt may be past the server's window")
}

pub(crate) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The answer's schema, if this server can be held to it. It is checked here in any case.
fn answer_schema<'a>(preset: &Preset, request: &'a Request) -> Option<&'a Value> {
    let can = !preset.no_schema
        && (request.tools.is_empty() || !preset.no_schema_with_tools)
        && request.text_protocol.is_none();
    request.schema.as_ref().filter(|schema| can && schema["type"] == "object")
}

/// The system text at the start, and the rest. A later system message stays where it is, so that
/// each request extends the last.
pub(crate) fn split_system(messages: &[Arc<Message>]) -> (String, &[Arc<Message>]) {
    let (system, rest) = messages
        .split_at(messages.iter().take_while(|message| message.role == Role::System).count());
    (system.iter().map(|message| message.text()).collect::<Vec<_>>().join("\n\n"), rest)
}

/// Adds parts to the last turn if it has the same role, for an API whose roles must alternate.
fn join_turn(turns: &mut Vec<Value>, role: &str, field: &str, parts: Vec<Value>) {
    match turns
        .last_mut()
        .filter(|last| last["role"] == role)
        .and_then(|last| last[field].as_array_mut())
    {
        Some(earlier) => earlier.extend(parts),
        None => {
            turns.push([("role", Value::from(role)), (field, parts.into())].into_iter().collect())
        }
    }
}
