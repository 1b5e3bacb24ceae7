//! Loading the tools that take time to find: those of MCP servers, and skills.

use super::own_tools::own_tools;
use crate::script::names::Names;
use crate::settings::Settings;
use crate::tool_names::{DELEGATE, PATCH};
use std::sync::Arc;
use yoke_tools::mcp::{self, Server};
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
    /// Why a `required` MCP server has no tools.
    pub failure: Option<Error>,
}

/// What loading needs.
pub struct Loader<'a> {
    pub settings: &'a Settings,
    pub context: &'a CallContext<'a>,
    pub mcp_host: Option<Arc<dyn McpHost>>,
    /// No cached list of a server's tools is used.
    pub refreshes: bool,
}

impl Loader<'_> {
    /// Adds the rest to `tools`. Also returns what the user should be warned of.
    pub fn load(&self, mut tools: Toolbox) -> (LoadedTools, Vec<String>) {
        let mut from_servers = self.list_servers();
        let mut warnings = std::mem::take(&mut from_servers.warnings);
        for tool in from_servers.tools {
            if let Err(error) = tools.add_checked(tool) {
                warnings.push(error.message().into());
            }
        }
        let own = self.own_toolbox(&tools, &mut warnings);
        let names = Names::of(&tools);
        (LoadedTools { tools, own, names, failure: from_servers.failure }, warnings)
    }

    fn list_servers(&self) -> mcp::ServerTools {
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
        listed
    }

    fn own_toolbox(&self, tools: &Toolbox, warnings: &mut Vec<String>) -> Toolbox {
        let settings = self.settings;
        let searchable = tools.iter().filter(|tool| !settings.has_builtin(&tool.spec().name));
        let mut candidates =
            own_tools(searchable.cloned().collect(), settings.has_builtin(DELEGATE));
        let searches_usual_folders = settings.skills == Some(true);
        let (skills, skill_warnings) = Skills::discover(
            self.context.workspace,
            &settings.skill_folders,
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
