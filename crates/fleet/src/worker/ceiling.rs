//! The worker's own settings, which a task may tighten and never loosen.

use crate::format::Task;
use crate::output::say;
use crate::store::RunStore;
use std::path::Path;
use yoke_agent::transcript::StreamEvent;
use yoke_agent::{Agent, Error, Remote, Result, Settings, Sources, find_project_file, is_trusted};
use yoke_eval::{Attempt, Scratch};
use yoke_sys::{env, read_user_file};

/// Settings that any task may choose. `Ceiling::agent` checks the device, and the other keys give a
/// task no further rights.
const FREE_KEYS: [&str; 4] = ["device", "protocol", "code_mode", "defer_tools"];

pub struct Ceiling {
    pub store: RunStore,
    sources: Sources,
    /// What is the same for every task.
    remote: Remote,
    devices: Vec<String>,
    pub own_device: String,
}

impl Ceiling {
    /// `keys` and `devices` are what tasks may choose freely. A device may end in `*`.
    pub fn new(
        store: RunStore,
        mut sources: Sources,
        keys: &[String],
        devices: &[String],
    ) -> Result<Self> {
        // Each run has its own workspace, where the project file of the worker's folder would not
        // be found. So that file is passed on explicitly.
        let found = find_project_file(&std::env::current_dir()?);
        if let (None, None, Some(file)) = (&sources.config, env("YOKE_CONFIG"), found) {
            if !is_trusted(&file, &read_user_file(&file)?) {
                return Err(Error::usage(format!("{} is not trusted", file.display()))
                    .hint("read it, then run `yoke trust` or name it with --config"));
            }
            sources.config = Some(file);
        }
        let is_ours = |name: &String| name.starts_with("TEMPORAL_") || name.starts_with("AWS_");
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let remote = Remote {
            free_keys: FREE_KEYS.map(String::from).into_iter().chain(keys.to_vec()).collect(),
            hidden: Vec::from_iter(store.folder.clone()),
            key_variables: names.filter(is_ours).collect(),
            ..Remote::default()
        };
        let mut devices = devices.to_vec();
        if keys.iter().any(|key| key == "*" || key == "device") {
            devices.push("*".into());
        }
        let mut ceiling = Self { store, sources, remote, devices, own_device: String::new() };
        let empty = Scratch::new()?;
        let (own, _) = ceiling.settings(&Task::default(), empty.root(), empty.root())?;
        own.warnings().iter().for_each(|warning| say(format_args!("warning: {warning}")));
        ceiling.own_device = own.catalog().resolve(&own.device).into();
        Agent::new(own).map(|_| ceiling)
    }

    /// The settings of a task whose suite is in `support`, and the keys that it was refused.
    pub fn settings(
        &self,
        task: &Task,
        workspace: &Path,
        support: &Path,
    ) -> Result<(Settings, Vec<String>)> {
        let mut sources = self.sources.clone();
        let mut remote = self.remote.clone();
        sources.workspace = Some(workspace.into());
        remote.overlays = task
            .overlays
            .iter()
            .map(|(text, folder)| (text.clone(), support.join(folder)))
            .collect();
        remote.assignments = task.assignments.clone();
        let (settings, refused) = Settings::load_remote(&sources, &remote)?;
        if settings.builtin_tools.iter().any(|name| name == "delegate") {
            return Err(Error::usage(
                "a worker cannot run `delegate`, since no other could take a subagent over",
            )
            .hint("take it out of `builtin_tools`, and submit the parts as tasks"));
        }
        Ok((settings, refused))
    }

    /// Fails if the task names a device that this worker does not offer.
    pub fn agent(
        &self,
        settings: Settings,
        attempt: Option<&Attempt<'_>>,
        support: &Path,
    ) -> Result<Agent> {
        let catalog = settings.catalog();
        let helpers = attempt.into_iter().flat_map(Attempt::helper_devices);
        for device in helpers.chain([settings.device.clone()]) {
            let name = catalog.resolve(&device);
            let is_named = |pattern: &String| {
                let fits = |name: &str| {
                    pattern
                        .strip_suffix('*')
                        .map_or(pattern == name, |start| name.starts_with(start))
                };
                !name.contains("..") && (fits(name) || fits(&device))
            };
            let script =
                name.strip_prefix("fixture/").and_then(|path| Path::new(path).canonicalize().ok());
            let came_along = script.is_some_and(|script| script.starts_with(support));
            if name != self.own_device
                && name != "fixture/two-cities"
                && !came_along
                && !self.devices.iter().any(is_named)
            {
                return Err(Error::usage(format!("the worker does not offer the device {device}"))
                    .hint(format!(
                        "use its own, {}, or start it with --allow-device",
                        self.own_device
                    )));
            }
        }
        let agent = Agent::new(settings)?.with_telemetry().with_listener(|event| {
            if let StreamEvent::Retry { message } | StreamEvent::Notice { message } = event {
                say(message);
            }
        });
        #[cfg(feature = "local")]
        let agent = agent.with_local_models(super::local::open);
        Ok(agent)
    }
}
