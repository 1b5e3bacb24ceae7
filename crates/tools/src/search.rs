//! Finding tools by BM25 over their names, descriptions and parameters.

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};
use yoke_transcript::ToolSpec;
use yoke_transcript::support::clip;

/// A word of a tool's name counts as this many of its description.
const NAME_WEIGHT: usize = 3;
const MAX_QUERY_CHARACTERS: usize = 2000;
const STOP_WORDS: [&str; 44] = [
    "a", "about", "an", "and", "any", "are", "as", "at", "be", "by", "can", "could", "do", "does",
    "for", "from", "has", "have", "how", "i", "if", "in", "is", "it", "its", "mcp", "me", "my",
    "of", "on", "or", "please", "that", "the", "this", "to", "was", "what", "which", "will",
    "with", "would", "you", "your",
];

struct Words(Stemmer);

impl Tokenizer for Words {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let words = split(text).into_iter().filter(|word| !STOP_WORDS.contains(&word.as_str()));
        words.map(|word| self.0.stem(&word).into()).collect()
    }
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
    embedder: Embedder<u32, Words>,
    scorer: Scorer<usize, u32>,
    names: Vec<String>,
}

impl Index {
    /// Indexes the tools, which results then name by their places.
    pub fn new<'a>(tools: impl IntoIterator<Item = &'a ToolSpec>) -> Self {
        let (names, documents): (Vec<_>, Vec<_>) =
            tools.into_iter().map(|tool| (tool.name.clone(), document(tool))).unzip();
        let corpus: Vec<&str> = documents.iter().map(String::as_str).collect();
        let words = Words(Stemmer::create(Algorithm::English));
        let embedder = EmbedderBuilder::with_tokenizer_and_fit_to_corpus(words, &corpus).build();
        let mut scorer = Scorer::new();
        for (place, document) in corpus.iter().enumerate() {
            scorer.upsert(&place, embedder.embed(document));
        }
        Self { embedder, scorer, names }
    }

    /// The places of the best matches, best first. A tool's exact name always finds it.
    pub fn search(&self, query: &str, count: usize) -> Vec<usize> {
        let mut matches =
            self.scorer.matches(&self.embedder.embed(&clip(query, MAX_QUERY_CHARACTERS)));
        // Ties keep the tools' own order, so that the same query always gives the same list.
        matches.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        let exact = self.names.iter().position(|name| name == query.trim());
        let ranked =
            matches.into_iter().map(|found| found.id).filter(|&place| Some(place) != exact);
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
