//! User, mount and network namespaces, made once by a child and then joined by each command.
//!
//! The child is forked from a process with threads, so it may make only system calls. Every string
//! that it needs is prepared first.

use super::plan::{Plan, Treatment};
use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::thread::{UnshareFlags, move_into_link_name_space};
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use yoke_transcript::{Error, Result};

const DEVICES: [&CStr; 6] =
    [c"/dev/null", c"/dev/zero", c"/dev/full", c"/dev/random", c"/dev/urandom", c"/dev/tty"];
const LINKS: [(&CStr, &CStr); 5] = [
    (c"/proc/self/fd", c"/dev/fd"),
    (c"/proc/self/fd/0", c"/dev/stdin"),
    (c"/proc/self/fd/1", c"/dev/stdout"),
    (c"/proc/self/fd/2", c"/dev/stderr"),
    (c"pts/ptmx", c"/dev/ptmx"),
];
/// An empty file that nobody may open. It is mounted over each secret file.
const BLOCKED: &CStr = c"/dev/.blocked";
/// The step at which the child reports that this machine has no namespaces for us.
const UNAVAILABLE: i32 = -1;

pub struct Namespaces {
    user: File,
    mount: File,
    network: File,
    devices: File,
}

struct Recipe {
    uid_map: String,
    gid_map: String,
    /// Each path, its treatment, and whether it is a folder.
    mounts: Vec<(CString, Treatment, bool)>,
}

impl Namespaces {
    /// The inner error says why this machine has none. The outer one is a plan that failed.
    pub fn create(plan: &Plan) -> Result<Result<Self, io::Error>> {
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let mounts = plan.paths.iter().map(|(path, treatment)| {
            Ok((CString::new(path.as_os_str().as_encoded_bytes())?, *treatment, path.is_dir()))
        });
        let recipe = Recipe {
            uid_map: format!("{uid} {uid} 1"),
            gid_map: format!("{gid} {gid} 1"),
            mounts: mounts.collect::<io::Result<_>>()?,
        };
        let (mut reader, writer) = io::pipe()?;
        // SAFETY: the child makes only system calls, and never returns.
        let child = match unsafe { libc::fork() } {
            0 => hold(&recipe, writer.into()),
            ..0 => return Err(io::Error::last_os_error().into()),
            child => child,
        };
        drop(writer);
        let mut report = [0; 8];
        let opened = reader.read_exact(&mut report).map(|()| {
            let [step, errno] = [0, 4].map(|at| {
                i32::from_ne_bytes([report[at], report[at + 1], report[at + 2], report[at + 3]])
            });
            let open = |name: &str| File::open(format!("/proc/{child}/{name}"));
            let all = || {
                Ok(Self {
                    user: open("ns/user")?,
                    mount: open("ns/mnt")?,
                    network: open("ns/net")?,
                    devices: open("root/dev")?,
                })
            };
            match (errno, plan.paths.get(step as usize)) {
                (0, _) => Ok(all()),
                (_, None) => Ok(Err(io::Error::from_raw_os_error(errno))),
                (_, Some((path, _))) => {
                    Err(Error::file("mount", path, io::Error::from_raw_os_error(errno)))
                }
            }
        });
        if let Some(child) = Pid::from_raw(child) {
            let _ = rustix::process::kill_process(child, Signal::KILL);
            while rustix::process::waitpid(Some(child), WaitOptions::empty())
                .is_err_and(|errno| errno == Errno::INTR)
            {}
        }
        opened?
    }

    /// A path to the sandbox's own `/dev`, for use from outside.
    pub fn devices(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.devices.as_raw_fd()).into()
    }

    pub fn enter(&self, with_network: bool) -> io::Result<()> {
        let joined = [&self.user, &self.mount, &self.network];
        Ok(joined[..3 - usize::from(with_network)]
            .iter()
            .try_for_each(|space| move_into_link_name_space(space.as_fd(), None))?)
    }
}

/// A daemon can leave its command's process group, but not these namespaces.
impl Drop for Namespaces {
    fn drop(&mut self) {
        let ours = [("user", &self.user), ("mnt", &self.mount)]
            .map(|(name, file)| (name, file.metadata().map_or(0, |about| about.ino())));
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let is_inside = |(name, inode): &(&str, u64)| {
                entry
                    .path()
                    .join("ns")
                    .join(name)
                    .metadata()
                    .is_ok_and(|about| about.ino() == *inode)
            };
            let process = entry
                .file_name()
                .to_str()
                .and_then(|name| name.parse().ok())
                .and_then(Pid::from_raw);
            if let Some(process) = process.filter(|_| ours.iter().any(is_inside)) {
                let _ = rustix::process::kill_process(process, Signal::KILL);
            }
        }
    }
}

