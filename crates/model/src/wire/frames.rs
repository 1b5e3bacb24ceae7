//! Cutting a reply's bytes into events, in each of the ways that APIs frame them.

use super::sse::{self, MAX_EVENT_BYTES};
use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use bytes::BytesMut;
use serde_json::{Value, json};
use yoke_net::http::transient;
use yoke_transcript::{Error, Result};

type Each<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Clone, Copy)]
pub enum Framing {
    ServerSentEvents,
    /// One JSON object a line.
    Lines,
    /// AWS's binary event stream.
    EventStream,
}

pub enum Parser {
    Text(sse::Parser),
    Binary(MessageFrameDecoder, BytesMut),
}

impl Parser {
    pub fn new(framing: Framing) -> Self {
        match framing {
            Framing::ServerSentEvents => Self::Text(sse::Parser::new(false)),
            Framing::Lines => Self::Text(sse::Parser::new(true)),
            Framing::EventStream => Self::Binary(MessageFrameDecoder::new(), BytesMut::new()),
        }
    }

    /// Gives `each` the JSON of every event that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8], each: Each<'_>) -> Result<()> {
        match self {
            Self::Text(parser) => parser.feed(bytes, each),
            Self::Binary(decoder, pending) => {
                pending.extend_from_slice(bytes);
                while let Some(event) = next_event(decoder, pending)? {
                    each(event.to_string().as_bytes())?;
                }
                if pending.len() > MAX_EVENT_BYTES {
                    return Err(Error::failed("the server sent an event over the limit of 16 MiB"));
                }
                Ok(())
            }
        }
    }

    pub fn finish(self, each: Each<'_>) -> Result<()> {
        match self {
            Self::Text(parser) => parser.finish(each),
            Self::Binary(..) => Ok(()),
        }
    }
}

/// An event as `{KIND: PAYLOAD}`, and a failure as other APIs write one.
fn next_event(decoder: &mut MessageFrameDecoder, pending: &mut BytesMut) -> Result<Option<Value>> {
    let bad =
        |cause: &dyn std::fmt::Display| transient(format!("the server sent a bad event ({cause})"));
    let DecodedFrame::Complete(message) =
        decoder.decode_frame(pending).map_err(|cause| bad(&cause))?
    else {
        return Ok(None);
    };
    let header = |name: &str| {
        let found = message.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(found.value().as_string().ok()?.as_str())
    };
    let payload = serde_json::from_slice::<Value>(message.payload());
    if let Some(kind) = header(":event-type") {
        return Ok(Some(json!({kind: payload.map_err(|cause| bad(&cause))?})));
    }
    let kind = header(":exception-type").or(header(":error-code"));
    let payload = payload.unwrap_or_default();
    let words = payload["message"].as_str().or(header(":error-message"));
    let status = match kind {
        Some("throttlingException") => 429,
        Some("serviceUnavailableException") => 503,
        Some("validationException") => 400,
        _ => 500,
    };
    Ok(Some(json!({"error": {"type": kind, "message": words, "code": status}})))
}
