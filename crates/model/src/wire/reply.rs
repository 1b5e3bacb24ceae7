//! Reading a server's reply, within the limits on time and size.

use super::api::Decoder;
use super::frames::Parser;
use super::{failure, sse};
use crate::device::{Request, Sink};
use serde_json::Value;
use std::time::{Duration, Instant};
use yoke_net::http::{Response, transient};
use yoke_text::clip;
use yoke_transcript::{Error, Meta, Result};

/// The most that the events of one reply may hold.
const MAX_STREAM_BYTES: usize = 256 << 20;

/// How long the server may take.
pub struct Patience {
    pub first_token: Instant,
    /// A server that sends only pings is given up after this.
    pub between_tokens: Duration,
    /// One that sends nothing at all, once the reply has begun.
    pub silence: Duration,
}

pub fn read(
    response: &mut Response<'_>,
    mut parser: Parser,
    mut decoder: Box<dyn Decoder>,
    patience: &Patience,
    request: &Request,
    sink: Sink<'_>,
) -> Result<Meta> {
    let content_type = response.header("content-type").unwrap_or_default().to_lowercase();
    if content_type.contains("html") {
        return Err(Error::failed("the server sent a web page")
            .hint("check the base URL, which often ends in /v1"));
    }
    let mut deadline = patience.first_token;
    let mut next_token = patience.first_token;
    let mut progress = Progress::new(request);
    // A server may ignore `stream`, and send one object.
    let may_be_whole = content_type.starts_with("application/json");
    let mut whole = Vec::new();
    while !progress.done
        && let Some(chunk) = response.chunk(deadline)?
    {
        if may_be_whole && whole.len() < sse::MAX_EVENT_BYTES {
            whole.extend_from_slice(chunk.as_ref());
        }
        parser.feed(chunk.as_ref(), &mut |data| progress.take(data, &mut *decoder, sink))?;
        if std::mem::take(&mut progress.moved) {
            next_token = Instant::now() + patience.between_tokens;
        }
        if progress.started {
            deadline = next_token.min(Instant::now() + patience.silence);
        }
    }
    if progress.done {
        // Reading to the end keeps the connection for the next turn.
        let _ = response.body(1 << 16, Instant::now() + Duration::from_millis(20));
    }
    parser.finish(&mut |data| progress.take(data, &mut *decoder, sink))?;
    if progress.bytes == 0 && !whole.is_empty() {
        progress.take(&whole, &mut *decoder, sink)?;
    }
    decoder.finish(sink)
}

/// How far a reply has got.
pub struct Progress<'a> {
    request: &'a Request,
    bytes: usize,
    /// Some of the reply has come, so the idle limit applies in place of the first token's.
    started: bool,
    /// More than a ping has come since the deadline was last moved.
    moved: bool,
    done: bool,
}

impl<'a> Progress<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, bytes: 0, started: false, moved: false, done: false }
    }

    pub fn take(&mut self, data: &[u8], decoder: &mut dyn Decoder, sink: Sink<'_>) -> Result<()> {
        if data == b"[DONE]" {
            self.done = true;
            return Ok(());
        }
        self.bytes += data.len();
        if self.bytes > MAX_STREAM_BYTES {
            return Err(Error::failed("the server's stream is over the limit of 256 MiB"));
        }
        let text = String::from_utf8_lossy(data);
        let event: Value = serde_json::from_str(&text).map_err(|error| {
            transient(format!("the server sent a bad event ({error}): {}", clip(&text, 100)))
        })?;
        if let Some(error) = failure::in_event(&event, self.request) {
            return Err(error);
        }
        self.started |=
            ["\"arguments\"", "partial_json", "toolUse"].iter().any(|field| text.contains(field));
        decoder.event(&event, &mut |event| {
            self.started = true;
            sink(event);
        })?;
        self.moved |= self.started && event["type"] != "ping" && event["type"] != "keepalive";
        Ok(())
    }
}
