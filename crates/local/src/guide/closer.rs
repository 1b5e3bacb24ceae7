//! Looks that open a record of a list, by the id or the name that the list gives it.

use super::fact::Fact;
use super::grounding::{has_word, takes_id};
use super::leads::sole_required;
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, lists_in, peers_of};
use super::referents::named_in;
use super::situation::{Situation, facts_in};
use super::suppliers::{self, lists_kind, nouns};
use super::{picks, sieve};
use serde_json::Map;
use yoke_transcript::ToolSpec;

/// The records of a longer list are not all opened.
const MAX_OPENED: usize = 5;

/// An untried look at the one record that the user has named.
pub fn look_at_named(situation: &Situation<'_>) -> Option<Action> {
    let question = situation.question();
    // Of several records that are named, the one comes first whose name a look has refused.
    let failures = situation.facts().into_iter().filter(|fact| fact.failed);
    let refused = failures.flat_map(|fact| fact.action.arguments.values().map(as_text));
    let refused = Vec::from_iter(refused.filter(|value| has_word(&question, value))).join(" ");
    suppliers::untried_looks(situation).into_iter().find_map(|look| {
        facts_in(&situation.entries).find_map(|fact| {
            let records = first_list(fact);
            let record = [&question, &refused].into_iter().find_map(|words| {
                let [record] = named_in(&records, words)[..] else { return None };
                Some(record)
            })?;
            look_at(look, situation.tool(&fact.action.name)?, record)
        })
    })
}

/// A look at each record that a search has found, if the next search has found nothing. The model goes
/// on searching for words that only the records' details have.
pub fn after_vain_search(situation: &Situation<'_>) -> Vec<Action> {
    let facts = situation.facts();
    let [.., find, last] = facts[..] else { return Vec::new() };
    let records = first_list(find);
    let is_due = find.action.name == last.action.name
        && last.action.arguments.keys().any(|name| suppliers::is_search_box(name))
        && last.is_fruitless()
        && !last.failed
        && records.len() <= MAX_OPENED;
    let Some(source) = situation.tool(&find.action.name).filter(|_| is_due) else {
        return Vec::new();
    };
    let at_all = |look: &ToolSpec| {
        let is_for_same_things = !nouns(&look.name).is_disjoint(&nouns(&source.name));
        let looks = records.iter().map(|record| look_at(look, source, record));
        looks.collect::<Option<Vec<_>>>().filter(|_| is_for_same_things)
    };
    suppliers::untried_looks(situation).into_iter().find_map(at_all).unwrap_or_default()
}

/// The same look at each record of its list with a value that the user has said, if they want all of
/// those. The model leaves one out, or strays to the next record.
pub fn at_each_like(
    situation: &Situation<'_>,
    tool: &ToolSpec,
    look: &Action,
) -> Option<Vec<Action>> {
    static ALL: Pattern = pattern!(r"\b(all|each|every)\b");
    let question = situation.question();
    let (parameter, item) = picks::item(situation, look).filter(|_| ALL.is_match(&question))?;
    let records = peers_of(situation, &item);
    let places = sieve::with_said_values(&question, &records);
    let meant = Vec::from_iter(places.into_iter().map(|place| records[place].clone()));
    let is_part = (2..records.len()).contains(&meant.len()) && !situation.has_called(&tool.name);
    at_each(tool, look, parameter, &meant).filter(|_| is_part)
}

/// The same look with each record's item in this parameter. One of the records has the look's own.
pub fn at_each(
    tool: &ToolSpec,
    look: &Action,
    parameter: &str,
    records: &[Record],
) -> Option<Vec<Action>> {
    let item = as_text(look.arguments.get(parameter)?);
    let own = records.iter().find(|record| record.has(&item))?;
    let at_peer = |peer: &Record| {
        let mut look = look.clone();
        look.arguments[parameter] =
            suppliers::typed(tool, parameter, own.counterpart_in(peer, &item)?)?;
        Some(look)
    };
    let looks = Vec::from_iter(records.iter().filter_map(at_peer));
    (1..=MAX_OPENED).contains(&looks.len()).then_some(looks)
}

/// A search may have left one line of a plain list.
fn first_list(fact: &Fact) -> Vec<Record> {
    let line = Record::Line(fact.result.trim().into());
    let is_listed = fact.is_harmless && !fact.is_fruitless() && line.leading_id().is_some();
    let list = lists_in(&fact.result).into_iter().next();
    list.unwrap_or_else(|| Vec::from_iter(is_listed.then_some(line)))
}

/// A call of a look that takes just an id or a name, for a record that `source` has listed.
fn look_at(look: &ToolSpec, source: &ToolSpec, record: &Record) -> Option<Action> {
    let name = sole_required(look)?;
    let is_their_list = !nouns(name).is_disjoint(&nouns(&source.name)) || lists_kind(source, name);
    let is_key = record.fields().first().is_some_and(|(label, _)| label == name);
    let key = if let Some(id) = record.leading_id().filter(|_| takes_id(look, name)) {
        let is_for_same_things =
            name == "id" && !nouns(&look.name).is_disjoint(&nouns(&source.name));
        (is_their_list || is_for_same_things).then_some(id)
    } else if takes_id(look, name) || is_key {
        record.value_named(name).or_else(|| record.value_named("id").filter(|_| is_their_list))
    } else {
        let own = record.value_named(name).or_else(|| record.value_named("name"));
        own.filter(|_| lists_kind(source, name))
    };
    let arguments = Map::from_iter([(name.clone(), suppliers::typed(look, name, key?)?)]);
    Some(Action { name: look.name.clone(), arguments })
}
