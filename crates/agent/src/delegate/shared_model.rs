//! One open model for several subagents.

use std::sync::{Arc, Mutex};
use yoke_model::{Device, Model, Request, Sink};
use yoke_sys::lock;
use yoke_transcript::{Meta, Result, StreamEvent};

/// A model of the parent's, which subagents use in turn. Clones are handles to the same.
#[derive(Clone)]
pub struct SharedModel(Arc<Mutex<Option<Model>>>);

impl SharedModel {
    pub fn new(model: Model) -> Self {
        Self(Arc::new(Mutex::new(Some(model))))
    }

    /// Gives the model back, once the subagents are done.
    pub fn take(&self) -> Option<Model> {
        lock(&self.0).take()
    }
}

impl Device for SharedModel {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        let mut last = None;
        if let Some(model) = &mut *lock(&self.0) {
            model.stream(request, &mut |event| match event {
                StreamEvent::End { meta } => last = meta.map(|meta| *meta),
                event => sink(event),
            })?;
        }
        Ok(last)
    }

    fn window(&self) -> Option<u64> {
        lock(&self.0).as_ref()?.device().window()
    }

    fn is_guided(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(|model| model.device().is_guided())
    }
}
