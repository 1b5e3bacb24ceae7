//! The texts of the commands that only show something.

use crate::progress::{call_title, short_count};
use yoke_agent::discovery::inventory::{self, Status};
use yoke_agent::{Agent, State, grants, tokens_of};
use yoke_text::{clip, json_line, word};

pub fn help(agent: &Agent) -> String {
    let line = |entry: super::Entry| {
        let usage = format!("/{} {}", entry.name, clip(&entry.argument, 30));
        format!("{usage:19} {}\n", clip(&entry.about, 70))
    };
    super::all(agent).into_iter().map(line).collect()
}

pub fn model(agent: &Agent) -> String {
    let settings = agent.settings();
    format!(
        "{}\n/model DRIVER/MODEL changes it; `yoke models` lists the hosted ones",
        settings.device
    )
}

/// The results of the latest step that had calls, as the model got them.
pub fn output(state: &State) -> String {
    let Some(step) = state.steps().iter().rfind(|step| !step.calls.is_empty()) else {
        return "no call has been made yet".into();
    };
    let mut text = String::new();
    for (call, progress) in step.each_call() {
        text += &format!("{}\n", call_title(&call.name, &call.arguments().into()));
        let result = progress.outcome.as_ref().map(|outcome| outcome.text()).unwrap_or_default();
        text.extend(result.lines().map(|line| format!("  │ {line}\n")));
    }
    text
}

pub fn todos(state: &State) -> String {
    if state.todos().is_empty() {
        return "the model has no to-do list".into();
    }
    state.todos().iter().map(|todo| format!("{todo}\n")).collect()
}

/// The parts are estimates from their sizes. The total rests on the provider's last count, if any.
pub fn context(agent: &mut Agent, state: &State) -> String {
    let recorded = state.context().cloned();
    let context = recorded.unwrap_or_else(|| agent.context(false));
    let tokens = |bytes: usize| bytes.div_ceil(4) as u64;
    let system = tokens(context.system.len());
    let tools: u64 = context.tools.iter().map(tokens_of).sum();
    let view = state.view();
    let (estimate, window) = agent.window_use(state);
    let messages = tokens(view.iter().map(|message| json_line(&message.content).len()).sum());
    let total = if state.context().is_some() { estimate } else { system + tools + estimate };
    let share = match window {
        Some(window) => format!(", {}% of {}", total * 100 / window.max(1), short_count(window)),
        None => String::new(),
    };
    let used = state.used();
    [
        format!("model         {}", agent.settings().device),
        format!("context       about {} tokens{share}", short_count(total)),
        format!("  system text {}", short_count(system)),
        format!("  tools       {} in {}", short_count(tools), context.tools.len()),
        format!("  messages    {} in {}", short_count(messages), view.len()),
        format!("used so far   {} tokens, ${:.2}", short_count(used.tokens), used.cost),
    ]
    .join("\n")
}

pub fn servers(agent: &mut Agent) -> String {
    agent.load_tools(false);
    let mut lines = Vec::new();
    for (name, server) in &agent.settings().mcp {
        let tools = agent.tools().iter().filter_map(|tool| tool.server());
        let tools: Vec<&str> =
            tools.filter(|(owner, _)| owner == name).map(|(_, own)| own).collect();
        lines.push(match tools.len() {
            _ if server.disabled => format!("{name}: switched off"),
            0 => format!("{name}: no tools; `yoke tools list` says why"),
            count => format!("{name}: {count} tools: {}", clip(&tools.join(", "), 200)),
        });
    }
    for found in inventory::list(agent) {
        let has_server = found.programs.iter().any(|program| program.starts_with("server "));
        if has_server && matches!(found.status, Status::Untrusted | Status::Available) {
            let file = found.file.display();
            lines.push(format!(
                "not trusted: {file} ({}); `yoke trust {file}` accepts it",
                found.about
            ));
        }
    }
    if lines.is_empty() {
        "there is no MCP server; `yoke mcp add` adds one".into()
    } else {
        lines.join("\n")
    }
}

pub fn permissions(agent: &Agent, state: &State) -> String {
    let (settings, workspace) = (agent.settings(), agent.workspace());
    let mut lines = vec![format!("autonomy  {}; /autonomy changes it", word(&settings.autonomy))];
    if state.is_planning() {
        lines.push("plan mode is on, so only reads run".into());
    }
    let hosts: Vec<String> = settings.sandbox.hosts.iter().map(ToString::to_string).collect();
    let network = match settings.sandbox.network {
        true => "the network is open".into(),
        false if hosts.is_empty() => "each host asks".into(),
        false => format!("each host asks but {}", hosts.join(", ")),
    };
    let level = format!("{:?}", workspace.sandbox_report().level).to_lowercase();
    lines.push(format!("sandbox   {level}; {network}"));
    lines.extend(settings.rules.iter().map(|rule| format!("rule      {rule}")));
    let waiting =
        inventory::list(agent).into_iter().filter(|found| found.status == Status::Untrusted);
    for found in waiting.filter(|found| found.about.contains("rule")) {
        lines.push(format!(
            "untrusted {} ({}), so not in force",
            found.file.display(),
            found.about
        ));
    }
    for &(step, index) in state.standing_approvals() {
        let call = state.steps().get(step - 1).and_then(|step| step.call(index));
        let always = call.and_then(|(_, call)| call.decision.as_ref()?.always.as_ref());
        lines.extend(always.map(|grant| format!("always    {} (here)", grant.replace('\n', " "))));
    }
    for grant in grants::of_project(workspace.folders(), workspace.root()) {
        lines.push(format!("always    {} (`yoke grants` revokes it)", grant.as_settings()));
    }
    lines.join("\n")
}
