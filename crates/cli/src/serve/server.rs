//! Reading the host's frames, and passing each to its conversation.

use super::events;
use super::host::{Host, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR, read};
use super::protocol::{
    Cancel, Decide, Fork, Initialize, Initialized, Run, Steer, Target, Undo, VERSION,
};
use super::setup::Setup;
use super::worker::{Job, Worker};
use crate::commands::fork::Until;
use crate::commands::fork::fork;
use crate::conversations;
use rustix::process::{Resource, getrlimit, setrlimit};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use yoke_agent::transcript::MAX_RECORD_BYTES;
use yoke_agent::{Error, Result};

/// Past this many idle conversations, the one that was used longest ago is dropped from memory.
const MAX_IDLE: usize = 256;
/// A conversation at work holds a file and a connection, and many systems allow 1,024 by default.
const WANTED_FILES: u64 = 65_536;

/// Any frame. Its parts are read later, so that a fault in them can be tied to its id.
#[derive(Deserialize)]
struct Frame {
    #[serde(default)]
    id: Value,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

struct Server {
    host: Host,
    setup: Option<Setup>,
    workers: HashMap<PathBuf, Worker>,
}

pub fn run() -> Result<u8> {
    allow_many_files();
    let (input, output) = take_standard_streams()?;
    let mut server = Server { host: Host::new(output), setup: None, workers: HashMap::new() };
    let mut input = BufReader::new(input);
    loop {
        let mut line = Vec::new();
        match (&mut input).take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => break,
            Ok(MAX_RECORD_BYTES) if !line.ends_with(b"\n") => {
                let error = Error::usage("a frame is over the limit of 64 MiB");
                server.host.refuse(&Value::Null, PARSE_ERROR, &error);
                let _ = input.skip_until(b'\n');
            }
            Ok(_) => server.take_line(line.trim_ascii()),
        }
    }
    server.end();
    Ok(0)
}

fn allow_many_files() {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WANTED_FILES, |most| most.min(WANTED_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

/// Keeps stdin and stdout for the frames alone, so that no library or child can read or write one.
fn take_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input.into(), output.into()))
}

fn parse<T: DeserializeOwned>(params: &str) -> Result<T> {
    read(params).map_err(|fault| Error::usage(format!("bad parameters: {fault}")))
}

impl Server {
    fn take_line(&mut self, line: &[u8]) {
        if line.is_empty() {
            return;
        }
        let frame = match serde_json::from_slice::<Frame>(line) {
            Ok(frame) if line.starts_with(b"{") => frame,
            _ => {
                let error = Error::usage("the line is not a JSON-RPC message")
                    .hint("send one object on each line");
                return self.host.refuse(&Value::Null, PARSE_ERROR, &error);
            }
        };
        let Some(method) = &frame.method else {
            let answered = match frame.error {
                Some(failure) => Err(failure.message),
                None => Ok(frame.result.unwrap_or_else(|| RawValue::NULL.to_owned())),
            };
            return self.host.deliver(&frame.id, answered);
        };
        let params = frame.params.as_deref().map_or("{}", RawValue::get);
        if let Err(error) = self.serve(&frame.id, method, params) {
            self.host.reply(&frame.id, Err(error));
        }
    }

    /// Answers a request, or leaves that to another thread.
    fn serve(&mut self, id: &Value, method: &str, params: &str) -> Result<()> {
        match method {
            "initialize" => self.initialize(id, params),
            "run" => {
                let run: Run = parse(params)?;
                self.worker(&run.transcript)?.send(id, Job::Run(run))
            }
            "decide" => {
                let decide: Decide = parse(params)?;
                self.worker(&decide.transcript)?.send(id, Job::Decide(decide))
            }
            "undo" => {
                let undo: Undo = parse(params)?;
                self.worker(&undo.transcript)?.send(id, Job::Undo(undo))
            }
            "status" => self.worker(&parse::<Target>(params)?.transcript)?.send(id, Job::Status),
            "close" => self.worker(&parse::<Target>(params)?.transcript)?.send(id, Job::Close),
            "steer" => self.steer(id, parse(params)?),
            "cancel" => {
                let cancel: Cancel = parse(params)?;
                if let Some(worker) = self.workers.get(&cancel.transcript) {
                    worker.cancel(cancel.request.as_ref());
                }
                self.host.reply(id, Ok(Value::Null));
                Ok(())
            }
            "history" => {
                let Target { transcript } = parse(params)?;
                self.answer_on_thread(id, move || Ok(json!(events::history(&transcript)?)))
            }
            "fork" => {
                let Fork { transcript, output, at } = parse(params)?;
                self.answer_on_thread(id, move || {
                    fork(&transcript, at.map_or(Until::End, Until::Step), Some(output))
                        .map(|_| Value::Null)
                })
            }
            _ => {
                let error = Error::usage(format!("there is no method `{method}`"))
                    .hint("`yoke serve --schema` lists them");
                self.host.refuse(id, METHOD_NOT_FOUND, &error);
                Ok(())
            }
        }
    }

