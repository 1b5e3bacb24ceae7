//! What a server offers. It is cached, so that a server need not start until it is called.

use super::connection::{Ask, Connection};
use super::server::Server;
use super::tool::McpTool;
use crate::{CallContext, Tool};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use yoke_transcript::support::{Folder, clip, digest, json_line, write_atomically};
use yoke_transcript::{Error, Result};

const FRESH_FOR: Duration = Duration::from_secs(86_400);

#[derive(Serialize, Deserialize)]
pub struct Listing {
    tools: Vec<Value>,
    has_resources: bool,
    pub is_legacy: bool,
    /// Why some tools are left out.
    faults: Vec<String>,
}

/// New settings, or a change to a file that the command names, make a new entry.
fn cache_file(server: &Server) -> PathBuf {
    let settings = &server.settings;
    let changed = |word: &String| {
        settings.folder.join(word).metadata().ok().filter(|about| about.is_file())?.modified().ok()
    };
    let key = format!("{settings:?} {:?}", Vec::from_iter(settings.command.iter().map(changed)));
    Folder::Cache.path().join("mcp").join(format!("{}.json", &digest(key)[..32]))
}

impl Listing {
    pub async fn of(connection: &Connection) -> Result<Self> {
        let about = connection.about();
        let offers = |what: &str| !about["capabilities"][what].is_null();
        // Some servers have tools and do not say so.
        let tools = match connection.ask(Ask::Tools).await {
            Err(error)
                if offers("tools")
                    || !connection.is_open()
                    || error.kind() == yoke_transcript::ErrorKind::Usage =>
            {
                return Err(error);
            }
            tools => super::typed::<Vec<Value>>(tools.unwrap_or_default()).unwrap_or_default(),
        };
        let has_resources = offers("resources")
            && connection.ask(Ask::Resources).await.is_ok_and(|all| all.get(0).is_some());
        let mut faults = Vec::new();
        let is_usable = |tool: &Value| {
            let compiled = match tool["name"].is_string() && tool["inputSchema"].is_object() {
                true => jsonschema::validator_for(&tool["inputSchema"])
                    .map_err(|cause| cause.to_string()),
                false => Err("it needs a `name` and an `inputSchema`".to_string()),
            };
            let fault = |cause: String| {
                format!("the tool {} is left out, as its schema is invalid: {cause}", tool["name"])
            };
            compiled.map_err(|cause| faults.push(clip(&fault(cause), 300).into())).is_ok()
        };
        let tools = tools.into_iter().filter(is_usable).collect();
        let is_legacy = about["protocolVersion"].as_str().is_some_and(|version| version < "2026");
        Ok(Self { tools, has_resources, is_legacy, faults })
    }

    pub fn cached(server: &Server) -> Option<Self> {
        let file = cache_file(server);
        file.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < FRESH_FOR)?;
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub fn store(&self, server: &Server) {
        let file = cache_file(server);
        file.parent().map(yoke_sys::paths::prune);
        let _ = write_atomically(&file, json_line(self).as_bytes());
    }
}

/// The tools of all the servers, which start side by side if need be; and a warning for each fault.
pub fn tools_of(
    servers: &[Arc<Server>],
    refresh: bool,
    context: &CallContext<'_>,
) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
    let list = |server: &Server| match Listing::cached(server).filter(|_| !refresh) {
        Some(known) => Ok(known),
        None => server
            .connect(context)?
            .1
            .or_else(|| Listing::cached(server))
            .ok_or_else(|| Error::failed("no list")),
    };
    let listings: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = servers.iter().map(|server| scope.spawn(|| list(server))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|_| Err(Error::failed("a listing crashed"))))
            .collect()
    });
    let (mut tools, mut warnings) = (Vec::<Arc<dyn Tool>>::new(), Vec::new());
    for (server, listing) in servers.iter().zip(listings) {
        let Ok(listing) = listing.map_err(|error| warnings.push(error.message().into())) else {
            continue;
        };
        let is_taken = listing.tools.iter().any(|tool| tool["name"] == McpTool::READ_RESOURCE);
        let resources =
            (listing.has_resources && !is_taken).then(|| McpTool::for_resources(server));
        let offered = listing.tools.into_iter().map(|tool| McpTool::new(server, tool));
        tools.extend(offered.chain(resources).map(|tool| Arc::new(tool) as _));
        warnings.extend(
            listing
                .faults
                .iter()
                .map(|fault| format!("the MCP server `{}`: {fault}", server.name())),
        );
    }
    (tools, warnings)
}
