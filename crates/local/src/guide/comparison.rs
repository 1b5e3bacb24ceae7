//! Comparisons done in code. A small model finds the right figure, and is unsure which is larger.

use super::arithmetic;
use super::grounding::content_words;
use super::pattern::{Pattern, pattern};
use std::borrow::Cow;
use std::cmp::Ordering;

static BOUND: Pattern = pattern!(
    r"(?x) \b(?: (?<below> under | below | (?:less|fewer|lower|cheaper|shorter)\ than )
               | (?<above> over | above | exceeds | (?:more|greater|higher|longer)\ than )
               | (?<least> at\ least | reached ) | at\ most )
           \ [$€£]? (?<bound> -?\d[\d,]*(?:\.\d+)? ) (?<unit> %|\ ?\pL+ | ) "
);
/// The same with the figure first, as in "40 or more".
static BOUND_AFTER: Pattern = pattern!(
    r"(?x) [$€£]? (?<bound> \d[\d,]*(?:\.\d+)? ) (?<unit> %|\ ?\pL+ | ) \ (?:and|or)
           \ (?: (?<least> over | more | above | higher | up ) | under | less | fewer | below | lower )\b"
);
/// A claim that there is some of a thing, which a figure of 0 refutes.
static SOME: Pattern = pattern!(r"\b(owes|(has|have|is|are) (still )?(any|some)(thing)?)\b");
static NEGATED: Pattern = pattern!(r"\b(not?|nothing|never|and|or)\b|n't");
static OFFSET: Pattern = pattern!(r"\b(hour|day|week|month|year)s? (before|after|earlier|later)\b");
static TIME_BOUND: Pattern =
    pattern!(r"\b(?:(?<before>before|earlier than)|after|later than) (?<bound>.*\d{4}.*)");
static DATE: Pattern = pattern!(
    r"(?x) \b (?<y> \d{4} ) - (?<m> \d\d ) - (?<d> \d\d )
         | \b (?: (?<lead> \d\d? ) (?:st|nd|rd|th)? \  (?:of\ )? )?
           (?<name> jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec ) [a-z]* \.? \s
           (?: (?<day> \d\d? ) (?:st|nd|rd|th)? ,? \  )? (?<year> \d{4} ) \b"
);
const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
/// With one of these, a claim is more than one plain comparison.
static COMPOUND: Pattern =
    pattern!(r"\b(not?|never|and|or|all|any|every|each|total|average)\b|n't");
static FIGURE: Pattern = pattern!(r"\A\(?[$€£]?-?\d[\d,]*(\.\d+)?(%|°[CF]?)?[).,]*\z");

/// A limit to a figure, such as "under 40 kg".
pub struct Bound<'a> {
    /// The words for it, up to its figure.
    pub words: &'a str,
    /// The word that follows the figure.
    pub unit: &'a str,
    limit: f64,
    /// Whether a figure meets it that is below the limit, at it, and above it.
    sides: [bool; 3],
}

impl<'a> Bound<'a> {
    pub fn in_text(text: &'a str) -> Option<Self> {
        let found = BOUND.captures(text)?;
        let figure = found.name("bound")?;
        Some(Self {
            words: &text[found.get(0)?.start()..figure.end()],
            unit: found.name("unit")?.as_str().trim(),
            limit: figure.as_str().replace(',', "").parse().ok()?,
            sides: match ["below", "above", "least"].map(|side| found.name(side).is_some()) {
                [true, ..] => [true, false, false],
                [_, true, _] => [false, false, true],
                [.., true] => [false, true, true],
                _ => [true, true, false],
            },
        })
    }

    pub fn admits(&self, figure: f64) -> bool {
        let [below, at, above] = self.sides;
        (below && figure < self.limit)
            || (at && figure == self.limit)
            || (above && figure > self.limit)
    }
}

/// Whether a text sets a limit to a figure, in either order of words.
pub fn has_bound(text: &str) -> bool {
    BOUND.is_match(text) || BOUND_AFTER.is_match(text)
}

/// The text with "40 or more" and the like as "at least 40".
fn with_bound_first(text: &str) -> Cow<'_, str> {
    BOUND_AFTER.replace(text, |found: &regex::Captures<'_>| {
        let side = if found.name("least").is_some() { "least" } else { "most" };
        format!("at {side} {}{}", &found["bound"], &found["unit"])
    })
}

