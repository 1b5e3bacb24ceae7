//! Results as lists of records, so that code can tell what a result says about one item.

use super::grounding::{has_same_prefix, has_word, is_same_form, looks_like_reference, runs};
use super::layout::{LABELLED, value_of};
use super::pattern::{Pattern, pattern};
use super::situation::{Situation, facts_in};
use serde_json::Value;
use std::collections::HashSet;

/// In a line with no labels, an id is among this many words at the start.
const LEADING_WORDS: usize = 3;

static ATTRIBUTE: Pattern = pattern!(r#"(\w+)=(?:"([^"]*)"|([^\s",;]+))"#);

/// One entry of a list: an object of any depth, a plain value, or a line of text.
#[derive(Debug, Clone, PartialEq)]
pub enum Record {
    /// Each value with its key. A plain value has an empty key.
    Fields(Vec<(String, String)>),
    Line(String),
}

impl Record {
    fn of(value: &Value) -> Self {
        let mut fields = Vec::new();
        add_fields("", value, &mut fields);
        Self::Fields(fields)
    }

    fn of_line(line: &str) -> Self {
        match serde_json::from_str(line) {
            Ok(object @ Value::Object(_)) => Self::of(&object),
            _ => Self::Line(line.into()),
        }
    }

    /// Each value that has a label, with that label.
    pub fn fields(&self) -> Vec<(String, String)> {
        match self {
            Self::Fields(fields) => fields.clone(),
            Self::Line(line) => {
                let pairs = ATTRIBUTE.captures_iter(line).chain(LABELLED.captures(line));
                let pairs = pairs.map(|pair| pair.extract().1);
                pairs.map(|[label, value]| (label.into(), value.into())).collect()
            }
        }
    }

    /// Its value under a parameter's name, in any spelling of it.
    pub fn value_named(&self, parameter: &str) -> Option<String> {
        let mut fields = self.fields().into_iter();
        fields.find(|(label, _)| is_same_name(label, parameter)).map(|(_, value)| value)
    }

    /// What another record has where this one has the item: under the same label, as a word of the
    /// same form, or after the same first words, as in "order 17".
    pub fn counterpart_in(&self, other: &Self, item: &str) -> Option<String> {
        let is_alike = |word: &String| {
            (looks_like_reference(word) && has_same_prefix(word, item))
                || (item.contains('@') && word.contains('@'))
        };
        if let Some((label, _)) = self.fields().into_iter().find(|(_, value)| value == item) {
            return other.value_named(&label);
        }
        let (own, others) = (self.words(), other.words());
        let place = own.iter().take(LEADING_WORDS).position(|word| word == item);
        if is_alike(&item.into()) && !item.starts_with(char::is_numeric) {
            // Booking codes such as "M2XA" and "T9CW" share only their place and their length.
            let twin = place.and_then(|place| others.get(place)).filter(|word| {
                word.len() == item.len() && is_random_code(word) && is_random_code(item)
            });
            return twin.or_else(|| others.iter().find(|word| is_alike(word))).cloned();
        }
        let place = place?;
        let is_twin = |word: &&String| {
            own[..place] == others[..place] && (place == 0 || is_same_form(word, item))
        };
        others.get(place).filter(is_twin).cloned()
    }

    pub fn words(&self) -> Vec<String> {
        let text = self.text();
        let words = text.split_whitespace();
        let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        words.filter(|word| !word.is_empty()).map(String::from).collect()
    }

    /// The id that a line with no labels starts with, as "[f7] Alien" does.
    pub fn leading_id(&self) -> Option<String> {
        let is_plain =
            matches!(self, Self::Line(line) if !line.starts_with('{')) && self.fields().is_empty();
        self.words().into_iter().next().filter(|word| is_plain && looks_like_reference(word))
    }

    /// Whether it is a plain line above or below a list of objects.
    pub fn is_heading_among(&self, records: &[Self]) -> bool {
        matches!(self, Self::Line(_))
            && records.iter().any(|other| matches!(other, Self::Fields(_)))
    }

    /// Its values without their keys, since a key such as `overdue` says nothing by itself.
    pub fn text(&self) -> String {
        match self {
            Self::Fields(fields) => {
                Vec::from_iter(fields.iter().map(|(_, value)| &value[..])).join(" ")
            }
            Self::Line(line) => line.clone(),
        }
    }

    pub fn has(&self, item: &str) -> bool {
        match self {
            Self::Fields(fields) => fields.iter().any(|(_, value)| value == item),
            Self::Line(line) => has_word(line, item),
        }
    }

    /// Whether it is the item's own record, and does not just refer to it.
    pub fn is_of(&self, item: &str) -> bool {
        self.fields().first().is_some_and(|(_, value)| value == item)
    }

    /// Whether it gives only an item's name, and nothing about it.
    pub fn is_bare(&self) -> bool {
        match self {
            Self::Fields(fields) => fields.iter().all(|(key, _)| key.is_empty()),
            Self::Line(line) => !line.trim().contains(' '),
        }
    }
}

impl std::fmt::Display for Record {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let pair = |(key, value): &(String, String)| {
            let is_bare = matches!(&value[..], "true" | "false" | "null");
            format!(
                "{key:?}: {}",
                if is_bare { value.clone() } else { value_of(value).to_string() }
            )
        };
        match self {
            Self::Fields(fields) => {
                write!(out, "{{{}}}", Vec::from_iter(fields.iter().map(pair)).join(", "))
            }
            Self::Line(line) => out.write_str(line.trim()),
        }
    }
}

