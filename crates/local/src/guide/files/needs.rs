//! Whether a request is about the workspace at all. Shown a list of files, a small model reads one
//! whatever it is asked, and then saves its answer in another.

use super::{BASH, EDIT, READ, WRITE, named_in};
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::situation::Situation;
use crate::guide::writer::{Draft, Writer};
use yoke_transcript::Result;

const EXAMPLES: &str = include_str!("needs.txt");
const SURE: f32 = 0.8;

static OF_WORKSPACE: Pattern = pattern!(
    r"\b(files?|folders?|director(y|ies)|save|run|here|this (project|repo\w*))\b|\w[./][a-z]{2}"
);

/// Whether the only tools are for files and commands, and the request has no use for them.
pub fn takes_only_words(situation: &Situation<'_>, writer: &mut dyn Writer) -> Result<bool> {
    let question = situation.question();
    let mut tools = situation.request.tools.iter();
    if !tools.all(|tool| [READ, WRITE, EDIT, BASH].contains(&tool.name.as_str()))
        || OF_WORKSPACE.is_match(&question)
        || !named_in(situation, &question).is_empty()
    {
        return Ok(false);
    }
    let asked = Draft::asking(EXAMPLES, situation.shown_talk(), "Needs:");
    Ok(1.0 - writer.prefers(&asked, " computer", " words")? > SURE)
}
