//! The settings files of other programs, for their MCP servers, hooks and refusals.

use super::{Unused, permissions};
use crate::hooks::settings::{HookFile, HookSettings};
use crate::policy::rules::Rule;
use crate::settings::file::check_costs;
use crate::settings::trust::{TrustStore, project_folders};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use yoke_sys::home;
use yoke_text::digest;
use yoke_tools::{McpSettings, config_file, mcp};
use yoke_transcript::Result;

/// In a project. Of two servers with one name, the earlier file's is used.
const IN_PROJECT: [&str; 12] = [
    ".claude/settings.local.json",
    ".claude/settings.json",
    ".mcp.json",
    ".vscode/mcp.json",
    ".cursor/mcp.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/settings.json",
];
const AT_HOME: [&str; 10] = [
    ".claude/settings.json",
    ".claude.json",
    ".config/Code/User/mcp.json",
    "Library/Application Support/Code/User/mcp.json",
    ".cursor/mcp.json",
    ".config/opencode/opencode.json",
    ".config/opencode/opencode.jsonc",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/settings.json",
];
/// Keys at the top of a file that are read, or that say nothing.
const KNOWN_KEYS: [&str; 10] = [
    "$schema",
    "description",
    "mcpServers",
    "servers",
    "mcp_servers",
    "mcp",
    "inputs",
    "permissions",
    "disableAllHooks",
    "disabledMcpjsonServers",
];

/// What yoke takes from one file.
#[derive(Default)]
pub struct ConfigFile {
    pub path: PathBuf,
    pub servers: Vec<(String, McpSettings)>,
    pub hooks: Vec<HookSettings>,
    pub rules: Vec<Rule>,
    /// Servers that it switches off, whichever file declares them.
    pub switched_off: Vec<String>,
    /// It switches off the hooks of all such files.
    pub disables_hooks: bool,
    pub unused: Unused,
    /// Servers and hooks that are left out because they are malformed.
    pub faults: Vec<String>,
    /// Changes whenever what the file would start changes.
    pub fingerprint: String,
}

/// A file that exists in one of the usual places.
pub struct Candidate {
    pub path: PathBuf,
    /// The folder of the project that it came with; nothing for a file of the user's own.
    pub project: Option<PathBuf>,
}

/// Those of the project, nearest first, and then the user's.
pub fn candidates(workspace: &Path) -> Vec<Candidate> {
    let home = home();
    let mut all = Vec::new();
    for folder in project_folders(workspace).filter(|folder| *folder != home) {
        let found = |name| Candidate { path: folder.join(name), project: Some(folder.into()) };
        all.extend(IN_PROJECT.map(found));
    }
    all.extend(AT_HOME.map(|name| Candidate { path: home.join(name), project: None }));
    all.retain(|candidate| candidate.path.is_file());
    all
}

impl Candidate {
    pub fn read(&self, workspace: &Path) -> Result<ConfigFile> {
        let mut document = config_file::read(&self.path)?;
        if self.path.ends_with(".claude.json") {
            document = servers_of_claude(&document, workspace);
        }
        Ok(ConfigFile::of(document, &self.path, self.project.as_deref()))
    }

    /// A project's file is trusted until its programs change. Only the user changes their own.
    pub fn is_trusted(&self, file: &ConfigFile, trust: TrustStore<'_>) -> bool {
        match self.project {
            Some(_) => trust.accepts(&self.path, &file.fingerprint),
            None => trust.has_ever_accepted(&self.path),
        }
    }
}

/// Claude Code keeps the user's servers, and those of each project, among much else in one file.
fn servers_of_claude(document: &Value, workspace: &Path) -> Value {
    let projects = project_folders(workspace).filter_map(Path::to_str);
    let mut servers = serde_json::Map::new();
    let mut switched_off = Vec::new();
    for scope in projects.map(|folder| &document["projects"][folder]).chain([document]) {
        for key in ["disabledMcpjsonServers", "disabledMcpServers"] {
            switched_off.extend(scope[key].as_array().into_iter().flatten());
        }
        for (name, server) in scope["mcpServers"].as_object().into_iter().flatten() {
            servers.entry(name).or_insert(server.clone());
        }
    }
    json!({"mcpServers": servers, "disabledMcpjsonServers": switched_off})
}

