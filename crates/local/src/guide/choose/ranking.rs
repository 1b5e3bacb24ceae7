//! The order in which tools are tried.

use super::{Chooser, Outcome, PLAUSIBLE};
use crate::guide::grounding::is_composed;
use crate::guide::scratchpad::{self, CALL};
use crate::guide::writer::Draft;
use crate::guide::{orders, suppliers};
use yoke_transcript::{Result, ToolSpec};

/// What is left of the probability of a look that has nothing to do with the request.
const IDLE_LOOK: f32 = 0.3;
const LIKELY_CORRECTION: f32 = 0.25;

impl<'a> Chooser<'a> {
    /// The tools by the probability that the next call names them. A model that turns to a tool which
    /// is ruled out means to change something, so until it has, the favourite gets those odds.
    pub(super) fn ranked(&mut self, draft: &Draft) -> Result<Vec<(f32, &'a ToolSpec)>> {
        let situation = self.situation;
        let ranked = scratchpad::ranked(self.writer, draft, &situation.request.tools)?;
        let (ruled_out, mut tools): (Vec<_>, Vec<_>) =
            ranked.into_iter().partition(|(_, tool)| situation.is_ruled_out(tool));
        let favourite = situation.shortlist.favourite.as_ref().filter(|_| !situation.has_changed());
        if let Some((p, _)) = tools.iter_mut().find(|(_, tool)| Some(&tool.name) == favourite) {
            *p += ruled_out.iter().map(|(p, _)| p).sum::<f32>();
        }
        tools.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(tools)
    }

    /// Tries the tools from the likeliest on.
    pub(super) fn best_calls(&mut self, p_call: f32, must_look: bool) -> Result<Outcome> {
        let mut tools = self.ranked(&self.draft.and(CALL))?;
        let has_results = !self.situation.facts().is_empty();
        // A model that means to change something may have the wrong tool for it.
        let means_change = tools.first().is_some_and(|(_, tool)| !self.situation.is_harmless(tool));
        let named = if means_change { orders::named(self.situation) } else { Vec::new() };
        let is_stuck = self.situation.is_stuck();
        for (p, tool) in &mut tools {
            let is_idle =
                has_results && self.situation.is_harmless(tool) && self.vetter.is_unrelated(tool);
            *p *= if is_idle { p_call * IDLE_LOOK } else { p_call };
            let is_a_way_out = is_stuck && suppliers::lists_what_is_asked(self.situation, tool);
            if named.contains(tool) || is_a_way_out {
                *p = p.max(PLAUSIBLE);
            } else if (means_change || *p >= LIKELY_CORRECTION)
                && !self.situation.is_harmless(tool)
                && self.vetter.failure_of(tool).is_some()
            {
                // After an error, a correction comes before another kind of change, or a look.
                *p = p_call;
            }
        }
        tools.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A text that is sent cannot be taken back, so a look that may supply its facts comes first.
        let composes = |tool: &ToolSpec| tool.parameters().any(|(name, _)| is_composed(name));
        let is_plausible_look =
            |(p, tool): &(f32, &ToolSpec)| self.situation.is_harmless(tool) && *p >= PLAUSIBLE;
        if self.guidance.explore
            && self.situation.found().is_empty()
            && tools
                .first()
                .is_some_and(|(_, tool)| !self.situation.is_harmless(tool) && composes(tool))
            && let Some(place) = tools.iter().position(is_plausible_look)
        {
            tools[..=place].rotate_right(1);
        }
        self.first_that_passes(tools, must_look)
    }
}
