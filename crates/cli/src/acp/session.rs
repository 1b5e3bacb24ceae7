//! One conversation of an editor's. Its transcript is open only while a request is served, so that
//! `yoke approve` and `yoke undo` can write to it in between.

use super::content::{part_of, server_settings};
use super::editor::Editor;
use super::files;
use super::rpc::Requests;
use super::updates::Updates;
use crate::progress::call_line;
use crate::slash::actions::{self, Reaction};
use crate::slash::table::Action;
use crate::slash::{self, Typed};
use crate::terminal::quoted;
use crate::{conversations, input, rewind, wiring};
use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, McpServer, SessionId, SessionMode, SessionModeState,
};
use std::io::BufReader;
use std::path::PathBuf;
use yoke_agent::transcript::{
    Cut, ErrorCode, Interrupt, Part, PlanStage, Record, Role, StopReason, read_records,
};
use yoke_agent::{
    Agent, Autonomy, Error, Message, Next, Result, Settings, Sources, State, Transcript,
};
use yoke_text::{from_word, word};

const PLAN: &str = "plan";
const MODES: [(&str, &str); 5] = [
    ("suggest", "Reads run; anything else is only shown"),
    ("approve", "Reads run; anything else asks"),
    ("limit", "What can be undone runs"),
    ("alone", "Everything runs, within the rules and the sandbox"),
    (PLAN, "Nothing changes until you accept a plan"),
];

/// What a session is opened with, the first time and after it was put aside.
#[derive(Clone)]
pub struct Opening {
    pub id: SessionId,
    pub sources: Sources,
    /// The editor's MCP servers.
    pub servers: Vec<McpServer>,
    pub requests: Requests,
    /// The device and the autonomy that it had. No record holds them before its first turn.
    pub choices: Option<(String, Autonomy)>,
}

pub struct Session {
    opening: Opening,
    agent: Agent,
    updates: Updates,
    interrupt: Interrupt,
}

/// Serves requests that came during a turn.
pub type Between<'a> = &'a mut dyn FnMut(&mut Session, &mut Transcript);

impl Session {
    pub fn open(opening: Opening, interrupt: Interrupt) -> Result<Self> {
        let generation = files::latest_generation(&opening.id)?;
        let path = files::transcript(&opening.id, generation)?;
        let transcript = Transcript::open(&path)?;
        wiring::warn_of_damage(transcript.state());
        let mut settings = Settings::load(&opening.sources, transcript.state().context())?;
        wiring::warn_of_settings(&settings);
        wiring::prefer_todo(&mut settings);
        for (name, server) in opening.servers.iter().cloned().filter_map(server_settings) {
            settings.mcp.entry(name).or_insert(server);
        }
        let agent = wiring::unattended_agent(settings)?;
        let updates = Updates::new(opening.id.clone(), agent.workspace().root().into(), generation);
        let requests = opening.requests.clone();
        let editor = Editor { updates: updates.clone(), requests, interrupt: interrupt.clone() };
        let for_stream = updates.clone();
        let mut agent = agent
            .with_interrupt(interrupt.clone())
            .with_approver(editor)
            .with_listener(move |event| for_stream.on_stream(event));
        if let (Some((device, autonomy)), None) = (&opening.choices, transcript.state().context()) {
            agent.set_autonomy(*autonomy);
            if *device != agent.settings().device {
                agent.set_device(device)?;
            }
        }
        agent.start_session();
        Ok(Self { opening, agent, updates, interrupt })
    }

    fn path(&self) -> Result<PathBuf> {
        files::transcript(&self.opening.id, self.updates.generation())
    }

    pub fn open_transcript(&self) -> Result<Transcript> {
        let mut transcript = Transcript::open(self.path()?)?;
        let updates = self.updates.clone();
        transcript.watch(move |record, state| updates.on_record(record, state));
        Ok(transcript)
    }

    /// Sends the editor all that has been said and done, and returns the modes.
    pub fn send_history(&self) -> Result<SessionModeState> {
        let mut state = State::default();
        read_records(BufReader::new(input::open(&self.path()?)?), |record| {
            state.apply(&record);
            self.updates.on_past_record(&record, &state);
        })?;
        let modes = MODES.map(|(id, about)| SessionMode::new(id, id).description(about));
        Ok(SessionModeState::new(self.mode(&state), modes.into()))
    }

    pub fn send_commands(&self) {
        let mut entries = slash::all(&self.agent);
        entries.retain(|entry| !entry.action.is_some_and(Action::needs_terminal));
        self.updates.send_commands(entries);
    }

    fn mode(&self, state: &State) -> String {
        if state.is_planning() { PLAN.into() } else { word(&self.agent.settings().autonomy) }
    }

    pub fn set_mode(&mut self, mode: &str, transcript: &mut Transcript) -> Result<()> {
        if mode == PLAN {
            return self.agent.set_plan(transcript, PlanStage::Planning);
        }
        let autonomy = from_word(mode).ok_or(Error::usage(format!("there is no mode `{mode}`")))?;
        self.agent.set_autonomy(autonomy);
        self.agent.record_settings(transcript)?;
        self.agent.set_plan(transcript, PlanStage::Left)
    }

