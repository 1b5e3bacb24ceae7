//! The tools of a set of servers.

use super::listing::Listing;
use super::server::Server;
use super::tool::McpTool;
use crate::{CallContext, Tool};
use std::sync::Arc;
use yoke_text::nearest;
use yoke_transcript::{Error, Result};

/// What some servers offer.
#[derive(Default)]
#[non_exhaustive]
pub struct ServerTools {
    /// The tools that the settings let through.
    pub tools: Vec<Arc<dyn Tool>>,
    /// What servers say about using their tools, each with its name.
    pub instructions: Vec<(String, String)>,
    /// What the user should hear, such as that a server is down.
    pub warnings: Vec<String>,
    /// Why a `required` server has no tools.
    pub failure: Option<Error>,
}

impl ServerTools {
    /// Takes note of a server that cannot be used.
    pub fn add_fault(&mut self, error: Error, is_required: bool) {
        if is_required {
            let hint = "it is `required`: mend it, or take that key out of its settings";
            self.failure.get_or_insert(error.hint(hint));
        } else {
            self.warnings.push(error.message().into());
        }
    }

    fn add(&mut self, server: &Arc<Server>, listing: Listing) {
        let has_own_reader =
            listing.tools.iter().any(|tool| tool["name"] == McpTool::READ_RESOURCE);
        let mut tools: Vec<McpTool> =
            listing.tools.into_iter().map(|tool| McpTool::new(server, tool)).collect();
        if listing.has_resources && !has_own_reader {
            tools.push(McpTool::for_resources(server));
        }
        let mut faults = listing.faults;
        let names: Vec<&str> = tools.iter().map(McpTool::own_name).collect();
        // A misspelt name would leave the real tool without its price.
        for priced in server.settings.costs.keys().filter(|name| !names.contains(&name.as_str())) {
            let guess = match nearest(priced, names.iter().copied()) {
                Some(near) => format!("; did you mean `{near}`?"),
                None => String::new(),
            };
            faults.push(format!("`costs` names the unknown tool `{priced}`{guess}"));
        }
        let had_tools = !tools.is_empty();
        tools.retain(|tool| server.offers(tool.own_name()));
        if had_tools && tools.is_empty() {
            faults.push("`tools` matches none of its tools".into());
        }
        if !tools.is_empty() && !listing.instructions.is_empty() {
            self.instructions.push((server.name().into(), listing.instructions));
        }
        self.tools.extend(tools.into_iter().map(|tool| Arc::new(tool) as _));
        for fault in faults {
            self.warnings.push(format!("the MCP server `{}`: {fault}", server.name()));
        }
    }
}

/// The tools of all the servers, which start side by side if need be. With `refresh`, no cached
/// list is used.
pub fn tools_of(servers: &[Arc<Server>], refresh: bool, context: &CallContext<'_>) -> ServerTools {
    let listings: Vec<Result<Listing>> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            servers.iter().map(|server| scope.spawn(|| list(server, refresh, context))).collect();
        let crashed = |_| Err(Error::failed("a listing crashed"));
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(crashed)).collect()
    });
    let mut all = ServerTools::default();
    for (server, listing) in servers.iter().zip(listings) {
        match listing {
            Ok(listing) => all.add(server, listing),
            Err(error) => all.add_fault(error, server.settings.required),
        }
    }
    all
}

fn list(server: &Server, refresh: bool, context: &CallContext<'_>) -> Result<Listing> {
    if let Some(current) = server.current_listing(context) {
        return Ok(current);
    }
    // A cached list does not say whether the server is up now.
    if !refresh
        && !server.settings.required
        && let Some(cached) = server.cached_listing()
    {
        return Ok(cached);
    }
    server.connect(context)?;
    server.current_listing(context).ok_or_else(|| Error::failed("no list"))
}
