//! What an answer says of the model's own deeds. A small model reports as done what it only meant to do.

use super::grounding::spelt_out;
use super::pattern::{Pattern, pattern};
use super::situation::Situation;
use yoke_model::Request;

static SENTENCE: Pattern = pattern!(r"(?:[^.!?\n]|\.\S)+[.!?]*");

/// Whether a sentence says, with no reservation, that the model has done what a tool does.
fn is_of_a_change(situation: &Situation<'_>, sentence: &str) -> bool {
    static DEED: Pattern = pattern!(
        r"\A\s*(?:(?:However|So|Therefore),? )?(?:I have |I've |I )?(?:now |also |successfully )?(\w+)"
    );
    static RESERVATION: Pattern = pattern!(r"\?|\b(not?|cannot|unable|already)\b|n't");
    static OWN_DEED: Pattern = pattern!(
        r"\bI(?: have|'ve) (?:now |also |successfully )?(\w+ed|given|made|put|sent|set|paid|bought|taken)\b"
    );
    static LOOKING: Pattern = pattern!(
        r"\A(attempt|calculat|check|compar|draft|identifi|list|look|retriev|search|sort|tri)"
    );
    let Some(deed) = DEED.captures(sentence).filter(|_| !RESERVATION.is_match(sentence)) else {
        return false;
    };
    let deed = deed[1].to_lowercase();
    let is_named = |word: &str| {
        let root = word.trim_end_matches('e');
        deed.starts_with(root) && (deed.ends_with("ed") || deed.ends_with("ing"))
    };
    let is_own_deed = OWN_DEED.captures(sentence).is_some_and(|own| !LOOKING.is_match(&own[1]));
    let mut changing = situation.changing_tools();
    is_own_deed || changing.any(|tool| spelt_out(&tool.name).split(' ').any(is_named))
}

/// The text before its first sentence that reports a change, or promises one with no condition.
pub fn before_any<'a>(situation: &Situation<'_>, text: &'a str) -> &'a str {
    static PROMISE: Pattern = pattern!(r"\bI( will|'ll| am going to|'m going to) ");
    static PROVISO: Pattern = pattern!(r"\b(if|once|when|then|not|need)\b");
    let is_claim = |sentence: &regex::Match<'_>| {
        let sentence = sentence.as_str();
        is_of_a_change(situation, sentence)
            || (PROMISE.is_match(sentence) && !PROVISO.is_match(sentence))
    };
    SENTENCE.find_iter(text).find(is_claim).map_or(text, |claim| text[..claim.start()].trim_end())
}

/// Where an answer announces a call, or says that it cannot do what a tool may.
pub fn announcement(answer: &str, request: &Request) -> Option<usize> {
    static PHRASES: Pattern = pattern!(
        r"\b(I will|I'll|I need to (check|look|find)|let me (check|look|find|search|get|try)|I am going to|I'm going to|as an AI|I (don't|do not) have (access|real|the (cap)?ability)|I (can't|cannot|am unable to|am not able to) (access|browse|provide))\b"
    );
    let mention = || request.tools.iter().find_map(|tool| answer.find(&format!("{}(", tool.name)));
    PHRASES.find(answer).map(|phrase| phrase.start()).or_else(mention)
}
