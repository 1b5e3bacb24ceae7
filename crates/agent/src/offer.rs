//! Which tools the model is offered, and which tool a call means.

use crate::script::{Names, function_of};
use crate::settings::DEFAULT_TOOLS;
use crate::{Agent, DeferTools, habits};
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};
use yoke_tools::mcp::{self, Server};
use yoke_tools::search::Index;
use yoke_tools::skills::{SKILL, Skills};
use yoke_tools::{Assessment, CallContext, Output, Tool, Toolbox};
use yoke_transcript::support::{clip, json_line};
use yoke_transcript::{Call, Effect, Result, State, ToolSpec};

pub const SEARCH: &str = "tool_search";
pub const CALL: &str = "call_tool";
pub const EXECUTE: &str = "execute";
pub const DELEGATE: &str = "delegate";
const EDIT: &str = "edit";
const PATCH: &str = "apply_patch";
/// The agent's own tools. A tool of the user's with one of these names takes its place.
pub const OWN_TOOLS: [&str; 5] = [SKILL, SEARCH, CALL, EXECUTE, DELEGATE];

/// Models choose badly among more tools than this, however short their definitions.
const MANY_TOOLS: usize = 40;
const RESULTS: usize = 5;
const EXECUTE_ABOUT: &str = "Run TypeScript that calls tools, as in `await tools.NAME({…})`. Only its last expression and \
    console.log come back, so filter large results in the script. Promise.all runs calls at once, a failed call throws, and \
    top-level variables stay for later scripts. No imports.";

/// How a call is run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Script,
    Delegate,
}

pub struct Offer {
    pub own: Toolbox,
    pub names: Names,
}

/// Roughly what a definition costs on every turn.
pub fn tokens_of(tool: &ToolSpec) -> u64 {
    json_line(tool).len().div_ceil(4) as u64
}

fn spec(name: &str, description: &str, properties: Value, required: &str) -> ToolSpec {
    ToolSpec::new(
        name,
        description,
        json!({"type": "object", "properties": properties, "required": [required]}),
    )
}

/// A tool that the agent runs itself. It does nothing but make calls, which are judged one by one.
struct Nesting(ToolSpec);

impl Tool for Nesting {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        Effect::Read.into()
    }

    fn call(&self, _: &Value, _: &CallContext<'_>) -> Output {
        Output::error("Only the agent can run this tool.")
    }
}

struct Search {
    spec: ToolSpec,
    tools: Vec<Arc<dyn Tool>>,
    index: OnceLock<Index>,
}

impl Tool for Search {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        Effect::Read.into()
    }

    fn is_harmless(&self) -> bool {
        true
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let index =
            self.index.get_or_init(|| Index::new(self.tools.iter().map(|tool| tool.spec())));
        let count = arguments["limit"].as_u64().map_or(RESULTS, |count| count as usize);
        let definition = |place: usize| {
            let tool = &*self.tools[place];
            let (ToolSpec { name, description, input_schema, .. }, script) =
                (tool.spec(), function_of(tool, false).signature());
            json_line(
                &json!({"name": name, "description": clip(description, 2000), "input_schema": input_schema, "in_scripts": script}),
            )
        };
        // A definition is given whole or not at all.
        let mut text = String::new();
        for line in index
            .search(arguments["query"].as_str().unwrap_or_default(), count)
            .into_iter()
            .map(definition)
        {
            if text.is_empty() || text.len() + line.len() <= context.output_limit {
                text += &line;
            }
        }
        Output::text(if text.is_empty() {
            "No tool matches. Try other words."
        } else {
            text.trim_end()
        })
    }
}

impl Agent {
    pub(crate) fn warn(&self, warnings: Vec<String>) {
        warnings.into_iter().for_each(|warning| self.notice(format!("warning: {warning}")));
    }

    /// The MCP server of that name in the settings. It starts when it is first asked something.
    #[doc(hidden)]
    pub fn mcp_server(&self, name: &str) -> Result<Server> {
        let settings = self.settings.mcp.get(name).ok_or_else(|| {
            yoke_transcript::Error::usage(format!("there is no MCP server `{name}`"))
                .hint("add it with `yoke mcp add`, or name its file with --mcp-config")
        })?;
        Server::new(name, settings, &self.workspace, self.mcp_host.clone())
    }

