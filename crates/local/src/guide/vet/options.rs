//! Which of a call's optional arguments are kept.

use super::Vetter;
use crate::guide::grounding::is_composed;
use crate::guide::notation::Action;
use crate::guide::paraphrases;
use crate::guide::writer::Writer;
use serde_json::Value;
use yoke_transcript::{Result, ToolSpec};

/// Each question takes seconds.
const MAX_QUESTIONS: usize = 2;
const ASKED_FOR: f32 = 0.9;

impl Vetter<'_> {
    /// Drops those that code finds no word for.
    pub(super) fn drop_unasked(&self, tool: &ToolSpec, action: &mut Action) {
        let question = self.situation.question();
        action.arguments.retain(|name, value| {
            tool.requires(name)
                || self.known.asks_for(tool, name, value)
                || paraphrases::is_implied(&question, tool, name, value)
                || paraphrases::is_named_flag(&question, tool, name, value)
        });
    }

    /// Gives a pruned change back those of its `written` arguments that the model is sure the user has
    /// asked for, as "it's urgent" asks for a high priority. Without them it would be another change.
    pub fn restore_meant(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        written: &Action,
        change: &mut Action,
    ) -> Result<()> {
        if !self.guidance.check || self.situation.is_harmless(tool) {
            return Ok(());
        }
        let mut dropped = Vec::from_iter(&written.arguments);
        dropped.retain(|(name, value)| {
            !change.arguments.contains_key(*name) && self.may_be_meant(tool, name, value)
        });
        if dropped.is_empty() || self.invented(tool, change).is_some() {
            return Ok(());
        }
        for (name, value) in dropped.into_iter().take(MAX_QUESTIONS) {
            if self.reasoner.is_option_wanted(writer, tool, name, value)? > ASKED_FOR {
                change.arguments.insert(name.clone(), value.clone());
            }
        }
        Ok(())
    }

    /// Whether a value would make a difference, and is not plainly made up.
    fn may_be_meant(&self, tool: &ToolSpec, name: &str, value: &Value) -> bool {
        let default = &tool.input_schema["properties"][name]["default"];
        let is_off = *value == false && default.is_null();
        let is_plain = value.is_boolean() || value.is_number() || value.is_string();
        is_plain
            && !is_off
            && value != default
            && *value != ""
            && !is_composed(name)
            && !self.is_invented(tool, name, value)
            && !self.is_assumed_day(value)
    }
}
