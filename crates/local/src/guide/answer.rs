//! The answer that ends a turn. Its start is read, or written for the model, before any is shown.

use super::choose::{Chooser, Lack};
use super::grounding::{Known, spelt_out};
use super::notation::Action;
use super::notes::BECAUSE;
use super::pattern::{Pattern, pattern};
use super::scratchpad::{self, ANSWER};
use super::situation::{Entry, Situation};
use super::tally::{COUNTED, COUNTING};
use super::writer::{Draft, Writer};
use super::{arithmetic, claims, days, orders, postponement};
use crate::engine::generate::End;
use crate::grammar;
use crate::guidance::Guidance;
use crate::turn::Turn;
use yoke_model::Sink;
use yoke_transcript::{Result, StreamEvent, ToolSpec};

/// How much of an answer is read before any of it is shown.
const OPENING_TOKENS: usize = 48;
/// The same for a total, whose sum comes after the figures have been listed.
const TOTAL_TOKENS: usize = 160;
const CALCULATION: &str = "Calculation with the numbers above:";
const CALCULATION_TOKENS: usize = 64;
/// With any of these, the model has gone on from its answer to imitate the examples.
const NEXT_STEPS: [&str; 4] = ["\nUser:", "\nCall:", ". Call: ", "\nTools:\n-"];
const NOTHING_CHANGED: &str = " I have not changed anything, because";
const STILL_UNCHANGED: &str = " I have not changed anything.";
/// Ends a sentence that the model could only go on with by claiming a change.
const NO_REASON: &str = " …";
/// Starts an answer that asks the user for a value.
pub const ASKING: &str = "I need to know the";
const NOT_DONE: &str = " I did not do it, because";

