//! Driving a live script. Each of its calls takes the road that every call takes.

use super::names::Names;
use super::replay::{Progress, Wait};
use crate::Agent;
use crate::stage::act::MAX_PARALLEL;
use crate::stage::decide::open_step;
use crate::stage::perform::Form;
use std::collections::{BTreeSet, VecDeque};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;
use std::time::{Duration, Instant};
use yoke_code::{Ending, Script, Session, Turn};
use yoke_transcript::{Call, Effect, Error, Interrupt, Outcome, Result, ScriptLeg, Transcript};

/// The most that one result hands to a script.
const MAX_RESULT_BYTES: usize = 8 << 20;

/// A request's id, and its result unless it was cancelled.
type Finished = (usize, Option<Outcome>);

pub struct Driver<'a> {
    pub agent: &'a Agent,
    pub names: &'a Names,
    pub session: &'a mut Session,
    pub progress: Progress,
    /// What has happened since the last leg was recorded.
    pub leg: ScriptLeg,
    pub time: Time,
}

/// The time that counts against a script.
pub struct Time {
    pub limit: Duration,
    pub busy_limit: Duration,
    /// In earlier legs.
    pub recorded: Duration,
    pub busy: Duration,
    /// When this leg began, moved on by every wait for a decision.
    pub since: Instant,
}

impl Time {
    pub fn used(&self) -> Duration {
        self.recorded + self.since.elapsed()
    }
}

impl<'a> Driver<'a> {
    /// Runs until the script is over, or can only wait for a person. `fresh` is a script that has
    /// not started yet.
    pub fn drive(&mut self, transcript: &mut Transcript, fresh: Option<&Script>) -> Result<()> {
        if let (Some(script), Some(seed)) = (fresh, self.leg.seed) {
            self.turn(transcript, |session, must_stop| session.start(script, seed, must_stop))?;
        }
        let (cancel, (sender, finished)) = (Interrupt::default(), channel::<Finished>());
        let (mut seen, mut ready, mut running) = (BTreeSet::new(), VecDeque::new(), 0);
        std::thread::scope(|scope| {
            let mut work = || -> Result<()> {
                loop {
                    if self.agent.interrupt.is_raised() || self.time.used() > self.time.limit {
                        self.progress.ending.get_or_insert(Ending::Stopped);
                        cancel.raise();
                    }
                    // After an error, calls that have begun may finish; after a limit, they may not.
                    match self.progress.ending {
                        Some(Ending::Killed(_) | Ending::Stopped) => cancel.raise(),
                        Some(_) => {}
                        None => {
                            let new = self.progress.open.iter().find(|(id, wait)| {
                                matches!(wait, Wait::Call(_)) && !seen.contains(*id)
                            });
                            if let (Some((&id, &Wait::Call(index))), true) =
                                (new, running < MAX_PARALLEL)
                            {
                                seen.insert(id);
                                match self.launch(
                                    transcript,
                                    (id, index),
                                    (scope, &sender, &cancel),
                                )? {
                                    true => running += 1,
                                    false if self.agent.is_settled(transcript, index)? => {
                                        ready.push_back(id)
                                    }
                                    false => {}
                                }
                                continue;
                            } else if let Some(id) = ready.pop_front().or_else(|| {
                                self.first_timer()
                                    .filter(|(due, _)| *due <= Instant::now())
                                    .map(|(_, id)| id)
                            }) {
                                self.deliver(transcript, id)?;
                                continue;
                            }
                        }
                    }
                    let waits_for_person =
                        self.progress.open.values().any(|wait| matches!(wait, Wait::Call(_)));
                    if running == 0 && (self.progress.ending.is_some() || waits_for_person) {
                        return Ok(());
                    }
                    let timer = self.first_timer().filter(|_| self.progress.ending.is_none());
                    let wait = timer.map_or(Interrupt::POLL, |(due, _)| {
                        due.saturating_duration_since(Instant::now())
                    });
                    if let Ok((id, outcome)) = finished.recv_timeout(wait.min(Interrupt::POLL)) {
                        running -= 1;
                        ready.extend(
                            outcome
                                .map(|outcome| transcript.append(outcome).map(|()| id))
                                .transpose()?,
                        );
                    }
                }
            };
            work().inspect_err(|_| cancel.raise())
        })?;
        // A script that waits goes on from what is on record.
        if self.progress.ending.is_none() { self.record_leg(transcript) } else { Ok(()) }
    }