/// The child: builds the namespaces, reports, and keeps them alive until it is killed.
fn hold(recipe: &Recipe, report: OwnedFd) -> ! {
    let mount_all = || {
        (0..).zip(&recipe.mounts).try_for_each(|(step, (path, treatment, is_folder))| {
            treat(path, *treatment, *is_folder).map_err(|errno| (step, errno))
        })
    };
    let outcome = isolate(recipe).map_err(|errno| (UNAVAILABLE, errno)).and_then(|()| mount_all());
    let (step, errno) = outcome.err().map_or((0, 0), |(step, errno)| (step, errno.raw_os_error()));
    let _ = rustix::io::write(&report, [step.to_ne_bytes(), errno.to_ne_bytes()].as_flattened());
    // SAFETY: these are system calls. The sleep ends a child whose parent died.
    unsafe {
        libc::sleep(10);
        libc::_exit(0)
    }
}

fn isolate(recipe: &Recipe) -> Result<(), Errno> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // SAFETY: the child has one thread, and does not unshare its descriptors.
    unsafe {
        rustix::thread::unshare_unsafe(
            UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWNET,
        )
    }?;
    for (file, text) in [
        (c"/proc/self/setgroups", "deny"),
        (c"/proc/self/uid_map", &recipe.uid_map),
        (c"/proc/self/gid_map", &recipe.gid_map),
    ] {
        rustix::io::write(rustix::fs::open(file, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
    }
    mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    set_read_only(c"/", true, true)?;
    replace_devices()?;
    raise_loopback()
}

/// A `/dev` with no disks, and with none of the user's terminals.
fn replace_devices() -> Result<(), Errno> {
    let nodes = DEVICES.map(|device| mount::open_tree(CWD, device, OpenTreeFlags::OPEN_TREE_CLONE));
    mount::mount(c"tmpfs", c"/dev", c"tmpfs", MountFlags::NOSUID, c"mode=755")?;
    let create = |path| rustix::fs::open(path, OFlags::CREATE | OFlags::WRONLY, Mode::empty());
    create(BLOCKED)?;
    for (device, node) in DEVICES.into_iter().zip(nodes) {
        if let Ok(node) = node {
            create(device)?;
            mount::move_mount(node, c"", CWD, device, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
        }
    }
    for folder in [c"/dev/shm", c"/dev/pts"] {
        rustix::fs::mkdir(folder, Mode::RWXU)?;
    }
    let _ = mount::mount(
        c"devpts",
        c"/dev/pts",
        c"devpts",
        MountFlags::NOSUID,
        c"newinstance,ptmxmode=0666",
    );
    LINKS.into_iter().try_for_each(|(target, link)| rustix::fs::symlink(target, link))
}

fn raise_loopback() -> Result<(), Errno> {
    let socket = rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::DGRAM,
        None,
    )?;
    // SAFETY: all zeros is a valid `ifreq`, and it outlives the call.
    checked(unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        (request.ifr_name[0], request.ifr_name[1]) = (b'l' as _, b'o' as _);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request).into()
    })
}

fn treat(path: &CStr, treatment: Treatment, is_folder: bool) -> Result<(), Errno> {
    if treatment == Treatment::Hidden && is_folder {
        return mount::mount(c"tmpfs", path, c"tmpfs", MountFlags::RDONLY, c"mode=000");
    }
    let source = if treatment == Treatment::Hidden { BLOCKED } else { path };
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    mount::move_mount(
        mount::open_tree(CWD, source, flags)?,
        c"",
        CWD,
        path,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
    )?;
    match treatment {
        Treatment::Pinned => Ok(()),
        Treatment::ReadOnly | Treatment::Hidden => set_read_only(path, true, true),
        // What was read-only before we came stays so.
        Treatment::Writable => set_read_only(path, false, true)
            .or_else(|_| set_read_only(path, false, false))
            .or(Ok(())),
    }
}

fn set_read_only(path: &CStr, read_only: bool, recursive: bool) -> Result<(), Errno> {
    // struct mount_attr: set, clear, propagation, user namespace. Bit 0 is "read-only".
    let attributes = [u64::from(read_only), u64::from(!read_only), 0, 0];
    let flags = libc::AT_SYMLINK_NOFOLLOW | if recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: the path and the attributes outlive the call.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    })
}

fn checked(result: libc::c_long) -> Result<(), Errno> {
    if result < 0 {
        Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
    } else {
        Ok(())
    }
}
