//! Changes that go beyond a request, by its words alone. The model would vouch for each of them.

use super::conditions::SUPERLATIVE;
use super::files;
use super::grounding::{Known, has_word, is_code, spelt_out};
use super::notation::Action;
use super::orders::{HALF, clauses, mentions, openings, words_of_name};
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use super::situation::{Fact, Situation};
use serde_json::Value;

pub static SENDING: Pattern = pattern!(r"\b(send|post|share|messages?|e?mail|text|notify|sms)\b");

pub fn is_beyond_request(situation: &Situation<'_>, action: &Action) -> bool {
    is_spent(situation, &action.name)
        || is_left_to_user(situation, &action.name)
        || is_unasked_undoing(situation, action)
        || is_way_round(situation, action)
}

/// Whether a built-in tool would stand in for another whose change has failed, though the user names
/// no file or command. The model writes down what the change was to be, and takes that for success.
fn is_way_round(situation: &Situation<'_>, action: &Action) -> bool {
    let (question, changes) = (situation.question(), situation.changes());
    let is_given = |(name, value): (&String, &Value)| {
        (name == files::PATH || is_code(name))
            && value.as_str().is_some_and(|text| has_word(&question, text))
    };
    files::is_built_in_call(action)
        && !changes.is_empty()
        && changes.iter().all(|change| change.failed && !files::is_built_in_call(&change.action))
        && files::named_in(situation, &question).is_empty()
        && !action.arguments.iter().any(is_given)
}

/// Whether a request of one clause has had its change, so that a call of this tool would be one too many.
pub fn is_spent(situation: &Situation<'_>, tool: &str) -> bool {
    /// What such a change has made, a draft for one, may only be a step towards the order.
    static PREPARING: Pattern = pattern!(r"\b(create|draft|new|open|stop|unlock)\b");
    /// These take two changes, or agree to as many as the model has offered.
    static TWOFOLD: Pattern =
        pattern!(r"\b(move|swap|switch|replace|transfer|both|yes|ok(ay)?|sure|go ahead|do)\b");
    let question = situation.question();
    let changes = situation.changes();
    let has_more = clauses(&question).filter(|clause| !clause.trim().is_empty()).count() > 1;
    if changes.is_empty() || changes.iter().any(|change| change.failed) {
        return false;
    } else if situation.has_called(tool) {
        let ends_with_it = clauses(&question).last().is_some_and(|clause| has_word(clause, "it"));
        return is_for_one_best(&question) && (!has_more || ends_with_it);
    } else if has_more {
        return false;
    }
    let is_whole = |change: &&Fact| {
        let name = spelt_out(&change.action.name);
        !HALF.is_match(&name) && !PREPARING.is_match(&name)
    };
    changes.iter().all(is_whole) && !TWOFOLD.is_match(&question) && !mentions(situation, tool)
}

/// Whether a request is about one best item, and no other.
pub fn is_for_one_best(request: &str) -> bool {
    static SEVERAL: Pattern =
        pattern!(r"est\b.*\w[^s\W]s\b|\b(each|every\w*|all|both|except|but|apart|other)\b");
    SUPERLATIVE.find_iter(request).count() == 1
        && !SEVERAL.is_match(request)
        && !Known::of(request).has_numbers()
}

/// Whether the user says that they will do what this tool does, as in "I'll send it myself".
pub fn is_left_to_user(situation: &Situation<'_>, tool: &str) -> bool {
    static OWN_PART: Pattern =
        pattern!(r"\bI(?:'ll| will| can) (\w+) (?:it|them|that|this)\b[^.!?]*\bmyself\b");
    let name = spelt_out(tool);
    let question = situation.question();
    let Some(part) = OWN_PART.captures(&question) else { return false };
    let is_meant = |words: &str| {
        !words_of_name(words, tool).is_empty()
            || (SENDING.is_match(words) && SENDING.is_match(&name))
    };
    // In "draft an email", the email is no order to send one.
    let verbs =
        Vec::from_iter(openings(&question).filter_map(|opening| opening.split_whitespace().next()));
    is_meant(&part[1]) && !is_meant(&verbs.join(", "))
}

/// Whether a call takes back what a change of this turn has made, with no word of that from the user.
pub fn is_unasked_undoing(situation: &Situation<'_>, action: &Action) -> bool {
    static UNDOING: Pattern =
        pattern!(r"\b(cancel|delete|end|refund|remove|revoke|stop|undo|void)");
    let (looks, changes): (Vec<_>, Vec<_>) =
        situation.facts().into_iter().partition(|fact| fact.is_harmless);
    let is_only_made = |text: &String| {
        let is_given_by = |fact: &&Fact| {
            has_word(&fact.result, text) && !has_word(&fact.action.to_string(), text)
        };
        changes.iter().any(is_given_by)
            && !looks.iter().any(is_given_by)
            && !has_word(&situation.said(), text)
    };
    UNDOING.is_match(&spelt_out(&action.name))
        && !UNDOING.is_match(&situation.question())
        && action.arguments.values().map(as_text).any(|text| is_only_made(&text))
}
