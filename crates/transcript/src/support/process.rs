//! Running a child process that can neither hang us nor outlive its call.

use crate::Interrupt;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use yoke_sys::process::Group;

pub use yoke_sys::process::{Pipe, detach};

/// How a child ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// By itself, with this status; 128 plus the number for a signal, as in a shell.
    Exited(i32),
    /// It ran past its time limit.
    TimedOut,
    /// The user pressed Ctrl-C.
    Interrupted,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        Self::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }
}

/// Runs `command` in a session of its own, so that it has no terminal and its whole group can be
/// killed. Both pipes drain into `output` while `input` is written.
pub fn run(
    mut command: Command,
    input: &[u8],
    limit: Duration,
    interrupt: &Interrupt,
    output: &mut dyn FnMut(Pipe, &[u8]),
) -> io::Result<Ending> {
    Group::add_pipes(&mut command, !input.is_empty());
    // SAFETY: the hook makes only system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(detach) };
    let mut group = Group::of(command.spawn()?).with_input(input);
    let start = Instant::now();
    let ending = loop {
        group.pump(Interrupt::POLL, output)?;
        if let Some(status) = group.status()? {
            break Ending::Exited(status);
        } else if interrupt.is_raised() {
            break Ending::Interrupted;
        } else if start.elapsed() > limit {
            break Ending::TimedOut;
        }
    };
    // Background jobs would hold the pipes open, and go on working unwatched.
    group.kill(output)?;
    Ok(ending)
}

/// All of a helper program's output, up to a limit on each pipe.
#[derive(Debug)]
pub struct Captured {
    /// How it ended.
    pub ending: Ending,
    /// Standard output.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
}

impl Captured {
    /// What went wrong, with the end of stderr; nothing if the program succeeded.
    pub fn failure(&self) -> Option<String> {
        let stderr =
            String::from_utf8_lossy(&self.stderr[self.stderr.len().saturating_sub(1000)..]);
        let ending = match self.ending {
            Ending::Exited(0) => return None,
            Ending::Exited(code) => format!("exit status {code}"),
            Ending::TimedOut => "it timed out".into(),
            Ending::Interrupted => "it was interrupted".into(),
        };
        Some(if stderr.trim().is_empty() { ending } else { format!("{ending}: {}", stderr.trim()) })
    }
}

/// Like [`run`], and keeps the output.
pub fn capture(
    command: Command,
    input: &[u8],
    limit: Duration,
    interrupt: &Interrupt,
) -> io::Result<Captured> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let ending = run(command, input, limit, interrupt, &mut |pipe, bytes| {
        let kept = if pipe == Pipe::Out { &mut stdout } else { &mut stderr };
        if kept.len() < crate::MAX_RECORD_BYTES {
            kept.extend_from_slice(bytes);
        }
    })?;
    Ok(Captured { ending, stdout, stderr })
}
