//! Scripts that run one after another and share their variables.

use crate::engine::{Engine, Shared};
use crate::protocol::{Ending, Limits, Request};
use crate::{Readings, Script};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(10);

/// What a script did before it had to wait.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Turn {
    /// What it newly waits for.
    pub requests: Vec<Request>,
    /// Set if it is over.
    pub ending: Option<Ending>,
}

type Job = Box<dyn FnOnce(&mut Engine) -> Option<Ending> + Send>;

/// An interpreter and its variables.
pub struct Session {
    jobs: Sender<Job>,
    endings: Receiver<Option<Ending>>,
    shared: Arc<Shared>,
}

impl Session {
    /// Starts an interpreter. `paths` is what `Object.keys(tools)` shows; any path can be called.
    pub fn new(limits: Limits, paths: Vec<Vec<String>>) -> std::io::Result<Self> {
        let (jobs, queue) = channel::<Job>();
        let (done, endings) = channel();
        let shared = Arc::new(Shared::default());
        let inside = shared.clone();
        std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn(
            move || match Engine::new(limits, paths, inside) {
                Ok(mut engine) => queue.iter().try_for_each(|job| done.send(job(&mut engine))),
                Err(cause) => done.send(Some(Ending::Killed(format!("No interpreter: {cause}")))),
            },
        )?;
        Ok(Self { jobs, endings, shared })
    }

    /// Runs a script until it waits or ends, or `must_stop` says so.
    pub fn start(&mut self, script: &Script, seed: u32, must_stop: &dyn Fn() -> bool) -> Turn {
        let script = script.clone();
        self.run(Box::new(move |engine| engine.start(script, seed)), must_stop)
    }

    /// Goes on with the result of one request: JSON, or the message of an error.
    pub fn resume(
        &mut self,
        id: usize,
        result: Result<String, String>,
        must_stop: &dyn Fn() -> bool,
    ) -> Turn {
        self.run(Box::new(move |engine| engine.resume(id, result)), must_stop)
    }

    /// Has the clock give these readings before any real one.
    pub fn feed_clock(&mut self, readings: &[(u64, u64)]) {
        self.shared.exchange().clock.feed = readings.iter().copied().collect();
    }

    /// What the clock has given since this was last called.
    pub fn take_readings(&mut self) -> Readings {
        std::mem::take(&mut self.shared.exchange().clock.read)
    }

    /// What the latest script has logged.
    pub fn log(&self) -> String {
        self.shared.exchange().log.clone()
    }

    fn run(&mut self, job: Job, must_stop: &dyn Fn() -> bool) -> Turn {
        let _ = self.jobs.send(job);
        let ending = loop {
            match self.endings.recv_timeout(POLL) {
                Ok(ending) => break ending,
                Err(RecvTimeoutError::Timeout) if !must_stop() => {}
                // The engine may be deep in one built-in function, so it is not waited for.
                Err(RecvTimeoutError::Timeout) => {
                    self.shared.halted.store(true, Ordering::Relaxed);
                    break Some(Ending::Stopped);
                }
                Err(_) => break Some(Ending::Killed("The interpreter crashed.".into())),
            }
        };
        Turn { requests: std::mem::take(&mut self.shared.exchange().requests), ending }
    }
}