/// Whether a claim such as "the price is under 40" holds, if the evidence has just one other figure,
/// and has the claim's unit. The same goes for "before" or "after" a date.
pub fn holds(claim: &str, evidence: &str) -> Option<bool> {
    let claim = &*with_bound_first(claim.trim_end_matches('.'));
    if OFFSET.is_match(claim) {
        return None;
    } else if let Some(holds) = holds_between(claim, evidence) {
        return Some(holds);
    } else if let Some(side) = TIME_BOUND.captures(claim).filter(|_| !COMPOUND.is_match(claim)) {
        return is_earlier(&side["bound"], evidence)
            .map(|is_earlier| is_earlier == side.name("before").is_some());
    }
    if SOME.is_match(claim)
        && !NEGATED.is_match(claim)
        && figures(claim).is_empty()
        && figures(evidence) == [0.0]
    {
        return Some(false);
    }
    let found = Bound::in_text(claim).filter(|_| !COMPOUND.is_match(claim))?;
    let [bound] = figures(claim)[..] else { return None };
    let unit = found.unit;
    let [figure] = Vec::from_iter(figures(evidence).into_iter().filter(|&n| n != bound))[..] else {
        return None;
    };
    let mut after_figure = evidence.split_whitespace().skip_while(|word| figures(word) != [figure]);
    let stated = [after_figure.next()?, after_figure.next().unwrap_or_default()].join(" ");
    let has_unit = match unit {
        "%" => stated.contains('%'),
        _ => content_words(unit).is_subset(&content_words(&stated)),
    };
    has_unit.then(|| found.admits(figure))
}

/// Whether a claim such as "it came after the promised day" holds, if the evidence has just two dates
/// or two figures, and the words before each say which side of the claim it is.
fn holds_between(claim: &str, evidence: &str) -> Option<bool> {
    static RELATION: Pattern = pattern!(
        r"(?x) \b(?: (?<less> before | under | below | (?:earlier|less|fewer|lower|smaller)\ than )
                   | after | over | above | exceeds | (?:later|more|greater|higher|larger)\ than )\b"
    );
    let relation = RELATION.captures(claim).filter(|_| !COMPOUND.is_match(claim))?;
    let (left, right) = claim.split_once(relation.get_match().as_str())?;
    if right.contains(char::is_numeric) || !figures(left).is_empty() {
        return None;
    }
    let (order, labels) = two_values(evidence)?;
    let (left, right) = (content_words(left), content_words(right));
    // How far the words before a value lean to the claim's left side.
    let [first, second] = labels.map(|label| {
        let label = content_words(label);
        (&label & &(&left - &right)).len().cmp(&(&label & &(&right - &left)).len())
    });
    let order = match (first, second) {
        (Ordering::Greater, Ordering::Less) => order,
        (Ordering::Less, Ordering::Greater) => order.reverse(),
        _ => return None,
    };
    Some(order == if relation.name("less").is_some() { Ordering::Less } else { Ordering::Greater })
}

/// How the first of a text's only two days, or figures in one unit, compares with the second, and
/// the words before each.
fn two_values(text: &str) -> Option<(Ordering, [&str; 2])> {
    static AMOUNT: Pattern =
        pattern!(r"\s([$€£]?)(-?\d[\d,]*(?:\.\d+)?)(?:%|\ \pL+|[.,]?(?:\s|\z))");
    static TIME: Pattern = pattern!(r"\d:\d\d");
    let (order, [first, second]) = if let [first, second] = &dates(text)[..] {
        let places = Vec::from_iter(DATE.find_iter(text)).try_into().ok()?;
        let are_days = first.len() == 3 && second.len() == 3 && !TIME.is_match(text);
        (Some(first.cmp(second)).filter(|_| are_days)?, places)
    } else {
        let [first, second] = figures(text)[..] else { return None };
        let places: [_; 2] = Vec::from_iter(AMOUNT.find_iter(text)).try_into().ok()?;
        let [this, that] =
            places.map(|amount| content_words(&amount.as_str().replace(char::is_numeric, "")));
        (first.partial_cmp(&second).filter(|_| this == that)?, places)
    };
    Some((order, [&text[..first.start()], &text[first.end()..second.start()]]))
}

/// Whether the evidence has one other date, and that is before the bound. Nothing if they overlap.
fn is_earlier(bound: &str, evidence: &str) -> Option<bool> {
    let [bound] = &dates(bound)[..] else { return None };
    let mut others = dates(evidence);
    others.retain(|date| date != bound);
    others.dedup();
    let [date] = &others[..] else { return None };
    date.iter().zip(bound).find(|(this, that)| this != that).map(|(this, that)| this < that)
}

