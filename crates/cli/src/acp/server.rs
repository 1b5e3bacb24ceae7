//! Reading the editor's messages, and passing each to its session.

use super::files;
use super::rpc::{self, Incoming, Requests};
use super::session::{Opening, Session};
use super::worker::{Job, Worker};
use crate::options::Options;
use crate::signals;
use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::rpc::RequestId;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES as METHODS, AgentCapabilities, AuthenticateResponse,
    CancelNotification, CloseSessionRequest, CloseSessionResponse, Implementation,
    InitializeResponse, LoadSessionRequest, LoadSessionResponse, McpCapabilities, McpServer,
    NewSessionRequest, NewSessionResponse, PromptCapabilities, PromptRequest, SessionCapabilities,
    SessionCloseCapabilities, SessionId, SessionListCapabilities, SessionModeState,
    SetSessionModeRequest,
};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use yoke_agent::transcript::{Interrupt, MAX_RECORD_BYTES};
use yoke_agent::{Error, Result, Sources};

/// A session holds a thread, and perhaps MCP servers and a model. Editors seldom close one.
const MAX_OPEN_SESSIONS: usize = 32;

struct Server {
    sources: Sources,
    requests: Requests,
    workers: HashMap<SessionId, Worker>,
    /// The sessions that were idle the longest. A request opens one again.
    put_aside: HashMap<SessionId, Opening>,
}

pub fn run(options: &Options) -> Result<u8> {
    let sources = options.sources()?;
    let mut server = Server {
        sources,
        requests: Requests::default(),
        workers: HashMap::new(),
        put_aside: HashMap::new(),
    };
    signals::catch_signals()?;
    let lines = read_lines();
    while !signals::interrupt().is_raised() {
        match lines.recv_timeout(Interrupt::POLL) {
            Ok(line) => server.take_line(&line),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    server.workers.values().for_each(Worker::cancel);
    server.workers.into_values().for_each(|worker| drop(worker.end()));
    Ok(0)
}

/// Stdin is read on a thread of its own, since a signal does not end a read.
fn read_lines() -> Receiver<Vec<u8>> {
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        let mut stdin = std::io::stdin().lock();
        loop {
            let mut line = Vec::new();
            let read = (&mut stdin).take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line);
            if !read.is_ok_and(|bytes| bytes > 0) || sender.send(line).is_err() {
                break;
            }
        }
    });
    lines
}

fn capabilities() -> InitializeResponse {
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true).sse(true))
        .session_capabilities(
            SessionCapabilities::new()
                .list(SessionListCapabilities::new())
                .close(SessionCloseCapabilities::new()),
        );
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_info(Implementation::new("yoke", env!("CARGO_PKG_VERSION")))
        .agent_capabilities(capabilities)
}

/// The protocol demands this list, but a client with no servers may leave it out.
fn with_server_list(mut params: Value) -> Value {
    if let Some(fields) = params.as_object_mut() {
        fields.entry("mcpServers").or_insert(json!([]));
    }
    params
}

fn no_such_session() -> Error {
    Error::usage("there is no such session")
}

impl Server {
    fn take_line(&mut self, line: &[u8]) {
        let line = line.trim_ascii();
        if line.is_empty() {
            return;
        }
        let message = match serde_json::from_slice::<Incoming>(line) {
            Ok(message) if line.starts_with(b"{") => message,
            _ => {
                let why = "the line is not a JSON-RPC message";
                return rpc::refuse(RequestId::Null, acp::Error::parse_error(), why);
            }
        };
        let Some(method) = message.method.clone() else { return self.requests.deliver(message) };
        if method == METHODS.session_cancel {
            return self.cancel(message.params);
        }
        if let Some(id) = message.id
            && let Err(error) = self.serve(id.clone(), &method, message.params)
        {
            rpc::reply::<()>(id, Err(error));
        }
    }

    fn cancel(&self, params: Value) {
        if let Ok(CancelNotification { session_id, .. }) = rpc::parse(params)
            && let Some(worker) = self.workers.get(&session_id)
        {
            worker.cancel();
        }
    }

