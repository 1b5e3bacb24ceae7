//! One conversation of an editor's.

use super::editor::Editor;
use super::rpc::Requests;
use super::updates::Updates;
use crate::{conversations, input, wiring};
use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, EmbeddedResourceResource, HttpHeader, McpServer, SessionId,
    SessionMode, SessionModeState, SetSessionModeResponse,
};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use yoke_agent::tools::McpSettings;
use yoke_agent::transcript::{Interrupt, Part, Record, Role, StopReason, read_records};
use yoke_agent::{Agent, Error, Message, Next, Result, Settings, Sources, State, Transcript};
use yoke_text::word;

const MODES: [(&str, &str); 4] = [
    ("suggest", "Reads run; anything else is only shown"),
    ("approve", "Reads run; anything else asks"),
    ("limit", "What can be undone runs"),
    ("alone", "Everything runs, within the rules and the sandbox"),
];

/// What a session is opened with.
pub struct Opening {
    pub id: SessionId,
    /// The transcript, which need not exist.
    pub path: PathBuf,
    pub sources: Sources,
    /// The editor's MCP servers.
    pub servers: Vec<McpServer>,
    pub requests: Requests,
    pub interrupt: Interrupt,
}

pub struct Session {
    agent: Agent,
    transcript: Transcript,
}

impl Session {
    /// Starts the conversation or, if it has begun, sends it to the editor again.
    pub fn open(opening: Opening) -> Result<Self> {
        let Opening { id, path, sources, servers, requests, interrupt } = opening;
        let mut transcript = Transcript::open(&path)?;
        crate::wiring::warn_of_damage(transcript.state());
        let mut settings = Settings::load(&sources, transcript.state().context())?;
        wiring::warn_of_settings(&settings);
        for (name, server) in servers.into_iter().filter_map(server_settings) {
            settings.mcp.entry(name).or_insert(server);
        }
        let agent = wiring::unattended_agent(settings)?;
        let updates = Updates { session: id, workspace: agent.workspace().root().into() };
        conversations::register(&path, &updates.workspace);
        send_history(&path, &updates)?;
        let editor = Editor { updates: updates.clone(), requests, interrupt: interrupt.clone() };
        let for_records = updates.clone();
        transcript.watch(move |record, state| for_records.on_record(record, state));
        let mut agent = agent
            .with_interrupt(interrupt)
            .with_approver(editor)
            .with_listener(move |event| updates.on_stream(event));
        agent.start_session();
        Ok(Self { agent, transcript })
    }

    pub fn modes(&self) -> SessionModeState {
        let modes = MODES.map(|(id, about)| SessionMode::new(id, id).description(about));
        SessionModeState::new(word(&self.agent.settings().autonomy), modes.into())
    }

    pub fn set_mode(&mut self, mode: &str) -> Result<SetSessionModeResponse> {
        self.agent.set_autonomy(serde_json::from_value(mode.into()).map_err(Error::usage)?);
        self.agent.record_settings(&mut self.transcript)?;
        Ok(SetSessionModeResponse::new())
    }

    /// Runs one turn. `between` is called between stages.
    pub fn prompt(
        &mut self,
        blocks: Vec<ContentBlock>,
        mut between: impl FnMut(&mut Self),
    ) -> Result<acp::StopReason> {
        let parts: Vec<Part> = blocks.into_iter().map(part_of).collect::<Result<_>>()?;
        if parts.is_empty() {
            return Err(Error::usage("the prompt is empty"));
        }
        self.agent.prompt(&mut self.transcript, Message::new(Role::User, parts))?;
        let end = loop {
            between(self);
            let next = self.agent.step(&mut self.transcript)?;
            if !next.is_running() {
                break next;
            }
        };
        self.transcript.sync()?;
        stop_reason(end, self.transcript.state())
    }

    pub fn end(&mut self) {
        self.agent.end_session(&self.transcript, "other");
    }
}

fn send_history(path: &Path, updates: &Updates) -> Result<()> {
    let mut state = State::default();
    read_records(BufReader::new(input::open(path)?), |record| {
        state.apply(&record);
        if let Record::Message(message) = &record {
            updates.on_past_message(message);
        }
        updates.on_record(&record, &state);
    })?;
    Ok(())
}

fn stop_reason(end: Next, state: &State) -> Result<acp::StopReason> {
    let was_cut_short = state.steps().last().is_some_and(|step| step.message.was_cut_short());
    match end {
        Next::Stopped(stop) => match stop.reason {
            StopReason::Interrupted => Ok(acp::StopReason::Cancelled),
            StopReason::Budget | StopReason::Repeat => Ok(acp::StopReason::MaxTurnRequests),
            StopReason::Overflow => Ok(acp::StopReason::MaxTokens),
            _ => Err(Error::failed(stop.message)
                .hint(stop.hint.unwrap_or("send the prompt again".into()))),
        },
        Next::Waiting => Err(Error::failed(
            "a call waits for approval, and the settings send questions elsewhere",
        )),
        _ if was_cut_short => Ok(acp::StopReason::MaxTokens),
        _ => Ok(acp::StopReason::EndTurn),
    }
}

/// A server's name and settings; nothing for a transport that yoke does not know.
fn server_settings(server: McpServer) -> Option<(String, McpSettings)> {
    let remote = |name: String, url: String, headers: Vec<HttpHeader>| {
        let mut settings = McpSettings::default();
        settings.url = Some(url);
        settings.headers = headers.into_iter().map(|header| (header.name, header.value)).collect();
        Some((name, settings))
    };
    match server {
        McpServer::Http(server) => remote(server.name, server.url, server.headers),
        McpServer::Sse(server) => remote(server.name, server.url, server.headers),
        McpServer::Stdio(server) => {
            let mut settings = McpSettings::default();
            settings.command.push(server.command.to_string_lossy().into());
            settings.command.extend(server.args);
            settings.env =
                server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Some((server.name, settings))
        }
        _ => None,
    }
}

fn part_of(block: ContentBlock) -> Result<Part> {
    Ok(match block {
        ContentBlock::Text(block) => Part::text(block.text),
        ContentBlock::Image(image) => Part::image(image.mime_type, image.data),
        ContentBlock::ResourceLink(link) => Part::text(format!("[{}]({})", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            EmbeddedResourceResource::TextResourceContents(file) => {
                Part::text(format!("{}:\n{}", file.uri, file.text))
            }
            EmbeddedResourceResource::BlobResourceContents(file) => {
                Part::text(format!("{}: (not text, so left out)", file.uri))
            }
            _ => return Err(Error::usage("a prompt cannot hold this kind of resource")),
        },
        _ => return Err(Error::usage("a prompt can hold only text, images and resources")),
    })
}
