//! Having some of a command's system calls wait for yoke, by seccomp's user notification.
//!
//! A process can have only one such filter, so it serves both the broker and the watcher.

use super::helper::{self, checked};
use super::network::Network;
use super::{broker, changes};
use crate::Watcher;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS` and `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, of Linux 6.6.
const SET_FLAGS: libc::Ioctl = 0x4008_2104;
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// Who hears of a command's calls.
#[derive(Default)]
pub struct Listeners {
    /// The broker makes each `connect` in this network.
    pub network: Option<Arc<Network>>,
    pub watcher: Option<Arc<dyn Watcher>>,
}

/// The program that picks the calls. It is built before the fork.
pub struct Filter(Vec<libc::sock_filter>);

impl Listeners {
    pub fn is_empty(&self) -> bool {
        self.network.is_none() && self.watcher.is_none()
    }

    pub fn filter(&self) -> Filter {
        const FIRST_ARGUMENT: u32 = 16;
        let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, offset);
        let unless_call =
            |call, skip| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, skip, call as u32);
        let notify = step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_USER_NOTIF);
        let allow = step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW);
        // The other filter ends a process that uses another architecture's numbers.
        let mut steps = vec![load(0)];
        if self.network.is_some() {
            steps.extend([unless_call(libc::SYS_connect, 1), notify]);
        }
        for (call, shape) in if self.watcher.is_some() { changes::CALLS } else { &[] } {
            match shape.flags_argument() {
                None => steps.extend([unless_call(*call, 1), notify]),
                Some(place) => steps.extend([
                    unless_call(*call, 4),
                    load(FIRST_ARGUMENT + 8 * place),
                    step(libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K, 1, changes::WRITING as u32),
                    notify,
                    allow,
                ]),
            }
        }
        steps.push(allow);
        Filter(steps)
    }

    /// Answers one command's calls until its last process has ended. The command sends what
    /// [`Filter::install`] returned to `mailbox`.
    pub fn serve(self, mailbox: UnixStream) -> io::Result<()> {
        let answer_all = move || {
            let Ok(Some(listener)) = helper::receive(mailbox, &mut [0]) else { return };
            // SAFETY: the call reads no memory. It only makes answers quicker, so it may fail.
            unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
            let listener = Arc::new(listener);
            while let Some(call) = next_call(&listener) {
                self.answer(&listener, call);
            }
        };
        std::thread::Builder::new().name("seccomp listener".into()).spawn(answer_all).map(drop)
    }

    fn answer(&self, listener: &Arc<OwnedFd>, call: libc::seccomp_notif) {
        if libc::c_long::from(call.data.nr) != libc::SYS_connect {
            if let Some(watcher) = &self.watcher {
                changes::report(&call, &**watcher);
            }
            return respond(listener, &call, Ok(()), libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
        }
        let Some(network) = self.network.clone() else { return };
        let for_thread = listener.clone();
        // A connection can block until the server accepts it.
        let answered = std::thread::Builder::new().spawn(move || {
            respond(&for_thread, &call, broker::connect(&for_thread, &call, &network), 0);
        });
        if answered.is_err() {
            respond(listener, &call, Err(Errno::AGAIN), 0);
        }
    }
}

impl Filter {
    /// For `pre_exec`: installs the filter, and returns the descriptor on which its calls arrive.
    pub fn install(&self) -> Result<OwnedFd, Errno> {
        let program =
            libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let install = |flags: libc::c_ulong| {
            // SAFETY: the program and its steps outlive the call.
            checked(unsafe {
                libc::syscall(
                    libc::SYS_seccomp,
                    libc::SECCOMP_SET_MODE_FILTER,
                    flags,
                    &raw const program,
                )
            })
        };
        // From Linux 5.19 on, a signal cannot restart a call that yoke has already made.
        let listener = install(
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
        )
        .or_else(|_| install(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER))?;
        // SAFETY: the call returned a new descriptor.
        Ok(unsafe { OwnedFd::from_raw_fd(listener as _) })
    }
}

fn next_call(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    loop {
        let mut watched = [PollFd::new(listener, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut watched, None)).ok()?;
        if !watched[0].revents().contains(PollFlags::IN) {
            return None;
        }
        // SAFETY: the kernel wants the structure zeroed, and fills it in.
        unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            if libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) == 0
            {
                return Some(call);
            }
        }
    }
}

fn respond(listener: &OwnedFd, call: &libc::seccomp_notif, outcome: Result<(), Errno>, flags: u32) {
    let error = outcome.err().map_or(0, |errno| -errno.raw_os_error());
    let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // SAFETY: the response outlives the call.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
}
