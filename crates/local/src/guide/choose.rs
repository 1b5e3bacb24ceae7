//! Choosing the next calls, or none, from what the model is sure of and what it can back up.

use super::grounding::Known;
use super::progress::TurnProgress;
use super::situation::Situation;
use crate::engine::backend::logs;
use crate::grammar;
use crate::guidance::Guidance;
use crate::profile::CallSyntax;
use crate::turn::Turn;
use serde_json::{Value, json};
use yoke_text::leading_json;
use yoke_transcript::{Result, ToolSpec};

/// Left alone, the model can list calls without end.
const MAX_CALLS_IN_STEP: usize = 8;
const MAX_CALL_TOKENS: usize = 1024;

/// With more tools than this, ranking them all costs more than it gains.
const MAX_RANKED: usize = 12;
/// A candidate this sure ends the search for a better one.
const CERTAIN: f32 = 0.8;
/// The lead in score by which one candidate is clearly better than another.
const CLEAR_MARGIN: f32 = 0.2;

struct Candidate {
    name: String,
    arguments: Value,
    /// The probability of its least likely token.
    min_token_probability: f32,
    /// How much of its least grounded argument was copied, from 0 to 1.
    grounded: f32,
    /// The same for all its arguments together.
    copied: f32,
    /// It uses something that only a result has said.
    uses_result: bool,
}

impl Candidate {
    fn score(&self) -> f32 {
        self.min_token_probability * self.grounded
    }

    fn is(&self, name: &str, arguments: &Value) -> bool {
        self.name == name && self.arguments == *arguments
    }
}

pub struct Chooser<'a, 't> {
    guidance: &'a Guidance,
    turn: &'a mut Turn<'t>,
    syntax: &'a CallSyntax,
    situation: &'a Situation,
    /// What was said, without and with the results.
    asked: Known,
    known: Known,
}

fn trace(entry: Value) {
    if logs("guidance") {
        crate::say(entry);
    }
}

impl<'a, 't> Chooser<'a, 't> {
    pub fn new(
        guidance: &'a Guidance,
        turn: &'a mut Turn<'t>,
        syntax: &'a CallSyntax,
        situation: &'a Situation,
    ) -> Self {
        let results: String = situation
            .facts
            .iter()
            .filter(|fact| !fact.failed)
            .map(|fact| format!("\n{}", fact.result))
            .collect();
        let asked = Known::of(&situation.said());
        let known = Known::of(&(situation.said() + &results));
        Self { guidance, turn, syntax, situation, asked, known }
    }

    /// The calls of this step, as the model writes them. None means that it is time to answer.
    pub fn calls(&mut self, prompt: &str) -> Result<Vec<String>> {
        let calls = if self.situation.facts.is_empty() {
            self.first_calls(prompt)?
        } else {
            Vec::from_iter(self.next_call(prompt)?)
        };
        Ok(calls.iter().map(|call| self.syntax.one(&call.name, &call.arguments)).collect())
    }

    fn first_calls(&mut self, prompt: &str) -> Result<Vec<Candidate>> {
        let p_call = self.turn.engine.odds(prompt, std::slice::from_ref(&self.syntax.open))?[0];
        trace(json!({"call": p_call}));
        let mut prefix = format!("{prompt}{}", self.syntax.open);
        let first =
            if p_call < self.guidance.call_above { None } else { self.best_first(&prefix)? };
        let mut calls = Vec::from_iter(first.filter(|first| self.is_supported(first)));
        // Further calls of the same tool are made in this step. A call of another tool waits for
        // the next step, because it may need this one's result.
        while calls.len() < MAX_CALLS_IN_STEP
            && let Some(last) = calls.last()
        {
            prefix += &self.written(&last.name, &last.arguments);
            if self.probability_of_another_call(&prefix)? <= self.guidance.more_above {
                break;
            }
            prefix += self.syntax.between.as_deref().unwrap_or_default();
            let Some((_, tool)) =
                self.ranked(&prefix)?.into_iter().next().filter(|(_, tool)| tool.name == last.name)
            else {
                break;
            };
            // When it is shown a list of files, the model tends to open all of them. So a further
            // call of such a tool must name one that the user has named.
            let floor = if self.guidance.has_choices(self.turn.request, &tool) {
                1.0
            } else {
                calls[0].grounded.min(f32::EPSILON)
            };
            let is_asked_for = |call: &Candidate| call.grounded >= floor;
            let is_new =
                |call: &Candidate| !calls.iter().any(|made| made.is(&call.name, &call.arguments));
            match self.write(&prefix, &[tool])?.filter(|call| is_new(call) && is_asked_for(call)) {
                Some(call) => calls.push(call),
                None => break,
            }
        }
        Ok(calls)
    }

