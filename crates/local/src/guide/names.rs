//! The names behind ids. A small model cannot follow an id from one record to another, so code does.

use super::grounding::{is_identifier, looks_like_reference, spelt_out};
use super::records::{self, Record};
use super::situation::{Fact, Situation, facts_in};
use super::suppliers::{can_fill_role, nouns};
use super::titles::TITLE;

/// A longer text describes a thing, and is not its name.
const MAX_NAME_BYTES: usize = 60;

pub struct Names(Vec<Named>);

struct Named {
    id: String,
    name: String,
    /// The id's label and what its tool lists, which say what kind of thing it is.
    kind: String,
}

impl Names {
    pub fn of(situation: &Situation<'_>) -> Self {
        let finds = facts_in(&situation.entries).filter(|fact| !fact.is_fruitless());
        Self(finds.filter(|fact| fact.is_harmless).flat_map(named_in).collect())
    }

    /// The name of the one thing that a value under this label refers to.
    pub fn behind(&self, label: &str, value: &str) -> Option<&str> {
        let is_of_kind = |named: &Named| {
            let (own, kind) = (nouns(label), nouns(&named.kind));
            // Under `films`, a number is a count.
            let is_reference = is_identifier(label, "") || !label.ends_with('s');
            let is_named_for_it =
                !own.is_disjoint(&kind) && (is_identifier(label, "") || own.is_subset(&kind));
            is_reference && (is_named_for_it || can_fill_role(&named.kind, label))
        };
        // Things of several kinds may have the same bare number, and so may an amount.
        let has_letters = value.contains(char::is_alphabetic);
        let mut meant =
            self.0.iter().filter(|it| it.id == value && (has_letters || is_of_kind(it)));
        let name = &meant.next()?.name;
        meant.all(|other| other.name == *name).then_some(name)
    }

    /// The record with a name after each id that refers to another, unless it has that name already.
    pub fn added_to(&self, record: &Record) -> Record {
        let Record::Fields(fields) = record else { return record.clone() };
        let with_name = |(place, (label, value)): (usize, &(String, String))| match self
            .behind(label, value)
            .filter(|name| place > 0 && !record.has(name))
        {
            Some(name) => (label.clone(), format!("{value} ({name})")),
            None => (label.clone(), value.clone()),
        };
        Record::Fields(fields.iter().enumerate().map(with_name).collect())
    }
}

fn named_in(fact: &Fact) -> Vec<Named> {
    let whole = Record::Fields(records::fields_in(&fact.result));
    let listed = records::lists_in(&fact.result).into_iter().flatten();
    // `get_project_tasks` lists tasks, and so does `task_list`.
    let tool = spelt_out(&fact.action.name);
    let subject =
        tool.rsplit(' ').find(|word| !["list", "search"].contains(word)).unwrap_or_default();
    let named = |record: Record| {
        let (label, id, name) = match &record {
            Record::Fields(fields) => id_and_name(fields)?,
            Record::Line(line) => {
                let (id, name) = line.trim().split_once(' ')?;
                let id = id.trim_end_matches(':');
                looks_like_reference(id).then_some(("", id, name.trim()))?
            }
        };
        let kind = format!("{label} {subject}");
        (name.len() <= MAX_NAME_BYTES).then(|| Named { id: id.into(), name: name.into(), kind })
    };
    listed.chain([whole]).filter_map(named).collect()
}

/// The label of a record's own id, that id, and its name: its title, or else words that follow the id.
fn id_and_name(fields: &[(String, String)]) -> Option<(&str, &str, &str)> {
    let [(id_label, id), (next_label, next), ..] = fields else { return None };
    let is_wording = next.contains(' ') && next.starts_with(char::is_alphabetic);
    let has_name = TITLE.is_match(&spelt_out(next_label)) || is_wording;
    (is_identifier(id_label, "") && has_name).then_some((id_label, id, next))
}
