//! Where a value that the model has made up can be had: from a look, or from what is already known.

use super::grounding::{
    Known, addresses, content_words, has_word, is_identifier, runs, spelt_out, takes_id, turns_page,
};
use super::leads::{MAX_VALUES, required};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records;
use super::situation::{Fact, Situation, facts_in};
use serde_json::{Map, Value, json};
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

/// Such a value is in no list of other things. A model that is shown one takes any of the right form.
static CONTACT: Pattern = pattern!(r"\wnumber|phone|mail|address");
static PEOPLE: Pattern = pattern!(r"\b(contacts?|people|person|directory|address book)\b");

/// The words of a name or a note that say what kind of thing an id is for.
pub fn nouns(text: &str) -> HashSet<String> {
    &content_words(&spelt_out(text)) - &content_words("id ids uuid number no code as by from")
}

/// The nouns of a parameter. For a bare `id`, they are in its note, as in "The event ID".
pub fn kind_of(tool: &ToolSpec, parameter: &str) -> HashSet<String> {
    static KIND: Pattern = pattern!(r"\b(\w+)(?:'s)? id\b|\bid of (?:the|an?) (\w+)");
    let own = nouns(parameter);
    let note = tool.input_schema["properties"][parameter]["description"].as_str();
    match note.and_then(|note| KIND.captures(note)) {
        Some(kind) if own.is_empty() => nouns(kind.extract::<1>().1[0]),
        _ => own,
    }
}

/// Whether a parameter is for a role that any person may have, and a label or a tool's name is of people.
pub fn can_fill_role(name: &str, parameter: &str) -> bool {
    static ROLE: Pattern = pattern!(
        r"\b(approver|assignee|attendee|author|invitee|manager|owner|payee|receiver|recipient|reviewer|sender)s?\b"
    );
    static PERSON: Pattern =
        pattern!(r"\b(agent|contact|customer|employee|member|people|person|staff|user)s?\b");
    ROLE.is_match(&spelt_out(parameter)) && PERSON.is_match(&spelt_out(name))
}

pub fn untried_looks<'a>(situation: &Situation<'a>) -> Vec<&'a ToolSpec> {
    let is_untried = |tool: &&ToolSpec| {
        let mut facts = facts_in(&situation.entries);
        situation.is_harmless(tool)
            && !situation.has_called(&tool.name)
            && facts.all(|fact| fact.action.name != tool.name || fact.failed)
    };
    situation.request.tools.iter().filter(is_untried).collect()
}

/// Whether an untried look plainly lists the ids for a parameter, as `list_pets` does for `pet_id`.
pub fn is_listed(situation: &Situation<'_>, parameter: &str) -> bool {
    untried_looks(situation).into_iter().any(|look| {
        !nouns(parameter).is_disjoint(&nouns(&look.name))
            && !required(look).any(|name| is_identifier(name, ""))
    })
}

/// The same for a look that needs an id itself.
pub fn is_listed_by_any(situation: &Situation<'_>, parameter: &str) -> bool {
    untried_looks(situation).iter().any(|look| !nouns(parameter).is_disjoint(&nouns(&look.name)))
}

/// An untried look with no argument that lists all things of a parameter's kind.
pub fn list_of<'a>(situation: &Situation<'a>, parameter: &str) -> Option<&'a ToolSpec> {
    untried_looks(situation).into_iter().find(|look| lists_kind(look, parameter))
}

/// Whether a look is for all things of a parameter's kind, as "Shows all services" is for `service`.
pub fn lists_kind(look: &ToolSpec, parameter: &str) -> bool {
    static SUBJECT: Pattern = pattern!(r"\A\s*(?:lists?|\w+ all)(?: all| the)* (\w+(?: \w+)?)");
    let kind = &nouns(parameter) - &nouns("name");
    // "Volume snapshots" are no volumes.
    let is_of_kind = |subject: regex::Captures<'_>| {
        let head = subject[1].split(' ').find(|word| word.ends_with('s'));
        kind.is_subset(&nouns(&subject[1]))
            && head.is_none_or(|head| !kind.is_disjoint(&nouns(head)))
    };
    let is_named_so =
        has_word(&spelt_out(&look.name), "list") && kind.is_subset(&nouns(&look.name));
    required(look).next().is_none()
        && !kind.is_empty()
        && (is_named_so || SUBJECT.captures(&look.description).is_some_and(is_of_kind))
}

