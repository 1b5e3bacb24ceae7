//! Scoring tools by how near their embeddings are to a query's.

use super::thesaurus::rewordings;
use super::words::split;
use std::iter::once;
use std::sync::OnceLock;
use yoke_text::clip;
use yoke_transcript::{Error, Result, ToolSpec};

/// A vector is a mean over its text, so a long text blurs what the tool does.
const MAX_SENTENCE_CHARACTERS: usize = 300;
const MAX_PARAMETERS: usize = 12;
const MAX_CHOICES: usize = 12;
const MAX_SUMMARY_CHARACTERS: usize = 1000;
const MAX_DESCRIPTION_CHARACTERS: usize = 500;
/// A small model does not know that "get rid of" is "delete", so it also gets the query in the
/// thesaurus's words.
const REWORDINGS: usize = 2;
/// What a rewording counts, where the query counts 1. A synonym may have the wrong sense.
const REWORDING_WEIGHT: f32 = 0.25;

/// A model that turns texts into vectors, which lie near each other if the texts mean the same.
pub trait Embed: Send + Sync {
    /// One vector of length 1 for each text, in order.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}

pub struct Meanings {
    texts: Vec<[String; 2]>,
    /// For each tool, the sum of its texts' vectors. Made by the first search that has a model.
    vectors: OnceLock<Vec<Vec<f32>>>,
}

impl Meanings {
    pub fn new(tools: &[&ToolSpec]) -> Self {
        Self { texts: tools.iter().map(|tool| texts(tool)).collect(), vectors: OnceLock::new() }
    }

    /// For each tool, a weighted sum of its texts' cosine similarities to the query's wordings.
    pub fn similarities(&self, query: &str, model: &dyn Embed) -> Result<Vec<f32>> {
        let tools = self.vectors(model)?;
        let query = query_vector(query, model)?;
        let similarity = |tool: &Vec<f32>| Ok(pairs(tool, &query)?.map(|(a, b)| a * b).sum());
        tools.iter().map(similarity).collect()
    }

    fn vectors(&self, model: &dyn Embed) -> Result<&[Vec<f32>]> {
        if let Some(vectors) = self.vectors.get() {
            return Ok(vectors);
        }
        let texts: Vec<&str> = self.texts.iter().flatten().map(String::as_str).collect();
        let vectors = embed_checked(model, &texts)?
            .chunks(2)
            .map(|both| add(&both[0], &both[1], 1.0))
            .collect::<Result<_>>()?;
        Ok(self.vectors.get_or_init(|| vectors))
    }
}

fn query_vector(query: &str, model: &dyn Embed) -> Result<Vec<f32>> {
    let rewordings = rewordings(query, REWORDINGS);
    let texts: Vec<&str> = once(query).chain(rewordings.iter().map(String::as_str)).collect();
    let mut vectors = embed_checked(model, &texts)?;
    let own = vectors.remove(0);
    vectors.iter().try_fold(own, |sum, vector| add(&sum, vector, REWORDING_WEIGHT))
}

fn add(sum: &[f32], vector: &[f32], weight: f32) -> Result<Vec<f32>> {
    Ok(pairs(sum, vector)?.map(|(a, b)| a + weight * b).collect())
}

/// The numbers of two vectors side by side.
fn pairs(a: &[f32], b: &[f32]) -> Result<impl Iterator<Item = (f32, f32)>> {
    if a.len() != b.len() {
        return Err(Error::failed("the embedding model gave vectors of different sizes")
            .hint("search an index with one model only"));
    }
    Ok(a.iter().copied().zip(b.iter().copied()))
}

fn embed_checked(model: &dyn Embed, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    let vectors = model.embed(texts)?;
    if vectors.len() != texts.len() || vectors.iter().flatten().any(|number| !number.is_finite()) {
        return Err(Error::failed(
            "the embedding model did not give a usable vector for each text",
        )
        .hint("try another model"));
    }
    Ok(vectors)
}

/// The two texts that stand for a tool. One has its parameters and the other more of its
/// description, since servers differ in where they say what a tool does.
fn texts(tool: &ToolSpec) -> [String; 2] {
    // The server's name would pull all of its tools towards one another.
    let name = tool.name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    let name = spaced(name.map_or(tool.name.as_str(), |(_, name)| name));
    let description = clip(&tool.description, MAX_DESCRIPTION_CHARACTERS);
    [summary(&name, tool), format!("{name}: {description}")]
}

/// A tool in brief, as in "list issues: Lists issues. (state, open, closed)".
fn summary(name: &str, tool: &ToolSpec) -> String {
    let mut parameters = Vec::new();
    for (parameter, schema) in tool.parameters().take(MAX_PARAMETERS) {
        let choices = schema["enum"].as_array().into_iter().flatten().take(MAX_CHOICES);
        parameters.push(spaced(parameter));
        parameters.extend(choices.filter_map(|choice| choice.as_str()).map(spaced));
    }
    let sentence = clip(first_sentence(&tool.description), MAX_SENTENCE_CHARACTERS);
    let summary = format!("{name}: {sentence} ({})", parameters.join(", "));
    clip(&summary, MAX_SUMMARY_CHARACTERS).into()
}

fn spaced(identifier: &str) -> String {
    split(identifier).join(" ")
}

fn first_sentence(text: &str) -> &str {
    let line = text.trim().lines().next().unwrap_or_default();
    line.find(". ").map_or(line, |stop| &line[..=stop])
}
