//! Help for a model that was trained to write calls for one question, and never saw a result.

mod grounding;
mod situation;

use crate::device::Turn;
use crate::engine::backend::logs;
use crate::engine::generate::End;
use crate::grammar;
use crate::profile::{CallSyntax, fill};
use crate::prompt::Prompter;
use grounding::Known;
use serde::Deserialize;
use serde_json::{Value, json};
use situation::Situation;
use yoke_model::{Request, Sink};
use yoke_transcript::support::leading_json;
use yoke_transcript::{Error, Message, Result, Role, StreamEvent, ToolSpec};

const MAX_CALLS: usize = 8;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guidance {
    call_above: f32,
    invent_above: f32,
    more_above: f32,
    again_above: f32,
    tries: usize,
    grounding: bool,
    pub choices: bool,
    question_again: String,
    fact: String,
    listing: String,
    answer_system: String,
    answer: String,
}

fn trace(entry: Value) {
    if logs("guidance") {
        crate::say(entry);
    }
}

pub fn call_prompt(guidance: &Guidance, prompter: &Prompter, request: &Request) -> Result<String> {
    let situation = Situation::of(request);
    let mut question = situation.question.clone();
    if let Some(choices) =
        request.choices.first().filter(|choices| guidance.choices && !choices.values.is_empty())
    {
        question = fill(
            &guidance.listing,
            &[("question", &question), ("choices", &choices.values.join(", "))],
        );
    }
    if !situation.facts.is_empty() {
        question = fill(
            &guidance.question_again,
            &[("question", &question), ("facts", &situation.facts_text(guidance))],
        );
    }
    let mut messages = situation.history;
    messages.push(Message::user(question).into());
    prompter.render_messages(&messages, &request.tools, None)
}

#[derive(Clone, PartialEq)]
struct Proposal {
    name: String,
    arguments: Value,
}

struct Guide<'a, 't> {
    guidance: &'a Guidance,
    turn: &'a mut Turn<'t>,
    syntax: &'a CallSyntax,
    situation: Situation,
    tools: Vec<ToolSpec>,
    known: Known,
}

impl Guide<'_, '_> {
    fn write(&mut self, prefix: &str, tools: &[ToolSpec]) -> Result<Option<(Proposal, f32)>> {
        let [before, middle, _] = self.syntax.pieces();
        let written = self.turn.write(
            &format!("{prefix}{before}"),
            Some(&grammar::rest_of_call(self.syntax, tools)),
            &[],
            1024,
            &mut |_| {},
        )?;
        let Some((name, mut arguments)) = written
            .text
            .split_once(middle)
            .and_then(|(name, rest)| Some((name.to_string(), leading_json(rest)?.0)))
        else {
            return Ok(None);
        };
        let tool = tools.iter().find(|tool| tool.name == name).unwrap();
        let raw = arguments.clone();
        if self.guidance.grounding {
            self.known.prune(tool, &mut arguments);
        }
        let shares = self.known.shares(tool, &arguments);
        trace(
            json!({"name": name, "arguments": arguments, "raw": Some(&raw).filter(|raw| **raw != arguments), "weakest": written.weakest, "shares": shares}),
        );
        Ok(Some((Proposal { name, arguments }, shares.into_iter().fold(1.0, f32::min))))
    }

    fn more(&mut self, prefix: &str) -> Result<f32> {
        let odds = self.turn.engine.odds(
            prefix,
            &[
                format!(
                    "{}{}",
                    self.syntax.between.as_deref().unwrap_or_default(),
                    self.syntax.pieces()[0]
                ),
                self.syntax.close.clone(),
            ],
        )?;
        let p = odds[0] / (odds[0] + odds[1]);
        trace(json!({"more": p}));
        Ok(p)
    }

    fn ranked(&mut self, prefix: &str) -> Result<Vec<(f32, ToolSpec)>> {
        let [before, middle, _] = self.syntax.pieces();
        let names: Vec<String> =
            self.tools.iter().map(|tool| format!("{before}{}{middle}", tool.name)).collect();
        let odds =
            if names.len() == 1 { vec![1.0] } else { self.turn.engine.odds(prefix, &names)? };
        let total: f32 = odds.iter().sum();
        let mut ranked: Vec<_> =
            odds.into_iter().map(|p| p / total).zip(self.tools.clone()).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        trace(
            json!({"ranked": ranked.iter().map(|(p, tool)| format!("{} {p:.3}", tool.name)).collect::<Vec<_>>()}),
        );
        Ok(ranked)
    }

