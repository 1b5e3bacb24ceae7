//! The change that the model would make from the request alone. Results draw it to the tools that
//! share their words, so its choice before any is the better one.

use super::Checker;
use crate::guide::scratchpad::{self, CALL};
use crate::guide::writer::Writer;
use crate::guide::{conditions, orders};
use yoke_transcript::Result;

/// A model that would start with a look says little about the change after it.
const LIKELY: f32 = 0.5;
/// How much of the odds of any change one tool must have.
const CLEAR: f32 = 0.9;

impl<'a> Checker<'a> {
    /// The tool that the model clearly favoured for the turn's first change. Which branch of a
    /// condition applies cannot be seen before any result, and for files there are several right tools.
    pub fn first_sight(&self, writer: &mut dyn Writer) -> Result<Option<&'a str>> {
        let situation = self.situation;
        let question = situation.question();
        if situation.facts().iter().all(|fact| fact.action.gives_exact_text())
            || situation.has_changed()
            || conditions::has_branches(&question)
            || orders::has_several(&question)
        {
            return Ok(None);
        }
        let start = scratchpad::draft(self.guidance, &situation.at_start_of_turn()).and(CALL);
        let mut changes = scratchpad::ranked(writer, &start, &situation.request.tools)?;
        changes.retain(|(_, tool)| !situation.is_harmless(tool) && !situation.is_ruled_out(tool));
        let total: f32 = changes.iter().map(|(odds, _)| odds).sum();
        let clear = changes.first().filter(|(odds, _)| *odds > LIKELY && *odds > CLEAR * total);
        Ok(clear.map(|(_, tool)| &tool.name[..]))
    }
}
