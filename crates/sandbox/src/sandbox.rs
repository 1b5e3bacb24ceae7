//! The sandbox of one workspace.

use crate::caches::Caches;
use crate::environment::Environment;
use crate::git::{Repository, Undone};
use crate::launch::{self, Variables};
use crate::network::Listeners;
use crate::plan::Mode;
use crate::platform::{Platform, View};
use crate::private_tmp::{Located, MACHINE_TMP, PrivateTmp};
use crate::session::SandboxSession;
use crate::survey;
use crate::{
    Access, Block, Boundary, Findings, HostRequests, Launch, Level, Report, Trace, repositories,
};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use yoke_sys::process::Group;
use yoke_sys::{lock, paths};
use yoke_transcript::{Error, Result};

/// Runs commands within a [`Boundary`]. Nothing is set up until the first one starts. Dropping it
/// ends all that they have left running.
pub struct Sandbox {
    boundary: Boundary,
    session: Mutex<SandboxSession>,
    platform: OnceLock<Result<Platform>>,
    newest_landlock: i64,
}

/// A command's view and variables.
struct Prepared {
    view: Arc<View>,
    variables: Vec<(OsString, OsString)>,
    has_network: bool,
}

impl Sandbox {
    /// A sandbox that enforces this boundary.
    pub fn new(boundary: Boundary) -> Self {
        Self {
            boundary,
            session: Mutex::default(),
            platform: OnceLock::new(),
            newest_landlock: i64::MAX,
        }
    }

    /// Behaves as on a kernel whose Landlock is no newer than this version, to test those paths.
    #[doc(hidden)]
    pub fn limit_landlock(&mut self, version: i64) {
        self.newest_landlock = version;
    }

    /// Which paths are open.
    pub fn boundary(&self) -> &Boundary {
        &self.boundary
    }

    /// The same, to close more paths to later commands.
    pub fn boundary_mut(&mut self) -> &mut Boundary {
        &mut self.boundary
    }

    fn platform(&self) -> Result<&Platform> {
        self.platform
            .get_or_init(|| Platform::new(self.newest_landlock))
            .as_ref()
            .map_err(Error::clone)
    }

    /// How much of the sandbox this machine enforces.
    pub fn level(&self) -> Level {
        if !self.boundary.settings().enabled {
            return Level::None;
        }
        self.platform().map_or(Level::None, Platform::level)
    }

    /// Whether commands have their own `/tmp`, loopback and proxy, and shadows of repositories.
    pub fn has_namespaces(&self) -> bool {
        self.boundary.settings().enabled && self.platform().is_ok_and(Platform::can_mount)
    }

    /// Sets all of the sandbox up, and says what it enforces and what lapses.
    pub fn report(&self, conversation: &str) -> Report {
        let nothing =
            |why: String| Report { level: Level::None, mechanisms: Vec::new(), lapses: vec![why] };
        if !self.boundary.settings().enabled {
            return nothing("all of them: `sandbox.enabled` is false".into());
        }
        let mut session = lock(&self.session);
        let prepared = self.platform().and_then(|platform| {
            session.prepare(Mode::Work, conversation, &self.boundary, platform).map(|_| platform)
        });
        let mut report = match prepared {
            Ok(platform) => platform.report(),
            Err(error) => return nothing(format!("commands cannot run: {}", error.message())),
        };
        let read_only = session.repositories.contents.read_only.iter();
        report.lapses.extend(read_only.map(|why| format!("git is read-only in {why}")));
        let failures = session.caches.iter().flat_map(|caches| &caches.failures);
        report.lapses.extend(failures.map(|cache| {
            format!("commands download again what is in {cache}, which cannot be overlaid")
        }));
        report
    }

    /// The names of the user's variables that commands in the sandbox do not get.
    pub fn withheld_variables(&self, key_variables: &[String]) -> Vec<String> {
        self.environment(key_variables, self.boundary.settings().enabled).withheld
    }

    fn environment(&self, key_variables: &[String], is_confined: bool) -> Environment {
        Environment::divide(
            std::env::vars_os(),
            &self.boundary.settings().env,
            key_variables,
            is_confined,
        )
    }

