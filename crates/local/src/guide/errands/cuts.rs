//! Where a message may be cut: between the items of a list, between sentences, or at an "and".

use crate::guide::pattern::{Pattern, pattern};
use std::ops::Range;

/// A part with fewer words than this is a greeting, or the rest of an enumeration.
const LEAST_WORDS: usize = 3;

static ITEM: Pattern = pattern!(r"\A\s*(?:[-*•]|\d[.)])\s+(\S.*)");
static JOINT: Pattern = pattern!(
    r"(?x) (?: [.!?] (?<gap> \s+ (?: (?: oh | and | also | then | plus ) ,? \s+ )* ) )
         | (?<link> (?: ; | ,?\ (?:oh\ )?and | ,\ (?:then|also|plus) ) \s+ (?: (?: then | also ) \s+ )? | \s*\n\s* )"
);
/// After "and", such a start belongs to the verb before it, as in "and the hall to 18".
static OBJECT: Pattern = pattern!(r"\A(\d|(the|an?|my|our|his|her|their|its|some)\b)");
/// A part that starts so goes on about the one before it, which may be no more than background.
static PRONOUN: Pattern = pattern!(r"\A(he|she|they|it|his|her|their|its)\b");
static QUOTATION: Pattern = pattern!(r#""[^"]*"|“[^”]*”|`[^`]*`|\([^)]*\)"#);

/// A message with one item on each of several lines.
pub struct List<'a> {
    heading: String,
    pub items: Vec<&'a str>,
    ending: String,
}

impl<'a> List<'a> {
    pub fn in_text(text: &'a str) -> Option<Self> {
        let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
        let first = lines.iter().position(|line| ITEM.is_match(line))?;
        let last = lines.iter().rposition(|line| ITEM.is_match(line))?;
        let item = |line: &&'a str| Some(ITEM.captures(line)?.get(1)?.as_str().trim_end());
        let items: Vec<_> = lines[first..=last].iter().map(item).collect::<Option<_>>()?;
        let (heading, ending) = (lines[..first].join("\n"), lines[last + 1..].join("\n"));
        (items.len() > 1).then_some(Self { heading, items, ending })
    }

    /// Each item with the text around the list, which may say what to do with it.
    pub fn errands(&self) -> Vec<String> {
        let framed = |item: &&str| format!("{}\n{item}\n{}", self.heading, self.ending);
        self.items.iter().map(|item| framed(item).trim().into()).collect()
    }
}

/// The joints of a message in running text. What they span belongs to neither side.
pub fn places(message: &str) -> Vec<Range<usize>> {
    joints(&JOINT, message)
}

/// The same with each bare comma, as in "lock the door, dim the lamp, and feed the cat".
pub fn places_with_commas(message: &str) -> Vec<Range<usize>> {
    static COMMA: Pattern = pattern!(r"(?<link>,\s+)");
    let mut places = places(message);
    let mut commas = joints(&COMMA, message);
    commas.retain(|comma| {
        places.iter().all(|place| place.end <= comma.start || comma.end <= place.start)
    });
    places.extend(commas);
    places.sort_by_key(|place| place.start);
    places
}

fn joints(pattern: &Pattern, message: &str) -> Vec<Range<usize>> {
    let quotations = Vec::from_iter(QUOTATION.find_iter(message).map(|found| found.range()));
    let has_words = |text: &str| text.split_whitespace().count() >= LEAST_WORDS;
    let mut places = Vec::new();
    for found in pattern.captures_iter(message) {
        let Some(joint) = found.name("gap").or(found.name("link")) else { continue };
        let (before, after) = (&message[..joint.start()], &message[joint.end()..]);
        let goes_on =
            PRONOUN.is_match(after) || (found.name("link").is_some() && OBJECT.is_match(after));
        let is_quoted = quotations.iter().any(|quotation| quotation.contains(&joint.start()));
        if has_words(before) && has_words(after) && !goes_on && !is_quoted {
            places.push(joint.range());
        }
    }
    places
}

/// A text up to the end of its first word, with any punctuation before that.
pub fn first_word(text: &str) -> &str {
    static WORD: Pattern = pattern!(r"\A\W*\w+");
    WORD.find(text).map_or(text, |word| word.as_str())
}
