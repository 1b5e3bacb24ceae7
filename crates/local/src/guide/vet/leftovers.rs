//! Ids that the model keeps from one part of a request for the next, which is about something else.

use crate::guide::errands::PRONOUN;
use crate::guide::grounding::{content_words, has_word, looks_like_reference, spelt_out};
use crate::guide::notation::Action;
use crate::guide::records::{as_text, lists_with};
use crate::guide::situation::Situation;
use crate::guide::titles::{FULL_NAME, NAME};
use crate::guide::{conditions, orders, picks};

/// A parameter that still has an earlier change's item, though this call's clause names another thing.
pub fn from_earlier_clause<'a>(situation: &Situation<'_>, action: &'a Action) -> Option<&'a str> {
    let question = situation.question();
    let clause = orders::clause_of(&question, action)?;
    let picked = picks::items(situation, action);
    let about = |item: &str| {
        let records = lists_with(situation, item).into_iter().flatten();
        records
            .filter(|record| record.has(item))
            .map(|record| record.text() + " ")
            .collect::<String>()
    };
    let in_call = content_words(
        &(picked.iter().map(|(_, item)| about(item)).collect::<String>() + &action.to_string()),
    );
    let names = Vec::from_iter(NAME.captures_iter(clause).map(|name| content_words(&name[1])));
    if !names.iter().any(|name| name.is_disjoint(&in_call)) {
        return None;
    }
    let facts = situation.facts();
    let left = picked.into_iter().find(|(name, item)| {
        let has_had_it = facts.iter().any(|fact| {
            fact.has_taken_effect()
                && fact.action.name == action.name
                && fact.action.arguments.get(*name) == action.arguments.get(*name)
        });
        let own = content_words(&about(item));
        has_had_it
            && !own.is_disjoint(&content_words(&question))
            && own.is_disjoint(&content_words(clause))
    });
    left.map(|(name, _)| name)
}

/// A parameter with an id from an earlier errand, though this one names someone whom no result has.
pub fn from_earlier_errand<'a>(situation: &Situation<'_>, action: &'a Action) -> Option<&'a str> {
    let (question, call) = (situation.question(), action.to_string());
    let known = situation.found() + &call;
    // A name's first word may be the verb that starts the sentence.
    let mut last_words =
        FULL_NAME.find_iter(&question).filter_map(|name| name.as_str().rsplit(' ').next());
    if last_words.all(|word| has_word(&known, word)) {
        return None;
    }
    let is_left_over = |id: &str| {
        looks_like_reference(id)
            && !has_word(&question, id)
            && situation.facts_of_earlier_errands().any(|fact| has_word(&fact.result, id))
    };
    let mut arguments = action.arguments.iter();
    arguments.find(|(_, value)| value.as_str().is_some_and(is_left_over)).map(|(name, _)| &name[..])
}

/// Whether only earlier errands have this id, and what they say of it has none of this one's words.
pub fn is_about_another(situation: &Situation<'_>, tool: &str, id: &str) -> bool {
    let question = situation.question();
    let mut about = String::new();
    for fact in situation.facts_of_earlier_errands() {
        for line in fact.result.lines().filter(|line| has_word(line, id)) {
            about += &format!("{} {line}\n", fact.action);
        }
    }
    let mut words = &content_words(&question) - &content_words(&spelt_out(tool));
    words.retain(|word| word.len() > 2);
    // Unsure of its item, the model looks at the one that it has just changed, and then takes that.
    let was_changed = situation.facts_of_earlier_errands().any(|fact| {
        fact.has_taken_effect()
            && fact.action.arguments.values().next().is_some_and(|item| as_text(item) == id)
    });
    let is_found_anew = situation.facts().iter().any(|fact| has_word(&fact.result, id));
    !about.is_empty()
        && !PRONOUN.is_match(&question)
        && !has_word(&question, id)
        && (!is_found_anew || (was_changed && !conditions::selects(&question)))
        && words.is_disjoint(&content_words(&about))
}
