//! The process namespace that the model's commands share, and the thread that starts them.
//!
//! In it, commands see and can signal one another and nothing else. When yoke ends, however it ends,
//! the namespace's first process does, and the kernel kills all the others.

use super::filters;
use super::helper::{self, checked};
use super::namespaces::{self, Namespaces, STAGED_PROC};
use rustix::mount::MountFlags;
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::thread::UnshareFlags;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// The first process only has to wait for its input to close, which `cat` does.
const CAT: [&str; 3] = ["/bin/cat", "/usr/bin/cat", "/run/current-system/sw/bin/cat"];
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(2);

pub struct ProcessSpace {
    pub namespace: OwnedFd,
    init: Pid,
    /// The first process's input. It closes when yoke is killed.
    _lifeline: PipeWriter,
}

impl ProcessSpace {
    pub fn create(namespaces: &Arc<Namespaces>) -> io::Result<Self> {
        let cat =
            CAT.iter().find(|path| Path::new(path).is_file()).ok_or(io::ErrorKind::NotFound)?;
        let (input, lifeline) = io::pipe()?;
        let (ours, theirs) = UnixStream::pair()?;
        let spaces = namespaces.clone();
        let become_init = move || {
            namespaces::enter([&spaces.user, &spaces.mount, &spaces.network])?;
            namespaces::unshare(UnshareFlags::NEWPID)?;
            continue_as_sibling(&theirs)?;
            rustix::process::setsid()?;
            let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            rustix::mount::mount(c"proc", STAGED_PROC, c"proc", flags, None)?;
            // SAFETY: this sets a disposition. With it the kernel reaps the orphans that `cat` gets.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
            filters::close_inherited_descriptors();
            Ok(())
        };
        let mut command = Command::new(cat);
        command.env_clear().stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: the hook makes only system calls, on data that was prepared before the fork.
        unsafe { command.pre_exec(become_init) };
        let started = command.spawn();
        drop(command);
        let init = sibling_of(started, &ours)?;
        let namespace = File::open(format!("/proc/{}/ns/pid", init.as_raw_nonzero()))?.into();
        Ok(Self { namespace, init, _lifeline: lifeline })
    }

    /// Whether nothing is running in it but its first process.
    pub fn is_idle(&self) -> bool {
        let proc =
            format!("/proc/{}/root{}", self.init.as_raw_nonzero(), STAGED_PROC.to_string_lossy());
        let mut names =
            yoke_sys::paths::entries(&PathBuf::from(proc)).map(|entry| entry.file_name());
        !names.any(|name| name != "1" && name.as_encoded_bytes()[0].is_ascii_digit())
    }
}

impl Drop for ProcessSpace {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(self.init, Signal::KILL);
        // The first process can be reaped only after all the others have ended.
        let start = Instant::now();
        while matches!(rustix::process::waitpid(Some(self.init), WaitOptions::NOHANG), Ok(None))
            && start.elapsed() < LONGEST_SHUTDOWN
        {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

/// For `pre_exec`. Entering a process namespace moves only the caller's children there. So this goes
/// on in a new child of yoke's, and the caller reports that one's id and exits.
fn continue_as_sibling(report: &UnixStream) -> io::Result<()> {
    // SAFETY: this is `fork` with another parent, in a process that has one thread.
    let child = checked(unsafe {
        libc::syscall(libc::SYS_clone, libc::CLONE_PARENT | libc::SIGCHLD, 0, 0, 0, 0)
    })?;
    if child != 0 {
        let _ = helper::send(report, &(child as i32).to_ne_bytes(), None);
        // SAFETY: this ends the process without running any of yoke's clean-up.
        unsafe { libc::_exit(0) }
    }
    Ok(())
}

/// The process that went on in place of a child.
fn sibling_of(started: io::Result<Child>, report: &UnixStream) -> io::Result<Pid> {
    let mut id = [0; 4];
    let sibling =
        helper::receive(report, &mut id).ok().and_then(|_| Pid::from_raw(i32::from_ne_bytes(id)));
    match (started, sibling) {
        (Ok(mut starter), Some(sibling)) => starter.wait().and(Ok(sibling)),
        (Ok(mut starter), None) => starter.wait().and(Err(io::Error::other("it ended at once"))),
        (Err(error), sibling) => {
            if sibling.is_some() {
                let _ = rustix::process::waitpid(sibling, WaitOptions::empty());
            }
            Err(error)
        }
    }
}

type Order = Box<dyn FnOnce() + Send>;

/// A thread that starts commands. A Landlock domain belongs to a thread and passes to its children,
/// so all that this one starts are in one domain.
pub struct Spawner(mpsc::Sender<Order>);

impl Spawner {
    pub fn new(domain: Option<OwnedFd>) -> io::Result<Self> {
        let (sender, orders) = mpsc::channel::<Order>();
        let (ready, entered) = mpsc::channel();
        std::thread::Builder::new().name("sandbox".into()).spawn(move || {
            let enter = |rules: &OwnedFd| {
                rustix::thread::set_no_new_privs(true)?;
                filters::restrict(rules)
            };
            let _ = ready.send(domain.as_ref().map_or(Ok(()), enter));
            for order in orders {
                order();
            }
        })?;
        entered.recv().map_err(io::Error::other)??;
        Ok(Self(sender))
    }

    pub fn run<T: Send + 'static>(
        &self,
        start: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (reply, started) = mpsc::channel();
        let _ = self.0.send(Box::new(move || drop(reply.send(start()))));
        started.recv().map_err(io::Error::other)?
    }
}
