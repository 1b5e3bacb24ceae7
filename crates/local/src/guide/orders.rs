//! What the user's own words call for, so that a request with several parts is seen through.

use super::conditions::is_conditional;
use super::grounding::{
    Known, addresses, content_words, has_word, is_code, is_composed, runs, spelt_numbers, spelt_out,
};
use super::notation::{Action, on_one_line};
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use super::situation::{Entry, Situation};
use super::{arithmetic, days, files, goals, telling, verbs};
use chrono::Datelike;
use serde_json::Value;
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

/// A clause's verb, and what it makes, as in "order a refill".
static OPENING: Pattern = pattern!(r"\A\s*\w+( an? \w+)?");
/// What joins a further order to the first. A new sentence may only give background.
static JOINT: Pattern = pattern!(r",\s|\b(and|also|then)\b");
/// The start of the name of a tool that does one half of a move.
pub static HALF: Pattern = pattern!(r"\A(add|book|cancel|join|leave|remove|reserve)\b");
/// With one of these, the user may not want all that they mention. "May" is a month.
static RESERVATION: Pattern = pattern!(
    r"\b(not?|never|without|if|unless|otherwise|or|might|(?-i:may)|maybe|later|I'll|I will)\b|n't"
);

/// The request without an opening remark such as "Bo can't come", if all the rest is plainly wanted.
fn plain_orders(question: &str) -> Option<&str> {
    static BACKGROUND: Pattern = pattern!(
        r"\A[^.!?]*\w (can't|cannot|isn't|is not|won't|hasn't|didn't|doesn't|no longer) [^.!?]*[.!] "
    );
    let is_remark = |opening: &regex::Match<'_>| {
        let opening = opening.as_str();
        !is_conditional(opening) && !has_word(opening, "you")
    };
    let start = BACKGROUND.find(question).filter(is_remark).map_or(0, |remark| remark.end());
    let orders = &question[start..];
    (!RESERVATION.is_match(orders)).then_some(orders)
}

/// The request, if a change has worked and all of it is plainly wanted. Until then, the reason for
/// not acting is more often a good one than forgetfulness.
fn request_under_way(situation: &Situation<'_>) -> Option<String> {
    let question = situation.question();
    let last_change = situation.changes().pop()?;
    plain_orders(&question).filter(|_| !last_change.failed).map(String::from)
}

/// A later clause of the request with figures or addresses, none of which is in a change so far.
pub fn untouched_clause(situation: &Situation<'_>) -> Option<String> {
    let question = request_under_way(situation)?;
    // A file's revision is for the whole request, and need not have the figures that describe a fault.
    if situation.facts().iter().any(|fact| files::changed_by(situation, &fact.action).is_some()) {
        return None;
    }
    let mut joined = split(&JOINT, &question).skip(1).filter_map(|rest| clauses(rest).next());
    joined.find(|clause| is_untouched(situation, clause)).map(on_one_line)
}

/// An order to move something, if the only change so far has given it up or taken a new one.
pub fn half_made_move(situation: &Situation<'_>) -> Option<String> {
    static ORDER: Pattern = pattern!(
        r"(?:\A|[.!?]\s)\s*(?:please )?((?:move|switch|change)\b(?:[^.!?]|\.\w)* to (?:[^.!?]|\.\w)*)"
    );
    let question = situation.question();
    let [change] = situation.changes()[..] else { return None };
    let order = on_one_line(&ORDER.captures(&question)?[1]);
    let name = spelt_out(&change.action.name);
    let verb = HALF.find(&name)?.as_str();
    (!change.failed && !has_word(&question, verb) && !RESERVATION.is_match(&order)).then_some(order)
}

/// Whether a call has a figure or an address from a clause that no change so far has had any of.
pub fn is_for_new_clause(situation: &Situation<'_>, action: &Action) -> bool {
    clause_of(&situation.question(), action).is_some_and(|clause| is_untouched(situation, clause))
}

