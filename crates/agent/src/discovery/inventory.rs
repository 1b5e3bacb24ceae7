//! What was found of the user's files, what is used of it, and accepting what would start programs.

use super::config::{self, ConfigFile};
use super::{Unused, commands, subagents};
use crate::Agent;
use crate::settings::trust::TrustStore;
use serde::Serialize;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use yoke_tools::instructions::Instructions;
use yoke_transcript::{Error, Result};

/// Files of other programs that yoke knows of and does not read, with what to do instead.
const NOT_READ: [(&str, &str); 12] = [
    (".cursorrules", IMPORT_IT),
    (".cursor/rules", IMPORT_IT),
    (".github/copilot-instructions.md", IMPORT_IT),
    ("GEMINI.md", IMPORT_IT),
    (".claude/output-styles", "set `system` instead"),
    (".cursorignore", "it hides nothing from yoke; declare deny rules with `path` under [[rules]]"),
    (".cursor/hooks.json", "its hooks do not run; declare them under [[hooks]]"),
    (".codex/rules", "its rules do not hold; declare them under [[rules]]"),
    (".gemini/commands", "yoke reads commands only as Markdown"),
    (".opencode/plugin", IS_CODE),
    (".opencode/plugins", IS_CODE),
    (".pi/extensions", IS_CODE),
];
const IMPORT_IT: &str = "to use it, import it in AGENTS.md with @PATH";
const IS_CODE: &str = "it is code for that program";

/// What a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Text for the system prompt.
    Instructions,
    /// Text that the user sends by name.
    Command,
    /// A `SKILL.md`.
    Skill,
    /// A named subagent.
    Subagent,
    /// MCP servers, hooks or rules.
    Settings,
    /// Something that yoke does not read.
    Other,
}

/// What has become of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It is in use.
    Used,
    /// It came with the project, and waits for `yoke trust`.
    Untrusted,
    /// It is the user's own, for another program, and waits for `yoke trust FILE`.
    Available,
    /// It is not used.
    Ignored,
    /// It cannot be read.
    Broken,
}

/// One file.
#[derive(Debug, Clone, Serialize)]
pub struct Found {
    /// Where it is.
    pub file: PathBuf,
    /// What it holds.
    pub kind: Kind,
    /// What has become of it.
    pub status: Status,
    /// Its name here, or what it brings.
    pub about: String,
    /// What is left out, and why.
    pub notes: Vec<String>,
    /// What it starts or reaches.
    pub programs: Vec<String>,
    #[serde(skip)]
    fingerprint: String,
}

impl Found {
    fn new(file: impl Into<PathBuf>, kind: Kind, status: Status) -> Self {
        let (about, notes, programs, fingerprint) = Default::default();
        Self { file: file.into(), kind, status, about, notes, programs, fingerprint }
    }

    fn broken(file: PathBuf, kind: Kind, error: &Error) -> Self {
        let cause = without_path(error.message(), &file);
        Self { notes: vec![cause], ..Self::new(file, kind, Status::Broken) }
    }

    fn with_unused(mut self, unused: &Unused) -> Self {
        self.notes.extend(unused.warnings.iter().cloned());
        if !unused.keys.is_empty() {
            self.notes.push(format!("ignored: {}", unused.keys.join(", ")));
        }
        self
    }

    fn of_config(file: &ConfigFile, status: Status) -> Self {
        let status = if file.matters() { status } else { Status::Ignored };
        let found = Self {
            about: file.summary(),
            notes: file.faults.iter().map(|fault| without_path(fault, &file.path)).collect(),
            programs: file.programs(),
            fingerprint: file.fingerprint.clone(),
            ..Self::new(&file.path, Kind::Settings, status)
        };
        found.with_unused(&file.unused)
    }

    /// Ignores it if an earlier file has taken its name.
    fn unless_shadowed(mut self, taken: &mut HashSet<String>) -> Self {
        if !taken.insert(self.about.clone()) {
            self.status = Status::Ignored;
            self.notes = vec!["an earlier file has this name".into()];
        }
        self
    }

    /// Accepts the programs that it had when it was found.
    pub fn trust(&self, agent: &Agent) -> Result<()> {
        TrustStore(agent.workspace().folders()).accept(&self.file, &self.fingerprint)
    }
}

fn without_path(message: &str, file: &Path) -> String {
    let rest = message.strip_prefix(&*file.to_string_lossy()).unwrap_or(message);
    rest.trim_start_matches([':', ' ']).into()
}

/// Every file that yoke has looked at. Nothing is started.
pub fn list(agent: &Agent) -> Vec<Found> {
    let mut found = instructions(agent);
    found.extend(commands_and_skills(agent));
    found.extend(named_subagents(agent));
    found.extend(config_files(agent));
    if agent.settings().discovers() {
        for folder in agent.workspace().folders_from_root() {
            for (name, advice) in NOT_READ.iter().filter(|(name, _)| folder.join(name).exists()) {
                let ignored = Found::new(folder.join(name), Kind::Other, Status::Ignored);
                found.push(Found { notes: vec![advice.to_string()], ..ignored });
            }
        }
    }
    found
}

