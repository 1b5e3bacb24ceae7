//! A time or a day that the user moves by some amount, as in "half an hour earlier". A small model
//! cannot carry minutes into hours, or days into months.

use super::grounding::{content_words, has_word, spelt_numbers, spelt_out};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, fields_in, lists_in};
use super::situation::{Fact, Situation, facts_in};
use chrono::{NaiveDate, NaiveTime, TimeDelta};
use serde_json::Value;

static SHIFT: Pattern = pattern!(
    r"(?x) \b (?<count> half\ an | (?:a\ )? quarter\ of\ an | \d+(?:\.\d+)? | [a-z]+ ) \ ?
         (?<unit> min | hour | hr | day | week ) (?:ute)? s? (?<half> \ and\ a\ half )?
         \ (?<way> earlier | sooner | later ) \b (?<than> \ than\b )?"
);
/// Before a count, this makes it only a part of the amount, as in "twenty-five" or "an hour and ten".
static PART: Pattern =
    pattern!(r"(\b(twen|thir|for|fif)ty[- ]|\b(hour|hr|day|week)s?,? (and )?|\band a |\d[/,:])\z");
/// Beside a shift, one of these may give a part of the new moment.
static DAY_OR_TIME: Pattern =
    pattern!(r"\w+day\b|\btomorrow|\bnoon|\d ?[ap]m\b|\d[:/-]\d|\d(st|nd|rd|th)\b|\bat \d|o'clock");
/// A date, a time of day on the 24-hour clock, or both.
static MOMENT: Pattern = pattern!(r"\b(\d{4}-\d\d-\d\d([T ]\d\d:\d\d)?|\d\d:\d\d)(\s*[ap]m\b)?");

/// Gives each moment in a change the value that its item has, moved as the user says.
pub fn apply(situation: &Situation<'_>, change: &mut Action) {
    let Some(shift) = amount(&situation.question()) else { return };
    let Some(record) = present_record(situation, change) else { return };
    // An error may have offered another time.
    if situation.facts().last().is_some_and(|last| last.failed) {
        return;
    }
    let has_moment = |value: &&Value| value.as_str().is_some_and(|text| moments(text).len() == 1);
    let is_alone = change.arguments.values().filter(has_moment).count() == 1;
    for (name, value) in &mut change.arguments {
        let Some(text) = value.as_str() else { continue };
        let [written] = moments(text)[..] else { continue };
        // Of a start and an end, the user may move just one.
        if let Some(present) = present_moment(&record, name, written, is_alone)
            && (is_alone || present != written)
            && text.starts_with(written)
            && let Some(moved) = moved(&present, shift)
        {
            *value = text.replacen(written, &moved, 1).into();
        }
    }
}

/// The record's one moment that has the form of `written`, under a label that the parameter's name has.
/// A sole time of day needs no label, but a date may be anything, such as a birthday.
fn present_moment(
    record: &Record,
    parameter: &str,
    written: &str,
    is_alone: bool,
) -> Option<String> {
    let words = content_words(&spelt_out(parameter));
    let mut fields = record.fields();
    fields.retain(|(label, _)| content_words(&spelt_out(label)).is_subset(&words));
    let mut source = Vec::from_iter(fields.into_iter().map(|(_, value)| value)).join(", ");
    if source.is_empty() && is_alone && !written.contains('-') {
        source = record.text();
    }
    let mut alike = moments(&source);
    alike.retain(|moment| moment.len() == written.len());
    let [present] = alike[..] else { return None };
    Some(present.into())
}

/// Each moment in the results, moved as the user says. None of these is made up.
pub fn outcomes(situation: &Situation<'_>) -> String {
    let Some(shift) = amount(&situation.question()) else { return String::new() };
    let found = situation.found();
    moments(&found)
        .into_iter()
        .filter_map(|moment| Some(format!(" {}", moved(moment, shift)?)))
        .collect()
}

fn moments(text: &str) -> Vec<&str> {
    MOMENT.find_iter(text).map(|moment| moment.as_str()).collect()
}

