//! One conversation of an editor's.

use super::rpc::Requests;
use super::updates;
use crate::asking::grant_in_words;
use crate::{conversations, input, terminal, wiring};
use serde_json::{Value, json};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use yoke_agent::tools::McpSettings;
use yoke_agent::transcript::support::word;
use yoke_agent::transcript::{Interrupt, Part, Role, StopReason, read_records};
use yoke_agent::{
    Agent, Answer, Approver, Error, Message, Next, Question, Result, Settings, Sources, State,
    Transcript,
};

const MODES: [(&str, &str); 4] = [
    ("suggest", "Reads run; anything else is only shown"),
    ("approve", "Reads run; anything else asks"),
    ("limit", "What can be undone runs"),
    ("alone", "Everything runs, within the rules and the sandbox"),
];

pub struct Session {
    agent: Agent,
    transcript: Transcript,
}

struct Editor {
    session: String,
    workspace: PathBuf,
    requests: Requests,
    interrupt: Interrupt,
}

impl Approver for Editor {
    fn ask(&mut self, question: &Question) -> Answer {
        let option =
            |kind: &str, name: String| json!({"optionId": kind, "kind": kind, "name": name});
        let mut options = vec![option("allow_once", "Allow".into())];
        if let Some(grant) = grant_in_words(question) {
            options.push(option("allow_always", format!("Allow in this conversation ({grant})")));
            options.push(json!({"optionId": "allow_in_project", "kind": "allow_always", "name": format!("Allow in this project ({grant})")}));
        }
        options.push(option("reject_once", "Refuse".into()));
        let mut call = updates::tool_call(
            (question.step, question.index),
            &question.tool,
            &question.arguments,
            &self.workspace,
        );
        // The editor sees nothing else of a subagent's calls, and its own ids must stay apart.
        let own_id =
            question.from_subagent.then(yoke_agent::new_conversation_id).and_then(Result::ok);
        if let Some(id) = &own_id {
            call["toolCallId"] = id.as_str().into();
            let mut shown = call.clone();
            shown["sessionUpdate"] = "tool_call".into();
            updates::update(&self.session, shown);
        }
        let why = format!(
            "{}{}",
            question.reason,
            question.cost.map(|cost| format!("; price: {cost}")).unwrap_or_default()
        );
        if let Some(content) = call["content"].as_array_mut() {
            if let ("apply_patch", Some(diff)) = (question.tool.as_str(), &question.preview) {
                let indented: String = diff.lines().map(|line| format!("    {line}\n")).collect();
                content.push(
                    json!({"type": "content", "content": {"type": "text", "text": indented}}),
                );
            }
            content.push(json!({"type": "content", "content": {"type": "text", "text": why}}));
        }
        let reply = self.requests.ask(
            "session/request_permission",
            json!({"sessionId": self.session, "toolCall": call, "options": options}),
            &self.interrupt,
        );
        let outcome = reply.map(|mut reply| reply["outcome"].take()).unwrap_or_default();
        let answer = match (outcome["outcome"].as_str(), outcome["optionId"].as_str()) {
            (Some("selected"), Some("allow_once")) => Answer::Allow,
            (Some("selected"), Some("allow_always")) => Answer::AllowInConversation,
            (Some("selected"), Some("allow_in_project")) => Answer::AllowInProject,
            (Some("cancelled"), _) => {
                self.interrupt.raise();
                Answer::Defer
            }
            _ if self.interrupt.is_raised() => Answer::Defer,
            _ => Answer::Deny(String::new()),
        };
        if let Some(id) = own_id {
            let is_allowed = !matches!(answer, Answer::Deny(_) | Answer::Defer);
            let status = if is_allowed { "completed" } else { "failed" };
            let change =
                json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status});
            updates::update(&self.session, change);
        }
        answer
    }

    fn name(&self) -> String {
        format!("{} (editor)", terminal::user_name())
    }
}

fn server_of(entry: &Value) -> Option<(String, McpSettings)> {
    let text = |value: &Value| value.as_str().map(String::from);
    let pairs = |key: &str| {
        entry[key]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|pair| text(&pair["name"]).zip(text(&pair["value"])))
            .collect()
    };
    let mut server = McpSettings::default();
    server.command = [&entry["command"]]
        .into_iter()
        .chain(entry["args"].as_array().into_iter().flatten())
        .filter_map(text)
        .collect();
    (server.url, server.env, server.headers) =
        (text(&entry["url"]), pairs("env"), pairs("headers"));
    Some((text(&entry["name"])?, server))
}

