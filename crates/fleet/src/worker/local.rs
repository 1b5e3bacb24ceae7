//! Local models that all runs on a worker take turns with, since each holds gigabytes.

use crate::concurrency::lock;
use std::sync::{Arc, Mutex};
use yoke_agent::model::{Device, LocalOptions, Request, Sink};
use yoke_agent::transcript::Meta;
use yoke_agent::{Result, Settings};
use yoke_local::Local;

#[derive(Clone)]
struct SharedModel {
    model: Arc<Mutex<Local>>,
    window: Option<u64>,
    has_native_calls: bool,
    is_guided: bool,
}

impl Device for SharedModel {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        lock(&self.model).reply(request, sink)
    }

    fn window(&self) -> Option<u64> {
        self.window
    }

    fn has_native_calls(&self) -> bool {
        self.has_native_calls
    }

    fn is_guided(&self) -> bool {
        self.is_guided
    }
}

pub fn open(name: &str, settings: &Settings) -> Result<Box<dyn Device>> {
    type Key = (String, LocalOptions, Option<u64>);
    static OPEN: Mutex<Vec<(Key, SharedModel)>> = Mutex::new(Vec::new());
    let mut open = lock(&OPEN);
    let key = (name.to_string(), settings.local.clone(), settings.window);
    if let Some((_, shared)) = open.iter().find(|(known, _)| *known == key) {
        return Ok(Box::new(shared.clone()));
    }
    open.retain(|(_, shared)| Arc::strong_count(&shared.model) > 1);
    let model = Local::open(name, &settings.local, settings.window)?;
    let shared = SharedModel {
        window: model.window(),
        has_native_calls: model.has_native_calls(),
        is_guided: model.is_guided(),
        model: Arc::new(Mutex::new(model)),
    };
    open.push((key, shared.clone()));
    Ok(Box::new(shared))
}
