//! Named subagents: a Markdown file with a description, limits, and a prompt as its body.

use super::tool_limits::ToolLimits;
use super::{Owner, Places, Source, Unused};
use crate::settings::Settings;
use std::collections::HashSet;
use std::path::PathBuf;
use yoke_text::clip;
use yoke_tools::Workspace;
use yoke_tools::front_matter::{self, Parts};
use yoke_transcript::{Error, Result};

const PLACES: Places = Places {
    shared: &[".yoke/agents", ".claude/agents", ".opencode/agents", ".opencode/agent"],
    personal: &[".config/opencode/agents", ".config/opencode/agent"],
    of_plugin: |plugin| plugin.paths_of("agents"),
};

#[derive(Debug, Default)]
pub struct NamedSubagent {
    pub name: String,
    pub description: String,
    pub prompt: String,
    pub tools: ToolLimits,
    pub max_steps: Option<u64>,
    /// It works as in plan mode.
    pub only_reads: bool,
    /// The device, if `model` names one that the user has set up.
    pub device: Option<String>,
    pub unused: Unused,
    /// How it differs here from what its file says, in ways that only narrow it.
    pub notes: Vec<String>,
}

/// Every file of a subagent, with what it describes. That is nothing if it is switched off, or is
/// meant only as a main agent.
pub fn read_all(
    settings: &Settings,
    workspace: &Workspace,
) -> Vec<(PathBuf, Result<Option<NamedSubagent>>)> {
    let mut names = HashSet::new();
    let mut all = Vec::new();
    for source in PLACES.sources(settings, workspace) {
        let mut read = source.read(workspace).and_then(|text| parse(&source, &text, settings));
        // Plugins know nothing of one another, and often choose the same name.
        if let Ok(Some(subagent)) = &mut read
            && !names.insert(subagent.name.clone())
            && let Owner::Plugin { name: plugin, .. } = &source.owner
        {
            subagent.name = format!("{plugin}:{}", subagent.name);
        }
        all.push((source.file, read));
    }
    all
}

/// The subagents that can be used, the first of each name; and warnings.
pub fn discover(settings: &Settings, workspace: &Workspace) -> (Vec<NamedSubagent>, Vec<String>) {
    let mut subagents: Vec<NamedSubagent> = Vec::new();
    let mut warnings = Vec::new();
    for (file, read) in read_all(settings, workspace) {
        match read {
            Ok(Some(subagent)) if subagents.iter().all(|known| known.name != subagent.name) => {
                warnings.extend(subagent.unused.warnings_about(&file));
                subagents.push(subagent);
            }
            Ok(_) => {}
            Err(error) => warnings.push(format!("{}; the subagent is skipped", error.message())),
        }
    }
    (subagents, warnings)
}

fn parse(source: &Source, text: &str, settings: &Settings) -> Result<Option<NamedSubagent>> {
    let at_line = |key: &str, cause: &str| {
        let line = text.lines().position(|line| line.trim_start().starts_with(key)).unwrap_or(0);
        Error::usage(cause).about(format_args!("{} line {}", source.file.display(), line + 1))
    };
    let parts = front_matter::split(text).map_err(|cause| at_line("", cause))?;
    if parts.flag("disable") == Some(true) || parts.word("mode").as_deref() == Some("primary") {
        return Ok(None);
    }
    let name = parts.word("name").unwrap_or(source.name.clone());
    let mut subagent = NamedSubagent {
        name: clip(&name, 64).into(),
        description: parts.field("description").ok_or(at_line("", "it has no description"))?,
        prompt: parts.body.into(),
        ..NamedSubagent::default()
    };
    for key in parts.keys() {
        subagent.take_key(key, &parts, settings).map_err(|cause| at_line(key, &cause))?;
    }
    Ok(Some(subagent))
}

