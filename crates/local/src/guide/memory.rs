//! The model's answers in this turn. The checks of each call start with the same questions.

use super::notation::Action;
use super::writer::{Draft, Writer};
use std::collections::HashMap;
use yoke_text::digest;
use yoke_transcript::{Result, ToolSpec};

/// Answers by the digest of their question.
#[derive(Default)]
pub struct Memory {
    odds: HashMap<String, Vec<f32>>,
    texts: HashMap<String, String>,
}

impl Memory {
    /// A model that is asked only what this memory lacks.
    pub fn before<'a>(&'a mut self, model: &'a mut dyn Writer) -> impl Writer + 'a {
        Recalling { memory: self, model }
    }
}

struct Recalling<'a> {
    memory: &'a mut Memory,
    model: &'a mut dyn Writer,
}

fn key(draft: &Draft, details: impl std::fmt::Debug) -> String {
    let texts = Vec::from_iter(draft.messages.iter().map(|message| message.text()));
    digest(format!("{:?}", (texts, &draft.thinking, &draft.reply, details)))
}

impl Writer for Recalling<'_> {
    fn odds(&mut self, draft: &Draft, endings: &[String]) -> Result<Vec<f32>> {
        let key = key(draft, endings);
        if let Some(odds) = self.memory.odds.get(&key) {
            return Ok(odds.clone());
        }
        let odds = self.model.odds(draft, endings)?;
        self.memory.odds.insert(key, odds.clone());
        Ok(odds)
    }

    fn until(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<String> {
        let key = key(draft, (stops, limit));
        if let Some(text) = self.memory.texts.get(&key) {
            return Ok(text.clone());
        }
        let text = self.model.until(draft, stops, limit)?;
        // A step that has spent its tokens gets nothing, and the next step has new ones.
        if !text.is_empty() {
            self.memory.texts.insert(key, text.clone());
        }
        Ok(text)
    }

    fn block(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<Option<String>> {
        let key = key(draft, ("block", stops, limit));
        if let Some(text) = self.memory.texts.get(&key) {
            return Ok(Some(text.clone()));
        }
        let text = self.model.block(draft, stops, limit)?;
        self.memory.texts.extend(text.clone().map(|text| (key, text)));
        Ok(text)
    }

    fn call(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
        self.model.call(draft, tool)
    }

    fn room_to_think(&self) -> usize {
        self.model.room_to_think()
    }
}
