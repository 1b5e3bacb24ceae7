//! What else the words of a query may be called.

use super::words::{Term, entries, keywords, terms};
use std::collections::HashMap;
use std::sync::LazyLock;

/// The most words in a phrase of the thesaurus.
const LONGEST_PHRASE: usize = 3;

/// The stems of a word or a phrase.
type Phrase = Vec<String>;

/// Another way to say a word or a phrase.
#[derive(Clone)]
pub struct Synonym {
    text: &'static str,
    /// Its stems, without stop words.
    pub stems: Phrase,
}

static SYNONYMS: LazyLock<HashMap<Phrase, Vec<Synonym>>> = LazyLock::new(|| {
    let mut synonyms = HashMap::<Phrase, Vec<Synonym>>::new();
    for line in entries(include_str!("thesaurus.txt")) {
        let (asked, found) = line.split_once('>').unwrap_or((line, line));
        let found: Vec<Synonym> = found
            .split(',')
            .map(|text| Synonym { text: text.trim(), stems: keywords(&terms(text)) })
            .collect();
        for phrase in asked.split(',').map(terms) {
            let own = keywords(&phrase);
            let others = found.iter().filter(|other| other.stems != own && !other.stems.is_empty());
            synonyms.entry(all_stems(&phrase)).or_default().extend(others.cloned());
        }
    }
    synonyms
});

/// A word or a phrase of a query.
pub struct Concept {
    /// Its own words, with abbreviations in full.
    text: String,
    /// Its own stems, without stop words.
    pub stems: Phrase,
    pub synonyms: &'static [Synonym],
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
        let words: Vec<&str> = rest[..length].iter().map(|term| term.word.as_str()).collect();
        concepts.push(Concept {
            text: words.join(" "),
            stems: keywords(&rest[..length]),
            synonyms,
        });
        rest = &rest[length..];
    }
    concepts
}

/// The query said in `count` other ways: with each concept's first synonym, then with its second,
/// and so on. There are none if the thesaurus knows no word of the query.
pub fn rewordings(query: &str, count: usize) -> Vec<String> {
    let concepts = concepts(query);
    if concepts.iter().all(|concept| concept.synonyms.is_empty()) {
        return Vec::new();
    }
    let rewording = |turn: usize| {
        let words = concepts.iter().map(|concept| match concept.synonyms {
            [] => concept.text.as_str(),
            synonyms => synonyms[turn % synonyms.len()].text,
        });
        words.collect::<Vec<_>>().join(" ")
    };
    (0..count).map(rewording).collect()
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

    #[test]
    fn a_rewording_replaces_only_what_the_thesaurus_knows() {
        assert_eq!(
            rewordings("Get rid of the zebra's bookmark, please", 2),
            ["delete the zebra s star please", "remove the zebra s favorite please"]
        );
        assert_eq!(rewordings("zebra colour", 2), ["zebra color", "zebra color"]);
        assert!(rewordings("the zebra", 2).is_empty());
    }
}
