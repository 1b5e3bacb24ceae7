//! Which tools the model is offered, and which tool a call means.

use crate::discovery::subagents::NamedSubagent;
use crate::habits;
use crate::script::names::function_of;
use crate::settings::Settings;
use crate::settings::tables::DeferTools;
use crate::tool_names::{CALL, DELEGATE, EDIT, EXECUTE, PATCH, SEARCH, TODO};
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_text::json_line;
use yoke_tools::{Tool, Toolbox};
use yoke_transcript::{Call, State, ToolSpec};

/// Models choose badly among more tools than this, however short their definitions.
const MANY_TOOLS: usize = 40;

/// Roughly how many tokens a tool's definition costs on every turn.
pub fn tokens_of(tool: &ToolSpec) -> u64 {
    json_line(tool).len().div_ceil(4) as u64
}

/// What runs a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Its tool.
    Plain,
    /// The interpreter.
    Script,
    /// A subagent.
    Delegate,
}

/// The tool that a call means, with arguments that fit its schema.
pub struct Resolved {
    pub kind: Kind,
    pub tool: Arc<dyn Tool>,
    pub arguments: Value,
}

/// The tools as one conversation sees them.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub settings: &'a Settings,
    pub tools: &'a Toolbox,
    /// The agent's own tools, once they are loaded.
    pub own: Option<&'a Toolbox>,
    /// 0 for the main agent, 1 for its subagents, and so on.
    pub depth: usize,
    /// The named subagents that this conversation is, or works for. The limits of each hold.
    pub roles: &'a [Arc<NamedSubagent>],
}

impl<'a> Offer<'a> {
    /// What a model is offered in a new conversation.
    pub fn for_model(&self, is_guided: bool, device_window: Option<u64>) -> Vec<ToolSpec> {
        let mut specs = self.specs(is_guided, self.defers(device_window));
        if !is_guided
            && let Some(patch) = self.own.and_then(|own| own.get(PATCH))
            && let Some(edit) = specs.iter_mut().find(|spec| spec.name == EDIT)
            && habits::writes_patches(self.settings.catalog().resolve(&self.settings.device))
        {
            *edit = patch.spec().clone();
        }
        specs
    }

    /// The definitions. With `defers`, all but the built-in tools are left to `tool_search`.
    pub fn specs(&self, is_guided: bool, defers: bool) -> Vec<ToolSpec> {
        let mut specs = if is_guided { self.tools.plain_specs() } else { self.tools.specs() };
        specs.retain(|spec| self.is_listed(&spec.name, defers));
        for mut own in self.own.iter().flat_map(|own| own.specs()) {
            let is_offered = match own.name.as_str() {
                PATCH => false,
                SEARCH | CALL => defers,
                EXECUTE => defers || self.settings.code_mode,
                // A small model gets a tool for subagents only if the user asks for that.
                DELEGATE => {
                    self.can_delegate() && (!is_guided || self.settings.has_builtin(DELEGATE))
                }
                TODO => self.settings.todo == Some(true) && !is_guided && self.depth == 0,
                _ => true,
            };
            if !is_offered || !self.roles_allow(&own.name) {
                continue;
            }
            if own.name == EXECUTE {
                own.description += &self.declarations(defers);
            }
            specs.push(own);
        }
        specs
    }

    /// The definitions in MCP's spelling: of each tool, or with `as_code`, of search and scripts.
    pub fn for_mcp_clients(&self, as_code: bool) -> Vec<Value> {
        let mut served = Vec::new();
        for mut spec in self.specs(false, as_code) {
            let tool = self.tools.get(&spec.name);
            let is_for_code = spec.name == SEARCH || spec.name == EXECUTE;
            let is_served = if as_code { is_for_code } else { tool.is_some() };
            if !is_served {
                continue;
            }
            let only_reads = tool.map_or(spec.name == SEARCH, |tool| tool.is_harmless());
            spec.input_schema["type"] = "object".into();
            served.push(json!({
                "name": spec.name,
                "description": spec.description,
                "inputSchema": spec.input_schema,
                "annotations": {"readOnlyHint": only_reads},
            }));
        }
        served
    }

    /// The tools whose calls only read, whatever their arguments.
    pub fn harmless_tools(&self) -> Vec<String> {
        let all = self.tools.iter().chain(self.own.iter().flat_map(|own| own.iter()));
        all.filter(|tool| tool.is_harmless()).map(|tool| tool.spec().name.clone()).collect()
    }

