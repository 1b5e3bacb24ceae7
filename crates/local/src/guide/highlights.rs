//! The records that the user calls by their whole name or title. After a long list, a small model
//! takes the first record or the last, so it is shown these once more.

use super::grounding::{content_words, is_identifier, spelt_out};
use super::orders;
use super::pattern::{Pattern, pattern};
use super::records::{Record, all_fields, as_text, is_same_name, lists_in};
use super::referents::{is_roundabout, named_in};
use super::situation::{Situation, facts_in};
use super::suppliers::nouns;
use super::tally::COUNTING;
use super::titles::{FULL_NAME, LONG_LIST, titled_in};
use yoke_text::clip;
use yoke_transcript::ToolSpec;

const VERY_LONG_LIST: usize = 7;
const MAX_SHOWN: usize = 4;
const RECORD_CHARACTERS: usize = 400;

/// With one of these, a clause may name a record that is just the wrong one.
static ASIDE: Pattern = pattern!(
    r"n't|\b(not|except|without|but|apart|besides|other|than|instead)\b|\b(after|before) (?-i:\p{Lu})"
);

/// Each line of plain text that alone has a name from `text`, and that name.
fn rows_named_in<'a>(records: &'a [Record], text: &'a str) -> Vec<(&'a Record, &'a str)> {
    let rows = Vec::from_iter(records.iter().filter(|record| record.fields().is_empty()));
    let sole_row = |name: &'a str| {
        let [row] = Vec::from_iter(rows.iter().filter(|row| row.has(name)))[..] else {
            return None;
        };
        (rows.len() >= LONG_LIST).then_some((*row, name))
    };
    FULL_NAME.find_iter(text).filter_map(|name| sole_row(name.as_str())).collect()
}

/// Lines for the steps, one for each record in this turn's results that the request names so.
pub fn lines(situation: &Situation<'_>) -> String {
    let question = situation.question();
    let clauses = orders::clauses(&question).filter(|clause| !ASIDE.is_match(clause));
    let wanted = Vec::from_iter(clauses).join(". ");
    let mut facts = Vec::from_iter(facts_in(situation.since_prompt()));
    facts.retain(|fact| !fact.failed && !fact.action.gives_exact_text());
    let (looks, changes): (Vec<_>, Vec<_>) = facts.into_iter().partition(|fact| fact.is_harmless);
    let changed = changes.iter().flat_map(|change| change.action.arguments.values().map(as_text));
    let changed = Vec::from_iter(changed);
    let mut lines = Vec::new();
    let lists = Vec::from_iter(looks.iter().flat_map(|look| lists_in(&look.result)));
    for records in &lists {
        for (record, title) in titled_in(records, &wanted) {
            // Shown as it was before a change, it would call for that change again.
            if changed.iter().any(|item| record.is_of(item)) {
                continue;
            }
            let record = record.to_string();
            let line = format!("{title} is {}\n", clip(&record, RECORD_CHARACTERS));
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    let rows = Vec::from_iter(lists.into_iter().flatten());
    for (row, name) in rows_named_in(&rows, &wanted) {
        if !changed.iter().any(|item| row.has(item)) {
            lines.push(format!("{name} is in: {}\n", clip(&row.to_string(), RECORD_CHARACTERS)));
        }
    }
    if lines.is_empty() && changed.is_empty() {
        lines.extend(line_for_role(situation, &rows).or_else(|| line_for_word(&rows, &question)));
    }
    if lines.len() > MAX_SHOWN { String::new() } else { lines.concat() }
}

/// The record whose id a result has under the user's own word, as `managerId` is for "the manager".
fn line_for_role(situation: &Situation<'_>, rows: &[Record]) -> Option<String> {
    roles(situation).into_iter().find_map(|(label, id)| {
        let record = rows.iter().find(|row| row.is_of(&id) && row.value_named("id").is_some())?;
        let role = spelt_out(&label);
        let role = role.trim_end_matches(" id");
        Some(format!("The {role} is {}\n", clip(&record.to_string(), RECORD_CHARACTERS)))
    })
}

/// Each id, with its label, that the request names by that label and that no tool takes under it.
pub fn roles(situation: &Situation<'_>) -> Vec<(String, String)> {
    let asked = content_words(&situation.question());
    let is_role = |(label, _): &(String, String)| {
        let role = nouns(label);
        let mut parameters = situation.request.tools.iter().flat_map(ToolSpec::parameters);
        is_identifier(label, "")
            && !role.is_empty()
            && role.is_subset(&asked)
            && parameters.all(|(name, _)| !is_same_name(name, label))
    };
    all_fields(situation).into_iter().filter(is_role).collect()
}

/// The only record of a very long list that has a word of a plain question.
fn line_for_word(rows: &[Record], question: &str) -> Option<String> {
    let is_plain =
        question.contains('?') && !is_roundabout(question) && !COUNTING.is_match(question);
    let [record] = named_in(rows, question)[..] else { return None };
    let is_listed = !record.fields().is_empty() && rows.len() >= VERY_LONG_LIST;
    (is_plain && is_listed).then(|| {
        format!("The request has a word of: {}\n", clip(&record.to_string(), RECORD_CHARACTERS))
    })
}
