//! Where the steps so far point: to a closer look, or to values that nothing has been asked about.

use super::grounding::{
    content_words, has_same_prefix, has_word, is_composed, is_identifier, is_same_form,
    looks_like_reference, spelt_out,
};
use super::notation::Action;
use super::records::{self, as_text};
use super::situation::{Fact, Situation, facts_in};
use serde_json::{Map, Value, json};
use std::cmp::Reverse;
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

pub const MAX_VALUES: usize = 64;
/// The words of a claim that say nothing of what it is about.
const COMPARING: &str = "above already been before after below currently fewer greater has have least less more most not now \
    over still than there under was were yet";

pub fn required(tool: &ToolSpec) -> impl Iterator<Item = &String> {
    tool.parameters().map(|(name, _)| name).filter(|name| tool.requires(name))
}

/// The parameter of a tool that requires just one.
pub fn sole_required(tool: &ToolSpec) -> Option<&String> {
    let mut names = required(tool);
    names.next().filter(|_| names.next().is_none())
}

/// The unmade looks at what a change is about: those that require only arguments which the change has.
pub fn closer_looks<'a>(situation: &Situation<'a>, change: &Action) -> Vec<(&'a ToolSpec, Action)> {
    let look_with = |tool: &'a ToolSpec| {
        let copy = |name: &String| {
            let value = change.arguments.get(name)?;
            let is_text = is_composed(name) && !looks_like_reference(&as_text(value));
            (!is_text).then(|| (name.clone(), value.clone()))
        };
        let arguments: Map<_, _> = required(tool).map(copy).collect::<Option<_>>()?;
        let look = Action { name: tool.name.clone(), arguments };
        let is_new = facts_in(&situation.entries).all(|fact| fact.action != look);
        (is_new && !look.arguments.is_empty()).then_some((tool, look))
    };
    let looks = situation.request.tools.iter().filter(|tool| situation.is_harmless(tool));
    looks.filter_map(look_with).collect()
}

pub fn can_look_closer(situation: &Situation<'_>, change: &Action) -> bool {
    !closer_looks(situation, change).is_empty()
}

/// The first of the closer looks that speak most of a claim.
pub fn closer_look<'a>(
    situation: &Situation<'a>,
    change: &Action,
    claim: &str,
) -> Option<(&'a ToolSpec, Action)> {
    let claimed = content_words(claim);
    let looks = closer_looks(situation, change).into_iter();
    looks.min_by_key(|(tool, _)| Reverse((&topic(tool) & &claimed).len()))
}

/// Whether a description of the wanted items has a word that a closer look speaks of, and that is
/// neither in the item's list nor in what has been found about it.
pub fn needs_closer_look(
    situation: &Situation<'_>,
    change: &Action,
    item: &str,
    wanted: &str,
) -> bool {
    let is_about_it =
        |fact: &&Fact| has_word(&fact.result, item) || has_word(&fact.action.to_string(), item);
    let sources = Vec::from_iter(facts_in(&situation.entries).filter(is_about_it));
    let mut unseen = &content_words(wanted) - &content_words(&spelt_out(&change.name));
    for fact in &sources {
        unseen = &unseen - &content_words(&format!("{} {}", fact.action, fact.result));
    }
    let used = situation.request.tools.iter().filter(|tool| {
        tool.name == change.name || sources.iter().any(|fact| fact.action.name == tool.name)
    });
    let unseen = &unseen - &used.flat_map(topic).collect();
    closer_looks(situation, change).iter().any(|(look, _)| !topic(look).is_disjoint(&unseen))
}

/// Whether a claim speaks of something that no result has, and the change's item has only been listed.
/// The model takes any figure beside the item for the one that the claim is about.
pub fn needs_first_look(situation: &Situation<'_>, change: &Action, claim: &str) -> bool {
    let has_been_looked_at = |look: &Action| {
        let mut facts = facts_in(&situation.entries);
        facts.any(|fact| !fact.failed && fact.action.arguments == look.arguments)
    };
    let looks = closer_looks(situation, change);
    has_unseen_word(situation, claim)
        && !looks.is_empty()
        && !looks.iter().any(|(_, look)| has_been_looked_at(look))
}

