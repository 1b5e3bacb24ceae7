//! Room to work a problem out. Made to give a figure or a formula at once, a small model guesses.

use super::answer::Step;
use super::arithmetic;
use super::grounding::Known;
use super::notes::WORKING;
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use super::situation::Situation;
use super::writer::{Draft, Writer};
use crate::turn::thinking_budget;
use yoke_transcript::Result;

/// The working is part of every later prompt, so it is kept shorter than a model's own thinking.
const MAX_TOKENS: usize = 400;
/// With any of these, the model has gone on to its next step.
const ENDS: [&str; 5] = ["\nCall:", "\nAnswer:", "\nUser:", "\nResult", "\nSkipped:"];

static SUM: Pattern = pattern!(r"[\d)] ?[+*] ?[\d(]|[\d)] [-/] [\d(]");

/// Whether a first step rests on something that the model has worked out from the user's figures:
/// a sum in a look's argument, or a new figure in an answer. A change's numbers have their own check.
pub fn is_needed(situation: &Situation<'_>, step: &Step) -> bool {
    let question = situation.question();
    let said = Known::of(&question);
    if !situation.facts().is_empty() || !said.has_numbers() {
        return false;
    }
    match step {
        Step::Calls(calls) => {
            let harmless = &situation.request.harmless_tools;
            let looks = calls.iter().filter(|call| harmless.contains(&call.name));
            let mut values = looks.flat_map(|call| call.arguments.values().map(as_text));
            values.any(|value| SUM.is_match(&value) && !is_copied(&value, &question))
        }
        Step::Answer(answer) => {
            // A numbered list starts with 1.
            let is_new = |figure| figure != 1.0 && !said.has_number(figure);
            arithmetic::numbers(&question).count() > 1
                && arithmetic::numbers(&answer.start).any(is_new)
        }
    }
}

fn is_copied(sum: &str, question: &str) -> bool {
    question.replace(' ', "").contains(&sum.replace(' ', ""))
}

/// The model's working, with its sums checked in code, as a part of the steps.
pub fn write(situation: &Situation<'_>, writer: &mut dyn Writer, draft: &Draft) -> Result<String> {
    let budget = thinking_budget(&situation.request.sampling).min(MAX_TOKENS);
    let text = arithmetic::checked(writer, &draft.and(WORKING), &ENDS, budget)?;
    Ok(format!("{WORKING}{}\n", text.trim_end()))
}
