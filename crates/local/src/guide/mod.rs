//! Help for a small model, which can write a call but cannot be trusted to choose one.
//!
//! The model continues a list of steps, after examples of the same form. Each call that it writes
//! is vetted before it is proposed, and one that fails gives way to a look, or to a question for the
//! user. Only [`writer`] runs the model, so the rest is tested with a scripted one.

mod answer;
mod arithmetic;
mod check;
mod choose;
mod claims;
mod closer;
mod columns;
mod comparison;
mod conditions;
mod days;
mod effects;
mod errands;
mod excess;
mod fact;
mod files;
mod filters;
mod focus;
mod goals;
mod grounding;
mod highlights;
mod inquiry;
mod keys;
mod layout;
mod leads;
mod memory;
mod names;
mod notation;
mod notes;
mod offers;
mod orders;
mod owners;
mod paging;
mod paraphrases;
mod pattern;
mod picks;
mod plan;
mod postponement;
mod ranking;
mod reason;
mod records;
mod referents;
mod scratchpad;
mod shifts;
mod shortlist;
mod sieve;
mod situation;
mod suppliers;
mod survey;
mod tally;
mod telling;
#[cfg(test)]
mod tests;
mod thinking;
mod titles;
mod verbs;
mod vet;
mod working;
mod writer;

use crate::engine::generate::End;
use crate::guidance::Guidance;
use crate::prompt::Prompter;
use crate::turn::Turn;
use answer::{Answer, Step};
use choose::{Chooser, Lack};
pub use memory::Memory;
use notes::Note;
use plan::Progress;
use situation::Situation;
use vet::Vetter;
use writer::{Draft, Writer};
use yoke_model::{Request, Sink};
use yoke_transcript::{Call, Result, StreamEvent};

/// The prompt from which the model's next step is drawn. It has all tools, since only the model can
/// say which are left out.
pub fn prompt(guidance: &Guidance, prompter: &Prompter, request: &Request) -> Result<String> {
    scratchpad::draft(guidance, &Situation::of(request)).render(prompter)
}

pub fn reply(
    guidance: &Guidance,
    turn: &mut Turn<'_>,
    memory: &mut Memory,
    sink: Sink<'_>,
) -> Result<End> {
    turn.sample_as_asked();
    let request = turn.request;
    if request.messages.last().is_some_and(|message| message.is_prompt()) {
        *memory = Memory::default();
    }
    let adapted = adapted(guidance, request, &mut memory.before(turn))?;
    let mut situation = Situation::of(&adapted);
    let mut notes = split(guidance, &mut situation, turn)?;
    turn.read_prompt(&scratchpad::draft(guidance, &situation).render(turn.prompter)?)?;
    let step =
        step_through_errands(guidance, &mut situation, &mut memory.before(turn), &mut notes)?;
    if !notes.is_empty() {
        sink(StreamEvent::thinking(&notes));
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
        Step::Answer(answer) => answer::finish(turn, &situation, &answer, sink),
    }
}

/// The request with only the tools that have a part in it, with all that plainly only read as looks, and
/// with a note on each id.
fn adapted(guidance: &Guidance, request: &Request, writer: &mut dyn Writer) -> Result<Request> {
    let mut request = request.clone();
    if guidance.explore {
        let looks = effects::presumed_looks(guidance, &request, writer)?;
        request.harmless_tools.extend(looks);
    }
    keys::explain(&mut request);
    if files::scope::leaves_out_files(&request, writer)? {
        files::scope::drop_built_in_tools(&mut request);
    }
    Ok(request)
}

/// Takes a new prompt in parts if it has several errands, and gives the note that says so.
fn split(
    guidance: &Guidance,
    situation: &mut Situation<'_>,
    writer: &mut dyn Writer,
) -> Result<String> {
    let errands = if guidance.errands { errands::of(situation, writer)? } else { Vec::new() };
    if errands.is_empty() {
        return Ok(String::new());
    }
    let line = notes::errands_line(&errands);
    situation.take(Note::Errands(errands));
    Ok(line)
}

/// The next step. Where that would end an errand, its answer is kept and the next errand starts.
fn step_through_errands(
    guidance: &Guidance,
    situation: &mut Situation<'_>,
    writer: &mut dyn Writer,
    all_notes: &mut String,
) -> Result<Step> {
    loop {
        if guidance.check {
            situation.shortlist = shortlist::of(situation, writer)?;
        }
        let draft = scratchpad::draft(guidance, situation);
        let (new_notes, step) = next_step(guidance, situation, writer, draft)?;
        *all_notes += &new_notes;
        notes::read(&new_notes).into_iter().for_each(|note| situation.take(note));
        let Step::Answer(answer) = &step else { return Ok(step) };
        if situation.errands.waiting.is_empty()
            || (!answer.is_success && errands::depends_on_this_one(situation))
        {
            return Ok(step);
        }
        let outcome = answer::whole(writer, situation, answer)?;
        *all_notes += &notes::outcome_line(&outcome);
        situation.take(Note::Outcome(outcome));
    }
}

/// A step that the model has chosen without thinking.
struct QuickStep {
    /// The steps that it follows from.
    draft: Draft,
    step: Step,
    /// The lines that tell of skipped changes.
    skips: String,
    lack: Option<Lack>,
}

/// The notes that later steps need, and the step.
fn next_step(
    guidance: &Guidance,
    situation: &Situation<'_>,
    writer: &mut dyn Writer,
    draft: Draft,
) -> Result<(String, Step)> {
    if guidance.think
        && let Progress::Pending(pending) = plan::progress(situation)
    {
        let vetter = Vetter::new(guidance, situation);
        let calls = plan::next_calls(&vetter, situation, writer, &draft, pending)?;
        if !calls.is_empty() {
            return Ok((String::new(), Step::Calls(calls)));
        }
    }
    let draft = draft.and(&highlights::lines(situation));
    let sorted = ranking::line(situation, writer, &draft)?;
    let draft = draft.and(&sorted);
    let draft = draft.and(&tally::line(situation, writer, &draft)?);
    let quick = quick_step(guidance, situation, writer, draft)?;
    let looks = if guidance.explore { survey::owed_looks(situation, &quick) } else { Vec::new() };
    if !looks.is_empty() {
        return Ok((String::new(), Step::Calls(looks)));
    } else if let Some(outcome) =
        thinking::reconsider(guidance, situation, writer, &quick, &sorted)?
    {
        return Ok(outcome);
    } else if !quick.skips.is_empty()
        || !guidance.working
        || !working::is_needed(situation, &quick.step)
    {
        return Ok((quick.skips, quick.step));
    }
    let working = working::write(situation, writer, &quick.draft)?;
    let draft = quick.draft.and(&working);
    if let Step::Answer(_) = quick.step {
        return Ok((working, Step::Answer(Answer::opened(writer, &draft)?)));
    }
    let QuickStep { skips, step, .. } = quick_step(guidance, situation, writer, draft)?;
    Ok((working + &skips, step))
}

fn quick_step(
    guidance: &Guidance,
    situation: &Situation<'_>,
    writer: &mut dyn Writer,
    draft: Draft,
) -> Result<QuickStep> {
    let mut chooser = Chooser::new(guidance, situation, writer, draft.clone());
    let calls = chooser.calls()?;
    let step = if calls.is_empty() {
        answer::begin(guidance, situation, &mut chooser)?
    } else {
        Step::Calls(calls)
    };
    let skips = chooser.skips.into_iter().map(|(_, note)| note).collect();
    Ok(QuickStep { draft, step, skips, lack: chooser.lack })
}
