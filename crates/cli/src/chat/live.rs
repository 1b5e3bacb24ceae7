//! The rows at the bottom of the screen that are redrawn, and the output of running commands in them.

use crate::styled::{FAINT, Line};
use std::collections::BTreeMap;
use unicode_width::UnicodeWidthChar;

const OUTPUT_LINES: usize = 5;
const OUTPUT_BYTES: usize = 8 << 10;

/// The rows that were drawn last. The cursor is at the end of the last one.
#[derive(Default)]
pub struct LiveRows(Vec<String>);

impl LiveRows {
    /// The codes that erase them. A terminal that has become narrower has wrapped them meanwhile.
    pub fn erase(&mut self, width: usize) -> String {
        let height = |row: &String| visible_width(row).div_ceil(width).max(1);
        match std::mem::take(&mut self.0).iter().map(height).sum() {
            0 => String::new(),
            1 => "\r\x1b[J".into(),
            rows => format!("\r\x1b[{}A\x1b[J", rows - 1_usize),
        }
    }

    pub fn draw(&mut self, rows: Vec<String>) -> String {
        self.0 = rows;
        self.0.join("\n")
    }
}

/// The columns of a row that [`Line`] has made, whose only control codes are colours.
fn visible_width(row: &str) -> usize {
    let mut pieces = row.split('\x1b');
    let plain =
        pieces.next().into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once('m')?.1)));
    plain.flat_map(str::chars).filter_map(UnicodeWidthChar::width).sum()
}

/// The end of what each running call has printed, by its place in its step.
#[derive(Default)]
pub struct LiveOutput(BTreeMap<usize, String>);

impl LiveOutput {
    pub fn push(&mut self, index: usize, text: &str) {
        let tail = self.0.entry(index).or_default();
        tail.push_str(text);
        tail.drain(..tail.ceil_char_boundary(tail.len().saturating_sub(OUTPUT_BYTES)));
    }

    pub fn finish(&mut self, index: usize) {
        self.0.remove(&index);
    }

    /// The last lines of the first call that is still running.
    pub fn lines(&self) -> Vec<Line> {
        let text = self.0.values().next().map_or("", |tail| tail.trim_end());
        // A progress bar draws over itself, so only its last state is shown.
        let shown = text.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.is_empty()));
        let mut lines: Vec<Line> = shown
            .rev()
            .take(OUTPUT_LINES)
            .map(|line| Line::new(&format!("  │ {line}"), FAINT))
            .collect();
        lines.reverse();
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::styled::render;

    #[test]
    fn only_the_last_lines_are_shown_and_as_text() {
        let mut output = LiveOutput::default();
        output.push(0, &"é".repeat(OUTPUT_BYTES));
        output.push(0, "\n1\n2\n3\n\x1b]0;title\x07\n10%\r");
        output.push(0, "90%\r");
        let text = render(&output.lines(), false);
        assert!(text.starts_with("  │ 1\n") && text.ends_with("  │ 90%\n"), "{text}");
        assert!(!text.contains(['\x1b', '\x07']));
        output.finish(0);
        assert!(output.lines().is_empty());
    }

    #[test]
    fn rows_that_a_narrower_terminal_has_wrapped_are_all_erased() {
        let mut rows = LiveRows::default();
        rows.draw(vec![format!("\x1b[2m{}\x1b[0m", "日".repeat(25)), "> ".into()]);
        assert_eq!(rows.erase(20), "\r\x1b[3A\x1b[J");
        assert_eq!(rows.erase(20), "");
    }
}
