//! What settings bring in from other programs' files: MCP servers, hooks and rules.

use super::Settings;
use super::file::check_costs;
use super::trust::TrustStore;
use crate::discovery::config::{self, ConfigFile};
use crate::discovery::plugin::Plugin;
use crate::hooks::settings::HookFile;
use std::path::{Path, PathBuf};
use yoke_tools::{McpSettings, config_file, mcp};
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
    for file in settings.mcp_config.clone() {
        let document = config_file::read(&file)?;
        // A file that the user has named must have servers, and their prices must be sound.
        for entry in mcp::servers_in(&document, &file)? {
            if let Ok(server) = &entry.settings {
                check_costs(&entry.name, server).map_err(|error| error.about(file.display()))?;
            }
        }
        let read = ConfigFile::of(document, &file, None);
        settings.origin.warnings.extend(read.unused.warnings_about(&file));
        add_file(settings, ConfigFile { hooks: Vec::new(), ..read });
    }
    Ok(())
}

/// Adds all that a file brings.
fn add_file(settings: &mut Settings, file: ConfigFile) {
    for (name, server) in file.servers {
        match settings.mcp.get_mut(&name) {
            Some(own) if own.check().is_ok() => {}
            Some(own) => complete(own, server),
            None => drop(settings.mcp.insert(name, server)),
        }
    }
    settings.hooks.extend(file.hooks);
    settings.rules.extend(file.rules);
    settings.origin.warnings.extend(file.faults);
    settings.origin.files_read.push(file.path);
}

fn complete(own: &mut McpSettings, imported: McpSettings) {
    own.command = imported.command;
    own.url = imported.url;
    own.folder = imported.folder;
    own.env = imported.env.into_iter().chain(own.env.clone()).collect();
    own.headers = imported.headers.into_iter().chain(own.headers.clone()).collect();
    own.costs = imported.costs.into_iter().chain(own.costs.clone()).collect();
    own.tools = own.tools.take().or(imported.tools);
    own.exclude_tools.extend(imported.exclude_tools);
    own.env_file = own.env_file.take().or(imported.env_file);
    own.sse |= imported.sse;
    own.required |= imported.required;
}

/// Adds the hooks of `hook_config`, and what its `permissions` refuse.
pub fn add_hook_files(settings: &mut Settings) -> Result<()> {
    for file in settings.hook_config.clone() {
        let hook_file = HookFile::read(&file)?;
        let project =
            file.parent().filter(|folder| folder.ends_with(".claude")).and_then(Path::parent);
        let project = project.filter(|folder| *folder != yoke_sys::home());
        let mut read = ConfigFile::of(hook_file.other_keys(), &file, project);
        if hook_file.is_empty() {
            read.unused.warnings.push("it has no `hooks`".into());
        }
        let (hooks, skipped) = hook_file.into_hooks(&file)?;
        read.unused.warnings.extend(skipped);
        settings.origin.warnings.extend(read.unused.warnings_about(&file));
        add_file(settings, ConfigFile { hooks, servers: Vec::new(), faults: Vec::new(), ..read });
    }
    Ok(())
}

/// Opens each plugin, and adds its servers and hooks. Naming a plugin trusts it.
pub fn add_plugins(settings: &mut Settings) -> Result<()> {
    for folder in settings.plugins.clone() {
        let plugin = Plugin::open(&folder)?;
        if settings.origin.plugins.contains(&plugin) {
            continue;
        }
        for read in plugin.config_files() {
            match read {
                Ok(file) => {
                    settings.origin.warnings.extend(file.unused.warnings_about(&file.path));
                    add_file(settings, file);
                }
                Err(error) => settings.origin.warnings.push(skipped(&error)),
            }
        }
        // Its scripts run outside the sandbox.
        settings.origin.files_read.push(plugin.root.clone());
        settings.origin.plugins.push(plugin);
    }
    Ok(())
}

fn skipped(error: &yoke_transcript::Error) -> String {
    format!("{}; the file is skipped", error.message())
}

/// Adds the files in the usual places that the user has trusted, and names the project's others.
pub fn add_found_files(settings: &mut Settings, trust: TrustStore<'_>) {
    let Ok(workspace) = settings.workspace.canonicalize() else { return };
    if !settings.discovers() {
        return;
    }
    let named = settings.mcp_config.iter().chain(&settings.hook_config);
    let named: Vec<PathBuf> = named.filter_map(|file| file.canonicalize().ok()).collect();
    let mut untrusted = Vec::new();
    let mut in_use = Vec::new();
    for candidate in config::candidates(&workspace) {
        let was_trusted = trust.has_ever_accepted(&candidate.path);
        let is_named = candidate.path.canonicalize().is_ok_and(|path| named.contains(&path));
        let is_wanted =
            candidate.project.is_some() || (was_trusted && !settings.origin.is_isolated);
        if is_named || !is_wanted {
            continue;
        }
        match candidate.read(&workspace) {
            Ok(file) if candidate.is_trusted(&file, trust) => in_use.push(file),
            Ok(file) => {
                untrusted.extend(describe_untrusted(&file, &workspace));
                settings.origin.warnings.extend(file.faults);
                // A change to its programs must not lift the guards that the user took on.
                if was_trusted {
                    settings.rules.extend(file.rules);
                }
            }
            Err(error) => settings.origin.warnings.push(skipped(&error)),
        }
    }
    let switched_off: Vec<String> =
        in_use.iter().flat_map(|file| file.switched_off.clone()).collect();
    let has_no_hooks = in_use.iter().any(|file| file.disables_hooks);
    for mut file in in_use {
        file.servers
            .iter_mut()
            .for_each(|(name, server)| server.disabled |= switched_off.contains(name));
        if has_no_hooks {
            file.hooks.clear();
        }
        add_file(settings, file);
    }
    if !untrusted.is_empty() {
        settings.origin.warnings.push(format!(
            "not trusted, and so not used: {}. `yoke doctor` shows more, and `yoke trust --all` \
             accepts them.",
            untrusted.join(", ")
        ));
    }
}

fn describe_untrusted(file: &ConfigFile, workspace: &Path) -> Option<String> {
    if !file.matters() {
        return None;
    }
    let mut contents = vec![file.summary()];
    contents.retain(|summary| !summary.is_empty());
    contents.extend(file.unused.warnings.iter().cloned());
    let name = file.path.strip_prefix(workspace).unwrap_or(&file.path);
    Some(format!("{} ({})", name.display(), contents.join("; ")))
}

/// A hook that is declared twice runs once.
pub fn remove_repeated_hooks(settings: &mut Settings) {
    for hook in std::mem::take(&mut settings.hooks) {
        if !settings.hooks.contains(&hook) {
            settings.origin.warnings.extend(hook.never_runs());
            settings.hooks.push(hook);
        }
    }
}
