//! The sandbox on Linux: namespaces, then no capabilities, Landlock and seccomp.

mod broker;
mod changes;
mod filters;
mod helper;
mod mounts;
mod namespaces;
mod network;
mod notify;
mod opens;
mod processes;

pub use opens::Opens;

use crate::network::PrivateNetwork;
use crate::overlay::Overlay;
use crate::plan::{Mode, Plan, Treatment};
use crate::{Launch, Level, Report};
use filters::{SCOPES_SOCKETS, Scopes, Sockets, UnixSockets};
use namespaces::Namespaces;
use network::Network;
use notify::Listeners;
use processes::{ProcessSpace, Spawner};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use std::ffi::{CString, OsStr};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use yoke_sys::process::Group;
use yoke_transcript::{Error, Result};

/// What lasts as long as the sandbox.
pub struct Platform {
    /// Or why there is none. It is made when the first command that can change anything starts.
    processes: OnceLock<Result<Arc<ProcessSpace>, String>>,
    spawner: OnceLock<io::Result<Spawner>>,
    network: Option<Arc<Network>>,
    namespaces: Result<Arc<Namespaces>, String>,
    landlock: i64,
    can_notify: OnceLock<bool>,
}

/// What one kind of command sees of the files, and may write.
pub struct View {
    mode: Mode,
    mounts: Option<OwnedFd>,
    rules: Option<OwnedFd>,
}

impl Platform {
    /// `newest_landlock` lets a test take the paths of an older kernel.
    pub fn new(newest_landlock: i64) -> Result<Self> {
        let namespaces = Namespaces::create()?.map(Arc::new).map_err(|cause| cause.to_string());
        Ok(Self {
            processes: OnceLock::new(),
            spawner: OnceLock::new(),
            network: namespaces.clone().ok().map(|spaces| Arc::new(Network::new(spaces))),
            namespaces,
            landlock: filters::landlock_version().min(newest_landlock),
            can_notify: OnceLock::new(),
        })
    }

    /// Whether a view can put one file in the place of another.
    pub fn can_mount(&self) -> bool {
        self.namespaces.is_ok()
    }

    pub fn level(&self) -> Level {
        match (self.can_mount(), self.landlock > 0) {
            (true, true) => Level::Full,
            (false, false) => Level::None,
            _ => Level::Partial,
        }
    }

    pub fn report(&self) -> Report {
        let mut mechanisms = Vec::new();
        let mut lapses = Vec::new();
        match (&self.namespaces, self.processes()) {
            (Ok(_), Ok(_)) => mechanisms.push("user, mount, network and process namespaces".into()),
            (Ok(_), Err(cause)) => {
                mechanisms.push("user, mount and network namespaces".into());
                lapses.push(format!(
                    "no process namespace ({cause}): a command cannot signal an earlier one's processes, and a daemon can outlive a yoke that is killed"
                ));
            }
            (Err(cause), _) => lapses.push(format!(
                "no user namespaces ({cause}): in the workspace, .git, settings and .env are open to commands; \
                 outside it, chmod works; there is no loopback, no private /tmp and no sandbox.hosts"
            )),
        }
        match self.landlock {
            0 => lapses.push("no Landlock: commands that only look could write to the workspace, and signal other programs".into()),
            version => mechanisms.push(format!("Landlock (version {version})")),
        }
        if (1..6).contains(&self.landlock) {
            lapses.push(
                "Landlock is older than version 6: a declared tool can signal your other programs"
                    .into(),
            );
        }
        if self.landlock < SCOPES_SOCKETS {
            lapses.push(if self.can_notify() {
                "Landlock is older than version 9: there are no Unix datagram sockets, and no Unix sockets at all for declared tools or with the whole network".into()
            } else {
                "Landlock is older than version 9, and seccomp cannot notify yoke: commands have no Unix sockets".into()
            });
        }
        if !self.can_notify() {
            lapses.push("seccomp cannot notify yoke: undo cannot tell a command's changes from those that you make while it runs".into());
        }
        mechanisms.extend(["seccomp".into(), "no capabilities".into()]);
        Report { level: self.level(), mechanisms, lapses }
    }