    /// The tool that a call of the model's means, or what is wrong, in words for the model.
    pub fn resolve(&self, state: &State, call: &Call) -> Result<Resolved, String> {
        let is_too_deep = call.name == DELEGATE && !self.can_delegate();
        let Some(own) = self.own.filter(|own| !is_too_deep && own.get(&call.name).is_some()) else {
            return self.resolve_inner(state, call);
        };
        let (tool, arguments) = own.check(call)?;
        if !is_in_context(state, &call.name) || !self.roles_allow(&call.name) {
            return Err(not_offered(call));
        }
        let kind = match call.name.as_str() {
            CALL => {
                let name = arguments["name"].as_str().unwrap_or_default();
                let inner = arguments.get("arguments").map(Value::to_string).unwrap_or_default();
                return self.resolve_inner(state, &Call::new("", name, inner));
            }
            EXECUTE => Kind::Script,
            DELEGATE => Kind::Delegate,
            _ => Kind::Plain,
        };
        Ok(Resolved { kind, tool, arguments })
    }

    /// The same for a call from a script or from `call_tool`, which cannot reach the agent's own.
    pub fn resolve_inner(&self, state: &State, call: &Call) -> Result<Resolved, String> {
        let (tool, arguments) = self.tools.check(call)?;
        let is_deferred = !self.settings.has_builtin(&call.name)
            && self.tools.get(CALL).is_none()
            && is_in_context(state, CALL);
        // Scripts still edit with `edit`, and a model may fall back on it.
        let is_replaced =
            call.name == EDIT && self.settings.has_default_tools() && is_in_context(state, PATCH);
        let is_offered = is_deferred || is_replaced || is_in_context(state, &call.name);
        if !is_offered || !self.can_run(&*tool) {
            return Err(not_offered(call));
        }
        Ok(Resolved { kind: Kind::Plain, tool, arguments })
    }

    fn can_delegate(&self) -> bool {
        self.depth == 0 || self.depth < self.settings.delegate.max_depth
    }

    /// The host program hears only of the main agent's calls.
    fn can_run(&self, tool: &dyn Tool) -> bool {
        (self.depth == 0 || !tool.is_hosted()) && self.roles_allow(&tool.spec().name)
    }

    pub fn roles_allow(&self, tool: &str) -> bool {
        self.roles.iter().all(|role| role.tools.allows(tool))
    }

    /// Whether a named subagent has `bash` only in place of tools that search.
    pub fn shell_only_reads(&self) -> bool {
        self.roles.iter().any(|role| role.tools.shell_only_reads)
    }

    fn is_listed(&self, name: &str, defers: bool) -> bool {
        let can_run = self.tools.get(name).is_some_and(|tool| self.can_run(&**tool));
        can_run && (!defers || self.settings.has_builtin(name))
    }

    /// What the description of `execute` says about the tools.
    fn declarations(&self, defers: bool) -> String {
        let listed = self.tools.iter().filter(|tool| self.is_listed(&tool.spec().name, defers));
        let functions: Vec<_> = listed.map(|tool| function_of(&**tool, false)).collect();
        let others = if defers { "tool_search gives the signatures of the others." } else { "" };
        format!("\n{}{others}", yoke_code::declarations(&functions))
    }

    fn deferrable(&self) -> impl Iterator<Item = &'a Arc<dyn Tool>> {
        let others = self.tools.iter().filter(|tool| !self.settings.has_builtin(&tool.spec().name));
        others.filter(|tool| self.roles_allow(&tool.spec().name))
    }

    fn defers(&self, device_window: Option<u64>) -> bool {
        if self.tools.get(SEARCH).is_some() || self.tools.get(CALL).is_some() {
            return false;
        }
        match self.settings.defer_tools {
            DeferTools::Always => self.deferrable().next().is_some(),
            DeferTools::Never => false,
            DeferTools::Auto => {
                // A small window has less room to spare.
                let window = self.settings.window.or(device_window).unwrap_or(u64::MAX);
                let room = self.settings.defer_above.min(window / 3);
                self.deferrable().count() > MANY_TOOLS
                    || self.deferrable().map(|tool| tokens_of(tool.spec())).sum::<u64>() > room
            }
        }
    }
}

/// A transcript with no context offers every tool.
fn is_in_context(state: &State, name: &str) -> bool {
    state.context().is_none_or(|context| context.tools.iter().any(|tool| tool.name == name))
}

fn not_offered(call: &Call) -> String {
    format!("The tool {} is not offered in this conversation.", call.name)
}
