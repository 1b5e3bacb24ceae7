//! One model turn, with what is the same for every device.

use crate::protocol::{self, kind::Protocol};
use crate::retries::Retries;
use crate::{Device, Price, Request, Sink};
use std::time::{Duration, Instant};
use yoke_transcript::{Error, ErrorKind, Fold, Message, Meta, Record, Result, StreamEvent};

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
    /// How long in all an overload or a rate limit is waited out, however many retries that takes.
    /// A model that has a fallback does not wait.
    pub patience: Duration,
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
            patience: Duration::ZERO,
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

    /// What [`Device::preview`] shows of a turn, under this model's protocol.
    pub fn preview(
        &mut self,
        request: &Request,
        sink: Sink<'_>,
    ) -> Result<Option<serde_json::Value>> {
        let protocol = self.protocol.for_device(self.device.has_native_calls(), request);
        self.device.preview(&protocol.render(request, self.examples.as_deref()), sink)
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
        let patience = if self.fallback.is_some() { Duration::ZERO } else { self.patience };
        let mut retries = Retries::new(self.retries, patience);
        let mut meta = loop {
            request.interrupt.check()?;
            let examples = self.examples.as_deref();
            let error =
                match protocol::reply(self.protocol, examples, &mut *self.device, request, sink) {
                    Ok(meta) => break meta,
                    Err(error) => error,
                };
            let (wait, message) = retries.after(error)?;
            sink(StreamEvent::Retry { message });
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