    fn processes(&self) -> &Result<Arc<ProcessSpace>, String> {
        self.processes.get_or_init(|| {
            let space = ProcessSpace::create(&self.namespaces.clone()?);
            space.map(Arc::new).map_err(|cause| cause.to_string())
        })
    }

    /// Only one filter with a listener can hold for a process, and a container may have its own.
    fn can_notify(&self) -> bool {
        let probe = || {
            let filter = Listeners::default().filter();
            helper::run(|_| Ok(set_no_new_privs(true).and_then(|()| filter.install()).map(drop)?))
        };
        *self.can_notify.get_or_init(|| self.can_mount() && matches!(probe(), Ok(Ok(_))))
    }

    /// Whether none of the model's commands has left a process behind, if that can be known.
    pub fn is_idle(&self) -> Option<bool> {
        Some(self.processes.get()?.as_ref().ok()?.is_idle())
    }

    /// Kills all that the model's commands have left behind.
    pub fn end_processes(&mut self) {
        self.processes.take();
    }

    pub fn network(&self) -> Option<Arc<dyn PrivateNetwork>> {
        Some(self.network.clone()?)
    }

    /// Mounts an overlay, and returns the source from which a plan can take it.
    pub fn stage_overlay(&self, overlay: &Overlay) -> io::Result<PathBuf> {
        mounts::stage_overlay(
            self.namespaces.as_ref().map_err(|cause| io::Error::other(cause.clone()))?,
            overlay,
        )
    }

    pub fn view(&self, plan: &Plan) -> Result<View> {
        let is_shared = plan.mode == Mode::Work;
        let has_own_processes = is_shared && self.processes().is_ok();
        let scopes = Scopes {
            signals: !has_own_processes,
            sockets: !is_shared && self.landlock >= SCOPES_SOCKETS,
        };
        let writable = plan.writable.iter().map(PathBuf::as_path);
        let Ok(namespaces) = &self.namespaces else {
            // With no /dev of its own and no mounts, Landlock alone has to hide things.
            let devices = ["/dev/null", "/dev/zero", "/dev/full"].map(Path::new);
            let places = writable
                .chain(devices)
                .filter_map(|path| filters::open_path(rustix::fs::CWD, path));
            let hidden: Vec<&Path> =
                plan.with(Treatment::Hidden).chain([Path::new("/dev/pts")]).collect();
            let rules = filters::landlock(places.collect(), &hidden, scopes)?;
            return Ok(View { mode: plan.mode, mounts: None, rules });
        };
        let [mounts, root] = mounts::build(namespaces, &plan.mounts, has_own_processes)?;
        let in_view = |path: &Path| {
            filters::open_path(&root, &Path::new(".").join(path.strip_prefix("/").ok()?))
        };
        let places = writable.chain([Path::new("/dev")]).filter_map(in_view);
        let rules = filters::landlock(places.collect(), &[], scopes)?;
        Ok(View { mode: plan.mode, mounts: Some(mounts), rules })
    }

    /// A command for the caller to start. It stays out of the shared process namespace and domain.
    pub fn command(
        &self,
        view: &Arc<View>,
        program: &OsStr,
        folder: &Path,
        has_network: bool,
    ) -> Result<Command> {
        let scopes_sockets = view.mode != Mode::Work && self.landlock >= SCOPES_SOCKETS;
        let unix = if scopes_sockets { UnixSockets::All } else { UnixSockets::None };
        Ok(self.confinement(view, folder, has_network, unix)?.command(program))
    }

