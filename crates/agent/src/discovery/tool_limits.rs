//! The tools that a named subagent may use, from the names that other programs give them.

use crate::policy::rules::wildcard;
use crate::tool_names::{BASH, CALL, DELEGATE, EDIT, EXECUTE, PATCH, READ, SEARCH, TODO, WRITE};

/// Their tools that only look at files. yoke does that with commands.
const SEARCHING: [&str; 5] = ["grep", "glob", "ls", "list", "find"];

/// `Bash(git *)` as `Bash` and `git *`.
pub fn split_specifier(entry: &str) -> (&str, Option<&str>) {
    match entry.trim().strip_suffix(')').and_then(|entry| entry.split_once('(')) {
        Some((tool, "" | "*")) => (tool, None),
        Some((tool, specifier)) => (tool, Some(specifier)),
        None => (entry.trim(), None),
    }
}

/// Patterns for the tools of yoke's that do what this tool of theirs does.
pub fn our_names(theirs: &str) -> Vec<String> {
    let ours = match theirs.to_lowercase().as_str() {
        "bash" => BASH,
        "read" => READ,
        "write" => WRITE,
        "edit" | "multiedit" | "patch" | "apply_patch" => EDIT,
        "webfetch" => "fetch",
        "skill" => "skill",
        "task" | "agent" => DELEGATE,
        "todowrite" => TODO,
        _ if theirs.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__")) => {
            return vec![format!("{theirs}__*")];
        }
        // Their own tools start with a capital. Any other name may be a tool of the user's.
        _ if theirs.starts_with(char::is_uppercase) => return Vec::new(),
        _ => theirs,
    };
    vec![ours.into()]
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolLimits {
    /// Patterns for the only tools that it has; by default all.
    allowed: Option<Vec<String>>,
    denied: Vec<String>,
    /// `bash` stands in for tools that search, so its commands must change nothing.
    pub shell_only_reads: bool,
}

impl ToolLimits {
    /// Takes the list of the only tools. Returns a note on each entry that cannot be met exactly.
    pub fn allow_only(&mut self, entries: &[String]) -> Vec<String> {
        let mut allowed = Vec::new();
        let mut notes = Vec::new();
        let mut searches = false;
        for entry in entries {
            match split_specifier(entry) {
                (tool, _) if SEARCHING.contains(&tool.to_lowercase().as_str()) => searches = true,
                ("Bash", Some(_)) => {
                    searches = true;
                    notes.push(format!("{entry} gives only commands that change nothing"));
                }
                (_, Some(_)) => {
                    notes.push(format!("{entry} is left out: yoke cannot narrow it so"))
                }
                (tool, None) if our_names(tool).is_empty() => {
                    notes.push(format!("yoke has no {tool}"));
                }
                (tool, None) => allowed.extend(our_names(tool)),
            }
        }
        if searches && !allowed.iter().any(|pattern| wildcard(pattern, BASH)) {
            allowed.push(BASH.into());
            self.shell_only_reads = true;
        }
        self.allowed = Some(allowed);
        notes
    }

    /// Takes a tool away. One that is refused only in part is taken away whole, except the shell.
    pub fn deny(&mut self, entry: &str) {
        match split_specifier(entry) {
            ("Bash", Some(_)) => self.shell_only_reads = true,
            (tool, _) => self.denied.extend(our_names(tool)),
        }
    }

    pub fn allows(&self, tool: &str) -> bool {
        let tool = if tool == PATCH { EDIT } else { tool };
        let is_named = |patterns: &[String]| patterns.iter().any(|pattern| wildcard(pattern, tool));
        // These only lead to other tools, and the limits hold for those.
        let leads_on = [SEARCH, CALL, EXECUTE].contains(&tool);
        // opencode calls a server's tool `SERVER_TOOL`.
        let theirs = tool.strip_prefix("mcp__").map(|rest| rest.replacen("__", "_", 1));
        let is_denied_there =
            theirs.is_some_and(|name| self.denied.iter().any(|pattern| wildcard(pattern, &name)));
        !is_named(&self.denied)
            && !is_denied_there
            && (leads_on || self.allowed.as_deref().is_none_or(is_named))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(entries: &[&str]) -> ToolLimits {
        let mut limits = ToolLimits::default();
        limits.allow_only(&Vec::from_iter(entries.iter().map(|entry| entry.to_string())));
        limits
    }

    #[test]
    fn a_list_never_gives_more_than_it_names() {
        let tools = ["read", "write", "edit", "apply_patch", "bash", "delegate", "mcp__hub__find"];
        let cases: [(&[&str], &[&str], bool); 7] = [
            (&["Read"], &["read"], false),
            (&["Read", "Grep", "Glob"], &["read", "bash"], true),
            (&["Grep", "Bash"], &["bash"], false),
            (&["Bash(git log:*)"], &["bash"], true),
            (&["Edit", "mcp__hub"], &["edit", "apply_patch", "mcp__hub__find"], false),
            (&["Write(docs/**)", "WebSearch"], &[], false),
            (&["*"], &tools, false),
        ];
        for (entries, expected, shell_only_reads) in cases {
            let limits = only(entries);
            let given: Vec<&str> = tools.into_iter().filter(|tool| limits.allows(tool)).collect();
            assert_eq!((&given[..], limits.shell_only_reads), (expected, shell_only_reads));
        }
    }

    #[test]
    fn a_refusal_wins_over_the_list() {
        let mut limits = only(&["Read", "Edit", "Bash"]);
        limits.deny("Edit");
        let mut all = ToolLimits::default();
        all.deny("hub_*");
        assert!(!all.allows("mcp__hub__find") && all.allows("mcp__shed__find"));
        limits.deny("Bash(rm:*)");
        assert!(limits.allows("read") && !limits.allows("apply_patch") && limits.shell_only_reads);
    }
}
