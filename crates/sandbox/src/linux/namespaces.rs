//! The user, network and mount namespaces that last as long as the sandbox.
//!
//! No command enters this mount namespace. It has a private `/dev` and the mounts that can be made
//! only once, and each view of the files starts as a copy of it.

use super::helper::{self, Failure, Outbox, checked};
use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{Pid, Signal};
use rustix::thread::{UnshareFlags, move_into_link_name_space};
use std::ffi::CStr;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

const DEVICES: [&CStr; 6] =
    [c"/dev/null", c"/dev/zero", c"/dev/full", c"/dev/random", c"/dev/urandom", c"/dev/tty"];
const LINKS: [(&CStr, &CStr); 5] = [
    (c"/proc/self/fd", c"/dev/fd"),
    (c"/proc/self/fd/0", c"/dev/stdin"),
    (c"/proc/self/fd/1", c"/dev/stdout"),
    (c"/proc/self/fd/2", c"/dev/stderr"),
    (c"pts/ptmx", c"/dev/ptmx"),
];
/// Holds what views mount elsewhere. Every view hides it.
pub const STAGE: &CStr = c"/dev/yoke/stage";
/// An empty file that nobody may open. It is mounted over each secret file.
pub const BLOCKED: &CStr = c"/dev/yoke/stage/blocked";
/// The `/proc` of the sandbox's own process namespace.
pub const STAGED_PROC: &CStr = c"/dev/yoke/stage/proc";
const FOLDERS: [&CStr; 6] =
    [c"/dev/shm", c"/dev/pts", c"/dev/yoke", c"/dev/yoke/git", STAGE, STAGED_PROC];

pub struct Namespaces {
    pub user: OwnedFd,
    pub mount: OwnedFd,
    pub network: OwnedFd,
}

impl Namespaces {
    /// The inner error says why this machine has none.
    pub fn create() -> io::Result<Result<Self, io::Error>> {
        let uid = rustix::process::geteuid().as_raw();
        let gid = rustix::process::getegid().as_raw();
        let uid_map = format!("{uid} {uid} 1");
        let gid_map = format!("{gid} {gid} 1");
        let opened = helper::run(|outbox| {
            isolate(&uid_map, &gid_map)?;
            for name in [c"/proc/self/ns/user", c"/proc/self/ns/mnt", c"/proc/self/ns/net"] {
                outbox.send(open(name)?)?;
            }
            Ok(())
        })?;
        Ok(match opened.map(<[OwnedFd; 3]>::try_from) {
            Ok(Ok([user, mount, network])) => Ok(Self { user, mount, network }),
            Ok(Err(_)) => Err(io::Error::other("too many open files")),
            Err(failure) => Err(failure.errno.into()),
        })
    }

    /// Runs `work` in a helper that has entered the namespaces, with every capability in them.
    pub fn run_inside(
        &self,
        work: impl FnOnce(&Outbox) -> Result<(), Failure>,
    ) -> io::Result<Result<Vec<OwnedFd>, Failure>> {
        helper::run(|outbox| {
            enter([&self.user, &self.mount, &self.network])?;
            work(outbox)
        })
    }
}

/// A declared tool's daemon can leave its process group, but not the user namespace.
impl Drop for Namespaces {
    fn drop(&mut self) {
        let Ok(ours) = rustix::fs::fstat(&self.user) else { return };
        for entry in yoke_sys::paths::entries("/proc".as_ref()) {
            let id = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if let Some(process) = id.and_then(Pid::from_raw)
                && entry
                    .path()
                    .join("ns/user")
                    .metadata()
                    .is_ok_and(|about| about.ino() == ours.st_ino)
            {
                let _ = rustix::process::kill_process(process, Signal::KILL);
            }
        }
    }
}

pub fn enter<'a>(spaces: impl IntoIterator<Item = &'a OwnedFd>) -> Result<(), Errno> {
    spaces.into_iter().try_for_each(|space| move_into_link_name_space(space.as_fd(), None))
}

pub fn open(path: &CStr) -> Result<OwnedFd, Errno> {
    rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())
}

pub fn unshare(flags: UnshareFlags) -> Result<(), Errno> {
    // SAFETY: a helper has one thread, and the flags never unshare its descriptors.
    unsafe { rustix::thread::unshare_unsafe(flags) }
}

fn isolate(uid_map: &str, gid_map: &str) -> Result<(), Errno> {
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWNET)?;
    for (file, text) in [
        (c"/proc/self/setgroups", "deny"),
        (c"/proc/self/uid_map", uid_map),
        (c"/proc/self/gid_map", gid_map),
    ] {
        rustix::io::write(rustix::fs::open(file, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
    }
    mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    replace_devices()?;
    configure_interface(c"lo", None)
}

/// A `/dev` with no disks, and with none of the user's terminals.
fn replace_devices() -> Result<(), Errno> {
    let nodes = DEVICES.map(|device| mount::open_tree(CWD, device, OpenTreeFlags::OPEN_TREE_CLONE));
    mount::mount(c"tmpfs", c"/dev", c"tmpfs", MountFlags::NOSUID, c"mode=755")?;
    for folder in FOLDERS {
        rustix::fs::mkdir(folder, Mode::RWXU)?;
    }
    let create = |path| rustix::fs::open(path, OFlags::CREATE | OFlags::WRONLY, Mode::empty());
    create(BLOCKED)?;
    for (device, node) in DEVICES.into_iter().zip(nodes) {
        if let Ok(node) = node {
            create(device)?;
            mount::move_mount(node, c"", CWD, device, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
        }
    }
    let options = c"newinstance,ptmxmode=0666";
    let _ = mount::mount(c"devpts", c"/dev/pts", c"devpts", MountFlags::NOSUID, options);
    LINKS.into_iter().try_for_each(|(target, link)| rustix::fs::symlink(target, link))
}

/// Brings an interface up or, for an alias such as `lo:1`, gives it one address.
pub fn configure_interface(name: &CStr, address: Option<Ipv4Addr>) -> Result<(), Errno> {
    let socket = rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::DGRAM,
        None,
    )?;
    let set = |operation: libc::c_ulong, value: Option<Ipv4Addr>| {
        // SAFETY: all zeros is a valid `ifreq`, an IPv4 address fits its `sockaddr`, and the request
        // outlives the call.
        checked(unsafe {
            let mut request: libc::ifreq = std::mem::zeroed();
            for (place, &byte) in request.ifr_name.iter_mut().zip(name.to_bytes()) {
                *place = byte as _;
            }
            match value {
                Some(value) => {
                    let slot = &mut *(&raw mut request.ifr_ifru).cast::<libc::sockaddr_in>();
                    slot.sin_family = libc::AF_INET as _;
                    slot.sin_addr.s_addr = value.to_bits().to_be();
                }
                None => request.ifr_ifru.ifru_flags = libc::IFF_UP as _,
            }
            libc::ioctl(socket.as_raw_fd(), operation as _, &request).into()
        })
    };
    if address.is_none() {
        return set(libc::SIOCSIFFLAGS, None).map(drop);
    }
    set(libc::SIOCSIFADDR, address)?;
    set(libc::SIOCSIFNETMASK, Some(Ipv4Addr::BROADCAST)).map(drop)
}
