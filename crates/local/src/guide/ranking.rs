//! A list put in order by code. A small model can say what to compare, and cannot sort.

use super::conditions::SUPERLATIVE;
use super::grounding::is_identifier;
use super::pattern::{Pattern, pattern};
use super::records::{Record, lists_in};
use super::situation::{Fact, Situation};
use super::titles::titled_in;
use super::writer::{Draft, Writer};
use super::{arithmetic, comparison, leads, scratchpad};
use std::collections::HashSet;
use yoke_transcript::Result;

/// The model has to read the list a second time.
const MAX_RECORDS: usize = 24;
/// How many of a record's first values stand for it. They tend to be its id and its name.
const NAMING_FIELDS: usize = 2;

static ORDERING: Pattern = pattern!(
    r"\b(rank|sort|sorted|in (the )?order (of|they|that|in)|soonest|most recent)\b|\b(first|last)\?"
);
static CHEAP: Pattern = pattern!(r"\b(cheapest|expensive)\b");
static PRICE: Pattern = pattern!(r"price|cost|fee|fare|rate|rent|premium|amount|total|charge");
static MOMENT: Pattern = pattern!(r"\A(\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?|\d\d:\d\d(:\d\d)?)\z");

/// What all records have under one label, in a form that can be compared.
enum Column {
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

    fn ends(&self) -> [&'static str; 2] {
        match self {
            Self::Amounts(_) => [" lowest", " highest"],
            Self::Moments(_) => [" earliest", " latest"],
        }
    }

    fn compare(&self, this: usize, that: usize) -> std::cmp::Ordering {
        match self {
            Self::Amounts(amounts) => amounts[this].total_cmp(&amounts[that]),
            Self::Moments(moments) => moments[this].cmp(&moments[that]),
        }
    }
}

/// A line for the steps with a list in order, if the user asks for an order or a best item.
pub fn line(situation: &Situation<'_>, writer: &mut dyn Writer, steps: &Draft) -> Result<String> {
    let question = situation.question();
    if !SUPERLATIVE.is_match(&question) && !ORDERING.is_match(&question) {
        return Ok(String::new());
    }
    let records = longest_list(situation);
    if !(2..=MAX_RECORDS).contains(&records.len()) {
        return Ok(String::new());
    }
    let labels = records[0].fields().into_iter().map(|(label, _)| label);
    let mut columns =
        Vec::from_iter(labels.filter_map(|label| Some((Column::of(&records, &label)?, label))));
    if CHEAP.is_match(&question) {
        columns.retain(|(_, label)| PRICE.is_match(label));
    }
    if columns.is_empty() {
        return Ok(String::new());
    }
    let asked = steps.and(&(scratchpad::reminder(situation) + "The field to compare is \""));
    let endings = Vec::from_iter(columns.iter().map(|(_, label)| format!("{label}\"")));
    let Some(place) = writer.sure_of(&asked, &endings)? else {
        return Ok(String::new());
    };
    let (column, label) = columns.swap_remove(place);
    let asked = asked.and(&format!("{label}\". The user first wants the one with the"));
    let ends = column.ends();
    let Some(end) = writer.sure_of(&asked, &ends.map(String::from))? else {
        return Ok(String::new());
    };
    let mut places = Vec::from_iter(0..records.len());
    places.sort_by(|&a, &b| if end == 0 { column.compare(a, b) } else { column.compare(b, a) });
    let entries = Vec::from_iter(places.into_iter().map(|place| entry(&records[place], &label)));
    Ok(format!("Sorted by {label},{} first: {}\n", ends[end], entries.join("; ")))
}

/// The records with labels in the turn's longest list, from all its pages.
fn longest_list(situation: &Situation<'_>) -> Vec<Record> {
    let mut looks = situation.facts();
    if looks.last().is_none_or(|last| !last.is_harmless) || leads::next_page(situation).is_some() {
        return Vec::new();
    }
    looks.retain(|fact| fact.is_harmless && !fact.failed && !fact.action.gives_exact_text());
    let question = situation.question();
    let whole_list = |look: &&Fact| {
        let pages = looks.iter().filter(|page| leads::is_same_list(&page.action, &look.action));
        let lists = pages.filter_map(|page| lists_in(&page.result).into_iter().next());
        let mut seen = HashSet::new();
        let is_new = |record: &Record| record.fields().len() > 1 && seen.insert(record.fields());
        Vec::from_iter(lists.flatten().filter(is_new))
    };
    // A list in which the user names a record is not the one to choose from.
    let lists = looks.iter().map(whole_list).filter(|list| titled_in(list, &question).is_empty());
    lists.max_by_key(Vec::len).unwrap_or_default()
}

fn entry(record: &Record, label: &str) -> String {
    let others = record.fields().into_iter().filter(|(other, _)| other != label);
    let name = Vec::from_iter(others.take(NAMING_FIELDS).map(|(_, value)| value)).join(" ");
    format!("{name} ({})", record.value_named(label).unwrap_or_default())
}
