//! What is tried in place of a call that has a wrong or made-up value, or that was made already.

use super::Chooser;
use crate::guide::check::Objection;
use crate::guide::grounding::{Known, has_word, is_composed};
use crate::guide::notation::{Action, result_line};
use crate::guide::offers::Offer;
use crate::guide::records::as_text;
use crate::guide::referents::Referent;
use crate::guide::scratchpad::CALL;
use crate::guide::situation::Fact;
use crate::guide::vet::Verdict;
use crate::guide::{closer, comparison, leads, referents, suppliers};
use serde_json::{Map, Value};
use yoke_transcript::{Result, ToolSpec};

const FIX_TOKENS: usize = 32;

impl Chooser<'_> {
    /// Judges a call, or the one that takes its place. Only one that is needed is written anew.
    pub(super) fn verdict_after_mending(
        &mut self,
        tool: &ToolSpec,
        call: &mut Action,
        is_needed: bool,
    ) -> Result<Verdict> {
        let mut verdict = self.verdict(tool, call)?;
        if matches!(verdict, Verdict::Futile | Verdict::Invented(_))
            && (is_needed || self.vetter.failure_of(tool).is_some())
            && let Some(other) = self.rewrite(tool, call, &verdict)?
        {
            *call = other;
            verdict = self.verdict(tool, call)?;
        }
        if let Some(other) = self.amend(tool, &verdict)? {
            *call = other;
            verdict = self.verdict(tool, call)?;
        }
        Ok(verdict)
    }

    /// The last call again, if its error has given the right name for the value that it refused.
    pub(super) fn with_synonym(&mut self) -> Result<Option<Action>> {
        let mut tools = self.situation.request.tools.iter();
        let failed = tools.find_map(|tool| Some((tool, self.vetter.failure_of(tool)?)));
        if let Some((tool, failure)) = failed
            && let Some(held) = Offer::of(failure).and_then(|offer| offer.with_synonym(tool))
            && let Some(mut call) = self.write(&self.draft.and(CALL), &held)?
            && matches!(self.verdict(tool, &mut call)?, Verdict::Look | Verdict::Change)
        {
            return Ok(Some(call));
        }
        Ok(None)
    }

    /// A look that should give the value for a tool's parameter.
    pub(super) fn look_up(&mut self, tool: &ToolSpec, parameter: &str) -> Result<Option<Action>> {
        let suppliers = suppliers::looks_for(self.situation, tool, parameter);
        let tries = if self.may_explore() { self.guidance.tries } else { 0 };
        for supplier in suppliers.into_iter().take(tries) {
            if let Some(look) = self.sound_look(supplier)? {
                return Ok(Some(look));
            }
        }
        Ok(None)
    }

    /// A look that should tell whether the claim holds on which a change depends.
    pub(super) fn look_into(&mut self, change: &Action, claim: &str) -> Result<Option<Action>> {
        let tool = leads::look_for_claim(self.situation, change, claim);
        tool.filter(|_| self.may_explore()).map_or(Ok(None), |tool| self.sound_look(tool))
    }

    fn sound_look(&mut self, tool: &ToolSpec) -> Result<Option<Action>> {
        let Some(mut look) = self.write(&self.draft.and(CALL), tool)? else { return Ok(None) };
        Ok((self.verdict(tool, &mut look)? == Verdict::Look).then_some(look))
    }

    /// A better look than one whose value is made up, or whose tool has only failed: one at what the
    /// user has named, or else one with no argument. A value that a result has offered is no guess.
    pub(super) fn look_around(&mut self, tool: &ToolSpec, call: &Action) -> Result<Option<Action>> {
        if !self.situation.is_harmless(tool) || !self.may_explore() {
            return Ok(None);
        } else if let Some(search) = self.search_before(tool, call) {
            return Ok(Some(search));
        } else if let Some(held) = self.held_to_named(tool, call) {
            return self.write(&self.draft.and(CALL), &held);
        }
        let mut tries = self.situation.facts();
        tries.retain(|fact| fact.action.name == tool.name);
        let failure = tries.last().filter(|_| tries.iter().all(|fact| fact.failed));
        let is_corrected = |failure: &&Fact| {
            has_only_other_dates(&failure.action, call) || self.has_found_values(failure, call)
        };
        if failure.is_some_and(is_corrected) {
            return Ok(None);
        } else if (failure.is_some() || self.vetter.grounded(tool, call) == 0.0)
            && let Some(look) = closer::look_at_named(self.situation)
            && !self.situation.is_repeat(&look)
        {
            return Ok(Some(look));
        }
        // The model takes a search box for a query language, and finds nothing with it.
        let has_no_match = |fact: &&&Fact| {
            fact.action.arguments.keys().any(|name| is_composed(name))
                && tries.iter().all(|fact| fact.is_fruitless())
        };
        let Some(failure) = failure.or(tries.last().filter(has_no_match)) else { return Ok(None) };
        let mut refused = failure.action.arguments.iter();
        let is_same = refused.all(|(name, value)| call.arguments.get(name) == Some(value));
        let offered = Known::of(&self.situation.found());
        let is_guess = !is_same && offered.shares(tool, &call.arguments).any(|(_, p)| p == 0.0);
        let unfiltered = Action { name: tool.name.clone(), arguments: Map::new() };
        if (is_same || is_guess)
            && leads::required(tool).next().is_none()
            && tries.iter().all(|fact| fact.action != unfiltered && !fact.asks_for_patience())
        {
            return Ok(Some(unfiltered));
        } else if !is_guess || !failure.failed {
            return Ok(None);
        }
        let start = self.draft.and(CALL);
        let mut looks = self.ranked(&start)?.into_iter().map(|(_, look)| look);
        match looks.find(|look| suppliers::is_free_look(self.situation, look)) {
            Some(look) => self.write(&start, look),
            None => Ok(None),
        }
    }

    /// Whether a call corrects a failed one with values that a result has, and the user has named.
    fn has_found_values(&self, failure: &Fact, call: &Action) -> bool {
        let (found, new) = (Known::of(&self.situation.found()), new_values(&failure.action, call));
        let is_meant = |value: &String| {
            has_word(&self.situation.question(), value)
                || referents::of(self.situation, call, value) == Referent::This
        };
        !new.is_empty() && new.iter().all(|value| found.has_identifier(value) && is_meant(value))
    }

    /// The change again, with the value that a check has found in place of a wrong one.
    fn amend(&mut self, tool: &ToolSpec, verdict: &Verdict) -> Result<Option<Action>> {
        match verdict {
            Verdict::Objection(Objection::WrongItem(name, meant)) => {
                match suppliers::held_to(tool, name, meant.clone()) {
                    Some(held) => self.write(&self.draft.and(CALL), &held),
                    None => Ok(None),
                }
            }
            Verdict::Misstated(name, value) => {
                self.write(&self.draft.and(&format!("The right {name} is{value}\n{CALL}")), tool)
            }
            Verdict::Missing(name) => self.in_another_form(tool, name),
            _ => Ok(None),
        }
    }

    /// The failed call again, if the model finds another way to write the same figures, as 1250 cents
    /// is for 12.50.
    fn in_another_form(&mut self, tool: &ToolSpec, name: &str) -> Result<Option<Action>> {
        let Some(failure) = self.vetter.failure_of(tool) else { return Ok(None) };
        let refused = failure.action.arguments.get(name).map(as_text).unwrap_or_default();
        if significant_digits(&refused).is_empty() {
            return Ok(None);
        }
        let error = result_line(&failure.result);
        let call = self.after_error(tool, &error, &format!("In the same way, {refused} is"))?;
        let has_same_figures = |call: &Action| {
            let written = call.arguments.get(name).map(as_text).unwrap_or_default();
            written != refused && significant_digits(&written) == significant_digits(&refused)
        };
        Ok(call.filter(has_same_figures))
    }

    /// The call that the model writes once it has reread an error, and finished this sentence.
    fn after_error(&mut self, tool: &ToolSpec, error: &str, start: &str) -> Result<Option<Action>> {
        let mut draft = self.draft.and(&format!("The error says: {error}\n{start}"));
        draft.reply += &(self.writer.line(&draft, FIX_TOKENS)? + "\n");
        self.write(&draft.and(CALL), tool)
    }

    /// Another call of the tool, in place of one that was made already or has a made-up id.
    fn rewrite(
        &mut self,
        tool: &ToolSpec,
        action: &Action,
        verdict: &Verdict,
    ) -> Result<Option<Action>> {
        if let Verdict::Invented(name) = verdict
            && let Some(word) = action.arguments.get(name).and_then(|value| value.as_str())
            && let Some(held) = suppliers::with_meant_values(self.situation, tool, name, word)
        {
            return self.write(&self.draft.and(CALL), &held);
        }
        let facts = self.situation.facts();
        if let Some(failure) = facts.last().filter(|last| last.failed && last.action == *action) {
            if let Some(held) = Offer::of(failure).and_then(|offer| offer.with_any(tool)) {
                return self.write(&self.draft.and(CALL), &held);
            }
            return self.after_error(
                tool,
                &result_line(&failure.result),
                "So the corrected value is",
            );
        }
        let may_look = self.situation.is_harmless(tool) && self.may_explore();
        match leads::with_unused_values(self.situation, tool, action) {
            Some(held) if may_look && !self.is_satisfied()? => {
                self.write(&self.draft.and(CALL), &held)
            }
            _ => Ok(None),
        }
    }
}

/// Whether a call corrects another in its dates alone, as for a range that was too long.
fn has_only_other_dates(refused: &Action, call: &Action) -> bool {
    let changed = new_values(refused, call);
    !changed.is_empty() && changed.iter().all(|value| !comparison::dates(value).is_empty())
}

fn new_values(refused: &Action, call: &Action) -> Vec<String> {
    let is_new = |(name, value): &(&String, &Value)| refused.arguments.get(*name) != Some(value);
    call.arguments.iter().filter(is_new).map(|(_, new)| as_text(new)).collect()
}

fn significant_digits(text: &str) -> String {
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').into()
}
