//! Days counted in code. A small model finds the two dates, and miscounts across the end of a month.

use super::comparison::dates;
use super::pattern::{Pattern, pattern};
use super::scratchpad::today;
use super::situation::Situation;
use super::writer::{Draft, Writer};
use chrono::NaiveDate;
use std::collections::BTreeSet;
use yoke_transcript::Result;

const SPAN: &str = "The days have to be counted. Start date:";
const MAX_DATES: usize = 24;

static ASKED: Pattern = pattern!(r"\bhow (long|many( \w+)? (days|nights))\b");
static COUNT: Pattern = pattern!(r"\b\d+ (days?|nights?)\b");
static FROM_NOW: Pattern = pattern!(r"\b(ago|until|till|since|left|overdue|late|today|now|been)\b");

/// A line for the steps with the true count, if an answer has counted days.
pub fn count(
    situation: &Situation<'_>,
    writer: &mut dyn Writer,
    steps: &Draft,
    answer: &str,
) -> Result<Option<String>> {
    let given = situation.said() + &situation.found();
    let has_counted = COUNT.find_iter(answer).any(|count| !given.contains(count.as_str()));
    let question = situation.question();
    if !has_counted || !ASKED.is_match(&question) {
        return Ok(None);
    }
    let mut known = BTreeSet::from_iter(dates_in(&given));
    if known.len() == 1 || FROM_NOW.is_match(&question) {
        known.extend(dates_in(&today()));
    }
    if !(2..=MAX_DATES).contains(&known.len()) {
        return Ok(None);
    }
    let mut known = Vec::from_iter(known);
    let Some(start) = take_one(writer, &steps.and(SPAN), &mut known)? else { return Ok(None) };
    let asked = steps.and(&format!("{SPAN} {start}. End date:"));
    let Some(end) = take_one(writer, &asked, &mut known)? else { return Ok(None) };
    let (start, end) = (start.min(end), start.max(end));
    Ok(Some(format!("From {start} to {end} is {} days.\n", (end - start).num_days())))
}

/// The date that the model is sure of, if any.
fn take_one(
    writer: &mut dyn Writer,
    asked: &Draft,
    dates: &mut Vec<NaiveDate>,
) -> Result<Option<NaiveDate>> {
    let endings = Vec::from_iter(dates.iter().map(|date| format!(" {date}")));
    Ok(writer.sure_of(asked, &endings)?.map(|place| dates.remove(place)))
}

/// The dates that have a year, a month and a day.
pub fn dates_in(text: &str) -> Vec<NaiveDate> {
    let date = |parts: Vec<u32>| match parts[..] {
        [year, month, day] => NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day),
        _ => None,
    };
    dates(text).into_iter().filter_map(date).collect()
}
