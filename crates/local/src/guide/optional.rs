//! Optional arguments that the user has asked for in other words than their values.
//!
//! The model fills in options that nobody wants, so those are dropped. But a payment that was to be
//! private must stay so.

use super::grounding::{content_words, has_word, spelt_numbers, spelt_out};
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use serde_json::Value;
use yoke_transcript::ToolSpec;

/// A shorter word starts too many others.
const LEAST_LETTERS: usize = 4;
/// These are in the name of any flag.
const FLAG_WORDS: &str = "allow allowed can enable good has in include is only show use";

/// Whether `words` speak for a value that they do not have as it is written.
pub fn is_implied(words: &str, tool: &ToolSpec, name: &str, value: &Value) -> bool {
    let (schema, text) = (&tool.input_schema["properties"][name], as_text(value).to_lowercase());
    let is_spelt = text.parse().is_ok_and(|number| spelt_numbers(words).contains(&number));
    (schema["enum"].is_array() && (is_spelt || is_shortened(words, &text)))
        || is_explained(words, schema["description"].as_str().unwrap_or_default(), &text)
}

/// "Prod" speaks for `production`, and "descending" for `DESC`.
fn is_shortened(words: &str, choice: &str) -> bool {
    let is_direction = ["asc", "desc"].contains(&choice);
    (is_direction && has_word(words, &format!("{choice}ending")))
        || content_words(words)
            .iter()
            .any(|word| word.len() >= LEAST_LETTERS && choice.starts_with(word))
}

/// Whether a parameter's note gives a word of the user's as the value's meaning, as in "'w' for words".
fn is_explained(words: &str, note: &str, value: &str) -> bool {
    static MEANING: Pattern =
        pattern!(r#"([\w.-]+)['"`]? (?:(?:for|means|represents|=) (?:an? |the )?|\()(\pL+)"#);
    let said = content_words(words);
    let mut entries = MEANING.captures_iter(note).map(|entry| entry.extract().1);
    entries.any(|[code, meaning]| {
        code.eq_ignore_ascii_case(value) && !content_words(meaning).is_disjoint(&said)
    })
}

/// Whether a value turns a flag on, and `words` have a word of that flag's own.
pub fn is_named_flag(words: &str, tool: &ToolSpec, name: &str, value: &Value) -> bool {
    let common = content_words(&format!("{} {FLAG_WORDS}", spelt_out(&tool.name)));
    let own = &content_words(&spelt_out(name)) - &common;
    as_text(value).eq_ignore_ascii_case("true") && !own.is_disjoint(&content_words(words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_value_is_implied_by_a_short_form_a_number_in_words_or_its_meaning() {
        let properties = json!({
            "target": {"enum": ["staging", "production"]},
            "order": {"enum": ["ASC", "DESC"]},
            "stars": {"enum": ["3", "4"]},
            "mode": {"description": "'l' for lines, 'w' for words."},
            "units": {"description": "metric (Celsius) or imperial (Fahrenheit)"},
        });
        let tool = ToolSpec::new("run", "", json!({"properties": properties}));
        let cases = [
            ("Put it in prod.", "target", "production", "staging"),
            ("List them in descending order.", "order", "DESC", "ASC"),
            ("A three star hotel.", "stars", "3", "4"),
            ("How many words has it?", "mode", "w", "l"),
            ("In Fahrenheit, please.", "units", "imperial", "metric"),
        ];
        for (words, name, meant, other) in cases {
            assert!(is_implied(words, &tool, name, &meant.into()), "{words}");
            assert!(!is_implied(words, &tool, name, &other.into()), "{words}");
        }
    }

    #[test]
    fn a_flag_is_named_by_a_word_that_is_not_the_tools() {
        let tool = ToolSpec::new("find_hotels", "", json!({}));
        let cases = [
            ("free_entry", json!(true), true),
            ("has_laundry_service", json!("True"), true),
            ("has_laundry_service", json!(false), false),
            ("include_closed_hotels", json!(true), false),
        ];
        for (name, value, is_named) in cases {
            let words = "Find hotels that include laundry and are free.";
            assert_eq!(is_named_flag(words, &tool, name, &value), is_named, "{name}");
        }
    }
}
