//! Comparisons done in code. A small model finds the right figure, and is unsure which is larger.

use super::arithmetic;
use super::grounding::content_words;
use super::pattern::{Pattern, pattern};

static BOUND: Pattern = pattern!(
    r"(?x) \b(?: (?<below> under | below | (?:less|fewer|lower|cheaper|shorter)\ than )
               | (?<above> over | above | exceeds | (?:more|greater|higher|longer)\ than )
               | (?<least> at\ least ) | at\ most )
           \ [$€£]? (?<bound> -?\d[\d,]*(?:\.\d+)? ) (?<unit> %|\ ?\pL+ | ) "
);
/// With one of these, a claim is more than one plain comparison.
static COMPOUND: Pattern =
    pattern!(r"\b(not?|never|and|or|all|any|every|each|total|average)\b|n't");
static FIGURE: Pattern = pattern!(r"\A\(?[$€£]?-?\d[\d,]*(\.\d+)?(%|°[CF]?)?[).,]*\z");

/// Whether a claim such as "the price is under 40" holds, if the evidence has just one other figure,
/// and has the claim's unit.
pub fn holds(claim: &str, evidence: &str) -> Option<bool> {
    let claim = claim.trim_end_matches('.');
    let found = BOUND.captures(claim).filter(|_| !COMPOUND.is_match(claim))?;
    let [bound] = figures(claim)[..] else { return None };
    let unit = found["unit"].trim();
    let [figure] = Vec::from_iter(figures(evidence).into_iter().filter(|&n| n != bound))[..] else {
        return None;
    };
    let mut after_figure = evidence.split_whitespace().skip_while(|word| figures(word) != [figure]);
    let stated = [after_figure.next()?, after_figure.next().unwrap_or_default()].join(" ");
    let has_unit = match unit {
        "%" => stated.contains('%'),
        _ => content_words(unit).is_subset(&content_words(&stated)),
    };
    has_unit.then(|| match ["below", "above", "least"].map(|side| found.name(side).is_some()) {
        [true, ..] => figure < bound,
        [_, true, _] => figure > bound,
        [.., true] => figure >= bound,
        _ => figure <= bound,
    })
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
            ("it is at most 5", "it is 4", Some(true)),
            ("the rate is below 40%", "the rate is 0.67", None),
            ("it lasts under 2 hours", "it lasts 95 minutes", None),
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