/// The one shift in a request. After "than" comes some other thing to count from.
fn amount(request: &str) -> Option<TimeDelta> {
    let request = request.to_lowercase();
    let [shift] = &Vec::from_iter(SHIFT.captures_iter(&request))[..] else { return None };
    let before = &request[..shift.get_match().start()];
    if shift.name("than").is_some() || PART.is_match(before) || DAY_OR_TIME.is_match(&request) {
        return None;
    }
    let count = match &shift["count"] {
        "a" | "an" => 1.0,
        "half an" => 0.5,
        count if count.contains("quarter") => 0.25,
        count => count.parse().ok().or_else(|| spelt_numbers(count).pop())?,
    };
    let count = count + shift.name("half").map_or(0.0, |_| 0.5);
    let minutes = match &shift["unit"] {
        "min" => 1.0,
        "day" => 24.0 * 60.0,
        "week" => 7.0 * 24.0 * 60.0,
        _ => 60.0,
    };
    let sign = if &shift["way"] == "later" { 1.0 } else { -1.0 };
    TimeDelta::try_minutes((sign * count * minutes) as i64)
}

/// The latest record of a change's item. Once it has been changed, that may be out of date.
fn present_record(situation: &Situation<'_>, change: &Action) -> Option<Record> {
    let item = as_text(change.arguments.values().next()?);
    let is_about_it =
        |fact: &&Fact| !fact.failed && has_word(&format!("{} {}", fact.action, fact.result), &item);
    let last = facts_in(&situation.entries).filter(is_about_it).last();
    let result = &last.filter(|fact| fact.is_harmless)?.result;
    let mut listed = lists_in(result).into_iter().flatten().filter(|record| record.has(&item));
    match (listed.next(), listed.next()) {
        (Some(record), None) => Some(record),
        (Some(_), Some(_)) => None,
        (None, _) if result.starts_with('{') => Some(Record::Fields(fields_in(result))),
        (None, _) => Some(Record::Line(result.clone())),
    }
}

/// The moment in the same form; nothing if that cannot show the shift, as past midnight with no date.
fn moved(moment: &str, shift: TimeDelta) -> Option<String> {
    let Ok((date, rest)) = NaiveDate::parse_and_remainder(moment, "%F") else {
        let (time, overflow) =
            NaiveTime::parse_from_str(moment, "%R").ok()?.overflowing_add_signed(shift);
        return (overflow == 0).then(|| time.format("%R").to_string());
    };
    let Some((separator, time)) = rest.split_at_checked(1) else {
        let is_whole_days = shift == TimeDelta::days(shift.num_days());
        return Some(date.checked_add_signed(shift).filter(|_| is_whole_days)?.to_string());
    };
    let moved =
        date.and_time(NaiveTime::parse_from_str(time, "%R").ok()?).checked_add_signed(shift)?;
    Some(moved.format(&format!("%F{separator}%R")).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shift_is_read_only_if_its_whole_amount_is_plain() {
        let cases = [
            ("Make it half an hour earlier.", Some(-30)),
            ("A quarter of an hour later, please.", Some(15)),
            ("Start 45 mins sooner.", Some(-45)),
            ("Start 20min later.", Some(20)),
            ("An hour and a half later.", Some(90)),
            ("Move it two days later.", Some(2880)),
            ("Move f7 a week earlier.", Some(-10_080)),
            ("Make it 1.5 hours later.", Some(90)),
            ("Make it twenty-five minutes later.", None),
            ("Make it an hour and ten minutes later.", None),
            ("Make it two and a half hours later.", None),
            ("Move it a week later, at 3pm.", None),
            ("Move it to Friday, an hour later.", None),
            ("Make it a few minutes later.", None),
            ("Make it an hour later than Bo's.", None),
            ("Make one an hour later, and one a day earlier.", None),
            ("Make it 99999999999999999999 weeks later.", None),
        ];
        for (request, minutes) in cases {
            assert_eq!(amount(request).map(|shift| shift.num_minutes()), minutes, "{request}");
        }
    }

    #[test]
    fn a_moment_is_moved_only_if_its_form_can_show_that() {
        let cases = [
            ("17:20", -30, Some("16:50")),
            ("23:50", 30, None),
            ("05:20 pm", 30, None),
            ("2028-02-28", 2880, Some("2028-03-01")),
            ("2028-02-28", 30, None),
            ("2027-12-31T23:50", 30, Some("2028-01-01T00:20")),
            ("2027-12-31 09:00", -60, Some("2027-12-31 08:00")),
        ];
        for (moment, minutes, outcome) in cases {
            assert_eq!(moved(moment, TimeDelta::minutes(minutes)).as_deref(), outcome, "{moment}");
        }
    }
}
