//! Sorting streamed text into thinking, text to show at once, and text that may hold calls.

use super::native::{BARE_OPENERS, OPENERS};
use crate::{Request, Sink};
use yoke_transcript::StreamEvent;

const THINKING: [(&str, &str); 2] = [("<think>", "</think>"), ("[THINK]", "[/THINK]")];

/// How many bytes at the end of `text` could be the start of one of the markers.
pub fn held_back(text: &str, markers: &[impl AsRef<str>]) -> usize {
    let overlap = |marker: &str| {
        (1..marker.len())
            .rev()
            .find(|&n| marker.get(..n).is_some_and(|start| text.ends_with(start)))
    };
    markers.iter().filter_map(|marker| overlap(marker.as_ref())).max().unwrap_or(0)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Nothing but white space so far.
    Start,
    /// Inside thinking, which ends with this tag.
    Thinking(&'static str),
    Text,
    /// Everything from here on is kept for a parser.
    Holding,
}

pub(super) struct Scanner {
    mode: Mode,
    pending: String,
    has_tools: bool,
    hold_everything: bool,
    has_thought: bool,
    /// An odd number of backticks has gone by, so a marker is only being quoted.
    in_code: bool,
}

impl Scanner {
    pub fn new(request: &Request, hold_everything: bool) -> Self {
        let has_tools = !request.tools.is_empty();
        Self {
            mode: Mode::Start,
            pending: String::new(),
            has_tools,
            hold_everything,
            has_thought: false,
            in_code: false,
        }
    }

    pub fn push(&mut self, text: &str, sink: Sink<'_>) {
        self.pending += text;
        loop {
            let before = self.mode;
            match before {
                Mode::Start => self.start(),
                Mode::Thinking(closer) => self.think(closer, sink),
                Mode::Text => self.show(sink),
                Mode::Holding => {}
            }
            if self.mode == before {
                return;
            }
        }
    }

    fn start(&mut self) {
        let text = self.pending.trim_start();
        let bare = if self.has_tools { BARE_OPENERS } else { &[] };
        let mut openers = THINKING.iter().map(|(opener, _)| opener).chain(bare);
        if let Some((opener, closer)) = THINKING.iter().find(|(opener, _)| text.starts_with(opener))
        {
            self.pending = text[opener.len()..].into();
            self.mode = Mode::Thinking(closer);
            self.has_thought = true;
        } else if !openers.any(|opener| opener.len() > text.len() && opener.starts_with(text)) {
            let holds = self.hold_everything || bare.iter().any(|opener| text.starts_with(opener));
            self.mode = if holds { Mode::Holding } else { Mode::Text };
            if self.has_thought {
                self.pending = text.into();
            }
        }
    }

    fn think(&mut self, closer: &'static str, sink: Sink<'_>) {
        let end = self.pending.find(closer);
        let sure = end.unwrap_or_else(|| self.pending.len() - held_back(&self.pending, &[closer]));
        if sure > 0 {
            sink(StreamEvent::thinking(self.pending.drain(..sure).as_str()));
        }
        if end.is_some() {
            self.pending.drain(..closer.len());
            self.mode = Mode::Start;
        }
    }

    fn show(&mut self, sink: Sink<'_>) {
        let openers = if self.has_tools { OPENERS } else { &[] };
        let mut sure = self.pending.len() - held_back(&self.pending, openers);
        for (place, c) in self.pending[..sure].char_indices() {
            self.in_code ^= c == '`';
            if !self.in_code
                && openers.iter().any(|opener| self.pending[place..].starts_with(opener))
            {
                sure = place;
                self.mode = Mode::Holding;
                break;
            }
        }
        // White space waits too: before a call it would be a text part of its own.
        let sure = self.pending[..sure].trim_end().len();
        if sure > 0 {
            sink(StreamEvent::text(self.pending.drain(..sure).as_str()));
        }
    }

    /// Sends on as text whatever is held.
    pub fn release(&mut self, sink: Sink<'_>) {
        let held = self.finish(sink);
        if !held.trim().is_empty() {
            sink(StreamEvent::text(held));
        }
    }

    /// Sends on what is sure, and returns what was held for a parser.
    pub fn finish(&mut self, sink: Sink<'_>) -> String {
        let rest = std::mem::take(&mut self.pending);
        match self.mode {
            _ if rest.is_empty() => {}
            Mode::Thinking(_) => sink(StreamEvent::thinking(rest)),
            Mode::Holding => return rest,
            Mode::Start | Mode::Text if self.hold_everything => return rest,
            Mode::Start | Mode::Text => sink(StreamEvent::text(rest)),
        }
        String::new()
    }
}
