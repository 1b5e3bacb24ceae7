//! The workspace that the settings describe, with all that must be out of the model's reach.

use crate::approval::words_of;
use crate::hooks::command::Launch;
use crate::settings::Settings;
use std::path::Path;
use std::time::Duration;
use yoke_model::Cloud;
use yoke_sys::Folders;
use yoke_tools::{Toolbox, Workspace};
use yoke_transcript::{Error, Result};

/// Keys of providers that have no preset. No tool gets them.
const OTHER_KEYS: &[&str] =
    &["HF_TOKEN", "GOOGLE_API_KEY", "AZURE_OPENAI_AD_TOKEN", "ANTHROPIC_AUTH_TOKEN"];

/// Where the user keeps skills and settings for agents. Those folders of other programs that may
/// hold the programs themselves are not hidden whole.
const PERSONAL_FOLDERS: &str = ".yoke .agents .codex .pi .config/opencode .claude.json \
    .claude/skills .claude/commands .claude/agents .claude/rules .claude/plugins .claude/projects \
    .claude/CLAUDE.md .claude/settings.json .cursor/commands .cursor/mcp.json .gemini/settings.json \
    .opencode/skills .opencode/skill .opencode/commands .opencode/command .opencode/agents .opencode/agent";

pub fn workspace_for(settings: &Settings, tools: &Toolbox, folders: &Folders) -> Result<Workspace> {
    let mut workspace =
        Workspace::with_folders(&settings.workspace, settings.sandbox.clone(), folders.clone())?;
    let is_text = |path: &Path| path.to_str().is_some();
    if !is_text(workspace.root()) || !settings.origin.file.as_deref().is_none_or(is_text) {
        return Err(Error::usage("the path of the workspace or the settings is not UTF-8")
            .hint("rename that folder"));
    }
    workspace.model_writes = tools.iter().any(|tool| tool.writes_workspace());
    workspace.fetch = settings.fetch.clone();
    workspace.output_limit = settings.max_output_bytes;
    workspace.timeout = Duration::try_from_secs_f64(settings.tool_timeout).map_err(Error::usage)?;
    let catalog = settings.catalog();
    let presets = catalog.borrow_presets();
    workspace.key_variables.extend(presets.values().filter_map(|preset| preset.key_env.clone()));
    workspace.key_variables.extend(OTHER_KEYS.iter().map(|key| key.to_string()));
    for device in devices_of(settings) {
        let preset = catalog.resolve(device).split('/').next().and_then(|name| presets.get(name));
        let secrets =
            preset.and_then(|preset| preset.cloud).map_or(&[][..], Cloud::secret_variables);
        workspace.key_variables.extend(secrets.iter().map(|name| name.to_string()));
    }
    if let Some(remote) = &settings.origin.remote {
        workspace.is_remote = true;
        workspace.key_variables.extend(remote.key_variables.clone());
        for path in &remote.hidden {
            workspace.hide(path);
        }
    }
    workspace.is_confined = settings.origin.is_in_trial;
    workspace.is_isolated = settings.origin.is_isolated;
    let personal = if workspace.is_isolated { PERSONAL_FOLDERS } else { "" };
    let personal = personal
        .split_whitespace()
        .map(|name| yoke_sys::home().join(name))
        .filter(|path| path.exists());
    for path in personal.chain(settings.origin.hidden.iter().cloned()) {
        workspace.hide(&path);
    }
    // Whatever decides, or runs outside the sandbox, must be out of the model's reach.
    let named_files = [&settings.schema, &settings.examples, &settings.code.compiler];
    for file in settings.origin.files_read.iter().chain(named_files.into_iter().flatten()) {
        workspace.protect(file);
    }
    let key_commands = presets.into_values().flat_map(|preset| preset.key_command.clone());
    protect_helpers(&mut workspace, settings, key_commands.collect())?;
    protect_tools(&mut workspace, settings);
    protect_hooks(&mut workspace, settings);
    Ok(workspace)
}

fn devices_of(settings: &Settings) -> impl Iterator<Item = &String> {
    let others = [&settings.fallback_device, &settings.review.device, &settings.delegate.device];
    [&settings.device].into_iter().chain(others.into_iter().flatten())
}

/// Protects yoke itself, the files of devices, the key commands and the approver.
fn protect_helpers(
    workspace: &mut Workspace,
    settings: &Settings,
    key_commands: Vec<String>,
) -> Result<()> {
    let here = std::path::absolute(".")?;
    let catalog = settings.catalog();
    let mut words = Vec::new();
    for device in devices_of(settings) {
        if let Some((_, file)) = catalog.resolve(device).split_once('/') {
            words.push(file.to_string());
        }
    }
    words.extend(key_commands);
    words.extend(settings.key_command.clone());
    words.extend(std::env::current_exe().ok().and_then(|path| path.to_str().map(String::from)));
    workspace.protect_files_of(&words, &here);
    if let Some(approver) = &settings.approver {
        let folder = here.join(&settings.origin.approver_folder);
        workspace.protect_files_of(&words_of(approver), &folder);
    }
    Ok(())
}

/// Protects the programs of declared tools and of MCP servers.
fn protect_tools(workspace: &mut Workspace, settings: &Settings) {
    for tool in settings.tools.values() {
        let folder = workspace.root().join(&tool.folder);
        for words in [&tool.command, &tool.cost_command] {
            workspace.protect_files_of(code_in(words, &folder), &folder);
        }
    }
    for server in settings.mcp.values() {
        // A server whose variables cannot be filled in never starts.
        if let Ok(server) = server.expanded(workspace) {
            workspace.protect_files_of(code_in(&server.command, &server.folder), &server.folder);
        }
    }
}

fn protect_hooks(workspace: &mut Workspace, settings: &Settings) {
    for hook in &settings.hooks {
        let launch = Launch::of(hook, workspace.root());
        for words in &launch.commands {
            workspace.protect_files_of(code_in(words, &launch.folder), &launch.folder);
        }
    }
    // Scripts there import one another, in ways that no reading of a command finds.
    let usual_folder = workspace.root().join(".claude/hooks");
    if !settings.hooks.is_empty() && usual_folder.exists() {
        workspace.protect(&usual_folder);
    }
}

/// The start of a command, as far as its script. Later words may name files that it must write.
fn code_in<'a>(words: &'a [String], folder: &Path) -> &'a [String] {
    const INTERPRETERS: [&str; 12] =
        ["sh", "bash", "zsh", "python", "node", "deno", "bun", "ruby", "perl", "php", "uv", "env"];
    let program = words.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
    let is_interpreter =
        INTERPRETERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let mut arguments = words.iter().skip(1);
    if is_interpreter && let Some(place) = arguments.position(|word| folder.join(word).is_file()) {
        return &words[..place + 2];
    }
    &words[..words.len().min(1)]
}