    fn first_calls(&mut self, prompt: &str) -> Result<Vec<Proposal>> {
        let p = self.turn.engine.odds(prompt, std::slice::from_ref(&self.syntax.open))?[0];
        trace(json!({"call": p}));
        if p < self.guidance.call_above {
            return Ok(Vec::new());
        }
        let mut prefix = format!("{prompt}{}", self.syntax.open);
        let mut best: Option<(Proposal, f32)> = None;
        let mut tools = self.tools.clone();
        for _ in 0..self.guidance.tries.min(tools.len()) {
            let Some((call, share)) = self.write(&prefix, &tools)? else { break };
            tools.retain(|tool| tool.name != call.name);
            if best.as_ref().is_none_or(|(_, best)| share >= 0.5 && share > *best) {
                best = Some((call, share));
            }
            if share > 0.0 {
                break;
            }
        }
        let Some((first, share)) = best else { return Ok(Vec::new()) };
        if share == 0.0 && p < self.guidance.invent_above {
            return Ok(Vec::new());
        }
        prefix += &self.syntax.one(&first.name, &first.arguments);
        let mut calls = vec![first];
        while calls.len() < MAX_CALLS && self.more(&prefix)? > self.guidance.more_above {
            prefix += self.syntax.between.as_deref().unwrap_or_default();
            let tool = self.ranked(&prefix)?.remove(0).1;
            if tool.name != calls[0].name {
                break;
            }
            let Some((call, _)) =
                self.write(&prefix, &[tool])?.filter(|(call, _)| !calls.contains(call))
            else {
                break;
            };
            prefix += &self.syntax.one(&call.name, &call.arguments);
            calls.push(call);
        }
        Ok(calls)
    }

    fn next_call(&mut self, prompt: &str) -> Result<Vec<Proposal>> {
        let made: Vec<Proposal> = self
            .situation
            .facts
            .iter()
            .map(|fact| Proposal { name: fact.name.clone(), arguments: fact.arguments.clone() })
            .collect();
        let between = self.syntax.between.clone().unwrap_or_default();
        let listed: Vec<String> = made
            .iter()
            .map(|call| {
                self.turn.engine.vocab.defuse(&self.syntax.one(&call.name, &call.arguments))
            })
            .collect();
        let prefix = format!("{prompt}{}{}", self.syntax.open, listed.join(&between));
        let more = self.more(&prefix)?;
        let prefix = prefix + &between;
        let has_failed = self.situation.facts.last().is_some_and(|fact| fact.failed);
        let asked = Known::of(&self.situation.question);
        let succeeded =
            |name: &str| self.situation.facts.iter().any(|fact| fact.name == name && !fact.failed);
        let used: Vec<String> = self
            .tools
            .iter()
            .map(|tool| tool.name.clone())
            .filter(|name| succeeded(name))
            .collect();
        let mut tries = 0;
        for (p, tool) in self.ranked(&prefix)? {
            let is_harmless = self.turn.request.harmless_tools.contains(&tool.name);
            let is_used = used.contains(&tool.name);
            let is_wanted = more * p > self.guidance.again_above;
            if !(is_wanted || (is_harmless && !is_used) || (has_failed && p > 0.2))
                || tries >= self.guidance.tries
            {
                continue;
            }
            tries += 1;
            let Some((call, share)) = self.write(&prefix, std::slice::from_ref(&tool))? else {
                continue;
            };
            let is_news = asked
                .shares(&tool, &call.arguments)
                .iter()
                .zip(self.known.shares(&tool, &call.arguments))
                .any(|(before, now)| now > *before);
            if !made.contains(&call) && share >= 0.5 && (is_wanted || is_news || has_failed) {
                return Ok(vec![call]);
            }
        }
        Ok(Vec::new())
    }
}

pub fn reply(guidance: &Guidance, turn: &mut Turn<'_>, sink: Sink<'_>) -> Result<End> {
    let (request, prompter) = (turn.request, turn.prompter);
    let syntax = prompter
        .profile
        .calls
        .as_ref()
        .ok_or_else(|| Error::usage("guidance needs a call syntax"))?;
    let situation = Situation::of(request);
    let prompt = call_prompt(guidance, prompter, request)?;
    let mut tools = request.tools.clone();
    for choices in
        request.choices.iter().filter(|choices| guidance.choices && !choices.values.is_empty())
    {
        for tool in tools.iter_mut().filter(|tool| tool.name == choices.tool) {
            tool.input_schema["properties"][&choices.argument]["enum"] =
                choices.values.clone().into();
        }
    }
    let said =
        situation.history.iter().map(|message| message.text()).chain([situation.question.clone()]);
    let known = Known::of(
        &said
            .chain(situation.facts.iter().map(|fact| fact.result.clone()))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let mut guide = Guide { guidance, turn, syntax, situation, tools, known };
    let calls = if guide.situation.facts.is_empty() {
        guide.first_calls(&prompt)?
    } else {
        guide.next_call(&prompt)?
    };
    let situation = guide.situation;
    if !calls.is_empty() {
        sink(StreamEvent::text(syntax.all(&Vec::from_iter(
            calls.iter().map(|call| syntax.one(&call.name, &call.arguments)),
        ))));
        return Ok(End::Finished);
    }
    let mut messages = situation.history.clone();
    if situation.facts.is_empty() {
        messages.push(Message::user(&situation.question).into());
    } else {
        messages.insert(
            messages.iter().take_while(|m| m.role == Role::System).count(),
            Message::system(&guidance.answer_system).into(),
        );
        messages.push(
            Message::user(fill(
                &guidance.answer,
                &[("question", &situation.question), ("facts", &situation.facts_text(guidance))],
            ))
            .into(),
        );
    }
    let mut prompt = prompter.render_messages(&messages, &[], None)?;
    turn.say(&mut prompt, request.schema.as_ref().map(grammar::value).as_deref(), &[], sink)
}
