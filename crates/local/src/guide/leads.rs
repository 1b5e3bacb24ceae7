//! Where the steps so far point: to a next page, or to values that nothing has been asked about.

use super::grounding::{is_composed, is_identifier, is_same_form, turns_page};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::{self, as_text};
use super::situation::{Fact, Situation, facts_in};
use serde_json::{Map, Value, json};
use yoke_transcript::ToolSpec;

/// How much of one list is read without the model asking for it.
const MAX_PAGES: usize = 6;
const MAX_LIST_BYTES: usize = 4000;
pub const MAX_VALUES: usize = 64;

static PAGE_OF: Pattern = pattern!(r#"page"?:? *(\d+)(?: of |/|, *"(?:total_?)?pages": *)(\d+)"#);
static TOTAL: Pattern = pattern!(r#"(?:"|\b)total(?:_?(?:count|items|results))?(?:":|=) *(\d+)"#);
static MORE: Pattern =
    pattern!(r#"(more|next|cursor|total)\w*"?[:=] *\S|\b(more|next) (page|result|item)"#);
static END: Pattern =
    pattern!(r#"(more|next|cursor)\w*"?[:=] *(false|null|none|"")|": *\[\]|last page|no more"#);

/// The tool whose last result says that its list goes on, with the parameter that turns the page
/// made required. The other arguments are held to the last call's, or it would be another list.
pub fn next_page(situation: &Situation<'_>) -> Option<ToolSpec> {
    let facts = situation.facts();
    let last = facts.last().filter(|last| !last.failed && has_more(&last.result))?;
    let pages = Vec::from_iter(facts.iter().filter(|fact| fact.action.name == last.action.name));
    if pages.len() >= MAX_PAGES
        || pages.iter().map(|page| page.result.len()).sum::<usize>() > MAX_LIST_BYTES
    {
        return None;
    }
    let mut tool =
        situation.request.tools.iter().find(|tool| tool.name == last.action.name)?.clone();
    let parameter =
        tool.input_schema["properties"].as_object()?.keys().find(|name| turns_page(name))?.clone();
    let seen: usize = pages.iter().map(|page| item_count(&page.result)).sum();
    let total = TOTAL.captures(&last.result).and_then(|total| total[1].parse::<usize>().ok());
    let is_uncounted = seen == 0 && last.result.lines().count() > total.unwrap_or(usize::MAX);
    if is_uncounted || total.is_some_and(|total| total <= seen) {
        return None;
    }
    let mut properties = Map::new();
    for (name, schema) in tool.parameters() {
        let earlier = last.action.arguments.get(name);
        let held = match earlier {
            // A model takes an offset for a page's number.
            _ if *name == parameter && name.eq_ignore_ascii_case("offset") && seen > 0 => {
                let offset = earlier.and_then(Value::as_u64).unwrap_or(0);
                json!({"const": offset.saturating_add(item_count(&last.result) as u64)})
            }
            _ if *name == parameter => schema.clone(),
            Some(value) => json!({"const": value}),
            None => continue,
        };
        properties.insert(name.clone(), held);
    }
    tool.input_schema["required"] = json!(Vec::from_iter(properties.keys()));
    tool.input_schema["properties"] = properties.into();
    Some(tool)
}

/// Whether a call asks for a page of a list that has been read from its start to its end.
pub fn is_past_the_end(situation: &Situation<'_>, action: &Action) -> bool {
    let has_page = |action: &Action| action.arguments.keys().any(|name| turns_page(name));
    let mut pages = situation.facts();
    pages.retain(|fact| !fact.failed && is_same_list(&fact.action, action));
    has_page(action)
        && !situation.has_changed()
        && pages.first().is_some_and(|first| !has_page(&first.action))
        && pages.last().is_some_and(|last| END.is_match(&last.result) && !has_more(&last.result))
}

/// Whether a result has an empty list, and beside it only what describes a page.
pub fn is_empty_page(result: &str) -> bool {
    static OF_PAGE: Pattern = pattern!(r"page|count|total|cursor|more|next|limit|offset|query");
    let lists = records::lists_in(result);
    !lists.is_empty()
        && lists.iter().all(Vec::is_empty)
        && records::fields_in(result).iter().all(|(label, _)| OF_PAGE.is_match(label))
}

/// Whether two calls differ at most in the page that they ask for.
pub fn is_same_list(this: &Action, that: &Action) -> bool {
    let filters = |action: &Action| {
        let mut arguments = action.arguments.clone();
        arguments.retain(|name, _| !turns_page(name));
        arguments
    };
    this.name == that.name && filters(this) == filters(that)
}

/// The length of the longest list in a result. A line of plain text may be a heading.
fn item_count(result: &str) -> usize {
    let is_item = |record: &&records::Record| !matches!(record, records::Record::Line(_));
    let lists = records::lists_in(result);
    lists.iter().map(|list| list.iter().filter(is_item).count()).max().unwrap_or(0)
}

fn has_more(result: &str) -> bool {
    match PAGE_OF.captures(result) {
        Some(numbers) => numbers[1] != numbers[2],
        None => MORE.is_match(result) && !END.is_match(result),
    }
}

pub fn required(tool: &ToolSpec) -> impl Iterator<Item = &String> {
    tool.parameters().map(|(name, _)| name).filter(|name| tool.requires(name))
}

/// The parameter of a tool that requires just one.
pub fn sole_required(tool: &ToolSpec) -> Option<&String> {
    let mut names = required(tool);
    names.next().filter(|_| names.next().is_none())
}

/// An unmade look at what a change is about: one that requires only arguments which the change has.
pub fn closer_look<'a>(
    situation: &Situation<'a>,
    change: &Action,
) -> Option<(&'a ToolSpec, Action)> {
    situation.request.tools.iter().filter(|tool| situation.is_harmless(tool)).find_map(|tool| {
        let copy = |name: &String| {
            let value = change.arguments.get(name).filter(|_| !is_composed(name))?;
            Some((name.clone(), value.clone()))
        };
        let arguments: Map<_, _> = required(tool).map(copy).collect::<Option<_>>()?;
        let look = Action { name: tool.name.clone(), arguments };
        let is_new = facts_in(&situation.entries).all(|fact| fact.action != look);
        (is_new && !look.arguments.is_empty()).then_some((tool, look))
    })
}

/// The tool with its first required text held to values from results, less those that it has had.
/// Unless that is an id, they must look like the value in `written`.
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
        values.retain(|value| is_identifier(name, "") || is_same_form(value, &example));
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
