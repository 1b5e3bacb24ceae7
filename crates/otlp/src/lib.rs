//! OpenTelemetry GenAI spans, derived from the records. A span's id follows from its place in the
//! conversation, so the processes of a shell loop add to one trace.

mod collector;
mod span;

pub use collector::flush;

use serde_json::Value;
use span::{Place, Span};
use std::path::PathBuf;
use yoke_sys::{Folder, env, write_atomically};
use yoke_text::digest;
use yoke_transcript::{Result, State, Step};

/// The OTLP document for `steps`: one agent span, with a span for each model turn and each call.
/// What was said goes in only `with_content`.
pub fn spans(state: &State, steps: &[Step], with_content: bool) -> Value {
    let mut spans = span::of_steps(steps, with_content);
    spans.insert(0, span::of_turn(state, steps, &spans));
    span::document(Trace::of_caller().to_json(state, steps, &spans))
}

/// Whether the standard variable asks for what was said.
pub fn wants_content() -> bool {
    env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
        .is_some_and(|on| ["true", "span_only", "span_and_event"].contains(&&*on.to_lowercase()))
}

/// Sends the spans as OTLP over HTTP with JSON, if the standard variables name a collector.
pub fn export(state: &State, steps: &[Step]) -> Result<()> {
    if collector::url().is_none() {
        return Ok(());
    }
    collector::post(&spans(state, steps, wants_content()))
}

/// Whether this turn's spans were sent as they ended, by any process of this user's.
#[doc(hidden)]
pub fn has_sent_turn(state: &State) -> bool {
    let (file, mark) = sent_mark(state);
    std::fs::read_to_string(file).is_ok_and(|known| known == mark)
}

/// Conversations share 256 files, so that these never pile up. A clash only repeats some spans.
fn sent_mark(state: &State) -> (PathBuf, String) {
    let conversation = digest(conversation_of(state));
    let file = Folder::Cache.path().join("spans").join(&conversation[..2]);
    (file, format!("{conversation} {}", span::turn_key(state.turn())))
}

fn conversation_of(state: &State) -> String {
    match state.context() {
        Some(context) => context.conversation.clone(),
        None => digest(state.goal().unwrap_or_default()),
    }
}

fn span_id(conversation: &str, key: &str) -> String {
    digest(format!("{conversation} {key}"))[..16].into()
}

/// What has just ended.
#[doc(hidden)]
#[derive(PartialEq)]
pub enum Ended {
    /// The model's reply that began the last step.
    Reply,
    /// This call of the last step.
    Call(usize),
    /// The turn.
    Turn,
}

/// The span that a conversation's turns hang under. Without one it has a trace of its own.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Trace {
    trace_id: Option<String>,
    parent_id: String,
}

impl Trace {
    /// Nothing, unless the standard variables name a collector.
    pub fn from_env() -> Option<Self> {
        collector::url().map(|_| Self::of_caller())
    }

    fn of_caller() -> Self {
        env("TRACEPARENT").and_then(|header| Self::parse(&header)).unwrap_or_default()
    }

    /// Reads W3C's `traceparent`. One that is malformed is to be ignored.
    fn parse(header: &str) -> Option<Self> {
        let is_id = |id: &str, length: usize| {
            let is_hex = id.bytes().all(|digit| digit.is_ascii_hexdigit());
            id.len() == length && is_hex && id.bytes().any(|digit| digit != b'0')
        };
        match header.trim().to_lowercase().split('-').collect::<Vec<_>>()[..] {
            [_, trace, parent, _, ..] if is_id(trace, 32) && is_id(parent, 16) => {
                Some(Self { trace_id: Some(trace.into()), parent_id: parent.into() })
            }
            _ => None,
        }
    }

    fn trace_id(&self, conversation: &str) -> String {
        self.trace_id.clone().unwrap_or_else(|| digest(conversation)[..32].into())
    }

    /// The place for the subagent of one of this conversation's calls.
    #[must_use]
    pub fn under_call(&self, state: &State, step: usize, index: usize) -> Self {
        let conversation = conversation_of(state);
        let parent_id = span_id(&conversation, &format!("{step}.{index}"));
        Self { trace_id: Some(self.trace_id(&conversation)), parent_id }
    }

    /// Has the spans sent, without waiting for that.
    pub fn send(&self, state: &State, ended: &[Ended]) {
        if ended.is_empty() {
            return;
        }
        let turn = state.turn();
        let last = turn.last().map(std::slice::from_ref).unwrap_or_default();
        let number = last.first().map_or(0, |step| step.number);
        let has_ended = |span: &Span| {
            ended.iter().any(|what| match what {
                Ended::Reply => span.key == number.to_string(),
                Ended::Call(index) => span.key == format!("{number}.{index}"),
                Ended::Turn => false,
            })
        };
        let mut spans = span::of_steps(last, wants_content());
        spans.retain(has_ended);
        if ended.contains(&Ended::Turn) {
            spans.push(span::of_turn(state, turn, &span::of_steps(turn, false)));
            let (file, mark) = sent_mark(state);
            let _ = write_atomically(&file, mark.as_bytes());
        }
        collector::enqueue(self.to_json(state, turn, &spans));
    }

    fn to_json(&self, state: &State, turn: &[Step], spans: &[Span]) -> Vec<Value> {
        let conversation = conversation_of(state);
        let trace_id = self.trace_id(&conversation);
        let turn_id = span_id(&conversation, &span::turn_key(turn));
        let to_json = |span: &Span| {
            let id = span_id(&conversation, &span.key);
            let parent_id = if id == turn_id { &self.parent_id } else { &turn_id };
            span.to_json(&Place {
                conversation: &conversation,
                trace_id: &trace_id,
                id: &id,
                parent_id,
            })
        };
        spans.iter().map(to_json).collect()
    }
}
