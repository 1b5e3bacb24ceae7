//! The flags for settings, and how they become part of a task.

use crate::cursor::{Cursor, Stage};
use crate::format::{Task, VERSION};
use crate::store::RunStore;
use crate::temporal::Temporal;
use std::path::{Path, PathBuf};
use yoke_agent::{Remote, Result, Settings, Sources, State};
use yoke_sys::read_user_file;
use yoke_text::digest;

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct SettingFlags {
    /// The model, as DRIVER/MODEL
    #[arg(short, long)]
    device: Option<String>,
    /// A settings file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Any setting, as in -c budget.max_steps=10; may be repeated
    #[arg(short = 'c', value_name = "KEY=VALUE")]
    assignments: Vec<String>,
    /// How much runs without a question
    #[arg(long, value_parser = ["suggest", "approve", "limit", "alone"])]
    autonomy: Option<String>,
    /// Model turns for one prompt
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
}

impl SettingFlags {
    pub fn sources(&self) -> Sources {
        let mut sources = Sources::default();
        let named = [
            self.device.as_deref().map(choose_device),
            self.autonomy.as_ref().map(|level| format!("autonomy={level}")),
            self.max_steps.map(|steps| format!("budget.max_steps={steps}")),
        ];
        sources.assignments =
            self.assignments.iter().cloned().chain(named.into_iter().flatten()).collect();
        sources.config = self.config.clone();
        sources
    }
}

pub fn choose_device(device: &str) -> String {
    format!("device={}", serde_json::Value::from(device))
}

#[derive(clap::Args)]
pub struct Takeover {
    /// Seconds of silence after which a worker counts as lost, and another takes over
    #[arg(long = "takeover-after", value_name = "SECONDS", default_value_t = 30,
          value_parser = clap::value_parser!(u64).range(1..=86_400))]
    seconds: u64,
}

/// A task whose fixture, if it has one, is not in the store yet.
#[derive(Clone)]
pub struct Request {
    pub task: Task,
    /// The tools that its settings declare.
    pub tools: Vec<String>,
    script: Option<String>,
}

impl Request {
    /// Checks the settings. A scripted model that they name, from one of `folders`, goes along.
    pub fn new(sources: &Sources, folders: &[&Path]) -> Result<Self> {
        let mut task =
            Task { version: VERSION, assignments: sources.assignments.clone(), ..Task::default() };
        if let Some(file) = &sources.config {
            let text = read_user_file(file)?;
            Settings::check_text(&text, file)?;
            task.overlays.push((text, PathBuf::new()));
        }
        task.overlays.extend(sources.overlays.clone());
        let remote = Remote {
            overlays: task.overlays.clone(),
            assignments: task.assignments.clone(),
            ..Remote::default()
        };
        let device = remote.device()?.unwrap_or_default();
        let named = device.trim_start_matches("/dev/llm/").strip_prefix("fixture/");
        let file = named.filter(|name| *name != "two-cities").and_then(|name| {
            let mut paths = folders.iter().map(|folder| folder.join(name));
            paths.clone().find(|path| path.is_file()).or(paths.next())
        });
        let script = file.as_deref().map(read_user_file).transpose()?;
        if let (Some(file), Some(script)) = (file, &script) {
            State::read(script.as_bytes()).map_err(|error| error.about(file.display()))?;
            task.fixture = Some(digest(script));
            // Its path means nothing on a worker.
            task.assignments.retain(|assignment| !assignment.starts_with("device="));
        }
        Ok(Self { task, tools: remote.tools()?, script })
    }

    /// Stores the task, and starts it unless it is running or over. Says whether it was new.
    pub fn submit(
        &self,
        run: &str,
        (store, temporal): &(RunStore, Temporal),
        takeover: &Takeover,
    ) -> Result<bool> {
        if let Some(script) = &self.script {
            store.add_object(script.clone().into())?;
        }
        let is_new = store.add_task(run, &self.task)?;
        if is_new || !store.header(run)?.state.is_over() {
            let stage = if self.task.trial.is_some() { Stage::Trial } else { Stage::Model };
            temporal.start(Cursor { run: run.into(), stage, takeover: takeover.seconds })?;
        }
        Ok(is_new)
    }
}
