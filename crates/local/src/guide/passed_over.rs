//! The items that a request about all of some kind covers, and that a change has not been made for.

use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, lists_in};
use super::situation::{Fact, Situation};
use super::{picks, referents};
use yoke_transcript::ToolSpec;

static EVERY: Pattern = pattern!(r"\b(all|both|each|every(one|body|thing)?)\b");

/// The parameter that picks a tool's item, and the items that are like those that it has had.
pub fn items<'a>(situation: &'a Situation<'_>, tool: &ToolSpec) -> Option<(&'a str, Vec<String>)> {
    let calls =
        Vec::from_iter(situation.facts().into_iter().filter(|fact| fact.action.name == tool.name));
    let last = calls.last().filter(|last| !last.is_harmless && !last.failed)?;
    let question = situation.question();
    let (name, last_item) =
        picks::item(situation, &last.action).filter(|_| EVERY.is_match(&question))?;
    let had = calls.iter().filter_map(|fact| fact.action.arguments.get(name));
    let had = Vec::from_iter(had.map(as_text));
    let records = pages_with(situation, &last_item);
    let own = records.iter().find(|record| record.has(&last_item))?;
    let with_item = |record| Some((own.counterpart_in(record, &last_item)?, record));
    let listed = records.iter().filter_map(with_item);
    let (changed, others): (Vec<_>, Vec<_>) = listed.partition(|(item, _)| had.contains(item));
    let changed = Vec::from_iter(changed.into_iter().map(|(_, record)| record));

    let named = referents::named_in(&records, &question);
    let marks = marks(&changed, &Vec::from_iter(others.iter().map(|(_, record)| *record)));
    let is_alike = |record: &Record| {
        if changed.iter().all(|record| named.contains(record)) {
            named.contains(&record)
        } else {
            !marks.is_empty() && marks.iter().all(|mark| record.fields().contains(mark))
        }
    };
    let alike = others.into_iter().filter(|(_, record)| is_alike(record));
    Some((name, alike.map(|(item, _)| item).collect()))
}

/// The fields that all changed records have, and only some of the others.
fn marks(changed: &[&Record], others: &[&Record]) -> Vec<(String, String)> {
    let mut marks = changed.first().map(|record| record.fields()).unwrap_or_default();
    marks.retain(|field| {
        let has_it = |record: &&&Record| record.fields().contains(field);
        changed.iter().filter(has_it).count() == changed.len()
            && (1..others.len()).contains(&others.iter().filter(has_it).count())
    });
    marks
}

/// The records of the first list with the item, and of that tool's other results in this turn.
fn pages_with(situation: &Situation<'_>, item: &str) -> Vec<Record> {
    let records_of = |fact: &Fact| lists_in(&fact.result).into_iter().flatten();
    let facts = situation.facts();
    let first = facts.iter().find(|fact| records_of(fact).any(|record| record.has(item)));
    let is_page = |fact: &&&Fact| first.is_some_and(|first| first.action.name == fact.action.name);
    facts.iter().filter(is_page).flat_map(|fact| records_of(fact)).collect()
}
