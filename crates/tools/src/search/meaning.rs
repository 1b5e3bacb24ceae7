//! Scoring tools by how near their embeddings are to a query's.

use super::words::split;
use std::sync::OnceLock;
use yoke_text::clip;
use yoke_transcript::{Error, Result, ToolSpec};

/// A vector is a mean over its text, so a long text blurs what the tool does.
const MAX_SENTENCE_CHARACTERS: usize = 300;
const MAX_PARAMETERS: usize = 12;
const MAX_CHOICES: usize = 12;
const MAX_SUMMARY_CHARACTERS: usize = 1000;

/// A model that turns texts into vectors, which lie near each other if the texts mean the same.
pub trait Embed: Send + Sync {
    /// One vector of length 1 for each text, in order.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}

pub struct Meanings {
    summaries: Vec<String>,
    /// Made by the first search that has a model.
    vectors: OnceLock<Vec<Vec<f32>>>,
}

impl Meanings {
    pub fn new(tools: &[&ToolSpec]) -> Self {
        Self {
            summaries: tools.iter().map(|tool| summary(tool)).collect(),
            vectors: OnceLock::new(),
        }
    }

    /// Each tool's cosine similarity to the query.
    pub fn similarities(&self, query: &str, model: &dyn Embed) -> Result<Vec<f32>> {
        let tools = self.vectors(model)?;
        let query = embed_checked(model, &[query])?.remove(0);
        if tools.iter().any(|tool| tool.len() != query.len()) {
            return Err(Error::failed("the embedding model gave vectors of different sizes")
                .hint("search an index with one model only"));
        }
        Ok(tools.iter().map(|tool| tool.iter().zip(&query).map(|(a, b)| a * b).sum()).collect())
    }

    fn vectors(&self, model: &dyn Embed) -> Result<&[Vec<f32>]> {
        if let Some(vectors) = self.vectors.get() {
            return Ok(vectors);
        }
        let summaries: Vec<&str> = self.summaries.iter().map(String::as_str).collect();
        let vectors = embed_checked(model, &summaries)?;
        Ok(self.vectors.get_or_init(|| vectors))
    }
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

/// The text that stands for a tool, as in "list issues: Lists issues. (state, open, closed)".
fn summary(tool: &ToolSpec) -> String {
    // The server's name would pull all of its tools towards one another.
    let name = tool.name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    let name = name.map_or(tool.name.as_str(), |(_, name)| name);
    let mut parameters = Vec::new();
    for (parameter, schema) in tool.parameters().take(MAX_PARAMETERS) {
        let choices = schema["enum"].as_array().into_iter().flatten().take(MAX_CHOICES);
        parameters.push(spaced(parameter));
        parameters.extend(choices.filter_map(|choice| choice.as_str()).map(spaced));
    }
    let sentence = clip(first_sentence(&tool.description), MAX_SENTENCE_CHARACTERS);
    let summary = format!("{}: {sentence} ({})", spaced(name), parameters.join(", "));
    clip(&summary, MAX_SUMMARY_CHARACTERS).into()
}

fn spaced(identifier: &str) -> String {
    split(identifier).join(" ")
}

fn first_sentence(text: &str) -> &str {
    let line = text.trim().lines().next().unwrap_or_default();
    line.find(". ").map_or(line, |stop| &line[..=stop])
}
