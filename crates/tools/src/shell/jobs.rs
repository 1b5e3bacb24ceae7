//! Commands that go on in the background, until they are stopped or yoke ends.

use super::run::{Invocation, Progress, TICK, with_notes};
use crate::output::Bounded;
use crate::sandbox::{HostRequests, Trace};
use crate::{CallContext, HostAnswer, HostApprover, Output};
use std::io;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use yoke_sys::lock;
use yoke_sys::process::Group;
use yoke_transcript::{Error, Interrupt, Result};

const MAX_RUNNING: usize = 16;
/// Long enough to see most mistakes in a command at once.
const FIRST_LOOK: Duration = Duration::from_millis(300);
const STOPPING: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Jobs(Mutex<Vec<(Arc<Job>, JoinHandle<()>)>>);

struct Job {
    invocation: Invocation,
    stop: Interrupt,
    hosts: Arc<HostRequests>,
    trace: Mutex<Trace>,
    /// The output that nobody has read.
    output: Mutex<Bounded>,
    /// How it ended, and whether that was well.
    ending: Mutex<Option<(String, Progress)>>,
}

fn how_to_visit(number: usize) -> String {
    format!(r#"call bash with command "{number}" and job "output" or "stop""#)
}

impl Job {
    fn is_running(&self) -> bool {
        lock(&self.ending).is_none()
    }

    /// Keeps the output until the last process of the group has ended.
    fn follow(
        &self,
        group: &mut Group,
        approver: Option<&dyn HostApprover>,
    ) -> io::Result<Option<i32>> {
        let mut keep = |_, bytes: &[u8]| lock(&self.output).push(bytes);
        while !self.stop.is_raised() && (group.status()?.is_none() || group.is_alive()) {
            group.pump(TICK, &mut keep)?;
            // A question can be put only during a call, so it waits for the next one.
            for host in self.hosts.waiting() {
                let answer = self.invocation.settled(&host, approver);
                if answer.is_some() || !approver.is_some_and(HostApprover::can_ask) {
                    self.hosts.answer(&host, answer == Some(HostAnswer::Allowed));
                }
            }
        }
        let mut status = group.status()?;
        if group.is_alive() {
            status = None;
        }
        group.kill(&mut keep)?;
        Ok(status)
    }

    fn report(&self, number: usize, wait: Duration, context: &CallContext<'_>) -> Output {
        let start = Instant::now();
        while self.is_running() && start.elapsed() < wait && !context.interrupt.is_raised() {
            std::thread::sleep(Duration::from_millis(10));
            context.workspace.jobs.answer_hosts(context);
        }
        let ending = lock(&self.ending).clone();
        let is_waiting = ending.is_none();
        let (status, progress) = ending
            .unwrap_or_else(|| (format!("is running; {}", how_to_visit(number)), Progress::Well));
        let text = std::mem::replace(
            &mut *lock(&self.output),
            Bounded::new(context.workspace.output_limit, context.workspace.folders()),
        )
        .finish(context.held_output.as_ref());
        let mut notes = self.invocation.hints(&mut lock(&self.trace), &text, progress, context);
        notes.push(format!("job {number} {status}"));
        Output { is_waiting, ..Output::text(with_notes(text.trim().into(), notes)) }
    }
}

impl Jobs {
    fn all(&self) -> Vec<Arc<Job>> {
        lock(&self.0).iter().map(|(job, _)| job.clone()).collect()
    }

    fn running(&self) -> usize {
        self.all().iter().filter(|job| job.is_running()).count()
    }

    pub(super) fn any_is_running(&self) -> bool {
        self.running() > 0
    }

    /// Puts the questions that the jobs' connections wait on.
    pub(super) fn answer_hosts(&self, context: &CallContext<'_>) {
        for job in self.all() {
            job.invocation.answer_hosts(&job.hosts, context);
        }
    }

    pub(super) fn start(
        &self,
        invocation: Invocation,
        context: &CallContext<'_>,
    ) -> Result<Output> {
        if self.running() >= MAX_RUNNING {
            return Err(Error::failed(format!("{MAX_RUNNING} jobs are running; stop one first")));
        }
        let (group, trace) = invocation.start(context)?;
        let (number, job) = self.add(invocation, group, trace, context);
        Ok(job.report(number, FIRST_LOOK, context))
    }

    /// Makes a job of what a command has left running, and says so.
    pub(super) fn adopt(
        &self,
        invocation: Invocation,
        group: Group,
        trace: Trace,
        context: &CallContext<'_>,
    ) -> String {
        if self.running() >= MAX_RUNNING {
            return format!(
                "what it left in the background was killed, since {MAX_RUNNING} jobs are running; stop one first"
            );
        }
        let (number, _) = self.add(invocation, group, trace, context);
        format!("what it left in the background is job {number}; {}", how_to_visit(number))
    }

    fn add(
        &self,
        invocation: Invocation,
        mut group: Group,
        trace: Trace,
        context: &CallContext<'_>,
    ) -> (usize, Arc<Job>) {
        let job = Arc::new(Job {
            invocation,
            stop: Interrupt::default(),
            hosts: trace.hosts.clone(),
            trace: Mutex::new(trace),
            output: Mutex::new(Bounded::new(
                context.workspace.output_limit,
                context.workspace.folders(),
            )),
            ending: Mutex::default(),
        });
        let (running, approver) = (job.clone(), context.host_approver.clone());
        // The shell's own status has been reported if it ended before this became a job.
        let has_own_status = job.invocation.is_job;
        let thread = std::thread::spawn(move || {
            let ending = match running.follow(&mut group, approver.as_deref()) {
                Ok(Some(0)) if has_own_status => {
                    ("ended with exit status 0".into(), Progress::Well)
                }
                Ok(Some(code)) if has_own_status => {
                    (format!("ended with exit status {code}"), Progress::Failed)
                }
                Ok(Some(_)) => ("has ended".into(), Progress::Well),
                Ok(None) => ("was stopped".into(), Progress::Well),
                Err(cause) => (format!("could not run: {cause}"), Progress::Failed),
            };
            drop(group);
            running.hosts.close();
            *lock(&running.ending) = Some(ending);
        });
        let mut jobs = lock(&self.0);
        jobs.push((job.clone(), thread));
        (jobs.len(), job)
    }

    /// The new output of a job, named by number or command, once it has ended or `wait` is over.
    pub(super) fn visit(
        &self,
        name: &str,
        stops: bool,
        wait: Option<Duration>,
        context: &CallContext<'_>,
    ) -> Output {
        let jobs = self.all();
        let is_named = |(number, job): &(usize, &Arc<Job>)| {
            number.to_string() == name.trim() || job.invocation.source == name
        };
        let Some((number, job)) = (1..jobs.len() + 1).zip(&jobs).rfind(is_named) else {
            let list: String = (1..)
                .zip(&jobs)
                .map(|(number, job)| format!("\n{number}: {}", job.invocation.source))
                .collect();
            return Output::error(format!("There is no such job. Jobs end when yoke does.{list}"));
        };
        if stops {
            job.stop.raise();
        }
        job.report(number, if stops { STOPPING } else { wait.unwrap_or(FIRST_LOOK) }, context)
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        let jobs = std::mem::take(&mut *lock(&self.0));
        jobs.iter().for_each(|(job, _)| job.stop.raise());
        jobs.into_iter().for_each(|(_, thread)| drop(thread.join()));
    }
}
