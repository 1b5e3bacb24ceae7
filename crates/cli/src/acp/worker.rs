//! The thread of one session, so that answers and cancellations can be read while it works.

use super::rpc;
use super::session::{Opening, Session};
use agent_client_protocol_schema::rpc::RequestId;
use agent_client_protocol_schema::v1::{
    PromptRequest, PromptResponse, SetSessionModeRequest, SetSessionModeResponse, StopReason,
};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Instant;
use yoke_agent::transcript::Interrupt;
use yoke_agent::{Result, Transcript};

pub enum Job {
    Prompt(RequestId, PromptRequest),
    SetMode(RequestId, SetSessionModeRequest),
    /// Tell the editor which commands there are.
    SendCommands,
}

pub struct Worker {
    jobs: Sender<Job>,
    interrupt: Interrupt,
    thread: JoinHandle<Opening>,
    prompts_sent: u64,
    prompts: Arc<Prompts>,
    pub last_used: Instant,
}

#[derive(Default)]
struct Prompts {
    /// How many had been sent at the latest cancellation, which ends them all.
    cancelled: AtomicU64,
    answered: AtomicU64,
}

impl Worker {
    pub fn start(session: Session, interrupt: Interrupt) -> Self {
        let (jobs, queue) = channel();
        let prompts = Arc::new(Prompts::default());
        let watched = interrupt.clone();
        let counted = prompts.clone();
        let thread = std::thread::spawn(move || work(session, &queue, &watched, &counted));
        Self { jobs, interrupt, thread, prompts_sent: 0, prompts, last_used: Instant::now() }
    }

    pub fn send(&mut self, job: Job) {
        if matches!(job, Job::Prompt(..)) {
            self.prompts_sent += 1;
        }
        self.last_used = Instant::now();
        let _ = self.jobs.send(job);
    }

    pub fn is_idle(&self) -> bool {
        self.prompts.answered.load(Ordering::SeqCst) == self.prompts_sent
    }

    pub fn cancel(&self) {
        self.prompts.cancelled.store(self.prompts_sent, Ordering::SeqCst);
        self.interrupt.raise();
    }

    /// Returns what opens the session again, unless its thread has crashed.
    pub fn end(self) -> Option<Opening> {
        self.cancel();
        drop(self.jobs);
        self.thread.join().ok()
    }
}

fn work(
    mut session: Session,
    queue: &Receiver<Job>,
    interrupt: &Interrupt,
    prompts: &Prompts,
) -> Opening {
    let mut waiting = VecDeque::new();
    while let Some(job) = waiting.pop_front().or_else(|| queue.recv().ok()) {
        let (id, request) = match job {
            Job::Prompt(id, request) => (id, request),
            Job::SendCommands => {
                session.send_commands();
                continue;
            }
            Job::SetMode(id, request) => {
                let opened = session.open_transcript();
                rpc::reply(
                    id,
                    opened.and_then(|mut open| set_mode(&mut session, &mut open, &request)),
                );
                continue;
            }
        };
        interrupt.lower();
        if prompts.answered.load(Ordering::SeqCst) < prompts.cancelled.load(Ordering::SeqCst) {
            interrupt.raise();
        }
        // A change of mode takes effect between two stages; a prompt waits for its turn.
        let mut ended = session.prompt(request.prompt, &mut |session, transcript| {
            for job in queue.try_iter() {
                match job {
                    Job::SetMode(id, request) => {
                        rpc::reply(id, set_mode(session, transcript, &request))
                    }
                    job => waiting.push_back(job),
                }
            }
        });
        if interrupt.is_raised() {
            ended = Ok(StopReason::Cancelled);
        }
        prompts.answered.fetch_add(1, Ordering::SeqCst);
        rpc::reply(id, ended.map(PromptResponse::new));
    }
    session.end()
}

fn set_mode(
    session: &mut Session,
    transcript: &mut Transcript,
    request: &SetSessionModeRequest,
) -> Result<SetSessionModeResponse> {
    session.set_mode(&request.mode_id.0, transcript).map(|()| SetSessionModeResponse::new())
}
