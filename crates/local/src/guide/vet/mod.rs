//! Judging one call that the model has written.

mod arguments;
mod assumptions;
mod corrections;
mod invention;
pub mod leftovers;
mod mending;
mod mix_ups;
mod options;
mod planned;
mod replies;

use super::check::{Checker, Objection};
use super::effects::{self, LIKELY_LOOKS, SURELY_LOOKS};
use super::files;
use super::filters;
use super::grounding::Known;
use super::notation::Action;
use super::paging;
use super::reason::Reasoner;
use super::shifts;
use super::situation::{Fact, Situation};
use super::writer::Writer;
use crate::guidance::Guidance;
use yoke_transcript::{Result, ToolSpec};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Look,
    Change,
    /// It was made already, or is a mere guess.
    Futile,
    /// The value of this parameter has to be looked up.
    Invented(String),
    /// Nothing settles the value of this parameter.
    Missing(String),
    /// Asked for this parameter alone, the model states this other value.
    Misstated(String, String),
    Objection(Objection),
}

pub struct Vetter<'a> {
    guidance: &'a Guidance,
    situation: &'a Situation<'a>,
    checker: Checker<'a>,
    reasoner: Reasoner<'a>,
    /// All that was said and found, and each of the two alone.
    known: Known,
    said: Known,
    found: Known,
}

impl<'a> Vetter<'a> {
    pub fn new(guidance: &'a Guidance, situation: &'a Situation<'a>) -> Self {
        let (said, found) = (situation.said(), situation.found());
        let reasoner = Reasoner { examples: &guidance.reason_examples, situation };
        Self {
            guidance,
            situation,
            checker: Checker { guidance, situation, reasoner },
            reasoner,
            known: Known::of(&format!("{said}{found}{}", shifts::outcomes(situation))),
            said: Known::of(&said),
            found: Known::of(&found),
        }
    }

    /// Mends ids and years, and drops the optional arguments that nobody asked for. A call that corrects an
    /// error or turns a page keeps them.
    pub fn prune(&self, tool: &ToolSpec, action: &mut Action) {
        if !self.guidance.grounding {
            return;
        }
        let last = self.situation.facts().into_iter().rfind(|fact| fact.action.name == tool.name);
        let may_add = |last: &Fact| {
            last.failed || !last.is_harmless || paging::is_same_list(&last.action, action)
        };
        if !last.is_some_and(may_add) {
            self.drop_unasked(tool, action);
        }
        if self.situation.is_harmless(tool) {
            paging::start_at_first_page(self.situation, tool, action);
            self.drop_todays_date(tool, action);
            filters::drop_wrong(self.situation, &self.said, tool, action);
        } else {
            self.take_said_choice(tool, action);
            shifts::apply(self.situation, action);
        }
        self.keep_accepted(tool, action);
        self.take_lower_case(tool, action);
        self.trim_ids(action);
        self.take_found_case(action);
        self.take_given_year(action);
        self.take_same_day(action);
        self.take_same_text(action);
    }

    /// How much of the call's least grounded argument is in the conversation, from 0 to 1.
    pub fn grounded(&self, tool: &ToolSpec, action: &Action) -> f32 {
        self.known.shares(tool, &action.arguments).map(|(_, share)| share).fold(1.0, f32::min)
    }

    /// Whether a tool needs no argument, and shares no word with what the user has said.
    pub fn is_unrelated(&self, tool: &ToolSpec) -> bool {
        !tool.parameters().any(|(name, _)| tool.requires(name))
            && self.said.share_of_topic(tool) == 0.0
    }

    /// From 0 to 1.5: whether the arguments were copied, and the request shares words with a tool.
    pub fn support(&self, tool: &ToolSpec, action: &Action) -> f32 {
        let topics =
            self.situation.request.tools.iter().map(|tool| self.known.share_of_topic(tool));
        self.grounded(tool, action) / 2.0 + (2.0 * topics.fold(0.0, f32::max)).min(1.0)
    }

