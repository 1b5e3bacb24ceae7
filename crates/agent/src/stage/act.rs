//! The second half of the road that every call takes: intent, effect, result.

use super::decide::{Prepared, open_step};
use crate::{Agent, Next};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use yoke_tools::checkpoint::Store;
use yoke_tools::{CallContext, Output};
use yoke_transcript::{
    CallResult, CallState, Checkpoint, Effect, Intent, Message, Outcome, Part, Result, Role,
    Ruling, Transcript,
};

const MAX_PARALLEL: usize = 32;
const MAY_HAVE_RUN: &str = "This call was interrupted before its result was recorded. It may have taken effect: check before you repeat it.";
const NOT_RUN: &str = "This call was not run, because the user sent a new message.";

impl Agent {
    /// Runs the calls that may run, and appends the message with their results. It applies the
    /// policy itself: a recorded `allow` is only an audit record, unless a person signed it.
    pub fn act(&mut self, transcript: &mut Transcript) -> Result<()> {
        if !matches!(self.next(transcript.state()), Next::Gate | Next::Act) {
            return Ok(());
        }
        self.stage(transcript, |agent, transcript| agent.dispatch(transcript, false))
    }

    /// Appends a new user message. Calls left open by a crash or a question are closed first: a
    /// read that had started is repeated, and nothing else runs.
    pub fn prompt(&mut self, transcript: &mut Transcript, message: Message) -> Result<()> {
        if transcript.state().open_step().is_some() {
            self.stage(transcript, |agent, transcript| agent.dispatch(transcript, true))?;
        }
        transcript.append(message)
    }

    /// Takes the calls in order. Reads that stand next to each other run together.
    fn dispatch(&mut self, transcript: &mut Transcript, abandon: bool) -> Result<()> {
        let (step, count) =
            open_step(transcript.state()).map(|step| (step.number, step.calls.len()))?;
        let mut reads = Vec::new();
        for index in 0..count {
            let progress = |transcript: &Transcript| {
                open_step(transcript.state()).map(|step| step.calls[index].clone())
            };
            let call = progress(transcript)?;
            let has_started = call.intent.is_some();
            if call.outcome.is_none()
                && refusal(&call).is_none()
                && (has_started || !abandon)
                && !call.is_waiting()
            {
                let is_read = |intent: &Intent| intent.effect == Effect::Read;
                let allowed = if call.intent.as_ref().is_none_or(is_read) {
                    self.decide(transcript, index, None)?
                } else {
                    None
                };
                match allowed
                    .filter(|prepared| !has_started || prepared.assessment.effect == Effect::Read)
                {
                    Some(read) if read.assessment.effect == Effect::Read => {
                        reads.push(read);
                        if reads.len() == MAX_PARALLEL {
                            self.execute(transcript, step, std::mem::take(&mut reads))?;
                        }
                        continue;
                    }
                    Some(change) => {
                        self.execute(transcript, step, std::mem::take(&mut reads))?;
                        self.change(transcript, step, change)?;
                    }
                    None => {}
                }
            }
            let call = progress(transcript)?;
            let words = match refusal(&call) {
                _ if call.outcome.is_some() => continue,
                _ if has_started => MAY_HAVE_RUN.into(),
                Some(refusal) => refusal,
                None if abandon => NOT_RUN.into(),
                None => return self.wait_from(transcript, step, index, reads),
            };
            transcript.append(Outcome::new(step, index, vec![Part::text(words)], true))?;
        }
        self.execute(transcript, step, reads)?;
        let results = open_step(transcript.state())?.each_call().filter_map(|(call, progress)| {
            let outcome = progress.outcome.as_ref()?;
            Some(CallResult::new(&call.id, outcome.content.clone(), outcome.is_error).into())
        });
        transcript.append(Message::new(Role::User, results.collect()))
    }

    /// Finishes what came before a waiting call, and decides on what comes after it.
    fn wait_from(
        &mut self,
        transcript: &mut Transcript,
        step: usize,
        waiting: usize,
        reads: Vec<Prepared>,
    ) -> Result<()> {
        self.execute(transcript, step, reads)?;
        for index in waiting + 1..open_step(transcript.state())?.calls.len() {
            let call = &open_step(transcript.state())?.calls[index];
            if call.decision.is_none() && call.intent.is_none() && call.outcome.is_none() {
                self.decide(transcript, index, None)?;
            }
        }
        Ok(())
    }

