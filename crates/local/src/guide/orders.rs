//! What the user's own words call for, so that a request with several parts is seen through.

use super::arithmetic;
use super::grounding::{Known, addresses, content_words, is_code, is_composed, spelt_out};
use super::notation::{Action, on_one_line};
use super::pattern::{Pattern, pattern};
use super::situation::{Entry, Situation};
use yoke_transcript::ToolSpec;

/// A clause's verb, and what it makes, as in "order a refill".
static OPENING: Pattern = pattern!(r"\A\s*\w+( an? \w+)?");
static CLAUSE_END: Pattern = pattern!(r"[.,;!?]\s|\n|\b(and|also|then|please)\b");
/// What joins a further order to the first. A new sentence may only give background.
static JOINT: Pattern = pattern!(r",\s|\b(and|also|then)\b");
/// With one of these, the user may not want all that they mention.
static RESERVATION: Pattern = pattern!(
    r"\b(not?|never|without|if|unless|otherwise|or|might|may|maybe|later|I'll|I will)\b|n't"
);

/// The request, if a change has worked and all of it is plainly wanted. Until then, the reason for
/// not acting is more often a good one than forgetfulness.
fn request_under_way(situation: &Situation<'_>) -> Option<String> {
    let question = situation.question();
    let last_change = situation.facts().into_iter().rfind(|fact| !fact.is_harmless)?;
    (!last_change.failed && !RESERVATION.is_match(&question)).then_some(question)
}

/// A later clause of the request with figures or addresses, none of which is in a change so far.
pub fn untouched_clause(situation: &Situation<'_>) -> Option<String> {
    let question = request_under_way(situation)?;
    let mut joined =
        JOINT.split(&question).skip(1).filter_map(|rest| CLAUSE_END.split(rest).next());
    joined.find(|clause| is_untouched(situation, clause)).map(on_one_line)
}

/// Whether a call has a figure or an address from a clause that no change so far has had any of.
pub fn is_for_new_clause(situation: &Situation<'_>, action: &Action) -> bool {
    clause_of(&situation.question(), action).is_some_and(|clause| is_untouched(situation, clause))
}

/// The one clause with a figure or an address that a call has.
pub fn clause_of<'a>(question: &'a str, action: &Action) -> Option<&'a str> {
    let call = action.to_string();
    let giving = CLAUSE_END.split(question).filter(|clause| uses(&call, clause).contains(&true));
    let [clause] = Vec::from_iter(giving)[..] else { return None };
    Some(clause)
}

fn is_untouched(situation: &Situation<'_>, clause: &str) -> bool {
    let changes = situation.facts().into_iter().filter(|fact| !fact.is_harmless);
    let done: String = changes.map(|fact| format!("{} {}\n", fact.action, fact.result)).collect();
    let uses = uses(&done, clause);
    !uses.is_empty() && !uses.contains(&true)
}

/// For each figure and address of a clause, whether a text has it.
fn uses(text: &str, clause: &str) -> Vec<bool> {
    let known = Known::of(text);
    let figures = arithmetic::numbers(clause).map(|figure| known.has_number(figure));
    addresses(clause).map(|address| known.has_identifier(address)).chain(figures).collect()
}

/// An untried change that a later clause of the request starts by naming.
pub fn outstanding<'a>(situation: &Situation<'a>) -> Option<&'a ToolSpec> {
    let question = request_under_way(situation)?;
    // Pressed to fill a file or a message, a model always finds something to put there.
    let writes_text = |tool: &ToolSpec| {
        tool.parameters()
            .any(|(name, _)| tool.requires(name) && is_composed(name) && !is_code(name))
    };
    let later_clauses = Vec::from_iter(openings(&question).skip(1));
    named_changes(situation, &later_clauses).into_iter().find(|tool| !writes_text(tool))
}

/// The untried changes that any clause of the request starts by naming.
pub fn named<'a>(situation: &Situation<'a>) -> Vec<&'a ToolSpec> {
    named_changes(situation, &Vec::from_iter(openings(&situation.question())))
}

fn openings(question: &str) -> impl Iterator<Item = &str> {
    CLAUSE_END.split(question).filter_map(|clause| Some(OPENING.find(clause)?.as_str()))
}

/// A tool is named by a word that no other tool's name has.
fn named_changes<'a>(situation: &Situation<'a>, openings: &[&str]) -> Vec<&'a ToolSpec> {
    let said = content_words(&openings.join(" "));
    let tools = &situation.request.tools;
    let words_of = |tool: &ToolSpec| content_words(&spelt_out(&tool.name));
    let is_skipped = |tool: &ToolSpec| {
        let mut entries = situation.turn().iter();
        entries.any(|entry| matches!(entry, Entry::Skipped(note) if note.starts_with(&tool.name)))
    };
    let is_named = |tool: &&ToolSpec| {
        let others = tools.iter().filter(|other| other.name != tool.name).flat_map(words_of);
        let own_words = &words_of(tool) - &others.collect();
        !situation.is_harmless(tool)
            && !situation.has_called(&tool.name)
            && !is_skipped(tool)
            && !own_words.is_disjoint(&said)
    };
    tools.iter().filter(is_named).collect()
}