/// Whether a request may join a further order to its first.
pub fn has_several(question: &str) -> bool {
    static FURTHER: Pattern = pattern!(r"\b(and|also|then|plus)\b");
    FURTHER.is_match(question)
}

/// Whether a request surely has no more than one order for a change. Other sentences may give
/// background, so long as no two clauses start with a common verb of change.
pub fn is_single(question: &str) -> bool {
    /// As in "check the price and", this only leads up to the order. "Check in" is one itself.
    static LOOKING: Pattern = pattern!(
        r"\b(check (the|if|whether|how|what|which|who|its?|each|my|our)|find|look|see|go through)\b[^.!?]*?\b(and|then)\b"
    );
    static OTHER_VERBS: Pattern = pattern!(
        r"\A(book|change|e?mail|get|give|let|make|mark|message|notify|order|post|put|refund|reply|take|tell|text)\z"
    );
    let is_order = |clause: &&str| {
        let verb = clause.split_whitespace().next().unwrap_or_default();
        OTHER_VERBS.is_match(verb) || verbs::speaks_of_change(verb)
    };
    !has_several(&LOOKING.replace(question, ""))
        && !question.contains([';', '\n'])
        && clauses(question).filter(is_order).count() < 2
}

/// Whether a request of several orders starts with one that has all of a call's texts, and no word
/// of this other tool.
pub fn has_earlier_order(question: &str, action: &Action, other: &str) -> bool {
    let first = clauses(question).next().unwrap_or_default();
    let is_given = |value: &Value| value.as_str().is_some_and(|text| has_word(first, text));
    has_several(question)
        && !action.arguments.is_empty()
        && action.arguments.values().all(is_given)
        && words_of_name(first, other).is_empty()
}

pub fn clauses(question: &str) -> impl Iterator<Item = &str> {
    static CLAUSE_END: Pattern = pattern!(r"[.,;!?]\s|\n|\b(and|also|then|please)\b");
    split(&CLAUSE_END, question)
}

/// The parts of a text between joints. There is none in a quotation, or in "March 14, 2031".
fn split<'a>(joints: &Pattern, text: &'a str) -> std::vec::IntoIter<&'a str> {
    static WHOLE: Pattern =
        pattern!(r#"\b\d\d?(st|nd|rd|th)?, \d{4}\b|"[^"\n]*"|“[^”\n]*”|\B'\S.*?'\B|‘.*?’\B"#);
    let wholes = Vec::from_iter(WHOLE.find_iter(text).map(|whole| whole.range()));
    let mut parts = Vec::new();
    let mut start = 0;
    for joint in joints.find_iter(text) {
        if wholes.iter().all(|whole| !whole.contains(&joint.start())) {
            parts.push(&text[start..joint.start()]);
            start = joint.end();
        }
    }
    parts.push(&text[start..]);
    parts.into_iter()
}

/// The one clause with a figure, an address or a quotation that a call has.
pub fn clause_of<'a>(question: &'a str, action: &Action) -> Option<&'a str> {
    let call = action.to_string();
    let is_quoted_in = |clause: &str| {
        let mut texts = action.arguments.values().filter_map(Value::as_str);
        texts.any(|text| clause.contains(&format!("\"{text}\"")))
    };
    let giving = clauses(question)
        .filter(|clause| uses(&call, clause).contains(&true) || is_quoted_in(clause));
    let [clause] = Vec::from_iter(giving)[..] else { return None };
    Some(clause)
}

/// The last of the clauses that have the most words of a description.
pub fn closest_clause<'a>(question: &'a str, description: &str) -> &'a str {
    let mut described = content_words(description);
    described.retain(|word| word.starts_with(char::is_alphabetic));
    let shared = |clause: &&str| (&content_words(clause) & &described).len();
    clauses(question).max_by_key(shared).unwrap_or_default()
}

fn is_untouched(situation: &Situation<'_>, clause: &str) -> bool {
    let changes = situation.changes().into_iter();
    let done: String = changes.map(|fact| format!("{} {}\n", fact.action, fact.result)).collect();
    let uses = uses(&done, clause);
    !uses.is_empty() && !uses.contains(&true)
}

