//! The terminal during a turn. Finished lines are printed once and scroll away as usual; only the
//! last few rows are redrawn: the line being streamed, a running command's output, the status, and what the user is typing.

use super::live::{LiveOutput, LiveRows};
use super::markdown::Markdown;
use super::prompt::Pastes;
use super::tty;
use crate::asking::Console;
use crate::signals;
use crate::styled::{FAINT, Line, PLAIN, Style, UNLIMITED_WIDTH, YELLOW};
use crate::terminal::has_colour;
use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use yoke_agent::transcript::StreamEvent;

const MAX_LIVE_ROWS: usize = 14;

#[derive(Default)]
pub struct Screen(Mutex<View>);

#[derive(Default)]
pub struct View {
    markdown: Markdown,
    live_rows: LiveRows,
    pub output: LiveOutput,
    /// A picker, which takes the place of the live rows while it is open.
    pub overlay: Vec<Line>,
    /// A turn that has run this long calls the user back when it needs them.
    pub notify_after: Duration,
    /// When the key listener started. It is `None` while no listener runs.
    pub listening_since: Option<Instant>,
    pub activity: &'static str,
    pub status: String,
    pub typed: String,
    pub pastes: Pastes,
    /// Lines that were entered and not yet taken.
    pub entered: VecDeque<String>,
    /// The prompt of an open question.
    question: Option<String>,
    /// The diffs of this step that were shown whole.
    pub diffs: Vec<String>,
}

fn size() -> (usize, usize) {
    let size = rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .filter(|size| size.ws_col > 0 && size.ws_row > 0);
    let unknown = if io::stdout().is_terminal() { 80 } else { UNLIMITED_WIDTH };
    size.map_or((unknown, 24), |size| (usize::from(size.ws_col).max(8), size.ws_row.into()))
}

impl View {
    /// Prints finished lines, and draws the live rows again below them.
    pub fn show(&mut self, lines: impl IntoIterator<Item = Line>) {
        let (width, height) = size();
        let colour = has_colour(&io::stdout());
        let mut out = self.live_rows.erase(width);
        let wrap =
            |line: Line| line.rows(if line.is_code { UNLIMITED_WIDTH } else { width }, colour);
        out.extend(lines.into_iter().flat_map(wrap).map(|row| row + "\n"));
        let rows =
            self.live_lines(width - 1).into_iter().flat_map(|line| line.rows(width - 1, colour));
        let mut rows: Vec<String> = rows.collect();
        rows.drain(..rows.len().saturating_sub(MAX_LIVE_ROWS.min(height)));
        out += &self.live_rows.draw(rows);
        let mut stdout = io::stdout().lock();
        if stdout.write_all(out.as_bytes()).and_then(|()| stdout.flush()).is_err() {
            signals::mark_output_closed();
        }
    }

    fn live_lines(&self, width: usize) -> Vec<Line> {
        let one_row = |line: Line| line.cut_to(width);
        let Some(since) = self.listening_since else {
            return self.overlay.iter().cloned().map(one_row).collect();
        };
        let mut lines = Vec::from_iter(self.markdown.preview());
        lines.extend(self.output.lines().into_iter().map(one_row));
        lines.extend(self.entered.iter().map(|line| Line::new(&format!("queued: {line}"), FAINT)));
        if self.question.is_none() {
            let seconds = since.elapsed().as_secs();
            let status = format!("{} {seconds} s · Ctrl-C stops · {}", self.activity, self.status);
            lines.push(Line::new(&status, FAINT));
        }
        let prompt = self.question.as_deref().unwrap_or("> ");
        lines.push(Line::new(prompt, YELLOW).and(&self.typed, PLAIN));
        lines
    }

    pub fn say(&mut self, text: &str, style: Style) {
        self.show(text.lines().map(|line| Line::new(line, style)));
    }

    pub fn end_text(&mut self) {
        let last = self.markdown.finish();
        self.show(last);
    }

    pub fn stream(&mut self, event: &StreamEvent) {
        match event {
            StreamEvent::Text { text } => {
                self.activity = "writing";
                let lines = self.markdown.push(text);
                self.show(lines);
            }
            StreamEvent::Thinking { .. } => self.activity = "thinking",
            StreamEvent::Signature(_) => {}
            // The key listener draws it, so that a flood of output costs no more than a trickle.
            StreamEvent::Output { index, text, .. } => self.output.push(*index, text),
            StreamEvent::Retry { message } | StreamEvent::Notice { message } => {
                self.end_text();
                self.say(message, YELLOW);
            }
            _ => self.end_text(),
        }
    }
}

impl Screen {
    pub fn view(&self) -> MutexGuard<'_, View> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Console for Screen {
    fn show(&self, lines: Vec<Line>) {
        self.view().show(lines);
    }

    fn prompt(&self, text: &str) -> Option<String> {
        let (above, prompt) = text.rsplit_once('\n').unwrap_or(("", text));
        let mut view = self.view();
        view.question = Some(prompt.into());
        if view.listening_since.is_some_and(|since| since.elapsed() >= view.notify_after) {
            tty::notify("a question is waiting");
        }
        // Text that was typed before the question is set aside, so that it cannot answer it.
        let earlier_typed = std::mem::take(&mut view.typed);
        let earlier_entered = std::mem::take(&mut view.entered);
        view.say(above, PLAIN);
        if view.listening_since.is_none() {
            view.say(prompt, YELLOW);
        }
        let is_live = view.listening_since.is_some();
        drop(view);
        let answer = loop {
            if !is_live {
                break tty::plain_line();
            } else if let Some(line) = self.view().entered.pop_front() {
                break Some(line);
            }
            if signals::interrupt().sleep(Duration::from_millis(10)).is_err() {
                break None;
            }
        };
        let mut view = self.view();
        view.question = None;
        view.typed = earlier_typed;
        view.entered = earlier_entered;
        if is_live {
            view.show([Line::new(prompt, FAINT).and(answer.as_deref().unwrap_or_default(), PLAIN)]);
        } else {
            view.show([]);
        }
        answer.map(|line| view.pastes.expand(line).trim().into())
    }

    fn note(&self, text: &str) {
        self.view().say(text, FAINT);
    }

    fn has_shown(&self, diff: &str) -> bool {
        self.view().diffs.iter().any(|shown| shown == diff)
    }
}
