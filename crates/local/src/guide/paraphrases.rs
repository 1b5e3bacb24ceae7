//! Values that the user has given in other words. Code would otherwise take them for made up, and
//! drop them or ask for them.

use super::grounding::{content_words, has_word, spelt_numbers, spelt_out};
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use serde_json::Value;
use yoke_transcript::ToolSpec;

/// A shorter word starts too many others.
const LEAST_LETTERS: usize = 4;
/// These start many choices, and mean none of them.
const PREFIXES: &str = "after back down each fore from hand over some under week with";
/// These are in the name of any flag.
const FLAG_WORDS: &str =
    "after allow allowed as at before by can enable from good has if include is only show use when";

/// Whether `words` speak for a value that they do not have as it is written.
pub fn is_implied(words: &str, tool: &ToolSpec, name: &str, value: &Value) -> bool {
    let (schema, text) = (&tool.input_schema["properties"][name], as_text(value).to_lowercase());
    let is_spelt = text.parse().is_ok_and(|number| spelt_numbers(words).contains(&number));
    (schema["enum"].is_array() && (is_spelt || is_shortened(words, &text)))
        || is_explained(words, schema["description"].as_str().unwrap_or_default(), &text)
        || is_clock_time(words, &text)
}

/// "8 in the evening" speaks for `20:00`.
fn is_clock_time(words: &str, value: &str) -> bool {
    static TWELVE_HOUR: Pattern = pattern!(
        r"(?x) (?<at> \b (?: at | by | from | until ) \  )? \b (?<hour> 1[0-2] | 0?[1-9] ) (?: [:.] (?<minute> [0-5][0-9] ) )? \ ?
            (?<half> (?<early> a\.?m\b | in\ the\ morning ) | p\.?m\b | in\ the\ (?:afternoon|evening) )"
    );
    // In "a table for 6 in the evening", the figure is no hour.
    let is_time = |time: &regex::Captures<'_>| {
        time.name("at").or(time.name("minute")).is_some() || !time["half"].contains(' ')
    };
    TWELVE_HOUR.captures_iter(words).filter(is_time).any(|time| {
        let hour = time["hour"].parse::<u8>().unwrap_or_default() % 12;
        let hour = if time.name("early").is_some() { hour } else { hour + 12 };
        let minute = time.name("minute").map_or("00", |minute| minute.as_str());
        let clock = format!("{hour:02}:{minute}");
        value == clock || value == clock + ":00"
    })
}

/// "Prod" speaks for `production`, and "descending" for `DESC`.
fn is_shortened(words: &str, choice: &str) -> bool {
    let is_direction = ["asc", "desc"].contains(&choice);
    (is_direction && has_word(words, &format!("{choice}ending")))
        || (&content_words(words) - &content_words(PREFIXES))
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

/// Whether a value turns a flag on, and `words` have a word of that flag's own, and rule nothing out.
pub fn is_named_flag(words: &str, tool: &ToolSpec, name: &str, value: &Value) -> bool {
    static NEGATION: Pattern = pattern!(r"n['’]t\b|\b(not?|never|without)\b");
    let common = content_words(&format!("{} {FLAG_WORDS}", spelt_out(&tool.name)));
    let own = &content_words(&spelt_out(name)) - &common;
    as_text(value).eq_ignore_ascii_case("true")
        && !NEGATION.is_match(words)
        && !own.is_disjoint(&content_words(words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_value_is_implied_by_another_way_to_say_it() {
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
            ("At 8 in the evening.", "time", "20:00", "08:00"),
            ("At 11.30PM.", "time", "23:30:00", "23:00"),
            ("At 12:15 a.m.", "time", "00:15", "12:15"),
        ];
        for (words, name, meant, other) in cases {
            assert!(is_implied(words, &tool, name, &meant.into()), "{words}");
            assert!(!is_implied(words, &tool, name, &other.into()), "{words}");
        }
        assert!(!is_implied("Send it over.", &tool, "target", &"overnight".into()));
        assert!(!is_implied("A table for 6 in the evening.", &tool, "time", &"18:00".into()));
    }

    #[test]
    fn a_flag_is_named_by_a_word_that_is_not_the_tools() {
        let tool = ToolSpec::new("find_hotels", "", json!({}));
        let cases = [
            ("free_entry", json!(true), true),
            ("has_laundry_service", json!("True"), true),
            ("has_laundry_service", json!(false), false),
            ("include_closed_hotels", json!(true), false),
            ("far_from_sea", json!(true), false),
        ];
        for (name, value, is_named) in cases {
            let words = "Find hotels from May on that include laundry and are free.";
            assert_eq!(is_named_flag(words, &tool, name, &value), is_named, "{name}");
            assert!(!is_named_flag("No laundry, and not free.", &tool, name, &value), "{name}");
        }
    }
}
