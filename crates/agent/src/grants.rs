//! What a person has allowed "always".
//!
//! A grant is stored as text. Its first line is a tool's name, perhaps with `with network` or
//! `with outside`, or else `sandbox.hosts`. Each further line is a command pattern, a file or a host.

use crate::policy::allowance::needs_no_rule;
use crate::policy::rules::{CompiledRule, Rule, Then};
use serde_json::json;
use std::fmt;
use std::path::{Path, PathBuf};
use yoke_sys::{Folders, write_atomically};
use yoke_text::{digest, json_line, word};
use yoke_tools::shell::SimpleCommand;
use yoke_tools::{Assessment, ExtraAccess, HostPattern};
use yoke_transcript::Result;

/// The first line of a grant of hosts, and their key in the settings.
const HOSTS: &str = "sandbox.hosts";
/// The first line of a grant of files outside the workspace.
const FILES: &str = "write and edit with outside";
/// The word after these says what to run, and not what to do, so it narrows nothing.
const RUNNERS: &[&str] = &["run", "exec", "x", "dlx", "tool"];

/// One answer of "always".
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Grant {
    /// Calls of a tool; for `bash`, those that match the patterns.
    Calls {
        /// The tool's name.
        tool: String,
        /// Nothing stands for every call.
        commands: Vec<String>,
        /// The access that they get.
        access: Option<ExtraAccess>,
    },
    /// Changes to files outside the workspace.
    Files(Vec<String>),
    /// Connections to hosts.
    Hosts(Vec<HostPattern>),
}

impl Grant {
    /// The narrowest useful grant for calls like this one, if there is one.
    pub(crate) fn for_call(tool: &str, assessment: &Assessment) -> Option<Self> {
        let access = assessment.access;
        let Some(script) = &assessment.script else {
            if access.is_none() {
                return Some(Self::Calls { tool: tool.into(), commands: Vec::new(), access });
            }
            let names = assessment
                .outside_files
                .iter()
                .map(|file| file.to_str().filter(|name| !name.contains('\n')));
            let files: Vec<String> =
                names.map(|name| name.map(String::from)).collect::<Option<_>>()?;
            return (!files.is_empty()).then_some(Self::Files(files));
        };
        let parts = script.commands.iter().filter(|part| !needs_no_rule(part, access));
        let mut commands: Vec<String> =
            parts.map(|part| pattern_for(part, access)).collect::<Option<_>>()?;
        commands.dedup();
        let is_whole =
            script.is_plain() && (access != Some(ExtraAccess::Outside) || script.reads.is_empty());
        (is_whole && !commands.is_empty()).then(|| Self::Calls {
            tool: tool.into(),
            commands,
            access,
        })
    }

    pub(crate) fn parse(text: &str) -> Self {
        let mut lines = text.split('\n');
        let first = lines.next().unwrap_or_default();
        if first == HOSTS {
            return Self::Hosts(lines.filter_map(|host| host.parse().ok()).collect());
        }
        if first == FILES {
            return Self::Files(lines.map(String::from).collect());
        }
        let (tool, access) = match first.rsplit_once(" with ") {
            Some((tool, "network")) => (tool, Some(ExtraAccess::Network)),
            Some((tool, "outside")) => (tool, Some(ExtraAccess::Outside)),
            _ => (first, None),
        };
        Self::Calls { tool: tool.into(), commands: lines.map(String::from).collect(), access }
    }

    fn rules(&self) -> Vec<Rule> {
        match self {
            Self::Calls { tool, commands, access } => {
                let rule =
                    |command| Rule { command, access: *access, ..Rule::new(tool, Then::Allow) };
                if commands.is_empty() {
                    vec![rule(None)]
                } else {
                    commands.iter().cloned().map(Some).map(rule).collect()
                }
            }
            Self::Files(files) => {
                let rule = |tool, file: &String| Rule {
                    path: Some(globset::escape(file)),
                    access: Some(ExtraAccess::Outside),
                    ..Rule::new(tool, Then::Allow)
                };
                files.iter().flat_map(|file| [rule("write", file), rule("edit", file)]).collect()
            }
            Self::Hosts(_) => Vec::new(),
        }
    }

