//! What a child does to confine itself before it runs a command.

use super::namespaces::{self, Namespaces};
use super::processes::ProcessSpace;
use super::spawn::Preparation;
use super::{filters, helper, notify};
use crate::plan::Mode;
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use std::ffi::{CString, OsStr};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use yoke_sys::Watch;

/// What one kind of command sees of the files, and may write.
pub struct View {
    pub(super) mode: Mode,
    pub(super) mounts: Option<OwnedFd>,
    pub(super) rules: Option<OwnedFd>,
}

/// All that the child needs, since it can make only system calls.
pub struct Confinement {
    pub namespaces: Option<Arc<Namespaces>>,
    pub view: Arc<View>,
    pub folder: CString,
    pub has_network: bool,
    pub filter: seccompiler::BpfProgram,
    pub processes: Option<Arc<ProcessSpace>>,
    /// The calls that wait for yoke, and where it sends the descriptor on which they arrive.
    pub notify: Option<(notify::Filter, UnixStream)>,
    pub has_landlock: bool,
    /// It outlives the thread that starts it.
    pub is_job: bool,
    /// Ends its group if yoke is killed.
    pub watch: Option<Watch>,
}

impl Confinement {
    /// A command for the caller to start, which cannot join a process namespace.
    pub fn command(self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        // SAFETY: both steps make only system calls, on data that was prepared before the fork.
        unsafe { command.pre_exec(move || self.enter().and_then(|_| self.restrict())) };
        command
    }

    fn restrict(&self) -> io::Result<()> {
        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        // This also keeps root from getting its capabilities back on exec.
        set_no_new_privs(true)?;
        if let Some(rules) = &self.view.rules {
            filters::restrict(rules)?;
        }
        if let Some((filter, outbox)) = &self.notify {
            helper::send(outbox, &[0], Some(filter.install()?.as_fd()))?;
        }
        filters::close_inherited_descriptors();
        seccompiler::apply_filter(&self.filter).map_err(|_| io::Error::last_os_error())
    }
}

impl Preparation for Confinement {
    fn enter(&self) -> io::Result<bool> {
        if let (Some(spaces), Some(mounts)) = (&self.namespaces, &self.view.mounts) {
            namespaces::enter([&spaces.user, mounts])?;
            if !self.has_network {
                namespaces::enter([&spaces.network])?;
            }
        }
        rustix::process::chdir(&self.folder)?;
        if let Some(processes) = &self.processes {
            namespaces::enter([&processes.namespace])?;
        }
        Ok(self.processes.is_some())
    }

    fn confine(&self) -> io::Result<()> {
        self.restrict()?;
        if let Some(watch) = &self.watch {
            watch.enter();
        }
        yoke_sys::process::start_session(self.is_job)
    }

    /// Landlock lets a process trace only those in its own domain, and each command has a new one.
    fn is_out_of_reach(&self) -> bool {
        self.has_landlock
    }
}
