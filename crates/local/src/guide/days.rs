//! Days counted in code. A small model finds the two dates, and miscounts across the end of a month.

use super::comparison::dates;
use super::pattern::{Pattern, pattern};
use super::situation::Situation;
use super::writer::{Draft, Writer};
use chrono::NaiveDate;
use yoke_transcript::Result;

const SPAN: &str = "The days have to be counted from the date";
const DATE_TOKENS: usize = 10;

static ASKED: Pattern = pattern!(r"\bhow (long|many( \w+)? (days|nights))\b");
static COUNT: Pattern = pattern!(r"\b(\d+) (days?|nights?)\b");

/// A line for the steps with the right count, if an answer has a wrong one.
pub fn recount(
    situation: &Situation<'_>,
    writer: &mut dyn Writer,
    steps: &Draft,
    answer: &str,
) -> Result<Option<String>> {
    let given = situation.said() + &situation.found();
    let Some(count) = COUNT.captures(answer).filter(|count| !given.contains(&count[0])) else {
        return Ok(None);
    };
    let mut known = whole_dates(&given);
    if known.is_empty() || !ASKED.is_match(&situation.question()) {
        return Ok(None);
    }
    known.extend(whole_dates(&super::scratchpad::today()));
    let start = writer.line(&steps.and(SPAN), DATE_TOKENS)?;
    let Some(&start) = whole_dates(&start).first() else { return Ok(None) };
    let end = writer.line(&steps.and(&format!("{SPAN} {start} to the date")), DATE_TOKENS)?;
    let Some(&end) = whole_dates(&end).first() else { return Ok(None) };
    let days = (end - start).num_days().abs();
    let is_wrong =
        known.contains(&start) && known.contains(&end) && days > 0 && count[1] != days.to_string();
    Ok(is_wrong.then(|| format!("From {start} to {end} is {days} days.\n")))
}

fn whole_dates(text: &str) -> Vec<NaiveDate> {
    let date = |parts: Vec<u32>| match parts[..] {
        [year, month, day] => NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day),
        _ => None,
    };
    dates(text).into_iter().filter_map(date).collect()
}
