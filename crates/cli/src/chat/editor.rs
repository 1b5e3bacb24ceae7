//! The line editor between turns: history, several lines, paste, and completion with Tab.

use super::prompt::{ChatKeys, ChatPrompt, Pastes};
use super::tty;
use crate::slash::Entry;
use crate::terminal::has_colour;
use reedline::{
    ColumnarMenu, Completer, EditCommand, Emacs, FileBackedHistory, KeyCode, KeyModifiers,
    MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu, Signal, Span, Suggestion, ValidationResult,
    Validator, default_emacs_keybindings,
};
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use yoke_sys::{Folder, lock};
use yoke_text::printable;

const HISTORY: usize = 1000;
const MENU: &str = "completions";

pub struct Editor(Option<(Reedline, Pastes)>);

struct LineContinuation;

impl Validator for LineContinuation {
    fn validate(&self, line: &str) -> ValidationResult {
        if line.ends_with('\\') { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}

/// The commands that complete. The chat renews them, since their files can change.
pub type Commands = Arc<Mutex<Vec<Entry>>>;

struct WordCompleter(Commands);

impl Completer for WordCompleter {
    fn complete(&mut self, line: &str, end: usize) -> reedline::CompletionResult {
        let word = line[..end].rsplit(char::is_whitespace).next().unwrap_or_default();
        let commands = lock(&self.0);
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
            // A command is completed only at the start of the line.
            None if word.len() == end => {
                commands.iter().map(|entry| format!("/{}", printable(&entry.name))).collect()
            }
            None => Vec::new(),
        };
        names.retain(|name| name.starts_with(word));
        names.sort();
        let about = |value: &str| {
            let entry =
                commands.iter().find(|entry| value.strip_prefix('/') == Some(&entry.name))?;
            Some(printable(&entry.about).into_owned())
        };
        let suggest = |value: String| Suggestion {
            description: about(&value),
            append_whitespace: !value.ends_with('/'),
            value,
            span: Span::new(end - word.len(), end),
            ..Suggestion::default()
        };
        reedline::CompletionResult::fresh(Vec::from_iter(names.into_iter().map(suggest)))
    }
}

impl Editor {
    pub fn new(pastes: Pastes, commands: Commands) -> Self {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() || tty::is_dumb() {
            return Self(None);
        }
        let mut keys = default_emacs_keybindings();
        let newline = ReedlineEvent::Edit(vec![EditCommand::InsertNewline]);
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
        let toggle_plan = ReedlineEvent::ExecuteHostCommand("/plan".into());
        keys.add_binding(
            KeyModifiers::SHIFT,
            KeyCode::BackTab,
            ReedlineEvent::UntilFound(vec![ReedlineEvent::MenuPrevious, toggle_plan]),
        );
        let keys = ChatKeys { emacs: Emacs::new(keys), pastes: pastes.clone(), escaped_at: None };
        let editor = Reedline::create()
            .with_edit_mode(Box::new(keys))
            .with_validator(Box::new(LineContinuation))
            .with_completer(Box::new(WordCompleter(commands)))
            .with_quick_completions(true)
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(
                ColumnarMenu::default().with_name(MENU),
            )))
            .with_ansi_colors(has_colour(&io::stdout()))
            .use_bracketed_paste(true);
        // The history holds what the user typed, so it goes in the private folder of transcripts.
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

    /// Reads the user's next message, starting from the text `typed`. Returns `None` if the user
    /// quits or `should_exit` returns true.
    pub fn read(&mut self, typed: String, should_exit: impl Fn() -> bool) -> Option<String> {
        let saved =
            if self.0.is_some() { rustix::termios::tcgetattr(io::stdin()).ok() } else { None };
        let mut editor = Self(self.0.take());
        let edit = move || {
            let line = editor.edit(typed);
            (editor, line)
        };
        let Some((editor, line)) = tty::wait_for(edit, should_exit) else {
            if let Some(saved) = &saved {
                tty::restore(saved);
            }
            return None;
        };
        *self = editor;
        line
    }

    fn edit(&mut self, typed: String) -> Option<String> {
        if let Some((editor, pastes)) = &mut self.0 {
            editor.run_edit_commands(&[EditCommand::InsertString(pastes.shorten(typed))]);
            match editor.read_line(&ChatPrompt) {
                Ok(Signal::Success(text)) => {
                    let _ = editor.sync_history();
                    return Some(text.replace("\\\n", "\n"));
                }
                // The editor keeps what was typed, and draws it again under the command's reply.
                Ok(Signal::HostCommand(command)) => {
                    let _ = rustix::io::write(io::stdout(), b"\r\x1b[J");
                    return Some(command);
                }
                Ok(Signal::CtrlD) => return None,
                Ok(_) => return Some(String::new()),
                // Some terminals never report the cursor position, so fall back to plain lines.
                Err(_) => self.0 = None,
            }
        }
        if io::stdin().is_terminal() {
            crate::terminal::print("> ").ok()?;
        }
        let mut text = tty::plain_line()?;
        while text.ends_with('\\')
            && let Some(more) = tty::plain_line()
        {
            text = format!("{}\n{more}", &text[..text.len() - 1]);
        }
        Some(text)
    }
}