    /// Every tool, those of MCP servers too. With `refresh`, no cached list is used.
    #[doc(hidden)]
    pub fn load_tools(&mut self, refresh: bool) -> &Toolbox {
        if !std::mem::replace(&mut self.has_mcp_tools, true) {
            let enabled = self.settings.mcp.iter().filter(|(_, server)| !server.disabled);
            let servers = enabled.filter_map(|(name, _)| {
                self.mcp_server(name).map_err(|error| self.warn(vec![error.message().into()])).ok()
            });
            let mcp::ServerTools { tools, mut warnings, .. } = mcp::tools_of(
                &Vec::from_iter(servers.map(Arc::new)),
                refresh,
                &self.call_context(0, 0),
            );
            warnings.extend(tools.into_iter().filter_map(|tool| {
                Some(self.tools.add_checked(tool).err()?.message().to_string())
            }));
            self.warn(warnings);
        }
        if self.offer.is_none() {
            let mut own = Toolbox::default();
            for tool in self
                .own_tools()
                .into_iter()
                .filter(|tool| self.tools.get(&tool.spec().name).is_none())
            {
                let _ = own.add_checked(tool);
            }
            if self.has_default_tools() && self.tools.get(PATCH).is_none() {
                let _ = own.add_builtin(PATCH);
            }
            self.offer = Some(Offer { own, names: Names::of(&self.tools) });
        }
        &self.tools
    }

    /// Loads the other tools only if the open step needs them, so that most filters start none.
    pub(crate) fn load_tools_for(&mut self, state: &State) -> Result<()> {
        if state.open_step().is_some_and(|step| {
            step.message.calls().any(|call| self.tools.get(&call.name).is_none())
        }) {
            self.load_tools(false);
        }
        self.interrupt.check()
    }

    fn is_built_in(&self, name: &str) -> bool {
        self.settings.builtin_tools.iter().any(|known| known == name)
    }

    /// With these, `apply_patch` may take the place of `edit`.
    fn has_default_tools(&self) -> bool {
        !self.settings.origin.names_builtin_tools && self.settings.builtin_tools == DEFAULT_TOOLS
    }

    fn deferrable(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.tools.iter().filter(|tool| !self.is_built_in(&tool.spec().name))
    }

    fn own_tools(&self) -> Vec<Arc<dyn Tool>> {
        let (text, count) = (json!({"type": "string"}), self.deferrable().count());
        let mut servers: Vec<&str> =
            self.deferrable().filter_map(|tool| Some(tool.server()?.0)).collect();
        servers.dedup();
        let sources = if servers.is_empty() {
            String::new()
        } else {
            format!(", from {}", clip(&servers.join(", "), 400))
        };
        let about = format!(
            "Find tools by keywords, and get their definitions. There are {count} more tools{sources}."
        );
        let search = spec(
            SEARCH,
            &about,
            json!({"query": text, "limit": {"type": "integer", "minimum": 1, "maximum": 20}}),
            "query",
        );
        let anything = json!({"type": "object", "additionalProperties": true});
        let mut tools: Vec<Arc<dyn Tool>> = vec![
            Arc::new(Search {
                spec: search,
                tools: self.deferrable().cloned().collect(),
                index: OnceLock::new(),
            }),
            Arc::new(Nesting(spec(
                CALL,
                "Call a tool that tool_search found.",
                json!({"name": text, "arguments": anything}),
                "name",
            ))),
            Arc::new(Nesting(spec(EXECUTE, EXECUTE_ABOUT, json!({"code": text}), "code"))),
        ];
        if self.is_built_in(DELEGATE) {
            let about = "Give a task to a subagent with your tools, which sees nothing of this conversation, and get its answer. Several run at once.";
            tools.push(Arc::new(Nesting(spec(DELEGATE, about, json!({"task": text}), "task"))));
        }
        let (skills, warnings) = Skills::discover(
            &self.workspace,
            &self.settings.skill_folders,
            self.settings.skills == Some(true),
        );
        self.warn(warnings);
        tools.extend(skills.map(|skills| Arc::new(skills) as _));
        tools
    }