    /// The model seldom admits that no tool fits. Where none is known to be harmless, a call must
    /// therefore earn its place: by the model's confidence, by copied arguments, and by a question
    /// that shares words with some tool's description.
    fn is_supported(&self, call: &Candidate) -> bool {
        let request = self.turn.request;
        let topic =
            request.tools.iter().map(|tool| self.asked.share_of_topic(tool)).fold(0.0, f32::max);
        let support = call.min_token_probability + call.copied / 2.0 + (2.0 * topic).min(1.0);
        trace(json!({"support": support}));
        !request.harmless_tools.is_empty() || support >= self.guidance.support_above
    }

    /// The model's own first call, unless it is unsure or made up and another tool does better.
    fn best_first(&mut self, prefix: &str) -> Result<Option<Candidate>> {
        let request = self.turn.request;
        let Some(mut best) = self.write(prefix, &request.tools)? else { return Ok(None) };
        let is_good = |call: &Candidate| {
            call.grounded > 0.0 && (call.score() >= CERTAIN || request.harmless_tools.is_empty())
        };
        if is_good(&best) || request.tools.len() == 1 || self.guidance.tries < 2 {
            return Ok(Some(best));
        }
        let own = best.name.clone();
        let others = self.ranked(prefix)?.into_iter().filter(|(p, tool)| {
            tool.name != own
                && (*p > self.guidance.again_above || request.harmless_tools.contains(&tool.name))
        });
        for (_, tool) in others.take(self.guidance.tries - 1).collect::<Vec<_>>() {
            // The model's own choice gives way only to one that is clearly better.
            let margin = if best.name != own {
                0.0
            } else if request.harmless_tools.contains(&own) {
                CLEAR_MARGIN
            } else {
                2.0 * CLEAR_MARGIN
            };
            let Some(other) =
                self.write(prefix, &[tool])?.filter(|other| other.score() > best.score() + margin)
            else {
                continue;
            };
            best = other;
            if is_good(&best) {
                break;
            }
        }
        Ok(Some(best))
    }

    /// The model continues the list of the calls that it has made.
    fn next_call(&mut self, prompt: &str) -> Result<Option<Candidate>> {
        let facts = &self.situation.facts;
        let request = self.turn.request;
        let Some(progress) = TurnProgress::of(facts, request, &self.asked) else { return Ok(None) };
        let between = self.syntax.between.as_deref().unwrap_or_default();
        let made: Vec<String> =
            facts.iter().map(|fact| self.written(&fact.name, &fact.arguments)).collect();
        let prefix = format!("{prompt}{}{}", self.syntax.open, made.join(between));
        let p_continue = self.probability_of_another_call(&prefix)?;
        let prefix = prefix + between;
        let mut best: Option<Candidate> = None;
        for lead in progress.leads(self.ranked(&prefix)?, p_continue, self.guidance) {
            let Some(mut call) = self.write(&prefix, &[lead.tool])? else { continue };
            if call.grounded < 0.5 || facts.iter().any(|fact| call.is(&fact.name, &fact.arguments))
            {
                continue;
            } else if lead.is_wanted && best.is_none() && !progress.last_look_failed() {
                return Ok(Some(call));
            }
            let has_reason = call.uses_result || lead.needs_no_result;
            let is_sound = lead.is_wanted
                || (call.min_token_probability > self.guidance.sure_above && has_reason);
            call.min_token_probability += if lead.is_named { CLEAR_MARGIN } else { 0.0 };
            if is_sound && best.as_ref().is_none_or(|best| call.score() > best.score()) {
                best = Some(call);
            }
            if best.as_ref().is_some_and(|best| best.score() >= CERTAIN) {
                break;
            }
        }
        Ok(best)
    }

