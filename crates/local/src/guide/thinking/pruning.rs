//! The calls of a plan that are kept. The model adds to its conclusion while it writes that down.

use crate::guide::answer::Step;
use crate::guide::grounding::{
    Known, content_words, has_word, is_composed, is_identifier, spelt_out, takes_id,
};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::sieve::{self, Fit, Sifted};
use crate::guide::situation::{Fact, Situation};
use crate::guide::suppliers::nouns;
use crate::guide::vet::{Verdict, Vetter};
use crate::guide::writer::Writer;
use crate::guide::{leads, orders, picks, records, referents};
use yoke_transcript::Result;

/// A plan's calls, less those that were made already. There are none if the plan cannot be trusted.
pub fn sound_calls(
    vetter: &Vetter<'_>,
    situation: &Situation<'_>,
    plan: Vec<Action>,
) -> Vec<Action> {
    let failure = situation.changes().pop().filter(|last| last.failed);
    let refused = failure.map(|failure| &failure.action);
    let mut calls = Vec::new();
    for call in plan {
        // A refused call may be made again once another has cleared its way.
        if !situation.is_repeat(&call) || (!calls.is_empty() && refused == Some(&call)) {
            calls.push(call);
        }
    }
    // After an error, the model would sooner make some other change than none.
    let is_evasion = failure.is_some_and(|failure| {
        let place = calls.iter().position(|call| call.name == failure.action.name);
        place
            .is_none_or(|place| !calls[..place].iter().all(|it| clears_way(situation, failure, it)))
    });
    let has_guess = calls.iter().any(|call| {
        let fault = situation.tool(&call.name).and_then(|tool| vetter.fault_of_planned(tool, call));
        matches!(fault, Some(Verdict::Missing(_)))
    });
    if is_evasion || has_guess { Vec::new() } else { calls }
}

/// Whether the error or the user calls for a call's tool, as "unlock it first" does. An error that only
/// names a thing in the way, such as another booking, is no order to remove that.
fn clears_way(situation: &Situation<'_>, failure: &Fact, call: &Action) -> bool {
    static PRECONDITION: Pattern = pattern!(r"\b(first|before|until)\b");
    let spoken = content_words(&spelt_out(&format!("{} {}", failure.result, situation.question())));
    let mut own = &nouns(&call.name) - &nouns(&failure.action.name);
    if !PRECONDITION.is_match(&failure.result) {
        own = &own - &call.arguments.keys().flat_map(|name| nouns(name)).collect();
    }
    // "Locked" calls for `unlock`.
    let is_undone = |word: &String| {
        word.strip_prefix("un").is_some_and(|root| spoken.iter().any(|it| it.starts_with(root)))
    };
    own.iter().any(|word| spoken.contains(word) || is_undone(word))
}

/// The calls of the tools that the user may want. Told to decline some offers, a thought goes on to
/// accept the others.
pub fn with_wanted_tools(
    vetter: &Vetter<'_>,
    writer: &mut dyn Writer,
    quick: &Step,
    calls: Vec<Action>,
) -> Result<Vec<Action>> {
    let Some(first) = calls.first() else { return Ok(calls) };
    if let Step::Calls(checked) = quick
        && vetter.is_outvoted_by(writer, first, &checked[0].name)?
    {
        return Ok(calls.into_iter().filter(|call| call.name == checked[0].name).collect());
    }
    let mut wanted = Vec::new();
    for call in &calls {
        if !vetter.is_outvoted_by(writer, call, &first.name)? {
            wanted.push(call.clone());
        }
    }
    Ok(wanted)
}

/// The calls without a further tool's that would send or post a text, if the request has one order and
/// no word of that. The model likes to keep everyone informed.
pub fn without_unasked_texts(situation: &Situation<'_>, mut calls: Vec<Action>) -> Vec<Action> {
    static TELLING: Pattern = pattern!(r"\b(say|explain|thank|apologi|inform|mention|reason|why)");
    let is_only_text = |call: &Action| {
        situation.tool(&call.name).is_some_and(|tool| {
            let mut values = leads::required(tool).filter(|name| !takes_id(tool, name)).peekable();
            values.peek().is_some() && values.all(|name| is_composed(name) || name == "to")
        })
    };
    let question = situation.question();
    // If the plan starts with a text, there is no telling which of two is the order.
    let starts_with_change = calls.first().is_some_and(|first| !is_only_text(first));
    if starts_with_change && orders::is_single(&question) && !TELLING.is_match(&question) {
        calls.retain(|call| !is_only_text(call) || orders::mentions(situation, &call.name));
    }
    calls
}

/// The calls without those for a record that does not fit when it is judged alone. In a long list,
/// even a thought takes a value from the next record. That judgement counts only if it bears out
/// most of the plan. Otherwise the plan stands, unless it has the records of someone else.
pub fn without_misfits(
    writer: &mut dyn Writer,
    situation: &Situation<'_>,
    calls: Vec<Action>,
) -> Result<Vec<Action>> {
    if calls.len() < 3 || calls.iter().any(|call| call.name != calls[0].name) {
        return Ok(calls);
    }
    let mut fitting = Vec::new();
    let mut is_misread = false;
    for call in &calls {
        match sieve::sift(writer, situation, call)? {
            Some(Sifted { pick: Fit::No, is_for_each: true, lacks_name, .. }) => {
                is_misread |= lacks_name
            }
            Some(Sifted { pick: Fit::Yes, .. }) => fitting.push(call.clone()),
            _ => return Ok(calls),
        }
    }
    Ok(match (2 * fitting.len() > calls.len(), is_misread) {
        (true, _) => fitting,
        (false, true) => Vec::new(),
        (false, false) => calls,
    })
}

/// The calls without those for an item that the thought has never come to, if it has given the ids
/// of most.
pub fn without_afterthoughts(
    situation: &Situation<'_>,
    thought: &str,
    calls: Vec<Action>,
) -> Vec<Action> {
    /// As in "T-1 through T-4".
    static RANGE: Pattern = pattern!(r"\d (through|to|–|-) [a-z]*-?\d");
    let has_id = |call: &&Action| subject(situation, call).is_some_and(|id| has_word(thought, &id));
    let known = Known::of(thought);
    let is_thought_of = |call: &Action| {
        subject(situation, call).is_none_or(|id| {
            let peers = records::peers_of(situation, &id);
            let named = referents::named_in(&peers, thought);
            known.has_identifier(&id) || named.iter().any(|record| record.has(&id))
        })
    };
    if 2 * calls.iter().filter(has_id).count() <= calls.len() || RANGE.is_match(thought) {
        return calls;
    }
    calls.into_iter().filter(is_thought_of).collect()
}

/// The first id that a call has picked from a list.
pub fn subject(situation: &Situation<'_>, call: &Action) -> Option<String> {
    let mut items = picks::items(situation, call).into_iter();
    let tool = situation.tool(&call.name)?;
    items
        .find(|(name, item)| takes_id(tool, name) || is_identifier(name, item))
        .map(|(_, item)| item)
}
