//! Which tools the user's own words call for, so that a request with several parts is seen through.

use super::grounding::{content_words, is_code, is_composed, spelt_out};
use super::pattern::{Pattern, pattern};
use super::situation::{Entry, Situation};
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

/// A clause's verb, and what it makes, as in "order a refill".
static OPENING: Pattern = pattern!(r"\A\s*\w+( an? \w+)?");
static CLAUSE_END: Pattern = pattern!(r"[.,;!?]\s|\n|\b(and|also|then|please)\b");
/// With one of these, the user may not want all that they mention.
static RESERVATION: Pattern = pattern!(
    r"\b(not?|never|without|if|unless|otherwise|or|might|may|maybe|later|I'll|I will)\b|n't"
);

/// A tool that changes something, that a later clause of the request starts by naming, and that has not
/// been tried. There is none before the first change has worked: until then, the reason for not
/// acting is more often a good one than forgetfulness.
pub fn outstanding<'a>(situation: &Situation<'a>) -> Option<&'a ToolSpec> {
    let question = situation.question();
    let last_change = situation.facts().into_iter().rfind(|fact| !fact.is_harmless)?;
    if last_change.failed || RESERVATION.is_match(&question) {
        return None;
    }
    let clauses = CLAUSE_END.split(&question).filter_map(|clause| OPENING.find(clause));
    let openings: HashSet<String> =
        clauses.skip(1).flat_map(|opening| content_words(opening.as_str())).collect();
    let tools = &situation.request.tools;
    let words_of = |tool: &ToolSpec| content_words(&spelt_out(&tool.name));
    let is_skipped = |tool: &ToolSpec| {
        let mut entries = situation.turn().iter();
        entries.any(|entry| matches!(entry, Entry::Skipped(note) if note.starts_with(&tool.name)))
    };
    // Pressed to fill a file or a message, a model always finds something to put there.
    let writes_text = |tool: &ToolSpec| {
        tool.parameters()
            .any(|(name, _)| tool.requires(name) && is_composed(name) && !is_code(name))
    };
    tools.iter().find(|tool| {
        let others = tools.iter().filter(|other| other.name != tool.name).flat_map(words_of);
        let own_words = &words_of(tool) - &others.collect();
        !situation.is_harmless(tool)
            && !situation.has_called(&tool.name)
            && !is_skipped(tool)
            && !writes_text(tool)
            && !own_words.is_disjoint(&openings)
    })
}
