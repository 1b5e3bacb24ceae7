//! Writing tokens, freely or under a grammar.
//!
//! On a CPU a token in a batch costs about a third of one that is alone. So tokens that the
//! grammar forces are never evaluated alone, and each batch also carries a guess copied from
//! earlier text. A guess is only ever used where sampling arrives at the same token.

use super::Engine;
use super::sample::{Sampler, softmax};
use super::vocab::{Token, common_prefix};
use llguidance::Matcher;
use yoke_model::held_back;
use yoke_transcript::{Error, Result};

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
    /// The probability of the least likely token that the model chose under the grammar.
    pub min_token_probability: f32,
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
        let mut min_token_probability = 1.0_f32;
        let end = 'writing: loop {
            self.interrupt.check()?;
            if job.rules.matcher().is_some_and(|matcher| matcher.is_stopped()) {
                break End::Finished;
            } else if tokens.len() >= limit {
                break End::Length;
            }
            let mut next = job.rules.matcher().map(Matcher::compute_ff_tokens).unwrap_or_default();
            if next.is_empty() {
                next.push(self.choose(&tokens, &mut job, &mut min_token_probability)?);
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
        Ok(Written {
            text: text.finish(job.show),
            end,
            tokens: tokens.len() - start,
            min_token_probability,
        })
    }

    fn choose(
        &mut self,
        tokens: &[Token],
        job: &mut Job<'_>,
        min_token_probability: &mut f32,
    ) -> Result<Token> {
        let grammar = match &mut job.rules {
            Rules::Grammar(grammar) => grammar,
            Rules::None => return Ok(job.sampler.pick(self.logits(tokens, || copied(tokens, 3))?)),
            Rules::Constraint(constraint) => {
                let logits = self.logits(tokens, || copied(tokens, 3))?;
                return Ok(pick_within(&mut **constraint, logits, job.sampler));
            }
        };
        let allowed = grammar.compute_mask_or_eos().map_err(grammar_failed)?;
        let logits = self.logits(tokens, || draft_under(grammar, tokens))?;
        let mask = |(token, &logit): (Token, &f32)| {
            if allowed.is_allowed(token) { logit } else { f32::NEG_INFINITY }
        };
        let masked: Vec<f32> = (0..).zip(logits).map(mask).collect();
        let token = job.sampler.pick(&masked);
        *min_token_probability = min_token_probability.min(softmax(&masked, 1.0)[token as usize]);
        Ok(token)
    }

    /// For each ending, the probability that `prefix` goes on with it, judged as far as the token
    /// that sets it apart from the others.
    pub fn odds(&mut self, prefix: &str, endings: &[String]) -> Result<Vec<f32>> {
        let texts: Vec<Vec<Token>> =
            endings.iter().map(|ending| self.vocab.encode(&format!("{prefix}{ending}"))).collect();
        let shared = |place: usize| {
            texts
                .iter()
                .enumerate()
                .filter(move |(other, _)| *other != place)
                .map(move |(_, other)| other)
        };
        let alone = self.vocab.encode(prefix);
        let start = (0..texts.len())
            .flat_map(|place| shared(place).map(move |other| (place, other)))
            .map(|(place, other)| common_prefix(&texts[place], other))
            .min();
        let mut odds = Vec::new();
        for (place, text) in texts.iter().enumerate() {
            let start = start.unwrap_or_else(|| common_prefix(&alone, text));
            let fork = shared(place).map(|other| common_prefix(text, other)).max().unwrap_or(start);
            let mut probability = 1.0;
            for at in start..text.len().min(fork + 1) {
                probability *= softmax(
                    self.logits(&text[..at], || text[at..fork.min(text.len())].to_vec())?,
                    1.0,
                )[text[at] as usize];
            }
            odds.push(probability);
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

/// What followed the longest earlier matches of the last tokens, as far as they all agree. A wrong
/// guess is not free, so a short match is trusted for few tokens.
fn copied(tokens: &[Token], shortest: usize) -> Vec<Token> {
    let matched = |end: usize| {
        tokens[..end]
            .iter()
            .rev()
            .zip(tokens.iter().rev())
            .take(4)
            .take_while(|(a, b)| a == b)
            .count()
    };
    let Some(longest) = (1..tokens.len()).map(matched).max().filter(|&length| length >= shortest)
    else {
        return Vec::new();
    };
    let sequels =
        (1..tokens.len()).filter(|&end| matched(end) == longest).map(|end| &tokens[end..]);
    let agreed = sequels.reduce(|a, b| &a[..common_prefix(a, b)]).unwrap_or_default();
    agreed.iter().take(longest.min(3)).copied().collect()
}

/// A copied guess as far as the grammar allows it.
fn draft_under(grammar: &mut Matcher, tokens: &[Token]) -> Vec<Token> {
    let mut draft = copied(tokens, 1);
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
