//! What the results so far say of the items in a list.

use crate::guide::notation::{Action, on_one_line};
use crate::guide::paging;
use crate::guide::records::{Record, as_text, lists_in};
use crate::guide::situation::{Fact, Situation, facts_in};
use std::collections::HashSet;
use yoke_text::clip;

const RECORD_CHARACTERS: usize = 600;

/// The records of the first list with the item and others, from the latest look at each of its pages.
pub fn records_beside(situation: &Situation<'_>, item: &str) -> Vec<Record> {
    let looks = Vec::from_iter(facts_in(&situation.entries).filter(|fact| fact.is_harmless));
    let has_item = |list: &Vec<Record>| list.iter().any(|record| record.has(item));
    let source = looks.iter().find_map(|look| {
        let place = lists_in(&look.result).iter().position(|list| list.len() > 1 && has_item(list));
        Some((&look.action, place?))
    });
    let Some((source, place)) = source else { return Vec::new() };
    let mut pages = Vec::<&Fact>::new();
    for look in looks.iter().filter(|look| paging::is_same_list(&look.action, source)) {
        pages.retain(|page| page.action != look.action);
        pages.push(look);
    }
    // A result may have other lists too, such as the shipped orders beside the pending ones.
    pages
        .into_iter()
        .filter_map(|page| lists_in(&page.result).into_iter().nth(place))
        .flatten()
        .collect()
}

/// The results of later looks at an item.
pub fn details<'a>(situation: &'a Situation<'_>, parameter: &str, item: &str) -> Vec<&'a str> {
    let is_about_it = |fact: &&Fact| {
        let value = fact.action.arguments.get(parameter);
        fact.is_harmless && !fact.failed && value.is_some_and(|value| as_text(value) == item)
    };
    facts_in(&situation.entries).filter(is_about_it).map(|fact| &fact.result[..]).collect()
}

/// A record on one line, with its details.
pub fn shown(record: &Record, details: &[&str]) -> String {
    clip(&on_one_line(&format!("{record} {}", details.join(" "))), RECORD_CHARACTERS).into_owned()
}

/// The items that a change has been made for in any turn, since a list may be older than that.
pub fn changed_items(
    situation: &Situation<'_>,
    action: &Action,
    parameter: &str,
) -> HashSet<String> {
    let calls =
        facts_in(&situation.entries).filter(|fact| fact.action.name == action.name && !fact.failed);
    calls.filter_map(|fact| fact.action.arguments.get(parameter)).map(as_text).collect()
}
