//! The gate: a decision on each call, before any of them runs.

use super::decide::{nth_call, open_step};
use crate::grants::Grant;
use crate::{Agent, Answer, Next};
use yoke_transcript::{Error, Result, Transcript};

impl Agent {
    /// Validates the model's calls, applies the policy, and asks where it must. Questions that were
    /// left waiting are asked again.
    pub fn gate(&mut self, transcript: &mut Transcript) -> Result<()> {
        if !matches!(self.next(transcript.state()), Next::Gate | Next::Waiting) {
            return Ok(());
        }
        self.stage(transcript, |agent, transcript| {
            agent.load_tools_for(transcript.state())?;
            for index in 0..open_step(transcript.state())?.every_call().count() {
                let step = open_step(transcript.state())?;
                let (_, call) = nth_call(step, index)?;
                // A script's calls are decided as it runs.
                if call.is_waiting() || (call.is_untouched() && step.parent_of(index).is_none()) {
                    agent.decide(transcript, index, None)?;
                    agent.interrupt.check()?;
                }
            }
            Ok(())
        })
    }

    /// Records a person's answer on a waiting call of the open step. `note` is their reason for
    /// allowing it.
    pub fn answer(
        &mut self,
        transcript: &mut Transcript,
        index: usize,
        answer: &Answer,
        by: &str,
        note: &str,
    ) -> Result<()> {
        self.attach(transcript);
        let step = open_step(transcript.state())?;
        let asked = step
            .call(index)
            .filter(|(_, call)| call.is_waiting())
            .and_then(|(_, call)| call.decision.as_deref());
        let mut decision = asked
            .cloned()
            .ok_or_else(|| Error::usage(format!("call {}.{index} is not waiting", step.number)))?;
        if *answer == Answer::Defer {
            return Ok(());
        }
        let mut offer = None;
        if matches!(answer, Answer::AllowInConversation | Answer::AllowInProject)
            && decision.offer.is_some()
        {
            // The question is only a line in a file, so the rule is worked out anew from the call.
            self.load_tools_for(transcript.state())?;
            offer =
                self.rule_on(transcript.state(), step, index, None).1.and_then(|call| call.offer);
            if offer.as_ref().map(Grant::as_settings) != decision.offer {
                return Err(Error::usage(
                    "the rule that was shown for this call is not the one that would be added",
                )
                .hint("continue the run with the same flags as before, to be asked anew"));
            }
        }
        if !note.is_empty() {
            decision.reason = note.into();
        }
        self.record_answer(
            nth_call(step, index)?.0,
            &mut decision,
            offer.as_ref(),
            answer,
            by.into(),
        )?;
        transcript.append(decision)?;
        transcript.sync()
    }
}
