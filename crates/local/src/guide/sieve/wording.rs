//! What the user's words, and the model's description of what they want, say of a list's records.

use crate::guide::conditions::{SUPERLATIVE, accepts_any, without_inability};
use crate::guide::grounding::{content_words, has_word, runs, spelt_numbers, spelt_out};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::records::{Record, as_text};
use crate::guide::titles::NAME;
use crate::guide::{orders, referents};
use std::collections::HashSet;

/// With one of these, whether a record is meant depends on other records.
static RELATIVE: Pattern =
    pattern!(r"\b(next|previous|first|second|third|last|same|duplicate|twice|already|undo|back)\b");
static ALL: Pattern = pattern!(r"\b(all|both|each|every\w*|any(one|body|thing)|whoever)\b");
static SHARE: Pattern =
    pattern!(r"\b(any|some|few|several|couple|half|one|two|three|four|five|\d+) of\b");
static ONE_NAME: Pattern = pattern!(r"(?-i)\A\p{Lu}\p{Ll}+('s \w+)?\.?\z");
static POSSESSIVE: Pattern = pattern!(r"'s |\bof\b");
static NEGATION: Pattern = pattern!(r"\b(not?|non|never|without)\b|n't");
/// What follows one of these is left out. The weaker words count only after a word for "all".
static EXCEPTION: Pattern = pattern!(
    r"(?x) \b (?: except | (?:apart|aside)\ from | other\ than | but\ not | besides | excluding
              | (?: all | every\w* ) \b (?:[^.,;!?]|\.\w)*? \b but \b
              | (?: all | every\w* ) \b .*? (?: but | and | [.,;] ) \s+ (?: keep | leave | skip ) ) \b"
);
static EXCEPTION_END: Pattern = pattern!(r"[.;!?](\s|\z)|, (and|then)\b|\band then\b");

pub struct Wording {
    /// The description, and the user's clause that it restates.
    text: String,
    /// Those of its words that may set records apart, and the names among them.
    telling: HashSet<String>,
    pub names: HashSet<String>,
    pub is_for_each: bool,
    pub is_for_one: bool,
}

impl Wording {
    pub fn of(question: &str, wanted: &str, action: &Action, parameter: &str) -> Self {
        let clause = orders::closest_clause(question, wanted);
        let text = format!("{wanted}. {clause}");
        let telling = if is_reversed(&text) {
            HashSet::new()
        } else {
            telling_words(&text, action, parameter)
        };
        let names = NAME.captures_iter(question).chain(NAME.captures_iter(wanted));
        let is_plural = |word: &String| {
            word.len() > 2 && has_word(question, &format!("{}s", word.trim_end_matches('s')))
        };
        let means_several = ALL.is_match(question) || runs(wanted).iter().any(is_plural);
        let opens_with_all = ALL.find(wanted).is_some_and(|word| word.start() == 0);
        let lists_several = has_word(wanted, "and") && ALL.is_match(question);
        Self {
            names: names.flat_map(|name| content_words(&name[1])).collect(),
            is_for_each: means_several
                && (opens_with_all || lists_several)
                && !SHARE.is_match(question)
                && keeps_figures(clause, &format!("{wanted} {action}")),
            is_for_one: (wanted.starts_with("the ") || ONE_NAME.is_match(wanted))
                && !means_several
                && !accepts_any(question),
            text,
            telling,
        }
    }

    /// Whether a record alone cannot show that it is meant.
    pub fn is_relative(&self, excepted: &[&Record]) -> bool {
        SUPERLATIVE.is_match(&self.text)
            || RELATIVE.is_match(&self.text)
            || (has_word(&self.text, "other") && excepted.is_empty())
    }

    /// Whether it may name one record in order to point at another.
    pub fn may_point(&self) -> bool {
        !self.is_for_each && POSSESSIVE.is_match(&self.text)
    }

    /// The telling words that a record has. Among "all my meetings", one may be titled "Team
    /// meeting" by chance, so there a word must be a name or a whole value.
    pub fn marks(&self, record: &Record) -> HashSet<String> {
        let mut marks = &self.telling & &content_words(&record.text());
        if let (true, Record::Fields(fields)) = (self.is_for_each, record) {
            let values = fields.iter().map(|(_, value)| content_words(value));
            let whole: HashSet<String> =
                values.filter(|words| words.is_subset(&self.telling)).flatten().collect();
            marks.retain(|mark| whole.contains(mark) || self.names.contains(mark));
        }
        marks
    }
}

