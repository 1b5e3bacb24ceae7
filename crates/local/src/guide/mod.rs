//! Help for a small model, which can write a call but cannot be trusted to choose one.
//!
//! The model continues a list of steps, after examples of the same form. Each call that it writes
//! is vetted before it is proposed, and one that fails gives way to a look, or to a question for the
//! user. Only [`writer`] runs the model, so the rest is tested with a scripted one.

mod check;
mod choose;
mod grounding;
mod leads;
mod notation;
mod pattern;
mod scratchpad;
mod situation;
#[cfg(test)]
mod tests;
mod vet;
mod writer;

use crate::engine::generate::End;
use crate::grammar;
use crate::guidance::Guidance;
use crate::prompt::Prompter;
use crate::turn::Turn;
use choose::{Chooser, Lack};
use notation::Action;
use pattern::{Pattern, pattern};
use scratchpad::ANSWER;
use situation::{BECAUSE, Entry, SKIPPED, Situation};
use writer::{Draft, Writer};
use yoke_model::{Request, Sink};
use yoke_transcript::{Call, Result, StreamEvent};

/// How much of an answer is read before any of it is shown.
const OPENING_TOKENS: usize = 32;
const NOT_DONE: &str = " I did not do it, because";

enum Step {
    Calls(Vec<Action>),
    Answer(Answer),
}

struct Answer {
    draft: Draft,
    /// The part that is already settled, which may be all of it.
    start: String,
    is_whole: bool,
}

/// The prompt from which the model's next step is drawn.
pub fn prompt(guidance: &Guidance, prompter: &Prompter, request: &Request) -> Result<String> {
    first_draft(guidance, &Situation::of(request)).render(prompter)
}

fn first_draft(guidance: &Guidance, situation: &Situation<'_>) -> Draft {
    let (year, month, day) = yoke_sys::date(yoke_sys::now_ms());
    scratchpad::draft(guidance, situation, &format!("{year}-{month:02}-{day:02}"))
}

pub fn reply(guidance: &Guidance, turn: &mut Turn<'_>, sink: Sink<'_>) -> Result<End> {
    let request = turn.request;
    turn.sample_as_asked();
    let situation = Situation::of(request);
    let draft = first_draft(guidance, &situation);
    turn.read_prompt(&draft.render(turn.prompter)?)?;
    let (skips, step) = next_step(guidance, &situation, turn, draft)?;
    if !skips.is_empty() {
        sink(StreamEvent::thinking(&skips));
    }
    match step {
        Step::Calls(actions) => {
            turn.fault = None;
            for (index, action) in actions.into_iter().enumerate() {
                let id = yoke_model::call_id(request.turns_taken + 1, index);
                let arguments = serde_json::Value::from(action.arguments).to_string();
                sink(StreamEvent::Call(Call::new(id, action.name, arguments)));
            }
            Ok(End::Finished)
        }
        Step::Answer(answer) => {
            let end = finish(turn, &answer, sink)?;
            if answer.start != NOT_DONE && request.schema.is_none() {
                sink(StreamEvent::text(undone(&situation, &skips)));
            }
            Ok(end)
        }
    }
}

/// The lines that tell of skipped changes, and the step.
fn next_step(
    guidance: &Guidance,
    situation: &Situation<'_>,
    writer: &mut dyn Writer,
    draft: Draft,
) -> Result<(String, Step)> {
    let mut chooser = Chooser::new(guidance, situation, writer, draft);
    let mut calls = chooser.calls()?;
    let mut draft = chooser.draft.clone();
    if situation.facts().len() > 1 {
        draft.reply += &scratchpad::reminder(situation);
    }
    draft.reply += ANSWER;
    let mut start = String::new();
    let mut is_whole = false;
    if calls.is_empty() && situation.request.schema.is_none() {
        if let Some(forced) = forced_start(guidance, situation, &chooser) {
            start = forced;
        } else {
            start = chooser.writer.line(&draft, OPENING_TOKENS)?;
            if let Some(place) = announcement(&start, situation.request) {
                calls = chooser.announced_calls()?;
                // What cannot be done must not be promised.
                let before = start[..place].rfind(". ").filter(|_| !situation.facts().is_empty());
                if let Some(end) = before.filter(|_| calls.is_empty()) {
                    start.truncate(end + 1);
                    is_whole = true;
                }
            }
        }
    }
    let skips = chooser.skips.into_iter().map(|(_, note)| note).collect();
    Ok((
        skips,
        if calls.is_empty() {
            Step::Answer(Answer { draft, start, is_whole })
        } else {
            Step::Calls(calls)
        },
    ))
}

