//! Telling an argument that was copied from the conversation from one that was made up.

use super::pattern::{Pattern, pattern};
use serde_json::{Map, Value};
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

/// A value with less of it in a text than this was not copied from there. A date in another form has this much.
pub const COPIED: f32 = 0.5;

/// Words match if this many letters at their start do, so that "Monday" matches "Mondays".
const STEM: usize = 5;
/// Stems that say nothing about what a tool is for.
const FILLERS: &str = "about and are based can find for from get give given how look retur speci tell that the what which with you";
const PARTICLES: &str = "a all an and any are both each every for her his in is it its my of on ones or our s that the their those to which with";
const COMPOSED: &str = "body code command comment content description memo message new note q query reason subject summary text title";
static ADDRESS: Pattern = pattern!(r"[\w.+-]+@[\w-]+(\.[\w-]+)+");
static NUMBERED: Pattern = pattern!(r"\b(\w+) number\b");
/// With more numbers to combine than this, any result could be had.
const MAX_OPERANDS: usize = 24;
const PAGE_PARAMETERS: &str = "after before continuation continuationtoken cursor marker nextcursor nextpagetoken nexttoken offset page pageindex pageno pagenum pagenumber pagetoken skip startat startindex startingafter";
const NUMBER_WORDS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

/// The words and numbers of some text.
#[derive(Default)]
pub struct Known {
    runs: Vec<String>,
    stems: HashSet<String>,
    numbers: Vec<f64>,
}

/// Runs of letters and runs of digits, in lower case.
pub fn runs(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.to_lowercase().chars().collect();
    let runs = characters.chunk_by(|a, b| {
        (a.is_alphabetic(), a.is_numeric()) == (b.is_alphabetic(), b.is_numeric())
    });
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}

fn stem(run: &str) -> String {
    if run.starts_with(char::is_numeric) {
        return run.trim_start_matches('0').into();
    }
    let singular = run.strip_suffix('s').filter(|_| run.len() > 3).unwrap_or(run);
    singular.chars().take(STEM).collect()
}

fn stems(text: &str) -> Vec<String> {
    runs(text).iter().map(|run| stem(run)).collect()
}

/// The words of a text without a plural's ending, less those that select nothing. Unlike stems, they
/// keep "Christine" apart from "Christopher".
pub fn content_words(text: &str) -> HashSet<String> {
    let words = runs(text).into_iter().filter(|run| !PARTICLES.split(' ').any(|word| word == run));
    let without_ending = |word: String| match word.strip_suffix("ies") {
        Some(root) => format!("{root}y"),
        None if word.len() > 3 => word.trim_end_matches(['e', 's']).into(),
        None => word,
    };
    words.map(without_ending).collect()
}

/// The small numbers that a text has as words.
pub fn spelt_numbers(text: &str) -> Vec<f64> {
    let place = |run: &String| NUMBER_WORDS.iter().position(|word| word == run);
    runs(text).iter().filter_map(place).map(|number| number as f64).collect()
}

/// A name such as `sendReminder` or `send_reminder`, as words in lower case. `ls` is "list".
pub fn spelt_out(name: &str) -> String {
    static HUMP: Pattern = pattern!(r"(?-i)([a-z])([A-Z])");
    let words = runs(&HUMP.replace_all(without_server(name), "$1 $2"));
    Vec::from_iter(words.iter().map(|word| if word == "ls" { "list" } else { word })).join(" ")
}

/// An MCP tool's own name. The prefix that all of a server's tools have says nothing of any.
pub fn without_server(name: &str) -> &str {
    name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).map_or(name, |(_, own)| own)
}

/// Whether a text has `word` by itself, in any case, and not as a part of a date, a decimal or an id.
pub fn has_word(text: &str, word: &str) -> bool {
    let (text, word) = (text.to_lowercase(), word.to_lowercase());
    let goes_on = |side: &mut dyn Iterator<Item = char>| match side.next() {
        Some('-' | '/' | '.' | '_') => side.next().is_some_and(char::is_alphanumeric),
        next => next.is_some_and(char::is_alphanumeric),
    };
    !word.is_empty()
        && text.match_indices(&word).any(|(start, _)| {
            !goes_on(&mut text[..start].chars().rev())
                && !goes_on(&mut text[start + word.len()..].chars())
        })
}

/// The email addresses in a text.
pub fn addresses(text: &str) -> impl Iterator<Item = &str> {
    ADDRESS.find_iter(text).map(|address| address.as_str())
}

/// Whether two values are written alike, as two dates or two names are.
pub fn is_same_form(this: &str, that: &str) -> bool {
    let form = |text: &str| {
        let mut kinds =
            Vec::from_iter(runs(text).iter().map(|run| run.starts_with(char::is_numeric)));
        kinds.dedup();
        kinds
    };
    form(this) == form(that)
}

/// Whether two ids start with the same letters or digits, as "ORD-17" and "ord_204" do.
pub fn has_same_prefix(this: &str, that: &str) -> bool {
    runs(this).first() == runs(that).first()
}

