//! What a host can do with one conversation. Its transcript is locked only during a request, so
//! other processes can approve its calls or continue it in between.

use super::protocol::{Decide, During, Event, Run, Stage, Status, Undo, Undone, Vars};
use super::setup::Setup;
use super::status::{GIVE_A_PROMPT, status_of, used_in, vars_in};
use super::worker::Progress;
use super::{callbacks, events};
use crate::{conversations, input, terminal, wiring};
use serde_json::Value;
use std::path::Path;
use std::sync::{Arc, Mutex};
use yoke_agent::transcript::{Interrupt, Part, Role, SharedTranscript};
use yoke_agent::undo::{Back, Whose};
use yoke_agent::{Agent, Error, Message, Next, Question, Result, State, Transcript};
use yoke_sys::lock;

pub struct Session {
    agent: Agent,
    transcript: SharedTranscript,
    events: EventSender,
    is_registered: bool,
}

/// Sends events to the request that is at work.
#[derive(Clone)]
struct EventSender {
    setup: Setup,
    progress: Arc<Mutex<Progress>>,
}

impl EventSender {
    fn send(&self, event: Event) {
        let Some(current) = lock(&self.progress).current.clone() else { return };
        if current.streams || matches!(event, Event::Notice { .. }) {
            self.setup.host.notify("event", During { request: current.id, what: event });
        }
    }
}

impl Session {
    /// Boxed and never inlined, since each waiting conversation holds its thread's stack in memory.
    #[inline(never)]
    pub fn open(
        setup: &Setup,
        path: &Path,
        progress: &Arc<Mutex<Progress>>,
        interrupt: &Interrupt,
    ) -> Result<Box<Self>> {
        let events = EventSender { setup: setup.clone(), progress: progress.clone() };
        let listener = events.clone();
        let mut agent = Agent::from_runtime(setup.runtime.clone())?
            .with_interrupt(interrupt.clone())
            .with_telemetry()
            .with_listener(move |event| {
                if let Some(event) = events::of_stream(event) {
                    listener.send(event);
                }
            });
        if setup.has_approver {
            let events = events.clone();
            let interrupt = interrupt.clone();
            agent = agent.with_approver(move |question: &Question| {
                let current = lock(&events.progress).current.clone().unwrap_or_default();
                callbacks::ask(&events.setup.host, &current, question, &interrupt)
            });
        }
        agent.start_session();
        let transcript = SharedTranscript::new(path);
        Ok(Box::new(Self { agent, transcript, events, is_registered: false }))
    }

    /// Makes callbacks name this request from now on.
    pub fn serve_request(&mut self, id: &Value) {
        self.agent.set_tag(id.clone());
    }

    pub fn status(&mut self) -> Result<Status> {
        let mut status = status_of(&self.agent, self.transcript.read()?)?;
        let mut progress = lock(&self.events.progress);
        progress.used = status.used.clone();
        status.unread = progress.steering.clone();
        Ok(status)
    }

    pub fn run(&mut self, mut run: Run) -> Result<Status> {
        let prompt = message_of(run.prompt.take(), &run)?;
        let state = self.transcript.read()?;
        if prompt.is_none() && state.is_empty() {
            return Err(Error::usage("the conversation is empty").hint(GIVE_A_PROMPT));
        }
        // A wrong name or a missing key is an error before anything is written.
        if prompt.is_some() || (run.stage.is_none() && state.answer().is_none()) {
            self.agent.model()?;
        }
        let Self { agent, events, is_registered, .. } = self;
        agent.set_vars(run.vars)?;
        if let Some(current) = &mut lock(&events.progress).current {
            current.vars = agent.settings().vars.clone();
        }
        self.transcript.write(|transcript| {
            if let (false, Some(path)) = (*is_registered, transcript.path()) {
                wiring::warn_of_damage(transcript.state());
                conversations::register(path, agent.workspace().root());
                *is_registered = true;
            }
            check_vars(&agent.settings().vars, transcript.state(), prompt.is_some())?;
            if run.stream {
                let events = events.clone();
                transcript.watch(move |record, state| {
                    events::of_record(record, state).into_iter().for_each(|new| events.send(new));
                });
            }
            if let Some(mut prompt) = prompt {
                let said_before = std::mem::take(&mut lock(&events.progress).steering);
                prompt.content.splice(..0, said_before.into_iter().map(Part::text));
                agent.prompt(transcript, prompt)?;
            }
            match run.stage {
                Some(stage) => run_stage(agent, transcript, stage, &events.progress),
                None => run_loop(agent, transcript, &events.progress),
            }
        })?;
        self.status()
    }

    pub fn decide(&mut self, decide: &Decide) -> Result<Status> {
        // Looking first keeps a mistyped path from becoming an empty file.
        chosen_calls(self.transcript.read()?, decide)?;
        let answer = callbacks::answer_of(decide.verdict, &decide.reason);
        let by = decide.by.clone().unwrap_or_else(terminal::user_name);
        self.transcript.write(|transcript| {
            for index in chosen_calls(transcript.state(), decide)? {
                self.agent.answer(transcript, index, &answer, &by, &decide.reason)?;
            }
            Ok(())
        })?;
        self.status()
    }

