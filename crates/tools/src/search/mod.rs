//! Finding tools by the words of a request and, with an embedding model, by its meaning.

mod keywords;
mod meaning;
#[cfg(test)]
mod tests;
mod thesaurus;
mod words;

pub use meaning::Embed;

use keywords::Keywords;
use meaning::Meanings;
use yoke_text::clip;
use yoke_transcript::{Result, ToolSpec};

const MAX_QUERY_CHARACTERS: usize = 2000;
/// What the best match by words counts, where the best match by meaning counts 1.
const WORDS_WEIGHT: f32 = 0.5;

/// An index of tools.
pub struct Index {
    names: Vec<String>,
    keywords: Keywords,
    meanings: Meanings,
}

impl Index {
    /// Indexes the tools, which results then name by their places.
    pub fn new<'a>(tools: impl IntoIterator<Item = &'a ToolSpec>) -> Self {
        let tools: Vec<&ToolSpec> = tools.into_iter().collect();
        Self {
            names: tools.iter().map(|tool| tool.name.clone()).collect(),
            keywords: Keywords::new(&tools),
            meanings: Meanings::new(&tools),
        }
    }

    /// The places of the best matches, best first. A tool's exact name always finds it.
    pub fn search(&self, query: &str, count: usize) -> Vec<usize> {
        let scores = self.keywords.scores(&clip(query, MAX_QUERY_CHARACTERS));
        let matches = (0..scores.len()).filter(|&place| scores[place] > 0.0).collect();
        self.rank(query, matches, &scores, count)
    }

    /// Like [`search`](Self::search), but by meaning as well as by words. Every tool is somewhat
    /// near a query, so only a blank one finds nothing.
    ///
    /// The first call embeds the tools and keeps their vectors, so always pass the same model.
    pub fn search_with(&self, query: &str, count: usize, model: &dyn Embed) -> Result<Vec<usize>> {
        if query.trim().is_empty() || self.names.is_empty() {
            return Ok(Vec::new());
        }
        let clipped = clip(query, MAX_QUERY_CHARACTERS);
        let by_meaning = rescaled(self.meanings.similarities(&clipped, model)?);
        let by_words = rescaled(self.keywords.scores(&clipped));
        let scores: Vec<f32> = std::iter::zip(by_meaning, by_words)
            .map(|(meaning, words)| meaning + WORDS_WEIGHT * words)
            .collect();
        Ok(self.rank(query, (0..scores.len()).collect(), &scores, count))
    }

    fn rank(
        &self,
        query: &str,
        mut places: Vec<usize>,
        scores: &[f32],
        count: usize,
    ) -> Vec<usize> {
        let exact = self.names.iter().position(|name| name == query.trim());
        places.retain(|&place| Some(place) != exact);
        // Ties keep the tools' own order, so that the same query always gives the same list.
        places.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        exact.into_iter().chain(places).take(count).collect()
    }
}

/// Spreads scores from 0 to 1. Models differ widely in the range of their similarities.
fn rescaled(scores: Vec<f32>) -> Vec<f32> {
    let lowest = scores.iter().copied().fold(f32::INFINITY, f32::min);
    let highest = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let range = (highest - lowest).max(f32::EPSILON);
    scores.into_iter().map(|score| (score - lowest) / range).collect()
}