    /// The grant as a line of settings that would do the same.
    pub fn as_settings(&self) -> String {
        if let Self::Hosts(hosts) = self {
            return format!(
                "{HOSTS} = {}",
                json!(Vec::from_iter(hosts.iter().map(HostPattern::to_string)))
            );
        }
        let table = |rule: &Rule| {
            let access = rule.access.as_ref().map(word);
            let keys = [
                ("tool", &rule.tool),
                ("command", &rule.command),
                ("path", &rule.path),
                ("access", &access),
            ];
            let set = keys
                .into_iter()
                .filter_map(|(key, value)| Some(format!("{key} = {}, ", json!(value.as_ref()?))));
            format!(r#"{{ {}then = "allow" }}"#, set.collect::<String>())
        };
        format!("rules = [{}]", self.rules().iter().map(table).collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, rest) = match self {
            Self::Calls { tool, commands, access: None } => (tool.clone(), commands.clone()),
            Self::Calls { tool, commands, access: Some(access) } => {
                (format!("{tool} with {}", word(access)), commands.clone())
            }
            Self::Files(files) => (FILES.into(), files.clone()),
            Self::Hosts(hosts) => {
                (HOSTS.into(), hosts.iter().map(HostPattern::to_string).collect())
            }
        };
        f.write_str(&[vec![first], rest].concat().join("\n"))
    }
}

/// A subcommand with any arguments or, with none to narrow it, this very command. Outside the
/// sandbox it is always this very command, since most programs have an option that runs another.
fn pattern_for(part: &SimpleCommand, access: Option<ExtraAccess>) -> Option<String> {
    let is_verb = |word: &&String| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || c == '-')
    };
    let verb = part.words.get(1).filter(is_verb).filter(|verb| match access {
        None => true,
        Some(ExtraAccess::Network) => {
            !RUNNERS.contains(&verb.as_str()) && part.readings().len() == 1
        }
        Some(_) => false,
    });
    let fixed = verb.map_or(part.words.join(" "), |verb| format!("{} {verb}", part.words[0]));
    if part.known < part.words.len() || fixed.contains(['*', '\n']) {
        return None;
    }
    Some(if verb.is_some() { format!("{fixed} *") } else { fixed })
}

/// Grants, ready for the policy.
#[derive(Default)]
pub(crate) struct Grants {
    pub rules: Vec<CompiledRule>,
    hosts: Vec<HostPattern>,
}

impl Grants {
    pub fn has_host(&self, host: &HostPattern) -> bool {
        self.hosts.iter().any(|granted| granted.covers(host))
    }
}

impl FromIterator<Grant> for Grants {
    fn from_iter<T: IntoIterator<Item = Grant>>(grants: T) -> Self {
        let mut all = Self::default();
        for grant in grants {
            all.rules.extend(grant.rules().iter().filter_map(|rule| CompiledRule::new(rule).ok()));
            if let Grant::Hosts(hosts) = grant {
                all.hosts.extend(hosts);
            }
        }
        all
    }
}

/// A project's grants are in yoke's state folder, where no tool can add to them.
fn project_file(folders: &Folders, root: &Path) -> PathBuf {
    let name = digest(root.as_os_str().as_encoded_bytes());
    folders.state.join("grants").join(format!("{}.json", &name[..16]))
}

/// What holds in every conversation of the workspace at `root`.
pub fn of_project(folders: &Folders, root: &Path) -> Vec<Grant> {
    let json = std::fs::read(project_file(folders, root)).unwrap_or_default();
    let texts: Vec<String> = serde_json::from_slice(&json).unwrap_or_default();
    texts.iter().map(|text| Grant::parse(text)).collect()
}

/// Replaces what holds in every conversation of the workspace at `root`.
pub fn set_for_project(folders: &Folders, root: &Path, grants: &[Grant]) -> Result<()> {
    let texts: Vec<String> = grants.iter().map(Grant::to_string).collect();
    Ok(write_atomically(&project_file(folders, root), json_line(&texts).as_bytes())?)
}

pub(crate) fn add_to_project(folders: &Folders, root: &Path, grant: &Grant) -> Result<()> {
    let mut grants = of_project(folders, root);
    if !grants.contains(grant) {
        grants.push(grant.clone());
    }
    set_for_project(folders, root, &grants)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ExtraAccess::{Network, Outside};
    use std::collections::BTreeMap;
    use yoke_tools::shell::Script;

    #[test]
    fn the_wider_the_access_the_narrower_the_grant() {
        let cases = [
            ("cargo test -q && ls", None, Some("bash\ncargo test *")),
            (
                "cd web && npm install left-pad 2>&1 | tail -3",
                Some(Network),
                Some("bash with network\nnpm install *"),
            ),
            ("npm run deploy", Some(Network), Some("bash with network\nnpm run deploy")),
            ("env curl x", Some(Network), Some("bash with network\nenv curl x")),
            (
                "git push origin main | tail -n 3",
                Some(Outside),
                Some("bash with outside\ngit push origin main"),
            ),
            (
                "docker ps; cat notes",
                Some(Outside),
                Some("bash with outside\ndocker ps\ncat notes"),
            ),
            ("docker run $IMAGE", Some(Outside), None),
            ("make > log", Some(Network), None),
        ];
        for (source, access, expected) in cases {
            let mut assessment = Assessment::default();
            assessment.script = Some(Script::parse(source));
            assessment.access = access;
            let grant = Grant::for_call("bash", &assessment);
            assert_eq!(grant.as_ref().map(Grant::to_string).as_deref(), expected, "{source}");
            assert_eq!(expected.map(Grant::parse), grant);
        }
    }

    #[test]
    fn what_a_person_is_shown_is_a_setting_with_the_same_rules() {
        for text in [
            "write",
            "bash with network\ngit commit -m \"a\\b\"",
            "write and edit with outside\n/a/[b].txt",
        ] {
            let grant = Grant::parse(text);
            let settings: BTreeMap<String, Vec<Rule>> =
                toml::from_str(&grant.as_settings()).unwrap();
            assert_eq!(settings["rules"], grant.rules());
        }
    }
}
