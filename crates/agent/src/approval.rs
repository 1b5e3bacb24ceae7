//! Asking a person, or a program that speaks for one.

use crate::policy::rules::{CompiledRule, Rule, Then};
use serde::Serialize;
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use yoke_tools::{Assessment, Workspace};
use yoke_transcript::support::{Folder, clip, digest, json_line, write_atomically};
use yoke_transcript::{Effect, Error, Result};

/// A call that needs a person's word.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// The step of the call.
    pub step: usize,
    /// The call's place in its step.
    pub index: usize,
    /// The tool.
    pub tool: String,
    /// The arguments, exactly as the tool would get them.
    pub arguments: Value,
    /// What the call can do.
    pub effect: Effect,
    /// What it spends.
    pub cost: Option<f64>,
    /// The rule that asks.
    pub rule: String,
    /// Why it asks.
    pub reason: String,
    /// A diff, for a change to a file.
    pub preview: Option<String>,
    /// What "always" would allow; nothing if this question must be asked every time.
    pub always: Option<String>,
    /// The call is a subagent's, so `step` and `index` count in its transcript.
    #[serde(skip)]
    pub from_subagent: bool,
}

/// A person's word.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// Run this call.
    Allow,
    /// Run calls like it, for the rest of the conversation.
    AllowInConversation,
    /// Run calls like it, in this workspace from now on.
    AllowInProject,
    /// Refuse it, with a reason for the model, which may be empty.
    Deny(String),
    /// Leave it waiting.
    Defer,
}

/// Answers questions. Any `FnMut(&Question) -> Answer` is one.
pub trait Approver: Send {
    /// Answers one question.
    fn ask(&mut self, question: &Question) -> Answer;

    /// Who is answering, for the record.
    fn name(&self) -> String {
        "approver".into()
    }
}

impl<F: FnMut(&Question) -> Answer + Send> Approver for F {
    fn ask(&mut self, question: &Question) -> Answer {
        self(question)
    }
}

/// Asks the `approver` command: 0 allows, 1 refuses with its stdout as the reason, and 4 defers.
pub(crate) fn ask_command(
    source: &str,
    folder: &Path,
    workspace: &Workspace,
    question: &Question,
) -> Result<Answer> {
    let mut input = serde_json::json!(question);
    input["name"] = question.tool.clone().into();
    let mut command = Command::new("/bin/sh");
    let folder = std::path::absolute(Path::new(".").join(folder))?;
    command
        .arg("-c")
        .arg(source)
        .envs(workspace.shield(&words_of(source), &folder))
        .current_dir(folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // An approver need not read the question.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(json_line(&input).as_bytes())));
        child.wait_with_output()
    })?;
    match output.status.code() {
        Some(0) => Ok(Answer::Allow),
        Some(1) => {
            Ok(Answer::Deny(clip(String::from_utf8_lossy(&output.stdout).trim(), 2000).into()))
        }
        Some(4) => Ok(Answer::Defer),
        _ => Err(Error::failed(format!(
            "the approver ended with {}, where 0 allows, 1 refuses and 4 defers",
            output.status
        ))),
    }
}

/// Every word of a shell command.
pub(crate) fn words_of(source: &str) -> Vec<String> {
    yoke_tools::shell::Script::parse(source)
        .commands
        .into_iter()
        .flat_map(|command| command.words)
        .collect()
}

/// What "always" allows: the tool's name, and for a shell command one pattern a line after it.
pub(crate) fn grant_for(tool: &str, assessment: &Assessment) -> Option<String> {
    let Some(script) = &assessment.script else { return Some(tool.into()) };
    let pattern = |part: &yoke_tools::shell::SimpleCommand| {
        let is_verb = |word: &&String| {
            word.starts_with(char::is_alphabetic)
                && word.chars().all(|c| c.is_alphanumeric() || c == '-')
        };
        // With no subcommand to narrow it, only this very command is allowed.
        let pattern = part
            .words
            .get(1)
            .filter(is_verb)
            .map_or(part.words.join(" "), |verb| format!("{} {verb}", part.words[0]));
        let is_exact = part.known == part.words.len() && !pattern.contains(['*', '\n']);
        is_exact.then(|| {
            if part.words.get(1).filter(is_verb).is_some() {
                format!("{pattern} *")
            } else {
                pattern
            }
        })
    };
    let patterns: Vec<String> = script
        .commands
        .iter()
        .filter(|part| !part.only_looks())
        .map(pattern)
        .collect::<Option<_>>()?;
    (script.is_plain() && !patterns.is_empty()).then(|| format!("{tool}\n{}", patterns.join("\n")))
}

pub(crate) fn rules_of(grant: &str) -> impl Iterator<Item = CompiledRule> {
    let (tool, patterns) = grant.split_once('\n').unwrap_or((grant, ""));
    let commands = patterns
        .split('\n')
        .map(|pattern| Some(pattern.to_string()).filter(|pattern| !pattern.is_empty()));
    commands.filter_map(move |command| {
        CompiledRule::new(&Rule { command, ..Rule::new(tool, Then::Allow) }).ok()
    })
}

/// A project's grants are in yoke's state folder, where no tool can add to them.
fn grants_file(workspace: &Workspace) -> PathBuf {
    Folder::State
        .path()
        .join("grants")
        .join(format!("{}.json", &digest(workspace.root().as_os_str().as_encoded_bytes())[..16]))
}

pub(crate) fn project_grants(workspace: &Workspace) -> Vec<String> {
    std::fs::read(grants_file(workspace))
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default()
}

pub(crate) fn grant_in_project(workspace: &Workspace, grant: &str) -> Result<()> {
    let grants: Vec<String> = project_grants(workspace).into_iter().chain([grant.into()]).collect();
    write_atomically(&grants_file(workspace), json_line(&grants).as_bytes())
}
