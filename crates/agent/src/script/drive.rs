//! Driving a live script. Each of its calls takes the path that every call takes.

use super::names::Names;
use super::replay::{Progress, Wait};
use crate::calls::admission::Course;
use crate::calls::authorize::{Clearance, authorize};
use crate::calls::call::open_step;
use crate::calls::executor::{Executor, MAX_PARALLEL};
use crate::calls::started::{FinishedCall, Reader, StartedCall};
use std::collections::{BTreeSet, VecDeque};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;
use std::time::{Duration, Instant};
use yoke_code::{Ending, Script, Session, Turn};
use yoke_transcript::{Call, Error, Interrupt, Result, ScriptSegment, Transcript};

pub struct Driver<'a, 'run> {
    pub executor: &'run mut Executor<'a>,
    pub names: &'a Names,
    pub session: &'run mut Session,
    pub progress: Progress,
    /// What has happened since the last segment was recorded.
    pub segment: ScriptSegment,
    pub time: Time,
}

/// The time that counts against a script.
pub struct Time {
    pub limit: Duration,
    pub busy_limit: Duration,
    /// In earlier segments.
    pub recorded: Duration,
    pub busy: Duration,
    /// When this segment began, moved on by every wait for a decision.
    pub since: Instant,
}

impl Time {
    pub fn used(&self) -> Duration {
        self.recorded + self.since.elapsed()
    }
}

/// What wakes the driver.
enum Signal {
    /// The call of the request with this id is over. It has no result if it was cancelled.
    Finished(usize, Option<Box<FinishedCall>>),
    Interrupted,
}

/// How far the script's requests have got, each by its id.
struct Requests {
    /// Those that have been put up to run.
    seen: BTreeSet<usize>,
    /// Those whose result the script is yet to get.
    ready: VecDeque<usize>,
    running: usize,
    has_launched: bool,
    sender: Sender<Signal>,
    signals: Receiver<Signal>,
    /// Stops the calls that are running.
    cancel: Interrupt,
}

