//! A value in an order that only one tool offers, as in "raise it to urgent". It tells which tool is
//! meant where the verb does not.

use super::grounding::has_word;
use super::notation::Action;
use super::offers::SEPARATOR;
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use super::situation::Situation;
use serde_json::Value;
use yoke_transcript::ToolSpec;

/// The one changing tool that offers a value which the request has after "to".
pub fn tool_for<'a>(situation: &Situation<'a>) -> Option<&'a ToolSpec> {
    static INFINITIVE: Pattern = pattern!(r"\b(wants?|needs?|like|has|have|going|you|me) to\b");
    let question = INFINITIVE.replace_all(&situation.question(), "").into_owned();
    let is_goal = |choice: &String| {
        ["to", "to the"].iter().any(|to| has_word(&question, &format!("{to} {choice}")))
    };
    sole_tool_with(situation, is_goal)
}

/// Whether a call has any of the values that a tool offers, as a ride to the office has "office".
pub fn has_choice_of(tool: &ToolSpec, action: &Action) -> bool {
    let mut offered = tool.parameters().flat_map(|(_, schema)| choices(schema));
    offered.any(|choice| action.arguments.values().any(|value| has_word(&as_text(value), &choice)))
}

/// Whether a call has a value that the user has said, and that only its tool offers.
pub fn has_own_choice(situation: &Situation<'_>, action: &Action) -> bool {
    let question = situation.question();
    let mut said = action.arguments.values().filter_map(Value::as_str);
    said.any(|value| {
        let tool = sole_tool_with(situation, |choice| choice == value);
        has_word(&question, value) && tool.is_some_and(|tool| tool.name == action.name)
    })
}

fn sole_tool_with<'a>(
    situation: &Situation<'a>,
    is_meant: impl Fn(&String) -> bool,
) -> Option<&'a ToolSpec> {
    let offers_it = |tool: &&ToolSpec| {
        tool.parameters().any(|(_, schema)| choices(schema).iter().any(&is_meant))
    };
    let [only] = Vec::from_iter(situation.all_changing_tools().filter(offers_it))[..] else {
        return None;
    };
    Some(only)
}

/// A parameter's `enum`, or the words of a description that only lists them, as "red, green or blue" does.
pub fn choices(schema: &Value) -> Vec<String> {
    static LIST: Pattern = pattern!(r"\A(?:one of:? )?((?:[\w-]+, )+[\w-]+(?:,? or [\w-]+)?)\.?\z");
    if let Some(values) = schema["enum"].as_array() {
        return values.iter().map(as_text).collect();
    }
    let list = LIST.captures(schema["description"].as_str().unwrap_or_default());
    list.map_or(Vec::new(), |list| SEPARATOR.split(&list[1]).map(String::from).collect())
}
