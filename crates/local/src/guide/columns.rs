//! A list as a table, for code to sort, select and add up.

use super::grounding::{is_identifier, turns_page};
use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, fields_in, lists_in};
use super::situation::{Fact, Situation};
use super::titles::titled_in;
use super::writer::{Draft, Writer};
use super::{arithmetic, comparison, paging};
use std::collections::HashSet;
use yoke_transcript::Result;

/// How many of a record's first values stand for it. They tend to be its id and its name.
const NAMING_FIELDS: usize = 2;
/// The model compares fewer results than this by itself.
const LEAST_DETAILS: usize = 3;

static MOMENT: Pattern = pattern!(r"\A(\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?|\d\d:\d\d(:\d\d)?)\z");

/// What all records have under one label, in a form that can be compared.
pub enum Column {
    Amounts(Vec<f64>),
    /// Dates or times of a form that sorts as text.
    Moments(Vec<String>),
}

impl Column {
    fn of(records: &[Record], label: &str) -> Option<Self> {
        let values = records.iter().map(|record| record.value_named(label));
        let values: Vec<String> = values.collect::<Option<_>>()?;
        let is_amount = |value: &String| {
            comparison::figures(value).len() == 1 && arithmetic::numbers(value).count() == 1
        };
        let unit = |value: &str| value.replace(|c: char| c.is_numeric() || "-., ".contains(c), "");
        if is_identifier(label, "") || values.iter().all(|value| *value == values[0]) {
            None
        } else if values.iter().all(|value| MOMENT.is_match(value)) {
            Some(Self::Moments(values))
        } else if values.iter().all(|value| is_amount(value) && unit(value) == unit(&values[0])) {
            Some(Self::Amounts(
                values.iter().flat_map(|value| arithmetic::numbers(value)).collect(),
            ))
        } else {
            None
        }
    }

    pub fn ends(&self) -> [&'static str; 2] {
        match self {
            Self::Amounts(_) => [" lowest", " highest"],
            Self::Moments(_) => [" earliest", " latest"],
        }
    }

    pub fn compare(&self, this: usize, that: usize) -> std::cmp::Ordering {
        match self {
            Self::Amounts(amounts) => amounts[this].total_cmp(&amounts[that]),
            Self::Moments(moments) => moments[this].cmp(&moments[that]),
        }
    }
}

/// The columns that can be compared, each with its label.
pub fn of(records: &[Record]) -> Vec<(Column, String)> {
    let labels = records.iter().take(1).flat_map(Record::fields).map(|(label, _)| label);
    labels.filter_map(|label| Some((Column::of(records, &label)?, label))).collect()
}

/// The records with labels in the turn's longest list, from all its pages. There are none just after a
/// change to one of them.
pub fn longest_list(situation: &Situation<'_>) -> Vec<Record> {
    let records = longest_of_looks(situation);
    let is_about_one = |change: &&Fact| {
        let mut values = change.action.arguments.values().map(as_text);
        values.any(|value| records.iter().any(|record| record.has(&value)))
    };
    let is_just_changed = situation.facts().last().is_some_and(|last| !last.is_harmless)
        && situation.changes().iter().any(is_about_one);
    if is_just_changed || paging::next_page(situation).is_some() { Vec::new() } else { records }
}

fn longest_of_looks(situation: &Situation<'_>) -> Vec<Record> {
    let mut looks = situation.facts();
    looks.retain(|fact| fact.is_harmless && !fact.failed && !fact.action.gives_exact_text());
    if let Some(details) = details_as_list(&looks) {
        return details;
    }
    let question = situation.question();
    let whole_list = |look: &&Fact| {
        let pages = looks.iter().filter(|page| paging::is_same_list(&page.action, &look.action));
        let lists = pages.filter_map(|page| lists_in(&page.result).into_iter().next());
        let mut seen = HashSet::new();
        let is_new = |record: &Record| record.fields().len() > 1 && seen.insert(record.fields());
        Vec::from_iter(lists.flatten().filter(is_new))
    };
    // A list in which the user names a record is not the one to choose from.
    let lists = looks.iter().map(whole_list).filter(|list| titled_in(list, &question).is_empty());
    lists.max_by_key(Vec::len).unwrap_or_default()
}

/// One record for each of the last looks, if they are of one tool and each shows one item.
fn details_as_list(looks: &[&Fact]) -> Option<Vec<Record>> {
    let tool = &looks.last()?.action.name;
    let mut seen = HashSet::new();
    let mut records = Vec::new();
    for look in looks.iter().filter(|look| look.action.name == *tool) {
        let mut fields = fields_in(&look.result);
        let labels: HashSet<_> = fields.iter().map(|(label, _)| label).collect();
        let [(name, item)] = Vec::from_iter(&look.action.arguments)[..] else { return None };
        if labels.len() < fields.len().max(1) || turns_page(name) {
            return None;
        }
        let item = as_text(item);
        fields.retain(|(_, value)| *value != item);
        fields.insert(0, (name.clone(), item.clone()));
        if seen.insert(item) {
            records.push(Record::Fields(fields));
        }
    }
    (records.len() >= LEAST_DETAILS).then_some(records)
}

/// A record by its name, with its value under this label.
pub fn entry(record: &Record, label: &str) -> String {
    let others = record.fields().into_iter().filter(|(other, _)| other != label);
    let name = Vec::from_iter(others.take(NAMING_FIELDS).map(|(_, value)| value)).join(" ");
    record.value_named(label).map_or(name.clone(), |value| format!("{name} ({value})"))
}

/// The column whose label the model is sure to quote next.
pub fn pick<T>(
    mut columns: Vec<(T, String)>,
    writer: &mut dyn Writer,
    asked: &Draft,
) -> Result<Option<(T, String)>> {
    if columns.len() < 2 {
        return Ok(columns.pop());
    }
    let endings = Vec::from_iter(columns.iter().map(|(_, label)| format!("{label}\"")));
    Ok(writer.sure_of(&asked.and(" \""), &endings)?.map(|place| columns.swap_remove(place)))
}
