//! One trial: a fresh workspace, the conversation, and the checks.

use crate::check::Failure;
use crate::results::{OUTAGE, RESULTS_VERSION};
use crate::scratch::Scratch;
use crate::user::STOP;
use crate::{Task, Trial};
use std::path::Path;
use std::time::Instant;
use yoke_agent::model::{Protocol, Request};
use yoke_agent::transcript::support::word;
use yoke_agent::transcript::{ErrorKind, Interrupt, StopReason};
use yoke_agent::{
    Agent, Error, Message, Next, OnAsk, Result, Settings, Sources, State, Transcript,
};

/// Turns settings into an agent. A program adds local models there.
pub type Wiring<'a> = &'a (dyn Fn(Settings) -> Result<Agent> + Sync);

/// The judge and the played user, and what they have used.
pub struct Helpers<'a> {
    task: &'a Task,
    pub interrupt: Interrupt,
    tokens: u64,
    cost: f64,
}

impl Helpers<'_> {
    /// One reply of a device; by default, of the agent's own.
    pub fn ask(
        &mut self,
        agent: &Agent,
        device: Option<&str>,
        mut request: Request,
    ) -> Result<String> {
        let mut model = agent.open_model(
            &device.map_or(agent.settings().device.clone(), |device| beside(self.task, device)),
        )?;
        (model.protocol, request.interrupt) = (Protocol::Native, self.interrupt.clone());
        let reply = model.ask(&request)?;
        let meta = reply.meta.as_deref().cloned().unwrap_or_default();
        self.tokens += meta.usage.map_or(0, |usage| usage.input_tokens + usage.output_tokens);
        self.cost += meta.cost.unwrap_or(0.0);
        Ok(reply.text())
    }
}

/// A fixture or program that is beside the task is found from any folder.
fn beside(task: &Task, device: &str) -> String {
    match device.split_once('/') {
        Some((driver @ ("fixture" | "program"), path)) if task.folder.join(path).is_file() => {
            format!("{driver}/{}", task.folder.join(path).display())
        }
        _ => device.into(),
    }
}

/// One trial that is about to run.
pub struct Attempt<'a> {
    /// Its task.
    pub task: &'a Task,
    /// Its settings.
    pub sources: Sources,
    /// Its row, as far as it is known.
    pub trial: Trial,
}

