//! Carrying out the calls that the model has thought out.

use super::files;
use super::notation::Action;
use super::scratchpad::CALL;
use super::situation::{Entry, Situation, facts_in};
use super::vet::{Verdict, Vetter};
use super::writer::{Draft, Writer};
use serde_json::json;
use yoke_transcript::{Result, ToolSpec};

pub enum Progress<'a> {
    /// These calls are still to be made.
    Pending(&'a [Action]),
    /// All of its changes have been made.
    Done,
    /// There is none, or a call has failed or was not of it.
    Open,
}

/// The tools that a plan may use. A file is changed only by a revision.
pub fn tools<'a>(situation: &Situation<'a>) -> impl Iterator<Item = &'a ToolSpec> {
    situation.changing_tools().filter(|tool| !files::is_built_in(tool))
}

pub fn progress<'a>(situation: &'a Situation<'_>) -> Progress<'a> {
    let turn = situation.turn();
    let is_end = |entry: &Entry| matches!(entry, Entry::Plan(_) | Entry::User(_));
    let Some([Entry::Plan(plan), later @ ..]) = turn.iter().rposition(is_end).map(|at| &turn[at..])
    else {
        return Progress::Open;
    };
    let (plan, facts) = (&plan.calls, Vec::from_iter(facts_in(later)));
    let is_followed = plan.iter().zip(&facts).all(|(call, fact)| call.name == fact.action.name);
    // A line in another model's thinking may only look like a plan.
    let is_begun = plan.first().is_some_and(|first| {
        facts.first().is_some_and(|fact| !fact.is_harmless && fact.action == *first)
    });
    if !is_begun || !is_followed || facts.iter().any(|fact| fact.failed) {
        Progress::Open
    } else if facts.len() < plan.len() {
        Progress::Pending(&plan[facts.len()..])
    } else {
        Progress::Done
    }
}

/// A call of another tool waits for the next step, because it may need the results of these.
fn first_of_one_tool(calls: &[Action]) -> &[Action] {
    calls.chunk_by(|this, next| this.name == next.name).next().unwrap_or_default()
}

/// The calls for this step. There are none if any of them is unsound.
pub fn next_calls(
    vetter: &Vetter<'_>,
    situation: &Situation<'_>,
    writer: &mut dyn Writer,
    steps: &Draft,
    pending: &[Action],
) -> Result<Vec<Action>> {
    let is_under_way = matches!(progress(situation), Progress::Pending(_));
    let mut calls = Vec::new();
    for call in first_of_one_tool(pending) {
        let Some(tool) = tools(situation).find(|tool| tool.name == call.name) else { break };
        match vetter.fault_of_planned(tool, call) {
            None => calls.push(call.clone()),
            // Each such call has a step of its own, so that the model sees which id it has used.
            Some(Verdict::Invented(_)) if is_under_way && !calls.is_empty() => break,
            Some(Verdict::Invented(name)) if is_under_way => {
                let other = writer.call(&steps.and(CALL), &held_but_for(tool, call, &name))?;
                let is_sound = |other: &Action| vetter.fault_of_planned(tool, other).is_none();
                return Ok(Vec::from_iter(other.filter(is_sound)));
            }
            Some(_) => return Ok(Vec::new()),
        }
    }
    Ok(calls)
}

/// The tool with all but one parameter held to a call's values. That one stood for the id of
/// something that an earlier call has since made.
fn held_but_for(tool: &ToolSpec, call: &Action, parameter: &str) -> ToolSpec {
    let mut held = tool.clone();
    for (name, value) in call.arguments.iter().filter(|(name, _)| *name != parameter) {
        held.input_schema["properties"][name] = json!({"enum": [value]});
    }
    held.input_schema["required"] = Vec::from_iter(call.arguments.keys().cloned()).into();
    held
}
