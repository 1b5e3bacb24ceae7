//! Arguments that the model has picked from a list in a result, and not had from the user.

use super::grounding::{Known, content_words};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, lists_in, lists_with};
use super::situation::{Situation, facts_in};

static NEGATION: Pattern = pattern!(r"\b(not?|non|never|without)\b|n't");
/// Names of which any one will do, as in "Ada, Bo and Cy".
static NAMES: Pattern = pattern!(r"(?-i)\p{Lu}\w+(, \p{Lu}\w+)*,? (and|or) \p{Lu}\w+");

/// Such an argument from the latest list that has one: its parameter and its value.
pub fn item<'a>(situation: &Situation<'_>, action: &'a Action) -> Option<(&'a str, String)> {
    let results = facts_in(&situation.entries).map(|fact| fact.result.trim());
    let lists: Vec<&str> = results.filter(|result| result.contains(['[', '\n'])).collect();
    let said = Known::of(&situation.said());
    lists.into_iter().rev().map(Known::of).find_map(|found| {
        let mut texts = action.arguments.iter().map(|(name, value)| (&name[..], as_text(value)));
        texts.find(|(_, text)| found.has_identifier(text) && !said.has_identifier(text))
    })
}

/// Whether each list with the item has another record with as many of the user's words.
pub fn has_rival(situation: &Situation<'_>, item: &str) -> bool {
    let said = Known::of(&situation.said());
    let fit = |record: &Record| said.shared_words(&all_about(situation, record));
    let lists = lists_with(situation, item);
    !lists.is_empty()
        && lists.iter().all(|records| {
            let (picked, others): (Vec<_>, Vec<_>) =
                records.iter().partition(|record| record.has(item));
            others.into_iter().map(fit).max() >= picked.into_iter().map(fit).max()
        })
}

/// Whether lists give only the item's name, and nothing about it.
pub fn is_bare(situation: &Situation<'_>, item: &str) -> bool {
    let lists = lists_with(situation, item);
    !lists.is_empty() && lists.iter().flatten().all(Record::is_bare)
}

/// Whether the user has used a word of the item's record that sets it apart from some other record.
pub fn is_singled_out(situation: &Situation<'_>, item: &str) -> bool {
    let words = content_words(&situation.question());
    lists_with(situation, item).iter().any(|records| {
        let Some(own) = records.iter().find(|record| record.has(item)) else { return false };
        let has = |record: &Record, word: &str| content_words(&record.text()).contains(word);
        words.iter().any(|word| has(own, word) && records.iter().any(|other| !has(other, word)))
    })
}

/// Whether the item fits a description such as "Bo's overdue loans", if its list can settle that:
/// each word of the description is a value in the list, or is in `kind`, which names what is listed.
pub fn fits(situation: &Situation<'_>, item: &str, description: &str, kind: &str) -> Option<bool> {
    let [records] = &lists_with(situation, item)[..] else { return None };
    let [own] = Vec::from_iter(records.iter().filter(|record| record.has(item)))[..] else {
        return None;
    };
    let values = Vec::from_iter(records.iter().map(Record::text)).join("\n");
    if [&values[..], description, &situation.question()].iter().any(|text| NEGATION.is_match(text))
    {
        return None;
    }
    let any_of = content_words(NAMES.find(description).map_or("", |names| names.as_str()));
    let all_of = &(&content_words(description) - &any_of) - &content_words(kind);
    let wanted = &any_of | &all_of;
    if wanted.is_empty() || !wanted.is_subset(&content_words(&values)) {
        return None;
    }
    let own = content_words(&own.text());
    Some(all_of.is_subset(&own) && (any_of.is_empty() || !any_of.is_disjoint(&own)))
}

/// A record's values, and the results of the later calls that were made with one of them.
fn all_about(situation: &Situation<'_>, record: &Record) -> String {
    let mut texts = vec![record.text()];
    let details = facts_in(&situation.entries).filter(|fact| {
        fact.action.arguments.values().any(|value| record.has(&as_text(value)))
            && !lists_in(&fact.result).iter().any(|records| records.contains(record))
    });
    texts.extend(details.map(|fact| fact.result.clone()));
    texts.join(" ")
}
