//! A request with several errands, taken one at a time.
//!
//! With all of them in sight, a small model gives one errand another's values, or stops half way.
//! So each is put to it as a turn of its own. The model only says where to cut, and every errand is
//! in the user's own words.

mod cuts;

use super::conditions::is_conditional;
use super::pattern::{Pattern, pattern};
use super::situation::Situation;
use super::titles::FULL_NAME;
use super::writer::{Draft, Writer};
use super::{files, postponement};
use cuts::List;
use yoke_transcript::Result;

const EXAMPLES: &str = include_str!("examples.txt");
/// A longer message is more likely to be a pasted text than a list of errands.
const MAX_BYTES: usize = 1000;
const MAX_ERRANDS: usize = 8;

/// With one of these, a later part may change what an earlier one means.
static SECOND_THOUGHT: Pattern = pattern!(
    r"(?x) \b ( actually | wait | sorry | instead | rather | except | only | but | first | before
              | both | all\ (of\ )?(them|these|those) | same | make\ (it|that) | (never\ mind|scratch) | do\ not | don't ) \b"
);
/// With one of these, an errand counts on the one before it.
static SEQUENCE: Pattern = pattern!(r"\b(then|after|afterwards|once|next)\b");
/// The same, unless the errand has a name of its own to refer to.
pub static PRONOUN: Pattern = pattern!(r"\b(it|them|those|these|that|him|her|his|their)\b");

/// The errands of the turn's prompt. There are none if it is to be taken whole.
pub fn of(situation: &Situation<'_>, writer: &mut dyn Writer) -> Result<Vec<String>> {
    let question = situation.question();
    let question = question.trim();
    // A condition may reach over several parts, and so may a "not yet".
    if !may_split(situation)
        || question.len() > MAX_BYTES
        || is_conditional(question)
        || !postponement::tools(situation).is_empty()
    {
        return Ok(Vec::new());
    }
    let list = List::in_text(question);
    let places = cuts::places(question);
    if list.is_none() && places.is_empty() {
        return Ok(Vec::new());
    }
    let draft = Draft::asking(EXAMPLES, format!("Message: {question}"), "Errands:");
    let counts = Vec::from_iter((1..=MAX_ERRANDS).map(|count| format!(" {count}")));
    let count = writer.sure_of(&draft, &counts)?.map_or(1, |place| place + 1);
    if count == 1 {
        return Ok(Vec::new());
    }
    let (parts, errands) = match list {
        Some(list) => (list.items.clone(), list.errands()),
        None => {
            // Most commas part no errands, so they count only if there are too few other joints.
            let has_enough = places.len() + 1 >= count;
            let places = if has_enough { places } else { cuts::places_with_commas(question) };
            let parts = cut(writer, draft.and(&format!(" {count}\n")), question, &places, count)?;
            (parts.clone(), parts.into_iter().map(String::from).collect())
        }
    };
    let stands = parts.len() == count && !parts[1..].iter().any(|part| has_second_thought(part));
    Ok(if stands { errands } else { Vec::new() })
}

fn has_second_thought(part: &str) -> bool {
    /// These only confirm that there are two errands.
    static APART: Pattern =
        pattern!(r"\bdo both\b|\b(unrelated|off.topic|separate \w+|different \w+),? but\b");
    SECOND_THOUGHT.is_match(&APART.replace_all(part, ""))
}

/// Only an agent's loop comes back for the next errand, and its tools declare which only read. A
/// file is revised for the whole request at once.
fn may_split(situation: &Situation<'_>) -> bool {
    let request = situation.request;
    situation.turn().len() == 1
        && !situation.is_split()
        && request.schema.is_none()
        && !request.harmless_tools.is_empty()
        && situation.changing_tools().any(|tool| !files::is_built_in(tool))
        && files::named_in(situation, &situation.question()).is_empty()
}

/// Copies the message for the model, and starts a new errand wherever it would.
fn cut<'a>(
    writer: &mut dyn Writer,
    mut draft: Draft,
    message: &'a str,
    places: &[std::ops::Range<usize>],
    count: usize,
) -> Result<Vec<&'a str>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for joint in places {
        let part = &message[start..joint.start];
        let line = format!("{}. {part}", parts.len() + 1);
        let going_on = cuts::first_word(&message[joint.start..]);
        if parts.len() + 1 < count && writer.prefers(&draft.and(&line), "\n", going_on)? > 0.5 {
            draft.reply += &format!("{line}\n");
            parts.push(part);
            start = joint.end;
        }
    }
    parts.push(&message[start..]);
    Ok(parts)
}

/// Whether the next errand has to wait, now that this one has not been done.
pub fn depends_on_this_one(situation: &Situation<'_>) -> bool {
    let (Some(next), prompt) = (situation.errands.waiting.front(), &situation.errands.prompt)
    else {
        return false;
    };
    // The joint, such as "then", is in neither errand.
    let question = situation.question();
    let rest = prompt.split_once(&question).and_then(|(_, rest)| rest.split_once(next.as_str()));
    let refers_back = PRONOUN.is_match(next) && !FULL_NAME.is_match(next);
    refers_back
        || SEQUENCE.is_match(next)
        || rest.is_some_and(|(joint, _)| SEQUENCE.is_match(joint))
}
