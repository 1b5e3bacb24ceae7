//! The trait that every model is behind.

use crate::Protocol;
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use yoke_transcript::{Interrupt, Message, Meta, Result, StreamEvent, ToolSpec};

/// Where a device sends its reply as it comes.
pub type Sink<'a> = &'a mut dyn FnMut(StreamEvent);

/// Something that continues a conversation.
pub trait Device: Send {
    /// Streams one reply to `sink`, and returns what is known about it. A device sends neither
    /// `End` nor `Error`; one that returns no [`Meta`] leaves none in the transcript.
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>>;

    /// The context window in tokens, if it is known.
    fn window(&self) -> Option<u64> {
        None
    }

    /// The `url`, `headers` and `body` that it would send, without any key; nothing if it sends none.
    /// `sink` hears of what had to change in the request.
    fn preview(&mut self, _request: &Request, _sink: Sink<'_>) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Whether it knows tools at all. A base model does not, and gets them by the `react` protocol.
    fn has_native_calls(&self) -> bool {
        true
    }

    /// Whether it guides a weak model itself. It then gets [`Request::choices`],
    /// [`Request::harmless_tools`] and [`Request::undeclared_tools`], and no default system text.
    fn is_guided(&self) -> bool {
        false
    }
}

/// Everything that a device is given for one turn.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// What the model sees, with every call answered.
    pub messages: Vec<Arc<Message>>,
    /// The tools that it may call.
    pub tools: Vec<ToolSpec>,
    /// How many assistant messages the whole file has, cut or not.
    pub turns_taken: usize,
    /// How to sample.
    pub sampling: Sampling,
    /// The JSON Schema that a final answer must fit.
    pub schema: Option<Value>,
    /// The values that some arguments can usefully take.
    pub choices: Vec<Choices>,
    /// The tools that are known to change nothing.
    pub harmless_tools: Vec<String>,
    /// The tools that cost nothing, and whose effect may be undeclared. Some of them may only read.
    pub undeclared_tools: Vec<String>,
    /// A text protocol has already described the tools in the messages. A device that owns its
    /// sampler can hold the reply to that protocol.
    pub text_protocol: Option<(Protocol, Vec<ToolSpec>)>,
    /// Raised when the user gives up.
    pub interrupt: Interrupt,
}

impl Request {
    /// A request with no tools and default sampling.
    pub fn new(messages: impl IntoIterator<Item = impl Into<Arc<Message>>>) -> Self {
        let messages = yoke_transcript::pair_up(messages.into_iter().map(Into::into));
        let is_turn = |message: &&Arc<Message>| message.role == yoke_transcript::Role::Assistant;
        Self { turns_taken: messages.iter().filter(is_turn).count(), messages, ..Self::default() }
    }

    pub(crate) fn has_pictures(&self) -> bool {
        self.messages.iter().any(|message| message.has_pictures())
    }

    /// The messages as one text, for a model with no chat template. A lone prompt stays as it is.
    pub fn as_document(&self) -> String {
        let paragraph = |message: &Arc<Message>| {
            format!(
                "{}{}",
                message.text().trim_end(),
                if message.role == yoke_transcript::Role::System { "\n\n" } else { "\n" }
            )
        };
        match &self.messages[..] {
            [only] => only.text(),
            messages => messages.iter().map(paragraph).collect(),
        }
    }
}

/// The values that one argument can usefully take, such as the files that exist.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Choices {
    /// The tool.
    pub tool: String,
    /// Its argument.
    pub argument: String,
    /// The values.
    pub values: Vec<String>,
}

impl Choices {
    /// The values for one argument of one tool.
    pub fn new(tool: &str, argument: &str, values: Vec<String>) -> Self {
        Self { tool: tool.into(), argument: argument.into(), values }
    }
}

/// How to sample. What is not set is left to the device.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sampling {
    /// 0 always takes the likeliest token.
    pub temperature: Option<f64>,
    /// Sample only from the likeliest tokens whose probabilities add up to this.
    pub top_p: Option<f64>,
    /// Makes sampling repeatable, where the device can.
    pub seed: Option<u64>,
    /// The most tokens in one reply.
    pub max_output_tokens: Option<u64>,
    /// Texts that end the reply.
    pub stop: Vec<String>,
    /// How hard to think: `none`, `low`, `medium`, `high`, or the provider's own word.
    pub reasoning_effort: Option<String>,
}

/// Makes a device of a closure that returns the model's whole message.
pub fn from_fn(reply: impl FnMut(&Request) -> Result<Message> + Send) -> impl Device {
    struct FromFn<F>(F);
    impl<F: FnMut(&Request) -> Result<Message> + Send> Device for FromFn<F> {
        fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
            let message = self.0(request)?;
            replay(&message, sink);
            Ok(message.meta.map(|meta| *meta))
        }
    }
    FromFn(reply)
}

/// Streams a finished message.
pub(crate) fn replay(message: &Message, sink: Sink<'_>) {
    let thought = message.thought();
    if !thought.is_empty() {
        sink(StreamEvent::thinking(thought));
    }
    let mut after_text = false;
    for part in &message.content {
        if let Some(text) = part.as_text() {
            sink(StreamEvent::text(if after_text { format!("\n{text}") } else { text.into() }));
        } else if let Some(call) = &part.function_call {
            sink(StreamEvent::Call((**call).clone()));
        }
        after_text = part.text.is_some();
    }
}
