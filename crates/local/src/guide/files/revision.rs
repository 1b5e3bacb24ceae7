//! The model's copy of a file with the requested change made, as a call of `edit`.

use super::{EDIT, edit, passage, slips, wording};
use crate::guide::grounding::has_word;
use crate::guide::notation::{Action, on_one_line};
use crate::guide::pattern::{Pattern, pattern};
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
    let copy;
    let new = if let Some(number) = line_to_remove(old, &request, &plan) {
        [&old[..number], &old[number + 1..]].concat()
    } else {
        let draft = draft.and(&format!("{plan}\nNew file:\n{fence}\n"));
        copy = writer.block(&draft, &[&format!("\n{fence}")], shown.len() + ADDED_TOKENS)?;
        let Some(copy) = &copy else { return Ok(None) };
        let copy = copy.strip_prefix(&format!("File: {path}\n")).unwrap_or(copy);
        slips::mended(old, &Vec::from_iter(copy.trim_matches('\n').lines()), &request, &plan)
    };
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

/// The one line that a plan does nothing but remove. Carried along by its copying, the model would
/// leave it in.
fn line_to_remove(lines: &[&str], request: &str, plan: &str) -> Option<usize> {
    static PLAN: Pattern = pattern!(
        r#"\A\s*(?:remove|delete) the (?:line|row|entry|item)\b[^"`]*["`]([^"`]+)["`][^"`]*\z"#
    );
    let is_single = wording::has_one_part(request) && !wording::is_sweeping(request);
    let quoted = PLAN.captures(plan).filter(|_| is_single && !wording::only_adds(request))?;
    let quoted = on_one_line(&quoted[1]);
    let mut holders = Vec::from_iter((0..lines.len()).filter(|&n| on_one_line(lines[n]) == quoted));
    if holders.is_empty() {
        holders.extend((0..lines.len()).filter(|&n| has_word(lines[n], &quoted)));
    }
    let [number] = holders[..] else { return None };
    Some(number)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_goes_without_a_copy_only_if_the_plan_quotes_it_alone() {
        let lines = ["hat", "red hat", "red tie"];
        let cases = [
            (r#" Remove the line "hat"."#, Some(0)),
            (" Delete the row with `tie` from the file.", Some(2)),
            (r#" Remove the line "red"."#, None),
            (r#" Remove the word "tie"."#, None),
            (r#" Remove the line "hat", and add "cap"."#, None),
        ];
        for (plan, number) in cases {
            assert_eq!(line_to_remove(&lines, "I lost it.", plan), number, "{plan}");
        }
    }
}
