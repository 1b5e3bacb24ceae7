//! A list's records selected, counted and added up by code. A small model skips some, and slips in others.

use super::columns::{self, Column, entry, longest_list};
use super::comparison::Bound;
use super::conditions::is_conditional;
use super::grounding::{content_words, has_word, spelt_out};
use super::pattern::{Pattern, pattern};
use super::records::Record;
use super::situation::Situation;
use super::writer::{Draft, Writer};
use super::{referents, scratchpad, sieve};
use std::collections::BTreeMap;
use yoke_transcript::Result;

/// Starts the line.
pub const COUNTED: &str = "Counted: ";
/// The model copes with a shorter list, and judging a longer one takes too long.
const LENGTHS: std::ops::RangeInclusive<usize> = 4..=24;
/// A field with more values than this does not sort records into kinds.
const MAX_KINDS: usize = 4;

pub static COUNTING: Pattern =
    pattern!(r"\b(how many|total|altogether|adds? up|in all|combined|sum of)\b");
/// A bound in one of these fits only a column in the same.
static UNIT: Pattern = pattern!(
    r"\A(%|k|m|thousand|million|(minute|hour|day|week|month|year|mile|litre|kilo|gram|percent)s?|[kmgt]b|k[gm]|g|cm)\z"
);

/// A column of figures, and its label.
type Amounts = (Vec<f64>, String);

/// A line for the steps, if the user asks for the records within a bound, a count or a total.
pub fn line(situation: &Situation<'_>, writer: &mut dyn Writer, steps: &Draft) -> Result<String> {
    let question = situation.question();
    let (bound, is_counting) = (Bound::in_text(&question), COUNTING.is_match(&question));
    if (bound.is_none() && !is_counting) || is_conditional(&question) {
        return Ok(String::new());
    }
    let records = longest_list(situation);
    if !LENGTHS.contains(&records.len()) || referents::named_in(&records, &question).len() == 1 {
        return Ok(String::new());
    }
    let steps = steps.and(&scratchpad::reminder(situation));
    let selection = match &bound {
        Some(bound) => within(bound, &records, writer, &steps)?,
        None => sieve::select(writer, situation, &records)?,
    };
    let Some((wanted, places)) = selection.filter(|(_, places)| !places.is_empty()) else {
        return Ok(if bound.is_none() { by_value(&question, &records) } else { String::new() });
    };
    let asked =
        steps.and(if is_counting { "The field to add up is" } else { "The field to compare is" });
    let column = columns::pick(amounts(&records), writer, &asked)?;
    let label = column.as_ref().map_or("", |(_, label)| label);
    let entries = Vec::from_iter(places.iter().map(|&place| entry(&records[place], label)));
    let count = places.len();
    let mut line =
        format!("{COUNTED}{wanted}, {count} of {}: {}.", records.len(), entries.join("; "));
    if let Some((figures, label)) = column.as_ref().filter(|_| is_counting && count > 1) {
        let sum: f64 = places.iter().map(|&place| figures[place]).sum();
        line += &format!(" Their {label} adds up to {}.", (sum * 1e6).round() / 1e6);
    }
    Ok(line + "\n")
}

/// A line with how many records have each value of a field that has few, such as a status. It is for
/// a count where the model cannot tell which records are meant.
fn by_value(question: &str, records: &[Record]) -> String {
    let mut counts = BTreeMap::<String, BTreeMap<String, usize>>::new();
    for (label, value) in records.iter().flat_map(Record::fields) {
        *counts.entry(label).or_default().entry(value).or_default() += 1;
    }
    counts.retain(|_, values| {
        values.len() <= MAX_KINDS
            && values.values().any(|&count| count > 1 && count < records.len())
            && values.keys().all(|value| !value.contains(char::is_numeric))
    });
    if counts.is_empty() || !has_word(question, "how many") {
        return String::new();
    }
    let sentence = |(label, values): (String, BTreeMap<String, usize>)| {
        let parts = values.into_iter().map(|(value, count)| format!("{value} in {count}"));
        format!(" Their {label} is {}.", Vec::from_iter(parts).join(", "))
    };
    format!(
        "{COUNTED}{} records.{}\n",
        records.len(),
        String::from_iter(counts.into_iter().map(sentence))
    )
}

/// A description of the records within a bound, and their places.
fn within(
    bound: &Bound<'_>,
    records: &[Record],
    writer: &mut dyn Writer,
    steps: &Draft,
) -> Result<Option<(String, Vec<usize>)>> {
    let has_unit = |(_, label): &Amounts| {
        let shown =
            format!("{} {}", spelt_out(label), records[0].value_named(label).unwrap_or_default());
        !UNIT.is_match(bound.unit) || content_words(bound.unit).is_subset(&content_words(&shown))
    };
    let columns = amounts(records).into_iter().filter(has_unit).collect();
    let column = columns::pick(columns, writer, &steps.and("The field to compare is"))?;
    Ok(column.map(|(figures, label)| {
        let places = (0..records.len()).filter(|&place| bound.admits(figures[place]));
        (format!("each with {label} {}", bound.words), places.collect())
    }))
}

fn amounts(records: &[Record]) -> Vec<Amounts> {
    let columns = columns::of(records).into_iter();
    let as_amounts = |(column, label)| match column {
        Column::Amounts(figures) => Some((figures, label)),
        Column::Moments(_) => None,
    };
    columns.filter_map(as_amounts).collect()
}
