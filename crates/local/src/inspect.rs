//! Looking inside a model: its tokens, its prompt, and its guesses at the next token.

use crate::engine::generate::{End, Job, Rules};
use crate::engine::sample::{Sampler, likeliest, softmax};
use crate::engine::{vocab::Vocab, weights};
use crate::format::Reader;
use crate::prompt::Prompter;
use crate::store::{self, Need};
use crate::{Local, guide};
use serde::Serialize;
use std::time::Instant;
use yoke_model::{Device, LocalOptions, Model, Request, Sampling, Sink};
use yoke_transcript::{Error, Interrupt, Message, Meta, Result, StreamEvent};

/// One token.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Piece {
    /// Its number.
    pub id: u32,
    /// Its text. A byte that is only part of a character reads `\xNN`.
    pub piece: String,
}

/// A token that may come next.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The token.
    #[serde(flatten)]
    pub token: Piece,
    /// Its probability.
    pub probability: f32,
}

/// Raw text that the model wrote.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Completion {
    /// The text, without the prompt.
    pub text: String,
    /// `end`, `stop` or `length`.
    pub stop_reason: &'static str,
    /// Tokens read.
    pub input_tokens: usize,
    /// Tokens written.
    pub output_tokens: usize,
    /// The time spent reading.
    pub read_seconds: f64,
    /// The time spent writing.
    pub write_seconds: f64,
}

fn piece(vocab: &Vocab, id: u32) -> Piece {
    let bytes = vocab.bytes(id);
    Piece {
        id,
        piece: bytes
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
            .collect(),
    }
}

/// A model's tokenizer and chat template, without its weights.
pub struct Tokenizer(Vocab);

impl Tokenizer {
    /// Opens the tokenizer of a model named as for [`Local::open`].
    pub fn open(name: &str) -> Result<Self> {
        let file = store::find(name, Need::Tokenizer, &Interrupt::default())?;
        Ok(Self(Vocab::new(weights::load_vocab(&file)?)))
    }

    /// The tokens of raw text, in which special tokens count.
    pub fn tokens(&self, text: &str) -> Vec<Piece> {
        self.0.encode(text).into_iter().map(|id| piece(&self.0, id)).collect()
    }

    /// Whether the model has a chat template.
    pub fn has_template(&self) -> bool {
        self.0.template().is_some()
    }

    /// Whether the model's profile guides it, under these options.
    pub fn is_guided(&self, options: &LocalOptions) -> Result<bool> {
        Ok(Prompter::new(self.0.clone(), options.profile.as_deref())?
            .profile
            .guidance(options)?
            .is_some())
    }

    /// The text that the model reads for a request, and its tokens.
    pub fn prompt(
        &self,
        request: &Request,
        options: &LocalOptions,
    ) -> Result<(String, Vec<Piece>)> {
        let prompter = Prompter::new(self.0.clone(), options.profile.as_deref())?;
        let prompt = match prompter.profile.guidance(options)? {
            Some(guidance) if !request.tools.is_empty() => {
                guide::prompt(&guidance, &prompter, request)?
            }
            _ => prompter.render(request)?,
        };
        Ok((Vocab::as_read(&prompt), self.tokens(&prompt)))
    }

    /// The message that yoke makes of `reply`, if the model writes that in answer to the request.
    pub fn parse(&self, reply: &str, request: &Request, options: &LocalOptions) -> Result<Message> {
        let prompter = Prompter::new(self.0.clone(), options.profile.as_deref())?;
        Model::from(Replay { prompter, reply: reply.into() }).ask(request)
    }
}

/// A device that has written its reply already.
struct Replay {
    prompter: Prompter,
    reply: String,
}

impl Device for Replay {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let Some(format) = self.prompter.format(request)? else {
            let reply = self.prompter.without_closing(&self.reply);
            let (thought, text) = self.split_thought(reply, request)?;
            sink(StreamEvent::thinking(thought));
            sink(StreamEvent::text(text));
            return Ok(None);
        };
        let fault = Reader::after(&format, "").finish(&self.reply, request.turns_taken + 1, sink);
        Ok(fault.map(|fault| {
            let mut meta = Meta::default();
            meta.fault = Some(fault);
            meta
        }))
    }
}

impl Replay {
    /// The thinking, by the profile's tags, and the rest.
    fn split_thought<'a>(&self, reply: &'a str, request: &Request) -> Result<(&'a str, &'a str)> {
        let Some((open, close)) = &self.prompter.profile.thinking else { return Ok(("", reply)) };
        let is_open = self.prompter.render(request)?.trim_end().ends_with(open);
        let thinking = reply.trim_start().strip_prefix(open).or(is_open.then_some(reply));
        let parts = thinking.and_then(|thinking| thinking.split_once(close));
        Ok(parts.map_or(("", reply), |(thought, rest)| (thought, rest.trim_start())))
    }
}

impl Local {
    /// The tokens of raw text, in which special tokens count.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        self.engine.vocab.encode(text)
    }

    /// The text of tokens.
    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.check_known(tokens)?;
        Ok(String::from_utf8_lossy(&Vec::from_iter(
            tokens.iter().flat_map(|&token| self.engine.vocab.bytes(token)),
        ))
        .into())
    }

    /// The `count` likeliest tokens after `tokens`.
    pub fn next(&mut self, tokens: &[u32], count: usize) -> Result<Vec<Candidate>> {
        self.check_known(tokens)?;
        let best = likeliest(&softmax(self.engine.logits(tokens, Vec::new)?, 1.0), count);
        Ok(best
            .into_iter()
            .map(|(id, probability)| Candidate {
                token: piece(&self.engine.vocab, id),
                probability,
            })
            .collect())
    }

    /// Continues raw text, and passes it to `show` as it comes. The default limit is 256 tokens.
    pub fn complete(
        &mut self,
        text: &str,
        sampling: &Sampling,
        interrupt: &Interrupt,
        show: &mut dyn FnMut(&str),
    ) -> Result<Completion> {
        let tokens = self.encode(text);
        let start = Instant::now();
        self.engine.interrupt = interrupt.clone();
        self.engine.check_fits(tokens.len(), 1)?;
        self.engine.logits(&tokens, Vec::new)?;
        let input_tokens = tokens.len();
        let read_seconds = start.elapsed().as_secs_f64();
        let limit = sampling.max_output_tokens.unwrap_or(256) as usize;
        let job = Job {
            rules: Rules::None,
            stops: &sampling.stop,
            limit,
            sampler: &mut Sampler::new(sampling),
            show,
        };
        let written = self.engine.generate(tokens, job)?;
        let stop_reason = match written.end {
            End::Finished => "end",
            End::StopText(_) => "stop",
            End::Length => "length",
        };
        let write_seconds = start.elapsed().as_secs_f64() - read_seconds;
        Ok(Completion {
            text: written.text,
            stop_reason,
            input_tokens,
            output_tokens: written.tokens,
            read_seconds,
            write_seconds,
        })
    }

    fn check_known(&self, tokens: &[u32]) -> Result<()> {
        match tokens.iter().find(|&&token| token as usize >= self.engine.vocab.size()) {
            Some(token) => Err(Error::usage(format!("the model has no token {token}"))),
            None => Ok(()),
        }
    }
}
