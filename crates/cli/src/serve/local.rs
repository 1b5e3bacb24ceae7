//! One copy of each local model, at which conversations take turns.

use crate::wiring::open_local;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, TryLockError};
use yoke_agent::model::{Device, Request, Sink};
use yoke_agent::transcript::{Interrupt, Meta};
use yoke_agent::{Error, Result, Runtime};
use yoke_local::Local;
use yoke_sys::lock;

/// The facts are copied out, so that asking for one does not wait for another conversation's turn.
#[derive(Clone)]
struct SharedLocal {
    model: Arc<Mutex<Local>>,
    window: Option<u64>,
    has_native_calls: bool,
    is_guided: bool,
}

pub fn with_shared_models(runtime: Runtime) -> Runtime {
    let loaded = Mutex::new(HashMap::<String, SharedLocal>::new());
    runtime.with_driver("local", move |name, settings| {
        let mut loaded = lock(&loaded);
        if !loaded.contains_key(name) {
            loaded.insert(name.into(), SharedLocal::new(open_local(name, settings)?));
        }
        Ok(Box::new(loaded[name].clone()))
    })
}

impl SharedLocal {
    fn new(model: Local) -> Self {
        Self {
            window: model.window(),
            has_native_calls: model.has_native_calls(),
            is_guided: model.is_guided(),
            model: Arc::new(Mutex::new(model)),
        }
    }
}

impl Device for SharedLocal {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        // A plain `lock` could not be cancelled while another conversation has the model.
        loop {
            match self.model.try_lock() {
                Ok(mut model) => return model.reply(request, sink),
                Err(TryLockError::WouldBlock) => request.interrupt.sleep(Interrupt::POLL)?,
                Err(TryLockError::Poisoned(_)) => {
                    return Err(Error::failed("the local model has crashed").hint("restart yoke"));
                }
            }
        }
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
