//! Arguments that the model has picked from a list in a result, and not had from the user.

use super::grounding::Known;
use super::notation::Action;
use super::situation::{Situation, facts_in};
use serde_json::Value;

/// The first such argument: its parameter and its value.
pub fn item<'a>(situation: &Situation<'_>, action: &'a Action) -> Option<(&'a str, String)> {
    let results = facts_in(&situation.entries).map(|fact| fact.result.trim());
    let lists: Vec<&str> = results.filter(|result| result.contains(['[', '\n'])).collect();
    let (said, found) = (Known::of(&situation.said()), Known::of(&lists.join("\n")));
    let mut texts = action.arguments.iter().map(|(name, value)| (&name[..], as_text(value)));
    texts.find(|(_, text)| found.has_identifier(text) && !said.has_identifier(text))
}

/// Whether each list with the item has another record with as many of the user's words.
pub fn has_rival(situation: &Situation<'_>, item: &str) -> bool {
    let said = Known::of(&situation.said());
    let fit = |record: &Value| said.shared_words(&all_about(situation, record));
    let lists = lists_with(situation, item);
    !lists.is_empty()
        && lists.iter().all(|records| {
            let (picked, others): (Vec<_>, Vec<_>) =
                records.iter().partition(|record| has(record, item));
            others.into_iter().map(fit).max() >= picked.into_iter().map(fit).max()
        })
}

/// Whether lists give only the item's name, and nothing about it.
pub fn is_bare(situation: &Situation<'_>, item: &str) -> bool {
    let lists = lists_with(situation, item);
    !lists.is_empty() && !lists.iter().flatten().any(Value::is_object)
}

/// The lists in results that have the item.
fn lists_with(situation: &Situation<'_>, item: &str) -> Vec<Vec<Value>> {
    let lists = facts_in(&situation.entries).flat_map(|fact| lists_in(&fact.result));
    lists.filter(|records| records.iter().any(|record| has(record, item))).collect()
}

/// The lists at the top of a result.
fn lists_in(result: &str) -> Vec<Vec<Value>> {
    let result: Value = serde_json::from_str(result).unwrap_or_default();
    let fields = result.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain([&result]).filter_map(Value::as_array).cloned().collect()
}

/// A record's values, and the results of the later calls that were made with one of them.
fn all_about(situation: &Situation<'_>, record: &Value) -> String {
    let mut texts = values_in(record);
    let details = facts_in(&situation.entries).filter(|fact| {
        fact.action.arguments.values().any(|value| has(record, &as_text(value)))
            && !lists_in(&fact.result).iter().any(|records| records.contains(record))
    });
    texts.extend(details.map(|fact| fact.result.clone()));
    texts.join(" ")
}

fn has(record: &Value, item: &str) -> bool {
    values_in(record).iter().any(|value| value == item)
}

fn values_in(record: &Value) -> Vec<String> {
    match record {
        Value::Object(fields) => fields.values().map(as_text).collect(),
        _ => vec![as_text(record)],
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
