//! The results that bear on one claim. With other records in sight, a small model misreads even a
//! plain figure.

use super::conditions::{SUPERLATIVE, is_conditional};
use super::grounding::{has_word, takes_id};
use super::names::Names;
use super::notation::Action;
use super::paging;
use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, lists_in};
use super::referents::named_in;
use super::situation::{Fact, Situation};
use serde_json::{Map, Value};
use yoke_text::spaced_json;

/// With one of these, a claim may rest on records that it does not name.
static WIDER: Pattern = pattern!(
    r"\b(any|no|none|other|another|same|duplicate|next|previous|first|last|already|total)\b|\bthan \D"
);

/// The results, with each list cut to the record that a call is for and those that the claim names.
pub fn facts_for(situation: &Situation<'_>, action: &Action, claim: &str) -> String {
    // With the changes to other items in sight, the model finds that this one fits too. A condition,
    // though, may be about them.
    let has_condition = is_conditional(&situation.question());
    let is_shown = |fact: &Fact| has_condition || fact.failed || fact.action.name != action.name;
    if SUPERLATIVE.is_match(claim) || WIDER.is_match(claim) {
        return situation.shown_facts_if(is_shown, Fact::stated_result);
    }
    let names_a_thing = |(name, value): &(&String, &Value)| {
        value.is_string() || situation.tool(&action.name).is_some_and(|tool| takes_id(tool, name))
    };
    let subjects = action.arguments.iter().filter(names_a_thing);
    let subjects = Vec::from_iter(subjects.map(|(_, value)| as_text(value)));
    let is_shown = |fact: &Fact| {
        is_shown(fact)
            && !is_look_at_peer(situation, fact, action, claim)
            && (has_condition || !is_other_page(situation, fact, claim, &subjects))
    };
    let names = Names::of(situation);
    situation.shown_facts_if(is_shown, |fact| {
        cut_down(fact, &subjects, claim, &names).unwrap_or_else(|| fact.stated_result())
    })
}

/// Whether a look is at another item than the call's, with a tool that has been used for that one too.
fn is_look_at_peer(situation: &Situation<'_>, look: &Fact, action: &Action, claim: &str) -> bool {
    look.action.arguments.iter().any(|(name, peer)| {
        let Some(item) = action.arguments.get(name).filter(|item| *item != peer) else {
            return false;
        };
        let is_at_item = |fact: &&Fact| {
            fact.action.name == look.action.name && fact.action.arguments.get(name) == Some(item)
        };
        look.is_harmless
            && has_word(claim, &as_text(item))
            && !has_word(claim, &as_text(peer))
            && situation.facts().iter().any(is_at_item)
    })
}

/// Whether a look is at a page of the list that has the claim's item on another.
fn is_other_page(situation: &Situation<'_>, look: &Fact, claim: &str, subjects: &[String]) -> bool {
    let Some(item) = subjects.iter().find(|item| has_word(claim, item)) else { return false };
    let is_its_page = |page: &&Fact| {
        paging::is_same_list(&page.action, &look.action) && has_word(&page.result, item)
    };
    look.is_harmless && !has_word(&look.result, item) && situation.facts().iter().any(is_its_page)
}

fn cut_down(fact: &Fact, subjects: &[String], claim: &str, names: &Names) -> Option<String> {
    let [records] = &lists_in(&fact.result)[..] else { return None };
    // Plain lines may well be the details of one thing.
    if records.len() < 2 || records.iter().all(|record| matches!(record, Record::Line(_))) {
        return None;
    }
    let own = subjects.iter().find_map(|subject| {
        let mut holders = records.iter().filter(|record| record.has(subject));
        holders.next().filter(|own| holders.next().is_none() && !own.is_bare())
    })?;
    let named = named_in(records, claim);
    let is_kept = |record: &&Record| {
        *record == own || named.contains(record) || matches!(record, Record::Line(_))
    };
    let kept = records.iter().filter(is_kept).map(|record| names.added_to(record).to_string());
    Some(Vec::from_iter(beside_lists(&fact.result).into_iter().chain(kept)).join("\n "))
}

/// The other fields of an object with a list, such as the balance above the bills.
fn beside_lists(result: &str) -> Option<String> {
    fn drop_lists(fields: &mut Map<String, Value>) {
        fields.retain(|_, value| !value.is_array());
        fields.values_mut().filter_map(Value::as_object_mut).for_each(drop_lists);
    }
    let mut fields = serde_json::from_str(result).ok()?;
    drop_lists(&mut fields);
    (!fields.is_empty()).then(|| spaced_json(&fields.into()))
}