    fn first_timer(&self) -> Option<(Instant, usize)> {
        let timers = self.progress.open.iter().filter_map(|(&id, wait)| {
            if let Wait::Timer(due) = wait { Some((*due, id)) } else { None }
        });
        timers.min()
    }

    /// Starts a call if it may run, and says whether it did.
    fn launch<'scope>(
        &mut self,
        transcript: &mut Transcript,
        (id, index): (usize, usize),
        (scope, sender, cancel): (&'scope Scope<'scope, '_>, &Sender<Finished>, &Interrupt),
    ) -> Result<bool>
    where
        'a: 'scope,
    {
        let (agent, step, asked) = (self.agent, self.leg.step, Instant::now());
        let admitted = match agent.admit(transcript, index, false)? {
            Some(call) if call.assessment.effect != Effect::Read => {
                agent.protect(transcript, step, call)?
            }
            other => other,
        };
        self.time.since += asked.elapsed();
        let Some(call) = admitted.filter(|_| !agent.interrupt.is_raised()) else {
            return Ok(false);
        };
        agent.begin(transcript, step, std::slice::from_ref(&call))?;
        let mut run = agent.run_of(transcript.state(), step, &call, Form::Data);
        run.context.interrupt = cancel.clone();
        run.context.output_limit = MAX_RESULT_BYTES;
        let (sender, replaces_a_file) = (sender.clone(), call.assessment.overwrites.is_some());
        let run = move || drop(sender.send((id, run.perform(&call))));
        // Two edits of one file at once would lose one.
        if replaces_a_file {
            run()
        } else {
            drop(scope.spawn(run))
        }
        Ok(true)
    }

    fn deliver(&mut self, transcript: &mut Transcript, id: usize) -> Result<()> {
        let result = self
            .progress
            .take(id, open_step(transcript.state())?, self.names)
            .ok_or_else(|| Error::failed("a script's call has no result"))?;
        self.leg.took.push(id);
        self.turn(transcript, |session, must_stop| session.resume(id, result, must_stop))
    }

    /// Lets the script compute, and records a leg if it made calls or is over.
    fn turn(
        &mut self,
        transcript: &mut Transcript,
        run: impl FnOnce(&mut Session, &dyn Fn() -> bool) -> Turn,
    ) -> Result<()> {
        let (start, time, interrupt) = (Instant::now(), &self.time, &self.agent.interrupt);
        let turn = run(self.session, &|| {
            interrupt.is_raised()
                || time.used() > time.limit
                || time.busy + start.elapsed() > time.busy_limit
        });
        self.time.busy += start.elapsed();
        let step = open_step(transcript.state())?;
        let (first, calls) = (step.calls.len() + step.inner.len(), &mut self.leg.calls);
        self.progress.absorb(turn, |path, arguments| {
            calls.push(Call::new(
                "",
                self.names.paths.get(&path).cloned().unwrap_or_else(|| path.join(".")),
                arguments,
            ));
            Some(first + calls.len() - 1)
        });
        self.leg.digest = self.progress.digest();
        if self.leg.calls.is_empty() && self.leg.digest.is_none() {
            Ok(())
        } else {
            self.record_leg(transcript)
        }
    }

    fn record_leg(&mut self, transcript: &mut Transcript) -> Result<()> {
        let mut leg = ScriptLeg::default();
        (leg.step, leg.index) = (self.leg.step, self.leg.index);
        std::mem::swap(&mut leg, &mut self.leg);
        let took = std::mem::replace(&mut self.time.since, Instant::now()).elapsed();
        self.time.recorded += took;
        (leg.clock, leg.latency_ms) = (self.session.take_readings(), took.as_millis() as u64);
        transcript.append(leg)
    }
}