    fn initialize(&mut self, id: &Value, params: &str) -> Result<()> {
        let version = env!("CARGO_PKG_VERSION");
        // Another version may have other keys, so the version is looked at first.
        let spoken = &parse::<Value>(params)?["protocol"];
        if *spoken != VERSION {
            let message = format!("yoke {version} speaks protocol {VERSION}, and not {spoken}");
            let error = Error::usage(message).hint("use the client and the binary of one release");
            self.host.refuse(id, INVALID_REQUEST, &error);
            return Ok(());
        }
        if self.setup.is_some() {
            return Err(Error::usage("the agent is set up already")
                .hint("start another `yoke serve` for another agent"));
        }
        let agent: Initialize = parse(params)?;
        let initialized = Initialized {
            protocol: agent.protocol,
            version: version.into(),
            transcripts: conversations::transcripts_folder()?,
        };
        self.setup = Some(Setup::new(&self.host, agent)?);
        self.host.reply(id, serde_json::to_value(initialized).map_err(Error::usage));
        Ok(())
    }

    fn steer(&mut self, id: &Value, steer: Steer) -> Result<()> {
        if steer.text.trim().is_empty() {
            return Err(Error::usage("the message is empty"));
        }
        self.worker(&steer.transcript)?.steer(steer.text);
        self.host.reply(id, Ok(Value::Null));
        Ok(())
    }

    /// For work that only reads the transcript, and so need not wait for the conversation.
    fn answer_on_thread(
        &self,
        id: &Value,
        work: impl FnOnce() -> Result<Value> + Send + 'static,
    ) -> Result<()> {
        let host = self.host.clone();
        let id = id.clone();
        std::thread::Builder::new().spawn(move || host.reply(&id, work()))?;
        Ok(())
    }

    fn worker(&mut self, transcript: &Path) -> Result<&mut Worker> {
        if !self.workers.contains_key(transcript) {
            self.drop_idle_workers();
        }
        let Some(setup) = &self.setup else {
            return Err(Error::usage("there is no agent yet").hint("send `initialize` first"));
        };
        Ok(match self.workers.entry(transcript.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Worker::start(setup, transcript)?),
        })
    }

    fn drop_idle_workers(&mut self) {
        let idle = self.workers.iter().filter(|(_, worker)| worker.can_be_dropped());
        let mut idle = Vec::from_iter(idle.map(|(path, worker)| (worker.last_used, path)));
        let surplus = (idle.len() + 1).saturating_sub(MAX_IDLE);
        idle.sort_unstable();
        let oldest = Vec::from_iter(idle[..surplus].iter().map(|(_, path)| path.to_path_buf()));
        for path in oldest {
            self.workers.remove(&path);
        }
    }

    /// The host has left. Work that is under way ends as in a crash, with nothing recorded: whoever
    /// goes on finds no stop in the way, and a call that had begun is reported as possibly done.
    fn end(self) {
        let (at_work, idle): (Vec<_>, Vec<_>) =
            self.workers.into_values().partition(Worker::is_at_work);
        idle.into_iter().for_each(Worker::end);
        if !at_work.is_empty() {
            // SAFETY: it takes no pointer. Unlike `exit`, it frees nothing that a thread still uses.
            unsafe { libc::_exit(0) }
        }
    }
}
