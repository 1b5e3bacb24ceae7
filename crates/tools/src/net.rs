//! The one async runtime behind the blocking tools. It starts when it is first needed.

use std::sync::{LazyLock, mpsc};
use tokio::runtime::{Builder, Runtime};
use yoke_transcript::{Error, Interrupt, Result};

/// Its one worker never ends, so a child that is tied to the thread that started it lives on.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    #[allow(deprecated, reason = "the alternative, aws-lc, adds minutes to every build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Builder::new_multi_thread().worker_threads(1).enable_all().build()
});

/// Runs `work` to its end. If `may_go_on` fails first, the work is dropped, which cancels it.
pub fn wait<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
    mut may_go_on: impl FnMut() -> Result<()>,
) -> Result<T> {
    let (sender, done) = mpsc::channel();
    let task = RUNTIME
        .as_ref()
        .map_err(Error::failed)?
        .spawn(async move { drop(sender.send(work.await)) });
    loop {
        match done.recv_timeout(Interrupt::POLL) {
            Ok(value) => return Ok(value),
            Err(mpsc::RecvTimeoutError::Timeout) => may_go_on().inspect_err(|_| {
                task.abort();
                let _ = done.recv_timeout(Interrupt::POLL);
            })?,
            Err(_) => return Err(Error::failed("the connection's task crashed")),
        }
    }
}

/// A client that follows no redirect, which could carry a key elsewhere.
pub fn http_client() -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder().user_agent(concat!("yoke/", env!("CARGO_PKG_VERSION")));
    client.redirect(reqwest::redirect::Policy::none())
}

/// The innermost cause, without the URL that the outer ones quote.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string().split(" for url").next().unwrap_or_default().into()
}