/// Whether a text has a date that `given` lacks.
pub fn has_new_date(text: &str, given: &str) -> bool {
    let known = dates(given);
    dates(text).iter().any(|date| known.iter().all(|known| !known.starts_with(date)))
}

/// The dates that have a year, each as its year, its month and any day.
pub fn dates(text: &str) -> Vec<Vec<u32>> {
    let date = |found: regex::Captures<'_>| {
        let number = |name| found.name(name)?.as_str().parse::<u32>().ok();
        let Some(name) = found.name("name") else {
            return ["y", "m", "d"].into_iter().map(number).collect();
        };
        let month =
            MONTHS.split(' ').position(|month| month.eq_ignore_ascii_case(name.as_str()))?;
        let day = number("lead").or(number("day"));
        Some([number("year")?, month as u32 + 1].into_iter().chain(day).collect())
    };
    DATE.captures_iter(text).filter_map(date).collect()
}

/// The numbers that stand alone, and so are no part of an id, a date or a time.
pub fn figures(text: &str) -> Vec<f64> {
    let words = text.split_whitespace().filter(|word| FIGURE.is_match(word));
    words.flat_map(arithmetic::numbers).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_plain_comparison_in_the_same_unit_is_decided() {
        let cases = [
            ("the price is under 40", "the price of S-9 is $55.", Some(false)),
            ("it has over 1,000 seats", "it has 1,200 seats, less than 1,000", Some(true)),
            ("the rate is below 40%", "the rate is 9.5%", Some(true)),
            ("it is at least 5", "it is -7", Some(false)),
            ("it has reached 250", "it has run for 164 hours", Some(false)),
            ("it costs £40 or over", "it costs £54", Some(true)),
            ("it has 9 seats or fewer", "it has 12 seats", Some(false)),
            ("it is at most 5", "it is 4", Some(true)),
            ("the rate is below 40%", "the rate is 0.67", None),
            ("it lasts under 2 hours", "it lasts 95 minutes", None),
            ("it ends before June 2027", "it ends on 2027-08-14, before June 2027", Some(false)),
            ("it ends before June 2027", "it ends on March 3rd, 2027", Some(true)),
            ("it began after 2026-12-30", "it began on 2 January 2027", Some(true)),
            ("it ends before June 2027", "it ends on 2027-06-14", None),
            ("it ends before June 2027", "it runs from 2026-01-01 to 2027-08-14", None),
            ("Bo still owes rent", "Bo still owes £0.00.", Some(false)),
            ("it has some seats left", "it has 0 seats left", Some(false)),
            ("Bo still has anything to pay", "the balance due is 0", Some(false)),
            ("Bo owes nothing", "Bo owes £0.00.", None),
            ("it came over 5 days after 2027-01-10", "it came on 2027-01-11", None),
            (
                "we sent it after the day we promised",
                "it was sent on 2027-05-31, and promised for 2027-06-01",
                Some(false),
            ),
            (
                "it was sent before it was due",
                "it was due on 1 June 2027, and sent on 31 May 2027",
                Some(true),
            ),
            (
                "it was sent after it was due",
                "it was due on 2027-06-01, and sent on 2027-06-01",
                Some(false),
            ),
            (
                "it was sent after it was due",
                "it was due 2027-06-01 9:00, sent 2027-06-01 11:00",
                None,
            ),
            ("it was sent after it was due", "the dates are 2027-06-01 and 2027-06-03", None),
            (
                "the usage exceeds the quota",
                "the quota is 50 GB, and the usage is 8 GB",
                Some(false),
            ),
            ("the usage exceeds the quota", "the quota is 50 GB, and the usage is 800 MB", None),
            (
                "the price is under the balance",
                "the price is $9, and the balance is $10.",
                Some(true),
            ),
            ("it is not under 40", "it is 55", None),
            ("it is under 40 and open", "it is 30", None),
            ("room 7 costs under 40", "it costs 30", None),
            ("it is under 40", "it costs 30 for 2", None),
            ("it leaves in under 40", "it leaves at 9:30", None),
        ];
        for (claim, evidence, verdict) in cases {
            assert_eq!(holds(claim, evidence), verdict, "{claim}: {evidence}");
        }
    }
}
