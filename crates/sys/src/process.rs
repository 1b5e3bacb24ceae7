//! A child process with all that it starts, and its pipes.

use crate::flag::{Flag, Waker};
use crate::lifeline::Lifeline;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process, kill_process_group, test_kill_process_group,
};
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// How long the output of a killed group is read. A process that left the group may never stop.
const LAST_OUTPUT: Duration = Duration::from_millis(50);
/// How often a wait looks for the leader's end on a system that does not signal it.
const LOOK_AGAIN: Duration = Duration::from_millis(2);

/// Which pipe some output came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pipe {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// For `pre_exec`: gives a child a session of its own, and ends it with the thread that started it.
pub fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// For a child that has yet to run its program: gives it a session of its own. Unless it is to
/// outlive the thread that started it, it is also killed when that thread ends.
pub fn start_session(outlives_thread: bool) -> io::Result<()> {
    if outlives_thread { Ok(rustix::process::setsid().map(drop)?) } else { detach() }
}

/// Has a command call [`start_session`].
pub fn isolate(command: &mut Command, outlives_thread: bool) {
    // SAFETY: the hook makes only system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(move || start_session(outlives_thread)) };
}

/// A child that leads a process group, as one does after [`detach`]. Dropping it kills the group.
pub struct Group {
    leader: Pid,
    /// Wakes `poll` when the leader ends, where the system has such a descriptor.
    exit: Option<OwnedFd>,
    status: Option<i32>,
    is_killed: bool,
    stdin: Option<File>,
    input: io::Cursor<Vec<u8>>,
    outputs: Vec<(Pipe, File)>,
    /// Wakes `poll` when a flag is raised.
    alarm: Option<(PipeReader, Waker)>,
    lifeline: Option<Lifeline>,
}

impl Group {
    /// Gives a command the pipes that a group reads and writes.
    pub fn add_pipes(command: &mut Command, has_input: bool) {
        command.stdin(if has_input { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
    }

    /// Starts a command. The group is also killed if this process is, however soon that happens.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let lifeline = Lifeline::for_command(&mut command);
        Ok(Self::outliving(command.spawn()?).tied_to(lifeline))
    }

    /// Takes over a child and its pipes. From now on, the group is also killed if this process is.
    pub fn of(child: Child) -> Self {
        Self::outliving(child).with_lifeline()
    }

    /// Takes over a child and its pipes. Nothing here ends it if this process is killed.
    pub fn outliving(mut child: Child) -> Self {
        let stdout = child.stdout.take().map(|pipe| (Pipe::Out, OwnedFd::from(pipe).into()));
        let stderr = child.stderr.take().map(|pipe| (Pipe::Err, OwnedFd::from(pipe).into()));
        let outputs = stdout.into_iter().chain(stderr).collect();
        let mut group = Self::new(Pid::from_child(&child), outputs);
        group.stdin = child.stdin.take().map(|pipe| OwnedFd::from(pipe).into());
        group
    }

    /// Takes over `leader`, a child of this process that writes to `output`.
    pub fn led_by(leader: Pid, output: PipeReader) -> Self {
        Self::new(leader, vec![(Pipe::Out, OwnedFd::from(output).into())])
    }

    fn new(leader: Pid, outputs: Vec<(Pipe, File)>) -> Self {
        Self {
            leader,
            exit: exit_descriptor(leader),
            status: None,
            is_killed: false,
            stdin: None,
            input: io::Cursor::default(),
            outputs,
            alarm: None,
            lifeline: None,
        }
    }

    /// Has the group killed if this process is.
    #[must_use]
    pub fn with_lifeline(self) -> Self {
        let lifeline = Lifeline::to(self.leader);
        self.tied_to(lifeline)
    }

    /// Keeps the leader's lifeline for as long as the group is this process's to end.
    #[must_use]
    pub fn tied_to(mut self, lifeline: Lifeline) -> Self {
        self.lifeline = Some(lifeline);
        self
    }

    /// Feeds this to the child's stdin, and then closes it.
    #[must_use]
    pub fn with_input(mut self, input: &[u8]) -> Self {
        self.input = io::Cursor::new(input.into());
        self
    }

    /// Makes [`pump`](Self::pump) return as soon as the flag is raised.
    pub fn wake_on(&mut self, flag: &Flag) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        let writer = std::sync::Mutex::new(Some(writer));
        // Closing the pipe wakes its reader, and unlike a write it can neither block nor fail.
        let waker = flag.on_raise(move || drop(crate::mutex::lock(&writer).take()));
        self.alarm = Some((reader, waker));
        Ok(())
    }

