//! Finding tools by BM25 over their names, descriptions and parameters.

use rust_stemmers::{Algorithm, Stemmer};
use std::collections::HashMap;
use yoke_text::clip;
use yoke_transcript::ToolSpec;

/// A word of a tool's name counts as this many of its description.
const NAME_WEIGHT: usize = 3;
/// BM25's usual `k1` and `b`: how soon repeats stop counting, and how much length dilutes a word.
const SATURATION: f32 = 1.2;
const DILUTION: f32 = 0.75;
const MAX_QUERY_CHARACTERS: usize = 2000;
const STOP_WORDS: [&str; 44] = [
    "a", "about", "an", "and", "any", "are", "as", "at", "be", "by", "can", "could", "do", "does",
    "for", "from", "has", "have", "how", "i", "if", "in", "is", "it", "its", "mcp", "me", "my",
    "of", "on", "or", "please", "that", "the", "this", "to", "was", "what", "which", "will",
    "with", "would", "you", "your",
];

fn stem(word: &str) -> Option<String> {
    (!STOP_WORDS.contains(&word)).then(|| Stemmer::create(Algorithm::English).stem(word).into())
}

/// Words in lower case. `getHTTPStatus` is three, and `GitHub` is itself besides its two parts.
fn split(text: &str) -> Vec<String> {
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

fn document(tool: &ToolSpec) -> String {
    let mut text = format!("{} ", tool.name).repeat(NAME_WEIGHT) + &clip(&tool.description, 2000);
    for (name, schema) in tool.parameters() {
        let choices = schema["enum"].as_array().into_iter().flatten().take(20);
        for word in [&schema["description"]]
            .into_iter()
            .chain(choices)
            .filter_map(|word| word.as_str())
            .chain([&**name])
        {
            text.extend([" ", &clip(word, 300)]);
        }
    }
    text
}

/// An index of tools.
pub struct Index {
    /// For each stem, the place of a tool as often as the tool has it, in order.
    postings: HashMap<String, Vec<usize>>,
    /// Each tool's count of words over the mean.
    lengths: Vec<f32>,
    names: Vec<String>,
}

impl Index {
    /// Indexes the tools, which results then name by their places.
    pub fn new<'a>(tools: impl IntoIterator<Item = &'a ToolSpec>) -> Self {
        let (mut names, mut by_word) = (Vec::new(), HashMap::<String, Vec<usize>>::new());
        for (place, tool) in tools.into_iter().enumerate() {
            names.push(tool.name.clone());
            for word in split(&document(tool)) {
                by_word.entry(word).or_default().push(place);
            }
        }
        let mut postings = HashMap::<String, Vec<usize>>::new();
        let mut counts = vec![0_usize; names.len()];
        for (word, places) in by_word {
            let Some(word) = stem(&word) else { continue };
            places.iter().for_each(|&place| counts[place] += 1);
            postings.entry(word).or_default().extend(places);
        }
        postings.values_mut().for_each(|places| places.sort_unstable());
        let mean = counts.iter().sum::<usize>().max(1) as f32 / names.len().max(1) as f32;
        let lengths = counts.into_iter().map(|count| count as f32 / mean).collect();
        Self { postings, lengths, names }
    }

    fn scores(&self, query: &str) -> Vec<f32> {
        let mut scores = vec![0.0; self.names.len()];
        for places in split(query).iter().filter_map(|word| self.postings.get(&stem(word)?)) {
            let tools = places.chunk_by(|a, b| a == b);
            let (having, all) = (tools.clone().count() as f32, self.names.len() as f32);
            let rarity = ((all + 1.0) / (having + 0.5)).ln();
            for repeats in tools {
                let (place, count) = (repeats[0], repeats.len() as f32);
                let damping = SATURATION * (1.0 - DILUTION + DILUTION * self.lengths[place]);
                scores[place] += rarity * count / (count + damping);
            }
        }
        scores
    }

    /// The places of the best matches, best first. A tool's exact name always finds it.
    pub fn search(&self, query: &str, count: usize) -> Vec<usize> {
        let scores = self.scores(&clip(query, MAX_QUERY_CHARACTERS));
        let exact = self.names.iter().position(|name| name == query.trim());
        let mut ranked: Vec<usize> = (0..scores.len())
            .filter(|&place| scores[place] > 0.0 && Some(place) != exact)
            .collect();
        // Ties keep the tools' own order, so that the same query always gives the same list.
        ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        exact.into_iter().chain(ranked).take(count).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn names_are_split_in_every_style() {
        assert_eq!(split("list_pull-requests.v2"), ["list", "pull", "requests", "v2"]);
        assert_eq!(split("getHTTPStatus"), ["get", "http", "status", "gethttpstatus"]);
        assert_eq!(split("PRs"), ["prs"]);
    }

    #[test]
    fn names_descriptions_and_parameters_are_all_searched() {
        let tools = [
            ToolSpec::new("mcp__hub__listPullRequests", "", json!({})),
            ToolSpec::new("b", "Converts temperatures", json!({})),
            ToolSpec::new(
                "c",
                "",
                json!({"properties": {"zip_code": {"description": "Postal area"}}}),
            ),
        ];
        let index = Index::new(&tools);
        let found = ["pull request", "temperature", "zip", "postal", "c", "the"]
            .map(|query| index.search(query, 5));
        assert_eq!(found, [vec![0], vec![1], vec![2], vec![2], vec![2], vec![]]);
        assert!(Index::new([]).search("x", 5).is_empty());
    }
}
