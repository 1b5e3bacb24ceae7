//! Where the model's replies and the notices for the user go.

use std::sync::{Arc, Mutex};
use yoke_sys::lock;
use yoke_transcript::StreamEvent;

type Listen = dyn FnMut(&StreamEvent) + Send;

/// Clones share one closure, which is called by one thread at a time.
#[derive(Clone)]
pub struct Listener(Arc<Mutex<Listen>>);

impl Default for Listener {
    fn default() -> Self {
        Self::new(|_| {})
    }
}

impl Listener {
    pub fn new(listen: impl FnMut(&StreamEvent) + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(listen)))
    }

    pub fn send(&self, event: &StreamEvent) {
        lock(&self.0)(event);
    }

    pub fn notice(&self, message: impl Into<String>) {
        self.send(&StreamEvent::Notice { message: message.into() });
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.notice(format!("warning: {warning}"));
        }
    }

    /// For a subagent, whose replies the user does not see.
    pub fn for_notices_only(&self) -> Self {
        let listener = self.clone();
        Self::new(move |event| {
            if matches!(event, StreamEvent::Notice { .. }) {
                listener.send(event);
            }
        })
    }
}