    /// Runs a call that is not a read, behind a checkpoint where one can be had.
    fn change(
        &mut self,
        transcript: &mut Transcript,
        step: usize,
        mut call: Prepared,
    ) -> Result<()> {
        match self.checkpoints_for(transcript, step, &call) {
            Ok(checkpoints) => {
                checkpoints.into_iter().try_for_each(|checkpoint| transcript.append(checkpoint))?
            }
            Err(_) if !call.assessment.needs_checkpoint => {}
            Err(error) => {
                self.notice(format!("{}; changes count as irreversible", error.message()));
                let Some(allowed) = self.decide(transcript, call.index, Some(error.message()))?
                else {
                    return Ok(());
                };
                call = allowed;
            }
        }
        self.execute(transcript, step, vec![call])
    }

    fn checkpoints_for(
        &self,
        transcript: &Transcript,
        step: usize,
        call: &Prepared,
    ) -> Result<Vec<Checkpoint>> {
        if !call.assessment.needs_checkpoint && call.assessment.effect != Effect::Reversible {
            return Ok(Vec::new());
        }
        let (state, store) = (transcript.state(), Store::new(&self.workspace)?);
        let first_step = super::review::stretch(state).first().map_or(step, |first| first.number);
        let mut new = Vec::new();
        let base = match crate::undo::since_step(state, first_step).first() {
            Some(base) => base.id.clone(),
            None => {
                let turn_start = state.turn().first().map_or(step, |first| first.number);
                let kind = if crate::undo::since_step(state, turn_start).is_empty() {
                    "turn"
                } else {
                    "stretch"
                };
                new.push(Checkpoint::new(store.snapshot()?, step, kind));
                new[0].id.clone()
            }
        };
        if let Some(file) = &call.assessment.overwrites {
            new.extend(
                store.save_if_skipped(&base, file)?.map(|id| Checkpoint::new(id, step, "file")),
            );
        }
        Ok(new)
    }

    /// Runs calls at once, and records each result as it comes.
    fn execute(
        &self,
        transcript: &mut Transcript,
        step: usize,
        calls: Vec<Prepared>,
    ) -> Result<()> {
        self.interrupt.check()?;
        for call in &calls {
            transcript.append(Intent::now(step, call.index, call.assessment.effect))?;
        }
        if calls.iter().any(|call| call.assessment.effect != Effect::Read) {
            transcript.sync()?;
        }
        let seconds_left = self
            .settings
            .budget
            .max_seconds
            .map(|most| (most - transcript.state().used().seconds).max(0.001));
        let time_left = seconds_left
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or(Duration::MAX);
        let mut record =
            |outcome: Option<Outcome>| outcome.map_or(Ok(()), |outcome| transcript.append(outcome));
        let mut jobs: Vec<_> =
            calls.iter().map(|call| (call, self.call_context(step, call.index))).collect();
        jobs.iter_mut().for_each(|(_, context)| context.time_left = time_left);
        if let [(call, context)] = &jobs[..] {
            record(perform(step, call, context))?;
        } else {
            std::thread::scope(|scope| {
                let (sender, finished) = mpsc::channel();
                for ((call, context), sender) in jobs.iter().zip(std::iter::repeat(sender)) {
                    scope.spawn(move || sender.send(perform(step, call, context)));
                }
                finished.iter().take(jobs.len()).try_for_each(&mut record)
            })?;
        }
        self.interrupt.check()
    }
}

/// Runs one call. A read that was interrupted has no result, so that it is repeated.
fn perform(step: usize, call: &Prepared, context: &CallContext<'_>) -> Option<Outcome> {
    let start = Instant::now();
    let output = catch_unwind(AssertUnwindSafe(|| call.tool.call(&call.arguments, context)));
    let output =
        output.unwrap_or_else(|_| Output::error("The tool crashed. It may have taken effect."));
    let is_unfinished =
        output.is_error && call.assessment.effect == Effect::Read && context.interrupt.is_raised();
    let mut outcome = Outcome::new(step, call.index, output.content, output.is_error);
    outcome.latency_ms = start.elapsed().as_millis() as u64;
    (!is_unfinished).then_some(outcome)
}

/// What the model reads about a call that the gate turned down.
fn refusal(call: &CallState) -> Option<String> {
    let decision = call.decision.as_ref()?;
    let reason = decision.reason.trim_end_matches('.');
    Some(match decision.decision {
        Ruling::Invalid => decision.reason.clone(),
        Ruling::Suggest => format!("Not run: {reason}. Go on with your advice."),
        Ruling::Deny if decision.by == "policy" => format!("Refused: {reason}."),
        Ruling::Deny if reason.is_empty() => "Refused: rejected by the person.".into(),
        Ruling::Deny => format!("Refused: rejected by the person: {reason}."),
        _ => return None,
    })
}
