//! Hooks as the user declares them: `[[hooks]]`, or a settings file of Claude Code's.

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};
use yoke_sys::read_user_file;
use yoke_text::{from_word, word};
use yoke_transcript::{Error, HookEvent, Result};

/// Claude Code's default, which a script written for it may need.
const CLAUDE_TIMEOUT: f64 = 600.0;

/// What a hook's failure does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnFailure {
    /// It is reported, and the loop goes on.
    #[default]
    Continue,
    /// It blocks what the hook was to look at.
    Block,
}

/// An entry of `[[hooks]]`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HookSettings {
    /// The event.
    pub on: HookEvent,
    /// Names with `|` between them, or a regular expression; by default everything matches.
    #[serde(default)]
    pub matcher: String,
    /// A shell line.
    pub command: String,
    /// Its time limit in seconds; by default 60, and 10 for `SessionEnd`.
    pub timeout: Option<f64>,
    /// What its failure does.
    #[serde(default, alias = "onFailure")]
    pub on_failure: OnFailure,
    /// Whether it runs in the sandbox, as one should that runs the project's code.
    #[serde(default)]
    pub sandbox: bool,
    /// The folder of the file that declares it.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub(crate) claude: ClaudeKeys,
}

/// What only a file of Claude Code's can say about a hook.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClaudeKeys {
    /// With these, `command` is a program and no shell line.
    pub args: Option<Vec<String>>,
    /// A permission rule, such as `Bash(git *)`, that the call must match.
    pub condition: Option<String>,
    /// Claude Code would not wait for it, so what it says counts for nothing.
    pub is_async: bool,
}

impl HookSettings {
    /// A hook that runs `command` on every event of one kind.
    pub fn new(on: HookEvent, command: impl Into<String>) -> Self {
        Self {
            on,
            matcher: String::new(),
            command: command.into(),
            timeout: None,
            on_failure: OnFailure::default(),
            sandbox: false,
            folder: PathBuf::new(),
            claude: ClaudeKeys::default(),
        }
    }

    /// Checks what the types cannot say.
    pub(crate) fn check(&self) -> Result<()> {
        if self.command.trim().is_empty() {
            return Err(Error::usage("a hook has no command").hint("give it a shell line"));
        }
        if self.timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds < 1e9)) {
            return Err(Error::usage("a hook's `timeout` must be a positive number of seconds"));
        }
        Matcher::new(&self.matcher).map(drop)
    }

    /// A warning if the matcher fits none of the causes that its event can have.
    pub(crate) fn never_runs(&self) -> Option<String> {
        let causes: &[&str] = match self.on {
            // A hook for `clear` is right in Claude Code, which may share the file.
            HookEvent::SessionStart => &["startup", "resume", "compact", "clear"],
            HookEvent::PreCompact | HookEvent::PostCompact => &["auto", "manual"],
            _ => return None,
        };
        let matcher = Matcher::new(&self.matcher).ok()?;
        (!causes.iter().any(|cause| matcher.matches(cause))).then(|| {
            let (event, causes) = (word(&self.on), causes.join(", "));
            format!(
                "a {event} hook never runs: its matcher `{}` fits none of {causes}",
                self.matcher
            )
        })
    }
}

/// Which tools, or which causes of an event, a hook is for.
pub enum Matcher {
    Everything,
    Names(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    /// As in Claude Code, plain names match exactly and anything else is a regular expression.
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() || text == "*" {
            return Ok(Self::Everything);
        }
        if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
            return Ok(Self::Names(
                text.split(['|', ',']).map(|name| name.trim().into()).collect(),
            ));
        }
        Regex::new(text).map(Self::Pattern).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format!("the matcher `{text}` is not a regular expression: {cause}"))
                .hint("write one such as Edit|Write or mcp__shop__.*")
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Names(names) => names.iter().any(|known| known == name),
            Self::Pattern(pattern) => pattern.is_match(name),
        }
    }
}

