//! Sums done in code. A small model sets a sum up correctly, and then gets its result wrong.

use super::pattern::{Pattern, pattern};
use super::writer::{Draft, Writer};
use regex::Captures;
use yoke_transcript::Result;

/// How many results are corrected in one text.
const MAX_CORRECTIONS: usize = 3;

/// A sum whose numbers may each have a unit, and its result.
static EQUATION: Pattern = pattern!(
    r"(?x) (?<sum> (?: [($€£]* \d[\d,]* (?:\.\d+)? \ ? [a-z]* \)* \ [-+*/×÷x] \  )+
                       [($€£]* \d[\d,]* (?:\.\d+)? \ ? [a-z]* \)* )
           \ =\ [$€£]? (?<result> -? \d+ (?:,\d{3})* (?:\.\d+)? )
           (?<goes_on> (?: \ ? [a-z]* \)* \ [-+*/×÷x] \  [($€£]* (?: \d[\d,]* (?:\.\d+)? )? )+ )?"
);
static UNIT: Pattern = pattern!(r"[$€£,]|[a-z]+");
static NUMBER: Pattern = pattern!(r"-?\d+(,\d{3})*(\.\d+)?");

/// The model's text up to a stop. After a wrong result, it goes on from the right one.
pub fn checked(
    writer: &mut dyn Writer,
    draft: &Draft,
    stops: &[&str],
    limit: usize,
) -> Result<String> {
    let mut text = writer.until(draft, stops, limit)?;
    for _ in 0..MAX_CORRECTIONS {
        let Some(start) = corrected(&text) else { break };
        text = format!("{start}{}", writer.until(&draft.and(&start), stops, limit)?);
    }
    Ok(text)
}

/// The text up to its first wrong result, with the right one in that place.
fn corrected(text: &str) -> Option<String> {
    // A result may start the next sum.
    let next = |last: &Captures<'_>| EQUATION.captures_at(text, last.name("result")?.start());
    std::iter::successors(EQUATION.captures(text), next).find_map(|equation| {
        let (sum, written) = (equation.name("sum")?, equation.name("result")?);
        // In "9:30 + 2" or "5% * 40 + 1", the sum starts before what could be read.
        let before = &text[..sum.start()];
        let is_partial = before.ends_with([':', '/', '-', '.', '^'])
            || before.trim_end().ends_with(['+', '-', '*', '/', '×', '÷']);
        if is_partial || has_mixed_units(sum.as_str()) {
            return None;
        }
        let right = value_of(sum.as_str())?;
        let decimals = written.as_str().split_once('.').map_or(0, |(_, digits)| digits.len());
        let is_right = |stated: f64| (stated - right).abs() <= 0.5 / 10_f64.powi(decimals as i32);
        // In "2 * 3 + 1 = 6 + 1", the whole of the right side is the result.
        let is_right_step = match equation.name("goes_on") {
            Some(rest) => value_of(&text[written.start()..rest.end()]).is_none_or(is_right),
            None => false,
        };
        (!is_right(number(written.as_str())?) && !is_right_step)
            .then(|| format!("{}{}", &text[..written.start()], (right * 100.0).round() / 100.0))
    })
}

/// "1 hour + 15 minutes" is not 16 of anything.
fn has_mixed_units(sum: &str) -> bool {
    let mut units =
        sum.split(|c: char| !c.is_alphabetic()).filter(|unit| !["", "x"].contains(unit));
    let first = units.next();
    units.any(|unit| Some(unit) != first)
}

fn value_of(sum: &str) -> Option<f64> {
    let plain = sum.replace(" x ", " * ").replace('×', "*").replace('÷', "/");
    let plain = UNIT.replace_all(&plain, "");
    let environment = minijinja::Environment::empty();
    let value = environment.compile_expression(&plain).ok()?.eval(()).ok()?;
    value.to_string().parse().ok().filter(|value: &f64| value.is_finite())
}

fn number(text: &str) -> Option<f64> {
    text.replace(',', "").parse().ok()
}

pub fn numbers(text: &str) -> impl Iterator<Item = f64> {
    NUMBER.find_iter(text).filter_map(|found| number(found.as_str()))
}

pub fn has_equation(text: &str) -> bool {
    EQUATION.is_match(text)
}

/// The one number that a text such as "45" or "60 - 15 = 45 units" comes to.
pub fn outcome(text: &str) -> Option<f64> {
    let mut numbers = numbers(text.rsplit('=').next()?);
    numbers.next().filter(|_| numbers.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_is_replaced() {
        let cases = [
            ("It is 5 + 8 + 4 = 18 km in all.", "It is 5 + 8 + 4 = 17"),
            ("5 km + 8 km = 12 km", "5 km + 8 km = 13"),
            ("$1,200 - $15.50 = $1,100", "$1,200 - $15.50 = $1184.5"),
            ("2 * 7 = 14, and (68 - 32) × 5 / 9 = 22", "2 * 7 = 14, and (68 - 32) × 5 / 9 = 20"),
            ("3 x 4 = 7", "3 x 4 = 12"),
            ("10 / 3 = 3.5", "10 / 3 = 3.33"),
            ("2 * 15.50 + 4 = 32.00 + 4 = 36", "2 * 15.50 + 4 = 35"),
            ("2 * 15 + 4 = 30 + 4 = 36", "2 * 15 + 4 = 30 + 4 = 34"),
        ];
        for (text, right) in cases {
            assert_eq!(corrected(text).as_deref(), Some(right));
        }
    }

    #[test]
    fn what_is_right_or_no_plain_sum_is_left_alone() {
        for text in [
            "10 / 3 = 3.3",
            "1 hour + 15 minutes = 75 minutes",
            "9:30 + 2 = 11:30",
            "2026-03-01 + 7 = 2026-03-08",
            "15% * 40 + 2 = 8",
            "2 * 3 + 1 = 6 + 1",
            "2 * 3 = 6 + 1 = 7",
            "2 * (3 + 1) = 2 * (4)",
            "2 * 3 + 1 = 6 + one more",
            "1 / 0 = 0",
            "(4 + 1 = 9",
        ] {
            assert_eq!(corrected(text), None, "{text}");
        }
    }

    #[test]
    fn an_outcome_is_one_number() {
        let cases =
            [(" 45.", Some(45.0)), (" 2 - 7 = -5 C", Some(-5.0)), (" 60 - 15", None), (" ?", None)];
        for (text, number) in cases {
            assert_eq!(outcome(text), number, "{text}");
        }
    }
}
