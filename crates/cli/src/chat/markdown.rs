//! Markdown as it streams: each line is drawn once it is whole, and so can scroll away.

use crate::styled::{BOLD, CYAN, FAINT, ITALIC, Line, PLAIN};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

const WIDEST_COLUMN: usize = 40;

#[derive(Default)]
pub struct Markdown {
    partial: String,
    /// What closes the open code block.
    fence: Option<String>,
    /// The rows of a table, which can be aligned only at its end.
    table: Vec<String>,
}

impl Markdown {
    /// The lines that this text completes.
    pub fn push(&mut self, text: &str) -> Vec<Line> {
        self.partial += text;
        let whole: String =
            self.partial.drain(..self.partial.rfind('\n').map_or(0, |end| end + 1)).collect();
        let mut lines = Vec::new();
        for line in whole.lines() {
            if self.fence.is_none() && line.trim_start().starts_with('|') {
                self.table.push(line.into());
            } else {
                lines.extend(table(&std::mem::take(&mut self.table)));
                lines.push(self.line(line));
            }
        }
        lines
    }

    /// The line that is still being written.
    pub fn preview(&self) -> Option<Line> {
        let end = &self.partial
            [self.partial.ceil_char_boundary(self.partial.len().saturating_sub(4000))..];
        if end.is_empty() {
            None
        } else if self.fence.is_some() {
            Some(Line::new(end, CYAN))
        } else {
            Some(prose(end))
        }
    }

    pub fn finish(&mut self) -> Vec<Line> {
        let mut last = if self.partial.is_empty() { Vec::new() } else { self.push("\n") };
        last.extend(table(&std::mem::take(&mut self.table)));
        self.fence = None;
        last
    }

    fn line(&mut self, line: &str) -> Line {
        let start = line.trim();
        match &self.fence {
            Some(fence)
                if start.starts_with(fence) && start.trim_matches(['`', '~']).is_empty() =>
            {
                self.fence = None
            }
            Some(_) => return Line::code(line, CYAN),
            None if start.starts_with("```") || start.starts_with("~~~") => {
                self.fence = Some(start.chars().take_while(|c| "`~".contains(*c)).collect())
            }
            None => return prose(line),
        }
        Line::new(line, FAINT)
    }
}

fn table(rows: &[String]) -> Vec<Line> {
    let is_rule = |row: &str| row.contains("--") && row.chars().all(|c| "|-: ".contains(c));
    let cells_of = |row: &String| -> Vec<Line> {
        let inside = row.trim()[1..].replace("\\|", "\0");
        // The border also keeps a cell from being read as a heading or a list.
        let cell = |text: &str| prose(&format!("│ {}", text.trim().replace('\0', "|")));
        inside.split_terminator('|').map(cell).collect()
    };
    let cells: Vec<Vec<Line>> = rows.iter().map(cells_of).collect();
    let width = |column: usize| {
        let filled = rows.iter().zip(&cells).filter(|(row, _)| !is_rule(row));
        let widest = filled.filter_map(|(_, cells)| cells.get(column)).map(Line::width).max();
        widest.unwrap_or(0).min(WIDEST_COLUMN)
    };
    let widths: Vec<usize> =
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let draw = |(row, cells): (&String, &Vec<Line>)| {
        let mut line = Line::default();
        for (cell, &width) in cells.iter().zip(&widths) {
            line = if is_rule(row) {
                line.and(&format!("│{}", "─".repeat(width)), PLAIN)
            } else {
                line.and_padded(cell, width).and(" ", PLAIN)
            };
        }
        line.and("│", PLAIN)
    };
    rows.iter().zip(&cells).map(draw).collect()
}

fn prose(source: &str) -> Line {
    let text = source.trim_start();
    let mut line = Line::new(&source[..source.len() - text.len()], PLAIN);
    let mut styles = vec![PLAIN];
    let mut number = None;
    let mut link = None;
    let mut events = Parser::new(text).into_offset_iter().peekable();
    // The parser yields no events for a link definition, so such a line is shown as it is.
    if events.peek().is_none() {
        return line.and(text, PLAIN);
    }
    for (event, place) in events {
        let style = styles.last().copied().unwrap_or(PLAIN);
        let is_in_word = text[..place.start].ends_with(|c: char| c.is_ascii_alphanumeric());
        match event {
            // Asterisks inside a word are kept, since 2*3*4 is far more common than emphasis there.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_in_word => {
                line = line.and("*", style)
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_in_word => {
                line = line.and("**", style)
            }
            Event::End(TagEnd::Link) if text[place.start..].starts_with('<') => {}
            Event::Start(Tag::Heading { .. } | Tag::Strong) => styles.push(BOLD),
            Event::Start(Tag::Emphasis) => styles.push(ITALIC),
            Event::End(TagEnd::Heading(_) | TagEnd::Strong | TagEnd::Emphasis) => {
                styles.truncate(styles.len().saturating_sub(1))
            }
            Event::Start(Tag::List(first)) => number = first,
            Event::Start(Tag::Item) => {
                let mark = number.map_or("• ".into(), |number| format!("{number}. "));
                line.hanging_indent += mark.chars().count();
                line = line.and(&mark, PLAIN);
            }
            Event::Start(Tag::BlockQuote(_)) => line = line.and("│ ", FAINT),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                link = Some(dest_url)
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                line =
                    line.and(&format!(" ({})", link.take().as_deref().unwrap_or_default()), FAINT)
            }
            Event::Code(code) => line = line.and(&code, CYAN),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                line = line.and(&text, style)
            }
            Event::Rule => line = line.and("───", FAINT),
            _ => {}
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::Markdown;

    #[test]
    fn the_rows_are_the_same_however_the_text_is_cut() {
        let text = "# Plan\n- a **b** `c` [d](e)\n  2. Vec<T>\n````\n```\n# *x*\n````\nend";
        for size in 1..text.len() {
            let mut markdown = Markdown::default();
            let mut lines: Vec<_> = text
                .as_bytes()
                .chunks(size)
                .flat_map(|piece| markdown.push(std::str::from_utf8(piece).unwrap()))
                .collect();
            lines.extend(markdown.finish());
            let rows: Vec<String> = lines.iter().flat_map(|line| line.rows(80, false)).collect();
            assert_eq!(
                rows,
                ["Plan", "• a b c d (e)", "  2. Vec<T>", "````", "```", "# *x*", "````", "end"]
            );
        }
    }
}
