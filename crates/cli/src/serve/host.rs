//! Frames to the host program, and waiting for its answers to callbacks.

use super::protocol::{Abandoned, During, ErrorData};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use yoke_agent::transcript::{ErrorCode, ErrorKind, Interrupt};
use yoke_agent::{Error, Result};
use yoke_sys::lock;
use yoke_text::json_line;

// JSON-RPC's own codes.
pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const SERVER_ERROR: i32 = -32000;

/// The program at the other end. Clones are handles to the same.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

struct Shared {
    output: Mutex<File>,
    next_id: AtomicU64,
    /// Where the answer to each open callback goes.
    waiting: Mutex<HashMap<u64, Sender<Heard>>>,
}

/// The result of a callback, or the message of its error.
pub type Answered = Result<Box<RawValue>, String>;

enum Heard {
    Answer(Answered),
    Interrupt,
}

/// Why a callback has no result.
pub enum Unanswered {
    Failed(String),
    TimedOut,
    Interrupted,
}

/// How long to wait for a callback.
pub struct Patience<'a> {
    pub timeout: Duration,
    pub interrupt: &'a Interrupt,
    /// How much longer to wait once the interrupt is raised.
    pub grace: Duration,
}

impl Host {
    pub fn new(output: File) -> Self {
        Self(Arc::new(Shared {
            output: Mutex::new(output),
            next_id: AtomicU64::new(1),
            waiting: Mutex::default(),
        }))
    }

    fn send(&self, frame: &Value) {
        let line = json_line(frame);
        // If the host has left, our stdin ends too.
        let _ = lock(&self.0.output).write_all(line.as_bytes());
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Answers a request. One without an id is a notification, and gets no answer.
    pub fn reply(&self, id: &Value, result: Result<Value>) {
        match result {
            _ if id.is_null() => {}
            Ok(result) => self.send(&json!({"jsonrpc": "2.0", "id": id, "result": result})),
            // A path that does not exist is the host's mistake, although the system reported it.
            Err(error) if error.kind() == ErrorKind::Usage && error.code() != ErrorCode::Locked => {
                self.send_error(id, INVALID_PARAMS, ErrorCode::Usage.to_string(), &error);
            }
            Err(error) => self.send_error(id, SERVER_ERROR, error.code().to_string(), &error),
        }
    }

    /// Says that a frame breaks the protocol.
    pub fn refuse(&self, id: &Value, number: i32, error: &Error) {
        self.send_error(id, number, "protocol".into(), error);
    }

    fn send_error(&self, id: &Value, number: i32, code: String, error: &Error) {
        let data = ErrorData { code, hint: error.next_step().map(String::from) };
        let error = json!({"code": number, "message": error.message(), "data": data});
        self.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }

    /// Makes a callback on behalf of the host's `request`, and waits for its result.
    pub fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        request: &Value,
        what: impl Serialize,
        patience: &Patience<'_>,
    ) -> Result<T, Unanswered> {
        let id = self.0.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, answers) = channel();
        lock(&self.0.waiting).insert(id, sender.clone());
        let wake = move || drop(sender.send(Heard::Interrupt));
        let _waker = patience.interrupt.as_ref().on_raise(wake.clone());
        if patience.interrupt.is_raised() {
            wake();
        }
        let params = During { request: request.clone(), what };
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let answered = wait(&answers, patience);
        if lock(&self.0.waiting).remove(&id).is_some() {
            self.notify("abandoned", Abandoned { id });
        }
        read(answered?.get()).map_err(|cause| {
            Unanswered::Failed(format!("It ran, but its reply cannot be read: {cause}"))
        })
    }

    /// Hands an answer to whoever waits for it. One that comes too late is dropped.
    pub fn deliver(&self, id: &Value, answered: Answered) {
        if let Some(waiter) = id.as_u64().and_then(|id| lock(&self.0.waiting).remove(&id)) {
            let _ = waiter.send(Heard::Answer(answered));
        }
    }
}

/// Parses a part of a frame. A fault is placed by its key, since the user has never seen the frame.
pub fn read<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    let value: Value = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
    serde_path_to_error::deserialize(value).map_err(|fault| fault.to_string())
}

fn wait(answers: &Receiver<Heard>, patience: &Patience<'_>) -> Result<Box<RawValue>, Unanswered> {
    let mut heard = answers.recv_timeout(patience.timeout).map_err(|_| Unanswered::TimedOut)?;
    loop {
        match heard {
            Heard::Answer(answered) => return answered.map_err(Unanswered::Failed),
            Heard::Interrupt => {
                heard =
                    answers.recv_timeout(patience.grace).map_err(|_| Unanswered::Interrupted)?;
            }
        }
    }
}
