//! What a driver is made of.

use super::frames::Framing;
use super::history::HistoryFormat;
use crate::device::{Request, Sink};
use crate::endpoint::Endpoint;
use serde_json::Value;
use yoke_net::http::transient;
use yoke_transcript::{Error, ErrorKind, Meta, Result};

pub type Headers = Vec<(&'static str, String)>;

/// All that differs between two APIs.
pub struct Api {
    /// Renders a request for a model.
    pub exchange: fn(&Endpoint, &Request) -> Exchange,
    /// The headers of a request, given the key.
    pub headers: fn(Option<&str>, &Request) -> Headers,
    /// Set if `exchange` leaves the messages out, so that they are rendered only once each.
    pub history: Option<HistoryFormat>,
    pub framing: Framing,
    /// The server is silent while the model writes a call, however long that is.
    pub holds_back_calls: bool,
    pub has_native_calls: bool,
}

impl Api {
    /// The most common choices.
    pub const fn new(exchange: fn(&Endpoint, &Request) -> Exchange) -> Self {
        Self {
            exchange,
            headers: bearer,
            history: None,
            framing: Framing::ServerSentEvents,
            holds_back_calls: false,
            has_native_calls: true,
        }
    }
}

/// One request, ready to send.
pub struct Exchange {
    pub path: String,
    pub body: Value,
    pub decoder: Box<dyn Decoder>,
}

/// Turns one API's events into stream events.
pub trait Decoder {
    fn event(&mut self, event: &Value, sink: Sink<'_>) -> Result<()>;

    /// Fails unless the server said that the reply was complete.
    fn finish(self: Box<Self>, sink: Sink<'_>) -> Result<Meta>;
}

fn bearer(key: Option<&str>, _: &Request) -> Headers {
    Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
}

pub fn past_the_window() -> Error {
    Error::new(ErrorKind::Overflow { window: None }, "the reply ran into the end of the window")
}

pub fn unfinished() -> Error {
    transient("the reply ended before it was complete")
        .hint("continue the run; if it happens again, the prompt may be past the server's window")
}
