//! JSON-RPC on stdout, one message a line.

use crate::terminal::print_json;
use agent_client_protocol_schema::rpc::{
    JsonRpcMessage, Notification, Request, RequestId, Response,
};
use agent_client_protocol_schema::v1 as acp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use yoke_agent::transcript::{ErrorKind, Interrupt};
use yoke_agent::{Error, Result};
use yoke_sys::lock;

/// Any message of the editor's: a request, a notification, or the response to a request of ours.
#[derive(Deserialize)]
pub struct Incoming {
    pub id: Option<RequestId>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
}

/// The parameters as the method's own type.
pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).map_err(|cause| Error::usage(format!("bad parameters: {cause}")))
}

fn send(message: impl Serialize) {
    // If the editor has left, our stdin ends too.
    let _ = print_json(&JsonRpcMessage::wrap(message));
}

pub fn notify(method: &str, params: impl Serialize) {
    send(Notification { method: method.into(), params: Some(params) });
}

pub fn refuse(id: RequestId, mut error: acp::Error, message: impl ToString) {
    error.message = message.to_string();
    send(Response::<(), acp::Error>::Error { id, error });
}

pub fn reply<T: Serialize>(id: RequestId, result: Result<T>) {
    match result {
        Ok(result) => send(Response::<T, acp::Error>::Result { id, result }),
        Err(error) if error.kind() == ErrorKind::Usage => {
            refuse(id, acp::Error::invalid_params(), error)
        }
        Err(error) => refuse(id, acp::Error::internal_error(), error),
    }
}

/// Our own requests to the editor.
#[derive(Clone, Default)]
pub struct Requests(Arc<Mutex<Open>>);

#[derive(Default)]
struct Open {
    last_id: i64,
    /// Where the result of each unanswered request goes.
    waiting: HashMap<i64, Sender<Value>>,
}

impl Requests {
    /// Waits for the result. There is none after an error or an interrupt.
    pub fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        interrupt: &Interrupt,
    ) -> Option<T> {
        let (sender, results) = channel();
        let mut open = lock(&self.0);
        open.last_id += 1;
        let id = open.last_id;
        open.waiting.insert(id, sender.clone());
        drop(open);
        let _waker = interrupt.as_ref().on_raise(move || drop(sender.send(Value::Null)));
        send(Request { id: RequestId::Number(id), method: method.into(), params: Some(params) });
        let result = if interrupt.is_raised() { None } else { results.recv().ok() };
        lock(&self.0).waiting.remove(&id);
        serde_json::from_value(result?).ok()
    }

    /// Hands a response to whoever waits for it.
    pub fn deliver(&self, response: Incoming) {
        if let Some(RequestId::Number(id)) = response.id
            && let Some(waiting) = lock(&self.0).waiting.remove(&id)
        {
            let _ = waiting.send(response.result);
        }
    }
}
