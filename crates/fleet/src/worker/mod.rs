//! A worker: the stages as activities, over a cache of the runs that it has seen.

mod ceiling;
mod journal;
#[cfg(feature = "local")]
mod local;
mod session;

pub use ceiling::Ceiling;

use crate::concurrency::lock;
use crate::cursor::{Cursor, Stage};
use crate::output::say;
use session::RunSession;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use yoke_agent::Result;
use yoke_agent::transcript::{ErrorKind, Interrupt};

/// Runs whose state and workspace stay at hand between stages.
const CACHED_RUNS: usize = 128;
const KEEP_IDLE: Duration = Duration::from_secs(600);
/// A run that no worker can find or save fails after this many tries. The number is one more than
/// `CAREFUL_FROM_TRY`: that try stores the intent of a call that makes the workspace too large, and
/// the last try then goes on without repeating the call.
const MAX_USAGE_ERROR_TRIES: u32 = 5;

#[derive(Clone)]
pub struct Stages {
    ceiling: Arc<Ceiling>,
    idle: Arc<Mutex<VecDeque<(String, Instant, RunSession)>>>,
}

#[activities]
impl Stages {
    #[activity(name = "model")]
    pub async fn model(
        self: Arc<Self>,
        ctx: ActivityContext,
        at: Cursor,
    ) -> Result<Stage, ActivityError> {
        self.run_with_heartbeat(ctx, at).await
    }

    #[activity(name = "compact")]
    pub async fn compact(
        self: Arc<Self>,
        ctx: ActivityContext,
        at: Cursor,
    ) -> Result<Stage, ActivityError> {
        self.run_with_heartbeat(ctx, at).await
    }

    #[activity(name = "gate-and-act")]
    pub async fn act(
        self: Arc<Self>,
        ctx: ActivityContext,
        at: Cursor,
    ) -> Result<Stage, ActivityError> {
        self.run_with_heartbeat(ctx, at).await
    }

    #[activity(name = "review")]
    pub async fn review(
        self: Arc<Self>,
        ctx: ActivityContext,
        at: Cursor,
    ) -> Result<Stage, ActivityError> {
        self.run_with_heartbeat(ctx, at).await
    }

    #[activity(name = "trial")]
    pub async fn trial(
        self: Arc<Self>,
        ctx: ActivityContext,
        at: Cursor,
    ) -> Result<Stage, ActivityError> {
        self.run_with_heartbeat(ctx, at).await
    }

    #[activity(name = "cancel")]
    pub async fn cancel(
        self: Arc<Self>,
        ctx: ActivityContext,
        at: Cursor,
    ) -> Result<Stage, ActivityError> {
        self.run_with_heartbeat(ctx, at).await
    }
}

impl Stages {
    pub fn new(ceiling: Ceiling) -> Self {
        Self { ceiling: Arc::new(ceiling), idle: Arc::default() }
    }

    /// Runs a stage on a thread of its own, and shows Temporal meanwhile that this worker lives.
    async fn run_with_heartbeat(
        &self,
        ctx: ActivityContext,
        at: Cursor,
    ) -> Result<Stage, ActivityError> {
        let interrupt = Interrupt::default();
        let attempt = ctx.info().attempt;
        let run = at.run.clone();
        let heartbeat_interval = Duration::from_secs(at.takeover.clamp(1, 4)) / 4;
        let stages = self.clone();
        let flag = interrupt.clone();
        let mut work = tokio::task::spawn_blocking(move || stages.perform(&at, attempt, &flag));
        let ended = loop {
            tokio::select! {
                ended = &mut work => break ended?,
                () = tokio::time::sleep(heartbeat_interval) => ctx.record_heartbeat(()).await?,
                () = ctx.cancelled(), if !interrupt.is_raised() => interrupt.raise(),
            }
        };
        ended.map_err(|error| {
            if error.kind() == ErrorKind::Interrupted {
                return ActivityError::cancelled();
            }
            say(error.clone().about(&run));
            ActivityError::application(match error.kind() {
                ErrorKind::Usage if attempt >= MAX_USAGE_ERROR_TRIES => {
                    ApplicationFailure::non_retryable(error)
                }
                _ => ApplicationFailure::new(error),
            })
        })
    }

    /// A session that fails is dropped with all that it has not stored, as if its worker were lost.
    fn perform(&self, at: &Cursor, attempt: u32, interrupt: &Interrupt) -> Result<Stage> {
        let cached = {
            let mut idle = lock(&self.idle);
            idle.iter().position(|(run, ..)| *run == at.run).and_then(|place| idle.remove(place))
        };
        let mut session = match cached {
            Some((.., session)) => session,
            None => RunSession::open(&self.ceiling, &at.run)?,
        };
        let next = session.perform(&self.ceiling, at.stage, attempt, interrupt)?;
        if ![Stage::Wait, Stage::End].contains(&next) {
            lock(&self.idle).push_back((at.run.clone(), Instant::now(), session));
            self.evict(CACHED_RUNS);
        }
        Ok(next)
    }

    /// Drops the sessions that have long been idle, and the oldest of those past `keep`.
    pub fn evict(&self, keep: usize) {
        let take = || {
            let mut idle = lock(&self.idle);
            let is_over = idle.len() > keep;
            idle.pop_front_if(|(_, since, _)| is_over || since.elapsed() > KEEP_IDLE)
        };
        // Deleting a workspace takes time, so it is done outside the lock.
        std::iter::from_fn(take).for_each(drop);
    }
}
