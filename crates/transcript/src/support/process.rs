//! Running a child process that can neither hang us nor outlive its call.

use crate::Interrupt;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Which pipe some output came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pipe {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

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
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    // SAFETY: the hook makes only system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(detach) };
    let mut child = command.spawn()?;
    let group = Pid::from_child(&child);
    let stdin = child.stdin.take().map(|pipe| File::from(OwnedFd::from(pipe)));
    let stdout = child.stdout.take().map(|pipe| (Pipe::Out, File::from(OwnedFd::from(pipe))));
    let stderr = child.stderr.take().map(|pipe| (Pipe::Err, File::from(OwnedFd::from(pipe))));
    let mut pipes = Pipes { stdin, input, outputs: stdout.into_iter().chain(stderr).collect() };
    let exit = exit_descriptor(group);
    let start = Instant::now();
    let ending = (|| loop {
        let wait = if exit.is_some() { Interrupt::POLL } else { Duration::from_millis(2) };
        pipes.pump(exit.as_ref(), wait, output)?;
        if let Some(status) = child.try_wait()? {
            return io::Result::Ok(status.into());
        } else if interrupt.is_raised() {
            return Ok(Ending::Interrupted);
        } else if start.elapsed() > limit {
            return Ok(Ending::TimedOut);
        }
    })();
    // Background jobs would hold the pipes open, and go on working unwatched.
    let _ = kill_process_group(group, Signal::KILL);
    child.wait()?;
    pipes.stdin = None;
    let killed = Instant::now();
    while killed.elapsed() < Interrupt::POLL && pipes.pump(None, Duration::ZERO, output)? {}
    ending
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

/// For `pre_exec`: gives a child a session of its own, and ends it with the thread that started it.
pub fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// A descriptor that wakes `poll` when the process ends, where the system has one.
fn exit_descriptor(_process: Pid) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    return rustix::process::pidfd_open(_process, rustix::process::PidfdFlags::empty()).ok();
    #[cfg(not(target_os = "linux"))]
    None
}

struct Pipes<'a> {
    stdin: Option<File>,
    input: &'a [u8],
    outputs: Vec<(Pipe, File)>,
}

impl Pipes<'_> {
    /// Moves what can be moved without blocking, and says whether there was any output.
    fn pump(
        &mut self,
        exit: Option<&OwnedFd>,
        wait: Duration,
        output: &mut dyn FnMut(Pipe, &[u8]),
    ) -> io::Result<bool> {
        let mut watched: Vec<_> =
            self.outputs.iter().map(|(_, file)| PollFd::new(file, PollFlags::IN)).collect();
        watched.extend(self.stdin.iter().map(|file| PollFd::new(file, PollFlags::OUT)));
        watched.extend(exit.map(|descriptor| PollFd::new(descriptor, PollFlags::IN)));
        let wait = Timespec { tv_sec: 0, tv_nsec: wait.subsec_nanos().into() };
        match poll(&mut watched, Some(&wait)) {
            Err(rustix::io::Errno::INTR) => return Ok(true),
            other => other?,
        };
        let ready: Vec<bool> =
            watched.iter().map(|watched| !watched.revents().is_empty()).collect();
        let mut ready = ready.into_iter();
        let mut buffer = [0; 1 << 16];
        let mut moved = false;
        self.outputs.retain_mut(|(pipe, file)| {
            if ready.next() != Some(true) {
                return true;
            }
            let read = file.read(&mut buffer).unwrap_or(0);
            output(*pipe, &buffer[..read]);
            moved = true;
            read > 0
        });
        if let (Some(stdin), Some(true)) = (&mut self.stdin, ready.next()) {
            // A pipe that is ready takes this much without blocking.
            let piece = &self.input[..self.input.len().min(rustix::pipe::PIPE_BUF)];
            self.input = stdin.write(piece).map_or(&[], |written| &self.input[written..]);
            if self.input.is_empty() {
                self.stdin = None;
            }
        }
        Ok(moved)
    }
}
