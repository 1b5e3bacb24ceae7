//! A flag that asks work to stop, and wakes whoever waits meanwhile.

use crate::mutex::lock;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

type Wake = Arc<dyn Fn() + Send + Sync>;

/// A flag that asks work to stop. Clones share it.
#[derive(Clone, Default)]
pub struct Flag(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_raised: Arc<AtomicBool>,
    /// A signal handler may set `is_raised`, and a handler cannot wake anyone.
    is_polled: bool,
    next_id: AtomicU64,
    wakers: Mutex<BTreeMap<u64, Wake>>,
}

/// A callback that is registered with a [`Flag`] until this is dropped.
#[must_use = "dropping it ends the registration"]
pub struct Waker {
    flag: Flag,
    id: u64,
}

impl Flag {
    /// How often a wait looks at a flag that a signal handler sets.
    pub const POLL: Duration = Duration::from_millis(50);

    /// Asks the work to stop, and wakes every waiter.
    pub fn raise(&self) {
        self.0.is_raised.store(true, Ordering::SeqCst);
        // The callbacks run without the lock, since one may raise another flag or drop a waker.
        let wakers: Vec<Wake> = lock(&self.0.wakers).values().cloned().collect();
        for wake in wakers {
            wake();
        }
    }

    /// Lets work start again.
    pub fn lower(&self) {
        self.0.is_raised.store(false, Ordering::SeqCst);
    }

    /// Whether someone asked the work to stop.
    pub fn is_raised(&self) -> bool {
        self.0.is_raised.load(Ordering::SeqCst)
    }

    /// Calls `wake` whenever the flag is raised from now on. Register first and look at the flag
    /// afterwards, so that no raise falls between the two.
    pub fn on_raise(&self, wake: impl Fn() + Send + Sync + 'static) -> Waker {
        let id = self.0.next_id.fetch_add(1, Ordering::Relaxed);
        lock(&self.0.wakers).insert(id, Arc::new(wake));
        Waker { flag: self.clone(), id }
    }

    /// Unparks the calling thread whenever the flag is raised.
    pub fn unpark_on_raise(&self) -> Waker {
        let thread = std::thread::current();
        self.on_raise(move || thread.unpark())
    }

    /// How long a waiter with a [`Waker`] may block, if it would like to block for `wanted`.
    pub fn longest_wait(&self, wanted: Duration) -> Duration {
        // Some system calls refuse a wait of centuries.
        let most = if self.0.is_polled { Self::POLL } else { Duration::from_secs(3600) };
        wanted.min(most)
    }

    /// Sleeps, unless the flag is raised first.
    pub fn sleep(&self, duration: Duration) {
        let _waker = self.unpark_on_raise();
        let start = Instant::now();
        while !self.is_raised()
            && let Some(left) = duration.checked_sub(start.elapsed())
        {
            std::thread::park_timeout(self.longest_wait(left));
        }
    }
}

/// Wraps a flag that a signal handler sets.
impl From<Arc<AtomicBool>> for Flag {
    fn from(is_raised: Arc<AtomicBool>) -> Self {
        Self(Arc::new(Shared { is_raised, is_polled: true, ..Shared::default() }))
    }
}

impl AsRef<Flag> for Flag {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl fmt::Debug for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Flag").field(&self.is_raised()).finish()
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        lock(&self.flag.0.wakers).remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raising_wakes_a_sleeper_that_does_not_poll() {
        let flag = Flag::default();
        assert!(flag.longest_wait(Duration::MAX) > Duration::from_secs(60));
        std::thread::scope(|scope| {
            let sleeper = scope.spawn(|| flag.sleep(Duration::MAX));
            while lock(&flag.0.wakers).is_empty() {
                std::thread::yield_now();
            }
            flag.raise();
            sleeper.join().unwrap();
        });
        assert!(lock(&flag.0.wakers).is_empty());
    }
}
