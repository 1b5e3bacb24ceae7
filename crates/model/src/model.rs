//! One model turn, with what is the same for every device.

use crate::protocol::{self, kind::Protocol};
use crate::{Device, Price, Request, Sink};
use std::time::{Duration, Instant};
use yoke_transcript::{Error, ErrorKind, Fold, Message, Meta, Record, Result, StreamEvent};

/// A server that asks for a longer wait than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A device with its protocol, retries, price and fallback.
#[non_exhaustive]
pub struct Model {
    device: Box<dyn Device>,
    /// How calls are written.
    pub protocol: Protocol,
    /// Worked examples that a text protocol shows in place of its own.
    pub examples: Option<String>,
    /// How often a passing fault is retried.
    pub retries: u32,
    /// What the device's tokens cost.
    pub price: Option<Price>,
    /// Takes a turn that this model failed.
    pub fallback: Option<Box<Model>>,
}

impl<D: Device + 'static> From<D> for Model {
    fn from(device: D) -> Self {
        Self::new(Box::new(device))
    }
}

impl Model {
    /// A model with native calls and three retries.
    pub fn new(device: Box<dyn Device>) -> Self {
        Self {
            device,
            protocol: Protocol::Native,
            examples: None,
            retries: 3,
            price: None,
            fallback: None,
        }
    }

    /// The device behind it.
    pub fn device(&self) -> &dyn Device {
        &*self.device
    }

    /// Streams one turn to `sink`. On success the last event is `End`.
    pub fn stream(&mut self, request: &Request, sink: Sink<'_>) -> Result<()> {
        let start = Instant::now();
        let time = yoke_sys::now_ms();
        let mut meta = self.reply_or_fall_back(request, sink)?;
        if let Some(meta) = meta.as_mut().filter(|meta| meta.device.is_some()) {
            meta.time = Some(time);
            meta.latency_ms = Some(start.elapsed().as_millis() as u64);
        }
        sink(StreamEvent::End { meta: meta.map(Box::new) });
        Ok(())
    }

    /// One whole turn.
    pub fn ask(&mut self, request: &Request) -> Result<Message> {
        let mut fold = Fold::default();
        let mut folded = None;
        self.stream(request, &mut |event| folded = fold.push(event))?;
        match folded {
            Some(Record::Message(message)) => Ok(std::sync::Arc::unwrap_or_clone(message)),
            _ => Err(Error::failed("the model gave no message")),
        }
    }

    fn reply_or_fall_back(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        match (self.reply_with_retries(request, sink), &mut self.fallback) {
            (Err(error), Some(fallback)) if error.kind() == ErrorKind::Failed => {
                sink(StreamEvent::Retry {
                    message: format!("{}; using the fallback device", error.message()),
                });
                fallback.reply_or_fall_back(request, sink)
            }
            (reply, _) => reply,
        }
    }

    fn reply_with_retries(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let mut attempt = 0;
        let mut meta = loop {
            request.interrupt.check()?;
            let examples = self.examples.as_deref();
            let error =
                match protocol::reply(self.protocol, examples, &mut *self.device, request, sink) {
                    Ok(meta) => break meta,
                    Err(error) => error,
                };
            let ErrorKind::Transient { wait } = error.kind() else { return Err(error) };
            let wait = wait.unwrap_or_else(|| backoff(attempt));
            attempt += 1;
            if wait > LONGEST_WAIT {
                let hint = format!(
                    "the server asks for a wait of {} s; continue the run then",
                    wait.as_secs()
                );
                return Err(error.into_outage().hint(hint));
            } else if attempt > self.retries {
                return Err(error.into_outage());
            }
            let cause = error.message();
            let seconds = wait.as_secs_f64();
            let most = self.retries;
            tracing::info!(attempt, code = %error.code(), "retrying: {cause}");
            sink(StreamEvent::Retry {
                message: format!("{cause}; retry {attempt} of {most} in {seconds:.1} s"),
            });
            request.interrupt.sleep(wait)?;
        };
        if let Some(meta) = &mut meta
            && let (Some(price), Some(usage)) = (self.price, &meta.usage)
            && price.cost(usage) > 0.0
        {
            meta.cost.get_or_insert(price.cost(usage));
        }
        Ok(meta)
    }
}

fn backoff(attempt: u32) -> Duration {
    let seconds = (0.5 * 2_f64.powi(attempt.min(8) as i32)).min(8.0);
    Duration::from_secs_f64(seconds * (0.75 + fastrand::f64() / 4.0))
}
