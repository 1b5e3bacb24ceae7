//! Reading the editor's messages, and passing each to its session.

use super::rpc::{self, Incoming, Requests};
use super::session::{Opening, Session};
use super::worker::{Job, Worker};
use crate::options::Options;
use crate::{conversations, signals};
use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::rpc::RequestId;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES as METHODS, AgentCapabilities, AuthenticateResponse,
    CancelNotification, Implementation, InitializeResponse, LoadSessionRequest,
    LoadSessionResponse, McpCapabilities, McpServer, NewSessionRequest, NewSessionResponse,
    PromptCapabilities, PromptRequest, SessionId, SessionModeState, SetSessionModeRequest,
};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use yoke_agent::transcript::{Interrupt, MAX_RECORD_BYTES};
use yoke_agent::{Error, Result, Sources};

struct Server {
    sources: Sources,
    requests: Requests,
    workers: HashMap<SessionId, Worker>,
}

pub fn run(options: &Options) -> Result<u8> {
    let sources = options.sources()?;
    let mut server = Server { sources, requests: Requests::default(), workers: HashMap::new() };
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
    server.workers.into_values().for_each(Worker::end);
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
        .mcp_capabilities(McpCapabilities::new().http(true));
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
            rpc::reply(id, self.new_session(rpc::parse(with_server_list(params))?));
        } else if method == METHODS.session_load {
            rpc::reply(id, self.load_session(rpc::parse(with_server_list(params))?));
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

    fn worker(&mut self, session: &SessionId) -> Result<&mut Worker> {
        self.workers.get_mut(session).ok_or_else(no_such_session)
    }

    fn new_session(&mut self, request: NewSessionRequest) -> Result<NewSessionResponse> {
        let id = SessionId::new(yoke_agent::new_conversation_id()?);
        let modes = self.open(&id, request.cwd, request.mcp_servers)?;
        Ok(NewSessionResponse::new(id).modes(modes))
    }

    fn load_session(&mut self, request: LoadSessionRequest) -> Result<LoadSessionResponse> {
        let id = request.session_id;
        let is_file_name = id.0.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_file_name || !transcript_of(&id)?.exists() {
            return Err(no_such_session());
        }
        if let Some(worker) = self.workers.remove(&id) {
            worker.end();
        }
        Ok(LoadSessionResponse::new().modes(self.open(&id, request.cwd, request.mcp_servers)?))
    }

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
        let interrupt = Interrupt::default();
        let session = Session::open(Opening {
            id: id.clone(),
            path: transcript_of(id)?,
            sources,
            servers,
            requests: self.requests.clone(),
            interrupt: interrupt.clone(),
        })?;
        let modes = session.modes();
        self.workers.insert(id.clone(), Worker::start(session, interrupt));
        Ok(modes)
    }
}

/// A session's id is the name of its transcript in the state folder.
fn transcript_of(id: &SessionId) -> Result<PathBuf> {
    Ok(conversations::new_path()?.with_file_name(format!("{id}.jsonl")))
}
