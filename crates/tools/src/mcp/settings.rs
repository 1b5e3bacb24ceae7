//! How to reach a server: a table under `[mcp]`, or an entry of an `mcpServers` file.

use crate::Workspace;
use globset::{Glob, GlobSet};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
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
    /// A `.env` file with more of it. `env` wins over the file.
    pub env_file: Option<String>,
    /// Whether that program runs in the sandbox.
    pub sandbox: bool,
    /// The URL of a server that speaks Streamable HTTP, or the older HTTP+SSE.
    pub url: Option<String>,
    /// Try HTTP+SSE first.
    pub sse: bool,
    /// The folders that it is told to work in. By default they are those that its command ends
    /// with, or else the workspace.
    pub roots: Option<Vec<String>>,
    /// Headers for every request to it.
    pub headers: BTreeMap<String, String>,
    /// How to log in to it.
    pub oauth: OAuthSettings,
    /// Believe a tool that says it only reads.
    pub trust_hints: bool,
    /// For `guard_flow`, its results count as the user's words.
    pub trusted: bool,
    /// What its tools can do, by their own names; any other is irreversible.
    pub effects: BTreeMap<String, Effect>,
    /// What calls of its tools spend, by their own names: a number, or CEL over `args` and `vars`.
    pub costs: BTreeMap<String, Value>,
    /// Globs for the tools that are offered, by their own names; by default all.
    pub tools: Option<Vec<String>>,
    /// Globs for the tools that are never offered.
    pub exclude_tools: Vec<String>,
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

    /// The same with the variables filled in.
    pub fn expanded(&self, workspace: &Workspace) -> Result<Self> {
        let config = &workspace.folders().config;
        let workspace = workspace.root();
        let look_up = |name: &str| match name {
            "workspaceFolder" => workspace.to_str().map(String::from),
            "workspaceFolderBasename" => workspace.file_name()?.to_str().map(String::from),
            "userHome" => env("HOME"),
            "pathSeparator" | "/" => Some("/".into()),
            _ if let Some(file) = name.strip_prefix("file:") => {
                read_user_file(&workspace.join(file)).ok().map(|text| text.trim().into())
            }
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
        let paths = all.roots.iter_mut().flatten().chain(&mut all.env_file);
        for text in texts.chain(paths).chain(&mut all.url).chain(client_id).chain(client_secret) {
            *text = expand(text, look_up)?;
        }
        Ok(all)
    }

    /// The variables of `env_file`, and then those of `env`.
    pub(super) fn variables(&self) -> Result<Vec<(String, String)>> {
        let mut variables = Vec::new();
        if let Some(file) = &self.env_file {
            let text = read_user_file(&self.folder.join(file))?;
            // The parser's own message would show the line, which holds a secret.
            let malformed = |_| Error::usage(format!("{file} has a line that is not NAME=VALUE"));
            let pairs = dotenvy::from_read_iter(text.as_bytes());
            variables = pairs.collect::<Result<_, _>>().map_err(malformed)?;
        }
        variables.extend(self.env.clone());
        Ok(variables)
    }

    /// A server such as the reference one for files takes the roots in place of its arguments. So if
    /// the user has named folders there, the roots must not open others.
    pub(super) fn roots_in(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let resolve = |folder: &String| workspace.resolve(self.folder.join(folder));
        if let Some(roots) = &self.roots {
            return roots.iter().map(resolve).collect();
        }
        let last_first = self.command.iter().skip(1).rev().map(resolve);
        let mut named: Vec<PathBuf> = last_first.take_while(|path| path.is_dir()).collect();
        named.reverse();
        if named.is_empty() { vec![workspace.root().into()] } else { named }
    }
}

/// Compiles the globs of `key`.
pub(super) fn glob_set(key: &str, patterns: &[String]) -> Result<GlobSet> {
    let invalid = |cause| Error::usage(cause).about(key).hint("write a glob such as get_*");
    let mut globs = GlobSet::builder();
    for pattern in patterns {
        globs.add(Glob::new(pattern).map_err(invalid)?);
    }
    globs.build().map_err(invalid)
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
        done += &value.ok_or_else(|| match name.strip_prefix("file:") {
            Some(file) => Error::usage(format!("the file {file} cannot be read")),
            None => Error::usage(format!("the variable {name} is not set")),
        })?;
        rest = after;
    }
    Ok(done + rest)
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
