//! From the host's description of an agent to the runtime that its conversations share.

use super::callbacks::{HostHook, HostTool};
use super::host::Host;
use super::protocol::{HookDefinition, Initialize, Turn};
use crate::asking::Unattended;
use crate::wiring;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::Arc;
use yoke_agent::model::{Fixture, call_id};
use yoke_agent::transcript::{Call, Part, Role};
use yoke_agent::{Agent, AnswerSchema, Error, Message, Result, Runtime, Settings, Trusted};

#[derive(Clone)]
pub struct Setup {
    pub host: Host,
    pub runtime: Runtime,
    pub has_approver: bool,
}

impl Setup {
    pub fn new(host: &Host, mut agent: Initialize) -> Result<Self> {
        agent.settings.entry("builtin_tools").or_insert(json!([]));
        let mut settings = Settings::from_json(&agent.settings.into())?;
        wiring::warn_of_settings(&settings);
        if let Some(folder) = &agent.workspace {
            settings.workspace = folder.clone();
        }
        for tool in &agent.tools {
            if let Some(trusted) = tool.trusted {
                settings.flow.entry(tool.name.clone()).or_default().trusted =
                    Some(Trusted::Whole(trusted));
            }
        }
        let mut runtime = wiring::runtime(settings)?.with_mcp_host(Unattended);
        for tool in agent.tools {
            runtime = runtime.with_tool(HostTool::new(host, tool, agent.workspace.is_some())?)?;
        }
        // A workspace that cannot be used is better reported now than at the first prompt.
        let probe = Agent::from_runtime(runtime.clone())?;
        let answer_schema = agent.answer_schema.map(AnswerSchema::new).transpose()?.map(Arc::new);
        for (place, hook) in agent.hooks.into_iter().enumerate() {
            check_tool_names(&hook, &probe)?;
            runtime = runtime
                .with_hook(hook.on, HostHook::new(host, place, hook, answer_schema.clone())?);
        }
        if let Some(schema) = answer_schema {
            runtime = runtime.with_answer_schema(schema);
        }
        runtime = with_scripts(runtime, agent.scripts);
        #[cfg(feature = "local")]
        let runtime = super::local::with_shared_models(runtime);
        Ok(Self { host: host.clone(), runtime, has_approver: agent.approver })
    }
}

/// A guard on a misspelt tool would never run.
fn check_tool_names(hook: &HookDefinition, agent: &Agent) -> Result<()> {
    match hook.tools.iter().flatten().find(|tool| !wiring::may_have_tool(agent, tool)) {
        Some(tool) => {
            let message = format!("the hook `{}` is for `{tool}`, which is no tool", hook.name);
            Err(Error::usage(message).hint("give each tool's whole name"))
        }
        None => Ok(()),
    }
}

fn with_scripts(runtime: Runtime, scripts: BTreeMap<String, Vec<Turn>>) -> Runtime {
    let mut fixtures = BTreeMap::new();
    for (name, turns) in scripts {
        fixtures.insert(name, Fixture::new(turns.into_iter().enumerate().map(message_of)));
    }
    runtime.with_driver("scripted", move |name, _| match fixtures.get(name) {
        Some(fixture) => Ok(Box::new(fixture.clone())),
        None => Err(Error::usage(format!("there is no script `{name}`"))),
    })
}

fn message_of((place, turn): (usize, Turn)) -> Message {
    let mut parts = Vec::new();
    if !turn.text.is_empty() {
        parts.push(Part::text(turn.text));
    }
    for (index, call) in turn.calls.into_iter().enumerate() {
        let id = call_id(place + 1, index);
        parts.push(Call::new(id, call.tool, json!(call.arguments).to_string()).into());
    }
    Message::new(Role::Assistant, parts)
}