impl NamedSubagent {
    /// A limit that cannot be read is an error, so that the subagent never runs without it.
    fn take_key(
        &mut self,
        key: &str,
        parts: &Parts<'_>,
        settings: &Settings,
    ) -> Result<(), String> {
        let word = parts.word(key).unwrap_or_default();
        match key {
            "name" | "description" | "mode" | "disable" => {}
            "tools" | "permission" if let Some(table) = parts.table(key) => self.take_table(table),
            "tools" | "allowed-tools" | "allowedTools" => {
                let entries = parts.list(key).unwrap_or_default();
                if entries.iter().any(|entry| entry.ends_with(':')) {
                    return Err(format!("`{key}` is neither a list nor a table"));
                }
                // A key with nothing after it says nothing, where `[]` says none.
                if !word.is_empty() {
                    self.notes.extend(self.tools.allow_only(&entries));
                }
            }
            "disallowedTools" | "disallowed-tools" => {
                parts.list(key).iter().flatten().for_each(|entry| self.tools.deny(entry));
            }
            "maxTurns" | "maxSteps" | "steps" => {
                self.max_steps = Some(word.parse().map_err(|_| format!("`{key}` is no number"))?);
            }
            "permissionMode" if word == "plan" => self.only_reads = true,
            "permissionMode" if word != "dontAsk" => self.unused.keys.push(key.into()),
            "readonly" => self.only_reads |= parts.flag(key) != Some(false),
            "model" if word == "inherit" => {}
            // A repository must not choose where the user's code is sent, so only an alias counts.
            "model" if settings.devices.contains_key(&word) => self.device = Some(word),
            "model" => {
                self.notes.push(format!("`{word}` is no alias under [devices], so the model stays"))
            }
            _ => self.unused.add_key(key),
        }
        Ok(())
    }

    /// opencode switches tools on and off. What would ask there, or is refused in part, is narrowed.
    fn take_table(&mut self, table: Vec<(String, Option<String>)>) {
        let named_with = |wanted: [&str; 2]| -> Vec<String> {
            let has =
                |value: &Option<String>| value.as_deref().is_some_and(|v| wanted.contains(&v));
            table.iter().filter(|(_, value)| has(value)).map(|(tool, _)| tool.clone()).collect()
        };
        let allowed = named_with(["true", "allow"]);
        let refused = named_with(["false", "deny"]);
        for (tool, _) in table.iter().filter(|(tool, _)| !allowed.contains(tool)) {
            match tool.as_str() {
                "*" => self.notes.extend(self.tools.allow_only(&allowed)),
                "bash" if !refused.contains(tool) => self.tools.shell_only_reads = true,
                "edit" => ["edit", "write"].iter().for_each(|tool| self.tools.deny(tool)),
                _ => self.tools.deny(tool),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(head: &str) -> Result<Option<NamedSubagent>> {
        let source = Source { file: "weeder.md".into(), name: "weeder".into(), owner: Owner::User };
        parse(
            &source,
            &format!("---\ndescription: Weeds.\n{head}\n---\nPull."),
            &Settings::default(),
        )
    }

    #[test]
    fn every_spelling_of_a_limit_takes_writing_away() {
        for head in [
            "tools: Read, Grep",
            "tools: [\"Read\", \"Grep\"]",
            "tools:\n  - Read\n  - Grep",
            "tools: Read Grep",
            "tools:\n# only reading\n  - Read\n  # - Write",
            "disallowedTools:\n  - Edit\n# - Read\n  - Write",
            "disallowedTools: Write, Edit",
            "tools:\n  write: false\n  edit: false",
            "tools:\n  \"*\": false\n  read: true",
            "permission:\n  edit: deny",
            "permission:\n  edit: ask",
        ] {
            let tools = parsed(head).unwrap().unwrap().tools;
            assert!(tools.allows("read") && !tools.allows("write"), "{head}");
            assert!(!tools.allows("apply_patch"), "{head}");
        }
        assert!(parsed("tools:").unwrap().unwrap().tools.allows("write"));
        assert!(!parsed("tools: []").unwrap().unwrap().tools.allows("read"));
    }

    #[test]
    fn a_limit_that_cannot_be_read_is_named_with_its_line() {
        let error = parsed("color: red\nmaxTurns: few").unwrap_err();
        assert_eq!(error.message(), "weeder.md line 4: `maxTurns` is no number");
    }

    #[test]
    fn only_keys_that_may_restrict_are_warned_of() {
        let unused = parsed("color: red\nhooks:\n  Stop: []").unwrap().unwrap().unused;
        assert_eq!(unused.keys, ["color"]);
        assert_eq!(unused.warnings, ["yoke cannot honour `hooks`"]);
    }
}