/// The user's own words for "all the …", if a description has lost the kind of thing that they end
/// with, and only some records are of that kind.
pub fn with_lost_kind(question: &str, wanted: &str, records: &[Record]) -> Option<String> {
    static PHRASE: Pattern = pattern!(r"\ball (?:(?:of|the|my|our) )*(?:\pL+ )?(\pL{3,}s)\b");
    let clause = orders::closest_clause(question, wanted);
    let phrase = PHRASE.captures(clause)?;
    let kind = content_words(&phrase[1]);
    let of_kind = records.iter().filter(|record| kind.is_subset(&content_words(&record.text())));
    let is_lost =
        kind.is_disjoint(&content_words(wanted)) && (2..records.len()).contains(&of_kind.count());
    is_lost.then(|| format!(" {}", clause[phrase.get_match().start()..].trim_end_matches('.')))
}

/// Whether a record with the user's word may be just the wrong one.
fn is_reversed(text: &str) -> bool {
    NEGATION.is_match(&without_inability(text)) || EXCEPTION.is_match(text)
}

fn telling_words(text: &str, action: &Action, parameter: &str) -> HashSet<String> {
    let arguments = action.arguments.iter().filter(|(name, _)| *name != parameter);
    let mut of_call = Vec::from_iter(arguments.map(|(_, value)| as_text(value)));
    of_call.extend([spelt_out(parameter), spelt_out(&action.name)]);
    let mut telling = &content_words(text) - &content_words(&of_call.join(" "));
    // A figure may match a date or an amount by chance.
    telling.retain(|word| word.len() > 2 && word.starts_with(char::is_alphabetic));
    telling
}

/// A description that has lost a figure, or a count such as "two", covers more than was asked for.
fn keeps_figures(clause: &str, description: &str) -> bool {
    let kept = runs(description);
    let is_lost = |run: &String| run.starts_with(char::is_numeric) && !kept.contains(run);
    !runs(clause).iter().any(is_lost) && (ALL.is_match(clause) || spelt_numbers(clause).is_empty())
}

/// The places of the records that have, under each label, a value that the user has said in full, if any has.
pub fn with_said_values(question: &str, records: &[Record]) -> Vec<usize> {
    let said = if is_reversed(question) { HashSet::new() } else { content_words(question) };
    let said_labels = |record: &Record| {
        let is_said = |(_, value): &(String, String)| {
            let words = content_words(value);
            !words.is_empty() && !value.contains(char::is_numeric) && words.is_subset(&said)
        };
        record.fields().into_iter().filter(is_said).map(|(label, _)| label).collect()
    };
    let labels: Vec<HashSet<String>> = records.iter().map(said_labels).collect();
    let wanted: HashSet<String> = labels.iter().flatten().cloned().collect();
    (0..records.len()).filter(|&place| labels[place] == wanted).collect()
}

/// The records that the user leaves out of this tool's order: by name, or by a value that several have.
pub fn excepted<'a>(question: &str, tool: &str, records: &'a [Record]) -> Vec<&'a Record> {
    let Some(exception) = EXCEPTION.find(question) else { return Vec::new() };
    let (order, rest) = question.split_at(exception.end());
    let left_out = EXCEPTION_END.split(rest).next().unwrap_or_default();
    let name = spelt_out(tool);
    let verb = name.split(' ').next().unwrap_or_default();
    let is_for_later_order = !has_word(order, verb) && has_word(&rest[left_out.len()..], verb);
    let phrase = left_out.split(',').next().unwrap_or_default();
    if is_for_later_order || NEGATION.is_match(phrase) || has_word(phrase, "only") {
        return Vec::new();
    }
    let named = referents::named_in(records, left_out);
    let words = content_words(phrase);
    let shared = |record: &Record| (&content_words(&record.text()) & &words).len();
    let counts = Vec::from_iter(records.iter().map(shared));
    let most = counts.iter().copied().max().unwrap_or(0);
    if !named.is_empty() || counts.iter().all(|&count| count == most) {
        return named;
    }
    let marked = records.iter().zip(counts).filter(|(_, count)| *count == most);
    marked.map(|(record, _)| record).collect()
}
