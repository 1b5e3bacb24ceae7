//! Ending child processes when this process is killed.
//!
//! One shell hears of each process group on a pipe. When the pipe closes, however this process has
//! ended, it kills those that it still knows. A child that has yet to run its program holds the pipe
//! open too, so it can report its own group with no gap in which a kill would miss it.

use crate::mutex::lock;
use rustix::process::{Pid, getpid};
use std::io::{self, Cursor, PipeReader, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

/// A watch has a number of its own, since only the child knows its id if the program fails to start.
const SCRIPT: &str = r#"
watches=' '
while read -r sign number id; do
    case $sign$watches in
    +*) watches="$watches$number:$id " ;;
    -*" $number:"*) rest=${watches#* $number:}; watches="${watches%% $number:*} ${rest#* }" ;;
    esac
done
for watch in $watches; do kill -s KILL -- "-${watch#*:}" || kill -s KILL "${watch#*:}"; done
"#;

static WATCHER: Mutex<Option<Watcher>> = Mutex::new(None);
static WATCHES: AtomicU64 = AtomicU64::new(0);

/// Kills a process and its group if this process dies. Dropping it only ends the watch.
/// On a machine with no `/bin/sh`, it does nothing.
pub struct Lifeline(Watch);

/// The means by which a child ties itself to a [`Lifeline`].
#[derive(Clone)]
pub struct Watch {
    number: u64,
    watcher: Option<Arc<Input>>,
}

struct Watcher {
    shell: Child,
    input: Arc<Input>,
}

struct Input {
    pipe: PipeWriter,
    /// With no reader left, a write would kill the child that makes it.
    _reader: PipeReader,
}

impl Lifeline {
    /// Watches the group that `leader` leads. A kill before this call misses what that has started,
    /// so prefer [`for_command`](Self::for_command).
    pub fn to(leader: Pid) -> Self {
        let (lifeline, watch) = Self::for_child();
        watch.add(leader);
        lifeline
    }

    /// Watches the child that a command is about to start, from before it runs its program.
    pub fn for_command(command: &mut Command) -> Self {
        let (lifeline, watch) = Self::for_child();
        watch.enter_before(command);
        lifeline
    }

    /// For a child that is started by other means. It must [`enter`](Watch::enter) the watch.
    pub fn for_child() -> (Self, Watch) {
        let mut watcher = lock(&WATCHER);
        if !watcher.as_mut().is_some_and(|it| matches!(it.shell.try_wait(), Ok(None))) {
            *watcher = Watcher::start().ok();
        }
        let watch = Watch::by(watcher.as_ref());
        (Self(watch.clone()), watch)
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        self.0.tell(format_args!("- {}", self.0.number));
    }
}

impl Watch {
    fn by(watcher: Option<&Watcher>) -> Self {
        let number = WATCHES.fetch_add(1, Ordering::Relaxed);
        Self { number, watcher: watcher.map(|watcher| watcher.input.clone()) }
    }

    /// Has the calling process watched. It makes only system calls, so it is safe between fork and exec.
    pub fn enter(&self) {
        self.add(getpid());
    }

    fn enter_before(self, command: &mut Command) {
        let hook = move || {
            self.enter();
            Ok(())
        };
        // SAFETY: the hook makes only system calls, which are safe between fork and exec.
        unsafe { command.pre_exec(hook) };
    }

    fn add(&self, leader: Pid) {
        self.tell(format_args!("+ {} {}", self.number, leader.as_raw_nonzero()));
    }

    /// A line is written whole and from the stack, since other processes share the pipe and a child
    /// must not allocate.
    fn tell(&self, words: std::fmt::Arguments<'_>) {
        let mut line = Cursor::new([0; 64]);
        if let (Some(watcher), Ok(())) = (&self.watcher, writeln!(line, "{words}")) {
            // If the shell has just been killed, the next group gets a new one.
            let _ = rustix::io::retry_on_intr(|| {
                rustix::io::write(&watcher.pipe, &line.get_ref()[..line.position() as usize])
            });
        }
    }
}

impl Watcher {
    fn start() -> io::Result<Self> {
        let (reports, pipe) = io::pipe()?;
        let input = Input { pipe, _reader: reports.try_clone()? };
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().current_dir("/");
        shell.stdin(reports).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it survives a signal that is sent to this process's group.
        Ok(Self { shell: shell.process_group(0).spawn()?, input: input.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{BufRead, BufReader};

    /// Starts a `cat` under a shell, with no word from this process to the watcher.
    fn watched_echo(watch: Watch) -> Child {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "cat; true"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        watch.enter_before(command.process_group(0));
        let mut child = command.spawn().unwrap();
        assert!(echoes(&mut child));
        child
    }

    fn echoes(child: &mut Child) -> bool {
        let _ = child.stdin.as_mut().unwrap().write_all(b"hello\n");
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        output.read_line(&mut String::new()).unwrap() > 0
    }

    #[test]
    fn the_groups_that_have_reported_themselves_end_unless_their_watch_has() {
        let watcher = Watcher::start().unwrap();
        let mut children = Vec::new();
        // With this many, one watch's number is a part of another's.
        for place in 0..14 {
            let watch = Watch::by(Some(&watcher));
            let lifeline = (place % 3 == 1).then(|| Lifeline(watch.clone()));
            children.push((watched_echo(watch), lifeline));
        }
        let ended = children.into_iter().map(|(child, lifeline)| (child, lifeline.is_some()));
        let children = Vec::from_iter(ended);

        // To the shell, this is the death of this process.
        let Watcher { mut shell, input } = watcher;
        drop(input);
        shell.wait().unwrap();

        for (mut child, is_released) in children {
            assert_eq!(echoes(&mut child), is_released);
            child.wait().unwrap();
        }
    }
}
