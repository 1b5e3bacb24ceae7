//! Which record of a list the user's words refer to. The model often takes the one beside it, and
//! then vouches for its pick.

use super::grounding::{content_words, has_word, is_composed, spelt_out};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::{Record, lists_with, peers_of};
use super::situation::{Fact, Situation, facts_in};
use super::titles::titled_in;
use super::{conditions, orders, picks};

/// With one of these, a record may be named only to point at another.
static RELATION: Pattern = pattern!(
    r"(?x) n't | \w\w\west\b | \b(not?|except|without|but|after|before|next|previous|last|first|other|another
      |else|instead|same|than|like|most|least|all|each|every\w*|any\w*|from|back|undo|reverse)\b"
);

/// With one of these, what is meant may belong to the record that is named, as in "Bo's manager".
static POINTING: Pattern =
    pattern!(r"['’]s\b|\b(of|his|her|its|their|who|whoever|whose|which|that)\b");

/// What the user's words say of an item that a call has picked from a list.
#[derive(Debug, PartialEq)]
pub enum Referent {
    /// They name its record.
    This,
    /// They name nothing of its record, and name that of this other item.
    Other(String),
    Unknown,
}

/// The clause that gives another of the call's values decides. If it names no record, the whole request does.
pub fn of(situation: &Situation<'_>, action: &Action, item: &str) -> Referent {
    let records = peers_of(situation, item);
    let Some(own) = records.iter().find(|record| record.has(item)) else {
        return Referent::Unknown;
    };
    let question = situation.question();
    let clause = clause_for(situation, &question, action, &records);
    for words in clause.into_iter().chain([&question[..]]) {
        let named = best_named_in(&records, &without_other_arguments(words, action, item));
        if named.contains(&own) {
            return Referent::This;
        } else if let [other] = named[..] {
            let may_point = POINTING.is_match(words) && points_at(situation, other, own, &records);
            let is_plain = !is_roundabout(words) && !may_point;
            let other_item = own.counterpart_in(other, item).filter(|_| is_plain);
            return other_item.map_or(Referent::Unknown, Referent::Other);
        }
    }
    Referent::Unknown
}

/// Whether a text may name a record only to rule it out, or to count from it.
pub fn is_roundabout(text: &str) -> bool {
    RELATION.is_match(&conditions::without_inability(text))
}

/// The one other item of the same list that a statement has in place of this one, if the user has
/// named it too.
pub fn stated_instead(situation: &Situation<'_>, item: &str, statement: &str) -> Option<String> {
    let records = peers_of(situation, item);
    let own = records.iter().find(|record| record.has(item))?;
    let others = records.iter().filter_map(|other| Some((other, own.counterpart_in(other, item)?)));
    let mut stated = others.filter(|(_, other_item)| has_word(statement, other_item));
    let (other, other_item) = stated.next()?;
    let is_plain = stated.next().is_none()
        && named_in(&records, &situation.question()).contains(&other)
        && !points_at(situation, other, own, &records);
    (is_plain && other_item != item).then_some(other_item)
}

/// The item whose title a reason ends with, if it has no word of this one. The model reasons with
/// names, and then gives the id from another record.
pub fn concluded_instead(situation: &Situation<'_>, item: &str, reason: &str) -> Option<String> {
    static RULING_OUT: Pattern = pattern!(r"n't|\b(not?|than|except|other|already)\b");
    let records = peers_of(situation, item);
    let own = records.iter().find(|record| record.is_of(item))?;
    let conclusion = reason.trim().rsplit(". ").next()?;
    let [(other, _)] = titled_in(&records, conclusion)[..] else { return None };
    let is_mentioned = has_word(reason, item) || named_in(&records, reason).contains(&own);
    own.counterpart_in(other, item).filter(|_| !is_mentioned && !RULING_OUT.is_match(conclusion))
}

/// The one clause with a figure of the call, or else with the title of an item that is not in `own_list`.
fn clause_for<'a>(
    situation: &Situation<'_>,
    question: &'a str,
    action: &Action,
    own_list: &[Record],
) -> Option<&'a str> {
    orders::clause_of(question, action).or_else(|| {
        let mut others = picks::items(situation, action).into_iter().map(|(_, other)| other);
        let other = others.find(|other| own_list.iter().all(|record| !record.is_of(other)))?;
        let records = peers_of(situation, &other);
        let has_title = |clause: &&str| {
            titled_in(&records, clause).iter().any(|(record, _)| record.has(&other))
        };
        let [clause] = Vec::from_iter(orders::clauses(question).filter(has_title))[..] else {
            return None;
        };
        Some(clause)
    })
}

/// Whether the user calls the `meant` item's record by its title, in the words that are about this
/// call, and cannot be pointing from it to the picked one.
pub fn is_titled(situation: &Situation<'_>, action: &Action, item: &str, meant: &str) -> bool {
    let question = situation.question();
    let records = peers_of(situation, item);
    let words = clause_for(situation, &question, action, &records).unwrap_or(&question);
    let of_call = content_words(&action.to_string());
    let mut titled = titled_in(&records, words).into_iter();
    !POINTING.is_match(words)
        && titled
            .any(|(record, title)| record.has(meant) && !content_words(&title).is_subset(&of_call))
}

/// What the user has given for another parameter says nothing of the record.
fn without_other_arguments(words: &str, action: &Action, item: &str) -> String {
    let others = action.arguments.iter().filter(|(name, _)| !is_composed(name));
    let others = others.filter_map(|(_, value)| value.as_str()).filter(|value| *value != item);
    others
        .filter(|value| has_word(words, value))
        .fold(words.into(), |rest, value| rest.replace(value, " "))
}

