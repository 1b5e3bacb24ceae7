//! The looks that are still owed when the model is about to decide, or to give up.
//!
//! A small model acts on the first list that it gets. Code can see that the request speaks of
//! something which no result has, and which tool is there for that.

use super::answer::Step;
use super::choose::Lack;
use super::grounding::{Known, content_words, has_word, is_composed, is_identifier, spelt_out};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::{self, as_text};
use super::situation::{Situation, facts_in};
use super::suppliers::{self, nouns, search};
use super::thinking::occasion;
use super::{QuickStep, closer, conditions, files, filters, leads, picks, referents};
use serde_json::Map;
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

/// Each result is more to read, and more to be misled by.
const MAX_LOOKS: usize = 2;
/// A survey brings no turn above this many tools, since some words are in no result at all.
const MAX_TOOLS: usize = 4;
/// Any request has a word or two that no result has.
const LEAST_UNSEEN: usize = 3;
/// A shorter number in an answer is more often a count.
const LEAST_DIGITS: usize = 3;
/// A shorter word says little about which tool is meant.
const LEAST_LETTERS: usize = 4;
/// These are in the description of any look.
const COMMON: &str = "about from have list show shows find look give return tell them there they this what when where \
    whether will your into only been that than also more many much";

/// A name that does not start its sentence, or one with an `'s`.
static NAME: Pattern = pattern!(
    r"(?x-i) [^\s.!?] \ (\p{Lu}\p{Ll}+ (?: \ \p{Lu}\p{Ll}+ )?) \b | \b (\p{Lu}\p{Ll}+) ['’]s \b"
);
/// Any record may have one of these.
static HONORIFIC: Pattern = pattern!(r"(?-i)\b(Mrs?|M[sx]|Miss|Dr|Prof)\.? ");
static NO_NAME: Pattern = pattern!(
    r"(?x) \A (?: it | that | he | she | who | what | where | when | how | let | t?here | \w+day | every\w+ | some\w+
        | jan | feb | mar | apr | jun | jul | aug | sept? | oct | nov | dec | \w+uary | march | april | may | june | july
        | august | \w+[mo]ber ) \b"
);

/// The looks that come before a step, if that is no plain one and nothing has been changed yet.
pub fn owed_looks(situation: &Situation<'_>, quick: &QuickStep) -> Vec<Action> {
    let facts = situation.facts();
    if facts.is_empty()
        || facts.iter().any(|fact| files::is_built_in_call(&fact.action))
        || situation.has_changed()
        || !quick.skips.is_empty()
    {
        return Vec::new();
    }
    let needs_thought = occasion::is_due(situation, quick);
    let lacks_id = matches!(&quick.lack, Some(Lack::Value(name)) if is_identifier(name, ""));
    match &quick.step {
        Step::Answer(answer) if let Some(look) = behind_id(situation, &answer.start) => vec![look],
        Step::Answer(_) if matches!(quick.lack, Some(Lack::Choice(_))) => before_asking(situation),
        Step::Answer(_) if needs_thought || quick.lack.is_some() => {
            let looks = before(situation, &[]);
            let would_give_up = looks.is_empty() && lacks_id && has_clue(situation);
            if would_give_up { before_giving_up(situation) } else { looks }
        }
        Step::Calls(changes) if needs_thought => before(situation, changes),
        _ => Vec::new(),
    }
}

/// The looks to make before these `changes`. With none, the model is about to answer.
fn before(situation: &Situation<'_>, changes: &[Action]) -> Vec<Action> {
    let mut looks = for_unseen_words(situation, changes);
    let has_pick = |call: &Action| {
        picks::item(situation, call).is_some() && !referents::are_named(situation, call)
    };
    if looks.is_empty() && (changes.is_empty() || changes.iter().any(has_pick)) {
        looks = for_unseen_name(situation, changes);
    }
    if looks.is_empty() && changes.is_empty() {
        looks.extend(at_named_record(situation));
    }
    looks.truncate(room(situation, MAX_TOOLS));
    match changes.first() {
        Some(change) if looks.is_empty() => before_blind_pick(situation, change),
        _ => looks,
    }
}

