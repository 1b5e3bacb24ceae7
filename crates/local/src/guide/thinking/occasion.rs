//! When a thought is worth its time.

use crate::guide::answer::Step;
use crate::guide::choose::Lack;
use crate::guide::grounding::{COPIED, Known, content_words, is_composed, takes_id};
use crate::guide::notation::Action;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::records::Record;
use crate::guide::referents::{self, Referent};
use crate::guide::situation::{Entry, Fact, Situation, facts_in};
use crate::guide::{
    QuickStep, arithmetic, comparison, conditions, files, picks, postponement, records,
};

/// A turn that needs more thoughts is going nowhere.
const MAX_PLANS: usize = 2;

pub fn is_due(situation: &Situation<'_>, quick: &QuickStep) -> bool {
    let plans = situation.turn().iter().filter(|entry| matches!(entry, Entry::Plan(_)));
    let is_built_in = |call: &Action| situation.tool(&call.name).is_none_or(files::is_built_in);
    let facts = situation.facts();
    // A file is changed by a revision, and a command's output has no records to think about.
    if plans.count() >= MAX_PLANS
        || situation.request.schema.is_some()
        || facts.iter().any(|fact| is_built_in(&fact.action) || fact.was_denied())
        || is_held_back(situation, quick)
    {
        return false;
    }
    let has_failed = facts.last().is_some_and(|last| last.failed);
    match &quick.step {
        Step::Calls(calls) => {
            let is_change = |call: &Action| {
                !situation.request.harmless_tools.contains(&call.name) && !is_built_in(call)
            };
            let finds = Vec::from_iter(facts_in(&situation.entries).filter(is_find));
            let is_spelt_out = |call: &Action| {
                let is_first_choice = situation.awaits_first_choice(&call.name)
                    && referents::are_named(situation, call);
                is_dictated(situation, call) && (is_first_choice || is_named(situation, call))
            };
            let is_worked_out = |call: &Action| {
                has_other_unit(situation, call) || goes_on_to_new_day(situation, call)
            };
            calls.iter().all(is_change)
                && !has_failed
                && (calls.iter().any(is_worked_out)
                    || (!finds.is_empty() && !calls.iter().all(is_spelt_out)))
        }
        Step::Answer(_) if let Some(change) = situation.changes().pop() => change.failed,
        Step::Answer(answer) => {
            let known = Known::of(&(situation.said() + &situation.found()));
            let has_new_figure = arithmetic::numbers(&answer.start).any(|n| !known.has_number(n));
            facts.iter().any(is_find) && (has_list(&facts) || !answer.is_success || has_new_figure)
        }
    }
}

/// A thought talks itself past a condition that is false, and assumes what is missing. For a change that is
/// put off, it finds another.
fn is_held_back(situation: &Situation<'_>, quick: &QuickStep) -> bool {
    let lack = quick.lack.as_ref().filter(|_| matches!(quick.step, Step::Answer(_)));
    let is_unsettled = !quick.skips.is_empty()
        || situation.turn().iter().any(|entry| matches!(entry, Entry::Skipped(_)))
        || matches!(lack, Some(Lack::Evidence(_)));
    (is_unsettled && conditions::is_conditional(&situation.question()))
        || matches!(lack, Some(Lack::Value(_) | Lack::Item(_) | Lack::Choice(_)))
        || !postponement::tools(situation).is_empty()
}

/// Whether the user has named each item that a change takes from a list, and means no others.
fn is_named(situation: &Situation<'_>, call: &Action) -> bool {
    let question = situation.question();
    let is_plain = !conditions::selects(&question) && !referents::is_roundabout(&question);
    let items = picks::items(situation, call);
    items.iter().all(|(_, item)| {
        records::peers_of(situation, item).len() < 2
            || (is_plain && referents::of(situation, call, item) == Referent::This)
    })
}

fn is_find(fact: &&Fact) -> bool {
    fact.is_harmless && !fact.is_fruitless()
}

/// Whether there are several records to choose among, in a list or from one tool.
fn has_list(facts: &[&Fact]) -> bool {
    let has_several = |list: &Vec<Record>| {
        list.iter().filter(|record| !record.is_heading_among(list)).count() > 1
    };
    facts.iter().enumerate().any(|(place, fact)| {
        records::lists_in(&fact.result).iter().any(has_several)
            || facts[..place].iter().any(|other| other.action.name == fact.action.name)
    })
}

/// Whether a change has nothing but ids and the user's own words.
fn is_dictated(situation: &Situation<'_>, call: &Action) -> bool {
    let said = Known::of(&situation.said());
    let news = &content_words(&situation.found()) - &content_words(&situation.said());
    call.arguments.iter().all(|(name, value)| {
        situation.tool(&call.name).is_some_and(|tool| takes_id(tool, name))
            || (is_composed(name) && content_words(&value.to_string()).is_disjoint(&news))
            || said.share(value, name).is_none_or(|share| share >= COPIED)
    })
}

/// Whether a call has the user's bare figure, though they gave it in a unit that its parameter lacks.
fn has_other_unit(situation: &Situation<'_>, call: &Action) -> bool {
    static MEASURE: Pattern = pattern!(
        r"(?x) (\d+(?:\.\d+)?) \ ? ( inch | f(?:ee|oo)t | yard | mile | ounce | lb | stone | pint | gallon | dozen
            | fahrenheit | hour | week | fortnight | month | year | kilo | tonne | met(?:re|er) | lit(?:re|er) )"
    );
    let Some(tool) = situation.tool(&call.name) else { return false };
    let about = format!("{} {}", tool.description, tool.input_schema).to_lowercase();
    MEASURE.captures_iter(&situation.question()).any(|measure| {
        let (_, [figure, unit]) = measure.extract();
        let has_figure = call
            .arguments
            .values()
            .any(|value| value.is_number() && value.as_f64() == figure.parse().ok());
        has_figure && !about.contains(&unit.to_lowercase())
    })
}

/// Whether a change is made once more, for a day that nobody has given.
fn goes_on_to_new_day(situation: &Situation<'_>, call: &Action) -> bool {
    situation.has_called(&call.name)
        && comparison::has_new_date(&call.to_string(), &(situation.said() + &situation.found()))
}
