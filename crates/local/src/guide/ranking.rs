//! A list put in order by code. A small model can say what to compare, and cannot sort.

use super::columns::{self, Column, entry, longest_list};
use super::conditions::SUPERLATIVE;
use super::pattern::{Pattern, pattern};
use super::scratchpad;
use super::situation::Situation;
use super::writer::{Draft, Writer};
use yoke_transcript::Result;

/// The model has to read the list a second time.
const MAX_RECORDS: usize = 24;

static ORDERING: Pattern = pattern!(
    r"\b(rank|sort|sorted|in (the )?order (of|they|that|in)|soonest|most recent(ly)?|first ever|very (first|last))\b|\bfirst \w+ ever\b|\b(first|last)(\?| \w+ to\b)"
);
/// The model takes the longest time for the latest date.
static AGE: Pattern = pattern!(r"\blongest (without|since|ago)\b");
static IN_TIME: Pattern = pattern!(r"\b(oldest|newest|earliest|most recent(ly)?)\b");
static CHEAP: Pattern = pattern!(r"\b(cheapest|expensive)\b");
static PRICE: Pattern = pattern!(r"price|cost|fee|fare|rate|rent|premium|amount|total|charge");

/// A line for the steps with a list in order, if the user asks for an order or a best item.
pub fn line(situation: &Situation<'_>, writer: &mut dyn Writer, steps: &Draft) -> Result<String> {
    let question = situation.question();
    if !SUPERLATIVE.is_match(&question) && !ORDERING.is_match(&question) {
        return Ok(String::new());
    }
    let records = longest_list(situation);
    if !(2..=MAX_RECORDS).contains(&records.len()) {
        return Ok(String::new());
    }
    let mut columns = columns::of(&records);
    let is_of_time = |(column, _): &(Column, String)| matches!(column, Column::Moments(_));
    if CHEAP.is_match(&question) {
        columns.retain(|(_, label)| PRICE.is_match(label));
    } else if IN_TIME.is_match(&question) && columns.iter().any(is_of_time) {
        columns.retain(is_of_time);
    }
    let asked = steps.and(&(scratchpad::reminder(situation) + "The field to compare is"));
    let Some((column, label)) = columns::pick(columns, writer, &asked)? else {
        return Ok(String::new());
    };
    let asked = asked.and(&format!(" \"{label}\". The user first wants the one with the"));
    let ends = column.ends();
    let is_about_age = matches!(column, Column::Moments(_)) && AGE.is_match(&question);
    let end =
        if is_about_age { Some(0) } else { writer.sure_of(&asked, &ends.map(String::from))? };
    let Some(end) = end else { return Ok(String::new()) };
    let mut places = Vec::from_iter(0..records.len());
    places.sort_by(|&a, &b| if end == 0 { column.compare(a, b) } else { column.compare(b, a) });
    let entries = Vec::from_iter(places.into_iter().map(|place| entry(&records[place], &label)));
    Ok(format!("Sorted by {label},{} first: {}\n", ends[end], entries.join("; ")))
}
