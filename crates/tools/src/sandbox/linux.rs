//! The walls on Linux: namespaces, then no capabilities, Landlock and seccomp.

use super::filters::{self, Sockets};
use super::namespaces::Namespaces;
use super::plan::{Plan, Treatment};
use super::{Level, Report};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use std::ffi::{CString, OsStr};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use yoke_transcript::{Error, Result};

pub struct Walls {
    pub report: Report,
    namespaces: Option<Arc<Namespaces>>,
    /// Landlock's rules for commands that only look, and for the others.
    rulesets: Option<Arc<[OwnedFd; 2]>>,
}

impl Walls {
    pub fn build(plan: &Plan, temp: &Path) -> Result<Self> {
        let (mut mechanisms, mut lapses) = (Vec::new(), Vec::new());
        let namespaces = Namespaces::create(plan)?;
        match &namespaces {
            Ok(_) => mechanisms.push("user, mount and network namespaces".to_string()),
            Err(cause) => lapses.push(format!(
                "no user namespaces ({cause}): in the workspace, .git, settings and .env are open to commands; \
                 outside it, chmod works; there is no loopback"
            )),
        }
        let namespaces = namespaces.ok();
        // A namespace has a /dev of its own, and hides secrets by mounting over them.
        let (devices, hidden): (Vec<PathBuf>, Vec<&Path>) = match &namespaces {
            Some(namespaces) => (vec![namespaces.devices()], Vec::new()),
            None => (
                ["/dev/null", "/dev/zero", "/dev/full"].map(PathBuf::from).into(),
                plan.with(Treatment::Hidden).chain([Path::new("/dev/pts")]).collect(),
            ),
        };
        let ruleset = |roots: Vec<&Path>| {
            filters::landlock(
                roots.into_iter().chain(devices.iter().map(PathBuf::as_path)),
                &hidden,
            )
        };
        let rulesets = ruleset(vec![temp])?.zip(ruleset(plan.with(Treatment::Writable).collect())?);
        match filters::landlock_version() {
            0 => lapses.push("no Landlock: commands that only look could write to the workspace, and signal other programs".into()),
            version => {
                mechanisms.push(format!("Landlock (version {version})"));
                lapses.extend((version < 6).then(|| "Landlock is older than version 6: a command can signal your other programs".into()));
            }
        }
        mechanisms.extend(["seccomp".into(), "no capabilities".into()]);
        let level = match (namespaces.is_some(), rulesets.is_some()) {
            (true, true) => Level::Full,
            (false, false) => Level::None,
            _ => Level::Partial,
        };
        let rulesets = rulesets.map(|pair| Arc::new(pair.into()));
        Ok(Self {
            report: Report { level, mechanisms, lapses },
            namespaces: namespaces.map(Arc::new),
            rulesets,
        })
    }

    pub fn command(
        &self,
        program: &OsStr,
        folder: &Path,
        read_only: bool,
        network: bool,
    ) -> Result<Command> {
        let folder = CString::new(folder.as_os_str().as_encoded_bytes()).map_err(Error::usage)?;
        let sockets =
            if network || self.namespaces.is_some() { Sockets::Internet } else { Sockets::None };
        let filter = filters::seccomp(sockets, read_only)?;
        let (namespaces, rulesets) = (self.namespaces.clone(), self.rulesets.clone());
        let confine = move || {
            if let Some(namespaces) = &namespaces {
                namespaces.enter(network)?;
                rustix::process::chdir(&folder)?;
            }
            let none = CapabilitySet::empty();
            set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
            // This also keeps root from getting its capabilities back on exec.
            set_no_new_privs(true)?;
            if let Some(rulesets) = &rulesets {
                filters::restrict(&rulesets[usize::from(!read_only)])?;
            }
            filters::close_inherited_descriptors();
            seccompiler::apply_filter(&filter).map_err(|_| std::io::Error::last_os_error())
        };
        let mut command = Command::new(program);
        // SAFETY: `confine` makes only system calls, on data that was prepared before the fork.
        unsafe { command.pre_exec(confine) };
        Ok(command)
    }
}
