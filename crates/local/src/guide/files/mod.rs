//! The workspace's files, as the built-in tools have shown them.
//!
//! Left to write `old` and `new`, a small model edits a file that it has not read, or overwrites the
//! line before the one that it should add. It is far better at copying a text with one change made.
//! So it only names the file, and the edit is derived from such a copy.

mod edit;
pub mod needs;
mod passage;
pub mod revision;
pub mod scope;
mod slips;
pub mod wording;

use super::grounding::has_word;
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::situation::{Fact, Situation};
use serde_json::Value;
use std::collections::BTreeSet;
use yoke_transcript::ToolSpec;

pub const READ: &str = "read";
pub const EDIT: &str = "edit";
pub const WRITE: &str = "write";
pub const BASH: &str = "bash";
const BUILT_IN: [&str; 4] = [READ, WRITE, EDIT, BASH];
pub const PATH: &str = "path";

/// How `read` ends a result that is not the file's whole text.
static INCOMPLETE: Pattern =
    pattern!(r"\n\[(Lines \d+-\d+\. For more|This line goes on|This file is not UTF-8)[^\n]*\]\z");
const EMPTY: &str = "(empty file)";
/// How often a file may be revised in a turn, if a command fails after each revision.
const MAX_REVISIONS: usize = 2;

/// What this turn has shown of a file's present text.
#[derive(PartialEq)]
pub enum Sight<'a> {
    Unread,
    Empty,
    Whole(&'a str),
    /// It is too long to be read at once, or is no text.
    Partial,
}

/// The files that exist, if the built-in `read` and `edit` are both on offer.
fn listed<'a>(situation: &Situation<'a>) -> Vec<&'a str> {
    let of = |tool: &str| situation.request.choices.iter().find(|choices| choices.tool == tool);
    let values = of(READ).and(of(EDIT)).into_iter().flat_map(|list| &list.values);
    let paths = BTreeSet::from_iter(values.map(|path| path.trim_start_matches("./")));
    let is_folder = |path: &str| paths.iter().any(|other| other.starts_with(&format!("{path}/")));
    paths.iter().copied().filter(|path| !is_folder(path)).collect()
}

pub fn is_built_in(tool: &ToolSpec) -> bool {
    BUILT_IN.contains(&tool.name.as_str())
}

pub fn is_built_in_call(action: &Action) -> bool {
    BUILT_IN.contains(&action.name.as_str())
}

pub fn are_listed(situation: &Situation<'_>) -> bool {
    !listed(situation).is_empty()
}

pub fn reads_a_listed_one(situation: &Situation<'_>, action: &Action) -> bool {
    action.name == READ && path_of(action).is_some_and(|path| listed(situation).contains(&path))
}

/// The files that a text names, by their path or by a last part that no other file has.
pub fn named_in<'a>(situation: &Situation<'a>, text: &str) -> Vec<&'a str> {
    let (text, paths) = (text.replace("./", ""), listed(situation));
    let is_named = |path: &&str| {
        let namesakes = paths.iter().filter(|other| name_of(other) == name_of(path)).count();
        has_word(&text, path) || (namesakes == 1 && has_word(&text, name_of(path)))
    };
    paths.iter().copied().filter(is_named).collect()
}

/// The file of this name that the user has named. The model may have found another in some text.
fn meant<'a>(situation: &Situation<'a>, path: &'a str) -> &'a str {
    let mut named = named_in(situation, &situation.question());
    named.retain(|other| name_of(other) == name_of(path));
    if let [only] = named[..] { only } else { path }
}

/// A call of a file tool with only its path.
pub fn call(tool: &str, path: &str) -> Action {
    Action { name: tool.into(), arguments: [(PATH.into(), path.into())].into_iter().collect() }
}

pub fn path_of(action: &Action) -> Option<&str> {
    action.arguments.get(PATH)?.as_str().map(|path| path.trim_start_matches("./"))
}

/// The existing file in which a call would put text of the model's own.
pub fn changed_by<'a>(situation: &Situation<'a>, action: &Action) -> Option<&'a str> {
    static TYPING: Pattern = pattern!(
        r#"(?x) \A \s* (?: sed\ -i\b (?: '[^']*' | "[^"]*" | [^;&|\n'"] )* \s
                         | (?:echo|printf)\b (?: '[^']*' | "[^"`$]*" | [^;&|\n'"`$] )* > \s* )
                (?<file> [^\s>;&|]+ ) \s* \z"#
    );
    let path = match action.name.as_str() {
        EDIT | WRITE => path_of(action)?,
        _ => {
            let file = TYPING.captures(command_of(action)?)?.name("file")?.as_str();
            file.trim_matches(['"', '\'']).trim_start_matches("./")
        }
    };
    listed(situation).into_iter().find(|listed| *listed == path)
}

