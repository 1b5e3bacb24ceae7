//! Commands that go on in the background, until they are stopped or yoke ends.

use crate::output::Bounded;
use crate::sandbox::Access;
use crate::tool::{CallContext, Output};
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use yoke_transcript::support::process::{self, Ending};
use yoke_transcript::{Error, Interrupt, Result};

const MAX_RUNNING: usize = 16;
/// Long enough to see most mistakes in a command at once.
const FIRST_LOOK: Duration = Duration::from_millis(300);
/// Kills the job's whole group when stdin closes, which happens even if yoke itself is killed.
const WITH_LIFELINE: &str = r#"exec 3<&0 </dev/null; { read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & exec 3<&-; exec bash -c "$0""#;

#[derive(Default)]
pub struct Jobs(Mutex<Vec<(Arc<Job>, JoinHandle<()>)>>);

struct Job {
    source: String,
    stop: Interrupt,
    /// The output that nobody has read, and how the job ended.
    news: Mutex<(Bounded, Option<String>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Job {
    fn is_running(&self) -> bool {
        lock(&self.news).1.is_none()
    }

    fn report(&self, number: usize, wait: Duration, context: &CallContext<'_>) -> Output {
        let start = Instant::now();
        while self.is_running() && start.elapsed() < wait && !context.interrupt.is_raised() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let mut news = lock(&self.news);
        let text =
            std::mem::replace(&mut news.0, Bounded::new(context.workspace.output_limit)).finish();
        let status = news.1.clone().unwrap_or_else(|| {
            format!(r#"is running; call bash with command "{number}" and job "output" or "stop""#)
        });
        Output::text(format!("{}\n[job {number} {status}]", text.trim_end()).trim_start())
    }
}

impl Jobs {
    pub(super) fn start(
        &self,
        source: &str,
        access: Access,
        context: &CallContext<'_>,
    ) -> Result<Output> {
        let mut jobs = lock(&self.0);
        if jobs.iter().filter(|(job, _)| job.is_running()).count() >= MAX_RUNNING {
            return Err(Error::failed(format!("{MAX_RUNNING} jobs are running; stop one first")));
        }
        let mut command = super::bash(WITH_LIFELINE, access, context.workspace)?;
        let (watched, lifeline) = std::io::pipe()?;
        // SAFETY: `dup2` is safe between fork and exec.
        unsafe { command.arg(source).pre_exec(move || Ok(rustix::stdio::dup2_stdin(&watched)?)) };
        let news = Mutex::new((Bounded::new(context.workspace.output_limit), None));
        let job = Arc::new(Job { source: source.into(), stop: Interrupt::default(), news });
        let running = job.clone();
        let thread = std::thread::spawn(move || {
            let mut keep = |_, bytes: &[u8]| lock(&running.news).0.push(bytes);
            let ending = process::run(command, &[], Duration::MAX, &running.stop, &mut keep);
            drop(lifeline);
            lock(&running.news).1 = Some(match ending {
                Ok(Ending::Exited(code)) => format!("ended with exit status {code}"),
                Ok(_) => "was stopped".into(),
                Err(cause) => format!("could not run: {cause}"),
            });
        });
        jobs.push((job.clone(), thread));
        let number = jobs.len();
        drop(jobs);
        Ok(job.report(number, FIRST_LOOK, context))
    }

    /// The new output of a job, named by number or command, once it has ended or `wait` is over.
    pub(super) fn visit(
        &self,
        name: &str,
        stops: bool,
        wait: Option<Duration>,
        context: &CallContext<'_>,
    ) -> Output {
        let jobs: Vec<Arc<Job>> = lock(&self.0).iter().map(|(job, _)| job.clone()).collect();
        let named = |(number, job): &(usize, &Arc<Job>)| {
            number.to_string() == name.trim() || job.source == name
        };
        let Some((number, job)) = (1..jobs.len() + 1).zip(&jobs).rfind(named) else {
            let list: String = (1..)
                .zip(&jobs)
                .map(|(number, job)| format!("\n{number}: {}", job.source))
                .collect();
            return Output::error(format!("There is no such job. Jobs end when yoke does.{list}"));
        };
        if stops {
            job.stop.raise();
        }
        job.report(
            number,
            if stops { Duration::from_secs(5) } else { wait.unwrap_or(FIRST_LOOK) },
            context,
        )
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        let jobs = std::mem::take(&mut *lock(&self.0));
        jobs.iter().for_each(|(job, _)| job.stop.raise());
        jobs.into_iter().for_each(|(_, thread)| drop(thread.join()));
    }
}
