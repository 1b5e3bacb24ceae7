//! The text of a command, with its placeholders for arguments and for the output of shell commands.

use regex::{Captures, Regex};
use std::sync::LazyLock;
use yoke_text::shell_quoted;

/// `` !`COMMAND` `` at the start of a word, or a block that is fenced with `` ```! ``.
static SHELL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^```!\s*\n((?s:.*?))\n```|(^|[\s("':=])!`([^`\n]+)`"#).expect("it is valid")
});
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(ARGUMENTS\[[0-9]+\]|ARGUMENTS|@|[0-9]+|[A-Z][A-Z0-9_]*)").expect("it is valid")
});

enum Piece<'a> {
    Text(&'a str),
    Shell(&'a str),
}

pub struct Template<'a>(Vec<Piece<'a>>);

impl<'a> Template<'a> {
    pub fn parse(body: &'a str) -> Self {
        let mut pieces = Vec::new();
        let mut done = 0;
        for found in SHELL.captures_iter(body) {
            let whole = found.get_match();
            let start = found.get(2).map_or(whole.start(), |before| before.end());
            pieces.push(Piece::Text(&body[done..start]));
            pieces
                .extend(found.get(1).or(found.get(3)).map(|source| Piece::Shell(source.as_str())));
            done = whole.end();
        }
        pieces.push(Piece::Text(&body[done..]));
        Self(pieces)
    }

    pub fn commands(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Shell(source) => Some(*source),
            Piece::Text(_) => None,
        })
    }

    /// Fills in every placeholder in one pass, so that no argument or output is read as one. If
    /// none took the arguments, they are added at the end.
    pub fn fill_in(&self, typed: &str, run: impl Fn(&str) -> String) -> String {
        let arguments = Arguments::new(typed, self.counts_from_zero());
        let mut text = String::new();
        let mut are_taken = false;
        for piece in &self.0 {
            match piece {
                Piece::Text(words) => {
                    text += &PLACEHOLDER.replace_all(words, |found: &Captures<'_>| {
                        let value = arguments.value_of(&found[1]);
                        are_taken |= value.is_some();
                        value.unwrap_or(&found[0]).to_string()
                    });
                }
                Piece::Shell(source) => text += &run(&arguments.before(source)),
            }
        }
        if !are_taken && !typed.is_empty() {
            text += &format!("\n\nARGUMENTS: {typed}");
        }
        text
    }

    /// Claude Code now counts from `$0`. It once counted from `$1`, as pi, codex and opencode do, so
    /// only a text that has a `$0` is read in the new way. A price such as $0.50 is none.
    fn counts_from_zero(&self) -> bool {
        let is_zero = |after: &str| {
            !after.trim_start_matches(['.', ',']).starts_with(|c: char| c.is_ascii_digit())
        };
        self.0.iter().any(
            |piece| matches!(piece, Piece::Text(words) if words.split("$0").skip(1).any(is_zero)),
        )
    }
}

struct Arguments<'a> {
    typed: &'a str,
    words: Vec<String>,
    /// The number of the first word.
    first: usize,
}

impl<'a> Arguments<'a> {
    fn new(typed: &'a str, counts_from_zero: bool) -> Self {
        // A shell would take `#12` for a comment, and refuse the apostrophe in `don't`.
        let words = if typed.contains('#') { None } else { shlex::split(typed) };
        let words = words.unwrap_or_else(|| typed.split_whitespace().map(String::from).collect());
        Self { typed, words, first: usize::from(!counts_from_zero) }
    }

    /// Nothing, for what is no placeholder or has no argument: that stays as it is written.
    fn value_of(&self, name: &str) -> Option<&str> {
        if name == "ARGUMENTS" || name == "@" {
            return Some(self.typed);
        }
        if let Some(index) = name.strip_prefix("ARGUMENTS[") {
            let index: usize = index.trim_end_matches(']').parse().ok()?;
            return Some(self.words.get(index).map_or("", String::as_str));
        }
        match name.parse::<usize>() {
            Ok(number) => self.words.get(number.checked_sub(self.first)?).map(String::as_str),
            // codex's prompts take `NAME=value`.
            Err(_) => self.words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('=')),
        }
    }

    /// A shell command, after a line that gives it the arguments as variables, never as code.
    fn before(&self, source: &str) -> String {
        if !source.contains('$') {
            return source.into();
        }
        let words: Vec<String> = self.words.iter().map(|word| shell_quoted(word)).collect();
        let source = PLACEHOLDER.replace_all(source, |found: &Captures<'_>| {
            let index = found[1].strip_prefix("ARGUMENTS[").map(|rest| rest.trim_end_matches(']'));
            match index.unwrap_or(&found[1]).parse::<u8>() {
                Ok(number) if index.is_some() || self.first == 0 => {
                    format!("${{{}}}", usize::from(number) + 1)
                }
                _ => found[0].into(),
            }
        });
        format!("ARGUMENTS={}; set -- {}\n{source}", shell_quoted(self.typed), words.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_filled_in_as_each_program_counts_them() {
        let cases = [
            ("Fix $ARGUMENTS.", "a b", "Fix a b."),
            ("Fix $@.", "", "Fix ."),
            ("$1 then $2", "a \"b c\"", "a then b c"),
            ("$0 then $1", "a b", "a then b"),
            ("$ARGUMENTS[1]|$ARGUMENTS[5]", "a b", "b|"),
            ("$1 costs $0.50 or $100", "tea", "tea costs $0.50 or $100"),
            ("Open $FILE in $HOME", "FILE=a.rs", "Open a.rs in $HOME"),
            ("Wrap up.", "by noon", "Wrap up.\n\nARGUMENTS: by noon"),
            ("Close $1", "#12 don't", "Close #12"),
            ("$1 $2", "$2 !`x`", "$2 !`x`"),
        ];
        for (body, typed, expected) in cases {
            assert_eq!(Template::parse(body).fill_in(typed, |_| unreachable!()), expected);
        }
    }

    #[test]
    fn only_a_marked_command_runs() {
        let body = "State: !`git status`\nUse `vec!` and `a!`.\n```!\nls\npwd\n```\n!`date`";
        let template = Template::parse(body);
        assert_eq!(Vec::from_iter(template.commands()), ["git status", "ls\npwd", "date"]);
        assert_eq!(
            template.fill_in("", |_| "$1".into()),
            "State: $1\nUse `vec!` and `a!`.\n$1\n$1"
        );
    }

    #[test]
    fn an_argument_reaches_a_shell_as_text() {
        let run = |source: &str| {
            let output = std::process::Command::new("sh").args(["-c", source]).output().unwrap();
            String::from_utf8(output.stdout).unwrap()
        };
        let typed = "x'; echo out; '$(echo in)";
        let text = Template::parse("!`printf %s \"$ARGUMENTS\"` $ARGUMENTS").fill_in(typed, run);
        assert_eq!(text, format!("{typed} {typed}"));
        assert_eq!(Template::parse("$0 !`printf %s $1`").fill_in("a b", run), "a b");
    }
}
