//! The sandbox on Linux: namespaces, then no capabilities, Landlock and seccomp.

mod broker;
mod changes;
mod confinement;
mod filters;
mod helper;
mod mounts;
mod namespaces;
mod network;
mod notify;
mod opens;
mod processes;
mod spawn;

pub use confinement::View;
pub use opens::Opens;

use crate::launch::Variables;
use crate::network::PrivateNetwork;
use crate::overlay::Overlay;
use crate::plan::{Mode, Plan, Treatment};
use crate::{Launch, Level, Report};
use confinement::Confinement;
use filters::{SCOPES_SOCKETS, Scopes, Sockets, UnixSockets};
use namespaces::Namespaces;
use network::Network;
use notify::Listeners;
use processes::{ProcessSpace, Spawner};
use rustix::thread::set_no_new_privs;
use spawn::Executable;
use std::ffi::{CString, OsStr};
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use yoke_sys::Lifeline;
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
        Ok(self.lone_confinement(view, folder, has_network)?.command(program))
    }

    pub fn start(
        &self,
        view: &Arc<View>,
        launch: &Launch<'_>,
        has_network: bool,
        arguments: &[&OsStr],
        variables: &Variables,
    ) -> Result<Group> {
        let executable = Executable::new(launch.program, arguments, variables)?;
        let is_shared = view.mode == Mode::Work;
        let mut confinement = if is_shared {
            self.shared_confinement(view, launch, has_network)?
        } else {
            self.lone_confinement(view, launch.folder, has_network)?
        };
        confinement.is_job = launch.is_job;
        // The process namespace ends with yoke, and so does all that is in it.
        let (lifeline, watch) = confinement.processes.is_none().then(Lifeline::for_child).unzip();
        confinement.watch = watch;
        let start = move || spawn::spawn(&executable, &confinement);
        let (leader, output) = if is_shared { self.spawner()?.run(start)? } else { start()? };
        let group = Group::led_by(leader, output);
        Ok(match lifeline {
            Some(lifeline) => group.tied_to(lifeline),
            None => group,
        })
    }

    fn lone_confinement(
        &self,
        view: &Arc<View>,
        folder: &Path,
        has_network: bool,
    ) -> Result<Confinement> {
        let scopes_sockets = view.mode != Mode::Work && self.landlock >= SCOPES_SOCKETS;
        let unix = if scopes_sockets { UnixSockets::All } else { UnixSockets::None };
        self.confinement(view, folder, has_network, unix)
    }

    /// For a command in the process namespace and domain that the model's commands share.
    fn shared_confinement(
        &self,
        view: &Arc<View>,
        launch: &Launch<'_>,
        has_network: bool,
    ) -> Result<Confinement> {
        let Launch { folder, watcher, .. } = *launch;
        let unix = if self.landlock >= SCOPES_SOCKETS {
            UnixSockets::All
        } else if !has_network && self.can_notify() {
            UnixSockets::Connected
        } else {
            UnixSockets::None
        };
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
        Ok(confinement)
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
            notify: None,
            has_landlock: self.landlock > 0,
            is_job: false,
            watch: None,
        })
    }
}