impl<'a> Driver<'a, '_> {
    /// Runs until the script is over, or can only wait for a person or the host program. `fresh`
    /// is a script that has not started yet.
    pub fn drive(&mut self, transcript: &mut Transcript, fresh: Option<&Script>) -> Result<()> {
        if let (Some(script), Some(seed)) = (fresh, self.segment.seed) {
            self.compute(transcript, |session, must_stop| session.start(script, seed, must_stop))?;
        }
        let (sender, signals) = channel();
        let wake = sender.clone();
        let _waker =
            self.interrupt().as_ref().on_raise(move || drop(wake.send(Signal::Interrupted)));
        let mut requests = Requests {
            seen: BTreeSet::new(),
            ready: VecDeque::new(),
            running: 0,
            has_launched: false,
            sender,
            signals,
            cancel: Interrupt::default(),
        };
        std::thread::scope(|scope| {
            let served = self.serve(transcript, &mut requests, scope);
            // The scope waits for its threads, whose results could no longer be recorded.
            if served.is_err() {
                requests.cancel.raise();
            }
            served
        })?;
        // A script that waits goes on from what is on record.
        let has_moved = fresh.is_some() || requests.has_launched || !self.segment.took.is_empty();
        if self.progress.ending.is_none() && has_moved {
            self.record_segment(transcript)?;
        }
        Ok(())
    }

    fn interrupt(&self) -> &'a Interrupt {
        &self.executor.conversation.interrupt
    }

    fn serve<'scope>(
        &mut self,
        transcript: &mut Transcript,
        requests: &mut Requests,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        loop {
            if self.interrupt().is_raised() || self.time.used() > self.time.limit {
                self.progress.ending.get_or_insert(Ending::Stopped);
                requests.cancel.raise();
            }
            // After an error, calls that have begun may finish; after a limit, they may not.
            if matches!(self.progress.ending, Some(Ending::Killed(_) | Ending::Stopped)) {
                requests.cancel.raise();
            }
            let is_live = self.progress.ending.is_none() && !self.executor.is_stopping();
            if is_live && let Some((id, index)) = self.next_new_call(requests) {
                requests.seen.insert(id);
                if let Some(started) = self.begin(transcript, requests, id, index) {
                    launch(started, id, requests, scope);
                }
                continue;
            }
            if is_live && let Some(id) = requests.ready.pop_front().or_else(|| self.due_timer()) {
                self.deliver(transcript, id)?;
                continue;
            }
            let has_open_call =
                self.progress.open.values().any(|wait| matches!(wait, Wait::Call(_)));
            if requests.running == 0 && (!is_live || has_open_call) {
                return Ok(());
            }
            self.wait(transcript, requests, is_live)?;
        }
    }

    /// The id and the index of a call that has not been put up to run, if there is room for one.
    fn next_new_call(&self, requests: &Requests) -> Option<(usize, usize)> {
        if requests.running >= MAX_PARALLEL {
            return None;
        }
        self.progress.open.iter().find_map(|(&id, wait)| match wait {
            Wait::Call(index) if !requests.seen.contains(&id) => Some((id, *index)),
            _ => None,
        })
    }

    fn first_timer(&self) -> Option<(Instant, usize)> {
        let timers = self.progress.open.iter().filter_map(|(&id, wait)| match wait {
            Wait::Timer(due) => Some((*due, id)),
            Wait::Call(_) => None,
        });
        timers.min()
    }

    fn due_timer(&self) -> Option<usize> {
        self.first_timer().filter(|(due, _)| *due <= Instant::now()).map(|(_, id)| id)
    }

    /// Authorizes a call and records its intent. Returns it if it is to run here and now.
    fn begin(
        &mut self,
        transcript: &mut Transcript,
        requests: &mut Requests,
        id: usize,
        index: usize,
    ) -> Option<StartedCall<'a>> {
        let asked = Instant::now();
        let clearance = authorize(self.executor.conversation, transcript, index, Course::Continue);
        self.time.since += asked.elapsed();
        let begun = match clearance {
            // The next round of the loop ends the script.
            _ if self.interrupt().is_raised() => return None,
            Ok(Clearance::Run(call)) => self.executor.begin(transcript, *call, Reader::Script),
            Ok(Clearance::Waiting) => return None,
            Ok(Clearance::Settled) => {
                requests.ready.push_back(id);
                return None;
            }
            Err(error) => Err(error),
        };
        let started = match begun {
            Ok(started) => started,
            Err(error) => {
                self.executor.stop_after_running_calls(error);
                return None;
            }
        };
        if started.call.tool.is_hosted() {
            self.executor.hand_out(started);
            return None;
        }
        Some(started)
    }

    /// Sleeps until a call is over, a timer is due, the time is up, or the user gives up.
    fn wait(
        &mut self,
        transcript: &mut Transcript,
        requests: &mut Requests,
        is_live: bool,
    ) -> Result<()> {
        let mut longest = Duration::from_secs(3600);
        if !requests.cancel.is_raised() {
            longest = longest.min(self.time.limit.saturating_sub(self.time.used()));
        }
        if is_live && let Some((due, _)) = self.first_timer() {
            longest = longest.min(due.saturating_duration_since(Instant::now()));
        }
        let signal = requests.signals.recv_timeout(self.interrupt().as_ref().longest_wait(longest));
        if let Ok(Signal::Finished(id, finished)) = signal {
            requests.running -= 1;
            if let Some(finished) = finished {
                self.executor.finish(transcript, *finished)?;
                requests.ready.push_back(id);
            }
        }
        Ok(())
    }

    fn deliver(&mut self, transcript: &mut Transcript, id: usize) -> Result<()> {
        let result = self.progress.take(
            id,
            open_step(transcript.state())?,
            self.names,
            &self.executor.conversation.workspace,
        );
        let result = result.ok_or_else(|| Error::failed("a script's call has no result"))?;
        self.segment.took.push(id);
        self.compute(transcript, |session, must_stop| session.resume(id, result, must_stop))
    }

    /// Lets the script compute, and records a segment if it made calls or is over.
    fn compute(
        &mut self,
        transcript: &mut Transcript,
        run: impl FnOnce(&mut Session, &dyn Fn() -> bool) -> Turn,
    ) -> Result<()> {
        let start = Instant::now();
        let interrupt = self.interrupt();
        let time = &self.time;
        let turn = run(self.session, &|| {
            interrupt.is_raised()
                || time.used() > time.limit
                || time.busy + start.elapsed() > time.busy_limit
        });
        self.time.busy += start.elapsed();
        let step = open_step(transcript.state())?;
        let first_new_index = step.calls.len() + step.inner.len();
        let calls = &mut self.segment.calls;
        self.progress.absorb(turn, |path, arguments| {
            let tool = self.names.paths.get(&path).cloned().unwrap_or_else(|| path.join("."));
            calls.push(Call::new("", tool, arguments));
            Some(first_new_index + calls.len() - 1)
        });
        self.segment.digest = self.progress.digest();
        if !self.segment.calls.is_empty() || self.segment.digest.is_some() {
            self.record_segment(transcript)?;
        }
        Ok(())
    }

    fn record_segment(&mut self, transcript: &mut Transcript) -> Result<()> {
        let mut segment = std::mem::take(&mut self.segment);
        self.segment.step = segment.step;
        self.segment.index = segment.index;
        let took = std::mem::replace(&mut self.time.since, Instant::now()).elapsed();
        self.time.recorded += took;
        segment.clock = self.session.take_readings();
        segment.latency_ms = took.as_millis() as u64;
        transcript.append(segment)
    }
}

fn launch<'scope>(
    mut started: StartedCall<'scope>,
    id: usize,
    requests: &mut Requests,
    scope: &'scope Scope<'scope, '_>,
) {
    started.context.interrupt = requests.cancel.clone();
    requests.running += 1;
    requests.has_launched = true;
    let replaces_a_file = started.call.assessment.overwrites.is_some();
    let sender = requests.sender.clone();
    let run = move || drop(sender.send(Signal::Finished(id, started.run().map(Box::new))));
    // Two edits of one file at once would lose one.
    if replaces_a_file {
        run();
    } else {
        scope.spawn(run);
    }
}
