//! The model's thought, and the changes that it comes to.

use super::summary;
use crate::guide::notation::{Action, signature};
use crate::guide::notes::Plan;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::scratchpad;
use crate::guide::situation::Situation;
use crate::guide::writer::{Draft, Writer};
use yoke_transcript::{Result, ToolSpec};

/// What follows these seldom changes the outcome, and takes a third of the time.
const SECOND_THOUGHTS: [&str; 4] =
    ["Alternatively,", " double-check", " me make sure", " again to make sure"];
/// After a conclusion, a paragraph that starts so is about how to use the tools, or about what else
/// the user might mean. The model often talks itself out of the right result there.
const DIGRESSIONS: [&str; 9] = [
    "\n\nNow, ",
    "\n\nBut wait",
    "\n\nBut the ",
    "\n\nWait, but",
    "\n\nWait, the user",
    "\n\nI need to",
    "\n\nI should",
    "\n\nIs there",
    "\n\nLet me confirm",
];
/// How often a thought goes on after such a start, because it has no conclusion yet.
const MAX_RESUMPTIONS: usize = 4;
/// A conclusion is within this many characters of a thought's end.
const LAST_CHARACTERS: usize = 350;
/// This much is written whatever it says, since a thought starts with the request and the data.
const OPENING_TOKENS: usize = 96;
/// A thought with more words of doubt has lost its way, or lacks a fact.
const MAX_DOUBTS: usize = 3;
/// After this many bytes with no such word, it has found its way again.
const FIRM_END: usize = 600;
const IS_MET: &str = "\n\nSo is the user's condition met?";
const UNMET: f32 = 0.2;
const SUMMARY: &str = "What to do, with one line for each step and the id of its item:\n-";
const SUMMARY_TOKENS: usize = 200;
const MAX_PARAGRAPHS: usize = 4;
/// The least odds of one more call, once there are as many as the summary has steps.
const PAST_LAST_STEP: f32 = 0.75;
const END: &str = "END";
/// A longer plan is dropped, since a part of one would be reported as the whole.
const MAX_CALLS: usize = 12;

static DOUBT: Pattern = pattern!(r"\b(maybe|perhaps|hmm|assum\w+|might be|that's a problem)\b");
static CONCLUSION: Pattern = pattern!(r"(?-i)\b(So|Therefore|Thus)\b");

/// The thought up to its first conclusion; nothing if it is not through within `budget` tokens. From
/// half a thought, the model would list a call for every item that it has mentioned.
pub fn write(writer: &mut dyn Writer, brief: &Draft, budget: usize) -> Result<Option<String>> {
    let reserve = writer.room_to_think() - budget;
    let stops = [&SECOND_THOUGHTS[..], &DIGRESSIONS].concat();
    let mut draft = brief.and(&writer.until(brief, &[], OPENING_TOKENS)?);
    for resumptions in 0..=MAX_RESUMPTIONS {
        let stops = if resumptions < MAX_RESUMPTIONS { &stops[..] } else { &SECOND_THOUGHTS };
        let left = writer.room_to_think().saturating_sub(reserve);
        let Some(rest) = writer.block(&draft, stops, left)? else { return Ok(None) };
        // The model starts a new line before it ends its thought, or weighs an alternative.
        let has_ended = rest.is_empty() || rest.ends_with('\n');
        draft.reply = whole_sentences(&(draft.reply + &rest)).into();
        if has_ended || is_concluded(&draft.reply) {
            break;
        }
        draft.reply += "\n\n";
    }
    Ok(Some(draft.reply.trim().into()))
}

fn whole_sentences(text: &str) -> &str {
    /// An item of a list needs no full stop.
    static WHOLE: Pattern = pattern!(r#"([.)?"]|\n\s*(-|\d+\.) [^\n]*)\z"#);
    let text = text.trim_end();
    let last_end = text.rfind('\n').max(text.rfind(". ").map(|place| place + 1));
    text[..last_end.filter(|_| !WHOLE.is_match(text)).unwrap_or(text.len())].trim_end()
}

fn is_concluded(thought: &str) -> bool {
    let start = thought.floor_char_boundary(thought.len().saturating_sub(LAST_CHARACTERS));
    CONCLUSION.is_match(&thought[start..])
}

/// Whether a thought is full of doubts, and has not left them behind.
pub fn is_lost(thought: &str) -> bool {
    let doubts = Vec::from_iter(DOUBT.find_iter(thought));
    doubts.len() > MAX_DOUBTS
        && doubts.last().is_some_and(|last| thought.len() - last.end() < FIRM_END)
}

/// `thought` is the brief with the thought as its reply.
pub fn finds_condition_unmet(writer: &mut dyn Writer, thought: &Draft) -> Result<bool> {
    Ok(writer.prefers(&thought.and(IS_MET), " Yes", " No")? < UNMET)
}

/// The changes that follow from a thought. The model first sums it up in words, since it would
/// otherwise write a call for each alternative that it has weighed.
pub fn plan(
    writer: &mut dyn Writer,
    situation: &Situation<'_>,
    after: &Draft,
    tools: &[ToolSpec],
) -> Result<Plan> {
    let draft = after.and(SUMMARY);
    let Some(summary) = list(writer, &draft)? else { return Ok(Plan::default()) };
    let signatures = Vec::from_iter(tools.iter().map(signature)).join("\n");
    let with_first_dash = format!("-{summary}");
    let changes = summary::changes(situation, &with_first_dash);
    let steps = changes.join("\n");
    let mut draft = draft.and(&format!(
        "{summary}\n\nThe tools are:\n{signatures}\n\nThe steps were:\n{steps}\n\nAs calls, followed by the word {END}:\n1."
    ));
    let mut calls = Vec::<Action>::new();
    // One call that is no step of the summary is passed over. A call of another tool may need it, so
    // the plan ends there.
    let mut stray: Option<&str> = None;
    loop {
        let (_, tool) = scratchpad::ranked(writer, &draft, tools)?[0];
        let Some(call) = writer.call(&draft, tool)? else { return Ok(Plan::default()) };
        let number = calls.len() + usize::from(stray.is_some()) + 2;
        let endings = [format!("\n{number}."), format!("\n{END}"), "\n\n".into()];
        let endings = endings.map(|ending| format!(" {call}{ending}"));
        let is_step = summary::has(situation, &summary, tool, &call, &calls);
        if calls.iter().any(|earlier| call.restates(earlier))
            || stray.is_some_and(|name| !is_step || name != tool.name)
        {
            break;
        } else if !is_step {
            stray = Some(&tool.name);
        } else if calls.len() == MAX_CALLS {
            return Ok(Plan::default());
        } else {
            calls.push(call);
        }
        let least = if calls.len() < changes.len() { 0.5 } else { PAST_LAST_STEP };
        if writer.odds(&draft, &endings)?[0] < least {
            break;
        }
        draft.reply += &endings[0];
    }
    Ok(Plan { summary: summary.trim().into(), calls })
}

/// The rest of a list with a dash before each entry; nothing if it is too long. The model may leave a
/// blank line between the steps for two items.
fn list(writer: &mut dyn Writer, start: &Draft) -> Result<Option<String>> {
    let mut list = String::new();
    for _ in 0..MAX_PARAGRAPHS {
        let Some(paragraph) = writer.block(&start.and(&list), &["\n\n"], SUMMARY_TOKENS)? else {
            return Ok(None);
        };
        list += &paragraph;
        if writer.until(&start.and(&format!("{list}\n\n")), &[], 1)? != "-" {
            return Ok(Some(list));
        }
        list += "\n\n-";
    }
    Ok(None)
}