/// The part of a Claude Code settings file that is about hooks. Its other keys grant nothing here.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookFile {
    #[serde(default)]
    hooks: serde_json::Map<String, Value>,
    #[serde(default)]
    disable_all_hooks: bool,
    #[serde(flatten)]
    other_keys: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    r#type: Option<String>,
    #[serde(default)]
    command: String,
    args: Option<Vec<String>>,
    timeout: Option<f64>,
    r#if: Option<String>,
    #[serde(default)]
    r#async: bool,
    #[serde(default)]
    on_failure: OnFailure,
}

fn malformed(path: &Path, cause: impl std::fmt::Display) -> Error {
    let form = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "…"}]}]}}"#;
    Error::usage(cause).about(path.display()).hint(format!("write {form}"))
}

impl HookFile {
    pub fn read(path: &Path) -> Result<Self> {
        serde_json::from_str(&read_user_file(path)?).map_err(|cause| malformed(path, cause))
    }

    /// The same for the content of the file at `path`.
    pub fn of(document: &Value, path: &Path) -> Result<Self> {
        Self::deserialize(document).map_err(|cause| malformed(path, cause))
    }

    pub fn is_empty(&self) -> bool {
        self.hooks.is_empty() && !self.disable_all_hooks
    }

    pub fn other_keys(&self) -> Value {
        self.other_keys.clone().into()
    }

    /// All of the file that matters here, for the user's trust to cover.
    pub fn content(&self) -> String {
        serde_json::json!([self.hooks, self.disable_all_hooks]).to_string()
    }

    /// The hooks that yoke can run, and a warning for each other one.
    pub fn into_hooks(self, path: &Path) -> Result<(Vec<HookSettings>, Vec<String>)> {
        let mut hooks = Vec::new();
        let mut warnings = Vec::new();
        let mut warn = |words: String| warnings.push(words);
        if self.disable_all_hooks {
            return Ok(Default::default());
        }
        for (name, groups) in self.hooks {
            let Some(event) = from_word::<HookEvent>(&name) else {
                warn(format!("yoke has no event `{name}`, so its hooks do not run"));
                continue;
            };
            let groups = Vec::<Group>::deserialize(groups)
                .map_err(|cause| malformed(path, format_args!("{name}: {cause}")))?;
            for Group { matcher, hooks: entries } in groups {
                for entry in entries {
                    if let Some(kind) = entry.r#type.as_ref().filter(|kind| *kind != "command") {
                        warn(format!("a {name} hook of the type `{kind}` is skipped"));
                        continue;
                    }
                    let hook = entry.into_settings(event, matcher.as_deref(), path);
                    hook.check().map_err(|error| error.about(path.display()))?;
                    hooks.push(hook);
                }
            }
        }
        Ok((hooks, warnings))
    }
}

impl Entry {
    fn into_settings(self, on: HookEvent, matcher: Option<&str>, file: &Path) -> HookSettings {
        let default_timeout = if on == HookEvent::SessionEnd { None } else { Some(CLAUDE_TIMEOUT) };
        HookSettings {
            matcher: matcher.unwrap_or_default().into(),
            timeout: self.timeout.or(default_timeout),
            on_failure: self.on_failure,
            folder: file.parent().unwrap_or(file).into(),
            claude: ClaudeKeys { args: self.args, condition: self.r#if, is_async: self.r#async },
            ..HookSettings::new(on, self.command)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_match_exactly_and_anything_else_is_a_pattern() {
        let cases = [
            ("", "Bash", true),
            ("*", "Bash", true),
            ("Edit|Write", "Write", true),
            ("Edit, Write", "Write", true),
            ("Edit", "NotebookEdit", false),
            ("mcp__shop", "mcp__shop__buy", false),
            ("mcp__shop__.*", "mcp__shop__buy", true),
            ("^Web", "WebFetch", true),
        ];
        for (matcher, name, expected) in cases {
            assert_eq!(Matcher::new(matcher).unwrap().matches(name), expected, "{matcher}");
        }
        assert!(Matcher::new("Bash(").is_err());
    }
}
