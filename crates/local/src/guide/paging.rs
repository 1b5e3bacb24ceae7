//! Lists that come in pages. A small model takes the first page for the whole.

use super::grounding::{content_words, has_word, spelt_out, turns_page};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::situation::{Entry, Fact, Situation, facts_in};
use super::{days, records};
use serde_json::{Map, Value, json};
use yoke_transcript::ToolSpec;

/// How much of one list is read without the model asking for it.
const MAX_PAGES: usize = 6;
const MAX_LIST_BYTES: usize = 4000;

/// As in "page 1 of 3" or "1-5 of 14".
static PLACE_OF: Pattern =
    pattern!(r#"(?:page"?:? *"?|\b\d+ ?(?:-|–|to) ?)(\d+) ?(?:of|/) ?(\d+)\b"#);
/// In "more: page 3 of 3", that page is still to come.
static COMING_PAGE: Pattern = pattern!(r"(\A|[(\[.;,] *|\n)(more|next)\W+((on|in|see) )?page \d");
static PAGE: Pattern = pattern!(r#"\b(?:current_?)?page(?:_?(?:no|num|number))?"?[:=] *"?(\d+)"#);
static PAGES: Pattern = pattern!(
    r#"\b(?:(?:total|num|number_?of)?_?pages|page_?(?:count|total)|last_?page)"?[:=] *"?(\d+)"#
);
static TOTAL: Pattern =
    pattern!(r#"\btotal(?:_?(?:count|elements|hits|items|records|results|size))?"?[:=] *(\d+)"#);
static MORE: Pattern = pattern!(
    r#"(?x) (more|next|cursor|total|continuation|marker) \w* "? [:=] \ * \S
          | \b (more|next) \ (page|result|item) | \b [1-9]\d* \ (more|remaining|older|newer|further) \b
          | truncated "? [:=] \ * true | last (_?page)? "? [:=] \ * false | \b remaining "? [:=\ ]+ [1-9]"#
);
static END: Pattern = pattern!(
    r#"(?x) (more|next|cursor|continuation|marker) \w* "? [:=] \ * (false|null|none|"")
          | : \ * \[\] | last\ page | no\ more | \b remaining "? [:=\ ]+ 0 \b | last (_?page)? "? [:=] \ * true"#
);
/// The name of a parameter that counts items, and not pages.
static OFFSET: Pattern = pattern!(r"\A(offset|skip|start_?(at|index))\z");
/// The name of one that takes the id of the last item so far.
static AFTER_ITEM: Pattern = pattern!(r"\Astarting_?after\z");

/// A tool whose result in the last step says that its list goes on, with the parameter that turns the
/// page made required. The other arguments are held to that call's, or it would be another list.
pub fn next_page(situation: &Situation<'_>) -> Option<ToolSpec> {
    let mut steps = situation.turn().iter().filter(|entry| matches!(entry, Entry::Calls(_)));
    let Some(Entry::Calls(last_step)) = steps.next_back() else { return None };
    last_step.iter().rev().find_map(|page| page_after(situation, page))
}

fn page_after(situation: &Situation<'_>, last: &Fact) -> Option<ToolSpec> {
    if last.failed || goes_on(&last.result) != Some(true) {
        return None;
    }
    let mut pages = situation.facts();
    pages.retain(|fact| fact.action.name == last.action.name);
    if pages.len() >= MAX_PAGES
        || pages.iter().map(|page| page.result.len()).sum::<usize>() > MAX_LIST_BYTES
    {
        return None;
    }
    let mut tool = situation.tool(&last.action.name)?.clone();
    // Beside a cursor, `before` and `after` are filters.
    let turning = tool.parameters().map(|(name, _)| name).filter(|name| turns_page(name));
    let parameter = turning.min_by_key(|name| ["before", "after"].contains(&&name[..]))?.clone();
    pages.retain(|page| is_same_list(&page.action, &last.action));
    let seen: usize = pages.iter().map(|page| item_count(&page.result)).sum();
    let frame = frame(&last.result);
    let total = TOTAL.captures(&frame).and_then(|total| total[1].parse::<usize>().ok());
    let is_uncounted = seen == 0 && last.result.lines().count() > total.unwrap_or(usize::MAX);
    if is_uncounted || total.is_some_and(|total| total <= seen) {
        return None;
    }
    let mut properties = Map::new();
    for (name, schema) in tool.parameters() {
        let earlier = last.action.arguments.get(name);
        let held = match earlier {
            // A model takes an offset for a page's number.
            _ if *name == parameter && OFFSET.is_match(name) && seen > 0 => {
                let offset = earlier.and_then(Value::as_u64).unwrap_or(0);
                json!({"const": offset.saturating_add(item_count(&last.result) as u64)})
            }
            // It takes any item of the page for the last one.
            _ if *name == parameter
                && AFTER_ITEM.is_match(name)
                && let Some(id) = last_id(&last.result) =>
            {
                json!({"const": id})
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

fn last_id(result: &str) -> Option<Value> {
    let page: Value = serde_json::from_str(result).ok()?;
    let items = page.as_object()?.values().find_map(Value::as_array)?;
    items.last()?.get("id").cloned()
}

/// Whether a call asks for a page of a list that has been read from its start to its end.
pub fn is_past_the_end(situation: &Situation<'_>, action: &Action) -> bool {
    let has_page =
        |action: &Action| action.arguments.iter().any(|(name, value)| picks_page(name, value));
    let mut pages = situation.facts();
    pages.retain(|fact| !fact.failed && is_same_list(&fact.action, action));
    has_page(action)
        && !situation.facts().iter().any(|fact| fact.has_taken_effect())
        && pages.first().is_some_and(|first| !has_page(&first.action))
        && pages.last().is_some_and(|last| goes_on(&last.result) == Some(false))
}

/// Whether a result has an empty list, and beside it only what describes a page.
pub fn is_empty_page(result: &str) -> bool {
    static OF_PAGE: Pattern =
        pattern!(r"page|count|total|cursor|more|next|limit|offset|query|\A(ok|success)\z");
    let lists = records::lists_in(result);
    !lists.is_empty()
        && lists.iter().all(Vec::is_empty)
        && records::fields_in(result).iter().all(|(label, _)| OF_PAGE.is_match(label))
}

/// Whether an argument asks for a page. A day, as in `before="2027-03-01"`, is a filter.
pub fn picks_page(name: &str, value: &Value) -> bool {
    static DAY: Pattern = pattern!(r"\A\d{4}-\d\d-\d\d\z");
    turns_page(name) && !DAY.is_match(&records::as_text(value))
}

/// Whether two calls differ at most in the page that they ask for.
pub fn is_same_list(this: &Action, that: &Action) -> bool {
    let filters = |action: &Action| {
        let mut arguments = action.arguments.clone();
        arguments.retain(|name, value| !picks_page(name, value));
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

/// Drops the page from a look at a list that has not been started. Its value can only be a guess.
/// A date is a filter.
pub fn start_at_first_page(situation: &Situation<'_>, tool: &ToolSpec, look: &mut Action) {
    let tries = Vec::from_iter(facts_in(&situation.entries).filter(|f| f.action.name == tool.name));
    let is_in_a_result = |value: &Value| {
        value.as_str().is_some_and(|cursor| tries.iter().any(|fact| has_word(&fact.result, cursor)))
    };
    // A cursor may stand for the filters of its list.
    let has_cursor =
        look.arguments.iter().any(|(name, value)| turns_page(name) && is_in_a_result(value));
    if has_cursor || tries.iter().any(|fact| !fact.failed && is_same_list(&fact.action, look)) {
        return;
    }
    let said = content_words(&situation.said());
    let is_called_for = |name: &str| {
        tool.requires(name)
            || !content_words(&spelt_out(name)).is_disjoint(&said)
            || tries.iter().any(|fact| has_word(&fact.result, name))
    };
    let is_date = |value: &Value| !days::dates_in(&records::as_text(value)).is_empty();
    look.arguments.retain(|name, value| !turns_page(name) || is_called_for(name) || is_date(value));
}

/// Whether a list has a further page, if its result says.
pub fn goes_on(result: &str) -> Option<bool> {
    let frame = frame(result);
    if COMING_PAGE.is_match(&frame) {
        return Some(true);
    }
    let number = |pattern: &Pattern| pattern.captures(&frame)?[1].parse::<u64>().ok();
    let place_of = PLACE_OF.captures(&frame).and_then(|found| {
        let (_, numbers) = found.extract();
        let [place, last] = numbers.map(|number| number.parse().ok());
        place.zip(last)
    });
    match place_of.or(number(&PAGE).zip(number(&PAGES))) {
        Some((place, last)) => Some(place < last),
        None if END.is_match(&frame) => Some(false),
        None => MORE.is_match(&frame).then_some(true),
    }
}

/// A result without the items of its lists, since an order's `total` says nothing of pages.
fn frame(result: &str) -> String {
    fn blank_items(value: &mut Value) {
        match value {
            Value::Array(items) => items.fill(Value::Null),
            Value::Object(fields) => fields.values_mut().for_each(blank_items),
            _ => {}
        }
    }
    let Ok(mut value) = serde_json::from_str(result) else { return result.into() };
    blank_items(&mut value);
    value.to_string()
}