/// A small model tends to report as done what was not, so such an answer is started for it.
fn forced_start(
    guidance: &Guidance,
    situation: &Situation<'_>,
    chooser: &Chooser<'_>,
) -> Option<String> {
    let last_change = situation.facts().into_iter().rfind(|fact| !fact.is_harmless);
    match (last_change, &chooser.lack) {
        (Some(change), _) if change.failed => Some(format!(" {}", guidance.admission)),
        (Some(_), _) => None,
        (None, _) if !chooser.skips.is_empty() => Some(NOT_DONE.into()),
        (None, Some(Lack::Evidence(claim))) => {
            Some(format!(" I could not check whether {claim}, so"))
        }
        (None, Some(Lack::Value(name))) => {
            Some(format!(" I need to know the {}.", name.replace('_', " ")))
        }
        (None, None) => None,
    }
}

/// A last line for an answer, with the changes that were skipped in this turn and not made later.
/// The model may well count them among those that it made.
fn undone(situation: &Situation<'_>, new_skips: &str) -> String {
    let earlier = situation.turn().iter().filter_map(|entry| match entry {
        Entry::Skipped(note) => Some(note.as_str()),
        _ => None,
    });
    let notes = earlier.chain(new_skips.lines().filter_map(|line| line.strip_prefix(SKIPPED)));
    let facts = situation.facts();
    let mut calls: Vec<&str> =
        notes.filter_map(|note| Some(note.rsplit_once(BECAUSE)?.0)).collect();
    calls.retain(|call| facts.iter().all(|fact| fact.action.to_string() != *call));
    calls.dedup();
    if calls.is_empty() { String::new() } else { format!("\n\nNot done: {}", calls.join("; ")) }
}

/// Where an answer announces a call, or says that it cannot do what a tool may.
fn announcement(answer: &str, request: &Request) -> Option<usize> {
    static PHRASES: Pattern = pattern!(
        r"\b(I will|I'll|let me (check|look|find|search|get|try)|I am going to|I'm going to|as an AI|I (don't|do not) have (access|real|the (cap)?ability)|I (can't|cannot|am unable to|am not able to) (access|browse|provide))\b"
    );
    let mention = || request.tools.iter().find_map(|tool| answer.find(&format!("{}(", tool.name)));
    PHRASES.find(answer).map(|phrase| phrase.start()).or_else(mention)
}

fn finish(turn: &mut Turn<'_>, answer: &Answer, sink: Sink<'_>) -> Result<End> {
    let Answer { draft, start, is_whole } = answer;
    if let Some(schema) = &turn.request.schema {
        let mut prompt = draft.and("\n").render(turn.prompter)?;
        return turn.say(&mut prompt, Some(&grammar::value(schema)), &[], sink);
    }
    let stop =
        turn.request.sampling.stop.iter().filter_map(|stop| start.trim_start().find(stop)).min();
    sink(StreamEvent::text(&start.trim_start()[..stop.unwrap_or(start.trim_start().len())]));
    if stop.is_some() || *is_whole {
        return Ok(End::Finished);
    }
    let mut prompt = draft.and(start).render(turn.prompter)?;
    turn.say(&mut prompt, None, &["\nUser:".into(), "\nCall:".into(), "\nTools:\n-".into()], sink)
}
