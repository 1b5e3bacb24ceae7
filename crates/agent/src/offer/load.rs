//! Loading the tools that take time to find: those of MCP servers, skills and named subagents.

use super::own_tools::{Search, own_tools};
use crate::discovery::subagents::{self, NamedSubagent};
use crate::script::names::Names;
use crate::settings::Settings;
use crate::tool_names::{DELEGATE, PATCH};
use std::sync::Arc;
use yoke_tools::mcp::{self, Server};
use yoke_tools::search::Embed;
use yoke_tools::skills::Skills;
use yoke_tools::{CallContext, McpHost, Toolbox};
use yoke_transcript::Error;

/// Every tool that a conversation can have.
pub struct LoadedTools {
    /// The built-in tools, the user's, and those of MCP servers.
    pub tools: Toolbox,
    /// The agent's own tools, which scripts cannot call.
    pub own: Toolbox,
    pub names: Names,
    pub servers: Vec<Arc<Server>>,
    /// What servers say about using their tools, each with its name.
    pub instructions: Vec<(String, String)>,
    pub subagents: Vec<Arc<NamedSubagent>>,
    /// Why a `required` MCP server has no tools.
    pub failure: Option<Error>,
}

/// What loading needs.
pub struct Loader<'a> {
    pub settings: &'a Settings,
    pub context: &'a CallContext<'a>,
    pub mcp_host: Option<Arc<dyn McpHost>>,
    pub search_model: Option<Arc<dyn Embed>>,
    /// No cached list of a server's tools is used.
    pub refreshes: bool,
}

impl Loader<'_> {
    /// Adds the rest to `tools`. Also returns what the user should be warned of.
    pub fn load(&self, tools: Toolbox) -> (LoadedTools, Vec<String>) {
        let mut servers = Vec::new();
        let mut faults = Vec::new();
        for (name, settings) in self.settings.mcp.iter().filter(|(_, server)| !server.disabled) {
            match Server::new(name, settings, self.context.workspace, self.mcp_host.clone()) {
                Ok(server) => servers.push(Arc::new(server)),
                Err(error) => faults.push((error, settings.required)),
            }
        }
        let mut listed = mcp::tools_of(&servers, self.refreshes, self.context);
        for (error, is_required) in faults {
            listed.add_fault(error, is_required);
        }
        self.combine(tools, servers, listed)
    }

    /// The same with servers that are running already, and so keep their state. One that failed
    /// before is not tried again.
    pub fn reload(&self, tools: Toolbox, old: &LoadedTools) -> LoadedTools {
        let had_tools = |server: &&Arc<Server>| {
            let mut owners = old.tools.iter().filter_map(|tool| tool.server());
            server.has_new_tools() || owners.any(|(owner, _)| owner == server.name())
        };
        let working: Vec<Arc<Server>> = old.servers.iter().filter(had_tools).cloned().collect();
        let listed = mcp::tools_of(&working, false, self.context);
        self.combine(tools, old.servers.clone(), listed).0
    }

    fn combine(
        &self,
        mut tools: Toolbox,
        servers: Vec<Arc<Server>>,
        listed: mcp::ServerTools,
    ) -> (LoadedTools, Vec<String>) {
        let mcp::ServerTools { tools: of_servers, instructions, mut warnings, failure, .. } =
            listed;
        for tool in of_servers {
            if let Err(error) = tools.add_checked(tool) {
                warnings.push(error.message().into());
            }
        }
        let mut subagents = Vec::new();
        if self.settings.may_delegate() {
            let (found, skipped) = subagents::discover(self.settings, self.context.workspace);
            subagents.extend(found.into_iter().map(Arc::new));
            warnings.extend(skipped);
        }
        let own = self.own_toolbox(&tools, &subagents, &mut warnings);
        let names = Names::of(&tools);
        (LoadedTools { tools, own, names, servers, instructions, subagents, failure }, warnings)
    }

    fn own_toolbox(
        &self,
        tools: &Toolbox,
        subagents: &[Arc<NamedSubagent>],
        warnings: &mut Vec<String>,
    ) -> Toolbox {
        let settings = self.settings;
        let searchable = tools.iter().filter(|tool| !settings.has_builtin(&tool.spec().name));
        let search = Search::new(searchable.cloned().collect(), self.search_model.clone());
        let mut candidates = own_tools(search, settings.has_builtin(DELEGATE), subagents);
        let searches_usual_folders = settings.skills == Some(true);
        let (skills, skill_warnings) = Skills::discover(
            self.context.workspace,
            &settings.all_skill_folders(),
            searches_usual_folders,
        );
        warnings.extend(skill_warnings);
        if let Some(skills) = skills {
            candidates.push(Arc::new(skills));
        }
        // These names all differ, so adding cannot fail.
        let mut own = Toolbox::default();
        for tool in candidates.into_iter().filter(|tool| tools.get(&tool.spec().name).is_none()) {
            let _ = own.add_checked(tool);
        }
        if settings.has_default_tools() && tools.get(PATCH).is_none() {
            let _ = own.add_builtin(PATCH);
        }
        own
    }
}
