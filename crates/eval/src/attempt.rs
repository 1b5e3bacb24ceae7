//! One trial: a fresh workspace, the conversation, and the checks.

use crate::check::Failure;
use crate::helpers::{Helpers, resolve_device};
use crate::isolation::{results_around, traces_in};
use crate::outside::{Outside, Reply};
use crate::results::{OUTAGE, RESULTS_VERSION};
use crate::scratch::Scratch;
use crate::user::STOP;
use crate::{Task, Trial};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Instant;
use yoke_agent::transcript::{Interrupt, StopReason};
use yoke_agent::{
    Agent, Error, Message, Next, OnAsk, Result, Settings, Sources, State, Transcript,
};
use yoke_sys::Folders;
use yoke_text::word;

/// Turns settings into an agent. A program adds local models there.
pub type Wiring<'a> = &'a (dyn Fn(Settings) -> Result<Agent> + Sync);

/// One trial that is about to run.
pub struct Attempt<'a> {
    /// Its task.
    pub task: &'a Task,
    /// Its settings.
    pub sources: Sources,
    /// Its row, as far as it is known.
    pub trial: Trial,
}

/// How far a trial has got. With the transcript, it is all that another machine needs to go on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Play {
    /// What user and agent said, in turn.
    dialogue: Vec<Message>,
    user_turns: usize,
    tokens: u64,
    cost: f64,
    /// What an agent that is a command has just made of the last message.
    #[serde(skip)]
    outside_reply: Option<Reply>,
}

enum Move {
    Prompted,
    Ended(Option<Failure>),
}

