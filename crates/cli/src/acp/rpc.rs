//! JSON-RPC on stdout, one message a line.

use crate::terminal::print_json;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use yoke_agent::Result;
use yoke_agent::transcript::{ErrorKind, Interrupt};

pub const PARSE_ERROR: i32 = -32700;
pub const NO_SUCH_METHOD: i32 = -32601;

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    // If the editor has left, our stdin ends too.
    let _ = print_json(&message);
}

pub fn notify(method: &str, params: Value) {
    send(json!({"method": method, "params": params}));
}

pub fn refuse(id: &Value, code: i32, message: impl ToString) {
    send(json!({"id": id, "error": {"code": code, "message": message.to_string()}}));
}

pub fn reply(id: &Value, result: Result<Value>) {
    match result {
        Ok(result) => send(json!({"id": id, "result": result})),
        Err(error) => {
            refuse(id, if error.kind() == ErrorKind::Usage { -32602 } else { -32603 }, error)
        }
    }
}

/// Our own requests that have no answer yet, and how many were ever made.
#[derive(Clone, Default)]
pub struct Requests(Arc<Mutex<(Waiting, u64)>>);

type Waiting = HashMap<u64, Sender<Value>>;

impl Requests {
    /// The result; nothing after an error or an interrupt.
    pub fn ask(&self, method: &str, params: Value, interrupt: &Interrupt) -> Option<Value> {
        let (sender, answer) = channel();
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.1 += 1;
        let id = open.1;
        open.0.insert(id, sender);
        drop(open);
        send(json!({"id": id, "method": method, "params": params}));
        loop {
            match answer.recv_timeout(Interrupt::POLL) {
                Err(RecvTimeoutError::Timeout) if !interrupt.is_raised() => {}
                done => return done.ok().filter(|result| !result.is_null()),
            }
        }
    }

    pub fn settle(&self, mut response: Value) {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(waiting) = response["id"].as_u64().and_then(|id| open.0.remove(&id)) {
            let _ = waiting.send(response["result"].take());
        }
    }
}
