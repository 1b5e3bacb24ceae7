//! The Landlock rules and the seccomp filter.

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use yoke_transcript::{Error, Result};

pub fn landlock_version() -> i64 {
    // SAFETY: with this flag the call only reports a version, and reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1) }.max(0)
}

/// From this version on, Landlock can tell a command's own Unix sockets from the host's.
pub const SCOPES_SOCKETS: i64 = 9;

/// What a Landlock domain keeps its processes from reaching outside itself.
#[derive(Clone, Copy)]
pub struct Scopes {
    pub signals: bool,
    pub sockets: bool,
}

/// Rules that allow reading all but `hidden`, and writing only `writable`; nothing without Landlock.
pub fn landlock(
    writable: Vec<OwnedFd>,
    hidden: &[&Path],
    scopes: Scopes,
) -> Result<Option<OwnedFd>> {
    let all = AccessFs::from_all(ABI::V5);
    let read = AccessFs::from_read(ABI::V5);
    let readable = all_but(Path::new("/"), hidden).into_iter().map(|path| (path, read));
    let rules = readable
        .chain([("/".into(), AccessFs::ReadDir.into())])
        .filter_map(|(path, access): (PathBuf, _)| Some((open_path(CWD, &path)?, access)))
        .chain(writable.into_iter().map(|place| (place, all)));
    let rules = rules.map(|(place, access)| {
        let kind = rustix::fs::fstat(&place).map(|about| FileType::from_raw_mode(about.st_mode));
        let is_folder = kind == Ok(FileType::Directory);
        let access = if is_folder { access } else { access & AccessFs::from_file(ABI::V5) };
        Ok::<_, RulesetError>(PathBeneath::new(place, access))
    });
    let created = ruleset(all, scopes).and_then(|set| set.create()?.add_rules(rules));
    created.map(Into::into).map_err(Error::failed)
}

/// The rules of the domain that all of the model's commands share, so that one can reach another's
/// Unix sockets. A domain forbids moving files between folders unless a rule allows it.
pub fn shared_domain() -> Result<Option<OwnedFd>> {
    let root = PathFd::new("/").map_err(Error::failed)?;
    let created = ruleset(AccessFs::Refer.into(), Scopes { signals: false, sockets: true })
        .and_then(|set| set.create()?.add_rule(PathBeneath::new(root, AccessFs::Refer)));
    created.map(Into::into).map_err(Error::failed)
}

fn ruleset(handled: BitFlags<AccessFs>, scopes: Scopes) -> Result<Ruleset, RulesetError> {
    let mut ruleset = Ruleset::default().handle_access(handled)?;
    if scopes.signals {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    if scopes.sockets {
        ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?.scope(Scope::AbstractUnixSocket)?;
    }
    Ok(ruleset)
}

/// A descriptor that only names what is at `path`. A link there is not followed.
pub fn open_path(from: impl AsFd, path: &Path) -> Option<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat(from, path, flags, Mode::empty()).ok()
}

/// Landlock can only allow, so a path is hidden by allowing everything beside it.
fn all_but(path: &Path, hidden: &[&Path]) -> Vec<PathBuf> {
    if hidden.contains(&path) || path.is_symlink() {
        Vec::new()
    } else if hidden.iter().any(|hidden| hidden.starts_with(path)) {
        std::fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| all_but(&entry.path(), hidden))
            .collect()
    } else {
        vec![path.into()]
    }
}

pub fn restrict(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes a descriptor and reads no memory.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A descriptor that the user's shell left open, such as the transcript, would get past the sandbox.
pub fn close_inherited_descriptors() {
    // SAFETY: the call only marks descriptors to be closed on exec.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// Which sockets a command may open.
#[derive(Clone, Copy)]
pub struct Sockets {
    pub internet: bool,
    pub unix: UnixSockets,
}

/// The host's Unix sockets are files, and neither a read-only mount nor a network namespace stops a
/// connection to one. So a command has Unix sockets only where something else stops that.
#[derive(Clone, Copy, PartialEq)]
pub enum UnixSockets {
    None,
    /// Only those that must `connect` to reach another, which the broker then does for them.
    Connected,
    All,
}

pub fn seccomp(sockets: Sockets, read_only: bool) -> Result<BpfProgram> {
    let build = || -> Result<BpfProgram, seccompiler::BackendError> {
        let condition = |argument, test, value: i32| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)
        };
        let rule =
            |argument, test, value| SeccompRule::new(vec![condition(argument, test, value)?]);
        let mut families = Vec::new();
        if sockets.internet {
            families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
        }
        if sockets.unix != UnixSockets::None {
            families.push(libc::AF_UNIX);
        }
        // io_uring opens sockets behind the filter's back, and the key ring holds the user's secrets.
        let mut refused: BTreeMap<i64, Vec<SeccompRule>> = [
            libc::SYS_io_uring_setup,
            libc::SYS_keyctl,
            libc::SYS_add_key,
            libc::SYS_request_key,
            libc::SYS_bpf,
        ]
        .map(|call| (call, Vec::new()))
        .into();
        // No rule at all refuses every call.
        let mut refused_sockets = Vec::new();
        if !families.is_empty() {
            let others = families.iter().map(|&family| condition(0, SeccompCmpOp::Ne, family));
            refused_sockets.push(SeccompRule::new(others.collect::<Result<_, _>>()?)?);
        }
        // A datagram socket can send to any address. For Unix sockets, "raw" means datagram too.
        let is_datagram = || condition(1, SeccompCmpOp::MaskedEq(0xe), libc::SOCK_DGRAM);
        if sockets.unix == UnixSockets::Connected {
            let is_unix = condition(0, SeccompCmpOp::Eq, libc::AF_UNIX)?;
            refused_sockets.push(SeccompRule::new(vec![is_unix, is_datagram()?])?);
        }
        if sockets.unix != UnixSockets::All {
            refused.insert(libc::SYS_socketpair, vec![SeccompRule::new(vec![is_datagram()?])?]);
        }
        refused.insert(libc::SYS_socket, refused_sockets);
        refused.insert(libc::SYS_ioctl, vec![rule(1, SeccompCmpOp::Eq, libc::TIOCSTI as i32)?]);
        if read_only {
            // Landlock does not cover a file's mode. 452 is fchmodat2.
            refused
                .extend([libc::SYS_fchmod, libc::SYS_fchmodat, 452].map(|call| (call, Vec::new())));
            #[cfg(target_arch = "x86_64")]
            refused.insert(libc::SYS_chmod, Vec::new());
        }
        let architecture = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(
            refused,
            SeccompAction::Allow,
            SeccompAction::Errno(libc::EPERM as u32),
            architecture,
        )?;
        Ok(refuse_x32().into_iter().chain(BpfProgram::try_from(filter)?).collect())
    };
    build().map_err(|cause| Error::failed(format!("seccomp: {cause}")))
}

/// The x32 calls are the same calls under other numbers, which the rules would miss.
fn refuse_x32() -> [seccompiler::sock_filter; 3] {
    let step = |code: u32, jf, k| seccompiler::sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0x4000_0000),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ]
}