/// Whether an argument names one particular thing, so that it can only be copied.
pub fn is_identifier(parameter: &str, value: &str) -> bool {
    let words = runs(&spelt_out(parameter));
    let is_named_so = match &words[..] {
        [_, .., last] if ["number", "no"].contains(&last.as_str()) => {
            !words.iter().any(|word| word == "page")
        }
        [.., last] => ["id", "ids", "uuid", "sku"].contains(&last.as_str()),
        [] => false,
    };
    is_named_so || addresses(value).eq([value.trim()])
}

pub fn turns_page(parameter: &str) -> bool {
    let name = runs(parameter).concat();
    PAGE_PARAMETERS.split(' ').any(|known| known == name)
}

/// Whether a parameter takes nothing but an id, by its name or by its note.
pub fn takes_id(tool: &ToolSpec, parameter: &str) -> bool {
    let note = tool.input_schema["properties"][parameter]["description"].as_str();
    let note = note.unwrap_or_default();
    let is_its_number = |found: regex::Captures<'_>| is_short_for(parameter, &found[1]);
    let is_noted = has_word(note, "id") || NUMBERED.captures_iter(note).any(is_its_number);
    is_identifier(parameter, "") || (is_noted && !has_word(note, "or") && !turns_page(parameter))
}

/// Whether a name is a word or a short form of it, as `cust` and `tkt` are of "customer" and "ticket".
fn is_short_for(name: &str, word: &str) -> bool {
    let (name, word) = (name.to_lowercase(), word.to_lowercase());
    let mut letters = word.chars();
    name.chars().next() == word.chars().next()
        && name.chars().all(|letter| letters.any(|other| other == letter))
}

/// Whether a value is written as references are, and as no word, date or amount is.
pub fn looks_like_reference(value: &str) -> bool {
    static REFERENCE: Pattern = pattern!(
        r"\A([a-z]{1,6}[-_]?\d[\w-]*|[a-z]{2,8}_[a-z]{0,3}\d\w*|[a-z]+[-_]?123\d*|\d{5,7}|\d{9,})\z"
    );
    REFERENCE.is_match(value)
}

/// Whether a parameter takes the code of something, as `addon_code` does.
pub fn is_code(parameter: &str) -> bool {
    spelt_out(parameter).ends_with(" code")
}

/// The same, by its name or by its note.
pub fn takes_code(tool: &ToolSpec, parameter: &str) -> bool {
    let note = tool.input_schema["properties"][parameter]["description"].as_str();
    let note = note.unwrap_or_default();
    let is_noted = has_word(note, "code") || has_word(note, "reference");
    is_code(parameter) || (is_noted && !has_word(note, "or") && !is_composed(parameter))
}

/// Whether a parameter takes text that the model is meant to write itself.
pub fn is_composed(parameter: &str) -> bool {
    runs(parameter).last().is_some_and(|word| COMPOSED.split(' ').any(|name| name == word))
}

fn topic(tool: &ToolSpec) -> HashSet<String> {
    let words = stems(&format!("{} {}", tool.name, tool.description)).into_iter();
    words
        .filter(|word| word.len() >= 3 && !FILLERS.split(' ').any(|filler| filler == word))
        .collect()
}

impl Known {
    pub fn of(text: &str) -> Self {
        let figures = text.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
        let readings = figures.flat_map(|figure| {
            figure.split(',').map(String::from).chain([figure.replace(',', "")])
        });
        let mut numbers: Vec<f64> =
            readings.filter_map(|figure| figure.trim_end_matches('.').parse().ok()).collect();
        let runs = runs(text);
        let stems: HashSet<String> = runs.iter().map(|run| stem(run)).collect();
        numbers.extend(spelt_numbers(text));
        Self { runs, stems, numbers }
    }

    /// How much of a value is in the text, from 0 to 1; nothing for a value that says nothing, such
    /// as a boolean. Words that only echo the parameter's `name` do not count.
    pub fn share(&self, value: &Value, name: &str) -> Option<f32> {
        let marks: Vec<f32> = match value {
            Value::String(text) => {
                let echoes = stems(name);
                let words = stems(text);
                let is_only_echo = words.iter().all(|word| echoes.contains(word));
                let own = words.iter().filter(|word| is_only_echo || !echoes.contains(word));
                own.map(|word| f32::from(u8::from(self.stems.contains(word)))).collect()
            }
            Value::Number(number) => {
                // A percentage or "5 million" is written in another unit.
                let is_near = |known: &f64| {
                    [1.0, 0.01, 100.0, 1e3, 1e6, 1e9].iter().any(|scale| {
                        (known * scale - number.as_f64().unwrap_or(0.0).abs()).abs() < 1e-9
                    })
                };
                vec![f32::from(u8::from(self.numbers.iter().any(is_near)))]
            }
            Value::Array(items) => items.iter().filter_map(|item| self.share(item, name)).collect(),
            Value::Object(fields) => {
                fields.iter().filter_map(|(name, field)| self.share(field, name)).collect()
            }
            Value::Bool(_) | Value::Null => Vec::new(),
        };
        if marks.is_empty() {
            return None;
        }
        Some(marks.iter().sum::<f32>() / marks.len() as f32)
    }