    pub fn undo(&mut self, undo: &Undo) -> Result<Undone> {
        let back = undo.to.map_or(Back::Last, Back::ToStep);
        let restored =
            self.transcript.write(|transcript| self.agent.restore(transcript, back, Whose::Own))?;
        let files = restored.changes.iter().filter(|change| change.is_file());
        let files = files.map(|change| change.path.display().to_string());
        Ok(Undone {
            restored: files.chain(restored.git.restored.iter().cloned()).collect(),
            remarks: restored.remarks(),
            complete: restored.is_complete(),
        })
    }

    /// Runs the `SessionEnd` hooks. Returns the steering that open calls keep from being recorded.
    pub fn close(&mut self) -> Result<Vec<String>> {
        let progress = &self.events.progress;
        if !lock(progress).steering.is_empty() {
            self.transcript.write(|transcript| match transcript.state().open_step() {
                Some(_) => Ok(()),
                None => append_steering(transcript, progress),
            })?;
        }
        let state = self.transcript.read()?.clone();
        if !state.is_empty() {
            let path = self.transcript.path().into();
            self.agent.end_session(&Transcript::from_state(state, Some(path)), "other");
        }
        let unread = std::mem::take(&mut lock(progress).steering);
        for text in &unread {
            let text = format!("the conversation was closed before the model could read: {text}");
            self.events.send(Event::Notice { text });
        }
        Ok(unread)
    }
}

fn message_of(prompt: Option<String>, run: &Run) -> Result<Option<Message>> {
    let is_wanted = prompt.is_some() || run.stage == Some(Stage::Prompt);
    let mut parts = Vec::from_iter(prompt.filter(|text| !text.trim().is_empty()).map(Part::text));
    parts.extend(input::images(&run.images)?);
    match parts.is_empty() {
        true if is_wanted => Err(Error::usage("the prompt is empty")),
        true => Ok(None),
        false => Ok(Some(Message::new(Role::User, parts))),
    }
}

/// Rules trust these values, so they come from the host each time, and never from the file. The
/// file only shows that the host has forgotten one, or changed one under a call that is open.
fn check_vars(given: &Vars, state: &State, has_prompt: bool) -> Result<()> {
    let has_open_calls = state.open_step().is_some() && !has_prompt;
    for (name, recorded) in vars_in(state) {
        let complaint = match given.get(&name) {
            None => format!("this conversation has the var `{name}`, which is not given"),
            Some(value) if has_open_calls && *value != recorded => {
                format!("the var `{name}` has changed since the open calls were made")
            }
            Some(_) => continue,
        };
        return Err(Error::usage(complaint).hint("open the conversation with the same `vars`"));
    }
    Ok(())
}

/// The stock loop, with steering between its stages.
fn run_loop(
    agent: &mut Agent,
    transcript: &mut Transcript,
    progress: &Mutex<Progress>,
) -> Result<()> {
    agent.resume(transcript)?;
    loop {
        lock(progress).used = used_in(transcript.state());
        add_steering(agent, transcript, progress)?;
        if !agent.step(transcript)?.is_running() {
            return transcript.sync();
        }
    }
}

fn run_stage(
    agent: &mut Agent,
    transcript: &mut Transcript,
    stage: Stage,
    progress: &Mutex<Progress>,
) -> Result<()> {
    match stage {
        Stage::Prompt => Ok(()),
        Stage::Resume => agent.resume(transcript),
        Stage::Llm => {
            add_steering(agent, transcript, progress)?;
            agent.llm(transcript)
        }
        Stage::Gate => agent.gate(transcript),
        Stage::Act => agent.act(transcript),
        Stage::Review => agent.review(transcript),
        Stage::Compact => agent.compact(transcript),
    }
}

/// Records what the user has said meanwhile, if the model is the next to speak or has just
/// answered. At any other time it would cut off the open calls.
fn add_steering(
    agent: &Agent,
    transcript: &mut Transcript,
    progress: &Mutex<Progress>,
) -> Result<()> {
    if lock(progress).steering.is_empty()
        || !matches!(agent.next(transcript.state()), Next::Model | Next::Done)
    {
        return Ok(());
    }
    append_steering(transcript, progress)
}

fn append_steering(transcript: &mut Transcript, progress: &Mutex<Progress>) -> Result<()> {
    let said = std::mem::take(&mut lock(progress).steering);
    said.into_iter().try_for_each(|text| transcript.append(Message::user(text).into_steering()))
}

/// The indices of the waiting calls that the host means.
fn chosen_calls(state: &State, decide: &Decide) -> Result<Vec<usize>> {
    let mut ids = Vec::new();
    let mut chosen = Vec::new();
    for (_, decision) in state.waiting() {
        let id = format!("{}.{}", decision.step, decision.index);
        if decide.call.as_ref().is_none_or(|wanted| *wanted == id) {
            chosen.push(decision.index);
        }
        ids.push(id);
    }
    let list = ids.join(", ");
    match chosen.len() {
        _ if ids.is_empty() => {
            Err(Error::usage("no call is waiting").hint("the conversation's status lists them"))
        }
        0 => {
            let wanted = decide.call.as_deref().unwrap_or_default();
            let message = format!("a call with the id `{wanted}` is not waiting");
            Err(Error::usage(message).hint(format!("name one of: {list}")))
        }
        2.. if !decide.all => Err(Error::usage("several calls are waiting")
            .hint(format!("name one of {list}, or set `all`"))),
        _ => Ok(chosen),
    }
}
