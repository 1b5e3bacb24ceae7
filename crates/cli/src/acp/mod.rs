//! `yoke acp`: the Agent Client Protocol, version 1. Each session works on a thread of its own, so
//! that answers and cancellations can be read meanwhile.

mod rpc;
mod session;
mod updates;

use crate::options::Options;
use crate::{conversations, signals};
use rpc::Requests;
use serde_json::{Value, json};
use session::Session;
use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use yoke_agent::transcript::{Interrupt, MAX_RECORD_BYTES};
use yoke_agent::{Error, Result, Sources};

struct Worker {
    requests: Sender<Value>,
    interrupt: Interrupt,
    thread: JoinHandle<()>,
    /// How many prompts were sent, and how many of them before the latest cancellation.
    prompts: u64,
    cancelled: Arc<AtomicU64>,
}

impl Worker {
    fn cancel(&self) {
        self.cancelled.store(self.prompts, Ordering::SeqCst);
        self.interrupt.raise();
    }

    fn end(self) {
        self.cancel();
        drop(self.requests);
        let _ = self.thread.join();
    }
}

struct Server {
    sources: Sources,
    requests: Requests,
    workers: HashMap<String, Worker>,
}

pub fn run(options: &Options) -> Result<u8> {
    let mut server = Server {
        sources: options.sources()?,
        requests: Requests::default(),
        workers: HashMap::new(),
    };
    signals::catch_signals()?;
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        let (mut stdin, mut line) = (std::io::stdin().lock(), Vec::new());
        while (&mut stdin)
            .take(MAX_RECORD_BYTES as u64)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
        {
            let _ = sender.send(std::mem::take(&mut line));
        }
    });
    while !signals::interrupt().is_raised() {
        match lines
            .recv_timeout(Interrupt::POLL)
            .map(|line| (line.trim_ascii().is_empty(), serde_json::from_slice::<Value>(&line)))
        {
            Ok((true, _)) | Err(RecvTimeoutError::Timeout) => {}
            Ok((_, Ok(message))) if message.is_object() => server.handle(message),
            Ok(_) => rpc::refuse(&Value::Null, rpc::PARSE_ERROR, "the line is not a JSON object"),
            Err(_) => break,
        }
    }
    server.workers.values().for_each(Worker::cancel);
    server.workers.into_values().for_each(Worker::end);
    Ok(0)
}

impl Server {
    fn handle(&mut self, message: Value) {
        let (id, params) = (&message["id"], &message["params"]);
        let worker = params["sessionId"].as_str().and_then(|session| self.workers.get_mut(session));
        let result = match (message["method"].as_str(), worker) {
            (None, _) => return self.requests.settle(message),
            (Some("session/cancel"), worker) => {
                return worker.into_iter().for_each(|worker| worker.cancel());
            }
            _ if message.get("id").is_none() => return,
            (Some("initialize"), _) => Ok(json!({
                "protocolVersion": 1,
                "agentInfo": {"name": "yoke", "version": env!("CARGO_PKG_VERSION")},
                "agentCapabilities": {"loadSession": true, "promptCapabilities": {"image": true, "embeddedContext": true}, "mcpCapabilities": {"http": true}},
                "authMethods": [],
            })),
            (Some("authenticate"), _) => Ok(json!({})),
            (Some("session/new"), _) => self.open(None, params),
            (Some("session/load"), _) => {
                self.open(Some(params["sessionId"].as_str().unwrap_or_default()), params)
            }
            (Some(method @ ("session/prompt" | "session/set_mode")), Some(worker)) => {
                worker.prompts += u64::from(method == "session/prompt");
                return drop(worker.requests.send(message));
            }
            (Some("session/prompt" | "session/set_mode"), None) => {
                Err(Error::usage("there is no such session"))
            }
            (Some(method), _) => {
                return rpc::refuse(
                    id,
                    rpc::NO_SUCH_METHOD,
                    format!("there is no method {method}"),
                );
            }
        };
        rpc::reply(id, result);
    }

    /// A session's id is the name of its transcript in the state folder.
    fn open(&mut self, known: Option<&str>, params: &Value) -> Result<Value> {
        let id = known.map_or_else(yoke_agent::new_conversation_id, |id| Ok(id.into()))?;
        let path = conversations::new_path()?.with_file_name(format!("{id}.jsonl"));
        if known.is_some()
            && !(id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') && path.exists())
        {
            return Err(Error::usage("there is no such session"));
        } else if let Some(worker) = self.workers.remove(&id) {
            worker.end();
        }
        let (interrupt, (requests, queue)) = (Interrupt::default(), channel());
        let session = Session::open(
            &id,
            &path,
            params,
            self.sources.clone(),
            self.requests.clone(),
            interrupt.clone(),
        )?;
        let result = json!({"sessionId": id, "modes": session.modes()});
        let cancelled = Arc::new(AtomicU64::new(0));
        let (watched, mark) = (interrupt.clone(), cancelled.clone());
        let thread = std::thread::spawn(move || work(session, &queue, &watched, &mark));
        self.workers.insert(id, Worker { requests, interrupt, thread, prompts: 0, cancelled });
        Ok(result)
    }
}

fn work(
    mut session: Session,
    queue: &Receiver<Value>,
    interrupt: &Interrupt,
    cancelled: &AtomicU64,
) {
    let (mut prompts, mut turn) = (VecDeque::new(), 0);
    // A change of mode takes effect between two stages; a prompt waits for its turn.
    let sort = |session: &mut Session, request: Value, prompts: &mut VecDeque<Value>| match request
        ["method"]
        .as_str()
    {
        Some("session/set_mode") => {
            rpc::reply(&request["id"], session.set_mode(&request["params"]["modeId"]))
        }
        _ => prompts.push_back(request),
    };
    for request in queue {
        sort(&mut session, request, &mut prompts);
        while let Some(request) = prompts.pop_front() {
            turn += 1;
            interrupt.lower();
            if turn <= cancelled.load(Ordering::SeqCst) {
                interrupt.raise();
            }
            let ended = session.prompt(&request["params"]["prompt"], |session| {
                queue.try_iter().for_each(|next| sort(session, next, &mut prompts))
            });
            rpc::reply(
                &request["id"],
                if interrupt.is_raised() { Ok(json!({"stopReason": "cancelled"})) } else { ended },
            );
        }
    }
}