/// The file that a call would change, if that change has to be a revision. One that cannot be revised
/// is left to the model's own edit or command, and is overwritten only at the user's word.
pub fn to_revise<'a>(situation: &Situation<'a>, action: &Action) -> Option<&'a str> {
    let path = changed_by(situation, action).or_else(|| wrongly_removed(situation, action))?;
    let (path, question) = (meant(situation, path), situation.question());
    let is_beyond_a_passage = |text: &str| {
        wording::is_sweeping(&question) && passage::is_long(&Vec::from_iter(text.split('\n')))
    };
    let is_revised = match sight(situation, path) {
        Sight::Unread => true,
        Sight::Empty => false,
        _ if wording::overwrites(&question) => false,
        Sight::Whole(text) if !is_beyond_a_passage(text) => true,
        Sight::Whole(_) | Sight::Partial => action.name == WRITE,
    };
    is_revised.then_some(path)
}

/// The file that a command would remove, where the user speaks of something in it.
fn wrongly_removed<'a>(situation: &Situation<'a>, action: &Action) -> Option<&'a str> {
    static REMOVAL: Pattern = pattern!(r"\A\s*rm\s");
    let question = situation.question();
    let command = command_of(action).filter(|command| REMOVAL.is_match(command))?;
    named_in(situation, command).into_iter().find(|path| {
        let holds_it = |word: &&str| has_word(&question, &format!("{word} {path}"));
        wording::has_one_part(&question)
            && (is_settled(situation, path) || ["from", "off", "in", "out of"].iter().any(holds_it))
    })
}

/// A file that the user lists together with one that has been changed, and that has not been.
pub fn next_in_list<'a>(situation: &Situation<'a>) -> Option<&'a str> {
    static JOINED: Pattern = pattern!(r"\A(?:,? and (\S*\w)|, (\S*\w)(?:,| and))");
    let question = situation.question();
    let named = named_in(situation, &question);
    let (done, left): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|path| is_settled(situation, path));
    let follows = |first: &str, second: &str| {
        let joints =
            question.split(name_of(first)).skip(1).filter_map(|rest| JOINED.captures(rest));
        let mut names = joints.filter_map(|joint| joint.get(1).or(joint.get(2)));
        names.any(|name| name_of(name.as_str()) == name_of(second))
    };
    left.into_iter()
        .find(|path| done.iter().any(|other| follows(path, other) || follows(other, path)))
}

/// The file that the user wants changed, if neither it nor any other that they name is there. Held to
/// the files that exist, the model would change one of those.
pub fn absent(situation: &Situation<'_>) -> Option<String> {
    let question = situation.question();
    let name = wording::place_of_change(&question)?;
    let has_namesake = listed(situation).iter().any(|path| name_of(path) == name_of(name));
    (!has_namesake && named_in(situation, &question).is_empty()).then(|| name.into())
}

/// Whether the user may be asking for a file that does not exist yet.
pub fn awaits_new_file(situation: &Situation<'_>) -> bool {
    wording::destinations(&situation.question()).any(|name| named_in(situation, name).is_empty())
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the user's words order a change to a file's text, and so far there have only been reads.
pub fn awaits_revision(situation: &Situation<'_>) -> bool {
    are_listed(situation)
        && situation.has_called(READ)
        && !situation.has_changed()
        && wording::speaks_of_editing(&situation.question())
}

fn command_of(action: &Action) -> Option<&str> {
    action.arguments.get("command").and_then(Value::as_str).filter(|_| action.name == BASH)
}

pub fn sight<'a>(situation: &'a Situation<'_>, path: &str) -> Sight<'a> {
    let may_have_changed = |fact: &Fact| {
        fact.has_taken_effect() && path_of(&fact.action).is_none_or(|other| other == path)
    };
    let mut since = situation.facts().into_iter().rev().take_while(|fact| !may_have_changed(fact));
    match since.find(|fact| is_reading(fact, path)) {
        None => Sight::Unread,
        Some(read) if read.failed || INCOMPLETE.is_match(&read.result) => Sight::Partial,
        Some(read) if read.action.arguments.contains_key("offset") => Sight::Partial,
        Some(read) if read.result.trim().is_empty() || read.result == EMPTY => Sight::Empty,
        Some(read) => Sight::Whole(&read.result),
    }
}

pub fn is_reading(fact: &Fact, path: &str) -> bool {
    fact.action.name == READ && path_of(&fact.action) == Some(path)
}

/// Whether a change to this file was tried, and no other may follow. A revision is for the whole
/// request, so a second one is only for a fault that a command has shown, and never adds again.
pub fn is_settled(situation: &Situation<'_>, path: &str) -> bool {
    let facts = situation.facts();
    let is_change = |fact: &&Fact| changed_by(situation, &fact.action) == Some(path);
    let Some(last) = facts.iter().rposition(is_change) else { return false };
    let has_fault = facts[last..].iter().any(|fact| fact.action.name == BASH && fact.failed);
    !has_fault
        || facts[last].failed
        || wording::only_adds(&situation.question())
        || facts.iter().copied().filter(is_change).count() >= MAX_REVISIONS
}
