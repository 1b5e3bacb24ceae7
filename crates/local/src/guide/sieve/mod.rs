//! Which records of a list a change is meant for, judged one record at a time.
//!
//! Shown a whole list, a small model takes a value from the next record, and then vouches for its
//! pick. Shown one record and a short description, it is nearly always right. It is weakest where a
//! description has two parts, so the user's own words rank the records too.

mod listing;
mod wording;

use super::names::Names;
use super::notation::Action;
use super::records::{self, Record};
use super::situation::Situation;
use super::writer::{Draft, Writer};
use super::{conditions, picks, referents};
use std::collections::HashSet;
use wording::Wording;
pub use wording::with_said_values;
use yoke_transcript::Result;

const EXAMPLES: &str = include_str!("examples.txt");
const DESCRIPTION_TOKENS: usize = 40;
/// How many records are judged in one step. Each takes about half a second on two cores.
const MAX_RECORDS: usize = 24;
/// A record that scores this much fits, unless the user's words rule it out.
const FITS: f32 = 0.7;
const MAY_FIT: f32 = 0.5;
/// After a pick that scores this much, only records with as many of the user's words are scored.
const SURELY_FITS: f32 = 0.95;
/// Beside one that fits, a record that scores less than this does not.
const MISFITS: f32 = 0.3;

/// What a list has to offer for one parameter of a change.
pub struct Sifted {
    pub parameter: String,
    pub pick: Fit,
    /// The other items that fit, and that the change has not been made for.
    pub others: Vec<String>,
    /// Whether the user wants the change for all that fit.
    pub is_for_each: bool,
    /// Whether those that fit have a name from the request, and the pick does not.
    pub lacks_name: bool,
}

/// Whether the item that a call has picked is one that the user means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fit {
    Yes,
    No,
    /// The user means one record, and their words fit another just as well.
    Ambiguous,
    /// No record fits, or has any of the user's words.
    Absent,
    Unknown,
}

struct Candidate<'a> {
    item: String,
    record: &'a Record,
    /// What the model is shown of it.
    shown: String,
    /// The user's words that it has.
    marks: HashSet<String>,
    score: f32,
}

impl Candidate<'_> {
    fn has_more_marks(&self, other: &Self) -> bool {
        self.marks != other.marks && self.marks.is_superset(&other.marks)
    }

    fn outranks(&self, other: &Self) -> bool {
        let wins_by_score = other.score < MISFITS && !other.has_more_marks(self);
        self.score > FITS && (wins_by_score || self.has_more_marks(other))
    }

    fn is_twin_of(&self, other: &Self) -> bool {
        self.item != other.item
            && self.score > SURELY_FITS
            && !self.marks.is_empty()
            && self.marks == other.marks
    }
}

