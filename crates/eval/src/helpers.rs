//! The models that help with a trial: the judge and the simulated user.

use std::path::PathBuf;
use yoke_agent::model::{Protocol, Request};
use yoke_agent::transcript::Interrupt;
use yoke_agent::{Agent, Result};

/// Asks the judge and the simulated user, and counts what they use apart from the agent's usage.
pub struct Helpers<'a> {
    task_folders: &'a [PathBuf],
    pub interrupt: Interrupt,
    pub tokens: u64,
    pub cost: f64,
}

impl<'a> Helpers<'a> {
    pub fn new(task_folders: &'a [PathBuf], interrupt: Interrupt) -> Self {
        Self { task_folders, interrupt, tokens: 0, cost: 0.0 }
    }

    /// Returns one reply of `device`, or of the agent's own device if none is named.
    pub fn ask(
        &mut self,
        agent: &Agent,
        device: Option<&str>,
        mut request: Request,
    ) -> Result<String> {
        let device = match device {
            Some(device) => resolve_device(self.task_folders, device),
            None => agent.settings().device.clone(),
        };
        let mut model = agent.open_model(&device)?;
        model.protocol = Protocol::Native;
        request.interrupt = self.interrupt.clone();
        // A helper that fails says nothing about the agent, so the trial counts as an outage.
        let reply = model.ask(&request).map_err(|error| error.about(&device).into_outage())?;
        let meta = reply.meta.as_deref().cloned().unwrap_or_default();
        self.tokens += meta.usage.map_or(0, |usage| usage.input_tokens + usage.output_tokens);
        self.cost += meta.cost.unwrap_or(0.0);
        Ok(reply.text())
    }
}

/// Looks for the file of a `fixture/` or `program/` device in the task's folder and in its suite's,
/// so that a suite runs from any working directory. Other devices are returned as they are.
pub fn resolve_device(task_folders: &[PathBuf], device: &str) -> String {
    let Some((driver @ ("fixture" | "program"), path)) = device.split_once('/') else {
        return device.into();
    };
    let found = task_folders.iter().map(|folder| folder.join(path)).find(|file| file.is_file());
    found.map_or_else(|| device.into(), |file| format!("{driver}/{}", file.display()))
}