/// Whether a call has picked items, and the user has named each.
pub fn are_named(situation: &Situation<'_>, action: &Action) -> bool {
    let items = picks::items(situation, action);
    !items.is_empty() && items.iter().all(|(_, item)| of(situation, action, item) == Referent::This)
}

/// Whether a call's clause says "them", and its item is one that an earlier change was made to.
pub fn carries_over(situation: &Situation<'_>, action: &Action) -> bool {
    static THEM: Pattern = pattern!(r"\b(them|those|these)\b");
    static NARROWING: Pattern = pattern!(
        r"\b(that|which|who|with|from|in|over|under|above|below|before|after|than|(one|any|\w+est) of)\b"
    );
    let question = situation.question();
    let clause = orders::clause_of(&question, action)
        .unwrap_or_else(|| orders::closest_clause(&question, &spelt_out(&action.name)));
    let Some((name, _)) = picks::item(situation, action) else { return false };
    let has_had_it = |fact: &&Fact| {
        fact.has_taken_effect()
            && fact.action.name != action.name
            && fact.action.arguments.get(name) == action.arguments.get(name)
    };
    THEM.is_match(clause) && !NARROWING.is_match(clause) && situation.facts().iter().any(has_had_it)
}

/// Whether a call picks the very record that the user counts from, as in "the one after Bo".
pub fn picks_landmark(situation: &Situation<'_>, action: &Action) -> bool {
    static LANDMARK: Pattern = pattern!(r"\bthe \w+ (?:after|before) (\w+)");
    let question = situation.question();
    let Some(landmark) = LANDMARK.captures(&question) else { return false };
    picks::items(situation, action).iter().any(|(_, item)| {
        let lists = lists_with(situation, item);
        lists.iter().any(|list| named_in(list, &landmark[1]).iter().any(|record| record.has(item)))
    })
}

/// Whether a description only lists several records by name, and those that a call picks are among them.
pub fn are_listed(situation: &Situation<'_>, action: &Action, description: &str) -> bool {
    let mut unexplained = content_words(description);
    let mut most_named = 0;
    for (parameter, item) in picks::items(situation, action) {
        let records = lists_with(situation, &item).into_iter().next().unwrap_or_default();
        let named = named_in(&records, description);
        if !named.is_empty() && !named.iter().any(|record| record.has(&item)) {
            return false;
        }
        most_named = most_named.max(named.len());
        let texts: String = named.iter().map(|record| record.text() + " ").collect();
        unexplained = &unexplained - &content_words(&(texts + parameter));
    }
    most_named > 1 && unexplained.is_empty()
}

/// Whether a description lists things as in "the clock and the lamp", and only this item's record has all the
/// words of one. The others may not have been found yet.
pub fn is_one_of(situation: &Situation<'_>, item: &str, description: &str) -> bool {
    static THINGS: Pattern = pattern!(r"\Athe( \w+){1,3}((, |,? and )the( \w+){1,3})+\.?\z");
    let records = peers_of(situation, item);
    let is_only_its = |thing: &str| {
        let words = content_words(thing);
        let mut fitting = records.iter().filter(|it| words.is_subset(&content_words(&it.text())));
        !words.is_empty()
            && fitting.next().is_some_and(|it| it.has(item))
            && fitting.next().is_none()
    };
    THINGS.is_match(description) && description.split(" the ").any(is_only_its)
}

/// The records that have a word of `text` which no other record has.
pub fn named_in<'a>(records: &'a [Record], text: &str) -> Vec<&'a Record> {
    naming_words(records, text).into_iter().map(|(record, _)| record).collect()
}

/// Those that some clause names with the most words. In "give the red van to Bo", a record with Bo in
/// it is named too, and is not meant.
fn best_named_in<'a>(records: &'a [Record], text: &str) -> Vec<&'a Record> {
    let mut best = Vec::new();
    for clause in orders::clauses(text) {
        let named = naming_words(records, clause);
        let most = named.iter().map(|(_, count)| *count).max();
        for (record, count) in named {
            if Some(count) == most && !best.contains(&record) {
                best.push(record);
            }
        }
    }
    best
}

/// Each record that has words of `text` which no other record has, with their number.
fn naming_words<'a>(records: &'a [Record], text: &str) -> Vec<(&'a Record, usize)> {
    let mut words = content_words(text);
    // A figure may match a date or an amount by chance.
    words.retain(|word| word.len() > 2 && word.starts_with(char::is_alphabetic));
    let items = Vec::from_iter(records.iter().filter(|record| !record.is_heading_among(records)));
    let texts = Vec::from_iter(items.iter().map(|record| content_words(&record.text())));
    words.retain(|word| texts.iter().filter(|text| text.contains(word)).count() == 1);
    let counts = texts.iter().map(|text| text.intersection(&words).count());
    items.into_iter().zip(counts).filter(|(_, count)| *count > 0).collect()
}

/// Whether what is known of one record mentions another, as a worker's mentions their manager.
pub fn points_at(
    situation: &Situation<'_>,
    from: &Record,
    to: &Record,
    records: &[Record],
) -> bool {
    let facts = Vec::from_iter(facts_in(&situation.entries));
    let about = picks::all_about(from, &facts);
    let own = from.fields();
    let mentions = |field: &(String, String)| {
        let value = &field.1;
        let holders = records.iter().filter(|record| record.has(value)).count();
        // What both have under one label, such as a status, points nowhere.
        value.len() > 2 && holders <= 2 && !own.contains(field) && has_word(&about, value)
    };
    to.fields().iter().any(mentions) || named_in(records, &about).contains(&to)
}
