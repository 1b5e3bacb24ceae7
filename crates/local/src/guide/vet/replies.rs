//! A change after the user has been asked for a value. The model has lost sight of the request by then,
//! and takes its item from the latest result.

use crate::guide::answer::ASKING;
use crate::guide::grounding::{content_words, has_word, is_identifier, spelt_out, takes_id};
use crate::guide::notation::Action;
use crate::guide::records::{self, Record};
use crate::guide::situation::{Entry, Situation, facts_in};
use crate::guide::suppliers::nouns;
use crate::guide::{picks, referents};

/// A parameter whose id has come up only since the reply, and the id of the record that the request
/// before it has named.
pub fn forgotten_item(situation: &Situation<'_>, action: &Action) -> Option<(String, String)> {
    let [Entry::User(request), steps @ .., Entry::Answer(asked)] = situation.previous_exchange()
    else {
        return None;
    };
    let reply = situation.question();
    if !asked.starts_with(ASKING) || referents::is_roundabout(&reply) || situation.has_changed() {
        return None;
    }
    if let Some(misplaced) = taken_from_reply(situation, action, steps, asked) {
        return Some(misplaced);
    }
    let lists = facts_in(steps).flat_map(|fact| records::lists_in(&fact.result));
    let found = Vec::from_iter(lists.flatten());
    let items = picks::items(situation, action);
    items.iter().find_map(|(name, item)| {
        let named = found.iter().filter(|record| is_titled_in(record, request));
        let [meant] = &Vec::from_iter(named.filter_map(|record| record.value_named(name)))[..]
        else {
            return None;
        };
        // The reply may give the asked value, and name another item too.
        let others = items.iter().filter(|(_, other)| other != item);
        let given: String = others.map(|(_, other)| own_text(situation, other) + " ").collect();
        let news = &content_words(&reply) - &content_words(&given);
        let mut records = records::lists_with(situation, item).into_iter().flatten();
        let is_stray = is_identifier(name, "")
            && !has_word(asked, &spelt_out(name))
            && !found.iter().any(|record| record.has(item))
            && !records.any(|it| it.has(item) && !content_words(&it.text()).is_disjoint(&news));
        is_stray.then(|| (name.to_string(), meant.clone()))
    })
}

/// A parameter with the reply's figure, though another was `asked` for, and the one id that the `steps`
/// have looked at under that parameter.
fn taken_from_reply(
    situation: &Situation<'_>,
    action: &Action,
    steps: &[Entry],
    asked: &str,
) -> Option<(String, String)> {
    let (reply, found) = (situation.question(), situation.found());
    let lack = asked.split('.').next()?;
    action.arguments.iter().find_map(|(name, value)| {
        let id = records::as_text(value);
        let looks = facts_in(steps).filter(|fact| !fact.is_fruitless());
        let [meant] = Vec::from_iter(looks.filter_map(|look| look.action.arguments.get(name)))[..]
        else {
            return None;
        };
        let is_misplaced = takes_id(situation.tool(&action.name)?, name)
            && has_word(&reply, &id)
            && !has_word(&found, &id)
            && !has_word(lack, &spelt_out(name))
            && nouns(name).is_disjoint(&nouns(&format!("{lack} {reply}")));
        is_misplaced.then(|| (name.clone(), records::as_text(meant)))
    })
}

/// Whether a text has all the words that follow a record's id.
fn is_titled_in(record: &Record, text: &str) -> bool {
    let title = record.fields().get(1).map(|(_, title)| content_words(title)).unwrap_or_default();
    !title.is_empty() && title.is_subset(&content_words(text))
}

fn own_text(situation: &Situation<'_>, item: &str) -> String {
    let mut records = records::lists_with(situation, item).into_iter().flatten();
    records.find(|record| record.is_of(item)).map(|record| record.text()).unwrap_or_default()
}
