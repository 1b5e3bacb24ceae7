//! Turning a reply into thinking, text and calls while it is written.

use super::{Format, Parsed};
use yoke_model::Sink;
use yoke_transcript::{Call, StreamEvent};

const UNREADABLE: &str =
    "Your tool call is not in the form that the system text describes. Send it again.";

pub struct Reader<'a> {
    format: &'a Format,
    written: String,
    /// How much of it came before the reader.
    start: usize,
    /// The thought and the text that have been passed on.
    shown: Parsed,
}

impl<'a> Reader<'a> {
    /// For a reply whose start has been passed on already.
    pub fn after(format: &'a Format, start: &str) -> Self {
        let shown = if start.is_empty() { None } else { format.parse(start, true).ok() };
        Self { format, written: start.into(), start: start.len(), shown: shown.unwrap_or_default() }
    }

    pub fn push(&mut self, text: &str, sink: Sink<'_>) {
        self.written += text;
        if let Ok(parsed) = self.format.parse(&self.written, true) {
            self.show(&self.before_calls(parsed), sink);
        }
    }

    /// Ends a reply with its last text. Returns what is wrong with it, in words for the model.
    /// Calls are numbered as those of the turn `turn`.
    pub fn finish(mut self, last: &str, turn: usize, sink: Sink<'_>) -> Option<String> {
        self.written += last;
        let Some(parsed) = self.parse_whole() else {
            // The model must see what it wrote, to mend it.
            let written = &self.written[self.start..];
            let unshown = written.split_once(self.shown.text.trim());
            sink(StreamEvent::text(unshown.map_or(written, |(_, rest)| rest)));
            return Some(UNREADABLE.into());
        };
        self.show(&parsed, sink);
        for (index, call) in parsed.calls.into_iter().enumerate() {
            let id = yoke_model::call_id(turn, index);
            sink(StreamEvent::Call(Call::new(id, call.name, call.arguments)));
        }
        None
    }

    fn parse_whole(&self) -> Option<Parsed> {
        let text = crate::probe::without_closing(&self.written, &self.format.closings);
        if let Some(parsed) = with_calls(self.format, text) {
            return Some(parsed);
        }
        // A call in thinking that was closed was only considered.
        let thinking = self.format.marks.thinking();
        let said = thinking.and_then(|(_, end)| Some(text.split_once(&end)?.1)).unwrap_or(text);
        let outline = self.format.outline.as_ref().filter(|outline| outline.begins_call(said));
        let Some(outline) = outline else { return self.format.parse(text, false).ok() };
        if let Some(parsed) = self.format.relaxed().and_then(|format| with_calls(&format, text)) {
            return Some(parsed);
        }
        let calls = outline.calls(said)?;
        if calls.is_empty() {
            return self.format.parse(text, false).ok();
        }
        let start = &text[..text.len() - said.len() + outline.before_calls(said).len()];
        Some(Parsed { calls, ..self.format.parse(start, true).unwrap_or_default() })
    }

    /// Holds back what may turn out to be a call.
    fn before_calls(&self, mut parsed: Parsed) -> Parsed {
        if let Some(outline) = &self.format.outline {
            parsed.text.truncate(outline.before_calls(&parsed.text).len());
        }
        parsed
    }

    fn show(&mut self, parsed: &Parsed, sink: Sink<'_>) {
        if let Some(more) = advance(&mut self.shown.thought, &parsed.thought) {
            sink(StreamEvent::thinking(more));
        }
        if let Some(more) = advance(&mut self.shown.text, &parsed.text) {
            sink(StreamEvent::text(more));
        }
    }
}

/// The reply, if llama.cpp finds calls in it.
fn with_calls(format: &Format, text: &str) -> Option<Parsed> {
    let parse = |text: &str| format.parse(text, false).ok().filter(|reply| !reply.calls.is_empty());
    parse(text).or_else(|| {
        // A model may make its call without closing the thinking that the prompt has opened.
        let (start, end) = format.marks.thinking()?;
        let is_open = format.marks.opening.trim_end().ends_with(&start) && !text.contains(&end);
        is_open.then(|| parse(&format!("{end}{text}")))?
    })
}

/// What `whole` adds to `shown`, which then has that too.
fn advance<'a>(shown: &mut String, whole: &'a str) -> Option<&'a str> {
    let more = whole.strip_prefix(shown.as_str()).filter(|more| !more.is_empty())?;
    *shown += more;
    Some(more)
}
