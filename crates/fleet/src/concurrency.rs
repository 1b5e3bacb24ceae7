//! The stages block, and Temporal and the store are asynchronous. This joins the two.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use yoke_agent::Result;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // A tool's server ends with the thread that started it, so idle threads must stay.
    let for_good = Duration::from_secs(10 * 365 * 86_400);
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().thread_keep_alive(for_good).max_blocking_threads(4096);
    builder.build().expect("the system gives threads")
});

pub fn wait<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.handle().block_on(work)
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does the work on up to `width` items at once, and returns the results in order. After an error
/// no more is begun.
pub fn side_by_side<T: Send, R: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    width: usize,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let items = items.into_iter().enumerate();
    let helpers = width.min(items.len()).saturating_sub(1);
    let items = Mutex::new(items);
    let results = Mutex::new(Vec::new());
    let failed = AtomicBool::new(false);
    let take = || {
        if failed.load(Ordering::Relaxed) {
            return None;
        }
        lock(&items).next()
    };
    let drain = || {
        while let Some((place, item)) = take() {
            let result = work(item);
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            lock(&results).push((place, result));
        }
    };
    std::thread::scope(|scope| {
        (0..helpers).for_each(|_| drop(scope.spawn(drain)));
        drain();
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}
