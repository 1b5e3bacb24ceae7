//! Arguments that the model has picked from a list in a result, and not had from the user.

use super::grounding::{Known, content_words};
use super::notation::Action;
use super::records::{Record, as_text, lists_in, lists_with};
use super::situation::{Fact, Situation, facts_in};

/// Each such argument: its parameter and its value. Beside an item, a value of an `enum` is only a
/// setting, even if a list has it.
pub fn items<'a>(situation: &Situation<'_>, action: &'a Action) -> Vec<(&'a str, String)> {
    let results = facts_in(&situation.entries).map(|fact| fact.result.trim());
    let lists: Vec<&str> = results.filter(|result| result.contains(['[', '\n'])).collect();
    let (said, found) = (Known::of(&situation.said()), Known::of(&lists.join("\n")));
    let texts = action.arguments.iter().map(|(name, value)| (&name[..], as_text(value)));
    let picked = texts.filter(|(_, text)| found.has_identifier(text) && !said.has_identifier(text));
    let is_setting = |(name, _): &(&str, String)| {
        let tool = situation.tool(&action.name);
        tool.is_some_and(|tool| tool.input_schema["properties"][*name]["enum"].is_array())
    };
    let (settings, items): (Vec<_>, Vec<_>) = picked.partition(is_setting);
    if items.is_empty() { settings } else { items }
}

/// The first of them that the user's words leave open, or else the first.
pub fn item<'a>(situation: &Situation<'_>, action: &'a Action) -> Option<(&'a str, String)> {
    items(situation, action).into_iter().min_by_key(|(_, text)| !has_rival(situation, text))
}

/// The item that a description of the wanted ones is about. That is the same as [`item`], unless the
/// user's words settle that one, and only another item's record has a word of the description.
pub fn described_item<'a>(
    situation: &Situation<'_>,
    action: &'a Action,
    description: &str,
) -> Option<(&'a str, String)> {
    let described = content_words(description);
    let is_described = |(_, item): &(&str, String)| {
        let mut records = lists_with(situation, item).into_iter().flatten();
        records.any(|it| it.is_of(item) && !content_words(&it.text()).is_disjoint(&described))
    };
    let first = item(situation, action)?;
    if is_described(&first) || has_rival(situation, &first.1) {
        return Some(first);
    }
    items(situation, action).into_iter().find(is_described).or(Some(first))
}

/// Whether each list with the item has another record with as many of the user's words.
pub fn has_rival(situation: &Situation<'_>, item: &str) -> bool {
    let said = Known::of(&situation.said());
    let lists = lists_with(situation, item);
    let is_detail = |fact: &&Fact| lists_in(&fact.result).iter().all(|list| !lists.contains(list));
    let details = Vec::from_iter(facts_in(&situation.entries).filter(is_detail));
    let fit = |record: &Record| said.shared_words(&all_about(record, &details));
    !lists.is_empty()
        && lists.iter().all(|records| {
            let (picked, others): (Vec<_>, Vec<_>) =
                records.iter().partition(|record| record.has(item));
            others.into_iter().map(fit).max() >= picked.into_iter().map(fit).max()
        })
}

/// Whether lists give only the item's name, and nothing about it.
pub fn is_bare(situation: &Situation<'_>, item: &str) -> bool {
    let lists = lists_with(situation, item);
    !lists.is_empty() && lists.iter().flatten().all(Record::is_bare)
}

/// Whether lists have the item only in the records of other things, as a driver's id is in orders.
pub fn is_only_referred_to(situation: &Situation<'_>, item: &str) -> bool {
    let is_its_own = |record: &Record| {
        let words = record.words();
        // A plain line may say what it is first, as in "order 17".
        let leading =
            if matches!(record, Record::Line(_)) && item.parse::<u64>().is_ok() { 2 } else { 1 };
        words.iter().take(leading).any(|word| word == item)
    };
    !lists_with(situation, item).iter().flatten().any(is_its_own)
}

/// Whether the user has used a word of the item's record that sets it apart from some other record.
pub fn is_singled_out(situation: &Situation<'_>, item: &str) -> bool {
    let words = content_words(&situation.question());
    lists_with(situation, item).iter().any(|records| {
        let Some(own) = records.iter().find(|record| record.has(item)) else { return false };
        let has = |record: &Record, word: &str| content_words(&record.text()).contains(word);
        words.iter().any(|word| has(own, word) && records.iter().any(|other| !has(other, word)))
    })
}

/// A record's values, and the results of those `details` whose calls were made with one of them.
pub fn all_about(record: &Record, details: &[&Fact]) -> String {
    let is_about_it =
        |fact: &&&Fact| fact.action.arguments.values().any(|value| record.has(&as_text(value)));
    let results = details.iter().filter(is_about_it).map(|fact| fact.result.clone());
    Vec::from_iter(results.chain([record.text()])).join(" ")
}