/// Nothing if the change picks no item from a list, or one that a record alone cannot tell.
pub fn sift(
    writer: &mut dyn Writer,
    situation: &Situation<'_>,
    action: &Action,
) -> Result<Option<Sifted>> {
    let Some((parameter, item)) = picks::item(situation, action) else { return Ok(None) };
    let question = situation.question();
    let records = listing::records_beside(situation, &item);
    let Some(own) = records.iter().find(|record| record.has(&item)) else { return Ok(None) };
    let excepted = wording::excepted(&question, &action.name, &records);
    let is_plainly_named = referents::are_named(situation, action)
        && !conditions::selects(&question)
        && excepted.is_empty();
    if is_plainly_named || picks::is_bare(situation, &item) {
        return Ok(None);
    }
    let asked = format!("Which {parameter} for {}:", action.name);
    let asked = Draft::asking(EXAMPLES, situation.shown_talk(), &asked);
    let wanted = writer.line(&asked, DESCRIPTION_TOKENS)?;
    let wanted = wording::with_lost_kind(&question, &wanted, &records).unwrap_or(wanted);
    let wording = Wording::of(&question, wanted.trim(), action, parameter);
    if wording.is_relative(&excepted) && !excepted.contains(&own) {
        return Ok(None);
    }

    let done = listing::changed_items(situation, action, parameter);
    let mut candidates = candidates(situation, &records, own, (parameter, &item), &wording);
    candidates.retain(|candidate| !excepted.contains(&candidate.record));
    // Those that are done stay if there is room, since they show what a record that fits scores.
    candidates.sort_by_key(|c| c.item != item && done.contains(&c.item));
    candidates.truncate(MAX_RECORDS);
    let draft = Draft::asking(EXAMPLES, format!("Wanted:{wanted}"), "Record: ");
    for place in 0..candidates.len() {
        let (first, next) = (&candidates[0], &candidates[place]);
        let is_settled = first.item == item && first.score > SURELY_FITS && !wording.is_for_each;
        if is_settled && next.marks.len() < first.marks.len().max(1) {
            break;
        }
        let asked = draft.and(&format!("{}\nFits:", next.shown));
        candidates[place].score = writer.prefers(&asked, " yes", " no")?;
    }

    // A model that half agrees with every record has not understood the description.
    if candidates.len() > 2 && candidates.iter().all(|c| (MISFITS..SURELY_FITS).contains(&c.score))
    {
        return Ok(None);
    }
    let is_outranked = |this: &Candidate<'_>| candidates.iter().any(|other| other.outranks(this));
    let fitting = Vec::from_iter(candidates.iter().filter(|c| c.score > FITS && !is_outranked(c)));
    // "Bo's manager" has the words of Bo's record, and means another.
    let points_at_pick = |c: &&Candidate<'_>| {
        wording.may_point() && referents::points_at(situation, c.record, own, &records)
    };
    let pick = match candidates.iter().find(|candidate| candidate.item == item) {
        None => Fit::No,
        Some(_) if candidates.iter().all(|c| c.score < MISFITS && c.marks.is_empty()) => {
            Fit::Absent
        }
        Some(pick) if is_outranked(pick) && !fitting.iter().any(points_at_pick) => Fit::No,
        Some(pick) if is_outranked(pick) || pick.score <= FITS => Fit::Unknown,
        Some(pick) if wording.is_for_one && fitting.iter().any(|c| c.is_twin_of(pick)) => {
            Fit::Ambiguous
        }
        Some(_) => Fit::Yes,
    };
    // Each change is checked in its turn, so a doubt is no reason to leave a record out of "all".
    let least = if wording.is_for_each { MAY_FIT } else { FITS };
    let others = candidates
        .iter()
        .filter(|c| c.score > least && !is_outranked(c))
        .map(|c| c.item.clone())
        .filter(|other| *other != item && !done.contains(other))
        .collect();
    let has_name = |c: &Candidate<'_>| !c.marks.is_disjoint(&wording.names);
    let lacks_name = fitting.iter().any(|c| has_name(c))
        && candidates.iter().all(|c| c.item != item || !has_name(c));
    let (parameter, is_for_each) = (parameter.into(), wording.is_for_each);
    Ok(Some(Sifted { parameter, pick, others, is_for_each, lacks_name }))
}

/// The model's description of the records that a question is about, and their places. Nothing if it
/// is unsure of any.
pub fn select(
    writer: &mut dyn Writer,
    situation: &Situation<'_>,
    records: &[Record],
) -> Result<Option<(String, Vec<usize>)>> {
    let asked = Draft::asking(EXAMPLES, situation.shown_talk(), "Which records to count: each");
    let wanted = format!("each{}", writer.line(&asked, DESCRIPTION_TOKENS)?);
    let draft = Draft::asking(EXAMPLES, format!("Wanted: {wanted}"), "Record: ");
    let mut places = Vec::new();
    for place in wording::with_said_values(&situation.question(), records) {
        let record = &records[place];
        match writer.prefers(&draft.and(&format!("{record}\nFits:")), " yes", " no")? {
            FITS.. => places.push(place),
            MISFITS.. => return Ok(None),
            _ => {}
        }
    }
    Ok(Some((wanted, places)))
}

/// The pick first, and then the records with the most marks.
fn candidates<'a>(
    situation: &Situation<'_>,
    records: &'a [Record],
    own: &Record,
    (parameter, item): (&str, &str),
    wording: &Wording,
) -> Vec<Candidate<'a>> {
    let mut seen = HashSet::new();
    let items = Vec::from_iter(records.iter().filter_map(|record| {
        let item = if record == own { item.into() } else { own.counterpart_in(record, item)? };
        let details = listing::details(situation, parameter, &item);
        seen.insert(item.clone()).then_some((item, record, details))
    }));
    // Otherwise a record would win because it alone has been looked at.
    let are_all_detailed = items.iter().all(|(_, _, details)| !details.is_empty());
    let names = Names::of(situation);
    let mut candidates = Vec::from_iter(items.into_iter().map(|(item, record, details)| {
        let named = names.added_to(record);
        let mut marks = wording.marks(&named);
        for detail in details.iter().filter(|_| are_all_detailed) {
            marks.extend(wording.marks(&Record::Fields(records::fields_in(detail))));
        }
        Candidate { item, record, shown: listing::shown(&named, &details), marks, score: 0.0 }
    }));
    candidates.sort_by_key(|c| (c.item != item, std::cmp::Reverse(c.marks.len())));
    candidates
}
