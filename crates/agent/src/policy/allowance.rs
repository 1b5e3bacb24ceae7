//! Whether allow rules cover a call, and whether they grant the access that it needs.

use super::rules::{CompiledRule, Cover, Subject, Then};
use yoke_tools::shell::SimpleCommand;
use yoke_tools::{ExtraAccess, FileCall};

/// Whether a part of a shell command can go along with the parts that a rule names. With more
/// access, looking is not harmless: git runs what its settings name, and `cat` can read secrets.
pub fn needs_no_rule(part: &SimpleCommand, access: Option<ExtraAccess>) -> bool {
    match access {
        None => part.is_read_only(),
        Some(ExtraAccess::Network) => part.is_read_only() && part.words[0] != "git",
        Some(_) => part.is_filter(),
    }
}

/// What the allow rules say about a call.
pub enum Allowance<'a> {
    /// This rule covers it.
    Covered(&'a CompiledRule),
    /// This rule cannot be evaluated, for this reason.
    Unknown(&'a CompiledRule, String),
    NotCovered,
}

pub fn allowance<'a>(rules: &[&'a CompiledRule], subject: &Subject<'_>) -> Allowance<'a> {
    let rules: Vec<&CompiledRule> =
        rules.iter().copied().filter(|rule| rule.rule.then == Then::Allow).collect();
    if let Some(rule) = covering(&rules, subject, None) {
        return Allowance::Covered(rule);
    }
    let files = &subject.assessment.file_calls;
    // A condition that was written for one file cannot be evaluated on a whole patch.
    if !files.is_empty() {
        let for_each_file: Option<Vec<_>> =
            files.iter().map(|file| covering_file(&rules, subject, file)).collect();
        return for_each_file.map_or(Allowance::NotCovered, |rules| Allowance::Covered(rules[0]));
    }
    for rule in rules.into_iter().filter(|rule| is_relevant(rule, subject)) {
        if let Cover::Maybe(cause) = rule.admits(subject) {
            return Allowance::Unknown(rule, cause);
        }
    }
    Allowance::NotCovered
}

/// Whether rules that have the key `access` cover all of the call that needs it.
pub fn grants(rules: &[&CompiledRule], subject: &Subject<'_>, access: ExtraAccess) -> bool {
    let is_granting =
        |rule: &&CompiledRule| rule.rule.then == Then::Allow && rule.rule.access >= Some(access);
    let rules: Vec<&CompiledRule> = rules.iter().copied().filter(is_granting).collect();
    let mut outside = subject
        .assessment
        .file_calls
        .iter()
        .filter(|file| file.assessment.access.is_some())
        .peekable();
    covering(&rules, subject, Some(access)).is_some()
        || (outside.peek().is_some()
            && outside.all(|file| covering_file(&rules, subject, file).is_some()))
}

fn is_relevant(rule: &CompiledRule, subject: &Subject<'_>) -> bool {
    let mut parts = subject.assessment.script.iter().flat_map(|script| &script.commands);
    rule.rule.command.is_none() || parts.any(|part| rule.admits_part(part))
}

/// A shell command is covered if each of its parts is, or needs no rule.
fn covering<'a>(
    rules: &[&'a CompiledRule],
    subject: &Subject<'_>,
    access: Option<ExtraAccess>,
) -> Option<&'a CompiledRule> {
    let is_admitting =
        |rule: &&CompiledRule| is_relevant(rule, subject) && rule.admits(subject) == Cover::Yes;
    let admitting: Vec<&CompiledRule> = rules.iter().copied().filter(is_admitting).collect();
    let has_every_part = subject.assessment.script.as_ref().is_some_and(|script| {
        let is_covered = |part| {
            needs_no_rule(part, access) || admitting.iter().any(|rule| rule.admits_part(part))
        };
        let may_read_secrets = access == Some(ExtraAccess::Outside) && !script.reads.is_empty();
        script.is_plain() && !may_read_secrets && script.commands.iter().all(is_covered)
    });
    admitting.into_iter().find(|rule| rule.rule.command.is_none() || has_every_part)
}

fn covering_file<'a>(
    rules: &[&'a CompiledRule],
    subject: &Subject<'_>,
    file: &FileCall,
) -> Option<&'a CompiledRule> {
    [file.tool, subject.tool]
        .into_iter()
        .find_map(|tool| covering(rules, &subject.for_file(tool, file), None))
}
