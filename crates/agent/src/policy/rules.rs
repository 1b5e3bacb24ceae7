//! Rules, and whether one covers a call.

use super::expression::Expression;
use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::Path;
use yoke_text::word;
use yoke_tools::shell::SimpleCommand;
use yoke_tools::{Assessment, ExtraAccess, FileCall, Workspace};
use yoke_transcript::{Error, Result};

/// What a rule does with a call that it covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Then {
    /// Refuse it.
    Deny,
    /// Ask a person, at any autonomy.
    Ask,
    /// Run it without a question.
    Allow,
}

/// An entry of `[[rules]]`. It covers a call if all the conditions that it has hold.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rule {
    /// The tool's name; `*` stands for any text.
    pub tool: Option<String>,
    /// One part of a shell command; `*` stands for any text.
    pub command: Option<String>,
    /// A glob for a file that the call names, from the workspace.
    pub path: Option<String>,
    /// CEL over `args`, `cost` and `vars`.
    pub when: Option<String>,
    /// What to do.
    pub then: Then,
    /// With `allow`: the rule also grants this access. Otherwise: it covers only calls that ask for it.
    pub access: Option<ExtraAccess>,
    /// Why, for the model and the person.
    pub reason: Option<String>,
}

impl Rule {
    /// A rule for every call of `tool`.
    pub fn new(tool: &str, then: Then) -> Self {
        Self {
            tool: Some(tool.into()),
            command: None,
            path: None,
            when: None,
            then,
            access: None,
            reason: None,
        }
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", word(&self.then), self.tool.as_deref().unwrap_or("*"))?;
        for (key, value) in [("command", &self.command), ("path", &self.path), ("when", &self.when)]
        {
            if let Some(value) = value {
                write!(f, " {key} `{value}`")?;
            }
        }
        if let Some(access) = &self.access {
            write!(f, " access {}", word(access))?;
        }
        Ok(())
    }
}

/// Whether a rule covers a call.
#[derive(Debug, Clone, PartialEq)]
pub enum Cover {
    No,
    /// It cannot be known, for this reason.
    Maybe(String),
    Yes,
}

/// A call, as rules see it.
pub struct Subject<'a> {
    pub tool: &'a str,
    pub assessment: &'a Assessment,
    pub variables: Value,
    pub workspace: &'a Workspace,
}

impl<'a> Subject<'a> {
    /// What the call does to one of its files, as a call of `tool`.
    pub fn for_file(&self, tool: &'a str, file: &'a FileCall) -> Self {
        let variables = json!({"args": file.arguments, "vars": self.variables["vars"], "tool": tool, "cost": 0.0});
        Self { tool, assessment: &file.assessment, variables, workspace: self.workspace }
    }
}

pub struct CompiledRule {
    pub rule: Rule,
    path: Option<GlobMatcher>,
    when: Option<Expression>,
}

impl CompiledRule {
    pub fn new(rule: &Rule) -> Result<Self> {
        let glob = |pattern: &String| {
            let pattern = pattern.strip_prefix("./").unwrap_or(pattern).trim_end_matches('/');
            let home = globset::escape(&yoke_sys::home().to_string_lossy());
            let pattern =
                pattern.strip_prefix("~/").map_or(pattern.into(), |rest| format!("{home}/{rest}"));
            // As in .gitignore, a bare name matches at any depth.
            let pattern = if pattern.contains('/') { pattern } else { format!("**/{pattern}") };
            let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
            glob.map(|glob| glob.compile_matcher())
                .map_err(|cause| Error::usage(cause).hint("write a glob such as src/**"))
        };
        Ok(Self {
            rule: rule.clone(),
            path: rule.path.as_ref().map(glob).transpose()?,
            when: rule.when.as_deref().map(Expression::new).transpose()?,
        })
    }

    /// For a rule that refuses or asks. A guard on `write` or `edit` holds for each file of a patch
    /// too, since a model could otherwise get round it by using the other tool.
    pub fn catches_any_part(&self, subject: &Subject<'_>) -> Cover {
        let whole = self.catches(subject);
        let files = &subject.assessment.file_calls;
        let as_tools = |file| {
            ["write", "edit", subject.tool].map(|tool| self.catches(&subject.for_file(tool, file)))
        };
        let parts: Vec<Cover> = files.iter().flat_map(as_tools).collect();
        let is_unknown = |cover: &Cover| matches!(cover, Cover::Maybe(_));
        if whole == Cover::Yes || parts.contains(&Cover::Yes) {
            return Cover::Yes;
        }
        // A condition on `args.path` fits only the files, and one on `args.input` only the whole.
        match parts.into_iter().find(is_unknown) {
            Some(unknown) if is_unknown(&whole) || !self.names(subject.tool) => unknown,
            _ if files.is_empty() => whole,
            _ => Cover::No,
        }
    }

