//! Where the results so far point: to a next page, or to values that nothing has been asked about.

use super::grounding::is_composed;
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::situation::{Fact, Situation, facts_in};
use serde_json::{Map, Value, json};
use yoke_transcript::ToolSpec;

/// How much of one list is read without the model asking for it.
const MAX_PAGES: usize = 6;
const MAX_LIST_BYTES: usize = 4000;
const MAX_VALUES: usize = 64;
const PAGE_PARAMETERS: [&str; 9] = [
    "page",
    "pagenumber",
    "pagetoken",
    "cursor",
    "nextcursor",
    "nexttoken",
    "offset",
    "after",
    "startingafter",
];

static PAGE_OF: Pattern = pattern!(r#"page"?:? *(\d+)(?: of |/|, *"(?:total_?)?pages": *)(\d+)"#);
static TOTAL: Pattern = pattern!(r#""total(?:_?(?:count|items|results))?": *(\d+)"#);
static MORE: Pattern =
    pattern!(r#"(more|next|cursor|total)\w*"?: *\S|\b(more|next) (page|result|item)"#);
static END: Pattern =
    pattern!(r#"(more|next|cursor)\w*"?: *(false|null|none|"")|": *\[\]|last page|no more"#);

/// The tool whose last result says that its list goes on, with the parameter that turns the page
/// made required.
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
    let turns_page = |name: &&String| {
        PAGE_PARAMETERS.contains(&name.to_lowercase().replace(['_', '-'], "").as_str())
    };
    let parameter = tool.input_schema["properties"].as_object()?.keys().find(turns_page)?.clone();
    let seen: usize = pages.iter().map(|page| item_count(&page.result)).sum();
    let total = TOTAL.captures(&last.result).and_then(|total| total[1].parse::<usize>().ok());
    if total.is_some_and(|total| total <= seen) {
        return None;
    }
    // A model takes an offset for a page's number.
    if parameter == "offset" && seen > 0 {
        let offset = last.action.arguments.get(&parameter).and_then(Value::as_u64).unwrap_or(0);
        tool.input_schema["properties"][&parameter] =
            json!({"const": offset.saturating_add(item_count(&last.result) as u64)});
    }
    if !tool.requires(&parameter) {
        let mut required = tool.input_schema["required"].as_array().cloned().unwrap_or_default();
        required.push(json!(parameter));
        tool.input_schema["required"] = required.into();
    }
    Some(tool)
}

/// The length of the longest list at the top of a result.
fn item_count(result: &str) -> usize {
    let page: Value = serde_json::from_str(result).unwrap_or_default();
    let fields = page.as_object().into_iter().flat_map(|fields| fields.values());
    fields.filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0)
}

fn has_more(result: &str) -> bool {
    match PAGE_OF.captures(result) {
        Some(numbers) => numbers[1] != numbers[2],
        None => MORE.is_match(result) && !END.is_match(result),
    }
}

/// A look at the thing that a change is about, if a tool takes just its id and has not had it.
pub fn closer_look<'a>(
    situation: &Situation<'a>,
    change: &Action,
) -> Option<(&'a ToolSpec, Action)> {
    situation.request.tools.iter().filter(|tool| situation.is_harmless(tool)).find_map(|tool| {
        let mut required = tool.parameters().filter(|(name, _)| tool.requires(name));
        let (name, _) = required.next().filter(|_| required.next().is_none())?;
        let arguments = Map::from_iter([(name.clone(), change.arguments.get(name)?.clone())]);
        let look = Action { name: tool.name.clone(), arguments };
        let is_new = facts_in(&situation.entries).all(|fact| fact.action != look);
        (is_new && !is_composed(name)).then_some((tool, look))
    })
}

/// The tool with its first required text held to values from results, less those that it has had.
pub fn with_unused_values(situation: &Situation<'_>, tool: &ToolSpec) -> Option<ToolSpec> {
    let is_free_text = |schema: &Value| schema["type"] == "string" && schema["enum"].is_null();
    let (name, _) = tool
        .parameters()
        .find(|(name, schema)| tool.requires(name) && !is_composed(name) && is_free_text(schema))?;
    let facts = situation.facts();
    let mut values = Vec::new();
    for fact in facts.iter().rev().filter(|fact| !fact.failed) {
        texts_in(&serde_json::from_str(&fact.result).unwrap_or_default(), &mut values);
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
