//! Builds agents with the parts that the library leaves to a program: local models, the terminal
//! and the interrupt flag. Also prints the warnings that several commands share.

use crate::asking::{Prompter, Terminal, Unattended};
use crate::search_model::SearchModel;
use crate::{progress, signals, terminal};
use std::sync::Arc;
use yoke_agent::tools::BUILTIN_TOOLS;
use yoke_agent::transcript::{Result, Ruling};
use yoke_agent::{Agent, OWN_TOOLS, Runtime, Settings, State, TODO};

/// A runtime with the search model that the settings name.
pub fn runtime(settings: Settings) -> Result<Runtime> {
    Ok(match SearchModel::of(&settings)? {
        Some(model) => Runtime::new(settings)?.with_search_model(model),
        None => Runtime::new(settings)?,
    })
}

/// An agent that never uses the terminal.
pub fn unattended_agent(settings: Settings) -> Result<Agent> {
    let agent = Agent::from_runtime(runtime(settings)?)?
        .with_interrupt(signals::interrupt())
        .with_telemetry()
        .with_listener(progress::show_notice)
        .with_mcp_host(Unattended);
    #[cfg(feature = "local")]
    let agent = agent.with_local_models(|name, settings| Ok(Box::new(open_local(name, settings)?)));
    Ok(agent)
}

pub fn agent(settings: Settings) -> Result<Agent> {
    let agent = unattended_agent(settings)?;
    let Some(terminal) = Terminal::open(signals::interrupt()) else { return Ok(agent) };
    let prompter = Prompter::new(Arc::new(terminal));
    Ok(agent.with_approver(prompter.clone()).with_mcp_host(prompter))
}

#[cfg(feature = "local")]
pub fn open_local(name: &str, settings: &Settings) -> Result<yoke_local::Local> {
    use yoke_sys::{Folder, write_atomically};
    use yoke_text::digest;
    let model = yoke_local::Local::open(name, &settings.local, settings.window)?;
    if let (_, Some(slow)) = yoke_local::cpu_use()? {
        let marker = Folder::Cache.path().join(format!("warned-{}", &digest(&slow)[..8]));
        if !marker.exists() {
            terminal::warn(slow);
            let _ = write_atomically(&marker, &[]);
        }
    }
    Ok(model)
}

/// A tool that an open call needs, and that only the program which began the conversation has.
/// Going on without it would turn the call, even an approved one, into an error.
pub fn tool_of_a_program<'a>(agent: &Agent, state: &'a State) -> Option<&'a str> {
    // A conversation that a command began remembers how it runs.
    if state.context()?.run.is_some() {
        return None;
    }
    let open = state.open_step()?.every_call().filter(|(_, call)| call.outcome.is_none());
    let decisions = open.filter_map(|(_, call)| call.decision.as_deref());
    let mut tools = decisions
        .filter(|decision| matches!(decision.decision, Ruling::Allow | Ruling::Ask))
        .map(|decision| decision.tool.as_str());
    tools.find(|tool| !may_have_tool(agent, tool))
}

/// Whether the name is one of yoke's own, of the agent's, or of an MCP server's. No server starts.
pub fn may_have_tool(agent: &Agent, tool: &str) -> bool {
    let is_own = OWN_TOOLS.contains(&tool) || tool == TODO || BUILTIN_TOOLS.contains(&tool);
    is_own || tool.starts_with("mcp__") || agent.tools().get(tool).is_some()
}

/// Where a person watches, the model keeps a to-do list, unless the user has chosen its tools.
pub fn prefer_todo(settings: &mut Settings) {
    if settings.builtin_tools == Settings::default().builtin_tools {
        settings.todo.get_or_insert(true);
    }
}

pub fn warn_of_settings(settings: &Settings) {
    settings.warnings().iter().for_each(terminal::warn);
}

pub fn warn_of_damage(state: &State) {
    warn_of_torn(state.torn_lines());
}

pub fn warn_of_torn(lines: &[usize]) {
    if let Some(last) = lines.last() {
        let more = lines.len() - 1;
        let others = if more > 0 { format!(", like {more} before it") } else { String::new() };
        terminal::warn(format_args!(
            "line {last} of the transcript is a damaged, unfinished record, and is skipped{others}"
        ));
    }
}

/// A failed export of spans is only a warning.
pub fn warn_of_lost_spans(sent: Result<()>) {
    if let Err(error) = sent {
        terminal::warn(format_args!("no spans were sent: {}", error.message()));
    }
}
