//! MCP servers from `mcpServers` files.

use super::{Settings, trust};
use yoke_transcript::{Context, Result};

impl Settings {
    /// Adds the servers of the files that are named now, or were when the conversation began. A
    /// table under `[mcp]` that has no command or URL of its own adds its keys to theirs.
    pub(super) fn add_server_files(&mut self, context: Option<&Context>) -> Result<()> {
        self.mcp_config.iter().for_each(|file| trust::note_named(file));
        let recorded = context.into_iter().flat_map(|context| &context.mcp_config);
        // A transcript from elsewhere must not be able to vouch for a file.
        for file in recorded.filter(|file| trust::was_named(file) && file.exists()) {
            if !self.mcp_config.contains(file) {
                self.mcp_config.push(file.clone());
            }
        }
        for file in &self.mcp_config {
            self.origin.files_read.push(file.clone());
            for (name, server) in yoke_tools::mcp::read_servers(file)? {
                let warn = |cause: &str| {
                    format!("{}: the MCP server `{name}` is skipped: {cause}", file.display())
                };
                let Ok(server) =
                    server.map_err(|error| self.origin.warnings.push(warn(error.message())))
                else {
                    continue;
                };
                match self.mcp.get_mut(&name) {
                    Some(own) if own.check().is_ok() => {}
                    Some(own) => {
                        (own.command, own.url, own.folder) =
                            (server.command, server.url, server.folder);
                        own.env = server.env.into_iter().chain(own.env.clone()).collect();
                        own.headers =
                            server.headers.into_iter().chain(own.headers.clone()).collect();
                    }
                    None => drop(self.mcp.insert(name, server)),
                }
            }
        }
        Ok(())
    }
}
