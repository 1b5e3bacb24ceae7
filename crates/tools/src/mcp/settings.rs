//! How to reach a server: a table under `[mcp]`, or an entry of an `mcpServers` file.

use crate::Workspace;
use globset::{Glob, GlobSet};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use yoke_sys::{env, read_user_file};
use yoke_transcript::{Effect, Error, Result};

/// A table under `[mcp]`. Its texts may hold `${NAME}` and `${NAME:-default}`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct McpSettings {
    /// A program and its arguments, which speaks on stdin and stdout.
    pub command: Vec<String>,
    /// More of its environment.
    pub env: BTreeMap<String, String>,
    /// Whether that program runs in the sandbox.
    pub sandbox: bool,
    /// The URL of a Streamable HTTP server.
    pub url: Option<String>,
    /// Headers for every request to it.
    pub headers: BTreeMap<String, String>,
    /// How to log in to it.
    pub oauth: OAuthSettings,
    /// Believe a tool that says it only reads.
    pub trust_hints: bool,
    /// What its tools can do, by their own names; any other is irreversible.
    pub effects: BTreeMap<String, Effect>,
    /// What calls of its tools spend, by their own names: a number, or CEL over `args` and `vars`.
    pub costs: BTreeMap<String, Value>,
    /// Globs for the tools that are offered, by their own names; by default all.
    pub tools: Option<Vec<String>>,
    /// Stop if it does not start, where otherwise the run goes on without its tools.
    pub required: bool,
    /// How long it may take to start, in seconds; by default 60.
    pub startup_timeout: Option<f64>,
    /// How long a call may take, in seconds; by default `tool_timeout`.
    pub timeout: Option<f64>,
    /// Which era of the protocol it speaks.
    pub protocol: Era,
    /// What becomes of its questions for the user.
    pub elicitation: Elicitation,
    /// Leave it out.
    pub disabled: bool,
    /// Where its program runs: the folder of its settings file.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// The table `oauth` of a server.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OAuthSettings {
    /// A client that is already registered; otherwise yoke registers one.
    pub client_id: Option<String>,
    /// Its secret.
    pub client_secret: Option<String>,
    /// The URL of a client metadata document.
    pub client_metadata_url: Option<String>,
    /// The scopes to ask for; by default those that the server names.
    pub scopes: Vec<String>,
    /// The loopback port that the browser comes back to; by default any.
    pub port: u16,
    /// Log in with the client's own id and secret, and no browser.
    pub client_credentials: bool,
}

/// An era of the protocol.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Era {
    /// Find out.
    #[default]
    Auto,
    /// Up to 2025-11-25, with `initialize`.
    Legacy,
    /// From 2026-07-28.
    Modern,
}

/// What becomes of a server's question for the user.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Elicitation {
    /// The user answers; if nobody is there, it is declined.
    #[default]
    Ask,
    /// A form is accepted with its own defaults.
    Defaults,
    /// It is declined.
    Decline,
}

impl McpSettings {
    /// Fails unless there is exactly one way to reach the server.
    pub fn check(&self) -> Result<()> {
        match self.command.is_empty() == self.url.is_none() {
            true => Err(Error::usage("it needs either `command` or `url`")
                .hint("`yoke mcp add` writes a valid table")),
            false => Ok(()),
        }
    }

    /// The compiled globs of `tools`.
    pub(super) fn filter(&self) -> Result<Option<GlobSet>> {
        let Some(patterns) = &self.tools else { return Ok(None) };
        let invalid = |cause| Error::usage(cause).about("tools").hint("write a glob such as get_*");
        let mut globs = GlobSet::builder();
        for pattern in patterns {
            globs.add(Glob::new(pattern).map_err(invalid)?);
        }
        globs.build().map(Some).map_err(invalid)
    }

