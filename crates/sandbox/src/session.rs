//! The sandbox once it is in use: what is done before a command starts, and after it.

use crate::caches::Caches;
use crate::git::Shadow;
use crate::network::Listeners;
use crate::plan::{Inputs, Mode};
use crate::platform::{Platform, View};
use crate::repositories::{Contents, Repositories};
use crate::survey::Depth;
use crate::views::Views;
use crate::{Boundary, HostRequests};
use std::cell::RefCell;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use yoke_sys::paths;
use yoke_transcript::{Error, Result};

#[derive(Default)]
pub struct SandboxSession {
    pub repositories: Repositories,
    pub views: Views,
    pub caches: Option<Caches>,
    pub listeners: Option<Listeners>,
    /// The conversation of the latest command.
    pub conversation: String,
    /// The commands that can change things and may still be running.
    pub running: Vec<Arc<HostRequests>>,
    /// Some process may have changed a repository since the last sweep.
    pub is_unsettled: bool,
    /// For the next result.
    pub notes: Vec<String>,
    has_folders: bool,
}

fn inputs<'a>(
    (mode, has_shadows): (Mode, bool),
    (boundary, platform): (&'a Boundary, &Platform),
    conversation: &'a str,
    contents: &'a Contents,
    caches: Option<&'a Caches>,
) -> Inputs<'a> {
    Inputs {
        mode,
        boundary,
        contents,
        conversation,
        cache_mounts: caches.map(|caches| caches.mounts.as_slice()),
        can_mount: platform.can_mount(),
        has_shadows,
    }
}

impl SandboxSession {
    /// Brings everything up to date for a command, and returns its view and its `TMPDIR`.
    pub fn prepare(
        &mut self,
        mode: Mode,
        conversation: &str,
        boundary: &Boundary,
        platform: &Platform,
    ) -> Result<(Arc<View>, PathBuf)> {
        self.make_folders(boundary, conversation)?;
        self.settle(boundary, platform);
        conversation.clone_into(&mut self.conversation);
        if !mode.is_read_only() || Caches::were_used(boundary) {
            self.caches(boundary, platform);
        }
        let is_ahead = |contents: &Contents| contents.shadows.iter().any(Shadow::is_ahead);
        let place = (boundary, platform);
        // Most commands are read-only. While the view that was built for them is current, they
        // reuse it and skip the survey of the workspace.
        if mode.is_read_only()
            && !is_ahead(&self.repositories.contents)
            && self.repositories.is_survey_current()
        {
            let inputs = inputs(
                (mode, false),
                place,
                conversation,
                &self.repositories.contents,
                self.caches.as_ref(),
            );
            if let Some(built) = self.views.current(&inputs) {
                return Ok((built.view.clone(), built.plan.tmpdir.clone()));
            }
        }
        let depth = if mode.is_read_only() && !self.is_unsettled {
            Depth::Sources
        } else {
            Depth::Everything
        };
        self.repositories.inspect(boundary, depth, conversation, platform.can_mount());
        let has_shadows = match mode {
            Mode::Work => true,
            Mode::Look | Mode::Sealed => is_ahead(&self.repositories.contents),
            Mode::Program | Mode::ReadOnlyProgram => false,
        };
        if has_shadows {
            self.synchronize(boundary, platform);
        }
        let inputs = inputs(
            (mode, has_shadows),
            place,
            conversation,
            &self.repositories.contents,
            self.caches.as_ref(),
        );
        self.views.get(&inputs, platform)
    }

    pub fn caches(&mut self, boundary: &Boundary, platform: &Platform) -> &Caches {
        self.caches.get_or_insert_with(|| Caches::mount(boundary, platform))
    }

    /// Starts the gateway unless it runs already, or commands have no network of their own.
    pub fn listen(&mut self, boundary: &Boundary, platform: &Platform) -> Result<()> {
        if let (None, Some(network)) = (&self.listeners, platform.network()) {
            let settings = boundary.settings();
            let listeners = Listeners::start(network, &settings.hosts, &settings.ports)
                .map_err(|cause| Error::failed(format!("its proxy cannot start: {cause}")))?;
            self.notes.extend(listeners.faults.iter().cloned());
            self.listeners = Some(listeners);
        }
        Ok(())
    }

    /// Notes that a process is about to start that can change things.
    pub fn unsettle(&mut self, boundary: &Boundary) {
        self.is_unsettled = true;
        self.repositories.set_at_work(boundary, true);
    }

    /// Disarms and publishes what commands have done to repositories since this was last called.
    pub fn settle(&mut self, boundary: &Boundary, platform: &Platform) {
        if !self.is_unsettled {
            return;
        }
        // Check for running processes before the sweep. In the other order, one could change a
        // repository after the sweep and end before the check, and the change would be missed.
        self.running.retain(|requests| !requests.is_closed());
        self.is_unsettled = !self.running.is_empty() || platform.is_idle() == Some(false);
        self.repositories.set_at_work(boundary, self.is_unsettled);
        self.repositories.sweep(boundary, &self.conversation, &mut self.notes);
        self.synchronize(boundary, platform);
    }

    pub fn synchronize(&mut self, boundary: &Boundary, platform: &Platform) {
        if self.repositories.contents.shadows.is_empty() {
            return;
        }
        let contents = self.repositories.contents.clone();
        let inputs =
            inputs((Mode::Look, true), (boundary, platform), &self.conversation, &contents, None);
        let views = RefCell::new(&mut self.views);
        let confine = |program: &Path| {
            let (view, _) = views.borrow_mut().get(&inputs, platform)?;
            let mut command =
                platform.command(&view, program.as_os_str(), boundary.root(), false)?;
            command.env_clear();
            Ok(command)
        };
        self.repositories.synchronize(boundary, &self.conversation, &confine, &mut self.notes);
    }

    fn make_folders(&mut self, boundary: &Boundary, conversation: &str) -> Result<()> {
        let temp = boundary.temp_folder(conversation);
        if self.has_folders && temp.is_dir() {
            return Ok(());
        }
        // Only a folder that exists can be hidden by a mount. yoke's state folder is made now, or
        // commands could read a key that is written there later.
        let own = boundary.sandbox_folder();
        for folder in [&temp, &own, &boundary.package_cache(), &boundary.state] {
            let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
            made.map_err(|cause| Error::file("make", folder, cause))?;
        }
        for folder in [&temp, &own] {
            let _ = std::fs::File::open(folder)
                .and_then(|folder| folder.set_modified(std::time::SystemTime::now()));
            paths::prune(folder.parent().unwrap_or(folder));
        }
        self.has_folders = true;
        Ok(())
    }
}
