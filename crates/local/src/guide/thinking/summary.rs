//! Whether a planned call is a step of the thought's summary.
//!
//! The model goes on listing calls past the last step. It writes one for an item that is to be left
//! alone, or uses one tool after another on the same item.

use super::pruning;
use crate::guide::grounding::{COPIED, Known, content_words, is_composed, spelt_out, takes_id};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::situation::Situation;
use crate::guide::{paraphrases, records, titles};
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
pub fn steps(summary: &str) -> Vec<&str> {
    summary.lines().filter(|line| !line.is_empty() && !NO_STEP.is_match(line)).collect()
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
    !steps.is_empty()
        && has_value
        && (earlier.len() < steps.len() || shares_a_line(&steps, tool, call, earlier))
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