/// For each figure and address of a clause, whether a text has it.
fn uses(text: &str, clause: &str) -> Vec<bool> {
    /// Such as an IP address or a version, which is no number.
    static DOTTED: Pattern = pattern!(r"\d+(\.\d+){2,}");
    let known = Known::of(text);
    // "One" is more often a pronoun.
    let spelt = spelt_numbers(clause).into_iter().filter(|&number| number > 1.0);
    // All the days of a request may share their year.
    let years = Vec::from_iter(days::dates_in(clause).into_iter().map(|day| f64::from(day.year())));
    let figures = arithmetic::numbers(clause).filter(|figure| !years.contains(figure)).chain(spelt);
    let figures = figures.map(|figure| known.has_number(figure));
    let ids = addresses(clause).chain(DOTTED.find_iter(clause).map(|id| id.as_str()));
    ids.map(|id| known.has_identifier(id)).chain(figures).collect()
}

/// An untried change that a later clause of the request starts by naming, or that tells someone as ordered.
pub fn outstanding<'a>(situation: &Situation<'a>) -> Option<&'a ToolSpec> {
    let question = request_under_way(situation)?;
    // Pressed to fill a file or a message, a model always finds something to put there.
    let writes_text = |tool: &ToolSpec| {
        tool.parameters()
            .any(|(name, _)| tool.requires(name) && is_composed(name) && !is_code(name))
    };
    let later_clauses = Vec::from_iter(openings(&question).skip(1));
    let mut named = named_changes(situation, &later_clauses).into_iter();
    named.find(|tool| !writes_text(tool)).or_else(|| telling::outstanding(situation))
}

/// The untried changes that any clause of the request starts by naming.
pub fn named<'a>(situation: &Situation<'a>) -> Vec<&'a ToolSpec> {
    named_changes(situation, &Vec::from_iter(openings(&situation.question())))
}

/// Whether the request has a word of a tool's name that no change so far has had in its own.
pub fn mentions(situation: &Situation<'_>, tool: &str) -> bool {
    let others = situation.changes().into_iter().filter(|fact| fact.action.name != tool);
    let used = others.flat_map(|fact| content_words(&spelt_out(&fact.action.name))).collect();
    let has_goal = goals::tool_for(situation).is_some_and(|only| only.name == tool);
    !words_of_name(&situation.question(), tool).is_subset(&used)
        || (has_goal && !situation.has_called(tool))
}

/// The same, for a request that is under way and has no reservation.
pub fn plainly_mentions(situation: &Situation<'_>, tool: &str) -> bool {
    request_under_way(situation).is_some() && mentions(situation, tool)
}

/// Whether a text has more of one tool's name than of another's.
pub fn prefers(text: &str, this: &str, that: &str) -> bool {
    let (this, that) = (words_of_name(text, this), words_of_name(text, that));
    this != that && this.is_superset(&that)
}

/// Whether a request is one sentence that starts with a verb of telling, which no change is named for.
pub fn only_asks_to_be_told(situation: &Situation<'_>) -> bool {
    static TELLING: Pattern = pattern!(
        r"\A\s*(?:please )?(list|rank|compare|count|summari[sz]e|describe|explain|show|tell me)\b(?:[^.!?;]|\.\w)*[.!?]?\s*\z"
    );
    let question = situation.question();
    let Some(verb) = TELLING.captures(&question).filter(|_| !JOINT.is_match(&question)) else {
        return false;
    };
    let mut changes = situation.changing_tools();
    changes.all(|tool| words_of_name(&verb[1], &tool.name).is_empty())
}

/// Whether the verbs that open the request's clauses name this change, and no other.
pub fn names_only(situation: &Situation<'_>, tool: &str) -> bool {
    let question = situation.question();
    is_preferred(situation, &Vec::from_iter(openings(&question)).join(", "), tool)
}