    fn unconfined(&self, launch: &Launch<'_>) -> Option<Command> {
        if self.boundary.settings().enabled && launch.access != Access::Outside {
            return None;
        }
        let mut command = Command::new(launch.program);
        command
            .current_dir(launch.folder)
            .env_clear()
            .envs(self.environment(launch.key_variables, false).passed);
        Some(command)
    }

    fn prepare(
        &self,
        session: &mut SandboxSession,
        launch: &Launch<'_>,
        mode: Mode,
    ) -> Result<Prepared> {
        let cannot =
            |error: Error| error.about("cannot set up the sandbox").hint("run `yoke doctor`");
        let platform = self.platform().map_err(cannot)?;
        let (view, tmpdir) =
            session.prepare(mode, launch.conversation, &self.boundary, platform).map_err(cannot)?;
        let is_granted = self.boundary.settings().network || launch.access == Access::Network;
        let has_network = is_granted && !matches!(mode, Mode::Look | Mode::Sealed);
        let mut variables = self.environment(launch.key_variables, true).passed;
        variables.push(("TMPDIR".into(), tmpdir.into()));
        let of_caches = session.caches.iter().flat_map(|caches| &caches.variables);
        variables.extend(of_caches.map(|(name, value)| (name.into(), value.clone())));
        if !mode.is_read_only() {
            if !has_network && platform.can_mount() {
                session.listen(&self.boundary, platform).map_err(cannot)?;
                variables.retain(|(name, _)| !name.eq_ignore_ascii_case("all_proxy"));
                variables.extend(
                    Listeners::variables()
                        .into_iter()
                        .map(|(name, value)| (name.into(), value.into())),
                );
            }
            session.unsettle(&self.boundary);
        }
        Ok(Prepared { view, variables, has_network })
    }

    /// A command for a program of the user's, which the caller starts. In the sandbox, repositories are
    /// read-only to it and `/tmp` is the machine's. Call [`settle`](Self::settle) when it has ended.
    pub fn command(&self, launch: &Launch<'_>) -> Result<Command> {
        if let Some(command) = self.unconfined(launch) {
            return Ok(command);
        }
        let mode =
            if launch.access == Access::ReadOnly { Mode::ReadOnlyProgram } else { Mode::Program };
        let Prepared { view, variables, has_network } =
            self.prepare(&mut lock(&self.session), launch, mode)?;
        let mut command =
            self.platform()?.command(&view, launch.program, launch.folder, has_network)?;
        command.current_dir(launch.folder).env_clear().envs(variables);
        Ok(command)
    }

    /// Starts a command of the model's, with these variables added. It has no input, and both of its
    /// streams come on one pipe. Pass the trace to [`observe`](Self::observe) when it has ended, or to
    /// learn of a job's progress.
    pub fn start(
        &self,
        launch: &Launch<'_>,
        arguments: &[&OsStr],
        added: &[(&str, &OsStr)],
    ) -> Result<(Group, Trace)> {
        let mut trace = Trace {
            hosts: Arc::default(),
            can_change: false,
            notes: Vec::new(),
            unroutable_before: 0,
        };
        if let Some(mut command) = self.unconfined(launch) {
            trace.notes = self.settle().notes;
            if let Some(watcher) = launch.watcher {
                watcher.before_any_change();
            }
            command.args(arguments).envs(added.iter().copied());
            return Ok((launch::start(command, launch.is_job)?, trace));
        }
        let mode = match launch.access {
            Access::ReadOnly if launch.is_sealed => Mode::Sealed,
            Access::ReadOnly => Mode::Look,
            _ => Mode::Work,
        };
        let mut launch = *launch;
        if let Some(watcher) = launch.watcher.take_if(|_| !self.boundary.settings().follow_changes)
        {
            watcher.before_any_change();
        }
        let launch = &launch;
        let mut session = lock(&self.session);
        let Prepared { view, variables, has_network } = self.prepare(&mut session, launch, mode)?;
        trace.notes = std::mem::take(&mut session.notes);
        let added = added.iter().map(|&(name, value)| (name.into(), value.into()));
        let variables: Variables = variables.into_iter().chain(added).collect();
        let start = || self.platform()?.start(&view, launch, has_network, arguments, &variables);
        if mode != Mode::Work {
            drop(session);
            return Ok((start()?, trace));
        }
        trace.can_change = true;
        session.running.push(trace.hosts.clone());
        session.views.opens.take();
        let Some(Listeners { gateway, .. }) = &session.listeners else {
            return Ok((start()?, trace));
        };
        gateway.evidence.take_missed_services();
        trace.unroutable_before = gateway.evidence.unroutable();
        let group = gateway.register(&trace.hosts, || {
            start().map(|group| (group.id().as_raw_nonzero().get(), group))
        })?;
        Ok((group, trace))
    }