    /// Judges a call. A number or an item in a change is replaced if the model, asked for it alone,
    /// arrives at another.
    pub fn verdict(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &mut Action,
    ) -> Result<Verdict> {
        if self.situation.is_repeat(action) || self.file_to_revise(action).is_some() {
            return Ok(Verdict::Futile);
        } else if let Some(name) = self.invented(tool, action) {
            return Ok(Verdict::Invented(name));
        }
        let is_harmless = self.situation.is_harmless(tool);
        if !self.guidance.check {
            return Ok(if is_harmless { Verdict::Look } else { Verdict::Change });
        }
        self.take_given_date(writer, tool, action)?;
        if is_harmless || self.passes_for_look(writer, tool, action)? {
            return Ok(self.fault_of_look(writer, tool, action)?.unwrap_or(Verdict::Look));
        }
        self.take_named_items(writer, tool, action)?;
        if let Some(objection) = self.objection(writer, tool, action)? {
            return Ok(Verdict::Objection(objection));
        } else if let Some(fault) = self.fault_of_correction(writer, tool, action)? {
            return Ok(fault);
        } else if let Some(fault) = self.fault_of_change(writer, tool, action)? {
            return Ok(fault);
        }
        Ok(if self.situation.is_repeat(action) { Verdict::Futile } else { Verdict::Change })
    }

    /// The model rightly refuses a call with a wrong amount, so that is worked out and the call judged again.
    fn objection(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &mut Action,
    ) -> Result<Option<Objection>> {
        let objection = self.checker.objection(writer, action)?;
        let is_amount = |(name, value): (&String, &serde_json::Value)| {
            value.as_f64().is_some_and(|n| !self.said.has_number(n))
                && !self.numbers_a_thing(tool, name)
        };
        if !matches!(objection, Some(Objection::NotAsked | Objection::Doubtful))
            || !action.arguments.iter().any(is_amount)
            || !self.awaits_change(writer)?
        {
            return Ok(objection);
        }
        let mut mended = action.clone();
        if self.fault_of_change(writer, tool, &mut mended)?.is_some() || mended == *action {
            return Ok(objection);
        }
        *action = mended;
        self.checker.objection(writer, action)
    }

    pub fn first_sight(&self, writer: &mut dyn Writer) -> Result<Option<&'a str>> {
        self.checker.first_sight(writer)
    }

    /// The file that a call would change, if that is left to a revision.
    pub fn file_to_revise(&self, action: &Action) -> Option<&'a str> {
        files::to_revise(self.situation, action).filter(|_| self.guidance.revise)
    }

    pub fn objection_to_revision(
        &self,
        writer: &mut dyn Writer,
        change: &Action,
    ) -> Result<Option<Objection>> {
        if self.guidance.check {
            self.checker.objection_to_revision(writer, change)
        } else {
            Ok(None)
        }
    }

    /// Whether the model is sure enough that a call changes nothing, for it to go unchecked.
    fn passes_for_look(
        &self,
        writer: &mut dyn Writer,
        tool: &ToolSpec,
        action: &Action,
    ) -> Result<bool> {
        let request = self.situation.request;
        let least = if request.harmless_tools.is_empty() {
            // Where no effect is declared at all, every look has to pass this way.
            LIKELY_LOOKS
        } else if effects::runs_a_program(tool) {
            self.guidance.looks_above
        } else if request.undeclared_tools.contains(&tool.name) {
            // Unlike a shell, such a tool has one effect, and it could have been declared.
            self.guidance.looks_above.max(SURELY_LOOKS)
        } else {
            return Ok(false);
        };
        Ok(self.checker.only_looks(writer, tool, action)? > least)
    }

    /// Whether the user has asked for a change, and there is a tool that makes any.
    pub fn wants_change(&self, writer: &mut dyn Writer) -> Result<bool> {
        Ok(self.situation.changing_tools().next().is_some() && self.checker.wants_action(writer)?)
    }

    /// Whether the user has asked for a change, and none has been made or tried.
    pub fn awaits_change(&self, writer: &mut dyn Writer) -> Result<bool> {
        Ok(self.situation.changing_tools().next().is_some()
            && !self.situation.has_changed()
            && (!self.guidance.check || self.checker.wants_action(writer)?))
    }
}