    /// Replies to a request, or leaves that to its session's worker.
    fn serve(&mut self, id: RequestId, method: &str, params: Value) -> Result<()> {
        if method == METHODS.initialize {
            rpc::reply(id, Ok(capabilities()));
        } else if method == METHODS.authenticate {
            rpc::reply(id, Ok(AuthenticateResponse::new()));
        } else if method == METHODS.session_new {
            let request: NewSessionRequest = rpc::parse(with_server_list(params))?;
            let session = SessionId::new(yoke_agent::new_conversation_id()?);
            let modes = self.open(&session, request.cwd, request.mcp_servers)?;
            rpc::reply(id, Ok(NewSessionResponse::new(session.clone()).modes(modes)));
            // An editor drops updates for a session that it has not heard of.
            self.worker(&session)?.send(Job::SendCommands);
        } else if method == METHODS.session_load {
            let request: LoadSessionRequest = rpc::parse(with_server_list(params))?;
            let session = request.session_id.clone();
            rpc::reply(id, Ok(self.load_session(request)?));
            self.worker(&session)?.send(Job::SendCommands);
        } else if method == METHODS.session_list {
            let params = if params.is_null() { json!({}) } else { params };
            rpc::reply(id, files::list(&rpc::parse(params)?));
        } else if method == METHODS.session_close {
            let request: CloseSessionRequest = rpc::parse(params)?;
            if !self.close(&request.session_id) {
                return Err(no_such_session());
            }
            rpc::reply(id, Ok(CloseSessionResponse::new()));
        } else if method == METHODS.session_prompt {
            let request: PromptRequest = rpc::parse(params)?;
            self.worker(&request.session_id)?.send(Job::Prompt(id, request));
        } else if method == METHODS.session_set_mode {
            let request: SetSessionModeRequest = rpc::parse(params)?;
            self.worker(&request.session_id)?.send(Job::SetMode(id, request));
        } else {
            rpc::refuse(id, acp::Error::method_not_found(), format!("there is no method {method}"));
        }
        Ok(())
    }

    fn worker(&mut self, id: &SessionId) -> Result<&mut Worker> {
        if let Some(opening) = self.put_aside.get(id).cloned() {
            let interrupt = Interrupt::default();
            let session = Session::open(opening, interrupt.clone())?;
            self.put_aside.remove(id);
            self.start(id, session, interrupt);
        }
        self.workers.get_mut(id).ok_or_else(no_such_session)
    }

    /// Says whether there was such a session.
    fn close(&mut self, id: &SessionId) -> bool {
        self.workers.remove(id).map(Worker::end).is_some() || self.put_aside.remove(id).is_some()
    }

    fn load_session(&mut self, request: LoadSessionRequest) -> Result<LoadSessionResponse> {
        let id = request.session_id;
        if !files::is_valid(&id.0) || !files::transcript(&id, 1)?.exists() {
            return Err(no_such_session());
        }
        self.close(&id);
        Ok(LoadSessionResponse::new().modes(self.open(&id, request.cwd, request.mcp_servers)?))
    }

    /// Starts the conversation or, if it has begun, sends it to the editor again.
    fn open(
        &mut self,
        id: &SessionId,
        folder: PathBuf,
        servers: Vec<McpServer>,
    ) -> Result<SessionModeState> {
        if !folder.is_absolute() || !folder.is_dir() {
            return Err(Error::usage("`cwd` must be the absolute path of a folder"));
        }
        let mut sources = self.sources.clone();
        sources.workspace = Some(folder);
        let requests = self.requests.clone();
        let opening = Opening { id: id.clone(), sources, servers, requests, choices: None };
        let interrupt = Interrupt::default();
        let session = Session::open(opening, interrupt.clone())?;
        let modes = session.send_history()?;
        self.start(id, session, interrupt);
        Ok(modes)
    }

    /// Gives a session a worker, after making room for it.
    fn start(&mut self, id: &SessionId, session: Session, interrupt: Interrupt) {
        while self.workers.len() >= MAX_OPEN_SESSIONS
            && let Some(oldest) = self.longest_idle()
        {
            let opening = self.workers.remove(&oldest).and_then(Worker::end);
            self.put_aside.extend(opening.map(|opening| (oldest, opening)));
        }
        self.workers.insert(id.clone(), Worker::start(session, interrupt));
    }

    fn longest_idle(&self) -> Option<SessionId> {
        let idle = self.workers.iter().filter(|(_, worker)| worker.is_idle());
        idle.min_by_key(|(_, worker)| worker.last_used).map(|(id, _)| id.clone())
    }
}
