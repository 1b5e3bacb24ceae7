//! What the user's words say about the kind of change to a file.

use crate::guide::conditions;
use crate::guide::grounding::has_word;
use crate::guide::pattern::{Pattern, pattern};

static ADDING: Pattern = pattern!(r"\b(add|append|prepend|insert)\b");
static ALTERING: Pattern =
    pattern!(r"\b(change|set|update|fix|correct|rename|replace|mark|tick|move|sort|swap)\b");
static REMOVING: Pattern = pattern!(
    r"(?x) \b (remove|delete|drop|clear|erase|strip|cut|dedupe|deduplicate|shorten|merge|get\ rid\ of|keep\ only|only\ keep) \b
         | \b (take|cross|strike|leave) \b .* \b (out|off) \b"
);
static CLAUSE_START: Pattern = pattern!(r"[.,;:!?]\s+|\n|\b(and|then|also|but|please|you)\s+");

pub fn speaks_of_editing(request: &str) -> bool {
    [&ADDING, &ALTERING, &REMOVING].iter().any(|verbs| verbs.is_match(request))
}

pub fn speaks_of_removing(request: &str) -> bool {
    REMOVING.is_match(request)
}

/// Only a clause's first word is taken for another verb, since "Mark" or "tea set" may be added.
pub fn only_adds(request: &str) -> bool {
    let does_more = |clause: &str| {
        let mut verbs = [&ALTERING, &REMOVING].into_iter().filter_map(|verbs| verbs.find(clause));
        verbs.any(|verb| verb.start() == 0)
    };
    ADDING.is_match(request)
        && !request.contains("instead")
        && !CLAUSE_START.split(request).any(does_more)
}

/// Whether the change may be meant for any number of lines.
pub fn is_sweeping(request: &str) -> bool {
    static SWEEPING: Pattern = pattern!(r"\b(rename|replace|sort|throughout|everywhere)\b");
    SWEEPING.is_match(request) || conditions::selects(request)
}

/// Whether the old text is to go altogether.
pub fn overwrites(request: &str) -> bool {
    static OVERWRITING: Pattern =
        pattern!(r"\boverwrite\b|\breplace (the |its )?(whole|entire|contents?|everything)\b");
    OVERWRITING.is_match(request)
}

pub fn has_one_part(request: &str) -> bool {
    static JOINT: Pattern = pattern!(r"\b(and|then)\b");
    !JOINT.is_match(request)
}

/// Whether the file itself is the object of a verb such as "rename", and not something in it.
pub fn handles_whole(request: &str, path: &str) -> bool {
    let request = request.replace("the file ", "").replace("./", "");
    let mut verbs = ["rename", "move", "copy", "delete", "remove"].iter();
    verbs.any(|verb| has_word(&request, &format!("{verb} {path}")))
}

/// The words that look like a file's name, and stand where a new file's would.
pub fn destinations(request: &str) -> impl Iterator<Item = &str> {
    static NAME: Pattern = pattern!(
        r"\b(?:to|into|in|as|called|named|create|make|file) (?:\./)?([\w/-]+\.[a-z]{1,4})\b"
    );
    NAME.captures_iter(request).filter_map(|name| Some(name.get(1)?.as_str()))
}

/// The name of the file whose text is to be changed, whether or not there is one.
pub fn place_of_change(request: &str) -> Option<&str> {
    static PLACE: Pattern = pattern!(
        r"\b(?<word>in|to|from|edit|fix|update) (?:the file )?(?:\./)?(?<name>[\w/-]+\.[a-z]{1,4})\b"
    );
    static DOMAIN: Pattern = pattern!(r"\.(com|org|net|io|dev|co)\z");
    let is_place = |found: &regex::Captures<'_>| match &found["word"].to_lowercase()[..] {
        "to" => only_adds(request),
        "from" => speaks_of_removing(request),
        _ => speaks_of_editing(request),
    };
    let mut names =
        PLACE.captures_iter(request).filter(is_place).filter_map(|found| found.name("name"));
    names.find(|name| !DOMAIN.is_match(name.as_str())).map(|name| name.as_str())
}

/// Whether the file is only what another one is made from.
pub fn is_source(request: &str, path: &str) -> bool {
    let (own, others): (Vec<_>, Vec<_>) = destinations(request).partition(|name| *name == path);
    let is_drawn_on = has_word(request, &format!("from {path}")) || has_word(request, "new file");
    let is_left_whole = !speaks_of_removing(request) && !ALTERING.is_match(request);
    is_drawn_on && is_left_whole && own.is_empty() && !others.is_empty()
}

/// Whether the order is to find something out, which the model takes for one to write it down.
pub fn only_inquires(request: &str) -> bool {
    static INQUIRING: Pattern = pattern!(
        r"\A\s*(please |(can|could) you )?(add up|sum|total|calculate|work out|count|read|find|summari[sz]e)\b"
    );
    static SAVING: Pattern = pattern!(r"\b(into|save|write|put)\b|[.!?]\s+\w");
    INQUIRING.is_match(request) && has_one_part(request) && !SAVING.is_match(request)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_only_drawn_on_is_a_source() {
        let cases = [
            ("From a.csv, make a new file b.txt with the names.", true),
            ("Add the total from a.csv to b.txt.", true),
            ("Add the total from b.txt to a.csv.", false),
            ("Move the old rows from a.csv to b.csv.", false),
            ("Take Bo out from a.csv.", false),
        ];
        for (request, expected) in cases {
            assert_eq!(is_source(request, "a.csv"), expected, "{request}");
        }
    }

    #[test]
    fn only_another_verb_makes_an_addition_something_more() {
        let cases = [
            ("Add Mark to the file.", true),
            ("In the file add cutlery and a tea set.", true),
            ("Add figs, and mark dates as bought.", false),
            ("Take dates off and add figs.", false),
            ("Add figs instead of dates.", false),
        ];
        for (request, is_addition) in cases {
            assert_eq!(only_adds(request), is_addition, "{request}");
        }
    }
}
