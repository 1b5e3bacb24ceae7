//! Writing one reply: reading the prompt, thinking, and generating under a grammar.

use crate::engine::Engine;
use crate::engine::generate::{End, Job, Rules, Written};
use crate::engine::sample::Sampler;
use crate::format::{Format, LazyGrammar, Reader};
use crate::grammar::{self, Compiler};
use crate::prompt::Prompter;
use std::time::Instant;
use yoke_model::{Request, Sampling, Sink};
use yoke_transcript::{Result, StreamEvent, Usage};

/// A prompt that leaves less room than this counts as too long.
const SHORTEST_REPLY: usize = 16;
const DEFAULT_REPLY: u64 = 4096;

/// One turn's writing, which may take several prompts.
pub struct Turn<'a> {
    pub engine: &'a mut Engine,
    pub prompter: &'a Prompter,
    pub request: &'a Request,
    constrain: bool,
    compiler: &'a mut Option<Compiler>,
    sampler: Sampler,
    /// The first prompt, and all tokens written.
    pub usage: Usage,
    pub read_ms: u64,
    /// Why the reply could not be read, in words for the model.
    pub fault: Option<String>,
}

impl<'a> Turn<'a> {
    /// `compiler` is built when the first grammar needs it, and is kept for later turns.
    pub fn new(
        engine: &'a mut Engine,
        prompter: &'a Prompter,
        request: &'a Request,
        constrain: bool,
        compiler: &'a mut Option<Compiler>,
    ) -> Self {
        let mut sampling = request.sampling.clone();
        if sampling.temperature.is_none()
            && let Some((temperature, top_p)) = prompter.profile.sampling
        {
            sampling.temperature = Some(temperature);
            sampling.top_p = sampling.top_p.or(Some(top_p));
        }
        Self {
            engine,
            prompter,
            request,
            constrain,
            compiler,
            sampler: Sampler::new(&sampling),
            usage: Usage::default(),
            read_ms: 0,
            fault: None,
        }
    }

    /// Leaves out the profile's sampling, which is meant for long thinking.
    pub fn sample_as_asked(&mut self) {
        self.sampler = Sampler::new(&self.request.sampling);
    }

    /// Reads the turn's prompt, or refuses one that does not fit.
    pub fn read_prompt(&mut self, prompt: &str) -> Result<()> {
        let tokens = self.engine.vocab.encode(prompt);
        let start = Instant::now();
        let before = self.engine.evaluated;
        self.engine.check_fits(tokens.len(), SHORTEST_REPLY)?;
        self.engine.logits(&tokens, Vec::new)?;
        self.usage.input_tokens = tokens.len() as u64;
        self.usage.cached_tokens =
            tokens.len().saturating_sub(self.engine.evaluated - before) as u64;
        self.read_ms = start.elapsed().as_millis() as u64;
        Ok(())
    }

    pub fn tokens_left(&self) -> usize {
        let limit = self.request.sampling.max_output_tokens.unwrap_or(DEFAULT_REPLY);
        limit.saturating_sub(self.usage.output_tokens) as usize
    }

    /// Continues `prompt`, within what is left of the turn's token limit and at most `limit`.
    pub fn write(
        &mut self,
        prompt: &str,
        lark: Option<&str>,
        stops: &[String],
        limit: usize,
        show: &mut dyn FnMut(&str),
    ) -> Result<Written> {
        let grammar = match lark {
            Some(lark) if self.constrain => Some(match &mut *self.compiler {
                Some(compiler) => compiler.compile(lark)?,
                empty => empty
                    .insert(Compiler::new(&self.engine.vocab, &self.prompter.profile)?)
                    .compile(lark)?,
            }),
            _ => None,
        };
        let rules = grammar.map_or(Rules::None, |matcher| Rules::Grammar(matcher.into()));
        self.write_under(rules, prompt, stops, limit, show)
    }

    fn write_under(
        &mut self,
        rules: Rules,
        prompt: &str,
        stops: &[String],
        limit: usize,
        show: &mut dyn FnMut(&str),
    ) -> Result<Written> {
        let tokens = self.engine.vocab.encode(prompt);
        let limit = limit.min(self.tokens_left());
        let job = Job { rules, stops, limit, sampler: &mut self.sampler, show };
        let written = self.engine.generate(tokens, job)?;
        self.usage.output_tokens += written.tokens as u64;
        Ok(written)
    }

    /// Writes to the user, and adds what was written to the prompt.
    pub fn say(
        &mut self,
        prompt: &mut String,
        lark: Option<&str>,
        stops: &[String],
        sink: Sink<'_>,
    ) -> Result<End> {
        let stops = [stops, &self.request.sampling.stop].concat();
        let written = self
            .write(prompt, lark, &stops, usize::MAX, &mut |text| sink(StreamEvent::text(text)))?;
        *prompt += &written.text;
        Ok(written.end)
    }

