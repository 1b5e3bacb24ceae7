//! What else the words of a query may be called.

use super::words::{Term, entries, keywords, terms};
use std::collections::HashMap;
use std::sync::LazyLock;

/// The most words in a phrase of the thesaurus.
const LONGEST_PHRASE: usize = 3;

/// The stems of a word or a phrase.
type Phrase = Vec<String>;

static SYNONYMS: LazyLock<HashMap<Phrase, Vec<Phrase>>> = LazyLock::new(|| {
    let mut synonyms = HashMap::<Phrase, Vec<Phrase>>::new();
    for line in entries(include_str!("thesaurus.txt")) {
        let (asked, found) = line.split_once('>').unwrap_or((line, line));
        let found: Vec<Phrase> = found.split(',').map(|text| keywords(&terms(text))).collect();
        for phrase in asked.split(',').map(terms) {
            let own = keywords(&phrase);
            let others = found.iter().filter(|other| **other != own && !other.is_empty());
            synonyms.entry(all_stems(&phrase)).or_default().extend(others.cloned());
        }
    }
    synonyms
});

/// A word or a phrase of a query.
pub struct Concept {
    /// Its own stems, without stop words.
    pub stems: Phrase,
    pub synonyms: &'static [Phrase],
}

/// Divides a query into concepts. The longest phrase wins, so "look up" is not read as "look".
pub fn concepts(query: &str) -> Vec<Concept> {
    let terms = terms(query);
    let mut rest = &terms[..];
    let mut concepts = Vec::new();
    while !rest.is_empty() {
        let known = (1..=LONGEST_PHRASE.min(rest.len()))
            .rev()
            .find_map(|length| Some((length, &SYNONYMS.get(&all_stems(&rest[..length]))?[..])));
        let (length, synonyms) = known.unwrap_or((1, &[]));
        concepts.push(Concept { stems: keywords(&rest[..length]), synonyms });
        rest = &rest[length..];
    }
    concepts
}

fn all_stems(terms: &[Term]) -> Phrase {
    terms.iter().map(|term| term.stem.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_can_be_matched() {
        for (phrase, synonyms) in SYNONYMS.iter() {
            assert!((1..=LONGEST_PHRASE).contains(&phrase.len()), "{phrase:?}");
            assert!(!synonyms.is_empty(), "{phrase:?}");
        }
    }
}
