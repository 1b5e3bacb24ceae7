//! What an answer says of the model's own deeds. A small model reports as done what it only meant to do.

use super::conditions::is_conditional;
use super::grounding::{Known, content_words, has_same_prefix, has_word, is_identifier, spelt_out};
use super::pattern::{Pattern, pattern};
use super::situation::{Situation, facts_in};
use super::{orders, picks, records};
use yoke_model::Request;
use yoke_transcript::ToolSpec;

static LOOKING: Pattern =
    pattern!(r"\A(attempt|calculat|check|compar|draft|identifi|list|look|retriev|search|sort|tri)");
static RESERVATION: Pattern = pattern!(r"\?|\b(not?|cannot|unable|already)\b|n't");
static SENTENCE: Pattern = pattern!(r"(?:[^.!?\n]|\.\S)+[.!?]*");

/// Whether a sentence says, with no reservation, that the model has done what a tool does.
fn is_of_a_change(situation: &Situation<'_>, sentence: &str) -> bool {
    static DEED: Pattern = pattern!(
        r"\A\s*(?:(?:However|So|Therefore),? )?(?:I have |I've |I am |I'm |I )?(?:now |also |successfully )?(\w+)"
    );
    static OWN_DEED: Pattern = pattern!(
        r"\bI(?: have|'ve) (?:now |also |just |successfully )?(\w+ed|given|made|put|sent|set|paid|bought|taken)\b"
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
    let mut changing = situation.all_changing_tools();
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

/// Whether a text reports or promises a change, or starts by telling of one in the passive. Later in an
/// answer, or under a condition, that may be what someone else has done.
pub fn opens_with_one(situation: &Situation<'_>, text: &str) -> bool {
    static PASSIVE: Pattern = pattern!(
        r"\b(has|have) (now )?been (successfully )?(\w+ed|given|made|put|sent|set|paid|bought)\b|\b(is|are) now\b"
    );
    let first = SENTENCE.find(text).map_or("", |sentence| sentence.as_str());
    before_any(situation, text) != text
        || (PASSIVE.is_match(first)
            && !RESERVATION.is_match(text)
            && !is_conditional(&situation.question()))
}

/// Where an answer announces a call, or says that it cannot do what a tool may.
pub fn announcement(answer: &str, request: &Request) -> Option<usize> {
    static PHRASES: Pattern = pattern!(
        r"\b(I will|I'll|I need to (check|look|find)|let( me|'s| us) (check|look|find|search|get|try)|I can (check|look)|I am going to|I'm going to|as an AI|I (don't|do not) have (access|real|the (cap)?ability)|I (can't|cannot|am unable to|am not able to) (access|browse|provide))\b"
    );
    let mention = || request.tools.iter().find_map(|tool| answer.find(&format!("{}(", tool.name)));
    // "If you like, I'll book it" is an offer, and waits for the user's word.
    static OFFER: Pattern = pattern!(r"\bif you\b[^.!?]*\z");
    let mut places = PHRASES.find_iter(answer).map(|phrase| phrase.start());
    places.find(|&place| !OFFER.is_match(&answer[..place])).or_else(mention)
}

/// A changing tool that has never been called, though the answer reports its work beside another deed.
/// One deed alone is the real change, whatever it is called.
pub fn unmade<'a>(situation: &Situation<'a>, answer: &str) -> Option<&'a ToolSpec> {
    if !situation.has_changed() {
        return None;
    }
    let deeds = deeds_in(answer);
    if deeds.len() < 2 {
        return None;
    }
    let (called, uncalled): (Vec<_>, Vec<_>) = situation
        .all_changing_tools()
        .partition(|tool| facts_in(&situation.entries).any(|fact| fact.action.name == tool.name));
    let done = called.iter().flat_map(|tool| orders::own_words(situation, tool)).collect();
    let others = deeds.iter().filter(|deed| content_words(deed.clause).is_disjoint(&done));
    let others = Vec::from_iter(others);
    // A result may tell of more than its tool's name does, such as a refund on cancelling.
    let results: String =
        situation.changes().iter().map(|change| change.result.to_lowercase() + "\n").collect();
    let is_reported =
        |word: &String| !results.contains(word) && others.iter().any(|deed| deed.is_named_by(word));
    uncalled.into_iter().find(|tool| orders::own_words(situation, tool).iter().any(is_reported))
}

