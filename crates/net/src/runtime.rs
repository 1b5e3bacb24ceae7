//! Waiting for a future from blocking code.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use yoke_transcript::{Error, Interrupt, Result};

/// How often [`spawn_and_wait`] asks whether the work may go on.
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// Its one worker never ends, so a child that is tied to the thread that started it lives on.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    #[allow(deprecated, reason = "the alternative, aws-lc, adds minutes to every build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Builder::new_multi_thread().worker_threads(1).thread_name("yoke-net").enable_all().build()
});

/// The runtime, which starts when it is first needed.
pub(crate) fn runtime() -> Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|cause| Error::failed(cause).about("cannot start the async runtime"))
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls `work` on the calling thread. Returns nothing if the deadline passes first, and fails as
/// soon as the interrupt is raised.
///
/// Tokio's own `block_on` would panic on a thread that belongs to another runtime.
pub fn wait_until<T>(
    deadline: Instant,
    interrupt: &Interrupt,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let _entered = runtime()?.enter();
    let _on_interrupt = interrupt.as_ref().unpark_on_raise();
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    // Inside a task of another runtime, that task's budget would run out and never be renewed.
    let mut work = pin!(tokio::task::unconstrained(work));
    loop {
        interrupt.check()?;
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
        if let Poll::Ready(value) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(Some(value));
        }
        std::thread::park_timeout(interrupt.as_ref().longest_wait(left));
    }
}

/// Runs `work` on the runtime's own thread, and waits for its end. If the interrupt is raised or
/// `may_go_on` fails first, the work is dropped, which cancels it.
pub fn spawn_and_wait<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
    interrupt: &Interrupt,
    mut may_go_on: impl FnMut() -> Result<()>,
) -> Result<T> {
    let mut task = runtime()?.spawn(work);
    let error = loop {
        match wait_until(Instant::now() + CHECK_EVERY, interrupt, &mut task) {
            Ok(Some(ended)) => {
                return ended.map_err(|_| Error::failed("the connection's task crashed"));
            }
            Ok(None) => {}
            Err(error) => break error,
        }
        if let Err(error) = may_go_on() {
            break error;
        }
    };
    task.abort();
    // Dropping the work may tell a server of the cancellation, so give that a moment.
    let _ = wait_until(Instant::now() + CHECK_EVERY, &Interrupt::default(), task);
    Err(error)
}