    fn defers(&self) -> bool {
        // A small window has less room to spare.
        let window =
            self.settings.window.or(self.model.as_ref().and_then(|model| model.device().window()));
        let most = self.settings.defer_above.min(window.map_or(u64::MAX, |window| window / 3));
        match self.settings.defer_tools {
            _ if [SEARCH, CALL].iter().any(|name| self.tools.get(name).is_some()) => false,
            DeferTools::Always => self.deferrable().next().is_some(),
            DeferTools::Never => false,
            DeferTools::Auto => {
                self.deferrable().count() > MANY_TOOLS
                    || self.deferrable().map(|tool| tokens_of(tool.spec())).sum::<u64>() > most
            }
        }
    }

    /// What a model is offered in a new conversation.
    pub(crate) fn offered_specs(&mut self, is_guided: bool) -> Vec<ToolSpec> {
        self.load_tools(false);
        let mut specs = self.specs(is_guided, self.defers());
        let patch = self.offer.as_ref().and_then(|offer| offer.own.get(PATCH));
        let prefers_patch = !is_guided
            && habits::writes_patches(self.settings.catalog().resolve(&self.settings.device));
        if let (true, Some(patch), Some(edit)) =
            (prefers_patch, patch, specs.iter_mut().find(|spec| spec.name == EDIT))
        {
            *edit = patch.spec().clone();
        }
        specs
    }

    pub(crate) fn specs(&self, is_guided: bool, defers: bool) -> Vec<ToolSpec> {
        let mut specs = if is_guided { self.tools.plain_specs() } else { self.tools.specs() };
        specs.retain(|spec| !defers || self.is_built_in(&spec.name));
        for mut own in self.offer.iter().flat_map(|offer| offer.own.specs()) {
            match own.name.as_str() {
                PATCH => continue,
                SEARCH | CALL if !defers => continue,
                EXECUTE if !defers && !self.settings.code_mode => continue,
                EXECUTE => {
                    let shown = self
                        .tools
                        .iter()
                        .filter(|tool| !defers || self.is_built_in(&tool.spec().name));
                    let functions: Vec<_> = shown.map(|tool| function_of(&**tool, false)).collect();
                    own.description += &format!("\n{}", yoke_code::declarations(&functions));
                    own.description +=
                        if defers { "tool_search gives the signatures of the others." } else { "" };
                }
                _ => {}
            }
            specs.push(own);
        }
        specs
    }

    /// What a person should see of a call before it runs, such as a diff.
    #[doc(hidden)]
    pub fn preview(&self, state: &State, call: &Call) -> Option<String> {
        let (_, tool, arguments) = self.resolve(state, call, false).ok()?;
        tool.preview(&arguments, &CallContext::new(&self.workspace))
    }

    /// The tool that a call means and its checked arguments, or what is wrong, for the model.
    pub(crate) fn resolve(
        &self,
        state: &State,
        call: &Call,
        in_script: bool,
    ) -> Result<(Kind, Arc<dyn Tool>, Value), String> {
        let own = self
            .offer
            .as_ref()
            .map(|offer| &offer.own)
            .filter(|own| !in_script && own.get(&call.name).is_some());
        let (tool, arguments) = own.unwrap_or(&self.tools).check(call)?;
        let lists = |name: &str| {
            state.context().is_none_or(|context| context.tools.iter().any(|tool| tool.name == name))
        };
        let is_deferred = own.is_none()
            && !self.is_built_in(&call.name)
            && self.tools.get(CALL).is_none()
            && lists(CALL);
        // Scripts still edit with `edit`, and a model may fall back on it.
        let is_replaced = call.name == EDIT && self.has_default_tools() && lists(PATCH);
        if !is_deferred && !is_replaced && !lists(&call.name) {
            return Err(format!("The tool {} is not offered in this conversation.", call.name));
        }
        match own.map(|_| call.name.as_str()) {
            Some(CALL) => {
                let inner = arguments.get("arguments").map(Value::to_string).unwrap_or_default();
                self.resolve(
                    state,
                    &Call::new("", arguments["name"].as_str().unwrap_or_default(), inner),
                    true,
                )
            }
            Some(EXECUTE) => Ok((Kind::Script, tool, arguments)),
            Some(DELEGATE) => Ok((Kind::Delegate, tool, arguments)),
            _ => Ok((Kind::Plain, tool, arguments)),
        }
    }
}
