//! Whether a request is about the workspace at all. Shown a list of files, a small model reads one
//! for a poem, and then saves its answer in another. Asked about the project, it guesses from their names.

use super::{are_listed, is_built_in, named_in};
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::situation::{Situation, facts_in};
use crate::guide::writer::{Draft, Writer};
use yoke_transcript::Result;

const EXAMPLES: &str = include_str!("needs.txt");
const SURE: f32 = 0.8;

static OF_WORKSPACE: Pattern =
    pattern!(r"\b(files?|folders?|director(y|ies)|save|run|here)\b|\w[./][a-z]{2}");
static OF_PROJECT: Pattern = pattern!(r"\bthis (project|repo\w*|code ?base)\b");

/// Whether the request is about the project as a whole, and nothing has been looked at yet.
pub fn awaits_a_look(situation: &Situation<'_>) -> bool {
    facts_in(&situation.entries).next().is_none()
        && OF_PROJECT.is_match(&situation.question())
        && are_listed(situation)
}

/// Whether the only tools are for files and commands, and the request has no use for them.
pub fn takes_only_words(situation: &Situation<'_>, writer: &mut dyn Writer) -> Result<bool> {
    if !situation.request.tools.iter().all(is_built_in)
        || speaks_of_files(situation, &situation.question())
    {
        return Ok(false);
    }
    let asked = Draft::asking(EXAMPLES, situation.shown_talk(), "Needs:");
    Ok(1.0 - writer.prefers(&asked, " computer", " words")? > SURE)
}

pub fn speaks_of_files(situation: &Situation<'_>, text: &str) -> bool {
    OF_WORKSPACE.is_match(text)
        || OF_PROJECT.is_match(text)
        || !named_in(situation, text).is_empty()
}
