//! The Landlock rules and the seccomp filter.

use landlock::{
    ABI, Access, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use yoke_transcript::{Error, Result};

pub fn landlock_version() -> i64 {
    // SAFETY: with this flag the call only reports a version, and reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1) }.max(0)
}

/// Rules that allow reading all but `hidden`, and writing only `writable`; nothing without Landlock.
pub fn landlock<'a>(
    writable: impl Iterator<Item = &'a Path>,
    hidden: &[&Path],
) -> Result<Option<OwnedFd>> {
    let (all, read) = (AccessFs::from_all(ABI::V5), AccessFs::from_read(ABI::V5));
    let readable = all_but(Path::new("/"), hidden).into_iter().map(|path| (path, read));
    let rules = readable
        .chain([("/".into(), AccessFs::ReadDir.into())])
        .chain(writable.map(|path| (path.into(), all)));
    let rules = rules.filter_map(|(path, access): (PathBuf, _)| {
        let access = if path.is_dir() { access } else { access & AccessFs::from_file(ABI::V5) };
        Some(Ok::<_, landlock::RulesetError>(PathBeneath::new(PathFd::new(path).ok()?, access)))
    });
    let created = Ruleset::default()
        .handle_access(all)
        .and_then(|set| set.scope(Scope::Signal)?.create()?.add_rules(rules));
    created.map(Into::into).map_err(Error::failed)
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

/// A descriptor that the user's shell left open, such as the transcript, would pass every wall.
pub fn close_inherited_descriptors() {
    // SAFETY: the call only marks descriptors to be closed on exec.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// Which sockets a command may open. Unix sockets are never among them: the host's are files, and
/// neither a read-only mount nor a network namespace stops a connection to one.
#[derive(Clone, Copy, PartialEq)]
pub enum Sockets {
    None,
    Internet,
}

pub fn seccomp(sockets: Sockets, read_only: bool) -> Result<BpfProgram> {
    let build = || -> Result<BpfProgram, seccompiler::BackendError> {
        let condition = |argument, test, value: i32| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)
        };
        let rule =
            |argument, test, value| SeccompRule::new(vec![condition(argument, test, value)?]);
        let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]
            .map(|family| condition(0, SeccompCmpOp::Ne, family));
        let other_families = SeccompRule::new(families.into_iter().collect::<Result<_, _>>()?)?;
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
        refused.insert(
            libc::SYS_socket,
            if sockets == Sockets::None { Vec::new() } else { vec![other_families] },
        );
        // A datagram pair can send to any address. For Unix sockets, "raw" means datagram too.
        refused.insert(
            libc::SYS_socketpair,
            vec![rule(1, SeccompCmpOp::MaskedEq(0xe), libc::SOCK_DGRAM)?],
        );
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
