//! From text to the terms that are compared.

use rust_stemmers::{Algorithm, Stemmer};
use std::collections::HashMap;
use std::sync::LazyLock;

const STOP_WORDS: [&str; 44] = [
    "a", "about", "an", "and", "any", "are", "as", "at", "be", "by", "can", "could", "do", "does",
    "for", "from", "has", "have", "how", "i", "if", "in", "is", "it", "its", "mcp", "me", "my",
    "of", "on", "or", "please", "that", "the", "this", "to", "was", "what", "which", "will",
    "with", "would", "you", "your",
];

static ABBREVIATIONS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    entries(include_str!("abbreviations.txt")).filter_map(|line| line.split_once(' ')).collect()
});

/// A word, reduced so that its other forms are equal to it.
#[derive(Clone)]
pub struct Term {
    pub word: String,
    pub stem: String,
    /// A stop word matches nothing alone, but may be part of a phrase such as "get rid of".
    pub is_stop_word: bool,
}

/// The lines of a data file, without comments and blank lines.
pub fn entries(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn terms(text: &str) -> Vec<Term> {
    split(text).iter().flat_map(|word| terms_of_word(word)).collect()
}

/// The term of a word from [`split`]. An abbreviation has those of the words that it stands for.
pub fn terms_of_word(word: &str) -> Vec<Term> {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let in_full = ABBREVIATIONS.get(word).or(ABBREVIATIONS.get(singular)).unwrap_or(&word);
    let stemmer = Stemmer::create(Algorithm::English);
    let term = |word: &str| Term {
        word: word.into(),
        stem: stemmer.stem(word).into(),
        is_stop_word: STOP_WORDS.contains(&word),
    };
    in_full.split(' ').map(term).collect()
}

/// The stems of the terms that are not stop words.
pub fn keywords(terms: &[Term]) -> Vec<String> {
    terms.iter().filter(|term| !term.is_stop_word).map(|term| term.stem.clone()).collect()
}

/// Words in lower case. `getHTTPStatus` is three, and `GitHub` is itself besides its two parts.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let letters: Vec<char> = run.chars().collect();
        let starts_word = |&place: &usize| {
            let (before, after) = (letters[place - 1], letters.get(place + 1));
            // Scripts that use no spaces are searched character by character.
            letters[place] >= '\u{2e80}'
                || (letters[place].is_uppercase()
                    && (before.is_lowercase()
                        || after.is_some_and(|next| next.is_lowercase() && *next != 's')))
        };
        let mut from = 0;
        for start in (1..letters.len()).filter(starts_word).chain([letters.len()]) {
            words.push(String::from_iter(&letters[from..start]).to_lowercase());
            words.extend((start == letters.len() && from > 0).then(|| run.to_lowercase()));
            from = start;
        }
    }
    words
}
