//! The model's thought, and the changes that it comes to.

use crate::guide::grounding::{Known, is_composed};
use crate::guide::notation::{Action, signature};
use crate::guide::notes::Plan;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::scratchpad;
use crate::guide::writer::{Draft, Writer};
use yoke_transcript::{Result, ToolSpec};

/// What follows these seldom changes the outcome, and takes a third of the time.
const SECOND_THOUGHTS: [&str; 4] =
    ["Alternatively,", " double-check", " me make sure", " again to make sure"];
/// This much is written whatever it says, since a thought starts with the request and the data.
const OPENING_TOKENS: usize = 128;
/// A thought with more words of doubt has lost its way, or lacks a fact.
const MAX_DOUBTS: usize = 4;
const IS_MET: &str = "\n\nSo is the user's condition met?";
const UNMET: f32 = 0.2;
const SUMMARY: &str = "What to do, with one line for each step and the id of its item:\n-";
const SUMMARY_TOKENS: usize = 200;
const END: &str = "END";
/// A longer plan is dropped, since a part of one would be reported as the whole.
const MAX_CALLS: usize = 12;

static DOUBT: Pattern =
    pattern!(r"\b(maybe|perhaps|wait|hmm|assum\w+|might be|that's a problem)\b");

/// The thought up to the end of a sentence; nothing if it is not through within `budget` tokens. From
/// half a thought, the model would list a call for every item that it has mentioned.
pub fn write(writer: &mut dyn Writer, brief: &Draft, budget: usize) -> Result<Option<String>> {
    let opening = writer.until(brief, &[], OPENING_TOKENS)?;
    let draft = brief.and(&opening);
    let Some(rest) = writer.block(&draft, &SECOND_THOUGHTS, budget - OPENING_TOKENS)? else {
        return Ok(None);
    };
    let text = draft.reply + &rest;
    let text = text.trim_end();
    let last_end = text.rfind('\n').max(text.rfind(". ").map(|place| place + 1));
    let end = last_end.filter(|_| !text.ends_with(['.', ')'])).unwrap_or(text.len());
    Ok(Some(text[..end].trim().into()))
}

pub fn is_lost(thought: &str) -> bool {
    DOUBT.find_iter(thought).count() > MAX_DOUBTS
}

/// `thought` is the brief with the thought as its reply.
pub fn finds_condition_unmet(writer: &mut dyn Writer, thought: &Draft) -> Result<bool> {
    Ok(writer.prefers(&thought.and(IS_MET), " Yes", " No")? < UNMET)
}

/// The changes that follow from a thought. The model first sums it up in words, since it would
/// otherwise write a call for each alternative that it has weighed.
pub fn plan(writer: &mut dyn Writer, after: &Draft, tools: &[ToolSpec]) -> Result<Plan> {
    let draft = after.and(SUMMARY);
    let Some(summary) = writer.block(&draft, &["\n\n"], SUMMARY_TOKENS)? else {
        return Ok(Plan::default());
    };
    let signatures = Vec::from_iter(tools.iter().map(signature)).join("\n");
    let mut draft = draft.and(&format!(
        "{summary}\n\nThe tools are:\n{signatures}\n\nThe steps were:\n-{summary}\n\nAs calls, followed by the word {END}:\n1."
    ));
    let mut calls = Vec::new();
    loop {
        let (_, tool) = scratchpad::ranked(writer, &draft, tools)?[0];
        let Some(call) = writer.call(&draft, tool)? else { return Ok(Plan::default()) };
        if calls.contains(&call) || !is_in(&summary, tool, &call) {
            break;
        } else if calls.len() == MAX_CALLS {
            return Ok(Plan::default());
        }
        let endings = [format!("\n{}.", calls.len() + 2), format!("\n{END}"), "\n\n".into()];
        let endings = endings.map(|ending| format!(" {call}{ending}"));
        calls.push(call);
        if writer.odds(&draft, &endings)?[0] < 0.5 {
            break;
        }
        draft.reply += &endings[0];
    }
    Ok(Plan { summary: summary.trim().into(), calls })
}

/// Whether a step of the summary has a value of the call. The model goes on listing calls past the
/// last step, and writes one for an item that is to be left alone.
fn is_in(summary: &str, tool: &ToolSpec, call: &Action) -> bool {
    static NO_STEP: Pattern = pattern!(
        r"\A\W*(keep|leave|skip|ask|do not|don't|nothing|none|no|there (is|are) no)\b|\bno (further )?(action|change)"
    );
    let steps = Vec::from_iter(summary.lines().filter(|line| !NO_STEP.is_match(line)));
    let mut shares = Vec::from_iter(Known::of(&steps.join("\n")).shares(tool, &call.arguments));
    shares.retain(|(name, _)| !is_composed(name));
    !steps.is_empty() && (shares.is_empty() || shares.iter().any(|(_, share)| *share == 1.0))
}