/// Closer looks before a change with an item that nothing in its record sets apart. What does set it
/// apart may be in its details, or in those of the change's other item.
fn before_blind_pick(situation: &Situation<'_>, change: &Action) -> Vec<Action> {
    let is_blind = |(_, item): &(&str, String)| {
        records::peers_of(situation, item).len() > 1 && !picks::is_singled_out(situation, item)
    };
    let Some((parameter, item)) = picks::items(situation, change).into_iter().find(is_blind) else {
        return Vec::new();
    };
    let unseen = unseen_words(situation, std::slice::from_ref(change));
    let mut looks = leads::closer_looks(situation, change);
    looks.retain(|(tool, _)| !situation.has_called(&tool.name));
    let Some((tool, look)) = looks.into_iter().next().filter(|_| unseen.len() >= LEAST_UNSEEN)
    else {
        return Vec::new();
    };
    if !look.arguments.contains_key(parameter) {
        return vec![look];
    }
    let looks = closer::at_each(tool, &look, parameter, &records::peers_of(situation, &item));
    looks.filter(|_| !conditions::SUPERLATIVE.is_match(&situation.question())).unwrap_or_default()
}

/// The looks before the user is asked which item they mean. Any look at their subject may tell.
fn before_asking(situation: &Situation<'_>) -> Vec<Action> {
    let mut looks = before(situation, &[]);
    if looks.is_empty() {
        let calls = free_looks(situation).into_iter().map(|(_, call)| call);
        looks.extend(calls.filter(|call| !call.arguments.is_empty()).take(MAX_LOOKS));
    }
    looks
}

/// The looks before an answer that the results lack what was asked, or an id. Any that is left may
/// have it, so this goes one tool further than a survey.
pub fn before_giving_up(situation: &Situation<'_>) -> Vec<Action> {
    let unseen = unseen_words(situation, &[]);
    let mut looks = free_looks(situation);
    looks.sort_by_cached_key(|(look, _)| std::cmp::Reverse((&leads::topic(look) & &unseen).len()));
    let calls = looks.into_iter().map(|(_, call)| call);
    let looks = closer::look_at_named(situation).into_iter().chain(calls);
    let tools = situation.request.tools.iter();
    let whole_lists = tools.filter_map(|tool| filters::whole_list(situation, tool, 1));
    looks.chain(whole_lists).take(room(situation, MAX_TOOLS + 1)).collect()
}

/// Whether the request has a name that no result has. Without one to look for, the model would take
/// any id from a list.
fn has_clue(situation: &Situation<'_>) -> bool {
    unseen_name(&situation.question(), &situation.found()).is_some()
}

fn unseen_name(question: &str, seen: &str) -> Option<String> {
    let question = HONORIFIC.replace_all(question, "the ");
    let mut names = NAME.captures_iter(&question).map(|name| name.extract::<1>().1[0]);
    let is_unseen =
        |name: &&str| !NO_NAME.is_match(name) && !name.split(' ').any(|word| has_word(seen, word));
    names.find(is_unseen).map(String::from)
}

/// How many looks this step may make, in a turn of at most this many tools.
fn room(situation: &Situation<'_>, most_tools: usize) -> usize {
    let used: HashSet<_> = situation.facts().iter().map(|fact| &fact.action.name).collect();
    MAX_LOOKS.min(most_tools.saturating_sub(used.len()))
}

/// The untried looks that need no argument, or only the user's own that a look has already taken.
fn free_looks<'a>(situation: &Situation<'a>) -> Vec<(&'a ToolSpec, Action)> {
    let (facts, question) = (situation.facts(), situation.question());
    let accepted = |name: &String| {
        let mut finds = facts.iter().filter(|fact| !fact.is_fruitless());
        let value = finds.find_map(|fact| fact.action.arguments.get(name))?;
        let is_subject = !is_composed(name) && has_word(&question, &as_text(value));
        is_subject.then(|| (name.clone(), value.clone()))
    };
    let looks = suppliers::untried_looks(situation).into_iter();
    let with_call = |look: &'a ToolSpec| {
        let arguments = leads::required(look).map(accepted).collect::<Option<_>>()?;
        Some((look, Action { name: look.name.clone(), arguments }))
    };
    looks.filter(|look| !files::is_built_in(look)).filter_map(with_call).collect()
}

