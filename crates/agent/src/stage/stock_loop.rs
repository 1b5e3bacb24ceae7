//! The stock wiring of the stages.

use super::act::{self, Plan};
use super::{compact, context, gate, llm, review};
use crate::calls::admission::Course;
use crate::calls::started::Reader;
use crate::conversation::Conversation;
use crate::next::Next;
use yoke_transcript::{Error, Message, PlanStage, Result, Resume, StopReason, Transcript};

/// The calls run here, for the model to read.
pub const PLAN: Plan =
    Plan { course: Course::Continue, reader: Reader::Model, has_host: false, run_loop: run };

pub fn run(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<Next> {
    resume(conversation, transcript)?;
    loop {
        let next = step(conversation, transcript, PLAN)?;
        if !next.is_running() {
            transcript.sync()?;
            return Ok(next);
        }
    }
}

/// Runs the stage whose turn it is, and returns which that was; or how the run has ended.
pub fn step(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    plan: Plan,
) -> Result<Next> {
    let next = conversation.next(transcript.state());
    match next {
        Next::Model => llm::llm(conversation, transcript)?,
        Next::Gate => gate::gate(conversation, transcript)?,
        Next::Act => drop(act::act(conversation, transcript, plan)?),
        Next::Review => review::review(conversation, transcript)?,
        Next::Compact => compact::compact(conversation, transcript)?,
        Next::Waiting | Next::Done | Next::Stopped(_) => {}
    }
    Ok(next)
}

/// Records a change of settings, clears an earlier stop, and asks open questions again.
pub fn resume(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    let next = conversation.next(transcript.state());
    if next != Next::Done {
        context::record_settings(conversation, transcript)?;
    }
    clear_stop(conversation, transcript)
}

/// Clears an earlier stop, and asks open questions again.
pub fn clear_stop(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    // These two stops are worked out from the steps, and need not be on record.
    let is_stuck = matches!(
        conversation.next(transcript.state()),
        Next::Stopped(stop) if matches!(stop.reason, StopReason::Invalid | StopReason::Repeat)
    );
    if is_stuck || transcript.state().stop().is_some() {
        transcript.append(Resume::default())?;
    }
    if conversation.next(transcript.state()) == Next::Waiting {
        gate::gate(conversation, transcript)?;
    }
    Ok(())
}

/// Appends a new user message, after closing the calls that a crash or a question left open.
pub fn prompt(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    message: Message,
) -> Result<()> {
    close_open_calls(conversation, transcript)?;
    transcript.append(message)
}

pub fn set_plan(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    stage: PlanStage,
) -> Result<()> {
    let state = transcript.state();
    if stage == PlanStage::Accepted && state.proposed_plan().is_none() {
        return Err(Error::usage("there is no plan to accept").hint("ask for one in plan mode"));
    }
    if state.is_planning() == (stage == PlanStage::Planning) {
        return Ok(());
    }
    // No message may stand between a call and its result.
    close_open_calls(conversation, transcript)?;
    stage.records().into_iter().try_for_each(|record| transcript.append(record))
}

fn close_open_calls(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    if transcript.state().open_step().is_some() {
        let plan = Plan { course: Course::Abandon, ..PLAN };
        conversation.run_stage("act", transcript, |conversation, transcript| {
            act::run_calls(conversation, transcript, plan)
        })?;
    }
    Ok(())
}
