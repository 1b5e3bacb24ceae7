//! Unix sockets on a kernel whose Landlock cannot tell a command's own from the host's.
//!
//! A seccomp filter hands every `connect` to yoke, which makes the call on the command's socket.
//! A path passes only if a socket of the private network is bound to it. yoke never lets the
//! command's own call go on, since the address or the descriptor could change after the check.

use super::helper::checked;
use super::network::Network;
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketType, netlink};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub fn connect(
    listener: &OwnedFd,
    call: &libc::seccomp_notif,
    network: &Network,
) -> Result<(), Errno> {
    let [descriptor, pointer, length, ..] = call.data.args;
    let caller = Path::new("/proc").join(call.pid.to_string());
    let mut buffer = [0; size_of::<libc::sockaddr_storage>()];
    let address = buffer.get_mut(..length as u32 as usize).ok_or(Errno::INVAL)?;
    File::open(caller.join("mem"))
        .and_then(|memory| memory.read_exact_at(address, pointer))
        .map_err(|_| Errno::FAULT)?;
    let process = rustix::process::pidfd_open(process_of(&caller)?, PidfdFlags::empty())?;
    let socket = rustix::process::pidfd_getfd(process, descriptor as _, PidfdGetfdFlags::empty())?;
    // SAFETY: the id outlives the call. It fails if the caller is gone and its number was reused.
    let validity = unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw const call.id)
    };
    checked(validity.into())?;
    match rustix::net::sockopt::socket_domain(&socket)? {
        AddressFamily::UNIX if address.get(2).is_some_and(|&first| first != 0) => {
            let path = address[2..].split(|&byte| byte == 0).next().unwrap_or_default();
            let file = open_as(&caller, Path::new(OsStr::from_bytes(path)))?;
            if !is_bound_inside(&rustix::fs::fstat(&file)?, network)? {
                return Err(Errno::CONNREFUSED);
            }
            let through_file = SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
            rustix::net::connect(&socket, &through_file)
        }
        // The kernel would check yoke's capabilities for these, which are more than the command's.
        AddressFamily::NETLINK => Err(Errno::PERM),
        // Any other address is looked up in the socket's own network, which is the private one.
        _ => {
            // SAFETY: the address outlives the call, and its length is the one given.
            let result = unsafe {
                libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _)
            };
            checked(result.into()).map(drop)
        }
    }
}

/// The process that a thread belongs to.
fn process_of(thread: &Path) -> Result<Pid, Errno> {
    let status = std::fs::read_to_string(thread.join("status")).map_err(|_| Errno::SRCH)?;
    let id = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    id.and_then(Pid::from_raw).ok_or(Errno::SRCH)
}

/// Opens a path as the caller would find it.
fn open_as(caller: &Path, path: &Path) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let root = rustix::fs::open(caller.join("root"), flags, Mode::empty())?;
    let whole = caller.join("cwd").read_link().map_err(|_| Errno::NOENT)?.join(path);
    rustix::fs::openat2(root, whole, flags, Mode::empty(), ResolveFlags::IN_ROOT)
}

/// Asks `sock_diag` whether a listening socket of the private network is bound to this file.
fn is_bound_inside(file: &rustix::fs::Stat, network: &Network) -> Result<bool, Errno> {
    const BY_FAMILY: u16 = 20;
    const LISTENING: u32 = 1 << 10;
    const SHOW_FILE: u32 = 2;
    const FILE_ATTRIBUTE: u16 = 1;
    let diagnostics =
        network.socket_with(AddressFamily::NETLINK, SocketType::DGRAM, Some(netlink::SOCK_DIAG));
    let diagnostics = diagnostics.map_err(|_| Errno::IO)?;
    // struct nlmsghdr, then struct unix_diag_req.
    let mut request = [0; 40];
    request[..4].copy_from_slice(&40_u32.to_ne_bytes());
    request[4..6].copy_from_slice(&BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    request[16] = libc::AF_UNIX as u8;
    request[20..24].copy_from_slice(&LISTENING.to_ne_bytes());
    request[28..32].copy_from_slice(&SHOW_FILE.to_ne_bytes());
    rustix::net::send(&diagnostics, &request, SendFlags::empty())?;
    // The kernel gives 32 bits of the inode, and its own form of the device's number.
    let device = rustix::fs::major(file.st_dev) << 20 | rustix::fs::minor(file.st_dev);
    let wanted = [
        &FILE_ATTRIBUTE.to_ne_bytes()[..],
        &(file.st_ino as u32).to_ne_bytes(),
        &device.to_ne_bytes(),
    ]
    .concat();
    let mut buffer = vec![0; 1 << 16];
    loop {
        let (length, _) = rustix::net::recv(&diagnostics, &mut buffer[..], RecvFlags::empty())?;
        let mut rest = &buffer[..length];
        while let Some(&[a, b, c, d, e, f]) = rest.first_chunk() {
            if u16::from_ne_bytes([e, f]) != BY_FAMILY {
                return Ok(false);
            }
            // The attribute follows the two headers of 16 bytes, and its own length.
            if rest.get(34..44) == Some(&wanted) {
                return Ok(true);
            }
            let size = (u32::from_ne_bytes([a, b, c, d]) as usize).max(16).next_multiple_of(4);
            rest = rest.get(size..).unwrap_or_default();
        }
    }
}
