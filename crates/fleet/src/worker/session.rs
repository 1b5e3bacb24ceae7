//! One run on one worker: its transcript, workspace and agent, all of them a cache of the store.

use super::Ceiling;
use super::journal::Journal;
use crate::concurrency::lock;
use crate::cursor::Stage;
use crate::format::{Header, RunStatus, Task, TrialOrder, cancellation, question_id};
use crate::snapshots::Mirror;
use std::sync::{Arc, Mutex};
use yoke_agent::tools::{BUILTIN_TOOLS, Toolbox};
use yoke_agent::transcript::{ErrorKind, Interrupt, Stop};
use yoke_agent::{
    Agent, Answer, Error, Message, Next, OWN_TOOLS, Result, Settings, Sources, Transcript,
};
use yoke_eval::{Attempt, Scratch, Trial};

/// A provider's outage is waited out for this many tries, which is about five minutes.
const TRIES_IN_AN_OUTAGE: u32 = 10;
/// From this try on every intent is stored first, in case it is a call that kills the workers.
const CAREFUL_FROM_TRY: u32 = 4;

pub struct RunSession {
    task: Task,
    /// A trial's prompts and checks.
    eval_task: Option<yoke_eval::Task>,
    agent: Option<Agent>,
    transcript: Transcript,
    journal: Arc<Mutex<Journal>>,
    workspace: Scratch,
    /// The suite and the fixture.
    support: Scratch,
}

fn attempt_at<'a>(task: &Task, eval_task: &'a Option<yoke_eval::Task>) -> Option<Attempt<'a>> {
    let trial = task.trial.as_ref()?.row.clone();
    Some(Attempt { task: eval_task.as_ref()?, sources: Sources::default(), trial })
}

/// What `yoke eval` checks before it starts, and only a worker's settings can tell.
fn check_trial(order: &TrialOrder, attempt: &Attempt<'_>, settings: &Settings) -> Result<()> {
    let mut tools = order.tools.clone();
    tools.extend(BUILTIN_TOOLS.iter().chain(&OWN_TOOLS).map(|name| name.to_string()));
    tools.extend(settings.tools.keys().cloned());
    attempt.task.check_tool_names(&tools)?;
    let catalog = settings.catalog();
    for device in attempt.helper_devices().chain([settings.device.clone()]) {
        if order.needs_prices && settings.price_of(catalog.resolve(&device)).is_none() {
            return Err(Error::usage(format!("a budget of dollars needs the price of {device}"))
                .hint("add it to `prices` in the worker's settings"));
        }
    }
    Ok(())
}

impl RunSession {
    pub fn open(ceiling: &Ceiling, run: &str) -> Result<Self> {
        let task = ceiling.store.task(&crate::format::run_id(run)?)?;
        // The same path on every machine, since absolute paths end up in calls and in files.
        let workspace = Scratch::named(&format!("yoke-run-{run}"))?;
        let header = Header { files: task.files.clone(), ..Header::default() };
        let files = Mirror::new(&ceiling.store, workspace.root())?;
        let journal = Arc::new(Mutex::new(Journal::new(&ceiling.store, run, files, header)));
        let mut transcript = Transcript::in_memory();
        let noting = journal.clone();
        let syncing = journal.clone();
        transcript.watch(move |record, state| lock(&noting).note(record, state));
        transcript.on_sync(move || lock(&syncing).before_effect());
        let support = Scratch::new()?;
        Ok(Self { task, eval_task: None, agent: None, transcript, journal, workspace, support })
    }

    /// Runs one stage, unless it is not its turn, and says whose turn it then is.
    pub fn perform(
        &mut self,
        ceiling: &Ceiling,
        stage: Stage,
        attempt: u32,
        interrupt: &Interrupt,
    ) -> Result<Stage> {
        if self.catch_up()?.is_over() {
            return Ok(Stage::End);
        }
        lock(&self.journal).header.state = RunStatus::Running;
        if self.transcript.state().is_empty()
            && let Some(prompt) = &self.task.prompt
        {
            self.transcript.append(Message::user(prompt))?;
        }
        let worked = match stage {
            Stage::Cancel => self.end(RunStatus::Cancelled, cancellation()),
            _ => self.work(ceiling, stage, attempt, interrupt),
        };
        interrupt.check()?;
        let next = match worked {
            Err(error) if error.kind() == ErrorKind::Usage => {
                self.end(RunStatus::Stopped, Stop::from(&error))?
            }
            other => other?,
        };
        lock(&self.journal).commit().map(|()| next)
    }