/// Whether a word is capitals and digits, and is no prefix with a number.
fn is_random_code(word: &str) -> bool {
    static CODE: Pattern = pattern!(r"(?-i)\A[A-Z\d]{4,10}\z");
    static NUMBERED: Pattern = pattern!(r"\A[a-z]*\d{3,}\z");
    CODE.is_match(word) && !NUMBERED.is_match(word)
}

fn add_fields(key: &str, value: &Value, fields: &mut Vec<(String, String)>) {
    match value {
        Value::Object(inner) => {
            inner.iter().for_each(|(key, value)| add_fields(key, value, fields));
        }
        Value::Array(items) => items.iter().for_each(|item| add_fields(key, item, fields)),
        _ => fields.push((key.into(), as_text(value))),
    }
}

/// A line that has nothing but `key=value` pairs, perhaps in a tag, as an object. Any other stays.
pub fn with_attributes_as_json(line: &str) -> String {
    static FRAME: Pattern = pattern!(r"\A\s*(<\w+\s+/>|[\s,;]*)\z");
    if !ATTRIBUTE.is_match(line) || !FRAME.is_match(&ATTRIBUTE.replace_all(line, "")) {
        return line.into();
    }
    Record::Fields(Record::Line(line.into()).fields()).to_string()
}

pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// The outermost lists in a result. A text of several lines is one list.
pub fn lists_in(result: &str) -> Vec<Vec<Record>> {
    match serde_json::from_str(result) {
        Ok(value) => outermost_lists(&value),
        Err(_) if result.trim().contains('\n') => {
            vec![result.lines().map(Record::of_line).collect()]
        }
        Err(_) => Vec::new(),
    }
}

fn outermost_lists(value: &Value) -> Vec<Vec<Record>> {
    match value {
        Value::Array(items) => vec![items.iter().map(Record::of).collect()],
        Value::Object(fields) => fields.values().flat_map(outermost_lists).collect(),
        _ => Vec::new(),
    }
}

/// The lists in all results that have the item.
pub fn lists_with(situation: &Situation<'_>, item: &str) -> Vec<Vec<Record>> {
    let lists = facts_in(&situation.entries).flat_map(|fact| lists_in(&fact.result));
    lists.filter(|records| records.iter().any(|record| record.has(item))).collect()
}

