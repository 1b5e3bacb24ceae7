//! A server's own process: its pipes, its log, and its end.

use super::rate::Rate;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::de::IgnoredAny;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::{ChildStdin, Command};
use tokio::sync::watch;
use yoke_sys::Lifeline;
use yoke_sys::child::detach;
use yoke_text::clip;
use yoke_transcript::{Error, Result};

pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
const MAX_LOG_BYTES: usize = 1 << 20;
const TAIL_BYTES: usize = 1000;
const GRACE: Duration = Duration::from_millis(500);

/// What a server writes besides the protocol.
struct Log {
    file: Option<File>,
    written: usize,
    tail: Vec<u8>,
}

type SharedLog = Arc<Mutex<Log>>;

fn note(log: &SharedLog, bytes: &[u8]) {
    let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
    log.written = log.written.saturating_add(bytes.len());
    let is_full = log.written > MAX_LOG_BYTES;
    log.file.take_if(|file| is_full || file.write_all(bytes).is_err());
    log.tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
    let excess = log.tail.len().saturating_sub(TAIL_BYTES);
    log.tail.drain(..excess);
}

fn log_path(state: &std::path::Path, server: &str) -> PathBuf {
    let name = clip(server, 80).replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
    state.join("logs").join(format!("mcp-{name}.log"))
}

/// Dropping it kills the server and all that it started.
pub struct Process {
    group: Option<Pid>,
    status: watch::Receiver<Option<String>>,
    log: SharedLog,
}

impl Process {
    /// Starts the server, and returns the protocol's lines that it writes, and its stdin.
    pub fn start(
        state: &std::path::Path,
        server: &str,
        mut command: std::process::Command,
    ) -> Result<(Self, (DuplexStream, ChildStdin))> {
        let program = command.get_program().to_string_lossy().to_string();
        // SAFETY: the hook makes only system calls, which are safe between fork and exec.
        unsafe { command.pre_exec(detach) };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let lifeline = Lifeline::for_command(&mut command);
        let mut child = Command::from(command)
            .spawn()
            .map_err(|cause| Error::failed(format!("cannot start {program}: {cause}")))?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::failed("it has no pipes"));
        };
        let path = log_path(state, server);
        let file = path.parent().and_then(|folder| {
            std::fs::create_dir_all(folder).and_then(|()| File::create(&path)).ok()
        });
        let log = Arc::new(Mutex::new(Log { file, written: 0, tail: Vec::new() }));
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        let (messages, forward) = tokio::io::duplex(1 << 16);
        let (ended, status) = watch::channel(None);
        let filter = tokio::spawn(keep_messages(stdout, forward, log.clone()));
        let errors = log.clone();
        let drain = tokio::spawn(async move {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
                note(&errors, &buffer[..read]);
            }
        });
        tokio::spawn(async move {
            let exit =
                child.wait().await.map_or_else(|cause| cause.to_string(), |exit| exit.to_string());
            // Its own children would hold the pipes open, and calls would wait for them.
            group.map(|group| kill_process_group(group, Signal::KILL));
            drop(lifeline);
            let _ = tokio::time::timeout(GRACE, drain).await;
            let _ = ended.send(Some(exit.replace("status: ", "status ")));
            tokio::time::sleep(GRACE).await;
            filter.abort();
        });
        Ok((Self { group, status, log }, (messages, stdin)))
    }

    /// How it ended, if it has or is just about to.
    pub async fn ending(&self) -> Option<String> {
        let mut status = self.status.clone();
        tokio::time::timeout(GRACE, status.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }

    /// Adds how the process ended, if it did, and its last words to an error.
    pub async fn explain(&self, error: Error) -> Error {
        let cause = self
            .ending()
            .await
            .map_or(error.message().into(), |exit| format!("it ended with {exit}"));
        let log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        match String::from_utf8_lossy(&log.tail).trim() {
            "" => Error::failed(cause),
            tail => Error::failed(format!("{cause}; its last output: {tail}")),
        }
    }

    /// Waits for a server whose stdin is closed, and then asks it to end.
    pub async fn finish(&self) {
        if self.ending().await.is_none() {
            self.signal(Signal::TERM);
            self.ending().await;
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(group) = self.group
            && self.status.borrow().is_none()
        {
            let _ = kill_process_group(group, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// Text that was cut in mid-character gets U+FFFD there. `rmcp` would drop the whole message, and
/// its call would wait until it timed out.
fn mended(line: &[u8]) -> String {
    fn escape(text: &str, at: usize) -> Option<u16> {
        u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
    }
    let (mut text, mut at) = (String::from_utf8_lossy(line).into_owned(), 0);
    while let Some(found) = text.as_bytes().iter().skip(at).position(|&byte| byte == b'\\') {
        at += found;
        at += match (escape(&text, at), escape(&text, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                text.replace_range(at..at + 6, "\\uFFFD");
                6
            }
            _ => 2,
        };
    }
    text
}

/// Passes on the lines that are JSON-RPC, and logs the rest. `rmcp` starts a task for each request
/// and notification, and queues its answers without a limit, so a flood of them is dropped here.
async fn keep_messages(stdout: impl AsyncRead + Unpin, mut forward: DuplexStream, log: SharedLog) {
    #[derive(serde::Deserialize)]
    struct Envelope {
        jsonrpc: String,
        id: Option<IgnoredAny>,
        method: Option<IgnoredAny>,
    }
    let mut stdout = BufReader::new(stdout);
    let mut line = Vec::new();
    let mut requests = Rate::of_requests();
    let mut notifications = Rate::of_notifications();
    let mut has_dropped = false;
    while let Ok(read @ 1..) =
        (&mut stdout).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await
    {
        if read == MAX_MESSAGE_BYTES {
            return note(&log, b"\n(a message was over the limit of 32 MiB)\n");
        }
        let envelope = serde_json::from_slice::<Envelope>(&line).ok();
        if let Some(envelope) = envelope.filter(|envelope| envelope.jsonrpc == "2.0") {
            let rate = if envelope.id.is_some() { &mut requests } else { &mut notifications };
            if envelope.method.is_none() || rate.admits(read, Instant::now()) {
                if forward.write_all(mended(&line).as_bytes()).await.is_err() {
                    return;
                }
            } else if !std::mem::replace(&mut has_dropped, true) {
                note(&log, b"\n(the server sends too many messages, and some are dropped)\n");
            }
        } else {
            note(&log, &line);
        }
        line.clear();
    }
}