    /// Runs one turn, or one command.
    pub fn prompt(
        &mut self,
        blocks: Vec<ContentBlock>,
        between: Between<'_>,
    ) -> Result<acp::StopReason> {
        let parts: Vec<Part> = blocks.into_iter().map(part_of).collect::<Result<_>>()?;
        if parts.is_empty() {
            return Err(Error::usage("the prompt is empty"));
        }
        let mut transcript = self.open_transcript()?;
        conversations::register(&self.path()?, self.agent.workspace().root());
        let mode_before = self.mode(transcript.state());
        let has_turn = self.take_prompt(parts, &mut transcript)?;
        let mode = self.mode(transcript.state());
        if mode != mode_before {
            self.updates.send_mode(mode);
        }
        if !has_turn {
            return Ok(acp::StopReason::EndTurn);
        }
        let end = loop {
            between(self, &mut transcript);
            let next = self.agent.step(&mut transcript)?;
            if !next.is_running() {
                break next;
            }
        };
        transcript.sync()?;
        if let (used, Some(window)) = self.agent.window_use(transcript.state()) {
            self.updates.send_usage(used, window, transcript.state().used().cost);
        }
        self.conclude(end, &mut transcript)
    }

    /// Records the message, or carries out the command. Says whether the loop has work to do.
    fn take_prompt(&mut self, mut parts: Vec<Part>, transcript: &mut Transcript) -> Result<bool> {
        let line = parts[0].as_text().unwrap_or_default().to_string();
        let reaction = match slash::read(&line, &self.agent) {
            Ok(Typed::Message) => {
                Ok(Reaction::Prompt(Message::new(Role::User, vec![parts[0].clone()])))
            }
            Ok(Typed::Builtin(action, argument)) => {
                actions::run(action, argument, &mut self.agent, transcript)
            }
            Ok(Typed::Custom(command, arguments)) => {
                command.warnings().iter().for_each(|warning| self.updates.send_notice(warning));
                command
                    .message(&self.agent, arguments, self.interrupt.clone())
                    .map(Reaction::Prompt)
            }
            Err(error) => Err(error),
        };
        let text = match reaction {
            Ok(Reaction::Prompt(mut message)) => {
                message.content.extend(parts.drain(1..));
                return self.agent.prompt(transcript, message).map(|()| true);
            }
            Ok(Reaction::Continue) => return self.agent.resume(transcript).map(|()| true),
            Ok(Reaction::Say(text) | Reaction::ShowDiff(text)) => text,
            Ok(Reaction::Clear) => {
                self.agent.end_session(transcript, "clear");
                self.move_on(transcript)?;
                "this is a new conversation; the model sees nothing above".into()
            }
            Ok(Reaction::Rewind(number, scope)) => {
                let next = files::transcript(&self.opening.id, self.updates.generation() + 1)?;
                let rewound =
                    rewind::rewind(&mut self.agent, transcript, number, scope, Some(next))?;
                if rewound.copy.is_some() {
                    self.move_on(transcript)?;
                }
                rewound.report
            }
            Err(error) => error.to_string(),
        };
        self.updates.send_report(&text);
        Ok(false)
    }

    /// Goes on in the session's next transcript.
    fn move_on(&mut self, transcript: &mut Transcript) -> Result<()> {
        self.updates.start_generation();
        *transcript = self.open_transcript()?;
        self.updates.send_todos(transcript.state().todos());
        Ok(())
    }

    /// Tells the user what they can do next, and the editor why the turn has ended.
    fn conclude(&self, end: Next, transcript: &mut Transcript) -> Result<acp::StopReason> {
        let state = transcript.state();
        let was_cut_short = state.steps().last().is_some_and(|step| step.message.was_cut_short());
        match end {
            Next::Stopped(stop) if stop.code == Some(ErrorCode::Refusal) => {
                self.updates.send_notice(&stop.message);
                drop_refused_prompt(transcript)?;
                Ok(acp::StopReason::Refusal)
            }
            Next::Stopped(stop) => match stop.reason {
                StopReason::Interrupted => Ok(acp::StopReason::Cancelled),
                StopReason::Budget | StopReason::Repeat => Ok(acp::StopReason::MaxTurnRequests),
                StopReason::Overflow => Ok(acp::StopReason::MaxTokens),
                _ => Err(Error::failed(stop.message)
                    .hint(stop.hint.unwrap_or("send the prompt again".into()))),
            },
            Next::Waiting => {
                let waiting = state.waiting().map(|(call, asked)| {
                    format!("waiting for approval: {} ({})\n", call_line(call), asked.reason)
                });
                let file = quoted(self.path()?.display());
                self.updates.send_report(&format!(
                    "{}Send /approve or /deny. Or run `yoke approve --transcript {file}`, and send /continue.",
                    String::from_iter(waiting)
                ));
                Ok(acp::StopReason::EndTurn)
            }
            _ if was_cut_short => Ok(acp::StopReason::MaxTokens),
            _ => {
                if state.proposed_plan().is_some() {
                    self.updates
                        .send_report("/approve carries out this plan; or say what to change");
                }
                Ok(acp::StopReason::EndTurn)
            }
        }
    }

    /// Returns what opens it again as it is now.
    pub fn end(mut self) -> Opening {
        if let Ok(transcript) = self.open_transcript() {
            self.agent.end_session(&transcript, "other");
        }
        let settings = self.agent.settings();
        Opening { choices: Some((settings.device.clone(), settings.autonomy)), ..self.opening }
    }
}

/// The protocol says that a refused prompt is not sent again. Work that it led to stays in view.
fn drop_refused_prompt(transcript: &mut Transcript) -> Result<()> {
    let state = transcript.state();
    let Some(prompt) = state.goal_number().filter(|_| state.turn().is_empty()) else {
        return Ok(());
    };
    let mut cut = Cut::default();
    cut.from = prompt;
    cut.to = prompt;
    transcript.append(Record::from(cut))
}