/// The list with the item, and the records that its tool has listed in other results.
pub fn peers_of(situation: &Situation<'_>, item: &str) -> Vec<Record> {
    let first_list = |has_item: fn(&Record, &str) -> bool| {
        facts_in(&situation.entries).find_map(|fact| {
            let mut lists = lists_in(&fact.result);
            let place = lists.iter().position(|list| list.iter().any(|r| has_item(r, item)))?;
            Some((&fact.action.name, place, lists.swap_remove(place)))
        })
    };
    let source = first_list(Record::is_of).or_else(|| first_list(Record::has));
    let Some((tool, place, mut peers)) = source else { return Vec::new() };
    let same_tool = facts_in(&situation.entries).filter(|fact| fact.action.name == *tool);
    let lists = same_tool.filter_map(|fact| lists_in(&fact.result).into_iter().nth(place));
    let own = peers.iter().find(|record| record.has(item));
    // An item that is listed again may have changed, and is still the same one.
    let key = |record: &Record| match record {
        Record::Fields(fields) => fields.first().map(|(_, value)| value.clone()),
        Record::Line(_) => own?.counterpart_in(record, item),
    };
    let mut seen: HashSet<_> = peers.iter().filter_map(key).collect();
    let is_new = |record: &Record| key(record).is_some_and(|key| seen.insert(key));
    let others = Vec::from_iter(lists.flatten().filter(is_new));
    peers.extend(others);
    peers
}

/// Each labelled value in a result.
pub fn fields_in(result: &str) -> Vec<(String, String)> {
    match serde_json::from_str(result) {
        Ok(value) => Record::of(&value).fields(),
        Err(_) => result.lines().flat_map(|line| Record::of_line(line).fields()).collect(),
    }
}

/// Each labelled value in the results of calls that worked.
pub fn all_fields(situation: &Situation<'_>) -> Vec<(String, String)> {
    let facts = facts_in(&situation.entries).filter(|fact| !fact.failed);
    facts.flat_map(|fact| fields_in(&fact.result)).collect()
}

/// The values that results give under a parameter's name, in any spelling of it.
pub fn values_named(situation: &Situation<'_>, parameter: &str) -> Vec<String> {
    let named = all_fields(situation).into_iter().filter(|(key, _)| is_same_name(key, parameter));
    let mut seen = HashSet::new();
    named.map(|(_, value)| value).filter(|value| seen.insert(value.clone())).collect()
}

/// The values under a parameter's name in just those records that mention `word`.
pub fn values_beside(situation: &Situation<'_>, parameter: &str, word: &str) -> Vec<String> {
    let records = facts_in(&situation.entries).flat_map(|fact| lists_in(&fact.result)).flatten();
    let mentioning = records.filter(|record| has_word(&record.text(), word));
    mentioning.filter_map(|record| record.value_named(parameter)).collect()
}

pub fn is_same_name(this: &str, that: &str) -> bool {
    runs(this).concat() == runs(that).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_in_a_plain_line_has_its_counterpart_in_the_same_place() {
        let cases = [
            ("17: Alien", "18: Heat", Some("18")),
            ("- film #17 Alien", "- film #18 Heat", Some("18")),
            ("film 17: Alien", "page 1 of 2", None),
            ("film 17: Alien", "film list ends", None),
            ("film 17: Alien", "film", None),
        ];
        for (own, other, item) in cases {
            let found = Record::of_line(own).counterpart_in(&Record::of_line(other), "17");
            assert_eq!(found.as_deref(), item, "{own}, {other}");
        }
    }

    #[test]
    fn a_booking_code_has_its_counterpart_under_any_prefix() {
        for (other, code) in [("T9CW: Heat", Some("T9CW")), ("Page: 2", None), ("H204: Red", None)]
        {
            let found =
                Record::of_line("M2XA: Alien").counterpart_in(&Record::of_line(other), "M2XA");
            assert_eq!(found.as_deref(), code, "{other}");
        }
    }

    #[test]
    fn a_list_is_found_at_any_depth_and_in_plain_lines() {
        let cases = [
            (r#"{"data": {"films": [{"id": "f7", "by": {"name": "Scott"}}]}}"#, vec!["f7 Scott"]),
            (r#"["f7", 8]"#, vec!["f7", "8"]),
            ("f7: Alien\nf8: Heat\n", vec!["f7: Alien", "f8: Heat"]),
        ];
        for (result, texts) in cases {
            let [list] = &lists_in(result)[..] else { panic!("{result}") };
            assert_eq!(Vec::from_iter(list.iter().map(Record::text)), texts);
            assert!(list[0].has("f7") && !list[0].has("f"));
        }
        assert!(lists_in("f7: Alien\n").is_empty() && lists_in(r#"{"id": "f7"}"#).is_empty());
    }
}