    /// Publishes what a command has done to git, and says what the sandbox has kept from it so far.
    pub fn observe(&self, trace: &mut Trace) -> Findings {
        let mut findings =
            Findings { notes: std::mem::take(&mut trace.notes), ..Findings::default() };
        if !trace.can_change {
            return findings;
        }
        let mut session = lock(&self.session);
        self.settle_into(&mut session, &trace.hosts, &mut findings);
        findings.opened_secrets = session.views.opens.take();
        if let Some(Listeners { gateway, .. }) = &session.listeners {
            findings.missed_services = gateway.evidence.take_missed_services();
            let unroutable = gateway.evidence.unroutable();
            findings.had_no_route =
                unroutable > std::mem::replace(&mut trace.unroutable_before, unroutable);
        }
        findings
    }

    /// The same for what no trace follows: the user's programs, jobs and daemons.
    pub fn settle(&self) -> Findings {
        let mut session = lock(&self.session);
        let unclaimed =
            session.listeners.as_ref().map(|listeners| listeners.gateway.unclaimed.clone());
        let mut findings = Findings::default();
        self.settle_into(&mut session, &unclaimed.unwrap_or_default(), &mut findings);
        findings
    }

    fn settle_into(
        &self,
        session: &mut SandboxSession,
        hosts: &HostRequests,
        findings: &mut Findings,
    ) {
        if let Some(Ok(platform)) = self.platform.get() {
            session.settle(&self.boundary, platform);
        }
        for note in session.notes.drain(..).chain(hosts.take_faults()) {
            if !findings.notes.contains(&note) {
                findings.notes.push(note);
            }
        }
        findings.refused_hosts = hosts.take_refused();
    }

    /// Whether the latest command that can change things could write at a resolved path of its own.
    pub fn could_write(&self, path: &Path) -> bool {
        let session = lock(&self.session);
        path.starts_with("/dev")
            || session.views.work_plan().is_none_or(|plan| plan.is_writable(path))
    }

    /// The repositories that commands cannot change although the settings allow it, each with the cause.
    pub fn read_only_repositories(&self) -> Vec<String> {
        lock(&self.session).repositories.contents.read_only.clone()
    }

    /// The store that pnpm must be told to use. npm warns of that setting, so it is not always given.
    pub fn pnpm_store(&self) -> Option<PathBuf> {
        if !self.boundary.settings().enabled {
            return None;
        }
        let platform = self.platform().ok()?;
        Some(lock(&self.session).caches(&self.boundary, platform).pnpm_store.clone())
    }

    /// Where a path leads for a command of the model's, and so for the file tools.
    pub fn locate(&self, path: &Path, conversation: &str) -> Located {
        let private = OnceLock::new();
        let real = |path: &Path| {
            let is_temporary = path.starts_with("/tmp") || path.starts_with(MACHINE_TMP);
            if !is_temporary || self.boundary.is_in_work_folder(path) {
                return path.to_path_buf();
            }
            let private = private.get_or_init(|| PrivateTmp::of(&self.boundary, conversation));
            let moved = private.as_ref().map(|private| private.real(path));
            moved
                .filter(|moved| moved == path || self.has_namespaces())
                .unwrap_or_else(|| path.into())
        };
        // The workspace's root is a resolved path, so none of its ancestors can be a link.
        let read_link = |link: &Path| {
            if self.boundary.root().starts_with(link) { None } else { real(link).read_link().ok() }
        };
        let (inside, _) = paths::follow(&self.boundary.absolute(path), read_link);
        let real = real(&inside);
        Located {
            is_scratch: real.starts_with(self.boundary.temp_folder(conversation)),
            inside,
            real,
        }
    }

