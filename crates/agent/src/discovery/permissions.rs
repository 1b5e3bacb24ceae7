//! Claude Code's `permissions` as rules. Only those that refuse or ask carry over: what its
//! `allow` list grants was granted to another program, with another sandbox.

use super::Unused;
use super::tool_limits::{our_names, split_specifier};
use crate::policy::rules::{CompiledRule, Rule, Then};
use serde_json::Value;
use std::path::Path;

pub fn rules_in(permissions: &Value, project: Option<&Path>, unused: &mut Unused) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (key, value) in permissions.as_object().into_iter().flatten() {
        let then = match key.as_str() {
            "deny" => Then::Deny,
            "ask" => Then::Ask,
            "allow" | "additionalDirectories" => {
                unused.keys.push(format!("permissions.{key}"));
                continue;
            }
            "defaultMode" if value != "plan" && value != "dontAsk" => {
                unused.keys.push("permissions.defaultMode".into());
                continue;
            }
            _ => {
                unused.warnings.push(format!("yoke cannot honour `permissions.{key}`"));
                continue;
            }
        };
        for entry in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let translated = entry.as_str().map(|entry| translate(entry, then, project));
            match translated.filter(|all| all.iter().all(|rule| CompiledRule::new(rule).is_ok())) {
                Some(translated) => rules.extend(translated),
                None => unused.warnings.push(format!("yoke cannot honour the {key} rule {entry}")),
            }
        }
    }
    rules
}

/// There is no rule for a tool that yoke does not have. A part in parentheses that has no meaning
/// here is dropped, which only widens the rule.
fn translate(entry: &str, then: Then, project: Option<&Path>) -> Vec<Rule> {
    let (tool, specifier) = split_specifier(entry);
    let rule_for = |name: &String| {
        let mut rule = Rule::new(name, then);
        rule.reason = Some(format!("Claude Code's settings have the rule {entry}"));
        let Some(specifier) = specifier else { return rule };
        let equals = |argument| {
            format!("has(args.{argument}) && args.{argument} == {}", Value::from(specifier))
        };
        match name.as_str() {
            "bash" => rule.command = Some(specifier.replace(":*", " *")),
            "read" | "write" | "edit" => rule.path = Some(path_pattern(specifier, project)),
            "delegate" => rule.when = Some(equals("agent")),
            "skill" => rule.when = Some(equals("name")),
            "fetch" => {
                let host = specifier.trim_start_matches("domain:").trim_start_matches('*');
                rule.when = Some(format!("args.url.contains({})", Value::from(host)));
            }
            _ => {}
        }
        // What may not be read with `read` may not be read with `cat` either.
        if name == "read" {
            rule.tool = None;
        }
        rule
    };
    let mut names = our_names(tool);
    // There, a rule on `Edit` covers every tool that changes a file.
    if tool == "Edit" {
        names.push("write".into());
    }
    names.iter().map(rule_for).collect()
}

/// There, `//x` is an absolute path and `/x` starts in the project.
fn path_pattern(specifier: &str, project: Option<&Path>) -> String {
    if let Some(absolute) = specifier.strip_prefix("//") {
        return format!("/{absolute}");
    }
    let is_anywhere = !specifier.trim_end_matches('/').contains('/');
    let relative = specifier.trim_start_matches("./").trim_start_matches('/');
    match project {
        Some(folder) if !is_anywhere && !specifier.starts_with('~') => {
            format!("{}/{relative}", globset::escape(&folder.to_string_lossy()))
        }
        _ => relative.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_kind_of_refusal_becomes_a_rule() {
        let cases: [(&str, &[&str]); 10] = [
            ("Bash(git push:*)", &["deny bash command `git push *`"]),
            ("Bash", &["deny bash"]),
            ("Bash(*)", &["deny bash"]),
            ("Read(./.env)", &["deny * path `/shed/.env`"]),
            ("Read(*.pem)", &["deny * path `*.pem`"]),
            ("Write(//etc/**)", &["deny write path `/etc/**`"]),
            (
                "Edit(/docs/**)",
                &["deny edit path `/shed/docs/**`", "deny write path `/shed/docs/**`"],
            ),
            ("WebFetch(domain:a.example)", &["deny fetch when `args.url.contains(\"a.example\")`"]),
            ("mcp__hub", &["deny mcp__hub__*"]),
            ("WebSearch", &[]),
        ];
        for (entry, expected) in cases {
            let mut unused = Unused::default();
            let rules = rules_in(&json!({"deny": [entry]}), Some(Path::new("/shed")), &mut unused);
            assert_eq!(Vec::from_iter(rules.iter().map(Rule::to_string)), expected, "{entry}");
            assert_eq!(unused, Unused::default(), "{entry}");
        }
    }

    #[test]
    fn nothing_is_granted_and_no_restriction_is_dropped_in_silence() {
        let mut unused = Unused::default();
        let permissions = json!({"allow": ["Bash"], "defaultMode": "plan", "ask": ["Read(a[)", 7]});
        assert_eq!(rules_in(&permissions, None, &mut unused), []);
        assert_eq!(unused.keys, ["permissions.allow"]);
        assert_eq!(unused.warnings.len(), 3, "{:?}", unused.warnings);
    }
}