    /// One matching part of a shell command, or one matching path, is enough.
    fn catches(&self, subject: &Subject<'_>) -> Cover {
        let paths = &subject.assessment.paths;
        if !self.names(subject.tool)
            || self.rule.access > subject.assessment.access
            || (self.path.is_some() && !paths.iter().any(|path| self.has_path(path, subject)))
        {
            return Cover::No;
        }
        let by_command = self.catches_command(subject);
        let Some(when) = &self.when else { return by_command };
        if by_command == Cover::No {
            return Cover::No;
        }
        match when.truth(&subject.variables) {
            Ok(true) => by_command,
            Ok(false) => Cover::No,
            Err(cause) => Cover::Maybe(cause),
        }
    }

    /// The strongest cover of any way to read any part of the shell command.
    fn catches_command(&self, subject: &Subject<'_>) -> Cover {
        let Some(pattern) = &self.rule.command else { return Cover::Yes };
        let parts = subject.assessment.script.iter().flat_map(|script| &script.commands);
        let mut strongest = Cover::No;
        for reading in parts.flat_map(SimpleCommand::readings) {
            match command_cover(pattern, &reading) {
                Cover::Yes => return Cover::Yes,
                cover if strongest == Cover::No => strongest = cover,
                _ => {}
            }
        }
        strongest
    }

    /// For a rule that allows: whether all its conditions but `command` hold for the whole call.
    pub fn admits(&self, subject: &Subject<'_>) -> Cover {
        let paths = &subject.assessment.paths;
        let is_shell = subject.assessment.script.is_some();
        // A shell command can touch files that it does not name.
        let has_paths = || {
            !is_shell && !paths.is_empty() && paths.iter().all(|path| self.has_path(path, subject))
        };
        if !self.names(subject.tool) || (self.path.is_some() && !has_paths()) {
            return Cover::No;
        }
        match self.when.as_ref().map(|when| when.truth(&subject.variables)) {
            Some(Err(cause)) => Cover::Maybe(cause),
            Some(Ok(false)) => Cover::No,
            _ => Cover::Yes,
        }
    }

    /// Whether `command` allows this part exactly as it is written.
    pub fn admits_part(&self, part: &SimpleCommand) -> bool {
        self.rule.command.as_ref().is_some_and(|pattern| command_cover(pattern, part) == Cover::Yes)
    }

    fn names(&self, tool: &str) -> bool {
        self.rule.tool.as_ref().is_none_or(|pattern| wildcard(pattern, tool))
    }

    /// A folder's glob covers what is in it.
    fn has_path(&self, path: &Path, subject: &Subject<'_>) -> bool {
        let (Some(glob), Some(pattern)) = (&self.path, &self.rule.path) else { return true };
        let under = |path: &Path| {
            path.ancestors().any(|part| !part.as_os_str().is_empty() && glob.is_match(part))
        };
        let is_under = |path: &Path| match path.strip_prefix(subject.workspace.root()) {
            Ok(relative) if !pattern.starts_with(['/', '~']) => under(relative),
            _ => under(path),
        };
        // The pattern's own folder may be a link, and `path` has none left.
        let fixed: std::path::PathBuf = Path::new(pattern)
            .iter()
            .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{']))
            .collect();
        let through_link = path
            .strip_prefix(subject.workspace.resolve(&fixed))
            .map(|rest| subject.workspace.root().join(&fixed).join(rest));
        is_under(path)
            || (self.rule.then != Then::Allow && through_link.is_ok_and(|path| is_under(&path)))
    }
}

/// `git push *` covers `git push` too.
fn command_cover(pattern: &str, command: &SimpleCommand) -> Cover {
    let pattern = pattern.split_whitespace().collect::<Vec<_>>().join(" ");
    let known = command.words[..command.known].join(" ");
    let whole = command.words.join(" ");
    let fixed = pattern.split('*').next().unwrap_or_default();
    if wildcard(&pattern, &whole)
        || pattern.strip_suffix(" *").is_some_and(|bare| wildcard(bare, &whole))
    {
        Cover::Yes
    } else if command.known < command.words.len()
        && (fixed.starts_with(&known) || known.starts_with(fixed))
    {
        Cover::Maybe(format!("`{whole}` is only known when it runs"))
    } else {
        Cover::No
    }
}

/// Whether the text fits a pattern in which `*` stands for any text.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let Some(mut rest) = inside else { return false };
    for piece in middle.split('*') {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    true
}
