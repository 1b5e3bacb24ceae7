//! Scoring tools by the words that they share with a query: BM25F, with synonyms.

use super::thesaurus::{Concept, Synonym, concepts};
use super::words::{keywords, split, terms_of_word};
use std::collections::HashMap;
use yoke_text::clip;
use yoke_transcript::ToolSpec;

/// What a word counts in a tool's name, its description and its parameters.
const FIELD_WEIGHTS: [f32; 3] = [3.0, 1.0, 1.0];
/// BM25's `k1` and `b`: how soon repeats stop counting, and how much length dilutes a word.
const SATURATION: f32 = 1.5;
const DILUTION: f32 = 0.6;
/// What a synonym counts, where the query's own word counts 1.
const SYNONYM_WEIGHT: f32 = 0.7;
/// A tool gains this share if the query has every word of its name. That puts `create_issue`
/// ahead of `create_issue_link` when no link was asked for.
const WHOLE_NAME_BONUS: f32 = 0.6;

/// The stems of one tool's name, description and parameters, each by its number.
type Fields = [Vec<usize>; 3];

pub struct Keywords {
    /// Each stem's number, which is its place in `postings`.
    numbers: HashMap<String, usize>,
    /// For each stem, the tools that have it in order of place, with a strength from 0 to 1.
    postings: Vec<Vec<(usize, f32)>>,
    /// For each tool, the stems of its name, but for those in every name, such as a lone server's.
    names: Vec<Vec<usize>>,
}

impl Keywords {
    pub fn new(tools: &[&ToolSpec]) -> Self {
        let mut vocabulary = Vocabulary::default();
        let tools: Vec<Fields> =
            tools.iter().map(|tool| texts(tool).map(|text| vocabulary.number(&text))).collect();
        let is_in_every_name = |stem: &usize| tools.iter().all(|[name, ..]| name.contains(stem));
        let mut shared = tools.first().map(|[name, ..]| name.clone()).unwrap_or_default();
        shared.retain(is_in_every_name);
        let names = tools
            .iter()
            .map(|[name, ..]| name.iter().copied().filter(|stem| !shared.contains(stem)).collect())
            .collect();
        let postings = postings(&tools, vocabulary.stems.len());
        Self { numbers: vocabulary.stems, postings, names }
    }

    /// Each tool's score, which is 0 if nothing matches.
    pub fn scores(&self, query: &str) -> Vec<f32> {
        let concepts = concepts(query);
        let mut scores = vec![0.0; self.names.len()];
        for concept in &concepts {
            for (score, gain) in scores.iter_mut().zip(self.concept_scores(concept)) {
                *score += gain;
            }
        }
        let asked = self.weights_in_query(&concepts);
        for (score, name) in scores.iter_mut().zip(&self.names) {
            let covered: f32 = name.iter().map(|&stem| asked[stem]).sum();
            *score *= 1.0 + WHOLE_NAME_BONUS * covered / name.len().max(1) as f32;
        }
        scores
    }

    /// A tool scores by the concept's own words or by its best synonym, and never by their sum.
    /// Otherwise a description that says one thing in many ways would win.
    fn concept_scores(&self, concept: &Concept) -> Vec<f32> {
        let mut scores = vec![0.0; self.names.len()];
        let discount = self.discount(concept);
        for stem in &concept.stems {
            let rarity = discount * self.rarity(stem);
            for &(place, strength) in self.having(stem) {
                scores[place] += rarity * strength;
            }
        }
        // A rare synonym of a common word says no more about the request than that word does.
        let ceiling = match &concept.stems[..] {
            [] => f32::INFINITY,
            stems => discount * self.phrase_rarity(stems),
        };
        for Synonym { stems: synonym, .. } in concept.synonyms {
            let Some((first, others)) = synonym.split_first() else { continue };
            let weight = SYNONYM_WEIGHT * self.phrase_rarity(synonym).min(ceiling);
            for &(place, strength) in self.having(first) {
                let weakest =
                    others.iter().map(|stem| self.strength(stem, place)).fold(strength, f32::min);
                scores[place] = f32::max(scores[place], weight * weakest);
            }
        }
        scores
    }