    /// The model's reply without guidance. It writes freely until it starts a call, and from there
    /// a grammar holds it to the tools' schemas.
    pub fn reply(&mut self, sink: Sink<'_>) -> Result<End> {
        let request = self.request;
        let profile = &self.prompter.profile;
        let mut prompt = self.prompter.render(request)?;
        self.read_prompt(&prompt)?;
        let schema = request.schema.as_ref();
        let has_own_grammar =
            request.text_protocol.is_some() || (schema.is_some() && request.tools.is_empty());
        if !has_own_grammar && let Some(format) = self.prompter.format(request)? {
            return self.reply_in(&format, prompt, sink);
        }
        if let Some(tags) = &profile.thinking {
            self.think(&mut prompt, tags, &mut |thought| sink(StreamEvent::thinking(thought)))?;
        }
        let constrains_calls = self.constrain && !request.tools.is_empty();
        let syntax = if constrains_calls { profile.calls.as_ref() } else { None };
        let reply_grammar = match (&request.text_protocol, syntax, schema) {
            (Some((protocol, tools)), ..) => Some(grammar::text_protocol(*protocol, tools, schema)),
            (None, Some(syntax), Some(_)) => Some(grammar::native(syntax, &request.tools, schema)),
            (None, None, Some(schema)) if request.tools.is_empty() => Some(grammar::value(schema)),
            _ => None,
        };
        if reply_grammar.is_some() {
            return self.say(&mut prompt, reply_grammar.as_deref(), &[], sink);
        }
        let Some(syntax) = syntax else {
            return self.say(&mut prompt, None, &[], sink);
        };
        let start = prompt.len();
        let end = self.say(&mut prompt, None, std::slice::from_ref(&syntax.trigger), sink)?;
        if end != End::StopText(syntax.trigger.clone()) {
            return Ok(end);
        }
        let said = &prompt[start..];
        let is_quoted = said.matches('`').count() % 2 == 1
            || (syntax.open.is_empty() && !said.trim().is_empty());
        if !is_quoted {
            return self.say(
                &mut prompt,
                Some(&grammar::native(syntax, &request.tools, None)),
                &[],
                sink,
            );
        }
        sink(StreamEvent::text(&syntax.trigger));
        prompt += &syntax.trigger;
        self.say(&mut prompt, None, &[], sink)
    }

    /// The reply of a model whose template decides its format.
    fn reply_in(&mut self, format: &Format, mut prompt: String, sink: Sink<'_>) -> Result<End> {
        let start = prompt.len();
        // A call that the model only thinks about must not start the grammar.
        if let Some(tags) = format.marks.thinking() {
            self.think(&mut prompt, &tags, &mut |thought| sink(StreamEvent::thinking(thought)))?;
        }
        let mut reader = Reader::after(format, &prompt[start..]);
        let grammar =
            if self.constrain { LazyGrammar::new(format, &self.engine.vocab) } else { None };
        let rules = grammar.map_or(Rules::None, |grammar| Rules::Constraint(Box::new(grammar)));
        let stops = [&format.marks.stops[..], &self.request.sampling.stop].concat();
        let written = self
            .write_under(rules, &prompt, &stops, usize::MAX, &mut |text| reader.push(text, sink))?;
        self.fault = reader.finish("", self.request.turns_taken + 1, sink);
        Ok(written.end)
    }

    /// Lets the model think, if the template or the model itself opens its thinking. At the end of
    /// its budget the thinking is closed for it, so that it gets to act.
    fn think(
        &mut self,
        prompt: &mut String,
        (open, close): &(String, String),
        show: &mut dyn FnMut(&str),
    ) -> Result<()> {
        if !prompt.trim_end().ends_with(open) {
            let tokens = self.engine.vocab.encode(prompt);
            let first =
                Sampler::new(&Default::default()).pick(self.engine.logits(&tokens, Vec::new)?);
            if self.engine.vocab.bytes(first) != open.as_bytes() {
                return Ok(());
            }
            *prompt += open;
        }
        let budget = thinking_budget(&self.request.sampling);
        let written = self.write(prompt, None, std::slice::from_ref(close), budget, show)?;
        *prompt += &written.text;
        if written.end == End::Length && !prompt.ends_with('\n') {
            prompt.push('\n');
        }
        let gap = if prompt.ends_with('\n') { "\n\n" } else { "" };
        *prompt += &format!("{close}{gap}");
        Ok(())
    }
}

/// The most tokens to think for. A quarter of the turn's limit is always left for the reply.
pub fn thinking_budget(sampling: &Sampling) -> usize {
    let wanted = match sampling.reasoning_effort.as_deref() {
        Some("minimal") => 128,
        Some("low") => 256,
        None | Some("medium") => 1024,
        Some(_) => u64::MAX,
    };
    let limit = sampling.max_output_tokens.unwrap_or(DEFAULT_REPLY);
    wanted.min(limit - limit / 4) as usize
}
