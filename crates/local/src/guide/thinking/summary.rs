//! Whether a planned call is a step of the thought's summary.
//!
//! The model goes on listing calls past the last step. It writes one for an item that is to be left
//! alone, or uses one tool after another on the same item.

use super::pruning;
use crate::guide::grounding::{
    COPIED, Known, content_words, has_word, is_composed, spelt_out, takes_id,
};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::records::as_text;
use crate::guide::situation::Situation;
use crate::guide::{paraphrases, records, titles};
use serde_json::Value;
use yoke_transcript::ToolSpec;

static NO_STEP: Pattern = pattern!(
    r"(?x) \A \W* (?: keep | leave | skip | ask | optional(?:ly)? | possibly | if\ (?:needed|necessary|desired) | do\ not | don't | nothing | none | no | there\ (?:is|are)\ no
            | (?:result|note|confirm\w*) \W*: ) (?:\b|\W)
        | \b no\ (?:further\ |other\ )? (?:action|change)
        | : \W* (?: none | not ) \ (?: needed | necessary | required | applicable )"
);
/// What follows a step's first sentence is a comment. "Dr." ends none.
static SENTENCE_END: Pattern = pattern!(r"(?-i)(\w{4}|\b\p{Ll}+|[)\d])\. \p{Lu}");

/// The lines of a summary that tell of something to do.
fn steps(summary: &str) -> Vec<&str> {
    summary.lines().filter(|line| !line.is_empty() && !NO_STEP.is_match(line)).collect()
}

/// Those of them that may tell of a change. Shown a step such as "check the score", the model writes a
/// change for that too.
pub fn changes<'a>(situation: &Situation<'_>, summary: &'a str) -> Vec<&'a str> {
    let steps = steps(summary);
    let mut is_look = false;
    let is_change = |step: &&str| {
        // An indented line is a part of the one above it.
        if !step.starts_with("  ") {
            is_look = only_looks(situation, step);
        }
        !is_look
    };
    let changes = Vec::from_iter(steps.iter().copied().filter(is_change));
    if changes.is_empty() { steps } else { changes }
}

fn only_looks(situation: &Situation<'_>, step: &str) -> bool {
    static LOOK: Pattern = pattern!(
        r"\A\W*(?:step \d+\W*)?(check|confirm|determine|find|identify|locate|look|search|verify)\b"
    );
    static FURTHER_ORDER: Pattern = pattern!(r"\b(and|then|if|so)\b|;");
    let Some(look) = LOOK.captures(step) else { return false };
    let is_named_so = |tool: &ToolSpec| {
        has_word(&format!("{} {}", spelt_out(&tool.name), tool.description), &look[1])
    };
    !FURTHER_ORDER.is_match(step) && !situation.changing_tools().any(is_named_so)
}

/// `earlier` has the plan's calls so far.
pub fn has(
    situation: &Situation<'_>,
    summary: &str,
    tool: &ToolSpec,
    call: &Action,
    earlier: &[Action],
) -> bool {
    let steps = steps(summary);
    let mut shares = Vec::from_iter(Known::of(&steps.join("\n")).shares(tool, &call.arguments));
    shares.retain(|(name, _)| !is_composed(name));
    let has_title = |id: String| {
        let peers = records::peers_of(situation, &id);
        titles::titled_in(&peers, &steps.join("\n")).iter().any(|(record, _)| record.has(&id))
    };
    let has_value = shares.is_empty()
        || shares.iter().any(|(_, share)| *share == 1.0)
        || pruning::subject(situation, call).is_some_and(has_title);
    // With no line left for it, a call must be plainly a part of an earlier one.
    let has_own_line = earlier.len() < changes(situation, summary).len();
    !steps.is_empty()
        && has_value
        && !earlier.iter().any(|other| strays_from(situation, &steps, tool, call, other))
        && (has_own_line || shares_a_line(&steps, tool, call, earlier))
}

/// Whether a call differs from an earlier one in a single value, and that would take the change back, or
/// is the id of an item that the steps at most set apart from the earlier one's.
fn strays_from(
    situation: &Situation<'_>,
    steps: &[&str],
    tool: &ToolSpec,
    call: &Action,
    earlier: &Action,
) -> bool {
    static ASIDE: Pattern = pattern!(r"\([^()]*\b(but|different|rather than|unlike)\b[^()]*\)");
    static RETURNING: Pattern =
        pattern!(r"\b(back|again|then|afterwards|restore|restart|reboot|reset|cycle)\b");
    let is_new = |(name, value): &(&String, &Value)| earlier.arguments.get(*name) != Some(value);
    let [(name, value)] = Vec::from_iter(call.arguments.iter().filter(is_new))[..] else {
        return false;
    };
    let Some(before) = earlier.arguments.get(name).filter(|_| earlier.name == call.name) else {
        return false;
    };
    let value = as_text(value);
    if takes_id(tool, name) {
        let steps = steps.join("\n");
        return has_word(&steps, &as_text(before))
            && has_word(&steps, &value)
            && !has_word(&ASIDE.replace_all(&steps, ""), &value);
    }
    let is_present = |item: String| records::values_beside(situation, name, &item) == [&*value];
    let item = call.arguments.iter().find(|(other, _)| *other != name);
    !RETURNING.is_match(&situation.question())
        && item.is_some_and(|(_, it)| is_present(as_text(it)))
}

fn shares_a_line(steps: &[&str], tool: &ToolSpec, call: &Action, earlier: &[Action]) -> bool {
    let orders = Vec::from_iter(steps.iter().map(|step| first_sentence(step))).join("\n");
    let Some(last) = earlier.iter().rfind(|other| other.name == call.name) else {
        let used: String = earlier.iter().map(|other| spelt_out(&other.name) + " ").collect();
        let own_words = &content_words(&spelt_out(&tool.name)) - &content_words(&used);
        return !own_words.is_disjoint(&content_words(&orders));
    };
    let known = Known::of(&orders);
    call.arguments.iter().all(|(name, value)| {
        is_composed(name)
            || last.arguments.get(name) == Some(value)
            || paraphrases::is_implied(&orders, tool, name, value)
            // A date may be in another form.
            || known.share(value, name).is_none_or(|share| {
                share == 1.0 || (share >= COPIED && !takes_id(tool, name))
            })
    })
}

fn first_sentence(step: &str) -> &str {
    let end = SENTENCE_END.captures(step).and_then(|end| end.get(1));
    &step[..end.map_or(step.len(), |word| word.end())]
}
