//! Which paths a waiting system call is about to change.

use crate::Watcher;
use rustix::io::Errno;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use yoke_sys::paths;

/// With one of these flags, opening a file can change it.
pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
const SYS_FCHMODAT2: libc::c_long = 452;

/// Where among a call's arguments one path is.
#[derive(Clone, Copy)]
pub struct Name {
    /// The descriptor of the folder that the path starts in, if the call takes one.
    folder: Option<usize>,
    path: usize,
}

const fn plain(path: usize) -> Name {
    Name { folder: None, path }
}

const fn at(folder: usize) -> Name {
    Name { folder: Some(folder), path: folder + 1 }
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// Its flags follow the path.
    Open(Name),
    /// A structure that starts with its flags follows the path.
    OpenHow(Name),
    /// It changes the file that the name leads to.
    Content(Name),
    /// It makes or removes the name itself.
    Entry(Name),
    /// It changes the file of its first argument, a descriptor.
    Descriptor,
    /// The file can then be changed by either name.
    Link(Name, Name),
    Rename(Name, Name),
    /// Flags follow the paths.
    RenameOrExchange(Name, Name),
}

impl Shape {
    /// The argument by which the filter can pass a call that only reads.
    pub fn flags_argument(self) -> Option<u32> {
        match self {
            Self::Open(name) => Some(name.path as u32 + 1),
            _ => None,
        }
    }
}

pub const CALLS: &[(libc::c_long, Shape)] = &[
    (libc::SYS_openat, Shape::Open(at(0))),
    (libc::SYS_openat2, Shape::OpenHow(at(0))),
    (libc::SYS_truncate, Shape::Content(plain(0))),
    (libc::SYS_fchmodat, Shape::Content(at(0))),
    (SYS_FCHMODAT2, Shape::Content(at(0))),
    (libc::SYS_fchmod, Shape::Descriptor),
    (libc::SYS_unlinkat, Shape::Entry(at(0))),
    (libc::SYS_mkdirat, Shape::Entry(at(0))),
    (libc::SYS_mknodat, Shape::Entry(at(0))),
    (libc::SYS_symlinkat, Shape::Entry(at(1))),
    (libc::SYS_linkat, Shape::Link(at(0), at(2))),
    (libc::SYS_renameat2, Shape::RenameOrExchange(at(0), at(2))),
    #[cfg(target_arch = "aarch64")]
    (38, Shape::Rename(at(0), at(2))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, Shape::Rename(at(0), at(2))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Shape::Open(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Shape::Content(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Shape::Content(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Shape::Entry(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Shape::Entry(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Shape::Entry(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Shape::Entry(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Shape::Entry(plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Shape::Link(plain(0), plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Shape::Rename(plain(0), plain(1))),
];

pub fn report(call: &libc::seccomp_notif, watcher: &dyn Watcher) {
    let caller = Caller { thread: call.pid as libc::pid_t, arguments: call.data.args };
    let found = CALLS.iter().find(|(number, _)| *number == libc::c_long::from(call.data.nr));
    let Some(&(_, shape)) = found else { return };
    // With any other error, the caller is gone or its call will fail too.
    if let Err(Errno::PERM | Errno::ACCESS | Errno::NOSYS) = caller.report(shape, watcher) {
        watcher.before_any_change();
    }
}

struct Caller {
    thread: libc::pid_t,
    arguments: [u64; 6],
}

impl Caller {
    fn report(&self, shape: Shape, watcher: &dyn Watcher) -> Result<(), Errno> {
        match shape {
            Shape::Open(name) | Shape::Content(name) => {
                watcher.before_change(&paths::resolve(&self.path(name)?));
            }
            Shape::OpenHow(name) => {
                let mut flags = [0; 8];
                self.read(self.arguments[name.path + 1], &mut flags)?;
                if u64::from_ne_bytes(flags) & WRITING as u64 != 0 {
                    watcher.before_change(&paths::resolve(&self.path(name)?));
                }
            }
            Shape::Entry(name) => watcher.before_change(&self.entry(name)?),
            Shape::Descriptor => watcher.before_change(&self.file_of(self.arguments[0] as i32)?),
            Shape::Link(from, to) => {
                watcher.before_change(&self.entry(to)?);
                watcher.before_change(&self.entry(from)?);
            }
            Shape::Rename(from, to) => watcher.before_move(&self.entry(from)?, &self.entry(to)?),
            Shape::RenameOrExchange(from, to) => {
                let from = self.entry(from)?;
                let to = self.entry(to)?;
                watcher.before_move(&from, &to);
                if self.arguments[4] & u64::from(libc::RENAME_EXCHANGE) != 0 {
                    watcher.before_move(&to, &from);
                }
            }
        }
        Ok(())
    }

    /// The path with the links on the way to it followed, but not a link at its end.
    fn entry(&self, name: Name) -> Result<PathBuf, Errno> {
        let path = self.path(name)?;
        Ok(match (path.parent(), path.file_name()) {
            (Some(folder), Some(last)) => paths::resolve(folder).join(last),
            _ => paths::resolve(&path),
        })
    }

    fn path(&self, name: Name) -> Result<PathBuf, Errno> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let length = self.read(self.arguments[name.path], &mut buffer)?;
        let end = buffer[..length].iter().position(|&byte| byte == 0).ok_or(Errno::NAMETOOLONG)?;
        let path = Path::new(OsStr::from_bytes(&buffer[..end]));
        // These would lead to yoke's own descriptors. The C library sets modes through the first.
        let own = ["/proc/self/fd", "/dev/fd"].iter().find_map(|fds| path.strip_prefix(fds).ok());
        if let Some(descriptor) = own.and_then(|number| number.to_str()?.parse().ok()) {
            return self.file_of(descriptor);
        } else if path.starts_with("/proc")
            || path.starts_with("/dev") && !path.starts_with("/dev/shm")
        {
            return Err(Errno::NOENT);
        } else if path.is_absolute() {
            return Ok(path.into());
        }
        let folder = name.folder.map_or(libc::AT_FDCWD, |place| self.arguments[place] as i32);
        Ok(self.file_of(folder)?.join(path))
    }

    fn file_of(&self, descriptor: i32) -> Result<PathBuf, Errno> {
        let link = match descriptor {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            _ => format!("/proc/{}/fd/{descriptor}", self.thread),
        };
        let target = rustix::fs::readlink(link, Vec::new())?;
        let path = Path::new(OsStr::from_bytes(target.as_bytes()));
        // A pipe or a socket has a name that is no path.
        if path.is_absolute() { Ok(path.into()) } else { Err(Errno::NOENT) }
    }

    /// Reads the caller's memory, as far as it is mapped.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<usize, Errno> {
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: the call writes only to the buffer, and no more than its length.
        let length = unsafe { libc::process_vm_readv(self.thread, &ours, 1, &theirs, 1, 0) };
        super::helper::checked(length as libc::c_long).map(|length| length as usize)
    }
}