    /// The same with the variables filled in.
    pub fn expanded(&self, workspace: &Workspace) -> Result<Self> {
        let config = &workspace.folders().config;
        let workspace = workspace.root();
        let look_up = |name: &str| match name {
            "workspaceFolder" => workspace.to_str().map(String::from),
            "userHome" => env("HOME"),
            _ => env(name),
        };
        let mut all = self.clone();
        all.folder = workspace.join(expand(&self.folder.to_string_lossy(), look_up)?);
        // The sandbox hides the user's own settings.
        if all.sandbox && all.folder.starts_with(config) {
            all.folder = workspace.into();
        }
        let OAuthSettings { client_id, client_secret, .. } = &mut all.oauth;
        let texts =
            all.command.iter_mut().chain(all.env.values_mut()).chain(all.headers.values_mut());
        for text in texts.chain(&mut all.url).chain(client_id).chain(client_secret) {
            *text = expand(text, look_up)?;
        }
        Ok(all)
    }
}

fn expand(text: &str, look_up: impl Fn(&str) -> Option<String>) -> Result<String> {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = look_up(name.trim_start_matches("env:")).or(default.map(String::from));
        done += before;
        done += &value.ok_or_else(|| Error::usage(format!("the variable {name} is not set")))?;
        rest = after;
    }
    Ok(done + rest)
}

/// The servers of an `mcpServers` file, each with what is wrong with it if it cannot be used.
/// Keys of other programs are ignored, and none of theirs grants a right.
pub fn read_servers(path: &Path) -> Result<Vec<(String, Result<McpSettings>)>> {
    let bad = |cause: String| {
        Error::usage(cause)
            .about(path.display())
            .hint(r#"write {"mcpServers": {"NAME": {"command": "…", "args": []}}}"#)
    };
    let file: Value =
        serde_json::from_str(&read_user_file(path)?).map_err(|cause| bad(cause.to_string()))?;
    let servers = file["mcpServers"].as_object().or(file["servers"].as_object());
    let servers = servers.ok_or_else(|| bad("it has no `mcpServers`".into()))?;
    Ok(servers.iter().map(|(name, entry)| (name.clone(), server_of(entry))).collect())
}

fn server_of(entry: &Value) -> Result<McpSettings> {
    if entry["type"] == "sse" {
        return Err(Error::usage(
            "the old HTTP+SSE transport is not supported; most such servers also answer at /mcp",
        ));
    }
    let listed = |value: &Value| {
        value
            .as_array()
            .cloned()
            .unwrap_or_else(|| Vec::from_iter((!value.is_null()).then(|| value.clone())))
    };
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let words = [listed(&entry["command"]), listed(&entry["args"])].concat();
    let mut keys = json!({"command": Vec::from_iter(words.iter().map(as_text))});
    if let Some(url) = ["url", "serverUrl", "httpUrl"].iter().find_map(|key| entry.get(key)) {
        keys["url"] = url.clone();
    }
    keys["disabled"] = (entry["enabled"] == false).into();
    for key in [
        "disabled",
        "trust_hints",
        "effects",
        "costs",
        "required",
        "startup_timeout",
        "protocol",
        "elicitation",
        "sandbox",
    ] {
        if let Some(value) = entry.get(key) {
            keys[key] = value.clone();
        }
    }
    // Some programs keep other things under this key.
    if entry["tools"].as_array().is_some_and(|names| names.iter().all(Value::is_string)) {
        keys["tools"] = entry["tools"].clone();
    }
    for key in ["env", "headers"] {
        keys[key] = entry[key]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.clone(), as_text(value)))
            .collect();
    }
    let mut settings: McpSettings = super::json::typed(keys)?;
    settings.folder = entry["cwd"].as_str().unwrap_or_default().into();
    settings.check().map(|()| settings)
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_are_filled_in_once() {
        let expand = |text| super::expand(text, |name| (name == "A").then(|| "${B}".to_string()));
        assert_eq!(expand("x${A}y${B:-b}$C${").unwrap(), "x${B}yb$C${");
        assert!(expand("${B}").unwrap_err().message().contains("B is not set"));
    }
}
