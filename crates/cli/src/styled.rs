//! Styled text, and wrapping it to a width. Control codes are escaped when text is added.

use unicode_width::UnicodeWidthChar;
use yoke_text::printable;

/// A parameter of the terminal's "select graphic rendition".
pub type Style = &'static str;
pub const PLAIN: Style = "";
pub const BOLD: Style = "1";
pub const FAINT: Style = "2";
pub const ITALIC: Style = "3";
pub const RED: Style = "31";
pub const GREEN: Style = "32";
pub const YELLOW: Style = "33";
pub const BLUE: Style = "34";
pub const MAGENTA: Style = "35";
pub const CYAN: Style = "36";
/// A width at which no line is broken.
pub const UNLIMITED_WIDTH: usize = usize::MAX / 2;

/// One line, however long.
#[derive(Clone, Default)]
pub struct Line {
    cells: Vec<(char, Style)>,
    /// The indent of each row after the first.
    pub hanging_indent: usize,
    /// Code is left for the terminal to wrap, so that the user can copy it as one line.
    pub is_code: bool,
}

fn columns(cells: &[(char, Style)]) -> usize {
    cells.iter().map(|(c, _)| c.width().unwrap_or(0)).sum()
}

/// Whole lines as one text, left for the terminal to wrap.
pub fn render(lines: &[Line], has_colour: bool) -> String {
    lines
        .iter()
        .flat_map(|line| line.rows(UNLIMITED_WIDTH, has_colour))
        .map(|row| row + "\n")
        .collect()
}

impl Line {
    pub fn new(text: &str, style: Style) -> Self {
        Self { hanging_indent: text.len() - text.trim_start_matches(' ').len(), ..Self::default() }
            .and(text, style)
    }

    pub fn and(mut self, text: &str, style: Style) -> Self {
        self.cells.extend(
            printable(text).replace('\t', "    ").replace('\n', "⏎").chars().map(|c| (c, style)),
        );
        self
    }

    pub fn code(text: &str, style: Style) -> Self {
        Self { is_code: true, ..Self::new(text, style) }
    }

    pub fn width(&self) -> usize {
        columns(&self.cells)
    }

    /// Appends `other`, padded with spaces to `width` columns.
    pub fn and_padded(mut self, other: &Self, width: usize) -> Self {
        self.cells.extend(&other.cells);
        self.and(&" ".repeat(width.saturating_sub(other.width())), PLAIN)
    }

    /// As much of its start as fits in `width` columns.
    pub fn cut_to(mut self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut used = 1;
        let fits = |cell: &&(char, Style)| {
            used += cell.0.width().unwrap_or(0);
            used <= width
        };
        let kept = self.cells.iter().take_while(fits).count();
        self.cells.truncate(kept);
        self.and("…", FAINT)
    }

    /// Rows of at most `width` columns, broken at spaces where there are any.
    pub fn rows(&self, width: usize, has_colour: bool) -> Vec<String> {
        let mut rows = Vec::new();
        let mut rest = &self.cells[..];
        let mut indent = 0;
        loop {
            let mut used = indent;
            let fit = rest.iter().take_while(|cell| {
                used += columns(std::slice::from_ref(cell));
                used <= width
            });
            let fit = fit.count().max(1).min(rest.len());
            let space = rest
                .get(..=fit)
                .and_then(|start| start.iter().rposition(|(c, _)| *c == ' '))
                .filter(|&space| space > fit / 2);
            let paint = |run: &[(char, Style)]| {
                let text = String::from_iter(run.iter().map(|cell| cell.0));
                let style = run[0].1;
                if has_colour && style != PLAIN {
                    format!("\x1b[{style}m{text}\x1b[0m")
                } else {
                    text
                }
            };
            rows.push(
                " ".repeat(indent)
                    + &String::from_iter(
                        rest[..space.unwrap_or(fit)].chunk_by(|a, b| a.1 == b.1).map(paint),
                    ),
            );
            rest = &rest[space.map_or(fit, |space| space + 1)..];
            indent = self.hanging_indent.min(width / 2);
            if rest.is_empty() {
                return rows;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_fit_every_width_and_lose_nothing_but_spaces() {
        let text = "  one 日本語のテキスト two averyveryverylongword \u{1b}[2J";
        for width in 4..60 {
            let rows = Line::new(text, BOLD).rows(width, false);
            assert!(
                rows.iter().all(|row| unicode_width::UnicodeWidthStr::width(&**row) <= width),
                "{rows:?}"
            );
            assert_eq!(rows.concat().replace(' ', ""), printable(text).replace(' ', ""));
        }
    }
}
