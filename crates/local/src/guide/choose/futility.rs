//! Calls that are new, and still lead nowhere.

use super::{COPIED_SEQUEL, Chooser, MAX_FRUITLESS};
use crate::guide::grounding::content_words;
use crate::guide::notation::Action;
use crate::guide::paging;
use yoke_transcript::ToolSpec;

impl Chooser<'_> {
    /// Whether the call is one more wild try of a tool that keeps failing.
    pub(super) fn is_guessing(&self, tool: &ToolSpec, action: &Action) -> bool {
        let latest = self.situation.facts().into_iter().rev();
        let failures =
            latest.take_while(|fact| fact.is_fruitless() && fact.action.name == tool.name).count();
        let is_wild =
            self.situation.is_harmless(tool) && self.vetter.grounded(tool, action) < COPIED_SEQUEL;
        failures >= MAX_FRUITLESS
            || (failures >= 2 && is_wild)
            || self.is_rewording(action)
            || paging::is_past_the_end(self.situation, action)
    }

    /// Whether the call puts a search in other words, though the last rewording changed nothing.
    fn is_rewording(&self, action: &Action) -> bool {
        let words = |action: &Action| {
            let texts = action.arguments.values().filter_map(|value| value.as_str());
            content_words(&Vec::from_iter(texts).join(" "))
        };
        let mut facts = self.situation.facts();
        facts.retain(|fact| fact.is_harmless && fact.action.name == action.name);
        let Some((last, earlier)) = facts.split_last() else { return false };
        earlier.iter().any(|fact| {
            let first = words(&fact.action);
            let is_reworded =
                |later: &Action| words(later) != first && words(later).is_superset(&first);
            fact.result == last.result
                && !first.is_empty()
                && is_reworded(&last.action)
                && is_reworded(action)
        })
    }
}
