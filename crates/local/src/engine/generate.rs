//! Writing tokens, freely or under a grammar.
//!
//! A token in a batch costs a fraction of one that is alone. So tokens that the
//! grammar forces are never evaluated alone, and each batch also carries a guess copied from
//! earlier text. A guess is only ever used where sampling arrives at the same token.

use super::sample::{Sampler, softmax};
use super::vocab::{Token, common_prefix};
use super::weights::Placement;
use super::{Engine, draft};
use llguidance::Matcher;
use std::collections::BTreeMap;
use yoke_model::held_back;
use yoke_transcript::{Error, Result};

/// Endings that are less likely than this are not told apart, which saves a batch for each fork.
const NEGLIGIBLE: f32 = 1e-3;

/// Why writing ended.
#[derive(Debug, Clone, PartialEq)]
pub enum End {
    /// The model or the grammar ended the turn.
    Finished,
    /// This stop text came; it is left out of the text.
    StopText(String),
    /// The token limit or the window was reached.
    Length,
}

pub struct Written {
    pub text: String,
    pub end: End,
    pub tokens: usize,
}

/// A grammar that is asked token by token, and forces none.
pub trait Constraint {
    /// Sets the logit of each token that may not come next to minus infinity. The first is `first`'s.
    fn mask(&mut self, first: Token, logits: &mut [f32]);

    fn accept(&mut self, token: Token);
}

pub enum Rules {
    None,
    Grammar(Box<Matcher>),
    Constraint(Box<dyn Constraint>),
}

impl Rules {
    fn matcher(&mut self) -> Option<&mut Matcher> {
        match self {
            Self::Grammar(matcher) => Some(matcher),
            _ => None,
        }
    }
}

pub struct Job<'a> {
    pub rules: Rules,
    pub stops: &'a [String],
    pub limit: usize,
    pub sampler: &'a mut Sampler,
    /// Gets the text as it becomes certain.
    pub show: &'a mut dyn FnMut(&str),
}

impl Engine {
    /// Continues `tokens`.
    pub fn generate(&mut self, mut tokens: Vec<Token>, mut job: Job<'_>) -> Result<Written> {
        let start = tokens.len();
        let limit = start.saturating_add(job.limit).min(self.window);
        let mut text = TextStream::default();
        let end = 'writing: loop {
            self.interrupt.check()?;
            if job.rules.matcher().is_some_and(|matcher| matcher.is_stopped()) {
                break End::Finished;
            } else if tokens.len() >= limit {
                break End::Length;
            }
            let mut next = job.rules.matcher().map(Matcher::compute_ff_tokens).unwrap_or_default();
            if next.is_empty() {
                next.push(self.choose(&tokens, &mut job)?);
            }
            for token in next.into_iter().take(limit - tokens.len()) {
                if self.vocab.ends_turn(token) {
                    break 'writing End::Finished;
                }
                match &mut job.rules {
                    Rules::None => {}
                    Rules::Grammar(grammar) => {
                        grammar.consume_token(token).map_err(grammar_failed)?
                    }
                    Rules::Constraint(constraint) => constraint.accept(token),
                }
                tokens.push(token);
                if let Some(stop) = text.push(&self.vocab.bytes(token), job.stops, job.show) {
                    break 'writing End::StopText(stop);
                }
            }
        };
        Ok(Written { text: text.finish(job.show), end, tokens: tokens.len() - start })
    }

    fn choose(&mut self, tokens: &[Token], job: &mut Job<'_>) -> Result<Token> {
        let is_cheap = self.placement == Placement::CpuWithKernel;
        let grammar = match &mut job.rules {
            Rules::Grammar(grammar) => grammar,
            Rules::None => {
                return Ok(job
                    .sampler
                    .pick(self.logits(tokens, || draft::for_text(tokens, is_cheap))?));
            }
            Rules::Constraint(constraint) => {
                let logits = self.logits(tokens, || draft::for_text(tokens, is_cheap))?;
                return Ok(pick_within(&mut **constraint, logits, job.sampler));
            }
        };
        let allowed = grammar.compute_mask_or_eos().map_err(grammar_failed)?;
        let logits =
            self.logits(tokens, || draft_under(grammar, draft::for_value(tokens, is_cheap)))?;
        let mask = |(token, &logit): (Token, &f32)| {
            if allowed.is_allowed(token) { logit } else { f32::NEG_INFINITY }
        };
        let masked: Vec<f32> = (0..).zip(logits).map(mask).collect();
        Ok(job.sampler.pick(&masked))
    }

    /// How likely each ending is to follow `prefix`, given that one of them does.
    pub fn odds(&mut self, prefix: &str, endings: &[String]) -> Result<Vec<f32>> {
        let texts: Vec<Vec<Token>> =
            endings.iter().map(|ending| self.vocab.encode(&format!("{prefix}{ending}"))).collect();
        let mut odds = vec![1.0; texts.len()];
        // Each group holds endings that no token has told apart yet.
        let mut groups = vec![Vec::from_iter(0..texts.len())];
        while let Some(group) = groups.pop() {
            let Some(first) = group.first().map(|&first| &texts[first]) else { continue };
            let fork = group.iter().map(|&n| common_prefix(first, &texts[n])).min().unwrap_or(0);
            if odds[group[0]] < NEGLIGIBLE || group.iter().any(|&n| texts[n].len() == fork) {
                continue;
            }
            let mut branches = BTreeMap::<Token, Vec<usize>>::new();
            group.iter().for_each(|&n| branches.entry(texts[n][fork]).or_default().push(n));
            let logits = self.logits(&first[..fork], Vec::new)?;
            let logits = Vec::from_iter(branches.keys().map(|&token| logits[token as usize]));
            for (branch, share) in branches.into_values().zip(softmax(&logits, 1.0)) {
                branch.iter().for_each(|&n| odds[n] *= share);
                groups.push(branch);
            }
        }
        Ok(odds)
    }
}

