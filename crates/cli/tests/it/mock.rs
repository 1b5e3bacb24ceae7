//! A loopback HTTP server, and on it a Chat Completions mock that rejects what OpenAI rejects.

use crate::room::Room;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Calls `answer` with each request's head and body, and returns the server's URL.
pub fn serve(answer: impl Fn(&str, &[u8], &mut TcpStream) + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || {
                let (mut reader, mut head) =
                    (BufReader::new(stream.try_clone().unwrap()), String::new());
                while reader.read_line(&mut head).is_ok_and(|read| read > 2) {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
                reader.read_exact(&mut body).unwrap();
                answer(&head, &body, &mut stream);
            });
        }
    });
    url
}

#[derive(Clone)]
pub enum Reply {
    /// Each is the `choices[0]` of one event, or a whole event if it has no `delta`.
    Stream(Vec<Value>),
    /// These events, then only pings.
    Stall(Vec<Value>),
    Status(u16, &'static str, Value),
}

pub fn text(text: &str) -> Reply {
    Reply::Stream(vec![
        json!({"delta": {"content": text}}),
        json!({"delta": {}, "finish_reason": "stop"}),
        usage(),
    ])
}

pub fn tool_call(name: &str, arguments: Value) -> Reply {
    let call = json!({"index": 0, "id": "call_1", "function": {"name": name, "arguments": arguments.to_string()}});
    Reply::Stream(vec![
        json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}),
        usage(),
    ])
}

fn usage() -> Value {
    json!({"choices": [], "usage": {"prompt_tokens": 90, "completion_tokens": 10}})
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Mock {
    /// Gives these replies in order, and refuses any further request.
    pub fn scripted(room: &mut Room, replies: Vec<Reply>) -> Self {
        Self::new(room, move |number, _| {
            replies.get(number).cloned().unwrap_or(refuse("one request too many"))
        })
    }

    pub fn new(
        room: &mut Room,
        reply: impl Fn(usize, &Value) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let url = serve(move |head, body, stream| {
            let body: Value = serde_json::from_slice(body).unwrap();
            let number = seen.lock().unwrap().len();
            seen.lock().unwrap().push(body.clone());
            let _ = send(fault(head, &body).map_or_else(|| reply(number, &body), refuse), stream);
        }) + "/v1";
        room.set("YOKE_DEVICE", "openai/mock").set("OPENAI_BASE_URL", &url);
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    /// The messages of the last request.
    pub fn last_messages(&self) -> Vec<Value> {
        self.requests().last().unwrap()["messages"].as_array().unwrap().clone()
    }
}

fn refuse(why: &str) -> Reply {
    Reply::Status(400, "", json!({"error": {"type": "invalid_request_error", "message": why}}))
}

fn fault(head: &str, body: &Value) -> Option<&'static str> {
    let is_name = |name: &Value| {
        name.as_str().is_some_and(|name| {
            name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        })
    };
    if !head.starts_with("POST /v1/chat/completions ") {
        return Some("wrong path");
    } else if body["tools"].as_array().is_some_and(|tools| {
        tools.is_empty() || !tools.iter().all(|tool| is_name(&tool["function"]["name"]))
    }) {
        return Some("bad tools");
    }
    let (mut open, mut used) = (Vec::new(), Vec::new());
    for message in body["messages"].as_array().unwrap() {
        if message["role"] == "tool" && open.contains(&&message["tool_call_id"]) {
            open.retain(|id| **id != message["tool_call_id"]);
        } else if message["role"] == "tool" || !open.is_empty() {
            return Some("calls and results do not pair up");
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            if used.contains(&&call["id"])
                || serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap())
                    .is_err()
            {
                return Some("a repeated id, or arguments that are not JSON");
            }
            open.push(&call["id"]);
            used.push(&call["id"]);
        }
    }
    (!open.is_empty()).then_some("a call has no result")
}

fn send(reply: Reply, stream: &mut TcpStream) -> std::io::Result<()> {
    let events = match &reply {
        Reply::Status(status, header, body) => {
            return write!(
                stream,
                "HTTP/1.1 {status} No\r\n{header}connection: close\r\n\r\n{body}"
            );
        }
        Reply::Stream(events) | Reply::Stall(events) => events,
    };
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
    )?;
    for event in events {
        let event =
            if event.get("delta").is_some() { json!({"choices": [event]}) } else { event.clone() };
        stream.write_all(format!("data: {event}\n\n").as_bytes())?;
    }
    for _ in 0..if matches!(reply, Reply::Stall(_)) { 600 } else { 0 } {
        write!(stream, ": ping\n\n")?;
        std::thread::sleep(Duration::from_millis(100));
    }
    write!(stream, "data: [DONE]\n\n")
}
