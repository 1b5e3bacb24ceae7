//! How the editor looks: its prompt, and the placeholders that stand for long pastes.

use crate::slash;
use crossterm::event::{Event, KeyCode};
use reedline::{
    EditCommand, EditMode, Emacs, Prompt, PromptEditMode, PromptHistorySearch,
    PromptHistorySearchStatus, ReedlineEvent, ReedlineRawEvent,
};
use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use yoke_text::digest;

const DOUBLE_PRESS: Duration = Duration::from_secs(1);
const MAX_PASTED_LINES: usize = 5;
const MAX_PASTED_BYTES: usize = 500;

pub struct ChatPrompt;

impl Prompt for ChatPrompt {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        let is_missing = matches!(search.status, PromptHistorySearchStatus::Failing);
        format!("({}: {}) ", if is_missing { "not found" } else { "search" }, search.term).into()
    }
}

/// Each placeholder with the text it replaces. Long pastes are replaced because the editor erases
/// the screen when its text is as tall as the window. A paste that could be taken for a command or
/// an `@file` is replaced too, since only what was typed may have such a meaning.
#[derive(Clone, Default)]
pub struct Pastes(Arc<Mutex<Vec<(String, String)>>>);

impl Pastes {
    /// What stands for pasted text in the line.
    pub fn take_in(&self, text: String) -> String {
        let start = text.trim_start();
        let has_meaning = start.starts_with('!')
            || slash::split(start).is_some()
            || text.split_whitespace().any(|word| word.starts_with('@'));
        if has_meaning { self.replace(text) } else { self.shorten(text) }
    }

    /// The text itself, or a placeholder if it is long.
    pub fn shorten(&self, text: String) -> String {
        if text.lines().count() <= MAX_PASTED_LINES && text.len() <= MAX_PASTED_BYTES {
            return text;
        }
        self.replace(text)
    }

    fn replace(&self, text: String) -> String {
        // The id is a digest, as a counter could match a placeholder in an earlier chat's history.
        let placeholder =
            format!("[paste {}: {} characters]", &digest(&text)[..4], text.chars().count());
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((placeholder.clone(), text));
        placeholder
    }

    pub fn expand(&self, line: String) -> String {
        let pastes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pastes
            .iter()
            .rev()
            .fold(line, |line, (placeholder, text)| line.replace(placeholder.as_str(), text))
    }
}

/// Emacs keys, with placeholders for pastes, and Esc Esc for `/rewind`.
pub struct ChatKeys {
    pub emacs: Emacs,
    pub pastes: Pastes,
    /// When Esc was pressed, if that was the last key.
    pub escaped_at: Option<Instant>,
}

impl EditMode for ChatKeys {
    fn parse_event(&mut self, event: ReedlineRawEvent) -> ReedlineEvent {
        let raw = Event::from(event);
        let was_just_escaped = self.escaped_at.take().is_some_and(|at| at.elapsed() < DOUBLE_PRESS);
        if raw.as_key_event().is_some_and(|key| key.code == KeyCode::Esc) {
            if was_just_escaped {
                return ReedlineEvent::ExecuteHostCommand("/rewind".into());
            }
            self.escaped_at = Some(Instant::now());
        }
        let Ok(event) = ReedlineRawEvent::try_from(raw) else { return ReedlineEvent::None };
        let mut event = self.emacs.parse_event(event);
        if let ReedlineEvent::Edit(edits) = &mut event
            && let [EditCommand::InsertString(text)] = &mut edits[..]
        {
            *text = self.pastes.take_in(std::mem::take(text));
        }
        event
    }

    fn edit_mode(&self) -> PromptEditMode {
        self.emacs.edit_mode()
    }
}
