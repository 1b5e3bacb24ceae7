//! The model's copy of a file with the requested change made, as a call of `edit`.

use super::{EDIT, edit, passage, slips};
use crate::guide::notation::Action;
use crate::guide::situation::{Fact, Situation};
use crate::guide::writer::{Draft, Writer};
use yoke_transcript::Result;

const EXAMPLES: &str = include_str!("examples.txt");
const PLAN_TOKENS: usize = 64;
/// A copy may have this many tokens more than the passage has bytes.
const ADDED_TOKENS: usize = 400;

/// Nothing if the request points to no place in a long file, or the model finds no sound change.
pub fn write(
    writer: &mut dyn Writer,
    situation: &Situation<'_>,
    path: &str,
    text: &str,
) -> Result<Option<Action>> {
    // The tool finds `old` after a byte order mark, and gives each line the file's own ending.
    let before = text.trim_start_matches('\u{feff}');
    let is_crlf = before.matches("\r\n").count() == before.matches('\n').count();
    let before = if is_crlf { before.replace("\r\n", "\n") } else { before.into() };
    let lines = Vec::from_iter(before.split('\n'));
    let request = situation.question().replace(path, "the file");
    let Some(range) = passage::of(&lines, &request) else { return Ok(None) };
    let old = &lines[range.clone()];
    let shown = old.join("\n");
    let fence = fence_for(&shown);

    let draft = question(situation, path, &format!("{fence}\n{shown}\n{fence}"));
    let plan = writer.line(&draft, PLAN_TOKENS)?;
    let draft = draft.and(&format!("{plan}\nNew file:\n{fence}\n"));
    let limit = shown.len() + ADDED_TOKENS;
    let Some(copy) = writer.block(&draft, &format!("\n{fence}"), limit)? else { return Ok(None) };

    let label = format!("File: {path}\n");
    let copy = copy.strip_prefix(&label).unwrap_or(&copy);
    let copy = Vec::from_iter(copy.trim_matches('\n').lines());
    let mut new = slips::mended(old, &copy, &request, &plan);
    if new == old
        && let Some(number) = slips::left_in(old, &request, &plan)
    {
        new.remove(number);
    }
    let after = [&lines[..range.start], &new, &lines[range.end..]].concat().join("\n");
    if is_json(&before) && !is_json(&after) {
        return Ok(None);
    }
    Ok(edit::between(&before, &after).map(|(old, new)| {
        let mut action = super::call(EDIT, path);
        action.arguments.extend([("old".into(), old.into()), ("new".into(), new.into())]);
        action
    }))
}

fn is_json(text: &str) -> bool {
    text.starts_with(['{', '[']) && serde_json::from_str::<serde_json::Value>(text).is_ok()
}

/// A Markdown fence that the text does not have.
fn fence_for(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest.max(2) + 1)
}

/// A plan comes first. Without one, the model often copies the text as it is.
fn question(situation: &Situation<'_>, path: &str, block: &str) -> Draft {
    let is_source = |fact: &Fact| !super::is_reading(fact, path) && fact.action.name != EDIT;
    let facts = situation.shown_facts_if(is_source, Fact::stated_result);
    let talk = situation.shown_talk().replace("User: ", "Request: ");
    Draft::asking(EXAMPLES, format!("{facts}File: {path}\n{block}\n{talk}"), "Plan:")
}
