//! What a command is started with, and what is known about it afterwards.

use crate::{HostPattern, HostRequests, Watcher};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use yoke_sys::Lifeline;
use yoke_sys::process::{Group, isolate};

/// All the variables of a command.
pub(crate) type Variables = BTreeMap<OsString, OsString>;

/// What one command may reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It writes only to the temp folder.
    ReadOnly,
    /// It writes to the workspace.
    Workspace,
    /// It also has the network.
    Network,
    /// No sandbox.
    Outside,
}

/// A command to start.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// The program.
    pub program: &'a OsStr,
    /// The folder that it starts in.
    pub folder: &'a Path,
    /// What it may reach.
    pub access: Access,
    /// With [`Access::ReadOnly`]: nothing is known of the command, so it also gets no network at all,
    /// and cannot change even a file's times.
    pub is_sealed: bool,
    /// It outlives the thread that starts it, so the caller must see to its end.
    pub is_job: bool,
    /// Names the temp folder, so that a conversation keeps it from one process to the next.
    pub conversation: &'a str,
    /// Variables that hold provider keys, which no command gets, in the sandbox or outside it.
    pub key_variables: &'a [String],
    /// Is told of the changes of a command from [`Sandbox::start`](crate::Sandbox::start).
    pub watcher: Option<&'a Arc<dyn Watcher>>,
}

impl<'a> Launch<'a> {
    /// A command of no conversation.
    pub fn new(program: &'a OsStr, folder: &'a Path, access: Access) -> Self {
        Self {
            program,
            folder,
            access,
            is_sealed: false,
            is_job: false,
            conversation: "",
            key_variables: &[],
            watcher: None,
        }
    }
}

/// Starts a command that has no input. Both of its streams come on one pipe, so they stay in order.
pub(crate) fn start(mut command: Command, is_job: bool) -> io::Result<Group> {
    let (output, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    isolate(&mut command, is_job);
    let lifeline = Lifeline::for_command(&mut command);
    let leader = rustix::process::Pid::from_child(&command.spawn()?);
    Ok(Group::led_by(leader, output).tied_to(lifeline))
}

/// Follows one command from its start. Dropping it tells the sandbox that the command is over.
pub struct Trace {
    /// The hosts that the command waits to be let through to.
    pub hosts: Arc<HostRequests>,
    pub(crate) can_change: bool,
    pub(crate) notes: Vec<String>,
    pub(crate) unroutable_before: u64,
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.hosts.close();
    }
}

/// What the sandbox did to a command, or kept from it.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Findings {
    /// What the model should know, in whole sentences.
    pub notes: Vec<String>,
    /// The hosts that it was not let through to.
    pub refused_hosts: Vec<HostPattern>,
    /// The loopback ports that it tried, at which only the machine has a service.
    pub missed_services: Vec<u16>,
    /// It tried an outside address directly.
    pub had_no_route: bool,
    /// The secret files whose stand-ins it read.
    pub opened_secrets: Vec<PathBuf>,
}
