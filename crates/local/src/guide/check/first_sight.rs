//! The change that the model would make from the request alone. Results draw it to the tools that
//! share their words, so its choice before any is the better one.

use crate::guidance::Guidance;
use crate::guide::scratchpad::{self, CALL};
use crate::guide::situation::Situation;
use crate::guide::writer::Writer;
use yoke_transcript::Result;

/// A model that would start with a look says little about the change after it.
const LIKELY: f32 = 0.5;
/// How much of the odds of any change one tool must have.
const CLEAR: f32 = 0.9;

/// The changing tool that the model clearly favoured at the start of this turn, if there was one.
pub fn favourite<'a>(
    guidance: &Guidance,
    situation: &Situation<'a>,
    writer: &mut dyn Writer,
) -> Result<Option<&'a str>> {
    let start = scratchpad::draft(guidance, &situation.at_start_of_turn()).and(CALL);
    let mut changes = scratchpad::ranked(writer, &start, &situation.request.tools)?;
    changes.retain(|(_, tool)| !situation.is_harmless(tool));
    let total: f32 = changes.iter().map(|(odds, _)| odds).sum();
    let clear = changes.first().filter(|(odds, _)| *odds > LIKELY && *odds > CLEAR * total);
    Ok(clear.map(|(_, tool)| &tool.name[..]))
}