    /// The share of each required argument that the model had to make up or copy.
    pub fn shares<'a>(
        &self,
        tool: &'a ToolSpec,
        arguments: &Map<String, Value>,
    ) -> impl Iterator<Item = (&'a str, f32)> {
        let free = tool
            .parameters()
            .filter(|(name, schema)| tool.requires(name) && schema["enum"].is_null());
        free.filter_map(|(name, _)| Some((&name[..], self.share(arguments.get(name)?, name)?)))
    }

    pub fn has_number(&self, number: f64) -> bool {
        self.numbers.contains(&number.abs())
    }

    /// Whether a number is known, or is one in another unit, or the sum or difference of two.
    pub fn can_yield(&self, number: f64) -> bool {
        let latest = &self.numbers[self.numbers.len().saturating_sub(MAX_OPERANDS)..];
        let converted = latest.iter().flat_map(|a| [a / 1e3, a / 60.0, a * 60.0, a * 100.0]);
        let combined = latest.iter().flat_map(|a| latest.iter().flat_map(move |b| [a + b, a - b]));
        self.has_number(number)
            || (number != 0.0 && converted.chain(combined).any(|n| (n - number).abs() < 1e-6))
    }

    /// How many different words of `text` are known.
    pub fn shared_words(&self, text: &str) -> usize {
        HashSet::from_iter(stems(text)).intersection(&self.stems).count()
    }

    pub fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// Whether the text has this id, in any case and with any punctuation. A number with a new
    /// prefix counts too, since a user who says "order 4711" may mean "ORD-4711".
    pub fn has_identifier(&self, id: &str) -> bool {
        let parts = runs(id);
        let is_number = |part: &&String| part.starts_with(char::is_numeric);
        let numbers: Vec<&String> = parts.iter().filter(is_number).collect();
        let is_known_number = |number: &str| {
            number.len() >= 3
                && !id.contains('@')
                && (self.runs.iter().any(|run| run == number)
                    || (number.len() >= 7 && self.runs.concat().contains(number)))
        };
        !parts.is_empty()
            && (self.runs.windows(parts.len()).any(|window| window == parts)
                || is_known_number(&numbers.into_iter().cloned().collect::<String>()))
    }

    /// How much of a tool's name and description is in the text, from 0 to 1.
    pub fn share_of_topic(&self, tool: &ToolSpec) -> f32 {
        let topic = topic(tool);
        topic.intersection(&self.stems).count() as f32 / topic.len().max(1) as f32
    }

    fn has_only_particles_of(&self, text: &str) -> bool {
        let mut telling = runs(text);
        telling.retain(|run| !PARTICLES.split(' ').any(|particle| particle == run));
        !telling.is_empty() && self.shared_words(&telling.join(" ")) == 0
    }

    /// Whether the text has some of an argument's value, or for a flag its name's last word. "Delete"
    /// asks for the tool, and not for its `force_delete`.
    pub fn asks_for(&self, tool: &ToolSpec, name: &str, value: &Value) -> bool {
        match value {
            Value::Bool(_) => stems(&spelt_out(name)).last().is_some_and(|word| {
                self.stems.contains(word) && !stems(&spelt_out(&tool.name)).contains(word)
            }),
            // "The" is no sign that the user has spoken of "The Tempest".
            Value::String(text) if self.has_only_particles_of(text) => false,
            _ => self.share(value, name).is_some_and(|share| share > 0.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_figure_may_be_worked_out_from_known_ones() {
        let known = Known::of("9.4 of 10 GB used, and 90 minutes");
        assert_eq!(
            [0.6, 1.5, 10.0, 0.0, 7.0].map(|n| known.can_yield(n)),
            [true, true, true, false, false]
        );
    }

    #[test]
    fn copied_values_are_told_from_invented_ones() {
        let known = Known::of("Book rooms in Oslo for two on May 03, at 5% off $1,200.");
        let shares = [
            (json!("oslo"), 1.0),
            (json!("Room 9"), 0.0),
            (json!("Oslo, Norway"), 0.5),
            (json!(2), 1.0),
            (json!(0.05), 1.0),
            (json!([1200, 7]), 0.5),
        ];
        for (value, share) in shares {
            assert_eq!(known.share(&value, "room"), Some(share), "{value}");
        }
        let tool = ToolSpec::new("book", "", json!({}));
        let mut arguments = json!({"city": "Oslo", "view": "sea", "wing": "In Paris", "with_pets": true, "force_book": true, "holdRooms": true});
        arguments.as_object_mut().unwrap().retain(|name, value| known.asks_for(&tool, name, value));
        assert_eq!(arguments, json!({"city": "Oslo", "holdRooms": true}));
    }
}