    /// Takes in what other workers have stored since this one last saw the run.
    fn catch_up(&mut self) -> Result<RunStatus> {
        let mut journal = lock(&self.journal);
        let store = journal.store.clone();
        let run = journal.run.clone();
        store.segments_after(&run, journal.segments, |segment| {
            segment.records()?.iter().for_each(|record| self.transcript.take_in(record));
            journal.segments += 1;
            journal.stored = segment.header;
            Ok(())
        })?;
        journal.header = journal.stored.clone();
        Ok(journal.header.state)
    }

    fn end(&mut self, status: RunStatus, stop: Stop) -> Result<Stage> {
        // A stop for the budget is normally derived from the settings and not recorded. Readers of
        // the run do not have the worker's settings, so it is written to the transcript here.
        if self.transcript.state().stop() != Some(&stop) {
            self.transcript.append(stop)?;
        }
        lock(&self.journal).header.state = status;
        Ok(Stage::End)
    }

    fn work(
        &mut self,
        ceiling: &Ceiling,
        stage: Stage,
        attempt: u32,
        interrupt: &Interrupt,
    ) -> Result<Stage> {
        let mut agent = self.agent.take().map_or_else(|| self.new_agent(ceiling), Ok)?;
        agent.set_interrupt(interrupt.clone());
        let settings = agent.settings();
        let sandbox = &settings.sandbox;
        // An approver can let a command through to a host while it runs.
        let is_offline =
            !sandbox.network && sandbox.hosts.is_empty() && settings.approver.is_none();
        let is_sealed = is_offline && sandbox.writable.is_empty() && attempt < CAREFUL_FROM_TRY;
        let mut sealed = Vec::new();
        if is_sealed {
            sealed = tools_that_write(&agent);
        }
        lock(&self.journal).sealed = sealed;
        let worked = self.run_stage(&mut agent, stage, interrupt);
        let next = agent.next(self.transcript.state());
        // A trial ends its session itself, and a run that waits or meets an outage goes on later.
        let has_ended = next == Next::Done || matches!(&next, Next::Stopped(stop) if !stop.outage);
        if has_ended && worked.is_ok() && self.eval_task.is_none() && !interrupt.is_raised() {
            agent.end_session(&self.transcript, "other");
        }
        self.agent = Some(agent);
        worked?;
        let status = match next {
            _ if lock(&self.journal).header.trial.is_some() => RunStatus::Done,
            Next::Model => return Ok(Stage::Model),
            Next::Compact => return Ok(Stage::Compact),
            Next::Gate | Next::Act => return Ok(Stage::Act),
            Next::Review => return Ok(Stage::Review),
            Next::Stopped(stop)
                if stop.outage && stage == Stage::Model && attempt < TRIES_IN_AN_OUTAGE =>
            {
                return Err(Error::failed(stop.message));
            }
            _ if self.eval_task.is_some() => return Ok(Stage::Trial),
            Next::Stopped(stop) => return self.end(RunStatus::Stopped, stop),
            // A run that was taken up again may have an answer already.
            Next::Waiting if stage != Stage::Act => return Ok(Stage::Act),
            Next::Waiting => RunStatus::Waiting,
            _ => RunStatus::Done,
        };
        lock(&self.journal).header.state = status;
        Ok(if status == RunStatus::Waiting { Stage::Wait } else { Stage::End })
    }

    fn run_stage(&mut self, agent: &mut Agent, stage: Stage, interrupt: &Interrupt) -> Result<()> {
        let state = self.transcript.state();
        // A model reads instructions and skills once; only a guided one is shown the files each time.
        let needs_files = match stage {
            Stage::Model => state.context().is_none() || agent.model()?.device().is_guided(),
            _ => stage != Stage::Compact,
        };
        let next = agent.next(state);
        if needs_files {
            self.bring_files(stage != Stage::Model)?;
        }
        match stage {
            Stage::Model if next == Next::Model => agent.llm(&mut self.transcript),
            Stage::Compact => agent.compact(&mut self.transcript),
            Stage::Review => agent.review(&mut self.transcript),
            Stage::Act => self.gate_and_act(agent),
            Stage::Trial if !next.is_running() => self.move_trial(agent, interrupt),
            _ => Ok(()),
        }
    }

