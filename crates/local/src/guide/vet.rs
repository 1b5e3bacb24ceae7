//! Judging one call that the model has written.

use super::check::{Checker, Objection};
use super::grounding::{Known, is_composed, is_identifier};
use super::notation::Action;
use super::situation::Situation;
use super::writer::Writer;
use crate::guidance::Guidance;
use serde_json::Value;
use yoke_transcript::{Result, ToolSpec};

/// A value with less of it in the conversation than this may have been made up.
const COPIED: f32 = 0.5;
const LIKELY_LOOKS: f32 = 0.55;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Look,
    Change,
    /// It was made already, or is a mere guess.
    Futile,
    /// This parameter is an id that nobody has given.
    Invented(String),
    /// Nothing settles the value of this parameter.
    Missing(String),
    Objection(Objection),
}

pub struct Vetter<'a> {
    guidance: &'a Guidance,
    situation: &'a Situation<'a>,
    checker: Checker<'a>,
    /// All that was said and found, and what was only found.
    known: Known,
    found: Known,
}

impl<'a> Vetter<'a> {
    pub fn new(guidance: &'a Guidance, situation: &'a Situation<'a>) -> Self {
        let found = situation.found();
        Self {
            guidance,
            situation,
            checker: Checker { examples: &guidance.check_examples, situation },
            known: Known::of(&(situation.said() + &found)),
            found: Known::of(&found),
        }
    }

    /// Drops the optional arguments that nobody asked for. A later call of a tool keeps them, since
    /// they are how it corrects an error or turns a page.
    pub fn prune(&self, tool: &ToolSpec, action: &mut Action) {
        let is_first = self.situation.facts().iter().all(|fact| fact.action.name != tool.name);
        if self.guidance.grounding && is_first {
            self.known.prune(tool, &mut action.arguments);
        }
    }

    /// How much of the call's least grounded argument is in the conversation, from 0 to 1.
    pub fn grounded(&self, tool: &ToolSpec, action: &Action) -> f32 {
        self.known.shares(tool, &action.arguments).map(|(_, share)| share).fold(1.0, f32::min)
    }

    /// From 0 to 1.5: whether the arguments were copied, and the request shares words with a tool.
    pub fn support(&self, tool: &ToolSpec, action: &Action) -> f32 {
        let topics =
            self.situation.request.tools.iter().map(|tool| self.known.share_of_topic(tool));
        self.grounded(tool, action) / 2.0 + (2.0 * topics.fold(0.0, f32::max)).min(1.0)
    }

    pub fn verdict(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<Verdict> {
        if self.situation.is_repeat(action) {
            return Ok(Verdict::Futile);
        }
        if self.guidance.grounding
            && let Some((name, _)) =
                action.arguments.iter().find(|(name, value)| self.is_invented(name, value))
        {
            return Ok(Verdict::Invented(name.clone()));
        }
        if self.guidance.grounding
            && let Some(name) = self.baseless_number(tool, action)
        {
            return Ok(Verdict::Invented(name.into()));
        }
        if !self.guidance.check {
            return Ok(if self.situation.is_harmless(tool) {
                Verdict::Look
            } else {
                Verdict::Change
            });
        }
        // Where no effect is declared at all, every look has to pass this way.
        let has_declared = !self.situation.request.harmless_tools.is_empty();
        let least_for_look = if has_declared { self.guidance.looks_above } else { LIKELY_LOOKS };
        let only_looks = self.situation.is_harmless(tool)
            || self.checker.only_looks(writer, tool, action)? > least_for_look;
        if !only_looks && let Some(objection) = self.checker.objection(writer, action)? {
            return Ok(Verdict::Objection(objection));
        }
        // A look with a wrong value costs little, and a correction often has a value of a new form.
        let is_correction = self
            .situation
            .facts()
            .last()
            .is_some_and(|last| last.failed && last.action.name == tool.name);
        let (copied, given) = if only_looks { (f32::EPSILON, 0.2) } else { (COPIED, 0.5) };
        for (name, share) in self.known.shares(tool, &action.arguments) {
            let is_doubtful =
                share < copied && !is_composed(name) && !(only_looks && is_correction);
            if self.guidance.grounding
                && is_doubtful
                && self.checker.is_given(writer, name)? < given
            {
                return Ok(Verdict::Missing(name.into()));
            }
        }
        Ok(if only_looks { Verdict::Look } else { Verdict::Change })
    }

    /// Whether the user has asked for a change, and none has been made or tried.
    pub fn awaits_change(&self, writer: &mut dyn Writer) -> Result<bool> {
        let can_change =
            self.situation.request.tools.iter().any(|tool| !self.situation.is_harmless(tool));
        let has_tried = self.situation.facts().iter().any(|fact| !fact.is_harmless);
        Ok(can_change
            && !has_tried
            && (!self.guidance.check || self.checker.wants_action(writer)?))
    }

    /// A number in a first look, before any figure has come up. Another look may yet supply it.
    fn baseless_number<'t>(&self, tool: &'t ToolSpec, action: &Action) -> Option<&'t str> {
        let has_other_look =
            self.situation.is_harmless(tool) && self.situation.request.harmless_tools.len() > 1;
        if !has_other_look || !self.situation.facts().is_empty() || self.known.has_numbers() {
            return None;
        }
        // 0 and 1 are where a list starts.
        let is_baseless =
            |name: &&str| action.arguments[*name].as_f64().is_some_and(|number| number.abs() > 1.0);
        self.known.shares(tool, &action.arguments).map(|(name, _)| name).find(is_baseless)
    }

    fn is_invented(&self, name: &str, value: &Value) -> bool {
        let text = match value {
            Value::Array(items) => return items.iter().any(|item| self.is_invented(name, item)),
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return false,
        };
        if !is_identifier(name, &text) {
            return false;
        }
        // The user's word for a thing is seldom its id, so a look comes first if there can be one.
        let is_word = !text.contains(|c: char| c.is_ascii_digit() || c == '@');
        let can_look =
            self.situation.facts().is_empty() && !self.situation.request.harmless_tools.is_empty();
        !(if is_word && can_look { &self.found } else { &self.known }).has_identifier(&text)
    }
}