fn part_of(block: &Value) -> Result<Part> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    Ok(match block["type"].as_str() {
        Some("text") => Part::text(text(&block["text"])),
        Some("image") => Part::image(text(&block["mimeType"]), text(&block["data"])),
        Some("resource_link") => {
            Part::text(format!("[{}]({})", text(&block["name"]), text(&block["uri"])))
        }
        Some("resource") => Part::text(format!(
            "{}:\n{}",
            text(&block["resource"]["uri"]),
            text(&block["resource"]["text"])
        )),
        _ => {
            return Err(Error::usage(format!(
                "a prompt cannot hold a block of type {}",
                block["type"]
            )));
        }
    })
}

impl Session {
    /// Starts the conversation in `path`, or if it has begun, sends it to the editor again.
    pub fn open(
        id: &str,
        path: &Path,
        params: &Value,
        mut sources: Sources,
        requests: Requests,
        interrupt: Interrupt,
    ) -> Result<Self> {
        let folder = params["cwd"]
            .as_str()
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute() && folder.is_dir());
        sources.workspace = Some(
            folder.ok_or_else(|| Error::usage("`cwd` must be the absolute path of a folder"))?,
        );
        let mut transcript = Transcript::open(path)?;
        let mut settings = Settings::load(&sources, transcript.state().context())
            .inspect(wiring::warn_of_settings)?;
        for (name, server) in
            params["mcpServers"].as_array().into_iter().flatten().filter_map(server_of)
        {
            settings.mcp.entry(name).or_insert(server);
        }
        let (agent, session) = (wiring::unattended_agent(settings)?, id.to_string());
        let workspace = agent.workspace().root().to_path_buf();
        conversations::register(path, &workspace);
        let mut state = State::default();
        read_records(BufReader::new(input::open(path)?), |record| {
            state.apply(&record);
            updates::on_record(id, &record, &state, &workspace, true);
        })?;
        let editor = Editor {
            session: session.clone(),
            workspace: workspace.clone(),
            requests,
            interrupt: interrupt.clone(),
        };
        let streaming = session.clone();
        transcript.watch(move |record, state| {
            updates::on_record(&session, record, state, &workspace, false)
        });
        let agent = agent
            .with_interrupt(interrupt)
            .with_approver(editor)
            .with_listener(move |event| updates::on_stream(&streaming, event));
        Ok(Self { agent, transcript })
    }

    pub fn modes(&self) -> Value {
        let modes = MODES
            .map(|(id, description)| json!({"id": id, "name": id, "description": description}));
        json!({"currentModeId": word(&self.agent.settings().autonomy), "availableModes": modes})
    }

    pub fn set_mode(&mut self, mode: &Value) -> Result<Value> {
        self.agent.set_autonomy(serde_json::from_value(mode.clone()).map_err(Error::usage)?);
        Ok(json!({}))
    }

    /// Runs one turn. `between` is called between stages.
    pub fn prompt(&mut self, blocks: &Value, mut between: impl FnMut(&mut Self)) -> Result<Value> {
        let parts: Vec<Part> =
            blocks.as_array().into_iter().flatten().map(part_of).collect::<Result<_>>()?;
        if parts.is_empty() {
            return Err(Error::usage("the prompt is empty"));
        }
        self.agent.prompt(&mut self.transcript, Message::new(Role::User, parts))?;
        let end = loop {
            between(self);
            match self.agent.step(&mut self.transcript)? {
                next if next.is_running() => {}
                end => break end,
            }
        };
        self.transcript.sync()?;
        let was_cut =
            self.transcript.state().steps().last().is_some_and(|step| step.message.was_cut_short());
        let reason = match end {
            Next::Stopped(stop) => match stop.reason {
                StopReason::Interrupted => "cancelled",
                StopReason::Budget | StopReason::Repeat => "max_turn_requests",
                StopReason::Overflow => "max_tokens",
                _ => {
                    return Err(Error::failed(stop.message)
                        .hint(stop.hint.unwrap_or("send the prompt again".into())));
                }
            },
            Next::Waiting => {
                return Err(Error::failed(
                    "a call waits for approval, and the settings send questions elsewhere",
                ));
            }
            _ if was_cut => "max_tokens",
            _ => "end_turn",
        };
        Ok(json!({"stopReason": reason}))
    }
}