    /// Lowers a word that is rare only because tools prefer a synonym. Few tools say "open", but
    /// a stray "open" in a description should not beat "create" in a name.
    fn discount(&self, concept: &Concept) -> f32 {
        let [stem] = &concept.stems[..] else { return 1.0 };
        let rarities = concept.synonyms.iter().map(|synonym| self.phrase_rarity(&synonym.stems));
        let own = self.rarity(stem);
        (rarities.fold(own, f32::min) / own).sqrt()
    }

    /// For each stem, how much the query asks for it.
    fn weights_in_query(&self, concepts: &[Concept]) -> Vec<f32> {
        let mut weights = vec![0.0; self.postings.len()];
        for concept in concepts {
            let own = concept.stems.iter().map(|stem| (stem, 1.0));
            let synonyms = concept.synonyms.iter().flat_map(|synonym| &synonym.stems);
            let synonyms = synonyms.map(|stem| (stem, SYNONYM_WEIGHT));
            for (stem, weight) in own.chain(synonyms) {
                if let Some(&number) = self.numbers.get(stem) {
                    weights[number] = f32::max(weights[number], weight);
                }
            }
        }
        weights
    }

    fn having(&self, stem: &str) -> &[(usize, f32)] {
        self.numbers.get(stem).map_or(&[], |&number| &self.postings[number])
    }

    fn strength(&self, stem: &str, place: usize) -> f32 {
        let having = self.having(stem);
        having.binary_search_by_key(&place, |&(place, _)| place).map_or(0.0, |at| having[at].1)
    }

    /// BM25's inverse document frequency.
    fn rarity(&self, stem: &str) -> f32 {
        ((self.names.len() as f32 + 1.0) / (self.having(stem).len() as f32 + 0.5)).ln()
    }

    fn phrase_rarity(&self, stems: &[String]) -> f32 {
        stems.iter().map(|stem| self.rarity(stem)).sum()
    }
}

/// Gives each stem a number.
#[derive(Default)]
struct Vocabulary {
    stems: HashMap<String, usize>,
    /// Stemming is slow and tools repeat their words, so each word is stemmed once.
    words: HashMap<String, Vec<usize>>,
}

impl Vocabulary {
    /// The numbers of the text's stems.
    fn number(&mut self, text: &str) -> Vec<usize> {
        let mut numbers = Vec::new();
        for word in split(text) {
            let known = self.words.entry(word).or_insert_with_key(|word| {
                let number = |stem| {
                    let next = self.stems.len();
                    *self.stems.entry(stem).or_insert(next)
                };
                keywords(&terms_of_word(word)).into_iter().map(number).collect()
            });
            numbers.extend_from_slice(known);
        }
        numbers
    }
}

/// A tool's name, description and parameters. The limits bound the work for a wordy server.
fn texts(tool: &ToolSpec) -> [String; 3] {
    let mut parameters = String::new();
    for (name, schema) in tool.parameters() {
        let description = schema["description"].as_str().unwrap_or_default();
        let choices = schema["enum"].as_array().into_iter().flatten().take(20);
        for text in [name, description].into_iter().chain(choices.filter_map(|it| it.as_str())) {
            parameters.extend([" ", &clip(text, 1000)]);
        }
    }
    [tool.name.clone(), clip(&tool.description, 2000).into(), parameters]
}

/// Each field is diluted by its own length, so that many parameters do not weaken a tool's name.
fn postings(tools: &[Fields], stems: usize) -> Vec<Vec<(usize, f32)>> {
    let mean_lengths: [f32; 3] = std::array::from_fn(|field| {
        let total: usize = tools.iter().map(|fields| fields[field].len()).sum();
        total.max(1) as f32 / tools.len().max(1) as f32
    });
    let mut postings = vec![Vec::new(); stems];
    for (place, fields) in tools.iter().enumerate() {
        for (field, stems) in fields.iter().enumerate() {
            let length = stems.len() as f32 / mean_lengths[field];
            let weight = FIELD_WEIGHTS[field] / (1.0 - DILUTION + DILUTION * length);
            for &stem in stems {
                match postings[stem].last_mut() {
                    Some((last, count)) if *last == place => *count += weight,
                    _ => postings[stem].push((place, weight)),
                }
            }
        }
    }
    for (_, count) in postings.iter_mut().flatten() {
        *count /= *count + SATURATION;
    }
    postings
}