impl Attempt<'_> {
    fn agent(&self, workspace: &Path, wiring: Wiring<'_>) -> Result<Agent> {
        let mut sources = self.sources.clone();
        sources.workspace = Some(workspace.into());
        let mut settings = Settings::load(&sources, None)?;
        settings.device = beside(self.task, &settings.device);
        settings.sampling.seed =
            settings.sampling.seed.map(|seed| seed.wrapping_add(self.trial.trial));
        if settings.approver.is_none() {
            settings.on_ask = OnAsk::Deny;
        }
        wiring(settings)
    }

    /// Fails if the trial could not start, without spending anything. Returns the devices it uses.
    pub(crate) fn rehearse(
        &self,
        workspace: &Path,
        wiring: Wiring<'_>,
    ) -> Result<(Agent, Vec<String>)> {
        let (agent, file) = (self.agent(workspace, wiring)?, &self.task.file);
        let judge = file.check.judge_device.iter().filter(|_| file.check.needs_judge());
        let helpers = judge
            .chain(file.user.iter().flat_map(|user| &user.device))
            .map(|device| beside(self.task, device));
        let devices = helpers.chain([agent.settings().device.clone()]).collect();
        Ok((agent, devices))
    }

    /// Runs it. An error means that no other trial could run either.
    pub fn run(
        mut self,
        transcript: &mut Transcript,
        wiring: Wiring<'_>,
        interrupt: &Interrupt,
    ) -> Result<Trial> {
        let (start, scratch, file) = (Instant::now(), Scratch::new()?, &self.task.file);
        file.workspace.iter().try_for_each(|folder| scratch.fill_from(folder))?;
        for (path, text) in &file.files {
            let path = scratch.root().join(path);
            let written = std::fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| std::fs::write(&path, text));
            written.map_err(|cause| Error::file("write", &path, cause))?;
        }
        let mut agent = self.agent(scratch.root(), wiring)?.with_interrupt(interrupt.clone());
        let mut helpers =
            Helpers { task: self.task, interrupt: interrupt.clone(), tokens: 0, cost: 0.0 };
        let played = self.play(&mut agent, transcript, &mut helpers);
        agent.workspace().forget_conversation();
        let (reward, failure) = match played {
            _ if interrupt.is_raised() => {
                (None, Some(("interrupted".into(), "the evaluation was stopped".into())))
            }
            Ok(failure) => (Some(f64::from(u8::from(failure.is_none()))), failure),
            Err(error) if error.is_outage() => {
                (None, Some((OUTAGE.into(), error.message().into())))
            }
            Err(error) if error.kind() == ErrorKind::Usage => return Err(error),
            Err(error) => (Some(0.0), Some(("error".into(), error.message().into()))),
        };
        let trial = &mut self.trial;
        (trial.reward, (trial.cause, trial.detail)) = (reward, failure.unzip());
        (trial.seconds, trial.helper_tokens, trial.helper_cost) =
            (start.elapsed().as_secs_f64(), helpers.tokens, helpers.cost);
        measure(trial, transcript.state());
        Ok(self.trial)
    }

    fn play(
        &self,
        agent: &mut Agent,
        transcript: &mut Transcript,
        helpers: &mut Helpers<'_>,
    ) -> Result<Option<Failure>> {
        let (file, mut dialogue, mut turns) = (&self.task.file, Vec::new(), 0);
        loop {
            let text = match (file.prompt.as_ref().filter(|_| dialogue.is_empty()), &file.user) {
                (Some(prompt), _) => prompt.clone(),
                (None, Some(user)) if turns < user.max_turns => {
                    turns += 1;
                    match helpers.ask(
                        agent,
                        user.device.as_deref(),
                        user.request(&dialogue, turns - 1),
                    )? {
                        text if text.contains(STOP) || text.trim().is_empty() => break,
                        text => text,
                    }
                }
                _ => break,
            };
            dialogue.push(Message::user(&text));
            agent.prompt(transcript, Message::user(text))?;
            match agent.run(transcript)? {
                Next::Stopped(stop) if stop.outage => {
                    return Err(Error::failed(stop.message).into_outage());
                }
                Next::Stopped(stop) if stop.reason == StopReason::Usage => {
                    return Err(Error::usage(stop.message)
                        .hint(stop.hint.unwrap_or("fix the settings, and run again".into())));
                }
                Next::Stopped(stop) => return Ok(Some((word(&stop.reason), stop.message))),
                Next::Done => dialogue
                    .push(Message::assistant(transcript.state().answer().unwrap_or_default())),
                _ => return Ok(Some(("waiting".into(), "a call waits for approval".into()))),
            }
        }
        file.check.failure(agent, transcript.state(), &dialogue, helpers)
    }
}

/// Fills in what a conversation used.
pub fn measure(trial: &mut Trial, state: &State) {
    let usages =
        || state.steps().iter().filter_map(|step| step.message.meta.as_ref()?.usage.as_ref());
    (trial.yoke_results, trial.steps) = (RESULTS_VERSION, Some(state.steps().len() as u64));
    (trial.tokens, trial.cost) = (state.used().tokens, state.used().cost);
    trial.input_tokens = usages().fold(0, |sum, usage| usage.input_tokens.saturating_add(sum));
    trial.cached_tokens = usages().fold(0, |sum, usage| usage.cached_tokens.saturating_add(sum));
    trial.first_tokens = usages().next().map_or(0, |usage| usage.input_tokens);
}
