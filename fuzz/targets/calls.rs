//! In every protocol, a reply gives the same calls whether it comes whole or a character at a time.
#![no_main]

use serde_json::json;
use yoke_model::{Device, Model, Protocol, Request, Sink};
use yoke_transcript::{Message, Meta, Result, StreamEvent, ToolSpec};

/// A device that streams these pieces of text.
struct Pieces(Vec<String>);

impl Device for Pieces {
    fn reply(&mut self, _: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        for piece in &self.0 {
            sink(StreamEvent::text(piece));
        }
        Ok(None)
    }
}

/// The name and arguments of each call in the reply.
fn calls(pieces: Vec<String>, protocol: Protocol) -> Vec<(String, String)> {
    let properties =
        json!({"city": {"type": "string"}, "days": {"type": "integer"}, "at": {"type": "array"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["city"]});
    let mut request = Request::new([Message::user("Go.")]);
    request.tools = vec![ToolSpec::new("weather", "", schema)];
    let mut model = Model::from(Pieces(pieces));
    model.protocol = protocol;
    model.retries = 0;
    let Ok(reply) = model.ask(&request) else { return Vec::new() };
    reply.calls().map(|call| (call.name.clone(), call.arguments_json.clone())).collect()
}

libfuzzer_sys::fuzz_target!(|reply: &str| {
    for protocol in [Protocol::Native, Protocol::React, Protocol::ReactInput, Protocol::Json] {
        let whole = calls(vec![reply.into()], protocol);
        assert_eq!(calls(reply.chars().map(String::from).collect(), protocol), whole);
    }
});
