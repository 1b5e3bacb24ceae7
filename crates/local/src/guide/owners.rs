//! Whose a record is. Where results give owners only as ids, a small model takes anyone's record.

use super::grounding::{content_words, has_same_prefix, has_word, looks_like_reference};
use super::notation::Action;
use super::picks;
use super::records::{Record, all_fields, as_text, lists_in, lists_with};
use super::situation::{Fact, Situation, facts_in};
use super::suppliers::nouns;
use super::titles::FULL_NAME;

/// Whether the user names one person, and the item's record has another's id where theirs would be.
pub fn is_anothers(situation: &Situation<'_>, action: &Action, item: &str) -> bool {
    let [person] = &named_ids(situation)[..] else { return false };
    let is_a_persons = |id: &str| looks_like_reference(id) && has_same_prefix(id, person);
    // In "give the ticket to Bo Li", it is not yet theirs.
    if is_a_persons(item) || action.arguments.values().any(|value| as_text(value) == *person) {
        return false;
    }
    let records = lists_with(situation, item).into_iter().flatten();
    let fields = records.filter(|record| record.is_of(item)).flat_map(|record| record.fields());
    let owners = Vec::from_iter(fields.map(|(_, value)| value).filter(|value| is_a_persons(value)));
    !owners.is_empty() && !owners.contains(person)
}

/// Whether lists have an id only in a role that the user has not spoken of, as a channel's creator is
/// where a user to invite is wanted.
pub fn is_in_another_role(situation: &Situation<'_>, parameter: &str, id: &str) -> bool {
    let mut meant = content_words(&situation.said());
    meant.extend(nouns(parameter));
    let mut labels = all_fields(situation);
    labels.retain(|(_, value)| value == id);
    let is_unmeant = |(label, _): &(String, String)| {
        let role = nouns(label);
        !role.is_empty() && role.is_disjoint(&meant)
    };
    let lists = lists_with(situation, id);
    lists.iter().any(|list| list.len() > 1)
        && lists.iter().flatten().all(|record| !record.is_of(id))
        && !labels.is_empty()
        && labels.iter().all(is_unmeant)
        && !has_word(&situation.said(), id)
}

/// A parameter with an id that results give only in passing, where each search for such a thing has
/// found nothing. Asked to invite "my friend", the model takes the author of any message.
pub fn stand_in<'a>(situation: &Situation<'_>, action: &'a Action) -> Option<&'a str> {
    let is_stand_in = |(parameter, item): &(&str, String)| {
        let mut searches = situation.facts();
        searches.retain(|fact| !nouns(&fact.action.name).is_disjoint(&nouns(parameter)));
        let is_vain_search = |fact: &&Fact| fact.is_harmless && !fact.failed && fact.is_fruitless();
        looks_like_reference(item)
            && picks::is_only_referred_to(situation, item)
            && !searches.is_empty()
            && searches.iter().all(is_vain_search)
    };
    picks::items(situation, action).into_iter().find(is_stand_in).map(|(parameter, _)| parameter)
}

/// The id of each record whose second value is a full name that the request has.
fn named_ids(situation: &Situation<'_>) -> Vec<String> {
    let said = content_words(&situation.question());
    let id_of = |record: Record| match &record.fields()[..] {
        [(_, id), (_, name), ..] if FULL_NAME.is_match(name) => {
            (looks_like_reference(id) && content_words(name).is_subset(&said)).then(|| id.clone())
        }
        _ => None,
    };
    let records = facts_in(&situation.entries).flat_map(|fact| lists_in(&fact.result)).flatten();
    let mut ids = Vec::from_iter(records.filter_map(id_of));
    ids.sort();
    ids.dedup();
    ids
}