fn without_arguments(look: &ToolSpec) -> Action {
    Action { name: look.name.clone(), arguments: Map::new() }
}

/// The words of the request that no result has, and no tool in use.
fn unseen_words(situation: &Situation<'_>, changes: &[Action]) -> HashSet<String> {
    let calls = facts_in(&situation.entries).map(|fact| &fact.action).chain(changes);
    let used: String = calls.map(|call| spelt_out(&call.name) + " ").collect();
    let seen = content_words(&format!("{} {used} {COMMON}", spelt_out(&situation.found())));
    let mut unseen = &content_words(&situation.question()) - &seen;
    unseen.retain(|word| word.len() >= LEAST_LETTERS && word.starts_with(char::is_alphabetic));
    unseen
}

/// The looks that speak of such a word.
fn for_unseen_words(situation: &Situation<'_>, changes: &[Action]) -> Vec<Action> {
    let unseen = unseen_words(situation, changes);
    let shared = |look: &ToolSpec| (&leads::topic(look) & &unseen).len();
    let mut looks = free_looks(situation);
    looks.retain(|(look, _)| shared(look) > 0);
    looks.sort_by_cached_key(|(look, _)| std::cmp::Reverse(shared(look)));
    looks.into_iter().map(|(_, call)| call).collect()
}

/// A closer look at the one record that a question is about, if it asks for what no result has. The
/// model makes that up from the list's line.
fn at_named_record(situation: &Situation<'_>) -> Option<Action> {
    let question = situation.question();
    let is_about_one = !conditions::selects(&question) && !referents::is_roundabout(&question);
    let look = closer::look_at_named(situation)?;
    (is_about_one && !unseen_words(situation, &[]).is_empty()).then_some(look)
}

/// The searches for a name that is in no call and no result. Before an answer, any list may do.
fn for_unseen_name(situation: &Situation<'_>, changes: &[Action]) -> Vec<Action> {
    let question = situation.question();
    let calls = facts_in(&situation.entries).map(|fact| &fact.action).chain(changes);
    let seen = calls.fold(situation.found(), |seen, call| format!("{seen} {call}"));
    let Some(name) = unseen_name(&question, &seen) else { return Vec::new() };
    let mut looks = suppliers::untried_looks(situation);
    if !changes.is_empty() {
        // The list that a change has picked from may have been only a part.
        let is_listing =
            |tool: &&ToolSpec| situation.is_harmless(tool) && situation.has_called(&tool.name);
        looks.extend(situation.request.tools.iter().filter(is_listing));
    }
    let mut searches = Vec::from_iter(looks.iter().filter_map(|look| search(look, &name)));
    if searches.is_empty() && changes.is_empty() {
        searches.extend(free_looks(situation).into_iter().map(|(_, call)| call));
    }
    searches
}

/// A look that tells what an id in an answer stands for, where results only refer to it.
fn behind_id(situation: &Situation<'_>, answer: &str) -> Option<Action> {
    let said = Known::of(&situation.said());
    if has_word(&situation.question(), "id") {
        return None;
    }
    records::all_fields(situation).into_iter().find_map(|(label, id)| {
        let lists = records::lists_with(situation, &id);
        let has_been_seen = lists.iter().flatten().any(|record| record.is_of(&id))
            || facts_in(&situation.entries)
                .any(|fact| fact.action.arguments.values().any(|value| as_text(value) == id));
        let is_bare =
            is_identifier(&label, "") && has_word(answer, &id) && !said.has_identifier(&id);
        let may_be_count = id.len() < LEAST_DIGITS && id.parse::<u8>().is_ok();
        if !is_bare || has_been_seen || may_be_count {
            return None;
        }
        let mut looks = suppliers::untried_looks(situation);
        looks.retain(|look| !nouns(&label).is_disjoint(&nouns(&look.name)));
        looks.into_iter().find_map(|look| match leads::sole_required(look) {
            Some(name) if records::is_same_name(name, &label) || name == "id" => {
                let value = suppliers::typed(look, name, id.clone())?;
                Some(Action {
                    name: look.name.clone(),
                    arguments: Map::from_iter([(name.clone(), value)]),
                })
            }
            Some(_) => search(look, &id),
            None => leads::required(look).next().is_none().then(|| without_arguments(look)),
        })
    })
}