/// Whether the user speaks of their own things, and of a kind that a look lists. That is no common
/// knowledge.
pub fn is_on_record(situation: &Situation<'_>) -> bool {
    let question = situation.question();
    let is_about_it = |look: &&ToolSpec| {
        is_list_of_things(look)
            && !(&nouns(&look.name) - &nouns("list")).is_disjoint(&content_words(&question))
    };
    (has_word(&question, "my") || has_word(&question, "our"))
        && untried_looks(situation).iter().any(is_about_it)
}

/// The looks that may give a value for a tool's parameter, from the likeliest on.
pub fn looks_for<'a>(
    situation: &Situation<'a>,
    tool: &ToolSpec,
    parameter: &str,
) -> Vec<&'a ToolSpec> {
    let noun = kind_of(tool, parameter);
    let note = tool.input_schema["properties"][parameter]["description"].as_str();
    let noted = nouns(note.unwrap_or_default());
    // Two looks may share no more than their verb.
    let subject = match spelt_out(&tool.name).split_once(' ') {
        _ if !situation.is_harmless(tool) => nouns(&tool.name),
        Some((_, object)) if takes_id(tool, parameter) => nouns(object),
        _ => HashSet::new(),
    };
    let is_contact = CONTACT.is_match(parameter);
    let rank = |look: &ToolSpec| {
        let name = nouns(&look.name);
        let signs = [
            !noun.is_disjoint(&name) || lists_kind(look, parameter),
            !noted.is_disjoint(&name) || can_fill_role(&look.name, parameter),
            // What `cancel_order` takes is found by `list_orders`, whatever its parameter is called.
            !subject.is_disjoint(&name),
            !noun.is_disjoint(&nouns(&look.description)),
            is_contact
                && PEOPLE.is_match(&format!("{} {}", spelt_out(&look.name), look.description)),
            !situation.is_harmless(tool) && is_list_of_things(look) && !is_contact,
        ];
        let needs_an_id = required(look).any(|name| is_identifier(name, ""));
        Some((needs_an_id, signs.iter().position(|&sign| sign)?))
    };
    let mut looks = untried_looks(situation);
    looks.retain(|look| rank(look).is_some() && required(look).all(|name| name != parameter));
    looks.sort_by_cached_key(|look| rank(look));
    let searches =
        situation.request.tools.iter().filter(|look| has_given(situation, look, parameter));
    searches.chain(looks).collect()
}

fn is_list_of_things(look: &ToolSpec) -> bool {
    look.parameters().next().is_none() && has_word(&spelt_out(&look.name), "list")
}

/// Whether a search has given values for a parameter. Asked for something else, it may give another.
fn has_given(situation: &Situation<'_>, look: &ToolSpec, parameter: &str) -> bool {
    let is_search = |fact: &&Fact| {
        fact.action.name == look.name && fact.action.arguments.keys().any(|name| !turns_page(name))
    };
    let mut calls = facts_in(&situation.entries).filter(is_search);
    let is_their_search = !nouns(parameter).is_disjoint(&nouns(&look.name));
    let has_it = |(label, _): &(String, String)| {
        records::is_same_name(label, parameter) || (label == "id" && is_their_search)
    };
    let was_used = |search: &Fact| {
        let mut used = situation
            .changes()
            .into_iter()
            .filter_map(|change| change.action.arguments.get(parameter)?.as_str());
        used.any(|value| value.contains('/') && search.result.contains(value))
    };
    situation.is_harmless(look)
        && required(look).all(|name| name != parameter)
        && calls.any(|fact| records::fields_in(&fact.result).iter().any(has_it) || was_used(fact))
}

/// Whether this is an untried look with no argument that could be wrong.
pub fn is_free_look(situation: &Situation<'_>, tool: &ToolSpec) -> bool {
    required(tool).next().is_none() && untried_looks(situation).contains(&tool)
}

/// Whether such a look is for people.
pub fn is_list_of_people(situation: &Situation<'_>, tool: &ToolSpec) -> bool {
    static STAFF: Pattern = pattern!(r"\b((user|member|employee|agent)s|staff|people)\b");
    is_free_look(situation, tool) && STAFF.is_match(&spelt_out(&tool.name))
}

