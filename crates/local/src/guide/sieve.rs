//! Which records of a list a change is meant for, judged one record at a time.
//!
//! Shown a whole list, a small model takes a value from the next record, and then vouches for its
//! pick. Shown one record and a short description, it is nearly always right. It is weakest where a
//! description has two parts, so the user's own words rank the records too.

use super::conditions::SUPERLATIVE;
use super::grounding::{content_words, has_word, runs, spelt_out};
use super::notation::{Action, on_one_line};
use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, lists_in};
use super::situation::{Fact, Situation, facts_in};
use super::writer::{Draft, Writer};
use super::{conditions, leads, orders, picks, referents};
use std::collections::HashSet;
use yoke_text::clip;
use yoke_transcript::Result;

const EXAMPLES: &str = include_str!("sieve.txt");
const DESCRIPTION_TOKENS: usize = 40;
/// Each record takes about half a second on two cores.
const MAX_RECORDS: usize = 24;
const RECORD_CHARACTERS: usize = 600;
/// A record that scores this much fits, unless the user's words rule it out.
const FITS: f32 = 0.7;
/// After a pick that scores this much, only records with as many of the user's words are scored.
const SURELY_FITS: f32 = 0.95;
/// Beside one that fits, a record that scores less than this does not.
const MISFITS: f32 = 0.3;

/// With one of these, whether a record is meant depends on other records.
static RELATIVE: Pattern =
    pattern!(r"\b(next|previous|first|second|third|last|same|duplicate|twice|already|undo|back)\b");
static EACH: Pattern = pattern!(r"\A(all|both|each|every\w*)\b");
static POSSESSIVE: Pattern = pattern!(r"'s |\bof\b");
static EXCEPTION: Pattern =
    pattern!(r"\b(?:except|apart from|other than|but not|besides|excluding)\b([^.;!?]*)");
static NEGATION: Pattern = pattern!(r"\b(not?|non|never|without)\b|n't");

/// What a list has to offer for one parameter of a change.
pub struct Sifted {
    pub parameter: String,
    /// Whether the record that the call has picked fits, if that can be told.
    pub pick_fits: Option<bool>,
    /// The other items that fit, and that the change has not been made for.
    pub others: Vec<String>,
    /// Whether the user means one record, and their words fit another just as well as the pick.
    pub has_twin: bool,
    /// Whether the user wants the change for all that fit.
    pub is_for_each: bool,
}

struct Candidate<'a> {
    item: String,
    record: &'a Record,
    /// The user's words that it has, and that some other record lacks.
    marks: HashSet<String>,
    score: f32,
}

impl Candidate<'_> {
    fn outranks(&self, other: &Self) -> bool {
        let has_more_marks =
            |a: &Self, b: &Self| a.marks != b.marks && a.marks.is_superset(&b.marks);
        let wins_by_score = other.score < MISFITS && !has_more_marks(other, self);
        self.score > FITS && (wins_by_score || has_more_marks(self, other))
    }
}

/// Nothing if the change picks no item from a list, or one that a record alone cannot tell.
pub fn sift(
    writer: &mut dyn Writer,
    situation: &Situation<'_>,
    action: &Action,
) -> Result<Option<Sifted>> {
    let Some((parameter, item)) = picks::item(situation, action) else { return Ok(None) };
    let question = situation.question();
    let records = pages_with(situation, &item);
    let Some(own) = records.iter().find(|record| record.has(&item)) else { return Ok(None) };
    let is_plainly_named = referents::are_named(situation, action)
        && !conditions::selects(&question)
        && !EXCEPTION.is_match(&question);
    if records.len() < 2 || is_plainly_named || picks::is_bare(situation, &item) {
        return Ok(None);
    }
    let asked = format!("Which {parameter} for {}:", action.name);
    let wanted = writer
        .line(&Draft::asking(EXAMPLES, situation.shown_talk(), &asked), DESCRIPTION_TOKENS)?;
    let clause = orders::closest_clause(&question, &wanted);
    let words = format!("{wanted}. {clause}");
    let excepted = excepted(&question, &records);
    let is_relative = SUPERLATIVE.is_match(&words)
        || RELATIVE.is_match(&words)
        || (has_word(&words, "other") && excepted.is_empty());
    if is_relative && !excepted.contains(&own) {
        return Ok(None);
    }

    let mut candidates =
        candidates(&records, own, &item, &telling_words(action, parameter, &words));
    candidates.retain(|candidate| !excepted.contains(&candidate.record));
    let is_for_each = is_for_each(&question, wanted.trim(), clause, action);
    let draft = Draft::asking(EXAMPLES, format!("Wanted:{wanted}"), "Record: ");
    let details = Vec::from_iter(facts_in(&situation.entries).filter(|fact| !fact.failed));
    for place in 0..candidates.len() {
        let [first, ..] = &candidates[..] else { break };
        let is_settled =
            place > 0 && first.item == item && first.score > SURELY_FITS && !is_for_each;
        if is_settled && candidates[place].marks.len() < first.marks.len().max(1) {
            break;
        }
        let shown = shown(&candidates[place], parameter, &details);
        let fits = draft.and(&format!("{}\nFits:", clip(&shown, RECORD_CHARACTERS)));
        candidates[place].score = writer.prefers(&fits, " yes", " no")?;
    }

    let is_outranked = |this: &Candidate<'_>| candidates.iter().any(|other| other.outranks(this));
    let fitting = Vec::from_iter(candidates.iter().filter(|c| c.score > FITS && !is_outranked(c)));
    let may_point = !is_for_each && POSSESSIVE.is_match(&wanted);
    let pick_fits = match candidates.iter().find(|candidate| candidate.item == item) {
        None => Some(false),
        Some(pick) if !is_outranked(pick) => (pick.score > FITS).then_some(true),
        // "Bo's manager" has the words of Bo's record, and means another.
        Some(_)
            if may_point
                && fitting
                    .iter()
                    .any(|c| referents::points_at(situation, c.record, own, &records)) =>
        {
            None
        }
        Some(_) => Some(false),
    };
    let has_twin = match &fitting[..] {
        [pick, others @ ..]
            if pick.item == item && wanted.trim().starts_with("the ") && !is_for_each =>
        {
            let is_twin =
                |other: &&Candidate<'_>| other.marks == pick.marks && other.score > SURELY_FITS;
            !pick.marks.is_empty()
                && !conditions::is_for_several(&question, &wanted)
                && others.iter().any(is_twin)
        }
        _ => false,
    };
    let mut others = Vec::from_iter(fitting.into_iter().map(|candidate| candidate.item.clone()));
    others.retain(|other| *other != item && !has_had(situation, action, parameter, other));
    Ok(Some(Sifted { parameter: parameter.into(), pick_fits, others, has_twin, is_for_each }))
}

