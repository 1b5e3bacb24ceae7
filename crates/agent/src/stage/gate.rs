//! The stage that decides on each call before any of them runs, and takes a person's answers.

use super::session;
use crate::approval::Answer;
use crate::calls::asker::Reply;
use crate::calls::authorize::{apply_reply, decide};
use crate::calls::call::{open_call, open_step};
use crate::conversation::Conversation;
use crate::grants::Grant;
use crate::next::Next;
use yoke_transcript::{Decider, Decision, Error, Result, Transcript};

pub fn gate(conversation: &mut Conversation, transcript: &mut Transcript) -> Result<()> {
    if !matches!(conversation.next(transcript.state()), Next::Gate | Next::Waiting) {
        return Ok(());
    }
    conversation.run_stage("gate", transcript, |conversation, transcript| {
        let Some(step) = transcript.state().open_step() else {
            return session::check_answer(conversation, transcript);
        };
        let mut undecided = Vec::new();
        for (index, (_, call)) in step.every_call().enumerate() {
            // A script's calls are decided as it runs.
            if call.is_waiting() || (call.is_untouched() && step.parent_of(index).is_none()) {
                undecided.push(index);
            }
        }
        conversation.load_tools_for(transcript.state())?;
        for index in undecided {
            decide(conversation, transcript, index)?;
            conversation.interrupt.check()?;
        }
        Ok(())
    })
}

/// What the policy says now about a call of the open step.
pub fn preview_decision(
    conversation: &mut Conversation,
    transcript: &Transcript,
    index: usize,
) -> Result<Decision> {
    let state = transcript.state();
    conversation.attach(transcript);
    conversation.load_tools_for(state)?;
    Ok(conversation.gate().judge(state, open_step(state)?, index, None).decision)
}

/// Records a person's answer on a waiting call. `note` is their reason for allowing it.
pub fn answer(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    index: usize,
    answer: &Answer,
    by: &str,
    note: &str,
) -> Result<()> {
    conversation.attach(transcript);
    let state = transcript.state();
    let step = open_step(state)?;
    let waiting = step.call(index).filter(|(_, call)| call.is_waiting());
    let Some(mut decision) = waiting.and_then(|(_, call)| call.decision.as_deref()).cloned() else {
        return Err(Error::usage(format!("call {}.{index} is not waiting", step.number)));
    };
    if *answer == Answer::Defer {
        return Ok(());
    }
    let mut offer = None;
    let is_for_later_calls = matches!(answer, Answer::AllowInConversation | Answer::AllowInProject);
    if is_for_later_calls && decision.offer.is_some() {
        // The question is only a line in a file, so the rule is worked out anew from the call.
        conversation.load_tools_for(state)?;
        offer = conversation.gate().judge(state, step, index, None).offer;
        if offer.as_ref().map(Grant::as_settings) != decision.offer {
            let message =
                "the rule that was shown for this call is not the one that would be added";
            return Err(Error::usage(message).hint("continue the run, to be asked anew"));
        }
    }
    if !note.is_empty() {
        decision.reason = note.into();
    }
    let reply = Reply { answer: answer.clone(), by: Decider::named(by) };
    apply_reply(conversation, open_call(state, index)?.0, &mut decision, offer.as_ref(), reply)?;
    transcript.append(decision)?;
    transcript.sync()
}
