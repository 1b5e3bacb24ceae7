//! The workspace that the settings describe, with all that must be out of the model's reach.

use crate::Settings;
use std::path::Path;
use std::time::Duration;
use yoke_tools::Workspace;
use yoke_transcript::{Error, Result};

/// Keys of providers that have no preset. No tool gets them.
const OTHER_KEYS: &[&str] =
    &["HF_TOKEN", "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN"];

pub fn workspace_for(settings: &Settings) -> Result<Workspace> {
    let mut workspace = Workspace::new(&settings.workspace, settings.sandbox.clone())?;
    if workspace.root().to_str().is_none()
        || settings.origin.file.as_deref().is_some_and(|file| file.to_str().is_none())
    {
        return Err(Error::usage("the path of the workspace or the settings is not UTF-8")
            .hint("rename that folder"));
    }
    workspace.model_writes = settings
        .builtin_tools
        .iter()
        .any(|name| ["write", "edit", "apply_patch", "bash"].contains(&name.as_str()));
    workspace.fetch = settings.fetch.clone();
    workspace.output_limit = settings.max_output_bytes;
    workspace.timeout = Duration::try_from_secs_f64(settings.tool_timeout).map_err(Error::usage)?;
    let catalog = settings.catalog();
    let presets = catalog.presets();
    workspace.key_variables = presets
        .values()
        .filter_map(|preset| preset.key_env.clone())
        .chain(OTHER_KEYS.iter().map(|key| key.to_string()))
        .collect();
    if let Some(remote) = &settings.origin.remote {
        workspace.is_remote = true;
        workspace.key_variables.extend(remote.key_variables.clone());
        remote.hidden.iter().for_each(|path| workspace.hide(path));
    }
    // Whatever decides, or runs outside the sandbox, must be out of the model's reach.
    settings
        .origin
        .files_read
        .iter()
        .chain(&settings.schema)
        .chain(&settings.examples)
        .chain(&settings.code.compiler)
        .for_each(|file| workspace.protect(file));
    let here = std::path::absolute(".")?;
    let devices = [&settings.device]
        .into_iter()
        .chain(&settings.fallback_device)
        .chain(&settings.review.device)
        .chain(&settings.delegate.device);
    let device_files =
        devices.filter_map(|name| Some(catalog.resolve(name).split_once('/')?.1.to_string()));
    let key_commands = presets
        .into_values()
        .flat_map(|preset| preset.key_command)
        .chain(settings.key_command.clone());
    let own_program = std::env::current_exe().ok().and_then(|path| path.to_str().map(String::from));
    workspace.protect_files_of(
        &Vec::from_iter(device_files.chain(key_commands).chain(own_program)),
        &here,
    );
    if let Some(approver) = &settings.approver {
        workspace.protect_files_of(
            &crate::approval::words_of(approver),
            &here.join(&settings.origin.approver_folder),
        );
    }
    for tool in settings.tools.values() {
        let folder = Path::new(workspace.root()).join(&tool.folder);
        [&tool.command, &tool.cost_command]
            .into_iter()
            .for_each(|words| workspace.protect_files_of(code_in(words, &folder), &folder));
    }
    for server in settings.mcp.values() {
        // A server whose variables cannot be filled in never starts.
        if let Ok(server) = server.expanded(&workspace) {
            workspace.protect_files_of(code_in(&server.command, &server.folder), &server.folder);
        }
    }
    Ok(workspace)
}

/// The start of a command, as far as its script. Later words may name files that it must write.
fn code_in<'a>(words: &'a [String], folder: &Path) -> &'a [String] {
    const INTERPRETERS: [&str; 12] =
        ["sh", "bash", "zsh", "python", "node", "deno", "bun", "ruby", "perl", "php", "uv", "env"];
    let program = words.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
    let is_interpreter =
        INTERPRETERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let script =
        words.iter().skip(1).position(|word| is_interpreter && folder.join(word).is_file());
    &words[..script.map_or(1, |place| place + 2).min(words.len())]
}
