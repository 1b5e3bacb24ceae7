//! What settings bring in from other programs' files: MCP servers and hooks.

use super::Settings;
use super::file::check_costs;
use super::trust::TrustStore;
use crate::hooks::settings::HookFile;
use yoke_tools::McpSettings;
use yoke_transcript::{Context, Result};

/// Adds the servers of the files that are named now, or were when the conversation began.
pub fn add_servers(
    settings: &mut Settings,
    context: Option<&Context>,
    trust: TrustStore<'_>,
) -> Result<()> {
    for file in &settings.mcp_config {
        trust.note_named(file);
    }
    for file in context.into_iter().flat_map(|context| &context.mcp_config) {
        // A transcript from elsewhere must not be able to vouch for a file.
        if trust.was_named(file) && file.exists() && !settings.mcp_config.contains(file) {
            settings.mcp_config.push(file.clone());
        }
    }
    add_server_files(settings)
}

/// Adds the servers of `mcp_config`. A table under `[mcp]` that has no command or URL of its own
/// adds its keys to theirs.
pub fn add_server_files(settings: &mut Settings) -> Result<()> {
    for file in &settings.mcp_config {
        settings.origin.files_read.push(file.clone());
        for (name, server) in yoke_tools::mcp::read_servers(file)? {
            let server = match server {
                Ok(server) => server,
                Err(error) => {
                    settings.origin.warnings.push(format!(
                        "{}: the MCP server `{name}` is skipped: {}",
                        file.display(),
                        error.message()
                    ));
                    continue;
                }
            };
            check_costs(&name, &server).map_err(|error| error.about(file.display()))?;
            match settings.mcp.get_mut(&name) {
                Some(own) if own.check().is_ok() => {}
                Some(own) => complete(own, server),
                None => drop(settings.mcp.insert(name, server)),
            }
        }
    }
    Ok(())
}

fn complete(own: &mut McpSettings, imported: McpSettings) {
    own.command = imported.command;
    own.url = imported.url;
    own.folder = imported.folder;
    own.env = imported.env.into_iter().chain(own.env.clone()).collect();
    own.headers = imported.headers.into_iter().chain(own.headers.clone()).collect();
    own.costs = imported.costs.into_iter().chain(own.costs.clone()).collect();
    own.tools = own.tools.take().or(imported.tools);
    own.required |= imported.required;
}

/// Adds the hooks of `hook_config`. A hook that is declared twice runs once.
pub fn add_hooks(settings: &mut Settings) -> Result<()> {
    for file in &settings.hook_config {
        let (hooks, warnings) = HookFile::read(file)?.into_hooks(file)?;
        settings.hooks.extend(hooks);
        settings.origin.warnings.extend(warnings);
        settings.origin.files_read.push(file.clone());
    }
    for hook in std::mem::take(&mut settings.hooks) {
        if !settings.hooks.contains(&hook) {
            settings.origin.warnings.extend(hook.never_runs());
            settings.hooks.push(hook);
        }
    }
    Ok(())
}