/// Whether such a look is named for a kind of thing that the user speaks of.
pub fn lists_what_is_asked(situation: &Situation<'_>, tool: &ToolSpec) -> bool {
    let kind = &nouns(&tool.name) - &nouns("list get find search show");
    is_free_look(situation, tool) && !kind.is_disjoint(&content_words(&situation.question()))
}

/// The tool with a parameter held to the values that `written` may stand for: the address that it
/// misspells, the id in a record that mentions it, or else any id of that name.
pub fn with_meant_values(
    situation: &Situation<'_>,
    tool: &ToolSpec,
    name: &str,
    written: &str,
) -> Option<ToolSpec> {
    let found = situation.found();
    let values = if let Some((mailbox, _)) = written.split_once('@') {
        let known = situation.said() + &found;
        let is_meant = |address: &&str| address.split('@').next() == Some(mailbox);
        addresses(&known).filter(is_meant).map(String::from).collect()
    } else if let ids @ [_, ..] = &ids_beside_number(situation, written)[..] {
        ids.to_vec()
    } else {
        match records::values_beside(situation, name, written) {
            beside if !beside.is_empty() => beside,
            // Held to a list, a model picks from it even if nothing fits. So the word must be there.
            _ if Known::of(&found).has_identifier(written) => {
                records::values_named(situation, name)
            }
            _ => Vec::new(),
        }
    };
    held_to(tool, name, values)
}

/// For an id that no result has, the ids with its prefix on the lines where another prefix has its number.
pub fn ids_beside_number(situation: &Situation<'_>, id: &str) -> Vec<String> {
    static PREFIXED: Pattern = pattern!(r"\b[a-z]{1,6}[-_]?\d+\b");
    let (found, parts) = (situation.found(), runs(id));
    let [prefix, number] = &parts[..] else { return Vec::new() };
    let mut ids = Vec::new();
    for line in found.lines().flat_map(|line| line.split('}')) {
        let own = Vec::from_iter(PREFIXED.find_iter(line).map(|id| id.as_str()));
        if own.iter().any(|id| runs(id) == parts) {
            return Vec::new();
        } else if own.iter().any(|id| runs(id).last() == Some(number)) {
            ids.extend(own.into_iter().filter(|id| runs(id)[0] == *prefix).map(String::from));
        }
    }
    ids
}

/// The tool with a parameter held to these values, if there are any and not too many.
pub fn held_to(tool: &ToolSpec, name: &str, values: Vec<String>) -> Option<ToolSpec> {
    let mut seen = HashSet::new();
    let distinct = values.into_iter().filter(|value| seen.insert(value.clone()));
    let values = Vec::from_iter(distinct.filter_map(|value| typed(tool, name, value)));
    (1..=MAX_VALUES).contains(&values.len()).then(|| {
        let mut held = tool.clone();
        held.input_schema["properties"][name]["enum"] = json!(values);
        held
    })
}

/// An id from a result, in the type of this parameter.
pub fn typed(tool: &ToolSpec, name: &str, id: String) -> Option<Value> {
    match tool.input_schema["properties"][name]["type"].as_str()? {
        "string" => Some(id.into()),
        "integer" => id.parse::<i64>().ok().map(Value::from),
        _ => None,
    }
}

pub fn is_search_box(parameter: &str) -> bool {
    static SEARCH_BOX: Pattern = pattern!(r"\A(q|query|search|term|keywords?|(\w+ )?name)\z");
    SEARCH_BOX.is_match(&spelt_out(parameter))
}

/// A call with the name, of a tool that takes one and needs nothing else.
pub fn search(tool: &ToolSpec, name: &str) -> Option<Action> {
    let is_for_names = |(parameter, schema): &(&String, &serde_json::Value)| {
        is_search_box(parameter) && schema["type"] == "string" && schema["enum"].is_null()
    };
    let (parameter, _) = tool.parameters().find(is_for_names)?;
    let arguments = Map::from_iter([(parameter.clone(), name.into())]);
    let needs_no_more = required(tool).all(|required| required == parameter);
    needs_no_more.then(|| Action { name: tool.name.clone(), arguments })
}