fn is_preferred(situation: &Situation<'_>, text: &str, tool: &str) -> bool {
    let mut changes = situation.changing_tools();
    !words_of_name(text, tool).is_empty()
        && changes.all(|other| other.name == tool || prefers(text, tool, &other.name))
}

/// The words of a tool's name that a text has, even if it parts one, as in "auto-renew".
pub fn words_of_name(text: &str, tool: &str) -> HashSet<String> {
    let joined = Vec::from_iter(runs(text).windows(2).map(<[String]>::concat)).join(" ");
    let name = spelt_out(tool);
    let mut words = &content_words(&name) & &content_words(&format!("{text} {joined}"));
    if telling::calls_for(text, tool) {
        words.extend(content_words(name.rsplit(' ').next().unwrap_or_default()));
    }
    // Elsewhere these say nothing, but they tell `turn_on` from `turn_off`.
    let particles = ["on", "in"].into_iter().filter(|word| name.ends_with(&format!(" {word}")));
    let has_verb = !words.is_empty();
    words.extend(particles.filter(|word| has_verb && has_word(text, word)).map(String::from));
    words
}

/// Whether one clause of a plain sentence names the tool, and has each text that the call has, apart
/// from the ids of the records that the user has named and the values of the change before it. With
/// no other text, the clause must be one that `names_items`.
pub fn is_dictated(
    situation: &Situation<'_>,
    action: &Action,
    named_items: &[String],
    names_items: impl Fn(&str) -> bool,
) -> bool {
    let question = situation.question();
    let before = situation.changes().pop().filter(|change| !change.failed);
    let is_about_it = |clause: &&str| {
        let is_carried_over = |name: &String, value: &Value| {
            before.is_some_and(|change| change.action.arguments.get(name) == Some(value))
                && (has_word(clause, "it") || has_word(&question, &as_text(value)))
                && !has_word(clause, &as_text(value))
        };
        let values = action.arguments.iter();
        let values =
            values.filter(|(name, value)| !value.is_boolean() && !is_carried_over(name, value));
        let mut texts = Vec::from_iter(values.map(|(_, value)| as_text(value)));
        texts.retain(|text| !named_items.contains(text));
        if texts.is_empty() {
            return !named_items.is_empty() && names_items(clause);
        }
        let known = Known::of(clause);
        texts.iter().all(|text| known.has_identifier(text))
    };
    let clause = plain_orders(&question).and_then(|orders| clauses(orders).find(is_about_it));
    clause.is_some_and(|clause| is_preferred(situation, clause, &action.name))
}

pub fn openings(question: &str) -> impl Iterator<Item = &str> {
    static STATEMENT: Pattern = pattern!(r"\A\s*(\w+[^su\W]s|make sure)\b");
    // In "so that it starts at six and runs for an hour", "runs" gives no order. Nor does "make sure"
    // call for `make_payment`.
    let orders = clauses(question).filter(|clause| !STATEMENT.is_match(clause));
    orders.filter_map(|clause| Some(OPENING.find(clause)?.as_str()))
}

/// The words of a tool's name that no other tool's name has. Any of them names it.
pub fn own_words(situation: &Situation<'_>, tool: &ToolSpec) -> HashSet<String> {
    let words_of = |tool: &ToolSpec| content_words(&spelt_out(&tool.name));
    let others = situation.request.tools.iter().filter(|other| other.name != tool.name);
    &words_of(tool) - &others.flat_map(words_of).collect()
}

fn named_changes<'a>(situation: &Situation<'a>, openings: &[&str]) -> Vec<&'a ToolSpec> {
    let said = content_words(&openings.join(" "));
    let is_skipped = |tool: &ToolSpec| {
        let mut entries = situation.turn().iter();
        entries.any(|entry| matches!(entry, Entry::Skipped(note) if note.starts_with(&tool.name)))
    };
    let is_named = |tool: &&ToolSpec| {
        !situation.has_called(&tool.name)
            && !is_skipped(tool)
            && !own_words(situation, tool).is_disjoint(&said)
    };
    situation.changing_tools().filter(is_named).collect()
}
