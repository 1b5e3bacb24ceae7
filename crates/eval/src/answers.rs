//! Comparing an answer with the one that is expected.

use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;
use yoke_text::lenient_json;

/// A minus sign counts only if no word or number stands before it, as it does in `16-3`.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let digits = r"[0-9]{1,3}(?:,[0-9]{3})+\b(?:\.[0-9]+)?|[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?|\B\.[0-9]+";
    Regex::new(&format!(r"(\B[-−][$€£]?)?({digits})")).expect("it is valid")
});
static THOUSANDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[1-9][0-9]{0,2}(,[0-9]{3})+(\.|$)").expect("it is valid"));

fn plain(text: &str) -> String {
    let text: String =
        text.replace(['’', '‘'], "'").replace(['“', '”'], "\"").replace('−', "-").nfc().collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Apart from case and spacing. A part of a word or of a number is no match, so 4 is not in 42.
pub fn contains(answer: &str, expected: &str) -> bool {
    let (answer, expected) = (plain(answer), plain(expected));
    let goes_on = |edge: Option<char>, mut outward: Box<dyn Iterator<Item = char> + '_>| {
        let is_letter = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
        match (edge, outward.next(), outward.next()) {
            (Some(edge), Some('.' | ','), Some(beyond)) => {
                edge.is_ascii_digit() && beyond.is_ascii_digit()
            }
            (Some(edge), Some(next), _) => is_letter(edge) && is_letter(next),
            _ => false,
        }
    };
    let has_other_sign = |start: usize| {
        let before = answer[..start].strip_suffix('-');
        expected.starts_with(|c: char| c.is_ascii_digit())
            && before.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
    };
    answer.match_indices(&expected).any(|(start, _)| {
        !has_other_sign(start)
            && !goes_on(expected.chars().next(), Box::new(answer[..start].chars().rev()))
            && !goes_on(
                expected.chars().next_back(),
                Box::new(answer[start + expected.len()..].chars()),
            )
    })
}

/// Apart from case, spacing and a final full stop.
pub fn is_exact(answer: &str, expected: &str) -> bool {
    plain(answer).trim_end_matches('.') == plain(expected).trim_end_matches('.')
}

/// The last number in a text. A comma is a decimal one unless it stands before groups of three.
pub fn last_number(text: &str) -> Option<f64> {
    let found = NUMBER.captures_iter(text).last()?;
    let comma = if THOUSANDS.is_match(&found[2]) { "" } else { "." };
    let size: f64 = found[2].replace(',', comma).parse().ok()?;
    Some(if found.get(1).is_some() { -size } else { size })
}

pub fn is_close(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= 1e-9 * expected.abs().max(1.0)
}

/// The answer as JSON, which may stand in a code block or among words.
pub fn json_in(answer: &str) -> Option<Value> {
    let inner = || lenient_json(answer.get(answer.find(['{', '['])?..=answer.rfind(['}', ']'])?)?);
    serde_json::from_str(answer).ok().or_else(inner)
}

/// Equal as data: the order of keys does not count, and 1 is 1.0.
pub fn is_same_json(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Number(found), Value::Number(expected)) if found.is_f64() || expected.is_f64() => {
            found.as_f64() == expected.as_f64()
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(a, b)| is_same_json(a, b))
        }
        (Value::Object(found), Value::Object(expected)) => {
            let has = |(key, value)| found.get(key).is_some_and(|found| is_same_json(found, value));
            found.len() == expected.len() && expected.iter().all(has)
        }
        _ => found == expected,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_answer_contains_whole_words_and_numbers() {
        let cases = [
            ("It is **New\nYork**.", "new york", true),
            ("42", "4", false),
            ("4.5 or 3.4", "4", false),
            ("It is 4.", "4", true),
            ("It is -4", "4", false),
            ("It’s Café Noir", "it's cafe\u{301} noir", true),
            ("I do not know", "no", false),
            ("首都は東京です", "東京", true),
            ("Use C++.", "c++", true),
        ];
        for (answer, expected, holds) in cases {
            assert_eq!(contains(answer, expected), holds, "{expected} in {answer}");
        }
        assert!(is_exact(" Paris.\n", "paris") && !is_exact("It is Paris", "paris"));
    }

    #[test]
    fn the_last_number_is_read_as_people_write_it() {
        let cases = [
            ("16-3 = 13, so $1,234.50.", Some(1234.5)),
            ("9 * 2\n#### 18", Some(18.0)),
            ("16-3", Some(3.0)),
            ("a loss of -$5", Some(-5.0)),
            ("−2", Some(-2.0)),
            ("3,5", Some(3.5)),
            ("0,125", Some(0.125)),
            ("1,234,567", Some(1_234_567.0)),
            ("about .5", Some(0.5)),
            ("1.2E+3", Some(1200.0)),
            ("none", None),
        ];
        for (text, expected) in cases {
            assert_eq!(last_number(text), expected, "{text}");
        }
    }

    #[test]
    fn json_is_compared_as_data() {
        let found = json_in("Here:\n```json\n{\"b\": [1.0], \"a\": null}\n```").unwrap();
        assert!(is_same_json(&found, &json!({"a": null, "b": [1]})));
        assert!(!is_same_json(&found, &json!({"b": [1]})));
    }
}