    /// The id of the leader, which is also that of the group and of its session.
    pub fn id(&self) -> Pid {
        self.leader
    }

    /// Waits up to `wait` for output or for the leader's end, and moves what can be moved without
    /// blocking. Says whether there was any output.
    pub fn pump(
        &mut self,
        wait: Duration,
        output: &mut dyn FnMut(Pipe, &[u8]),
    ) -> io::Result<bool> {
        let mut watched: Vec<_> =
            self.outputs.iter().map(|(_, file)| PollFd::new(file, PollFlags::IN)).collect();
        watched.extend(self.stdin.iter().map(|file| PollFd::new(file, PollFlags::OUT)));
        watched.extend(self.exit.iter().map(|exit| PollFd::new(exit, PollFlags::IN)));
        watched.extend(self.alarm.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::IN)));
        let misses_the_end = self.exit.is_none() && self.status.is_none();
        let wait = if misses_the_end { wait.min(LOOK_AGAIN) } else { wait };
        let wait = Timespec { tv_sec: wait.as_secs() as _, tv_nsec: wait.subsec_nanos().into() };
        match poll(&mut watched, Some(&wait)) {
            Err(Errno::INTR) => return Ok(true),
            other => other?,
        };
        let ready: Vec<bool> = watched.iter().map(|file| !file.revents().is_empty()).collect();
        if ready.last() == Some(&true) {
            // An alarm is the last of the watched files, and goes off only once.
            self.alarm = None;
        }
        let mut ready = ready.into_iter();
        let mut buffer = [0; 1 << 16];
        let mut has_moved = false;
        self.outputs.retain_mut(|(pipe, file)| {
            if ready.next() != Some(true) {
                return true;
            }
            let read = file.read(&mut buffer).unwrap_or(0);
            output(*pipe, &buffer[..read]);
            has_moved = true;
            read > 0
        });
        if let (Some(stdin), Some(true)) = (&mut self.stdin, ready.next()) {
            // A pipe that is ready takes this much without blocking.
            let mut piece = [0; rustix::pipe::PIPE_BUF];
            let length = self.input.read(&mut piece)?;
            if length == 0 || stdin.write_all(&piece[..length]).is_err() {
                self.stdin = None;
            }
        }
        Ok(has_moved)
    }

    /// The leader's exit status, once it has ended: 128 plus the number for a signal, as in a shell.
    pub fn status(&mut self) -> io::Result<Option<i32>> {
        self.reap(WaitOptions::NOHANG)
    }

    /// Whether any process of the group is left.
    pub fn is_alive(&self) -> bool {
        !self.is_killed && test_kill_process_group(self.leader).is_ok()
    }

    /// Kills every process of the group, and reads the rest of the output.
    pub fn kill(&mut self, output: &mut dyn FnMut(Pipe, &[u8])) -> io::Result<()> {
        if self.is_killed {
            return Ok(());
        }
        let _ = kill_process_group(self.leader, Signal::KILL);
        if self.status.is_none() {
            // A child that shares our terminal leads no group.
            let _ = kill_process(self.leader, Signal::KILL);
        }
        self.release(output)
    }

    /// Waits for the leader and reads the rest of the output. What the leader started lives on.
    pub fn release(&mut self, output: &mut dyn FnMut(Pipe, &[u8])) -> io::Result<()> {
        self.is_killed = true;
        self.lifeline = None;
        self.reap(WaitOptions::empty())?;
        self.stdin = None;
        let killed = Instant::now();
        while killed.elapsed() < LAST_OUTPUT && self.pump(Duration::ZERO, output)? {}
        Ok(())
    }

    fn reap(&mut self, options: WaitOptions) -> io::Result<Option<i32>> {
        if self.status.is_none() {
            let wait = || rustix::process::waitpid(Some(self.leader), options);
            if let Some((_, ended)) = rustix::io::retry_on_intr(wait)? {
                let by_signal = 128 + ended.terminating_signal().unwrap_or(0);
                self.status = Some(ended.exit_status().unwrap_or(by_signal));
                self.exit = None;
            }
        }
        Ok(self.status)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.kill(&mut |_, _| {});
    }
}

#[cfg(target_os = "linux")]
fn exit_descriptor(process: Pid) -> Option<OwnedFd> {
    rustix::process::pidfd_open(process, rustix::process::PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn exit_descriptor(_process: Pid) -> Option<OwnedFd> {
    None
}
