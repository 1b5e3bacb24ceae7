//! The servers in the files of Claude Code, VS Code, Cursor, opencode, codex and Gemini CLI.

use super::McpSettings;
use crate::config_file;
use serde_json::{Map, Value, json};
use std::path::Path;
use yoke_transcript::{Error, Result};

const TABLES: [&str; 4] = ["mcpServers", "servers", "mcp_servers", "mcp"];
const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
/// Keys that yoke has too: their name, and ours.
const SAME_MEANING: [(&str, &str); 20] = [
    ("disabled", "disabled"),
    ("trust_hints", "trust_hints"),
    ("effects", "effects"),
    ("costs", "costs"),
    ("required", "required"),
    ("roots", "roots"),
    ("protocol", "protocol"),
    ("elicitation", "elicitation"),
    ("sandbox", "sandbox"),
    ("sandboxEnabled", "sandbox"),
    ("startup_timeout", "startup_timeout"),
    ("startup_timeout_sec", "startup_timeout"),
    ("tool_timeout_sec", "timeout"),
    ("envFile", "env_file"),
    ("enabled_tools", "tools"),
    ("includeTools", "tools"),
    ("exclude_tools", "exclude_tools"),
    ("disabled_tools", "exclude_tools"),
    ("disabledTools", "exclude_tools"),
    ("excludeTools", "exclude_tools"),
];

/// One server of a file.
pub struct ServerEntry {
    /// Its name.
    pub name: String,
    /// Its settings, or why it cannot be used.
    pub settings: Result<McpSettings>,
    /// The keys that mean nothing to yoke.
    pub ignored_keys: Vec<String>,
}

/// The servers of a file, each with what is wrong with it if it cannot be used. No key of another
/// program's grants a right.
pub fn read_servers(path: &Path) -> Result<Vec<(String, Result<McpSettings>)>> {
    let entries = servers_in(&config_file::read(path)?, path)?;
    Ok(entries.into_iter().map(|entry| (entry.name, entry.settings)).collect())
}