fn instructions(agent: &Agent) -> Vec<Found> {
    if agent.settings().agents_md != Some(true) {
        return Vec::new();
    }
    let mut read = Instructions::of(agent.workspace(), agent.settings().discovers());
    let left_out = read.fit();
    let used = |file: &PathBuf| Found::new(file, Kind::Instructions, Status::Used);
    let mut found: Vec<Found> = read.files.iter().map(|section| used(&section.file)).collect();
    for file in left_out {
        let notes = vec!["all instructions may take 32 KiB, and others come first".into()];
        found.push(Found { notes, ..Found::new(file, Kind::Instructions, Status::Ignored) });
    }
    for warning in read.warnings {
        match found.iter_mut().find(|found| warning.starts_with(&*found.file.to_string_lossy())) {
            Some(found) => found.notes.push(without_path(&warning, &found.file)),
            None => {
                let root = agent.workspace().root().into();
                found.push(Found::broken(root, Kind::Instructions, &Error::usage(warning)));
            }
        }
    }
    for folder in agent.workspace().folders_from_root() {
        let file = folder.join("CLAUDE.md");
        let real = agent.workspace().resolve(&file);
        let has_text = file.metadata().is_ok_and(|about| about.len() > 0);
        if has_text && found.iter().all(|used| agent.workspace().resolve(&used.file) != real) {
            let notes = vec!["AGENTS.md is read in its place".into()];
            found.push(Found { notes, ..Found::new(file, Kind::Instructions, Status::Ignored) });
        }
    }
    found
}

fn commands_and_skills(agent: &Agent) -> Vec<Found> {
    let mut taken = HashSet::new();
    let describe = |(file, read): (PathBuf, Result<commands::CustomCommand>)| {
        let kind = if file.ends_with("SKILL.md") { Kind::Skill } else { Kind::Command };
        let command = match read {
            Ok(command) => command,
            Err(error) => return Found::broken(file, kind, &error),
        };
        let needs_trust = command.needs_trust(agent.workspace());
        let found = Found {
            about: format!("{}{}", if command.is_for_user { "/" } else { "" }, command.name),
            programs: command.programs(),
            fingerprint: command.fingerprint(),
            ..Found::new(file, kind, if needs_trust { Status::Untrusted } else { Status::Used })
        };
        found.with_unused(&command.unused).unless_shadowed(&mut taken)
    };
    commands::read_all(agent).into_iter().map(describe).collect()
}

fn named_subagents(agent: &Agent) -> Vec<Found> {
    let mut taken = HashSet::new();
    let mut found = Vec::new();
    for (file, read) in subagents::read_all(agent.settings(), agent.workspace()) {
        let ignored = |why: &str| Found {
            notes: vec![why.into()],
            ..Found::new(&file, Kind::Subagent, Status::Ignored)
        };
        found.push(match read {
            Err(error) => Found::broken(file, Kind::Subagent, &error),
            Ok(None) => ignored("it is switched off, or is no subagent"),
            Ok(Some(_)) if !agent.settings().may_delegate() => {
                ignored("`builtin_tools` does not have `delegate`")
            }
            Ok(Some(subagent)) => {
                let used = Found::new(file, Kind::Subagent, Status::Used);
                let used = Found { about: subagent.name, notes: subagent.notes, ..used };
                used.with_unused(&subagent.unused).unless_shadowed(&mut taken)
            }
        });
    }
    found
}

fn config_files(agent: &Agent) -> Vec<Found> {
    let (settings, workspace) = (agent.settings(), agent.workspace());
    let mut found = Vec::new();
    let named: Vec<PathBuf> = settings
        .mcp_config
        .iter()
        .chain(&settings.hook_config)
        .map(|file| workspace.resolve(file))
        .collect();
    let candidates =
        if settings.discovers() { config::candidates(workspace.root()) } else { Vec::new() };
    for candidate in candidates {
        found.push(match candidate.read(workspace.root()) {
            Err(error) => Found::broken(candidate.path, Kind::Settings, &error),
            Ok(file) => {
                let is_used = candidate.is_trusted(&file, TrustStore(workspace.folders()))
                    || named.contains(&workspace.resolve(&file.path));
                let waiting =
                    if candidate.project.is_some() { Status::Untrusted } else { Status::Available };
                Found::of_config(&file, if is_used { Status::Used } else { waiting })
            }
        });
    }
    for plugin in &settings.origin.plugins {
        found.extend(plugin.config_files().into_iter().map(|read| match read {
            Ok(file) => Found::of_config(&file, Status::Used),
            Err(error) => Found::broken(plugin.root.clone(), Kind::Settings, &error),
        }));
    }
    found
}
