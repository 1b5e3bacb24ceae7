//! Ending child processes when this process is killed.
//!
//! One shell hears of each process group on a pipe. When the pipe closes, however this process has
//! ended, it kills those that it still knows.

use crate::mutex::lock;
use rustix::process::Pid;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

const SCRIPT: &str = r#"
groups=' '
while read -r sign id; do
    case $sign$groups in
    +*) groups="$groups$id " ;;
    -*" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;;
    esac
done
for id in $groups; do kill -s KILL -- "-$id" || kill -s KILL "$id"; done
"#;

static WATCHER: Mutex<Option<Child>> = Mutex::new(None);

/// Kills a process and its group if this process dies. Dropping it only ends the watch.
pub struct Lifeline(Pid);

impl Lifeline {
    /// Watches the group that `leader` leads. On a machine with no `/bin/sh`, it does nothing.
    pub fn to(leader: Pid) -> Self {
        tell('+', leader);
        Self(leader)
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        tell('-', self.0);
    }
}

fn tell(sign: char, leader: Pid) {
    let mut watcher = lock(&WATCHER);
    if !watcher.as_mut().is_some_and(|shell| matches!(shell.try_wait(), Ok(None))) {
        *watcher = start().ok();
    }
    if let Some(input) = watcher.as_mut().and_then(|shell| shell.stdin.as_mut()) {
        // If the shell has just been killed, the next group gets a new one.
        let _ = input.write_all(format!("{sign} {}\n", leader.as_raw_nonzero()).as_bytes());
    }
}

fn start() -> std::io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).env_clear().current_dir("/");
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, it survives a signal that is sent to this process's group.
    shell.process_group(0).spawn()
}
