//! The model's own thinking, once the facts are in and before anything is changed or answered.
//!
//! Thinking from the start, a small model imagines the results of looks, and acts on them. With the
//! real results before it, it sorts, counts and matches far better than it does in one quick step.
//! So the quick steps gather the facts, and a thought decides what to do about them.

mod brief;
pub mod occasion;
pub mod prose;
pub mod pruning;
pub mod summary;
mod thought;

use super::answer::{Answer, Step};
use super::choose::Chooser;
use super::notes::{self, Plan};
use super::situation::Situation;
use super::vet::Vetter;
use super::writer::{Draft, Thinking, Writer};
use super::{QuickStep, conditions, plan, survey};
use crate::guidance::Guidance;
use crate::turn::thinking_budget;
use yoke_transcript::Result;

/// A thought that is not through by then is going in circles.
const MAX_TOKENS: usize = 896;
/// Few thoughts are through in less.
const MIN_TOKENS: usize = 256;
/// These are kept for the summary and the calls, or for the answer.
const RESERVE: usize = 320;

/// The notes of a thought, and the step that it leads to; nothing if the quick step stands.
/// `sorted` is a list that code has put in order, or empty.
pub fn reconsider(
    guidance: &Guidance,
    situation: &Situation<'_>,
    writer: &mut dyn Writer,
    quick: &QuickStep,
    sorted: &str,
) -> Result<Option<(String, Step)>> {
    let budget = budget(situation, writer);
    if !guidance.think || budget < MIN_TOKENS || !occasion::is_due(situation, quick) {
        return Ok(None);
    }
    let vetter = Vetter::new(guidance, situation);
    let is_order = vetter.wants_change(writer)?;
    // For a question, the calls are looks with no declared effect. A thought would imagine their results.
    if !is_order && matches!(quick.step, Step::Calls(_)) {
        return Ok(None);
    }
    let Some(brief) = brief::draft(situation, is_order, sorted) else { return Ok(None) };
    let text = thought::write(writer, &brief, budget)?;
    let Some(text) = text.filter(|text| !is_order || !thought::is_lost(text)) else {
        // The model often loses its way because a fact is missing. The empty plan counts the thought.
        let mut chooser = Chooser::new(guidance, situation, writer, quick.draft.clone());
        let looks = if guidance.explore { chooser.further_look()? } else { Vec::new() };
        let note = notes::plan_line(&Plan::default());
        return Ok((!looks.is_empty()).then_some((note, Step::Calls(looks))));
    };
    let notes = notes::thought_lines(&text);
    let thought = Draft { reply: text.clone(), ..brief.clone() };
    let after = Draft { thinking: Thinking::Closed(text), reply: String::new(), ..brief };
    if !is_order {
        let answer = Answer::begun(writer, after)?;
        let is_early = guidance.explore && answer.admits_gap();
        let looks = if is_early { survey::before_giving_up(situation) } else { Vec::new() };
        if looks.is_empty() {
            return Ok(Some((notes, Step::Answer(answer))));
        }
        return Ok(Some((notes + &notes::plan_line(&Plan::default()), Step::Calls(looks))));
    } else if hangs_on_condition(situation) && thought::finds_condition_unmet(writer, &thought)? {
        return Ok(Some((notes, Step::Answer(Answer::declining(after)))));
    }
    let tools = Vec::from_iter(plan::tools(situation).cloned());
    if tools.is_empty() {
        return Ok(None);
    }
    let Plan { summary, calls } = thought::plan(writer, situation, &after, &tools)?;
    let calls = calls.iter().map(|call| vetter.mended_planned(writer, call));
    let mut calls = pruning::sound_calls(&vetter, situation, calls.collect::<Result<_>>()?);
    if guidance.check {
        calls = pruning::without_afterthoughts(situation, &thought.reply, calls);
        calls = pruning::without_unasked_texts(situation, calls);
        calls = pruning::with_wanted_tools(&vetter, writer, &quick.step, calls)?;
        calls = pruning::without_misfits(writer, situation, calls)?;
    }
    let plan = Plan { summary, calls };
    let first = plan::next_calls(&vetter, situation, writer, &quick.draft, &plan.calls)?;
    Ok((!first.is_empty()).then(|| (notes + &notes::plan_line(&plan), Step::Calls(first))))
}

fn budget(situation: &Situation<'_>, writer: &dyn Writer) -> usize {
    let sampling = &situation.request.sampling;
    if sampling.reasoning_effort.as_deref() == Some("none") {
        return 0;
    }
    let room = writer.room_to_think().saturating_sub(RESERVE);
    thinking_budget(sampling).min(MAX_TOKENS).min(room)
}

/// Whether a condition decides between making changes and making none.
fn hangs_on_condition(situation: &Situation<'_>) -> bool {
    let question = situation.question();
    conditions::is_conditional(&question)
        && !conditions::has_branches(&question)
        && !situation.has_changed()
}