/// Whether a claim has a word that is in no result, and that no tool in use speaks of.
pub fn has_unseen_word(situation: &Situation<'_>, claim: &str) -> bool {
    let used = facts_in(&situation.entries).filter_map(|fact| situation.tool(&fact.action.name));
    let mut seen = content_words(&format!("{} {COMPARING}", spelt_out(&situation.found())));
    seen.extend(used.flat_map(topic));
    let is_unseen = |word: &String| {
        word.len() > 2 && !word.starts_with(char::is_numeric) && !seen.contains(word)
    };
    content_words(claim).iter().any(is_unseen)
}

pub fn topic(tool: &ToolSpec) -> HashSet<String> {
    content_words(&format!("{} {}", spelt_out(&tool.name), tool.description))
}

/// An unmade look that speaks of what a claim has and no result does. One such word is enough for
/// a look at the change's own subject.
pub fn look_for_claim<'a>(
    situation: &Situation<'a>,
    change: &Action,
    claim: &str,
) -> Option<&'a ToolSpec> {
    let unseen = &content_words(claim) - &content_words(&situation.found());
    let shared = |look: &ToolSpec| topic(look).intersection(&unseen).count();
    let is_open = |look: &&ToolSpec| {
        let mut tries = facts_in(&situation.entries).filter(|fact| fact.action.name == look.name);
        situation.is_harmless(look) && tries.all(|fact| fact.failed)
    };
    let closer = closer_look(situation, change, claim).map(|(look, _)| look);
    let mut others = situation.request.tools.iter().filter(is_open);
    closer.filter(|look| shared(look) > 0).or_else(|| others.find(|look| shared(look) > 1))
}

/// The tool with its first required text held to values from results, less those that it has had.
/// They must look like the value in `written`, unless that is an id which has not worked.
pub fn with_unused_values(
    situation: &Situation<'_>,
    tool: &ToolSpec,
    written: &Action,
) -> Option<ToolSpec> {
    let is_free_text = |schema: &Value| schema["type"] == "string" && schema["enum"].is_null();
    let (name, _) = tool
        .parameters()
        .find(|(name, schema)| tool.requires(name) && !is_composed(name) && is_free_text(schema))?;
    let facts = situation.facts();
    let mut values = records::values_named(situation, name);
    if values.is_empty() {
        for fact in facts.iter().rev().filter(|fact| !fact.failed) {
            let documents = serde_json::Deserializer::from_str(&fact.result).into_iter();
            documents.map_while(Result::ok).for_each(|value| texts_in(&value, &mut values));
        }
        let example = written.arguments.get(name).map(as_text).unwrap_or_default();
        let has_worked = facts.iter().any(|fact| !fact.failed && fact.action == *written);
        let is_alike = |value: &String| {
            if has_worked
                && looks_like_reference(&example)
                && example.starts_with(char::is_alphabetic)
            {
                has_same_prefix(value, &example)
            } else {
                (is_identifier(name, "") && !has_worked) || is_same_form(value, &example)
            }
        };
        values.retain(is_alike);
    }
    let is_used = |value: &String| {
        let has_it =
            |fact: &&Fact| fact.action.arguments.get(name).is_some_and(|used| used == value);
        facts.iter().any(|fact| fact.action.name == tool.name && has_it(fact))
    };
    values.retain(|value| !is_used(value));
    values.truncate(MAX_VALUES);
    let mut held = tool.clone();
    held.input_schema["properties"][name]["enum"] = json!(values);
    (!values.is_empty()).then_some(held)
}

fn texts_in(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text)
            if text.len() <= 100 && texts.len() < 4 * MAX_VALUES && !texts.contains(text) =>
        {
            texts.push(text.clone())
        }
        Value::Array(items) => items.iter().for_each(|item| texts_in(item, texts)),
        Value::Object(fields) => fields.values().for_each(|field| texts_in(field, texts)),
        _ => {}
    }
}

/// The tool with each argument held to the values that the request offers, such as files that exist.
pub fn with_choices(situation: &Situation<'_>, tool: &ToolSpec) -> ToolSpec {
    let mut held = tool.clone();
    let offered = situation.request.choices.iter();
    for choices in offered.filter(|choices| choices.tool == tool.name && !choices.values.is_empty())
    {
        held.input_schema["properties"][&choices.argument]["enum"] = json!(choices.values);
    }
    held
}