/// A changing tool whose work the answer reports, though no change has ever been tried.
pub fn imagined<'a>(situation: &Situation<'a>, answer: &str) -> Option<&'a ToolSpec> {
    if facts_in(&situation.entries).any(|fact| !fact.is_harmless) {
        return None;
    }
    let mut deeds = deeds_in(answer);
    // In "I found it, cancelled in May", that is only its state.
    deeds.retain(|deed| has_word(deed.clause, "I"));
    let is_reported = |word: &String| deeds.iter().any(|deed| deed.is_named_by(word));
    situation
        .all_changing_tools()
        .find(|tool| orders::own_words(situation, tool).iter().any(is_reported))
}

/// An item that the answer reports a change of, beside one of its list that was really changed.
pub fn unchanged_item(situation: &Situation<'_>, answer: &str) -> Option<String> {
    /// With one of these, an item may be mentioned as what was there before, or as what was left.
    static CONTRAST: Pattern =
        pattern!(r"\b(from|instead|than|replac\w+|was|were|but|while|left out|kept|except|to)\b");
    let change = situation.changes().into_iter().rfind(|change| !change.failed)?;
    let changes = facts_in(&situation.entries).filter(|fact| !fact.is_harmless);
    let done: String = changes.map(|fact| format!("{} {}\n", fact.action, fact.result)).collect();
    let sentences = SENTENCE.find_iter(answer).map(|sentence| sentence.as_str());
    let mut reports = sentences.filter(|text| {
        has_word(text, "I") && !RESERVATION.is_match(text) && !CONTRAST.is_match(text)
    });
    let mut ids = picks::items(situation, &change.action);
    ids.retain(|(name, _)| is_identifier(name, ""));
    reports.find_map(|report| {
        ids.iter().filter(|(_, id)| has_word(report, id)).find_map(|(_, id)| {
            let peers = records::peers_of(situation, id);
            let own = peers.iter().find(|record| record.has(id))?;
            let mut others = peers.iter().filter_map(|other| own.counterpart_in(other, id));
            others.find(|id| id.len() > 2 && has_word(report, id) && !has_word(&done, id))
        })
    })
}

/// An id in an answer that nobody has given, though it is written like those in the results.
pub fn invented_id<'a>(situation: &Situation<'_>, answer: &'a str) -> Option<&'a str> {
    static ID: Pattern = pattern!(r"\b[a-z]{1,6}[-_]?\d{2,}\b");
    let found = situation.found();
    let known = Known::of(&format!("{}{found}", situation.said()));
    let is_invented = |id: &&str| {
        !known.has_identifier(id)
            && ID.find_iter(&found).any(|real| has_same_prefix(real.as_str(), id))
    };
    ID.find_iter(answer).map(|id| id.as_str()).find(is_invented)
}

/// A clause in which the model says that it has changed something.
struct Deed<'a> {
    clause: &'a str,
    verb: &'a str,
    /// What it has made, as in "sent a payment reminder". This may be empty.
    thing: &'a str,
}

impl Deed<'_> {
    fn is_named_by(&self, word: &str) -> bool {
        is_past_of(word, self.verb) || content_words(self.thing).contains(word)
    }
}

fn deeds_in(answer: &str) -> Vec<Deed<'_>> {
    static OPENING: Pattern = pattern!(
        r"\A\s*(?:I(?: have|'ve)? )?(?:now |successfully )?(\w+ed|given|made|put|sent|set|paid|bought)\b((?: an? \w+(?: \w+)?)?)"
    );
    let sentences = SENTENCE.find_iter(answer).map(|sentence| sentence.as_str());
    let own = sentences.filter(|text| has_word(text, "I") && !RESERVATION.is_match(text));
    let deed = |clause| {
        let (_, [verb, thing]) = OPENING.captures(clause)?.extract();
        (!LOOKING.is_match(verb)).then_some(Deed { clause, verb, thing })
    };
    own.flat_map(orders::clauses).filter_map(deed).collect()
}

/// Whether a regular past form, such as "cancelled" or "notified", is of this verb.
fn is_past_of(verb: &str, past: &str) -> bool {
    let past = past.to_lowercase();
    let ending = past.strip_prefix(verb.trim_end_matches(['e', 'y']));
    ending.is_some_and(|ending| ending.ends_with("ed") && ending.len() <= "ied".len())
}