impl Attempt<'_> {
    /// Adjusts loaded settings for this trial: it finds the device's file, varies the seed, and
    /// denies the calls that nobody is there to approve.
    pub fn adapt(&self, mut settings: Settings) -> Settings {
        settings.device = resolve_device(&self.task.folders, &settings.device);
        settings.sampling.seed =
            settings.sampling.seed.map(|seed| seed.wrapping_add(self.trial.trial));
        if settings.approver.is_none() {
            settings.on_ask = OnAsk::Deny;
        }
        settings
    }

    fn agent(
        &self,
        workspace: &Scratch,
        transcript: Option<&Path>,
        wiring: Wiring<'_>,
    ) -> Result<Agent> {
        let mut sources = self.sources.clone();
        sources.workspace = Some(workspace.root().into());
        let folders = sources.folders.get_or_insert_with(Folders::from_env);
        let shared_cache = std::mem::replace(&mut folders.cache, workspace.cache());
        let mut settings = self.adapt(Settings::load(&sources, None)?);
        let programs = self.task.agent.as_ref().map_or(&[][..], |(_, files)| files);
        let mut hidden = self.task.answer_keys.paths_to_hide(&settings, programs);
        hidden.extend(self.task.hidden.iter().cloned());
        hidden.extend(traces_in(&shared_cache));
        hidden.extend(transcript.into_iter().flat_map(results_around));
        hidden.into_iter().for_each(|path| settings.hide(path));
        wiring(settings)
    }

    /// The devices that the task names for its judge and its user.
    pub fn helper_devices(&self) -> impl Iterator<Item = String> {
        let file = &self.task.file;
        let judge = if file.check.needs_judge() { file.check.judge_device.as_ref() } else { None };
        let user = file.user.iter().flat_map(|user| &user.device);
        judge.into_iter().chain(user).map(|device| resolve_device(&self.task.folders, device))
    }

    /// Fails if the trial could not start, without spending anything. Returns the devices it uses.
    pub(crate) fn rehearse(
        &self,
        workspace: &Scratch,
        wiring: Wiring<'_>,
    ) -> Result<(Agent, Vec<String>)> {
        let agent = self.agent(workspace, None, wiring)?;
        let mut devices: Vec<String> = self.helper_devices().collect();
        if self.task.agent.is_none() {
            devices.push(agent.settings().device.clone());
        }
        Ok((agent, devices))
    }

    /// A new workspace with the task's files.
    pub fn workspace(&self) -> Result<Scratch> {
        let scratch = Scratch::hidden()?;
        let file = &self.task.file;
        file.workspace.iter().try_for_each(|folder| scratch.fill_from(folder))?;
        for (path, text) in &file.files {
            let path = scratch.root().join(path);
            let written = std::fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| std::fs::write(&path, text));
            written.map_err(|cause| Error::file("write", &path, cause))?;
        }
        Ok(scratch)
    }

    /// Runs it. An error means that no other trial could run either.
    pub fn run(
        self,
        transcript: &mut Transcript,
        wiring: Wiring<'_>,
        interrupt: &Interrupt,
    ) -> Result<Trial> {
        let start = Instant::now();
        let scratch = self.workspace()?;
        let mut play = Play::default();
        let agent = self.agent(&scratch, transcript.path(), wiring)?;
        let mut agent = agent.with_interrupt(interrupt.clone());
        let mut outside = self.task.agent.as_ref().map(|(command, _)| Outside::new(command));
        let ended = (|| loop {
            match self.advance(&mut play, &mut agent, transcript, interrupt)? {
                Some(trial) => {
                    return Ok(Trial { seconds: start.elapsed().as_secs_f64(), ..trial });
                }
                None if let Some(outside) = &mut outside => {
                    let prompt = play.dialogue.last().map(Message::text).unwrap_or_default();
                    play.outside_reply =
                        Some(outside.reply(&prompt, &agent, transcript, interrupt)?);
                }
                None => drop(agent.run(transcript)?),
            }
        })();
        agent.workspace().forget_conversation();
        ended
    }

    /// Goes on with the trial once the agent has nothing left to do. It sends the next prompt and
    /// returns `None`, or it runs the checks and returns the finished row.
    pub fn advance(
        &self,
        play: &mut Play,
        agent: &mut Agent,
        transcript: &mut Transcript,
        interrupt: &Interrupt,
    ) -> Result<Option<Trial>> {
        let mut helpers = Helpers::new(&self.task.folders, interrupt.clone());
        let moved = self.make_move(play, agent, transcript, &mut helpers);
        play.tokens += helpers.tokens;
        play.cost += helpers.cost;
        let (reward, failure) = match moved {
            _ if interrupt.is_raised() => {
                (None, Some(("interrupted".into(), "the evaluation was stopped".into())))
            }
            Ok(Move::Prompted) => return Ok(None),
            Ok(Move::Ended(failure)) => (Some(f64::from(u8::from(failure.is_none()))), failure),
            Err(error) if error.is_outage() => {
                (None, Some((OUTAGE.into(), error.message().into())))
            }
            Err(error) => return Err(error),
        };
        agent.end_session(transcript, "other");
        let mut trial = self.trial.clone();
        trial.reward = reward;
        if let Some((cause, detail)) = failure {
            trial.cause = Some(cause);
            trial.detail = Some(detail);
        }
        trial.helper_tokens = play.tokens;
        trial.helper_cost = play.cost;
        measure(&mut trial, transcript.state());
        Ok(Some(trial))
    }

    fn make_move(
        &self,
        play: &mut Play,
        agent: &mut Agent,
        transcript: &mut Transcript,
        helpers: &mut Helpers<'_>,
    ) -> Result<Move> {
        let failed = |cause: String, detail: String| Ok(Move::Ended(Some((cause, detail))));
        match agent.next(transcript.state()) {
            _ if play.dialogue.is_empty() => {}
            _ if let Some(reply) = play.outside_reply.take() => match reply {
                Reply::Answer(text) => play.dialogue.push(Message::assistant(text)),
                Reply::Failed((cause, detail)) => return failed(cause, detail),
                Reply::Outage(why) => return Err(Error::failed(why).into_outage()),
            },
            Next::Stopped(stop) if stop.outage => {
                return Err(Error::failed(stop.message).into_outage());
            }
            Next::Stopped(stop) if stop.reason == StopReason::Usage => {
                return Err(Error::usage(stop.message)
                    .hint(stop.hint.unwrap_or("fix the settings, and run again".into())));
            }
            Next::Stopped(stop) => return failed(word(&stop.reason), stop.message),
            Next::Done => play
                .dialogue
                .push(Message::assistant(transcript.state().answer().unwrap_or_default())),
            _ => return failed("waiting".into(), "a call waits for approval".into()),
        }
        let file = &self.task.file;
        let text = match (&file.prompt, &file.user) {
            (Some(prompt), _) if play.dialogue.is_empty() => Some(prompt.clone()),
            (_, Some(user)) if play.user_turns < user.max_turns => {
                let request = user.request(&play.dialogue, play.user_turns);
                play.user_turns += 1;
                let reply = helpers.ask(agent, user.device.as_deref(), request)?;
                let is_finished = reply.contains(STOP) || reply.trim().is_empty();
                if is_finished { None } else { Some(reply) }
            }
            _ => None,
        };
        let Some(text) = text else {
            let failure = file.check.failure(agent, transcript.state(), &play.dialogue, helpers);
            return failure.map(Move::Ended);
        };
        play.dialogue.push(Message::user(&text));
        if self.task.agent.is_none() {
            agent.prompt(transcript, Message::user(text))?;
        }
        Ok(Move::Prompted)
    }
}

/// Fills in what a conversation used.
pub fn measure(trial: &mut Trial, state: &State) {
    let usages =
        || state.steps().iter().filter_map(|step| step.message.meta.as_ref()?.usage.as_ref());
    trial.yoke_results = RESULTS_VERSION;
    trial.steps = Some(state.steps().len() as u64);
    trial.tokens = state.used().tokens;
    trial.cost = state.used().cost;
    trial.input_tokens = usages().fold(0, |sum, usage| usage.input_tokens.saturating_add(sum));
    trial.cached_tokens = usages().fold(0, |sum, usage| usage.cached_tokens.saturating_add(sum));
    trial.first_tokens = usages().next().map_or(0, |usage| usage.input_tokens);
}