/// How an answer admits that the results lack what was asked.
static GAP: Pattern = pattern!(
    r"(no|(not|n't) (have|find|contain|include|provide|show)( \w+){0,2}) (information|details?|data)\b|not (specified|mentioned|provided|listed)\b|data does(n't| not) "
);
static SENTENCE_END: Pattern = pattern!(r#"[.!?]["”]? "#);
/// How an answer starts to copy a record, in place of what only a closer look can tell.
const RECORD: &str = "{\"";

pub struct Answer {
    draft: Draft,
    /// The part that is already settled, which may be all of it.
    pub start: String,
    rest: Rest,
    /// Whether all that was asked for seems to have been done.
    pub is_success: bool,
}

/// What follows the settled part of an answer.
#[derive(PartialEq)]
enum Rest {
    Free,
    /// Why nothing was done. It ends before any report of a change.
    Excuse,
    Nothing,
}

impl Answer {
    fn after(steps: &Draft) -> Self {
        Self::free(steps.and(ANSWER))
    }

    /// One that the model writes as it likes, from where the draft ends.
    pub fn free(draft: Draft) -> Self {
        Self { draft, start: String::new(), rest: Rest::Free, is_success: true }
    }

    /// The same, with its start read already.
    pub fn begun(writer: &mut dyn Writer, draft: Draft) -> Result<Self> {
        Ok(Self { start: writer.until(&draft, &[], OPENING_TOKENS)?, ..Self::free(draft) })
    }

    /// Whether it starts by saying that the results lack what was asked.
    pub fn admits_gap(&self) -> bool {
        GAP.is_match(&self.start)
    }

    /// Why there is no change, after a thought.
    pub fn declining(draft: Draft) -> Self {
        Self { draft, start: NOT_DONE.trim_start().into(), rest: Rest::Excuse, is_success: false }
    }

    /// One that the model starts as it likes after these steps.
    pub fn opened(writer: &mut dyn Writer, steps: &Draft) -> Result<Self> {
        let answer = Self::after(steps);
        Ok(Self { start: writer.line(&answer.draft, OPENING_TOKENS)?, ..answer })
    }
}

pub enum Step {
    Calls(Vec<Action>),
    Answer(Answer),
}

/// The start of the answer, or the calls that it shows to be still needed.
pub fn begin(
    guidance: &Guidance,
    situation: &Situation<'_>,
    chooser: &mut Chooser<'_>,
) -> Result<Step> {
    let mut steps = chooser.draft.clone();
    if situation.facts().len() > 1 {
        steps.reply += &scratchpad::reminder(situation);
    }
    let mut answer = Answer::after(&steps);
    if situation.request.schema.is_some() {
        return Ok(Step::Answer(answer));
    } else if let Some(start) = postponement::opening(situation)
        && !situation.has_changed()
    {
        return Ok(Step::Answer(Answer { start: start.into(), ..answer }));
    } else if let Some(start) = forced_start(guidance, situation, chooser) {
        let has_worked = situation.facts().iter().any(|fact| fact.has_taken_effect());
        let rest = if has_worked { Rest::Free } else { Rest::Excuse };
        return Ok(Step::Answer(Answer { start, rest, is_success: false, ..answer }));
    }
    let is_total = !situation.facts().is_empty() && COUNTING.is_match(&situation.question());
    let limit = if is_total { TOTAL_TOKENS } else { OPENING_TOKENS };
    answer.start = arithmetic::checked(chooser.writer, &answer.draft, &["\n"], limit)?;
    if let Some(place) = claims::announcement(&answer.start, situation.request) {
        let calls = chooser.announced_calls()?;
        if !calls.is_empty() {
            return Ok(Step::Calls(calls));
        }
        // What cannot be done must not be promised.
        let before = SENTENCE_END.find_iter(&answer.start[..place]).last().map(|end| end.end() - 1);
        if let Some(end) = before.filter(|_| !situation.facts().is_empty()) {
            answer.start.truncate(end);
            if chooser.awaits_change()? {
                answer.start += STILL_UNCHANGED;
            }
            answer.rest = Rest::Nothing;
        }
    } else if claims::opens_with_one(situation, &answer.start) && chooser.awaits_change()? {
        let calls = chooser.deferred_change()?;
        if !calls.is_empty() {
            return Ok(Step::Calls(calls));
        }
        answer = Answer { start: NOTHING_CHANGED.into(), rest: Rest::Excuse, ..answer };
    } else if let Some(tool) = claims::unmade(situation, &answer.start)
        && orders::plainly_mentions(situation, &tool.name)
    {
        let calls = chooser.calls_for(tool)?;
        if !calls.is_empty() {
            return Ok(Step::Calls(calls));
        }
    } else if let Some(count) = days::count(situation, chooser.writer, &steps, &answer.start)? {
        answer = Answer::opened(chooser.writer, &steps.and(&count))?;
    } else if answer.start.contains(RECORD)
        && let Some(look) = chooser.look_at_named()
    {
        return Ok(Step::Calls(vec![look]));
    } else if answer.admits_gap() && !situation.has_changed() {
        let calls = chooser.further_look()?;
        if !calls.is_empty() {
            return Ok(Step::Calls(calls));
        }
    } else if has_new_figure(situation, &steps, &answer.start) {
        let asked = steps.and(CALCULATION);
        let sum = arithmetic::checked(chooser.writer, &asked, &["\n"], CALCULATION_TOKENS)?;
        if arithmetic::has_equation(&sum) {
            answer.draft = asked.and(&format!("{sum}\n{ANSWER}"));
            answer.start = chooser.writer.line(&answer.draft, OPENING_TOKENS)?;
        } else {
            let calls = chooser.further_look()?;
            if !calls.is_empty() {
                return Ok(Step::Calls(calls));
            }
        }
    }
    if !situation.errands.waiting.is_empty() {
        answer.is_success =
            situation.passed_over_failures().is_empty() && !chooser.awaits_change()?;
    }
    Ok(Step::Answer(answer))
}

/// Whether an answer from results has a figure that the model must have worked out, or made up.
fn has_new_figure(situation: &Situation<'_>, steps: &Draft, answer: &str) -> bool {
    let counted = steps.reply.lines().rfind(|line| line.starts_with(COUNTED)).unwrap_or_default();
    let known = Known::of(&(situation.said() + &situation.found() + counted));
    // Small whole numbers are mostly counts.
    let is_new = |figure: f64| (figure > 9.0 || figure.fract() > 0.0) && !known.has_number(figure);
    !situation.facts().is_empty()
        && !arithmetic::has_equation(answer)
        && arithmetic::numbers(answer).any(is_new)
}

/// A small model tends to report as done what was not, so such an answer is started for it.
fn forced_start(
    guidance: &Guidance,
    situation: &Situation<'_>,
    chooser: &Chooser<'_>,
) -> Option<String> {
    match (situation.changes().pop(), &chooser.lack) {
        (Some(change), _) if change.failed => Some(format!(" {}", guidance.admission)),
        (_, Some(Lack::Edit(path))) => Some(format!(" I have not changed {path}.")),
        (None, Some(Lack::File(name))) => {
            Some(format!(" I did not find {name}, so{STILL_UNCHANGED}"))
        }
        (Some(_), _) => None,
        (None, _) if !chooser.skips.is_empty() => Some(NOT_DONE.into()),
        (None, Some(Lack::Evidence(claim))) => {
            Some(format!(" I could not check whether {claim}, so{STILL_UNCHANGED}"))
        }
        (None, Some(Lack::Value(name))) => Some(format!(" {ASKING} {}.", spelt_out(name))),
        (None, Some(Lack::Item(name))) => {
            Some(format!(" I did not find any {} that fits, so{STILL_UNCHANGED}", spelt_out(name)))
        }
        (None, Some(Lack::Choice(name))) => {
            Some(format!(" More than one {} fits. Which do you mean:", spelt_out(name)))
        }
        (None, Some(Lack::Certainty)) => Some(" I have not done it yet. I need to know".into()),
        (None, None) => None,
    }
}

/// The last lines of an answer: the changes that were skipped or failed in this turn and not made later,
/// a tool that the request seems to call for or the answer reports, an item that was left as it is,
/// and an id that the answer makes up. The model may well report them as done.
fn undone(situation: &Situation<'_>, answer: &str) -> String {
    let notes = situation.turn().iter().filter_map(|entry| match entry {
        Entry::Skipped(note) => Some(note.as_str()),
        _ => None,
    });
    let facts = situation.facts();
    let mut calls: Vec<&str> =
        notes.filter_map(|note| Some(note.rsplit_once(BECAUSE)?.0)).collect();
    calls.retain(|call| facts.iter().all(|fact| fact.action.to_string() != *call));
    calls.dedup();
    let mut lines = String::new();
    if !calls.is_empty() {
        lines += &format!("\n\nNot done: {}", calls.join("; "));
    }
    for failure in situation.passed_over_failures() {
        lines += &format!("\n\nDid not work: {}", failure.action);
    }
    let is_listed = |tool: &&ToolSpec| calls.iter().any(|call| call.starts_with(&tool.name));
    let uncalled = orders::outstanding(situation)
        .or_else(|| claims::unmade(situation, answer))
        .or_else(|| claims::imagined(situation, answer));
    if let Some(tool) = uncalled.filter(|tool| !is_listed(tool)) {
        lines += &format!("\n\nNot called: {}", tool.name);
    } else if let Some(clause) = orders::untouched_clause(situation).filter(|_| calls.is_empty()) {
        lines += &format!("\n\nNo change has the values of this part: {clause}");
    }
    if let Some(id) = claims::unchanged_item(situation, answer) {
        lines += &format!("\n\nNot changed: {id}");
    }
    if let Some(id) = claims::invented_id(situation, answer) {
        lines += &format!("\n\nNot in any result: {id}");
    }
    lines
}

/// The answer to an errand that others follow. It is shown when the last has ended.
pub fn whole(
    writer: &mut dyn Writer,
    situation: &Situation<'_>,
    answer: &Answer,
) -> Result<String> {
    let Answer { draft, start, rest, .. } = answer;
    let mut text = start.clone();
    if *rest != Rest::Nothing {
        let written = writer.until(&draft.and(start), &NEXT_STEPS, usize::MAX)?;
        text += if *rest == Rest::Excuse { excuse(situation, start, &written) } else { &written };
    }
    let undone = if *start == NOT_DONE { String::new() } else { undone(situation, &text) };
    Ok(text.trim().to_string() + &undone)
}

/// What the model has written after `start`, up to any report of a change.
fn excuse<'a>(situation: &Situation<'_>, start: &str, written: &'a str) -> &'a str {
    match claims::before_any(situation, written) {
        "" if !start.ends_with('.') => NO_REASON,
        excuse => excuse,
    }
}

/// Shows the answers to earlier errands and this one's start, and has the model write the rest.
pub fn finish(
    turn: &mut Turn<'_>,
    situation: &Situation<'_>,
    answer: &Answer,
    sink: Sink<'_>,
) -> Result<End> {
    let stops = stops(turn);
    for outcome in &situation.errands.outcomes {
        sink(StreamEvent::text(format!("{}\n\n", before_any_of(&stops, outcome))));
    }
    let mut shown = String::new();
    let end = write_out(turn, situation, answer, &mut |event| {
        if let StreamEvent::Text { text } = &event {
            shown += text;
        }
        sink(event);
    })?;
    if answer.start != NOT_DONE && turn.request.schema.is_none() {
        sink(StreamEvent::text(undone(situation, &shown)));
    }
    for errand in &situation.errands.waiting {
        sink(StreamEvent::text(format!("\n\nNot started: {}", before_any_of(&stops, errand))));
    }
    Ok(end)
}

/// Where an answer ends. A call in the model's own form would be parsed out of it, and so escape the checks.
fn stops(turn: &Turn<'_>) -> Vec<String> {
    let triggers = turn.prompter.profile.calls.iter().map(|syntax| &syntax.trigger);
    let tags = turn.prompter.profile.thinking.iter().flat_map(|(open, close)| [open, close]);
    triggers.chain(tags).chain(&turn.request.sampling.stop).cloned().collect()
}

fn before_any_of<'a>(stops: &[String], text: &'a str) -> &'a str {
    &text[..stops.iter().filter_map(|stop| text.find(stop)).min().unwrap_or(text.len())]
}

fn write_out(
    turn: &mut Turn<'_>,
    situation: &Situation<'_>,
    answer: &Answer,
    sink: Sink<'_>,
) -> Result<End> {
    let Answer { draft, start, rest, .. } = answer;
    if let Some(schema) = &turn.request.schema {
        let mut prompt = draft.and("\n").render(turn.prompter)?;
        return turn.say(&mut prompt, Some(&grammar::value(schema)), &[], sink);
    }
    let mut stops = stops(turn);
    let opening = before_any_of(&stops, start.trim_start());
    sink(StreamEvent::text(opening));
    if opening != start.trim_start() || *rest == Rest::Nothing {
        return Ok(End::Finished);
    }
    stops.extend(NEXT_STEPS.map(String::from));
    let mut prompt = draft.and(start).render(turn.prompter)?;
    if *rest == Rest::Free {
        return turn.say(&mut prompt, None, &stops, sink);
    }
    let settled = prompt.len();
    let end = turn.say(&mut prompt, None, &stops, &mut |_| {})?;
    sink(StreamEvent::text(excuse(situation, start, &prompt[settled..])));
    Ok(end)
}
