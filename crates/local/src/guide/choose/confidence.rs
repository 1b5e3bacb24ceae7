//! How sure the model is that a call is wanted, and that the results settle the request.

use super::{Chooser, PLAUSIBLE};
use crate::guidance::Guidance;
use crate::guide::conditions::{accepts_any, is_conditional};
use crate::guide::notation::Action;
use crate::guide::records::lists_in;
use crate::guide::scratchpad::{self, ANSWER, CALL};
use crate::guide::{files, orders, referents, suppliers};
use yoke_transcript::{Result, ToolSpec};

/// The least probability of a call, once a look has made up for the failures before it.
const ON_ITS_WAY: f32 = 0.6;
const SURE_OF_FIRST_CALL: f32 = 0.95;
/// How sure the model must be that the results settle the request.
const COMPLETE: f32 = 0.65;
/// The same before any change, for a plausible tool that has not been tried to be left out.
const SURELY_COMPLETE: f32 = 0.88;

impl Chooser<'_> {
    pub(super) fn odds_of_call(&mut self) -> Result<f32> {
        let odds = self.writer.prefers(&self.draft, CALL, ANSWER)?;
        Ok(if self.has_found_its_way() { odds.max(ON_ITS_WAY) } else { odds })
    }

    pub(super) fn least_for_call(&mut self) -> Result<f32> {
        let Guidance { call_above, again_above, revise, .. } = *self.guidance;
        if self.situation.facts().is_empty() {
            return Ok(call_above);
        }
        // With a file's text in sight, the model tends to show it changed, and not to save that.
        let is_pending = self.has_second_choice()
            || (revise && files::awaits_revision(self.situation) && self.awaits_change()?);
        Ok(if is_pending { again_above.min(PLAUSIBLE) } else { again_above })
    }

    /// Whether the one change so far has just failed, and the user has allowed another in its place. The
    /// model tends to report the error and stop.
    fn has_second_choice(&self) -> bool {
        let [change] = self.situation.changes()[..] else { return false };
        let is_last = self.situation.facts().last().is_some_and(|last| !last.is_harmless);
        let is_allowed = accepts_any(&self.situation.question())
            || self.situation.is_only_fallback(&change.action.name);
        is_last && change.failed && !change.was_denied() && is_allowed
    }

    /// Whether only the last call has found something, and that has a record which the user names.
    /// After failures, the model gives up even then.
    fn has_found_its_way(&self) -> bool {
        let (facts, question) = (self.situation.facts(), self.situation.question());
        let Some((last, earlier @ [_, ..])) = facts.split_last() else { return false };
        let talk = self.situation.shown_talk();
        last.is_harmless
            && self.skips.is_empty()
            && !is_conditional(&question)
            && earlier.iter().all(|fact| fact.is_fruitless())
            && lists_in(&last.result)
                .iter()
                .any(|list| !referents::named_in(list, &talk).is_empty())
    }

    /// After the examples, a model leans to a call even for what it knows, so a doubtful one is asked.
    pub(super) fn is_a_tool_needed(&mut self, p_call: f32) -> Result<bool> {
        let Guidance { call_above, fit_above, .. } = *self.guidance;
        if fit_above > 0.0
            && call_above > 0.0
            && files::needs::takes_only_words(self.situation, self.writer)?
        {
            return Ok(false);
        }
        let is_unasked = p_call > SURE_OF_FIRST_CALL || call_above == 0.0 || fit_above == 0.0;
        Ok(is_unasked || suppliers::is_on_record(self.situation) || self.tools_fit()? > fit_above)
    }

    /// How well the tools fit the request, from 0 to 1. The model seldom says outright that they do.
    fn tools_fit(&mut self) -> Result<f32> {
        if let Some(fit) = self.tools_fit {
            return Ok(fit);
        }
        let question = self.draft.and("Is any of the tools meant for this request?");
        let fit = (3.0 * self.writer.prefers(&question, " Yes", " No")?).min(1.0);
        Ok(*self.tools_fit.insert(fit))
    }

    /// Whether the results seem to settle the request, so that only a sure call is worth making.
    pub(super) fn is_satisfied(&mut self) -> Result<bool> {
        self.is_complete_beyond(COMPLETE)
    }

    fn is_complete_beyond(&mut self, least: f32) -> Result<bool> {
        if self.completeness.is_none() {
            let has_results = self.situation.facts().iter().any(|fact| !fact.is_fruitless());
            let question = self.draft.and(&format!(
                "{}Do the results above complete this request?",
                scratchpad::reminder(self.situation)
            ));
            let sure =
                if has_results { self.writer.prefers(&question, " Yes", " No")? } else { 0.0 };
            let is_open = sure <= COMPLETE
                || orders::untouched_clause(self.situation).is_some()
                || (self.skips.is_empty() && self.awaits_change()?);
            self.completeness = Some(if is_open { 0.0 } else { sure });
        }
        Ok(self.completeness > Some(least))
    }

    /// Whether a look that the model is unsure of can be left out.
    pub(super) fn can_do_without(&mut self, look: &ToolSpec) -> Result<bool> {
        let is_new = !self.situation.has_called(&look.name) && !self.situation.has_changed();
        self.is_complete_beyond(if is_new { SURELY_COMPLETE } else { COMPLETE })
    }

    /// Where no tool is known to be harmless, a first call has to earn its place.
    pub(super) fn is_supported(&mut self, tool: &ToolSpec, action: &Action) -> Result<bool> {
        if !self.situation.facts().is_empty() || !self.situation.request.harmless_tools.is_empty() {
            return Ok(true);
        }
        let lacking = self.guidance.support_above - self.vetter.support(tool, action);
        Ok(lacking <= 0.0 || self.tools_fit()? >= lacking)
    }
}
