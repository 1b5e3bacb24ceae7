//! The thread of one conversation, and what the main thread may know of it meanwhile.

use super::protocol::{Decide, Run, Status, Undo, Used, Vars};
use super::session::Session;
use super::setup::Setup;
use serde_json::{Value, json};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;
use yoke_agent::transcript::{ErrorCode, Interrupt};
use yoke_agent::{Error, Result};
use yoke_sys::lock;

pub enum Job {
    Status,
    Run(Run),
    Decide(Decide),
    Undo(Undo),
    Close,
}

impl Job {
    /// Whether it needs the conversation to itself.
    fn is_exclusive(&self) -> bool {
        !matches!(self, Self::Status)
    }
}

/// The request that has the conversation to itself.
#[derive(Clone, Default)]
pub struct Current {
    pub id: Value,
    pub streams: bool,
    pub vars: Vars,
}

/// What both threads see.
#[derive(Default)]
pub struct Progress {
    pub current: Option<Current>,
    /// What the user has said for the model's next turn.
    pub steering: Vec<String>,
    pub used: Used,
}

pub struct Worker {
    jobs: Sender<Box<(Value, Job)>>,
    progress: Arc<Mutex<Progress>>,
    interrupt: Interrupt,
    thread: JoinHandle<()>,
    setup: Setup,
    pub last_used: Instant,
}

impl Worker {
    pub fn start(setup: &Setup, transcript: &Path) -> Result<Self> {
        let (jobs, queue) = channel();
        let context = Thread {
            setup: setup.clone(),
            transcript: transcript.into(),
            progress: Arc::default(),
            interrupt: Interrupt::default(),
        };
        let progress = context.progress.clone();
        let interrupt = context.interrupt.clone();
        let thread = std::thread::Builder::new().spawn(move || context.work(&queue));
        let thread = thread.map_err(|cause| {
            Error::from(cause)
                .about("cannot start a thread")
                .hint("run fewer conversations at once")
        })?;
        let setup = setup.clone();
        Ok(Self { jobs, progress, interrupt, thread, setup, last_used: Instant::now() })
    }

    /// Queues a job, whose answer the thread sends. While one is at work, a status is answered at
    /// once and any other job is refused, so that a tool which asks cannot wait for itself.
    pub fn send(&mut self, id: &Value, job: Job) -> Result<()> {
        self.last_used = Instant::now();
        let mut progress = lock(&self.progress);
        if progress.current.is_some() {
            if job.is_exclusive() {
                return Err(Error::usage("another request is at work on this conversation")
                    .with_code(ErrorCode::Locked)
                    .hint("wait for it, steer it or cancel it"));
            }
            let unread = progress.steering.clone();
            let status = Status { used: progress.used.clone(), unread, ..Status::default() };
            self.setup.host.reply(id, Ok(json!(status)));
            return Ok(());
        }
        if job.is_exclusive() {
            let streams = matches!(&job, Job::Run(run) if run.stream);
            progress.current = Some(Current { id: id.clone(), streams, vars: Vars::new() });
            self.interrupt.lower();
        }
        // A channel sets aside room for 31 messages at once, so they are boxed.
        let sent = self.jobs.send(Box::new((id.clone(), job)));
        sent.map_err(|_| Error::failed("the conversation has ended"))
    }

    pub fn steer(&self, text: String) {
        lock(&self.progress).steering.push(text);
    }

    /// Interrupts the job at work; with `request`, only if that is its id.
    pub fn cancel(&self, request: Option<&Value>) {
        if let Some(current) = &lock(&self.progress).current
            && request.is_none_or(|id| *id == current.id)
        {
            self.interrupt.raise();
        }
    }

    pub fn is_at_work(&self) -> bool {
        lock(&self.progress).current.is_some()
    }

    /// Whether the transcript has all that this conversation has been told.
    pub fn can_be_dropped(&self) -> bool {
        let progress = lock(&self.progress);
        progress.current.is_none() && progress.steering.is_empty()
    }

    /// Waits until the thread has ended the conversation's background jobs.
    pub fn end(self) {
        drop(self.jobs);
        let _ = self.thread.join();
    }
}

struct Thread {
    setup: Setup,
    transcript: PathBuf,
    progress: Arc<Mutex<Progress>>,
    interrupt: Interrupt,
}

impl Thread {
    fn work(&self, queue: &Receiver<Box<(Value, Job)>>) {
        let mut session = None;
        for message in queue {
            let (id, job) = *message;
            let is_exclusive = job.is_exclusive();
            let done = catch_unwind(AssertUnwindSafe(|| self.do_job(&mut session, &id, job)));
            // This comes before the answer, so that the host's next request finds the way clear.
            if is_exclusive {
                lock(&self.progress).current = None;
            }
            let crashed = || Error::failed("yoke crashed on this request").hint("please report it");
            self.setup.host.reply(&id, done.unwrap_or_else(|_| Err(crashed())));
        }
    }

    /// A session that panics, or is closed, is not put back, so the next job opens it anew.
    fn do_job(&self, kept: &mut Option<Box<Session>>, id: &Value, job: Job) -> Result<Value> {
        let mut session = match kept.take() {
            Some(session) => session,
            None => Session::open(&self.setup, &self.transcript, &self.progress, &self.interrupt)?,
        };
        session.serve_request(id);
        let result = match job {
            Job::Status => session.status().map(|status| json!(status)),
            Job::Run(run) => session.run(run).map(|status| json!(status)),
            Job::Decide(decide) => session.decide(&decide).map(|status| json!(status)),
            Job::Undo(undo) => session.undo(&undo).map(|undone| json!(undone)),
            Job::Close => return session.close().map(|unread| json!(unread)),
        };
        *kept = Some(session);
        result
    }
}
