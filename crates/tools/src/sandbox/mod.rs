//! The operating system's walls around a command. `docs/safety.md` says what they stop.

#[cfg(target_os = "linux")]
mod filters;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod namespaces;
mod plan;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;
pub(crate) mod secrets;

#[cfg(target_os = "linux")]
use linux::Walls;
#[cfg(not(target_os = "linux"))]
use seatbelt::Walls;

use crate::Workspace;
use plan::Plan;
use serde::Deserialize;
use std::ffi::OsStr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use yoke_transcript::support::{env, home};
use yoke_transcript::{Error, Result};

/// The table `[sandbox]`. Each list widens the sandbox.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SandboxSettings {
    /// Without the sandbox, every change counts as irreversible.
    pub enabled: bool,
    /// Commands may use the network without asking.
    pub network: bool,
    /// More folders and files that may be changed.
    pub writable: Vec<PathBuf>,
    /// Secrets that may be read.
    pub readable: Vec<PathBuf>,
    /// More variables to pass on; a name that ends in `*` is a prefix.
    pub env: Vec<String>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            network: false,
            writable: Vec::new(),
            readable: Vec::new(),
            env: Vec::new(),
        }
    }
}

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

/// How much of the sandbox this machine enforces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Every promise holds.
    Full,
    /// Some promises lapse; see [`Report::lapses`].
    Partial,
    /// Commands run unconfined.
    None,
}

/// What this machine enforces.
#[derive(Debug, Clone)]
pub struct Report {
    /// The sum of it.
    pub level: Level,
    /// The mechanisms in use.
    pub mechanisms: Vec<String>,
    /// The promises that do not hold here, each with its cause.
    pub lapses: Vec<String>,
}

/// The walls, built on first use and again only if a protected file was replaced.
#[derive(Default)]
pub(crate) struct Sandbox(Mutex<Option<Arc<(Plan, Walls)>>>);

impl Workspace {
    fn walls(&self) -> Result<Arc<(Plan, Walls)>> {
        let mut built = self.sandbox.0.lock().unwrap_or_else(PoisonError::into_inner);
        let covers = |plan: &Plan| {
            plan.is_current() && plan.paths.iter().any(|(path, _)| *path == self.temp_folder())
        };
        if let Some(walls) = built.as_ref().filter(|walls| covers(&walls.0)) {
            return Ok(walls.clone());
        }
        self.make_private_folders()?;
        let plan = Plan::of(self);
        let walls = Walls::build(&plan, &self.temp_folder())
            .map_err(|error| error.about("cannot set up the sandbox").hint("run `yoke doctor`"))?;
        Ok(built.insert(Arc::new((plan, walls))).clone())
    }

    fn make_private_folders(&self) -> Result<()> {
        let (temp, packages) = (self.temp_folder(), self.package_cache());
        let is_new = !packages.exists();
        crate::workspace::sweep(temp.parent().unwrap_or(&temp));
        // yoke's state must exist to be hidden, or a key made later would be in view.
        for folder in [&temp, &packages, &yoke_transcript::support::Folder::State.path()] {
            std::fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)
                .map_err(|cause| Error::file("make", folder, cause))?;
        }
        if is_new && std::fs::create_dir(packages.join("cargo")).is_ok() {
            let settings = env("CARGO_HOME")
                .map_or_else(|| home().join(".cargo"), PathBuf::from)
                .join("config.toml");
            let _ = std::os::unix::fs::symlink(settings, packages.join("cargo/config.toml"));
        }
        Ok(())
    }

    /// What this machine enforces for this workspace.
    #[doc(hidden)]
    pub fn sandbox_report(&self) -> Report {
        let nothing =
            |why: String| Report { level: Level::None, mechanisms: Vec::new(), lapses: vec![why] };
        if !self.settings.enabled {
            return nothing("all of them: `sandbox.enabled` is false".into());
        }
        self.walls().map_or_else(
            |error| nothing(format!("commands cannot run: {}", error.message())),
            |walls| walls.1.report.clone(),
        )
    }

    pub(crate) fn sandbox_level(&self) -> Level {
        self.sandbox_report().level
    }

    /// A command that will run in `folder` with the given access, and with no provider key.
    #[doc(hidden)]
    pub fn command(
        &self,
        program: impl AsRef<OsStr>,
        folder: &Path,
        access: Access,
    ) -> Result<Command> {
        let is_confined = self.settings.enabled && access != Access::Outside;
        let has_network = self.settings.network || access == Access::Network;
        let mut command = match is_confined {
            true => self.walls()?.1.command(
                program.as_ref(),
                folder,
                access == Access::ReadOnly,
                has_network,
            )?,
            false => Command::new(program),
        };
        let is_kept = |name: &str, value: &OsStr| {
            let is_key = self.key_variables.iter().any(|key| key == name);
            let is_ordinary = !is_confined || secrets::is_ordinary_variable(name, value);
            self.settings.env.iter().any(|pattern| secrets::matches(pattern, name))
                || (is_ordinary && !is_key)
        };
        command.current_dir(folder).env_clear().envs(
            std::env::vars_os().filter(|(name, value)| is_kept(&name.to_string_lossy(), value)),
        );
        if is_confined {
            let cache = self.package_cache();
            let caches = [
                ("XDG_CACHE_HOME", ""),
                ("npm_config_cache", "npm"),
                ("PIP_CACHE_DIR", "pip"),
                ("UV_CACHE_DIR", "uv"),
                ("GOMODCACHE", "go"),
            ];
            command
                .env("TMPDIR", self.temp_folder())
                .envs(caches.map(|(name, folder)| (name, cache.join(folder))));
            // Cargo reads the user's own crates, until it has to download some.
            if has_network || cache.join("cargo/registry").exists() {
                command.env("CARGO_HOME", cache.join("cargo"));
            }
        }
        Ok(command)
    }

    /// What the sandbox probably blocked, judging by a command's output, and what to do about it.
    pub(crate) fn blocked_note(
        &self,
        output: &str,
        failed: bool,
        access: Access,
    ) -> Option<String> {
        let output = output.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| output.contains(phrase));
        let offline = [
            "network is unreachable",
            "resolve host",
            "name resolution",
            "name or service not known",
            "eai_again",
            "enetunreach",
            "enotfound",
            "connection refused",
            "econnrefused",
            "failed to connect",
            "couldn't connect",
            "address family not supported",
        ];
        let (what, remedy) = if access == Access::Outside || !self.settings.enabled {
            return None;
        } else if failed && access != Access::Network && !self.settings.network && says(&offline) {
            ("the network is blocked", "network")
        } else if says(&[": read-only file system", "] read-only file system"])
            || (failed && says(&["device or resource busy"]))
        {
            (
                "writes are blocked outside the workspace and $TMPDIR, and to .git and yoke's own files",
                "outside",
            )
        } else if failed && says(&["permission denied", "operation not permitted"]) {
            ("secrets, Unix sockets and writes outside the workspace are blocked", "outside")
        } else {
            return None;
        };
        Some(format!(
            "sandbox: {what}. If the task needs it, call again with \"access\": \"{remedy}\", which asks the user"
        ))
    }
}