impl ConfigFile {
    /// `project` is where its servers run and its rules' paths start; by default the workspace.
    pub fn of(document: Value, path: &Path, project: Option<&Path>) -> Self {
        let mut file = Self { path: path.into(), ..Self::default() };
        file.add_servers(&document, project);
        file.disables_hooks = document["disableAllHooks"] == true;
        // Gemini CLI has other events and units under the same key.
        let has_claude_hooks = !path.ends_with(".gemini/settings.json");
        if has_claude_hooks && document["hooks"].as_object().is_some_and(|all| !all.is_empty()) {
            file.add_hooks(&document);
        }
        file.rules = permissions::rules_in(&document["permissions"], project, &mut file.unused);
        for key in document.as_object().into_iter().flat_map(|keys| keys.keys()) {
            let is_server = file.servers.iter().any(|(name, _)| name == key);
            let is_read =
                KNOWN_KEYS.contains(&key.as_str()) || (key == "hooks" && has_claude_hooks);
            if !is_server && !is_read {
                file.unused.add_key(key);
            }
        }
        let programs = ["hooks", "disableAllHooks", "mcpServers", "servers", "mcp_servers", "mcp"];
        let programs = programs.map(|key| &document[key]);
        let bare: Vec<&Value> = file.servers.iter().map(|(name, _)| &document[name]).collect();
        let covered = json!([programs, bare, document["inputs"], file.unused.warnings]);
        file.fingerprint = digest(covered.to_string());
        file
    }

    fn add_servers(&mut self, document: &Value, project: Option<&Path>) {
        // Gemini CLI keeps the lists that allow and exclude servers here.
        let lists = document["mcp"].as_object().into_iter().flatten();
        let lists: Vec<&String> =
            lists.filter(|(_, value)| !value.is_object()).map(|(key, _)| key).collect();
        lists.iter().for_each(|key| self.unused.add_key(&format!("mcp.{key}")));
        for entry in mcp::servers_in(document, &self.path).unwrap_or_default() {
            let name = entry.name;
            if lists.contains(&&name) {
                continue;
            }
            entry.ignored_keys.iter().for_each(|key| self.unused.add_key(&format!("{name}.{key}")));
            match entry.settings.and_then(|server| check_costs(&name, &server).map(|()| server)) {
                Ok(mut server) => {
                    if server.folder.as_os_str().is_empty() {
                        server.folder = project.map(PathBuf::from).unwrap_or_default();
                    }
                    self.servers.push((name, server));
                }
                Err(error) => self.faults.push(format!(
                    "{}: the MCP server `{name}` is skipped: {}",
                    self.path.display(),
                    error.message()
                )),
            }
        }
        let switched_off = document["disabledMcpjsonServers"].as_array().into_iter().flatten();
        for name in switched_off.filter_map(Value::as_str) {
            self.switched_off.push(name.into());
        }
    }

    fn add_hooks(&mut self, document: &Value) {
        match HookFile::of(document, &self.path).and_then(|file| file.into_hooks(&self.path)) {
            Ok((hooks, skipped)) => {
                self.hooks = hooks;
                self.unused.warnings.extend(skipped);
            }
            Err(error) => self.faults.push(format!("{}; its hooks do not run", error.message())),
        }
    }

    /// Whether trusting it would change anything, or tell the user anything.
    pub fn matters(&self) -> bool {
        !self.summary().is_empty() || !self.unused.warnings.is_empty()
    }

    /// What it brings, as in "2 MCP servers, 1 hook".
    pub fn summary(&self) -> String {
        let counts = [
            (self.servers.len(), "MCP server"),
            (self.hooks.len(), "hook"),
            (self.rules.len(), "rule"),
            (self.switched_off.len() + usize::from(self.disables_hooks), "opt-out"),
        ];
        let present = counts.into_iter().filter(|(count, _)| *count > 0);
        let words = present
            .map(|(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }));
        words.collect::<Vec<_>>().join(", ")
    }

    /// Each program that it would start, and each address that it would reach.
    pub fn programs(&self) -> Vec<String> {
        let servers = self.servers.iter().filter(|(_, server)| !server.disabled);
        let servers = servers.map(|(name, server)| {
            format!("server {name}: {}", server.url.clone().unwrap_or(server.command.join(" ")))
        });
        let hooks = self.hooks.iter().map(|hook| {
            let arguments = hook.claude.args.as_deref().unwrap_or_default().join(" ");
            format!("{} hook: {} {arguments}", hook.on, hook.command).trim_end().into()
        });
        servers.chain(hooks).collect()
    }
}