/// Asking about every token is slow, and the model's own choice is nearly always allowed.
fn pick_within(constraint: &mut dyn Constraint, logits: &[f32], sampler: &mut Sampler) -> Token {
    let token = sampler.pick(logits);
    let mut alone = [0.0];
    constraint.mask(token, &mut alone);
    if alone[0].is_finite() {
        return token;
    }
    let mut masked = logits.to_vec();
    constraint.mask(0, &mut masked);
    sampler.pick(&masked)
}

fn grammar_failed(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    Error::failed(format!("the grammar failed: {}", cause.lines().next().unwrap_or_default()))
        .hint("simplify the schema, or pass -c local.constrain=false")
}

/// A copied guess as far as the grammar allows it.
fn draft_under(grammar: &mut Matcher, mut draft: Vec<Token>) -> Vec<Token> {
    draft.truncate(grammar.validate_tokens(&draft).unwrap_or(0));
    draft
}

/// Turns token bytes into whole characters, and holds back what may be the start of a stop text.
#[derive(Default)]
struct TextStream {
    text: String,
    /// The start of a character.
    partial: Vec<u8>,
    shown: usize,
}

impl TextStream {
    fn push(
        &mut self,
        bytes: &[u8],
        stops: &[String],
        show: &mut dyn FnMut(&str),
    ) -> Option<String> {
        self.partial.extend(bytes);
        let unfinished = match self.partial.utf8_chunks().last().map(|chunk| chunk.invalid()) {
            Some(tail)
                if std::str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) =>
            {
                tail.len()
            }
            _ => 0,
        };
        let whole: Vec<u8> = self.partial.drain(..self.partial.len() - unfinished).collect();
        self.text += &String::from_utf8_lossy(&whole);
        let fresh = &self.text[self.shown..];
        let found = stops
            .iter()
            .filter(|stop| !stop.is_empty())
            .filter_map(|stop| Some((fresh.find(stop)?, stop)))
            .min();
        if let Some((place, stop)) = found {
            self.text.truncate(self.shown + place);
            return Some(stop.clone());
        }
        let sure = &fresh[..fresh.len() - held_back(fresh, stops)];
        if !sure.is_empty() {
            show(sure);
            self.shown += sure.len();
        }
        None
    }

    fn finish(self, show: &mut dyn FnMut(&str)) -> String {
        if self.shown < self.text.len() {
            show(&self.text[self.shown..]);
        }
        self.text
    }
}
