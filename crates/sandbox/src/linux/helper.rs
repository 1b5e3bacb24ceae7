//! Work that only a process with one thread can do, such as entering a user namespace.
//!
//! The helper is forked from a process with threads, so it may make only system calls. Every string
//! that it needs is prepared first.

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use rustix::process::{Pid, WaitOptions};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

/// What went wrong in a helper.
#[derive(Debug, Clone, Copy)]
pub struct Failure {
    /// The place in its list of the item that failed.
    pub item: Option<usize>,
    pub errno: Errno,
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self { item: None, errno }
    }
}

/// How a helper hands descriptors to yoke.
pub struct Outbox(UnixStream);

impl Outbox {
    pub fn send(&self, descriptor: OwnedFd) -> Result<(), Errno> {
        send(&self.0, &[0; 8], Some(descriptor.as_fd()))
    }
}

/// Runs `work` in a helper, and returns the descriptors that it sent.
pub fn run(
    work: impl FnOnce(&Outbox) -> Result<(), Failure>,
) -> io::Result<Result<Vec<OwnedFd>, Failure>> {
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: the child makes only system calls, and never returns.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let outbox = Outbox(theirs);
        let (item, errno) = match work(&outbox) {
            Ok(()) => (-1, 0),
            Err(Failure { item, errno }) => {
                (item.map_or(-1, |item| item as i32), errno.raw_os_error())
            }
        };
        let _ = send(&outbox.0, [item.to_ne_bytes(), errno.to_ne_bytes()].as_flattened(), None);
        // SAFETY: this ends the child without running any of the parent's clean-up.
        unsafe { libc::_exit(0) }
    }
    let child = Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error)?;
    drop(theirs);
    let outcome = read_outcome(&ours);
    let _ =
        rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty()));
    outcome
}

fn read_outcome(socket: &UnixStream) -> io::Result<Result<Vec<OwnedFd>, Failure>> {
    let mut descriptors = Vec::new();
    let mut message = [0; 8];
    while let Some(descriptor) = receive(socket, &mut message)? {
        descriptors.push(descriptor);
    }
    let (numbers, _) = message.as_chunks();
    let item = i32::from_ne_bytes(numbers[0]);
    let errno = i32::from_ne_bytes(numbers[1]);
    Ok(match errno {
        0 => Ok(descriptors),
        _ => Err(Failure { item: item.try_into().ok(), errno: Errno::from_raw_os_error(errno) }),
    })
}

/// Sends a message, with a descriptor if there is one. It allocates nothing.
pub fn send(
    socket: impl AsFd,
    message: &[u8],
    descriptor: Option<BorrowedFd<'_>>,
) -> Result<(), Errno> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(message)], &mut control, SendFlags::NOSIGNAL)
        .map(drop)
}

/// Fills `message`, and returns the descriptor that came with it.
pub fn receive(socket: impl AsFd, message: &mut [u8]) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        let flags = RecvFlags::CMSG_CLOEXEC;
        rustix::net::recvmsg(&socket, &mut [IoSliceMut::new(message)], &mut control, flags)
    })?;
    if received.bytes < message.len() {
        return Err(io::Error::other("a helper process ended early"));
    }
    Ok(control.drain().find_map(|item| match item {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }))
}

/// The result of a raw system call.
pub fn checked(result: libc::c_long) -> Result<libc::c_long, Errno> {
    if result < 0 {
        return Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO));
    }
    Ok(result)
}