    fn bring_files(&mut self, with_checkpoints: bool) -> Result<()> {
        let mut journal = lock(&self.journal);
        if let Some(id) =
            journal.header.files.clone().filter(|id| journal.files_here.as_ref() != Some(id))
        {
            journal.files.restore(&id)?;
            journal.files_here = Some(id);
        }
        if with_checkpoints {
            for checkpoint in self.transcript.state().checkpoints() {
                journal.files.fetch(&checkpoint.id)?;
            }
        }
        Ok(())
    }

    fn new_agent(&mut self, ceiling: &Ceiling) -> Result<Agent> {
        // The workspace may hold a yoke.toml, which counts as far as it tightens.
        self.bring_files(false)?;
        let support = self.support.root();
        let task = &self.task;
        if let Some(suite) = &task.suite {
            Mirror::new(&ceiling.store, support)?.restore(suite)?;
        }
        let (mut settings, refused) = ceiling.settings(task, self.workspace.root(), support)?;
        if let Some(hash) = &task.fixture {
            let mut file = tempfile::Builder::new().suffix(".jsonl").tempfile_in(support)?;
            std::io::Write::write_all(&mut file, &ceiling.store.object(hash)?)?;
            let (_, path) = file.keep().map_err(Error::failed)?;
            settings.device = format!("fixture/{}", path.display());
        }
        if let Some(trial) = &task.trial {
            if !refused.is_empty() {
                return Err(Error::usage(format!(
                    "the worker does not let a suite set: {}",
                    refused.join(", ")
                ))
                .hint("put those in the worker's settings, or start it with --allow-key KEY"));
            }
            self.eval_task = Some(yoke_eval::Task::from_source(
                &trial.text,
                trial.folders.clone().map(|folder| support.join(folder)),
            )?);
        }
        lock(&self.journal).header.refused = refused;
        let attempt = attempt_at(task, &self.eval_task);
        if let Some(attempt) = &attempt {
            settings = attempt.adapt(settings);
        }
        if let (Some(order), Some(attempt)) = (&task.trial, &attempt) {
            check_trial(order, attempt, &settings)?;
        }
        ceiling.agent(settings, attempt.as_ref(), support)
    }

    fn gate_and_act(&mut self, agent: &mut Agent) -> Result<()> {
        let (store, run) = {
            let journal = lock(&self.journal);
            (journal.store.clone(), journal.run.clone())
        };
        agent.gate(&mut self.transcript)?;
        loop {
            agent.act(&mut self.transcript)?;
            let waiting = self.transcript.state().waiting();
            let questions: Vec<_> =
                waiting.map(|(call, asked)| (asked.index, question_id(call, asked))).collect();
            let mut has_new_answer = false;
            // Each worker signs with its own key, so a worker that takes a run over must sign
            // the stored answers again.
            for (index, question) in questions {
                let Some(approval) = store.approval(&run, &question)? else { continue };
                let answer = if approval.allow {
                    Answer::Allow
                } else {
                    Answer::Deny(approval.reason.clone())
                };
                agent.answer(
                    &mut self.transcript,
                    index,
                    &answer,
                    &approval.by,
                    &approval.reason,
                )?;
                has_new_answer = true;
            }
            if !has_new_answer {
                return Ok(());
            }
        }
    }

    fn move_trial(&mut self, agent: &mut Agent, interrupt: &Interrupt) -> Result<()> {
        let Some(attempt) = attempt_at(&self.task, &self.eval_task) else { return Ok(()) };
        let mut play = lock(&self.journal).header.play.clone().unwrap_or_default();
        let row = attempt.advance(&mut play, agent, &mut self.transcript, interrupt)?;
        let header = &mut lock(&self.journal).header;
        // Elapsed time would include the waits in Temporal's queues, so the transcript's is used.
        let seconds = self.transcript.state().used().seconds;
        header.trial = row.map(|mut row: Trial| {
            row.seconds = seconds;
            row
        });
        header.play = Some(play);
        Ok(())
    }
}

impl Drop for RunSession {
    fn drop(&mut self) {
        if let Some(agent) = &self.agent {
            agent.workspace().forget_conversation();
        }
    }
}

/// The built-in tools that change nothing but the workspace.
fn tools_that_write(agent: &Agent) -> Vec<String> {
    let mut builtin = Toolbox::default();
    for name in BUILTIN_TOOLS.iter().filter(|name| !agent.settings().tools.contains_key(**name)) {
        let _ = builtin.add_builtin(name);
    }
    let writers = builtin.iter().filter(|tool| tool.writes_workspace());
    writers.map(|tool| tool.spec().name.clone()).collect()
}
