//! The line editor between turns: history, several lines, paste, and completion with Tab.

use super::commands::COMMANDS;
use super::prompt::{Angle, Pastes, Typing};
use crate::terminal::has_colour;
use reedline::{
    ColumnarMenu, Completer, EditCommand, Emacs, FileBackedHistory, KeyCode, KeyModifiers,
    MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu, Signal, Span, Suggestion, ValidationResult,
    Validator, default_emacs_keybindings,
};
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use yoke_agent::transcript::Interrupt;
use yoke_agent::transcript::support::{Folder, env, printable};

const HISTORY: usize = 1000;
const MENU: &str = "completions";

pub struct Editor(Option<(Reedline, Pastes)>);

pub fn is_dumb() -> bool {
    env("TERM").is_some_and(|term| term == "dumb")
}

/// One line from a pipe or a terminal that cannot be edited on.
pub fn plain_line() -> Option<String> {
    let mut line = Vec::new();
    io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut line)
        .ok()
        .filter(|&read| read > 0)?;
    Some(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).into())
}

struct Backslash;

impl Validator for Backslash {
    fn validate(&self, line: &str) -> ValidationResult {
        if line.ends_with('\\') { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}

struct Words;

impl Completer for Words {
    fn complete(&mut self, line: &str, end: usize) -> reedline::CompletionResult {
        let word = line[..end].rsplit(char::is_whitespace).next().unwrap_or_default();
        let mut names: Vec<String> = match word.strip_prefix('@') {
            Some(path) => {
                let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
                let entries = std::fs::read_dir(if folder.is_empty() { "." } else { folder })
                    .into_iter()
                    .flatten()
                    .flatten();
                entries
                    .map(|entry| {
                        format!(
                            "@{folder}{}{}",
                            printable(&entry.file_name().to_string_lossy()),
                            if entry.path().is_dir() { "/" } else { "" }
                        )
                    })
                    .collect()
            }
            None => COMMANDS
                .iter()
                .filter(|_| word.len() == end)
                .filter_map(|(usage, _)| Some(usage.split(' ').next()?.into()))
                .collect(),
        };
        names.retain(|name| name.starts_with(word));
        names.sort();
        let suggest = |value: String| Suggestion {
            append_whitespace: !value.ends_with('/'),
            value,
            span: Span::new(end - word.len(), end),
            ..Suggestion::default()
        };
        reedline::CompletionResult::fresh(Vec::from_iter(names.into_iter().map(suggest)))
    }
}

impl Editor {
    pub fn new() -> Self {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() || is_dumb() {
            return Self(None);
        }
        let (mut keys, newline) =
            (default_emacs_keybindings(), ReedlineEvent::Edit(vec![EditCommand::InsertNewline]));
        keys.add_binding(KeyModifiers::ALT, KeyCode::Enter, newline.clone());
        keys.add_binding(KeyModifiers::SHIFT, KeyCode::Enter, newline);
        keys.add_binding(
            KeyModifiers::NONE,
            KeyCode::Tab,
            ReedlineEvent::UntilFound(vec![
                ReedlineEvent::Menu(MENU.into()),
                ReedlineEvent::MenuNext,
            ]),
        );
        let pastes = Pastes::default();
        let editor = Reedline::create()
            .with_edit_mode(Box::new(Typing(Emacs::new(keys), pastes.clone())))
            .with_validator(Box::new(Backslash))
            .with_completer(Box::new(Words))
            .with_quick_completions(true)
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(
                ColumnarMenu::default().with_name(MENU),
            )))
            .with_ansi_colors(has_colour(&io::stdout()))
            .use_bracketed_paste(true);
        // The folder of transcripts is private, and so must be what was typed.
        let file = crate::conversations::new_path().map_or_else(
            |_| Folder::State.path().join("history"),
            |path| path.with_file_name("history"),
        );
        let editor = match FileBackedHistory::with_file(HISTORY, file) {
            Ok(history) => editor.with_history(Box::new(history)),
            Err(_) => editor,
        };
        Self(Some((editor, pastes)))
    }

    /// The user's next message, which starts as `typed`; nothing when they leave or it `must_end`.
    /// A read cannot be cancelled, so it has a thread that can be left behind.
    pub fn read(&mut self, typed: String, must_end: impl Fn() -> bool) -> Option<String> {
        let saved = rustix::termios::tcgetattr(io::stdin()).ok().filter(|_| self.0.is_some());
        let (mut editor, (sender, done)) = (Self(self.0.take()), mpsc::channel());
        std::thread::spawn(move || {
            let line = editor.edit(typed);
            let _ = sender.send((editor, line));
        });
        loop {
            match done.recv_timeout(Interrupt::POLL) {
                Ok((editor, line)) => {
                    *self = editor;
                    return line;
                }
                Err(RecvTimeoutError::Timeout) if !must_end() => {}
                Err(_) => {
                    saved.iter().for_each(super::keys::restore);
                    return None;
                }
            }
        }
    }

    fn edit(&mut self, typed: String) -> Option<String> {
        if let Some((editor, pastes)) = &mut self.0 {
            editor.run_edit_commands(&[EditCommand::InsertString(pastes.shorten(typed))]);
            match editor.read_line(&Angle) {
                Ok(Signal::Success(text)) => {
                    let _ = editor.sync_history();
                    return Some(pastes.expand(text.replace("\\\n", "\n")));
                }
                Ok(Signal::CtrlD) => return None,
                Ok(_) => return Some(String::new()),
                // Some terminals never say where their cursor is.
                Err(_) => self.0 = None,
            }
        }
        if io::stdin().is_terminal() {
            crate::terminal::print("> ").ok()?;
        }
        let mut text = plain_line()?;
        while text.ends_with('\\')
            && let Some(more) = plain_line()
        {
            text = format!("{}\n{more}", &text[..text.len() - 1]);
        }
        Some(text)
    }
}