    fn written(&self, name: &str, arguments: &Value) -> String {
        self.turn.engine.vocab.defuse(&self.syntax.one(name, arguments))
    }

    /// The probability that the list of calls goes on.
    fn probability_of_another_call(&mut self, prefix: &str) -> Result<f32> {
        let another = format!(
            "{}{}",
            self.syntax.between.as_deref().unwrap_or_default(),
            self.syntax.pieces()[0]
        );
        let odds = self.turn.engine.odds(prefix, &[another, self.syntax.close.clone()])?;
        let p_continue = odds[0] / (odds[0] + odds[1]).max(f32::MIN_POSITIVE);
        trace(json!({"more": p_continue}));
        Ok(p_continue)
    }

    /// The tools by the probability that the next call names them.
    fn ranked(&mut self, prefix: &str) -> Result<Vec<(f32, ToolSpec)>> {
        let tools = &self.turn.request.tools;
        let [before, middle, _] = self.syntax.pieces();
        let odds = match tools.len() {
            1 => vec![1.0],
            ..=MAX_RANKED => self.turn.engine.odds(
                prefix,
                &Vec::from_iter(tools.iter().map(|tool| format!("{before}{}{middle}", tool.name))),
            )?,
            _ => {
                let own = self.write(prefix, tools)?.map(|call| call.name);
                tools
                    .iter()
                    .map(|tool| f32::from(u8::from(Some(&tool.name) == own.as_ref())))
                    .collect()
            }
        };
        let total = odds.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut ranked: Vec<_> =
            odds.into_iter().map(|p| p / total).zip(tools.iter().cloned()).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        trace(
            json!({"ranked": Vec::from_iter(ranked.iter().map(|(p, tool)| format!("{} {p:.3}", tool.name)))}),
        );
        Ok(ranked)
    }

    /// The tool with its argument held to the values that exist, less those that it has looked at.
    fn narrowed(&self, tool: &ToolSpec) -> ToolSpec {
        let mut tool = tool.clone();
        for choices in self
            .turn
            .request
            .choices
            .iter()
            .filter(|choices| self.guidance.choices && choices.tool == tool.name)
        {
            let is_seen = |value: &&String| {
                self.situation.facts.iter().any(|fact| {
                    fact.is_harmless
                        && fact.name == tool.name
                        && fact.arguments[&choices.argument] == **value
                })
            };
            let values: Vec<&String> =
                choices.values.iter().filter(|value| !is_seen(value)).collect();
            if !values.is_empty() {
                tool.input_schema["properties"][&choices.argument]["enum"] = json!(values);
            }
        }
        tool
    }

    /// Has the model write one call of one of these tools.
    fn write(&mut self, prefix: &str, tools: &[ToolSpec]) -> Result<Option<Candidate>> {
        let [before, middle, _] = self.syntax.pieces();
        let grammar = grammar::rest_of_call(
            self.syntax,
            &Vec::from_iter(tools.iter().map(|tool| self.narrowed(tool))),
        );
        let written = self.turn.write(
            &format!("{prefix}{before}"),
            Some(&grammar),
            &[],
            MAX_CALL_TOKENS,
            &mut |_| {},
        )?;
        let call = written.text.split_once(middle).and_then(|(name, rest)| {
            Some((tools.iter().find(|tool| tool.name == name)?, leading_json(rest)?.0))
        });
        let Some((tool, mut arguments)) = call else { return Ok(None) };
        if self.guidance.grounding {
            self.known.prune(tool, &mut arguments);
        }
        let shares = self.known.shares(tool, &arguments);
        trace(
            json!({"name": tool.name, "arguments": arguments, "sureness": written.min_token_probability, "grounded": shares}),
        );
        Ok(Some(Candidate {
            uses_result: self
                .asked
                .shares(tool, &arguments)
                .iter()
                .zip(&shares)
                .any(|(without, with)| with > without),
            copied: if shares.is_empty() {
                1.0
            } else {
                shares.iter().sum::<f32>() / shares.len() as f32
            },
            grounded: if self.guidance.grounding {
                shares.into_iter().fold(1.0, f32::min)
            } else {
                1.0
            },
            min_token_probability: written.min_token_probability,
            name: tool.name.clone(),
            arguments,
        }))
    }
}