/// The records that the user leaves out by name, or else by a value that several have.
fn excepted<'a>(question: &str, records: &'a [Record]) -> Vec<&'a Record> {
    let Some(exception) = EXCEPTION.captures(question) else { return Vec::new() };
    let named = referents::named_in(records, &exception[1]);
    let words = content_words(exception[1].split(',').next().unwrap_or_default());
    let marks =
        Vec::from_iter(records.iter().map(|record| &content_words(&record.text()) & &words));
    let most = marks.iter().map(HashSet::len).max().unwrap_or(0);
    if !named.is_empty() || marks.iter().all(|marks| marks.len() == most) {
        return named;
    }
    let marked = records.iter().zip(&marks).filter(|(_, marks)| marks.len() == most);
    marked.map(|(record, _)| record).collect()
}

/// The words that may set records apart. Under a negation, a record with such a word may be the wrong one.
fn telling_words(action: &Action, parameter: &str, words: &str) -> HashSet<String> {
    if NEGATION.is_match(words) || EXCEPTION.is_match(words) {
        return HashSet::new();
    }
    let arguments = action.arguments.iter().filter(|(name, _)| *name != parameter);
    let mut of_call = Vec::from_iter(arguments.map(|(_, value)| as_text(value)));
    of_call.extend([spelt_out(parameter), spelt_out(&action.name)]);
    let mut telling = &content_words(words) - &content_words(&of_call.join(" "));
    // A figure may match a date or an amount by chance.
    telling.retain(|word| word.len() > 2 && word.starts_with(char::is_alphabetic));
    telling
}

/// The pick first, and then the records with the most marks.
fn candidates<'a>(
    records: &'a [Record],
    own: &Record,
    item: &str,
    words: &HashSet<String>,
) -> Vec<Candidate<'a>> {
    let mut seen = HashSet::new();
    let mut candidates = Vec::from_iter(records.iter().filter_map(|record| {
        let item = if record == own { item.into() } else { own.counterpart_in(record, item)? };
        let marks = words & &content_words(&record.text());
        seen.insert(item.clone()).then_some(Candidate { item, record, marks, score: 0.0 })
    }));
    candidates.sort_by_key(|c| (c.item != item, std::cmp::Reverse(c.marks.len())));
    candidates.truncate(MAX_RECORDS);
    candidates
}

/// A description is trusted to cover several records only if the user's words do too, and it has
/// kept their figures.
fn is_for_each(question: &str, wanted: &str, clause: &str, action: &Action) -> bool {
    let kept = runs(&format!("{wanted} {action}"));
    let is_lost = |run: &String| run.starts_with(char::is_numeric) && !kept.contains(run);
    let is_several = if EACH.is_match(wanted) {
        conditions::is_for_several(question, wanted)
    } else {
        has_word(wanted, "and") && conditions::selects(question)
    };
    is_several && !runs(clause).iter().any(is_lost)
}

/// A record on one line, with what later looks at its item have found.
fn shown(candidate: &Candidate<'_>, parameter: &str, facts: &[&Fact]) -> String {
    let is_about_it = |fact: &&&Fact| {
        let value = fact.action.arguments.get(parameter);
        fact.is_harmless && value.is_some_and(|value| as_text(value) == candidate.item)
    };
    let details = facts.iter().filter(is_about_it).map(|fact| format!(" {}", fact.result));
    on_one_line(&(candidate.record.to_string() + &details.collect::<String>()))
}

fn has_had(situation: &Situation<'_>, action: &Action, parameter: &str, item: &str) -> bool {
    situation.facts().into_iter().any(|fact| {
        let value = fact.action.arguments.get(parameter);
        fact.action.name == action.name && value.is_some_and(|value| as_text(value) == item)
    })
}

/// The records of the first list with the item, on all its pages.
fn pages_with(situation: &Situation<'_>, item: &str) -> Vec<Record> {
    let facts = Vec::from_iter(facts_in(&situation.entries).filter(|fact| fact.is_harmless));
    let has_item =
        |list: &Vec<Record>| list.len() > 1 && list.iter().any(|record| record.has(item));
    let Some(source) = facts.iter().find(|fact| lists_in(&fact.result).iter().any(has_item)) else {
        return Vec::new();
    };
    let pages = facts.iter().filter(|fact| leads::is_same_list(&fact.action, &source.action));
    let mut seen = HashSet::new();
    let records = pages.flat_map(|page| lists_in(&page.result)).flatten();
    records.filter(|record| seen.insert(record.to_string())).collect()
}
