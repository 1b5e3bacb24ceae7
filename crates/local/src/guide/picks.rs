//! Arguments that the model has picked from a list in a result, and not had from the user.

use super::grounding::{Known, content_words};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::{Record, as_text, lists_in, lists_with};
use super::situation::{Fact, Situation, facts_in};

static NEGATION: Pattern = pattern!(r"\b(not?|non|never|without)\b|n't");
static ALTERNATIVES: Pattern = pattern!(r",|\b(and|or)\b");

/// Each such argument: its parameter and its value.
pub fn items<'a>(situation: &Situation<'_>, action: &'a Action) -> Vec<(&'a str, String)> {
    let results = facts_in(&situation.entries).map(|fact| fact.result.trim());
    let lists: Vec<&str> = results.filter(|result| result.contains(['[', '\n'])).collect();
    let (said, found) = (Known::of(&situation.said()), Known::of(&lists.join("\n")));
    let texts = action.arguments.iter().map(|(name, value)| (&name[..], as_text(value)));
    texts.filter(|(_, text)| found.has_identifier(text) && !said.has_identifier(text)).collect()
}

/// The first of them that the user's words leave open, or else the first.
pub fn item<'a>(situation: &Situation<'_>, action: &'a Action) -> Option<(&'a str, String)> {
    items(situation, action).into_iter().min_by_key(|(_, text)| !has_rival(situation, text))
}

/// Whether each list with the item has another record with as many of the user's words.
pub fn has_rival(situation: &Situation<'_>, item: &str) -> bool {
    let said = Known::of(&situation.said());
    let lists = lists_with(situation, item);
    let is_detail = |fact: &&Fact| lists_in(&fact.result).iter().all(|list| !lists.contains(list));
    let details = Vec::from_iter(facts_in(&situation.entries).filter(is_detail));
    let fit = |record: &Record| said.shared_words(&all_about(record, &details));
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

/// Whether the item's record has the words of a description such as "Bo's overdue loans". That is
/// known only if each word is a value in the list, or is in `kind`, which names what is listed.
/// A record that has them may still not fit, as when Bo only approved the loan.
pub fn has_words(
    situation: &Situation<'_>,
    item: &str,
    description: &str,
    kind: &str,
) -> Option<bool> {
    let [records] = &lists_with(situation, item)[..] else { return None };
    let [own] = Vec::from_iter(records.iter().filter(|record| record.has(item)))[..] else {
        return None;
    };
    let values = Vec::from_iter(records.iter().map(Record::text)).join("\n");
    if [&values[..], description, &situation.question()].iter().any(|text| NEGATION.is_match(text))
    {
        return None;
    }
    let wanted = &content_words(description) - &content_words(kind);
    if wanted.is_empty() || !wanted.is_subset(&content_words(&values)) {
        return None;
    }
    let own = content_words(&own.text());
    let needs_all = !ALTERNATIVES.is_match(description);
    Some(if needs_all { wanted.is_subset(&own) } else { !wanted.is_disjoint(&own) })
}

/// A record's values, and the results of those `details` whose calls were made with one of them.
pub fn all_about(record: &Record, details: &[&Fact]) -> String {
    let is_about_it =
        |fact: &&&Fact| fact.action.arguments.values().any(|value| record.has(&as_text(value)));
    let results = details.iter().filter(is_about_it).map(|fact| fact.result.clone());
    Vec::from_iter(results.chain([record.text()])).join(" ")
}
