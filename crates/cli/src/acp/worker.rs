//! The thread of one session, so that answers and cancellations can be read while it works.

use super::rpc;
use super::session::Session;
use agent_client_protocol_schema::rpc::RequestId;
use agent_client_protocol_schema::v1::{
    PromptRequest, PromptResponse, SetSessionModeRequest, StopReason,
};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use yoke_agent::transcript::Interrupt;

pub enum Job {
    Prompt(RequestId, PromptRequest),
    SetMode(RequestId, SetSessionModeRequest),
}

pub struct Worker {
    jobs: Sender<Job>,
    interrupt: Interrupt,
    thread: JoinHandle<()>,
    prompts_sent: u64,
    /// How many prompts had been sent at the latest cancellation, which ends them all.
    prompts_cancelled: Arc<AtomicU64>,
}

impl Worker {
    pub fn start(session: Session, interrupt: Interrupt) -> Self {
        let (jobs, queue) = channel();
        let prompts_cancelled = Arc::new(AtomicU64::new(0));
        let watched = interrupt.clone();
        let cancelled = prompts_cancelled.clone();
        let thread = std::thread::spawn(move || work(session, &queue, &watched, &cancelled));
        Self { jobs, interrupt, thread, prompts_sent: 0, prompts_cancelled }
    }

    pub fn send(&mut self, job: Job) {
        if matches!(job, Job::Prompt(..)) {
            self.prompts_sent += 1;
        }
        let _ = self.jobs.send(job);
    }

    pub fn cancel(&self) {
        self.prompts_cancelled.store(self.prompts_sent, Ordering::SeqCst);
        self.interrupt.raise();
    }

    pub fn end(self) {
        self.cancel();
        drop(self.jobs);
        let _ = self.thread.join();
    }
}

fn work(mut session: Session, queue: &Receiver<Job>, interrupt: &Interrupt, cancelled: &AtomicU64) {
    let mut prompts = VecDeque::new();
    let mut prompts_taken = 0;
    for job in queue {
        take(job, &mut session, &mut prompts);
        while let Some((id, request)) = prompts.pop_front() {
            prompts_taken += 1;
            interrupt.lower();
            if prompts_taken <= cancelled.load(Ordering::SeqCst) {
                interrupt.raise();
            }
            let mut ended = session.prompt(request.prompt, |session| {
                for job in queue.try_iter() {
                    take(job, session, &mut prompts);
                }
            });
            if interrupt.is_raised() {
                ended = Ok(StopReason::Cancelled);
            }
            rpc::reply(id, ended.map(PromptResponse::new));
        }
    }
    session.end();
}

/// A change of mode takes effect between two stages; a prompt waits for its turn.
fn take(job: Job, session: &mut Session, prompts: &mut VecDeque<(RequestId, PromptRequest)>) {
    match job {
        Job::SetMode(id, request) => rpc::reply(id, session.set_mode(&request.mode_id.0)),
        Job::Prompt(id, request) => prompts.push_back((id, request)),
    }
}
