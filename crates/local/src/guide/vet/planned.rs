//! A change that the model has thought out. It is mostly judged by code, since the model's quick
//! answers to the checks are worse than its thought.

use super::{Verdict, Vetter, leftovers};
use crate::guide::check::Objection;
use crate::guide::grounding::{is_composed, takes_id};
use crate::guide::notation::Action;
use crate::guide::records::as_text;
use crate::guide::writer::Writer;
use crate::guide::{conditions, excess, owners, paraphrases};
use serde_json::Value;
use yoke_transcript::{Result, ToolSpec};

impl Vetter<'_> {
    /// Mends ids and years, and drops the optional arguments that nobody asked for. A figure that the
    /// model may have worked out is kept.
    pub fn mended_planned(&self, writer: &mut dyn Writer, written: &Action) -> Result<Action> {
        let mut action = written.clone();
        let Some(tool) = self.situation.tool(&action.name) else { return Ok(action) };
        let mut worked_out = action.arguments.clone();
        worked_out.retain(|_, value| value.as_f64().is_some_and(|n| self.known.can_yield(n)));
        self.prune(tool, &mut action);
        action.arguments.extend(worked_out);
        self.restore_meant(writer, tool, written, &mut action)?;
        Ok(action)
    }

    pub fn fault_of_planned(&self, tool: &ToolSpec, action: &Action) -> Option<Verdict> {
        if self.situation.is_repeat(action) {
            Some(Verdict::Futile)
        } else if excess::is_left_to_user(self.situation, &tool.name)
            || excess::is_unasked_undoing(self.situation, action)
        {
            Some(Verdict::Objection(Objection::NotAsked))
        } else if !self.guidance.grounding {
            None
        } else if let Some(name) = self.wrong_id(tool, action) {
            Some(Verdict::Invented(name.into()))
        } else {
            self.assumed(tool, action).map(|name| Verdict::Missing(name.into()))
        }
    }

    /// Whether the model, asked apart from any result, is sure that the user wants only the `rival`
    /// tool, and not this call's.
    pub fn is_outvoted_by(
        &self,
        writer: &mut dyn Writer,
        action: &Action,
        rival: &str,
    ) -> Result<bool> {
        Ok(action.name != rival && self.checker.is_outvoted_by(writer, action, rival)?)
    }

    /// A parameter whose value is made up, or is another person's id or an earlier errand's.
    fn wrong_id<'a>(&self, tool: &ToolSpec, action: &'a Action) -> Option<&'a str> {
        let is_wrong = |(name, value): &(&String, &Value)| {
            self.is_invented(tool, name, value)
                || (takes_id(tool, name)
                    && (owners::is_anothers(self.situation, action, &as_text(value))
                        || self.is_taken_blindly(name, &as_text(value))))
        };
        let name = action.arguments.iter().find(is_wrong).map(|(name, _)| &name[..]);
        name.or_else(|| leftovers::from_earlier_errand(self.situation, action))
    }

    /// A parameter whose value follows from nothing that was said or found.
    fn assumed<'a>(&self, tool: &'a ToolSpec, action: &'a Action) -> Option<&'a str> {
        let is_amount_open = !self.said.has_numbers()
            && conditions::leaves_amount_open(&self.situation.question(), &tool.name);
        let is_assumed = |(name, share): &(&str, f32)| match &action.arguments[*name] {
            _ if is_composed(name) => false,
            value if value.is_number() => is_amount_open && !self.numbers_a_thing(tool, name),
            value if paraphrases::is_implied(&self.situation.question(), tool, name, value) => {
                false
            }
            value => *share == 0.0 || self.is_assumed_day(value),
        };
        let free = self.known.shares(tool, &action.arguments).find(is_assumed);
        free.map(|(name, _)| name).or_else(|| self.filler(action))
    }
}
