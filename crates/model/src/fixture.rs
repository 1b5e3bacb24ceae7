//! A scripted model, for tests and for trying a wiring without a key.

use crate::device::{Device, Request, Sink, replay};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;
use yoke_transcript::{Call, Error, ErrorKind, Message, Meta, Result, Role, State};

/// Answers a conversation that has n assistant messages with its script's message n + 1.
#[derive(Debug, Clone)]
pub struct Fixture {
    script: Vec<Arc<Message>>,
}

impl Fixture {
    /// Plays the assistant messages among `messages`.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        let turns = messages.into_iter().filter(|message| message.role == Role::Assistant);
        Self { script: turns.map(Arc::new).collect() }
    }

    /// The built-in script of that name, or the transcript at that path.
    pub(crate) fn named(name: &str) -> Result<Self> {
        if name == "two-cities" {
            let call =
                |id, city| Call::new(id, "get_weather", format!(r#"{{"city":"{city}"}}"#)).into();
            let calls =
                Message::new(Role::Assistant, vec![call("a", "Recife"), call("b", "Olinda")]);
            return Ok(Self::new([calls, Message::assistant("29°C e céu limpo.")]));
        }
        let file = File::open(name).map_err(|cause| {
            Error::file("read the fixture", Path::new(name), cause)
                .with_kind(ErrorKind::Usage)
                .hint("use fixture/two-cities, fixture/relative.jsonl or fixture//absolute.jsonl")
        })?;
        let state = State::read(BufReader::new(file)).map_err(|error| error.about(name))?;
        Ok(Self { script: state.steps().iter().map(|step| step.message.clone()).collect() })
    }
}

impl Device for Fixture {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let message = self.script.get(request.turns_taken).ok_or_else(|| {
            let (has, needs) = (self.script.len(), request.turns_taken + 1);
            Error::failed(format!(
                "the fixture has {has} assistant messages, and turn {needs} was asked for"
            ))
            .hint("add a message to the script, or start a new transcript")
        })?;
        replay(message, sink);
        // A recorded turn that was invalid must be invalid again; its time and tokens are not ours.
        let mut meta = Meta::default();
        meta.fault = message.meta.as_ref().and_then(|meta| meta.fault.clone());
        meta.stop_reason = message.was_cut_short().then(|| "length".into());
        Ok((meta != Meta::default()).then_some(meta))
    }
}
