//! Calls that a person or another program makes, with no model. They take the same path.

use super::act::Plan;
use super::context;
use super::stock_loop::{self, PLAN};
use crate::calls::started::Reader;
use crate::conversation::Conversation;
use crate::next::Next;
use crate::tool_names::DIRECT_CALL_ID;
use serde_json::Value;
use yoke_transcript::{Call, Error, Message, Outcome, Result, Role, StopReason, Transcript};

pub fn call(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    tool: &str,
    arguments: &Value,
) -> Result<Option<Outcome>> {
    if transcript.state().context().is_none() {
        conversation.load_tools(false)?;
        transcript.append(context::for_direct_calls(conversation)?)?;
    }
    stock_loop::prompt(conversation, transcript, Message::user(format!("Call {tool}.")))?;
    let call = Call::new(DIRECT_CALL_ID, tool, arguments.to_string());
    transcript.append(Message::new(Role::Assistant, vec![call.into()]))?;
    finish_call(conversation, transcript)
}

pub fn finish_call(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
) -> Result<Option<Outcome>> {
    stock_loop::clear_stop(conversation, transcript)?;
    while transcript.state().open_step().is_some()
        && matches!(conversation.next(transcript.state()), Next::Gate | Next::Act)
    {
        stock_loop::step(conversation, transcript, Plan { reader: Reader::Caller, ..PLAN })?;
    }
    transcript.sync()?;
    let state = transcript.state();
    if let Some(stop) = state.stop() {
        let is_interrupted = stop.reason == StopReason::Interrupted;
        return Err(if is_interrupted {
            Error::interrupted()
        } else {
            Error::failed(&stop.message)
        });
    }
    match state.steps().last().and_then(|step| step.calls.first()) {
        Some(call) => Ok(call.outcome.clone()),
        None => Err(Error::usage("the transcript has no call to go on with")),
    }
}