    /// Starts a command, which `configure` gives its arguments, variables and pipes.
    pub fn start(
        &self,
        view: &Arc<View>,
        launch: &Launch<'_>,
        has_network: bool,
        configure: impl FnOnce(&mut Command),
    ) -> Result<Group> {
        let Launch { program, folder, watcher, .. } = *launch;
        let prepare = |mut command: Command| {
            configure(&mut command);
            command
        };
        if view.mode != Mode::Work {
            return Ok(Group::of(
                prepare(self.command(view, program, folder, has_network)?).spawn()?,
            ));
        }
        let unix = if self.landlock >= SCOPES_SOCKETS {
            UnixSockets::All
        } else if !has_network && self.can_notify() {
            UnixSockets::Connected
        } else {
            UnixSockets::None
        };
        let (ours, theirs) = UnixStream::pair()?;
        let mut confinement = self.confinement(view, folder, has_network, unix)?;
        let mut listeners = Listeners::default();
        if unix == UnixSockets::Connected {
            listeners.network = self.network.clone();
        }
        match watcher {
            Some(watcher) if self.can_notify() => listeners.watcher = Some(watcher.clone()),
            Some(watcher) => watcher.before_any_change(),
            None => {}
        }
        if !listeners.is_empty() {
            let (mailbox, outbox) = UnixStream::pair()?;
            confinement.notify = Some((listeners.filter(), outbox));
            listeners.serve(mailbox)?;
        }
        confinement.processes = self.processes().clone().ok();
        confinement.report = Some(theirs);
        let is_sibling = confinement.processes.is_some();
        let started = self.spawner()?.spawn(prepare(confinement.command(program)));
        if !is_sibling {
            return Ok(Group::of(started?));
        }
        let (mut starter, leader) = processes::sibling_of(started, &ours)?;
        Ok(Group::led_by(leader, &mut starter))
    }

    fn spawner(&self) -> Result<&Spawner> {
        let spawner = self.spawner.get_or_init(|| {
            let has_domain = self.landlock >= SCOPES_SOCKETS;
            Spawner::new(if has_domain {
                filters::shared_domain().map_err(io::Error::other)?
            } else {
                None
            })
        });
        spawner.as_ref().map_err(Error::failed)
    }

    fn confinement(
        &self,
        view: &Arc<View>,
        folder: &Path,
        has_network: bool,
        unix: UnixSockets,
    ) -> Result<Confinement> {
        let is_read_only = view.mode.is_read_only();
        let internet = view.mode != Mode::Sealed && (has_network || self.can_mount());
        Ok(Confinement {
            namespaces: self.namespaces.clone().ok(),
            view: view.clone(),
            folder: CString::new(folder.as_os_str().as_encoded_bytes()).map_err(Error::usage)?,
            has_network,
            // Read-only mounts stop what Landlock does not cover, such as a change of mode.
            filter: filters::seccomp(
                Sockets { internet, unix },
                is_read_only && view.mode != Mode::Sealed,
            )?,
            processes: None,
            report: None,
            notify: None,
        })
    }
}

/// All that a child needs to confine itself between fork and exec.
struct Confinement {
    namespaces: Option<Arc<Namespaces>>,
    view: Arc<View>,
    folder: CString,
    has_network: bool,
    filter: seccompiler::BpfProgram,
    processes: Option<Arc<ProcessSpace>>,
    /// Where it says which process goes on in its place.
    report: Option<UnixStream>,
    /// The calls that wait for yoke, and where it sends the descriptor on which they arrive.
    notify: Option<(notify::Filter, UnixStream)>,
}

impl Confinement {
    fn command(self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        // SAFETY: `enter` makes only system calls, on data that was prepared before the fork.
        unsafe { command.pre_exec(move || self.enter()) };
        command
    }

    fn enter(&self) -> io::Result<()> {
        if let (Some(spaces), Some(mounts)) = (&self.namespaces, &self.view.mounts) {
            namespaces::enter([&spaces.user, mounts])?;
            if !self.has_network {
                namespaces::enter([&spaces.network])?;
            }
        }
        rustix::process::chdir(&self.folder)?;
        if let (Some(processes), Some(report)) = (&self.processes, &self.report) {
            namespaces::enter([&processes.namespace])?;
            processes::continue_as_sibling(report)?;
        }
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
