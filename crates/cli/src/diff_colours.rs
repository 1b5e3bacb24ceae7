//! A unified diff in colour: removed lines in red, and the others by the syntax of their file.

use crate::styled::{BLUE, BOLD, CYAN, FAINT, GREEN, Line, MAGENTA, PLAIN, RED, Style, YELLOW};
use synoptic::{Highlighter, TokOpt};

/// A longer line is generated or minified, and colouring it would only take time.
const MAX_COLOURED_BYTES: usize = 400;

/// Which lines of a diff are shown.
pub struct Layout<'a> {
    /// Stands before each line, so that none can be mistaken for yoke's own output.
    pub margin: &'a str,
    pub max_lines: usize,
    /// The lines that name the files are left out, since something else names the one file.
    pub omits_names: bool,
}

impl Layout<'static> {
    pub const WHOLE: Self = Self { margin: "", max_lines: usize::MAX, omits_names: false };
}

pub fn diff_lines(diff: &str, layout: &Layout<'_>) -> Vec<Line> {
    let all: Vec<&str> = diff.lines().collect();
    let mut lines = Vec::new();
    let mut left_out = 0;
    let mut ending = "";
    let mut highlighter = None;
    for (place, text) in all.iter().enumerate() {
        let is_name = names_file(&all, place);
        if is_name && !text.ends_with("/dev/null") {
            ending = text.rsplit('.').next().unwrap_or_default();
        }
        if is_name && layout.omits_names {
            continue;
        }
        if lines.len() >= layout.max_lines {
            left_out += 1;
            continue;
        }
        let mut line = Line::new(layout.margin, FAINT);
        line.hanging_indent = line.width() + 1;
        lines.push(match text.split_at_checked(1) {
            _ if is_name => line.and(text, BOLD),
            Some(("-", _)) => line.and(text, RED),
            Some(("+", code)) => with_code(line.and("+", GREEN), code, GREEN, &mut highlighter),
            Some((" ", code)) => with_code(line.and(" ", PLAIN), code, PLAIN, &mut highlighter),
            _ => {
                // A string or comment that one hunk opens must not colour the next.
                highlighter = synoptic::from_extension(ending, 4);
                line.and(text, FAINT)
            }
        });
    }
    if left_out > 0 {
        lines.push(Line::new(&format!("{}… {left_out} more lines", layout.margin), FAINT));
    }
    lines
}

/// A removed SQL comment starts with `--- ` too, so a header is known by the hunk that follows it.
fn names_file(lines: &[&str], place: usize) -> bool {
    let is_header = |start: usize| {
        matches!(lines.get(start..start + 3), Some([old, new, hunk])
            if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
    };
    is_header(place) || place.checked_sub(1).is_some_and(is_header)
}

fn with_code(line: Line, code: &str, plain: Style, highlighter: &mut Option<Highlighter>) -> Line {
    let Some(highlighter) = highlighter.as_mut().filter(|_| code.len() <= MAX_COLOURED_BYTES)
    else {
        return line.and(code, plain);
    };
    let code = code.replace('\t', "    ");
    highlighter.append(&code);
    let tokens = highlighter.line(highlighter.atoms.len() - 1, &code);
    // A person approves what they see, so the colours give way if they would change the text.
    if tokens.iter().map(|token| token.text().as_str()).collect::<String>() != code {
        return line.and(&code, plain);
    }
    tokens.iter().fold(line, |line, token| match token {
        TokOpt::Some(text, kind) => line.and(text, style_of(kind).unwrap_or(plain)),
        TokOpt::None(text) => line.and(text, plain),
    })
}

fn style_of(kind: &str) -> Option<Style> {
    match kind {
        "keyword" | "tag" | "heading" => Some(MAGENTA),
        "string" | "character" => Some(YELLOW),
        "digit" | "number" | "boolean" | "type" | "struct" => Some(CYAN),
        "function" | "macro" | "key" | "attribute" => Some(BLUE),
        "comment" => Some(FAINT),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::styled::render;

    #[test]
    fn colours_follow_the_file_and_never_change_the_text() {
        let diff = "--- a/x.py\n+++ b/x.py\n@@ -1,2 +1,2 @@\n # 日本語 é\n--- gone\n+def f(): return \"a\"\n";
        let lines = diff_lines(diff, &Layout::WHOLE);
        assert_eq!(render(&lines, false), diff);
        let coloured = render(&lines, true);
        for expected in ["\x1b[35mdef\x1b[0m", "\x1b[33m\"a\"\x1b[0m", "\x1b[31m--- gone\x1b[0m"] {
            assert!(coloured.contains(expected), "{coloured:?}");
        }
    }

    #[test]
    fn a_long_diff_says_how_much_is_left_out_and_cannot_drive_the_terminal() {
        let diff = "--- /dev/null\n+++ b/x\n@@ -0,0 +1,3 @@\n+\x1b[2J\n+b\n+c\n";
        let layout = Layout { margin: "| ", max_lines: 2, omits_names: true };
        let text = render(&diff_lines(diff, &layout), false);
        assert!(!text.contains('\x1b') && !text.contains("+++"), "{text}");
        assert!(text.ends_with("| … 2 more lines\n"), "{text}");
    }
}
