//! The second half of the road that every call takes: intent, effect, result.

use super::decide::{Prepared, nth_call, open_step};
use super::perform::{Form, Run};
use crate::offer::Kind;
use crate::{Agent, Next};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use yoke_tools::checkpoint::Store;
use yoke_transcript::{
    CallResult, CallState, Checkpoint, Effect, Intent, Message, NOT_RUN, Outcome, Part, Result,
    Role, Ruling, State, Transcript,
};

pub const MAX_PARALLEL: usize = 32;
pub const MAY_HAVE_RUN: &str = "This call was interrupted before its result was recorded. It may have taken effect: check before you repeat it.";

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

    /// Takes the calls in order. Reads that stand next to each other run together, as do subagents.
    fn dispatch(&mut self, transcript: &mut Transcript, abandon: bool) -> Result<()> {
        self.load_tools_for(transcript.state())?;
        let (step, count) =
            open_step(transcript.state()).map(|step| (step.number, step.calls.len()))?;
        let mut batch: Vec<Prepared> = Vec::new();
        for index in 0..count {
            let admitted = self.admit(transcript, index, abandon)?;
            let joins = |call: &Prepared| {
                call.assessment.effect == Effect::Read && call.kind != Kind::Script
            };
            let fits = |call: &Prepared| {
                joins(call)
                    && batch.len() < MAX_PARALLEL
                    && batch.iter().all(|other| other.kind == call.kind)
            };
            if admitted.as_ref().is_some_and(|call| !fits(call)) {
                self.execute(transcript, step, std::mem::take(&mut batch))?;
            }
            match admitted {
                Some(call) if joins(&call) => {
                    batch.push(call);
                    continue;
                }
                Some(call) if call.kind == Kind::Script => {
                    self.run_script(transcript, step, &call)?
                }
                Some(call) => {
                    let protected = self.protect(transcript, step, call)?;
                    self.execute(transcript, step, Vec::from_iter(protected))?
                }
                None => {}
            }
            if !self.is_settled(transcript, index)? {
                return self.wait_from(transcript, step, index, batch);
            }
        }
        self.execute(transcript, step, batch)?;
        let results = open_step(transcript.state())?.each_call().filter_map(|(call, progress)| {
            let outcome = progress.outcome.as_ref()?;
            Some(CallResult::new(&call.id, outcome.content.clone(), outcome.is_error).into())
        });
        transcript.append(Message::new(Role::User, results.collect()))
    }

    /// The call, if it may run now. One that never will gets its result here.
    pub(crate) fn admit(
        &self,
        transcript: &mut Transcript,
        index: usize,
        abandon: bool,
    ) -> Result<Option<Prepared>> {
        let step = open_step(transcript.state())?;
        let (number, (_, call)) = (step.number, nth_call(step, index)?);
        let started = call.intent.as_ref().map(|intent| intent.effect);
        if call.outcome.is_some() || (call.is_waiting() && !abandon) {
            return Ok(None);
        }
        if refusal(call).is_none()
            && !call.is_waiting()
            && started.map_or(!abandon, |effect| effect == Effect::Read)
        {
            // Only a read is repeated. A script or subagent goes on, unless the user has moved on.
            let may_run = |call: &Prepared| {
                started.is_none()
                    || (call.assessment.effect == Effect::Read
                        && (!abandon || call.kind == Kind::Plain))
            };
            if let Some(call) = self.decide(transcript, index, None)?.filter(may_run) {
                return Ok(Some(call));
            }
        }
        if started.is_some() || abandon {
            close_inner_calls(transcript, index, NOT_RUN)?;
            let refused = refusal(nth_call(open_step(transcript.state())?, index)?.1);
            let words =
                started.map_or_else(|| refused.unwrap_or(NOT_RUN.into()), |_| MAY_HAVE_RUN.into());
            transcript.append(failure(number, index, &words))?;
        }
        Ok(None)
    }

    /// Whether the call has a result. A refusal becomes one here.
    pub(crate) fn is_settled(&self, transcript: &mut Transcript, index: usize) -> Result<bool> {
        let step = open_step(transcript.state())?;
        match nth_call(step, index)?.1 {
            call if call.outcome.is_some() => Ok(true),
            call => refusal(call)
                .map(|words| failure(step.number, index, &words))
                .map_or(Ok(false), |refused| transcript.append(refused).map(|()| true)),
        }
    }

    /// Finishes what came before a waiting call, and decides on what comes after it.
    fn wait_from(
        &mut self,
        transcript: &mut Transcript,
        step: usize,
        waiting: usize,
        batch: Vec<Prepared>,
    ) -> Result<()> {
        self.execute(transcript, step, batch)?;
        for index in waiting + 1..open_step(transcript.state())?.calls.len() {
            if open_step(transcript.state())?.calls[index].is_untouched() {
                self.decide(transcript, index, None)?;
            }
        }
        Ok(())
    }

    /// Puts a checkpoint behind a call that is not a read. Where none can be had, the call is
    /// judged again as irreversible.
    pub(crate) fn protect(
        &self,
        transcript: &mut Transcript,
        step: usize,
        call: Prepared,
    ) -> Result<Option<Prepared>> {
        match self.checkpoints_for(transcript, step, &call) {
            Ok(checkpoints) => {
                checkpoints.into_iter().try_for_each(|checkpoint| transcript.append(checkpoint))?
            }
            Err(_) if !call.assessment.needs_checkpoint => {}
            Err(error) => {
                self.notice(format!("{}; changes count as irreversible", error.message()));
                return self.decide(transcript, call.index, Some(error.message()));
            }
        }
        Ok(Some(call))
    }

    pub(crate) fn checkpoints_for(
        &self,
        transcript: &Transcript,
        step: usize,
        call: &Prepared,
    ) -> Result<Vec<Checkpoint>> {
        if !call.assessment.needs_checkpoint
            && call.assessment.effect != Effect::Reversible
            && !(call.kind == Kind::Delegate && self.workspace.model_writes)
        {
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
                let mut checkpoint = Checkpoint::new(store.snapshot()?, step, kind);
                checkpoint.git = self.git_position();
                new.push(checkpoint);
                new[0].id.clone()
            }
        };
        let files = call.assessment.overwrites.iter().chain(&call.assessment.also_overwrites);
        let files: Vec<&Path> =
            files.map(|file| &**file).filter(|file| !self.workspace.is_scratch(file)).collect();
        new.extend(store.save_skipped(&base, &files)?.map(|id| Checkpoint::new(id, step, "file")));
        Ok(new)
    }

    /// Records the intent to run calls. Unless they only read, it is on disk first.
    pub(crate) fn begin(
        &self,
        transcript: &mut Transcript,
        step: usize,
        calls: &[Prepared],
    ) -> Result<()> {
        self.interrupt.check()?;
        for call in calls {
            transcript.append(Intent::now(step, call.index, call.assessment.effect))?;
        }
        if calls.iter().any(|call| call.assessment.effect != Effect::Read) {
            transcript.sync()?;
        }
        Ok(())
    }

    /// What is left of the budget of seconds.
    pub(crate) fn time_left(&self, state: &State) -> Duration {
        let seconds =
            self.budget().max_seconds.map(|most| (most - state.used().seconds).max(0.001));
        seconds
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or(Duration::MAX)
    }

    /// Runs calls at once, and records each result as it comes.
    fn execute(
        &mut self,
        transcript: &mut Transcript,
        step: usize,
        calls: Vec<Prepared>,
    ) -> Result<()> {
        self.begin(transcript, step, &calls)?;
        if calls.first().is_some_and(|call| call.kind == Kind::Delegate) {
            return self.delegate(transcript, step, &calls);
        }
        let time_left = self.time_left(transcript.state());
        let form = if self.is_called_directly { Form::Both } else { Form::Text };
        let mut runs: Vec<Run<'_>> =
            calls.iter().map(|call| self.run_of(transcript.state(), step, call, form)).collect();
        runs.iter_mut().for_each(|run| run.context.time_left = time_left);
        let mut record = |(call, outcome): (&Prepared, Option<Outcome>)| {
            let Some(mut outcome) = outcome else { return Ok(()) };
            self.add_instructions(transcript.state(), call, &mut outcome);
            transcript.append(outcome)
        };
        if let ([call], [run]) = (&calls[..], &runs[..]) {
            record((call, run.perform(call)))?;
        } else {
            std::thread::scope(|scope| {
                let (sender, finished) = mpsc::channel();
                for ((call, run), sender) in calls.iter().zip(&runs).zip(std::iter::repeat(sender))
                {
                    // Nobody listens once an earlier result could not be recorded.
                    scope.spawn(move || drop(sender.send((call, run.perform(call)))));
                }
                finished.iter().take(calls.len()).try_for_each(&mut record)
            })?;
        }
        self.interrupt.check()
    }
}

pub fn failure(step: usize, index: usize, words: &str) -> Outcome {
    Outcome::new(step, index, vec![Part::text(words)], true)
}

/// Gives a result to each call of a script that is over. `not_run` is for those that never began.
pub fn close_inner_calls(transcript: &mut Transcript, script: usize, not_run: &str) -> Result<()> {
    let step = open_step(transcript.state())?;
    let open = step.calls_of(script).filter(|(_, inner)| inner.state.outcome.is_none());
    let outcomes: Vec<Outcome> = open
        .map(|(index, inner)| {
            failure(
                step.number,
                index,
                if inner.state.intent.is_some() { MAY_HAVE_RUN } else { not_run },
            )
        })
        .collect();
    outcomes.into_iter().try_for_each(|outcome| transcript.append(outcome))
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