    /// Where a file is that a command has downloaded to one of the user's caches.
    pub fn downloaded_file(&self, path: &Path) -> Option<PathBuf> {
        if !self.boundary.settings().enabled || !Caches::were_used(&self.boundary) {
            return None;
        }
        let platform = self.platform().ok()?;
        lock(&self.session).caches(&self.boundary, platform).added_file(path)
    }

    /// Why the user's git could come to run code if these resolved paths were written.
    pub fn git_block(&self, files: &[&Path]) -> Option<Block> {
        if !self.boundary.settings().enabled {
            return None;
        }
        let will_exist = |path: PathBuf| {
            paths::exists(&path) || files.iter().any(|file| file.starts_with(&path))
        };
        let mut session = lock(&self.session);
        for file in files {
            for folder in file.ancestors().skip(1) {
                let is_git_folder = survey::is_git_folder(|name| will_exist(folder.join(name)));
                let repository = Repository::open(&folder.join(".git"), |_| true);
                let guards = repository
                    .map(|repository| session.repositories.guards_of(&repository, &self.boundary));
                let is_guarded =
                    guards.into_iter().flatten().flatten().any(|guard| file.starts_with(guard));
                if is_guarded
                    || (is_git_folder
                        && !(self.boundary.is_opened(file, folder, true)
                            && folder != self.boundary.root()))
                {
                    let why = format!(
                        "the user's git would run or obey {}, so the sandbox blocks changes to it",
                        file.display()
                    );
                    return Some(Block::Protected(why));
                }
            }
        }
        None
    }

    /// Notes that the model has written a resolved path. An `.env` file of its own is no secret.
    pub fn note_written(&self, file: &Path) {
        let was_hidden = lock(&self.session)
            .repositories
            .contents
            .secret_env_files
            .iter()
            .any(|secret| secret == file);
        if !was_hidden && self.boundary.is_in_work_folder(file) {
            self.boundary.env_files.claim(file, &self.boundary);
        }
    }

    /// Marks the present state of the repositories, for [`undo_git`](Self::undo_git).
    pub fn git_position(&self) -> u64 {
        repositories::journal(&self.boundary).position()
    }

    /// Names the author of what is published to git from now on, for [`undo_git`](Self::undo_git).
    pub fn set_author(&self, author: &str) {
        author.clone_into(&mut lock(&self.boundary.author));
    }

    /// Publishes what a job or a killed yoke has left, which would otherwise arrive after an undo.
    pub fn publish_git(&self, conversation: &str) -> Result<()> {
        if self.boundary.sandbox_folder().join("git").exists() && self.has_namespaces() {
            let platform = self.platform()?;
            lock(&self.session).prepare(Mode::Work, conversation, &self.boundary, platform)?;
        }
        Ok(())
    }

    /// Whether one of `authors` has changed a repository since `position`.
    pub fn has_git_changes(&self, position: u64, authors: &[&str]) -> bool {
        repositories::journal(&self.boundary).has_changes(position, authors)
    }

    /// Takes back what commands have done to HEAD, refs, the index and the stash since `position`:
    /// those of `authors`, or with none named, everyone's. Call [`publish_git`](Self::publish_git) first.
    pub fn undo_git(&self, position: u64, authors: &[&str]) -> Result<Undone> {
        let journal = repositories::journal(&self.boundary);
        if journal.position() <= position {
            return Ok(Undone::default());
        }
        let session = lock(&self.session);
        let undone = journal.undo(position, authors, &self.boundary.git()?)?;
        for shadow in
            session.repositories.contents.shadows.iter().filter(|shadow| shadow.is_ahead())
        {
            shadow.locked(|state| shadow.reset(state))?;
        }
        Ok(undone)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let Some(Ok(platform)) = self.platform.get_mut() {
            platform.end_processes();
            let mut session = lock(&self.session);
            session.running.clear();
            session.settle(&self.boundary, platform);
        }
    }
}
