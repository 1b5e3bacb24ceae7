//! Sending spans as OTLP over HTTP with JSON, at once or on a thread of their own.

use crate::span::document;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};
use yoke_net::http::Client;
use yoke_sys::env;
use yoke_transcript::{Error, Interrupt, Result};

/// Past this many waiting batches the collector is too slow, and spans are dropped.
const QUEUE_LENGTH: usize = 4096;
const MAX_SPANS_AT_ONCE: usize = 512;
/// After a failure the collector is left alone for this long, so that an exit does not wait for it.
const PAUSE: Duration = Duration::from_secs(10);

static QUEUE: OnceLock<SyncSender<Job>> = OnceLock::new();

enum Job {
    Spans(Vec<Value>),
    /// Reply once all before has been sent.
    Flush(Sender<Result<()>>),
}

/// A variable that holds `key=value,key=value`, with percent escapes.
pub fn pairs(variable: &str) -> Vec<(String, String)> {
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    env(variable)
        .unwrap_or_default()
        .split(',')
        .filter_map(|pair| pair.split_once('='))
        .map(|(key, value)| (decode(key), decode(value)))
        .collect()
}

/// The collector's URL, if the standard variables name one.
pub fn url() -> Option<String> {
    let is_off = env("OTEL_SDK_DISABLED").is_some_and(|off| off.eq_ignore_ascii_case("true"))
        || env("OTEL_TRACES_EXPORTER").is_some_and(|name| name == "none");
    if is_off {
        return None;
    }
    let general = env("OTEL_EXPORTER_OTLP_ENDPOINT");
    let general = general.map(|base| format!("{}/v1/traces", base.trim_end_matches('/')));
    env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or(general)
}

pub fn post(document: &Value) -> Result<()> {
    let Some(url) = url() else { return Ok(()) };
    let headers =
        [pairs("OTEL_EXPORTER_OTLP_HEADERS"), pairs("OTEL_EXPORTER_OTLP_TRACES_HEADERS")].concat();
    let wait = env("OTEL_EXPORTER_OTLP_TIMEOUT").and_then(|ms| ms.parse().ok()).unwrap_or(5000_u32);
    let deadline = Instant::now() + Duration::from_millis(wait.into());
    let body = document.to_string().into_bytes();
    let client = Client::for_api(&url)?;
    let response = client.send(&url, &headers, Some(body), deadline, &Interrupt::default())?;
    match response.status() {
        200..300 => Ok(()),
        status => Err(Error::failed(format!("the collector answered {status}"))),
    }
}

/// Has the spans sent soon. It never waits, so that no collector slows a run.
pub fn enqueue(spans: Vec<Value>) {
    let queue = QUEUE.get_or_init(|| {
        let (queue, jobs) = sync_channel(QUEUE_LENGTH);
        std::thread::spawn(move || work(&jobs));
        queue
    });
    let _ = queue.try_send(Job::Spans(spans));
}

/// Waits until all spans so far have been sent. It fails if any was not, since it was last called.
pub fn flush() -> Result<()> {
    let (reply, outcome) = channel();
    match QUEUE.get().map(|queue| queue.send(Job::Flush(reply))) {
        Some(Ok(())) => outcome.recv().unwrap_or(Ok(())),
        _ => Ok(()),
    }
}

fn work(jobs: &Receiver<Job>) {
    let mut failure = None;
    let mut paused_until = Instant::now();
    while let Ok(first) = jobs.recv() {
        let mut spans = Vec::new();
        let mut waiting = Vec::new();
        for job in [first].into_iter().chain(jobs.try_iter()) {
            match job {
                Job::Spans(more) => spans.extend(more),
                Job::Flush(reply) => waiting.push(reply),
            }
            if spans.len() >= MAX_SPANS_AT_ONCE {
                break;
            }
        }
        if !spans.is_empty()
            && Instant::now() >= paused_until
            && let Err(error) = post(&document(spans))
        {
            failure = Some(error);
            paused_until = Instant::now() + PAUSE;
        }
        for reply in waiting {
            let _ = reply.send(failure.take().map_or(Ok(()), Err));
        }
    }
}