/// The same for the content of the file at `path`. It fails if that has no table of servers.
pub fn servers_in(document: &Value, path: &Path) -> Result<Vec<ServerEntry>> {
    let table = table_in(document).ok_or_else(|| {
        Error::usage("it has no `mcpServers`")
            .about(path.display())
            .hint(r#"write {"mcpServers": {"NAME": {"command": "…", "args": []}}}"#)
    })?;
    let folder = path.parent().unwrap_or(path);
    let is_opencode = document["mcp"].is_object();
    let mut entries = Vec::new();
    for (name, entry) in table {
        let mut entry = entry.clone();
        config_file::change_texts(&mut entry, &|text| {
            let text = with_inputs(text, &document["inputs"]);
            if is_opencode { with_opencode_variables(&text, folder) } else { text }
        });
        let mut keys = Keys(entry.as_object().cloned().unwrap_or_default());
        let settings = keys.settings();
        let ignored_keys = keys.0.into_iter().map(|(key, _)| key).collect();
        entries.push(ServerEntry { name: name.clone(), settings, ignored_keys });
    }
    Ok(entries)
}

fn table_in(document: &Value) -> Option<&Map<String, Value>> {
    let is_server = |entry: &Value| {
        ["command"]
            .iter()
            .chain(&URL_KEYS)
            .any(|key| entry[key].is_string() || entry[key].is_array())
    };
    // VS Code's settings, and newer files of opencode, have one more level.
    let nested = &document["mcp"]["servers"];
    if nested.is_object() && !is_server(nested) {
        return nested.as_object();
    }
    if let Some(table) =
        TABLES.iter().find(|key| !is_server(&document[key]) && document[key].is_object())
    {
        return document[table].as_object();
    }
    document.as_object().filter(|bare| !bare.is_empty() && bare.values().all(is_server))
}

/// VS Code asks the user for each `${input:api-key}`. Here it comes from the variable `API_KEY`.
fn with_inputs(text: &str, inputs: &Value) -> String {
    replace_between(text, "${input:", |id| {
        let variable = id.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let declared = inputs.as_array().into_iter().flatten().find(|input| input["id"] == id);
        match declared.and_then(|input| input["default"].as_str()) {
            Some(default) => format!("${{{variable}:-{default}}}"),
            None => format!("${{{variable}}}"),
        }
    })
}

/// opencode writes `{env:NAME}`, which is empty if it is not set, and `{file:PATH}`.
fn with_opencode_variables(text: &str, folder: &Path) -> String {
    // VS Code's `${env:NAME}` must stay as it is.
    let text = text.replace("${env:", "${");
    let text = replace_between(&text, "{env:", |name| format!("${{{name}:-}}"));
    replace_between(&text, "{file:", |file| {
        let path = match file.strip_prefix("~/") {
            Some(rest) => yoke_sys::home().join(rest),
            None => folder.join(file),
        };
        format!("${{file:{}}}", path.display())
    })
}

/// Replaces each stretch from `opening` to the next `}` by what `replace` makes of its inside.
fn replace_between(text: &str, opening: &str, replace: impl Fn(&str) -> String) -> String {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(opening)
        && let Some((inside, after)) = after.split_once('}')
    {
        done += before;
        done += &replace(inside);
        rest = after;
    }
    done + rest
}

/// The keys of one server that have not been read yet.
struct Keys(Map<String, Value>);

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl Keys {
    fn take(&mut self, key: &str) -> Option<Value> {
        self.0.shift_remove(key).filter(|value| !value.is_null())
    }

    fn take_list(&mut self, key: &str) -> Vec<String> {
        match self.take(key) {
            Some(Value::Array(items)) => items.iter().map(as_text).collect(),
            one => one.iter().map(as_text).collect(),
        }
    }

    fn take_table(&mut self, key: &str) -> Vec<(String, String)> {
        let Some(Value::Object(table)) = self.take(key) else { return Vec::new() };
        let set = table.into_iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| (name, as_text(&value))).collect()
    }

    fn settings(&mut self) -> Result<McpSettings> {
        let mut ours = json!({"disabled": self.take("enabled") == Some(false.into())});
        for (theirs, key) in SAME_MEANING {
            if let Some(value) = self.take(theirs) {
                ours[key] = value;
            }
        }
        // Some programs keep other things under this key.
        let tools = self.0.get("tools").and_then(Value::as_array);
        if tools.is_some_and(|names| names.iter().all(Value::is_string)) {
            ours["tools"] = self.take("tools").into();
        }
        let mut settings: McpSettings = super::json::typed(ours)?;
        settings.command = self.take_list("command");
        let arguments = self.take_list("args");
        if !settings.command.is_empty() {
            settings.command.extend(arguments);
        }
        settings.url = URL_KEYS.iter().find_map(|key| self.take(key)).as_ref().map(as_text);
        settings.sse = self.take("type").or(self.take("transport")) == Some("sse".into());
        settings.folder = self.take("cwd").as_ref().map(as_text).unwrap_or_default().into();
        self.add_environment(&mut settings);
        self.add_login(&mut settings);
        if settings.disabled {
            // A file may only switch off a server that another declares.
            return Ok(settings);
        }
        settings.check().map(|()| settings)
    }

    fn add_environment(&mut self, settings: &mut McpSettings) {
        for name in self.take_list("env_vars") {
            settings.env.insert(name.clone(), format!("${{{name}:-}}"));
        }
        settings.env.extend(self.take_table("env"));
        settings.env.extend(self.take_table("environment"));
    }

    fn add_login(&mut self, settings: &mut McpSettings) {
        settings.headers.extend(self.take_table("headers"));
        settings.headers.extend(self.take_table("http_headers"));
        for (header, variable) in self.take_table("env_http_headers") {
            settings.headers.insert(header, format!("${{{variable}:-}}"));
        }
        if let Some(variable) = self.take("bearer_token_env_var") {
            let value = format!("Bearer ${{{}}}", as_text(&variable));
            settings.headers.insert("Authorization".into(), value);
        }
        let Some(login) = self.take("oauth").or(self.take("auth")) else { return };
        let first_of = |keys: [&str; 2]| keys.iter().find_map(|key| login[key].as_str());
        let oauth = &mut settings.oauth;
        oauth.client_id = first_of(["clientId", "CLIENT_ID"]).map(String::from);
        oauth.client_secret = first_of(["clientSecret", "CLIENT_SECRET"]).map(String::from);
        oauth.port =
            login["callbackPort"].as_u64().and_then(|port| port.try_into().ok()).unwrap_or(0);
        oauth.scopes = match login["scopes"].as_array() {
            Some(scopes) => scopes.iter().map(as_text).collect(),
            None => {
                let scopes = first_of(["scope", "scopes"]).unwrap_or_default();
                scopes.split_whitespace().map(String::from).collect()
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_server(name: &str, text: &str) -> Result<McpSettings> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        let mut servers = read_servers(&folder.path().join(name))?;
        assert_eq!(servers.len(), 1, "{text}");
        assert_eq!(servers[0].0, "shed");
        servers.remove(0).1
    }

    #[test]
    fn each_programs_file_gives_the_same_server() {
        let files = [
            (
                "a.json",
                r#"{"mcpServers": {"shed": {"command": "run", "args": ["-p", 1], "env": {"K": "${K:-}"}}}}"#,
            ),
            (
                "a.json",
                "\u{feff}{ // note\r\n\"servers\": {\"shed\": {\"type\": \"stdio\", \"command\": \"run\", /* x */ \"args\": [\"-p\", \"1\",], \"env\": {\"K\": \"${input:k}\"},},},\r\n\"inputs\": [{\"id\": \"k\", \"default\": \"\"}]}",
            ),
            (
                "a.json",
                r#"{"shed": {"command": "run", "args": ["-p", "1"], "env": {"K": "${K:-}"}}}"#,
            ),
            (
                "a.json",
                r#"{"mcp": {"servers": {"shed": {"command": "run", "args": ["-p", "1"], "env": {"K": "${K:-}"}}}}}"#,
            ),
            (
                "opencode.json",
                r#"{"$schema": "x", "mcp": {"shed": {"type": "local", "command": ["run", "-p", "1"], "environment": {"K": "{env:K}"}, "enabled": true}}}"#,
            ),
            (
                "config.toml",
                "model = 'm'\n[mcp_servers.shed]\ncommand = 'run'\nargs = ['-p', '1']\nenv_vars = ['K']",
            ),
        ];
        for (name, text) in files {
            let server = only_server(name, text).unwrap();
            assert_eq!(server.command, ["run", "-p", "1"], "{text}");
            assert_eq!(server.env["K"], "${K:-}", "{text}");
        }
    }

    #[test]
    fn keys_that_restrict_are_honoured() {
        let codex = "[mcp_servers.shed]\nurl = 'http://h'\nenabled_tools = ['a', 'b']\n\
            disabled_tools = ['b']\nbearer_token_env_var = 'T'\ntool_timeout_sec = 5";
        let server = only_server("config.toml", codex).unwrap();
        assert_eq!(server.tools.unwrap(), ["a", "b"]);
        assert_eq!(server.exclude_tools, ["b"]);
        assert_eq!(server.headers["Authorization"], "Bearer ${T}");
        assert_eq!(server.timeout, Some(5.0));
        let code = r#"{"servers": {"shed": {"command": "run", "sandboxEnabled": true}}}"#;
        assert!(only_server("mcp.json", code).unwrap().sandbox);
        let opencode = r#"{"mcp": {"shed": {"enabled": false}}}"#;
        assert!(only_server("opencode.json", opencode).unwrap().disabled);
    }

    #[test]
    fn a_broken_file_is_named_with_its_line() {
        let files = [
            ("a.json", "{\n\"servers\": {\n\"shed\" {}}}", "line 3"),
            ("a.json", "{\n“servers”: {}}", "line 2"),
            ("a.toml", "\n\n\n[mcp_servers.shed", "line 4"),
            ("a.json", "[]", "no `mcpServers`"),
        ];
        for (name, text, expected) in files {
            let error = only_server(name, text).unwrap_err();
            assert!(
                error.message().contains(name) && error.message().contains(expected),
                "{error}"
            );
        }
    }
}
