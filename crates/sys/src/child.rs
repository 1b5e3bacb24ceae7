//! Running a child process that cannot hang us.

use crate::flag::Flag;
use crate::process::{Group, isolate};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub use crate::process::{Pipe, detach};

/// The most that [`capture`] keeps of each pipe.
const MAX_CAPTURED_BYTES: usize = 64 << 20;
/// The most that a helper may print, on both pipes together.
pub const MAX_HELPER_BYTES: usize = 16 << 20;

/// How a child ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// By itself, with this status; 128 plus the number for a signal, as in a shell.
    Exited(i32),
    /// It ran past its time limit.
    TimedOut,
    /// The flag was raised.
    Interrupted,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        Self::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }
}

/// A program's output, and how it ended.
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
        let ending = match self.ending {
            Ending::Exited(0) => return None,
            Ending::Exited(code) => format!("exit status {code}"),
            Ending::TimedOut => "it timed out".into(),
            Ending::Interrupted => "it was interrupted".into(),
        };
        let end_of_stderr = &self.stderr[self.stderr.len().saturating_sub(1000)..];
        match String::from_utf8_lossy(end_of_stderr).trim() {
            "" => Some(ending),
            stderr => Some(format!("{ending}: {stderr}")),
        }
    }
}

/// Runs `command` in a session of its own, so that it has no terminal and its whole group can be
/// killed. Both pipes drain into `output` while `input` is written. Nothing outlives the call.
pub fn run(
    mut command: Command,
    input: &[u8],
    limit: Duration,
    cancel: &impl AsRef<Flag>,
    output: &mut dyn FnMut(Pipe, &[u8]),
) -> io::Result<Ending> {
    Group::add_pipes(&mut command, !input.is_empty());
    isolate(&mut command, false);
    let mut group = Group::spawn(command)?.with_input(input);
    let ending = watch(&mut group, limit, cancel.as_ref(), &mut |pipe, bytes| {
        output(pipe, bytes);
        Ok(())
    })?;
    // Background jobs would hold the pipes open, and go on working unwatched.
    group.kill(output)?;
    Ok(ending)
}

/// Like [`run`], and keeps the output.
pub fn capture(
    command: Command,
    input: &[u8],
    limit: Duration,
    cancel: &impl AsRef<Flag>,
) -> io::Result<Captured> {
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let ending = run(command, input, limit, cancel, &mut |pipe, bytes| {
        let kept = if pipe == Pipe::Out { &mut stdout } else { &mut stderr };
        if kept.len() < MAX_CAPTURED_BYTES {
            kept.extend_from_slice(bytes);
        }
    })?;
    Ok(Captured { ending, stdout, stderr })
}

/// Whether a helper may talk to the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Terminal {
    /// It has no terminal, and its stderr is captured.
    None,
    /// It has this process's stderr, and its terminal if there is one.
    Shared,
}

/// Runs a helper of the user's, such as a hook. If it ends by itself, what it left running in the
/// background lives on. If it is cancelled, runs too long or prints more than
/// [`MAX_HELPER_BYTES`], it is killed; the last is an error.
pub fn run_helper(
    mut command: Command,
    input: &[u8],
    limit: Duration,
    terminal: Terminal,
    cancel: &impl AsRef<Flag>,
) -> io::Result<Captured> {
    Group::add_pipes(&mut command, true);
    if terminal == Terminal::Shared {
        command.stderr(Stdio::inherit());
    }
    // A session of its own would cut the helper off from the terminal.
    if terminal == Terminal::None || std::fs::File::open("/dev/tty").is_err() {
        isolate(&mut command, false);
    }
    let mut group = Group::spawn(command)?.with_input(input);
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let mut keep = |pipe: Pipe, bytes: &[u8]| {
        if stdout.len() + stderr.len() + bytes.len() > MAX_HELPER_BYTES {
            return Err(io::Error::other("it printed more than 16 MiB"));
        }
        let kept = if pipe == Pipe::Out { &mut stdout } else { &mut stderr };
        kept.extend_from_slice(bytes);
        Ok(())
    };
    let ending = watch(&mut group, limit, cancel.as_ref(), &mut keep)?;
    let mut keep_rest = |pipe: Pipe, bytes: &[u8]| drop(keep(pipe, bytes));
    match ending {
        Ending::Exited(_) => group.release(&mut keep_rest)?,
        Ending::TimedOut | Ending::Interrupted => group.kill(&mut keep_rest)?,
    }
    Ok(Captured { ending, stdout, stderr })
}

/// Moves input and output until the leader ends, the time is up, or the flag is raised.
fn watch(
    group: &mut Group,
    limit: Duration,
    cancel: &Flag,
    output: &mut dyn FnMut(Pipe, &[u8]) -> io::Result<()>,
) -> io::Result<Ending> {
    group.wake_on(cancel)?;
    let start = Instant::now();
    loop {
        if let Some(status) = group.status()? {
            return Ok(Ending::Exited(status));
        }
        if cancel.is_raised() {
            return Ok(Ending::Interrupted);
        }
        let Some(left) = limit.checked_sub(start.elapsed()) else { return Ok(Ending::TimedOut) };
        let mut refusal = None;
        group.pump(cancel.longest_wait(left), &mut |pipe, bytes| {
            if let Err(error) = output(pipe, bytes) {
                refusal = Some(error);
            }
        })?;
        if let Some(error) = refusal {
            return Err(error);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn helper(source: &str, limit: Duration, cancel: &Flag) -> io::Result<Captured> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", source]);
        run_helper(command, b"input", limit, Terminal::None, cancel)
    }

    #[test]
    fn a_helper_ends_within_its_bounds() {
        let never = Flag::default();
        let left_behind = helper("cat; sleep 5 & exit 2", Duration::MAX, &never).unwrap();
        assert_eq!(left_behind.ending, Ending::Exited(2));
        assert_eq!(left_behind.stdout, b"input");
        let slow = helper("sleep 600", Duration::from_millis(20), &never).unwrap();
        assert_eq!(slow.ending, Ending::TimedOut);
        let flood = helper("yes", Duration::MAX, &never).unwrap_err();
        assert_eq!(flood.to_string(), "it printed more than 16 MiB");
    }

    #[test]
    fn raising_the_flag_ends_a_silent_helper() {
        let cancel = Flag::default();
        std::thread::scope(|scope| {
            let run = scope.spawn(|| helper("sleep 600", Duration::MAX, &cancel));
            std::thread::sleep(Duration::from_millis(50));
            cancel.raise();
            assert_eq!(run.join().unwrap().unwrap().ending, Ending::Interrupted);
        });
    }
}
