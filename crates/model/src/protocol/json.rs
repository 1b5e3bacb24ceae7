//! Reading a reply that is one JSON object, perhaps among prose and fences.

use super::arguments;
use super::proposal::{Action, Proposal};
use serde_json::Value;
use yoke_text::leading_json;
use yoke_transcript::ToolSpec;

/// How many opening braces are tried, so that a hostile reply costs linear time.
const MAX_STARTS: usize = 32;

pub fn parse(text: &str, tools: &[ToolSpec]) -> Result<Proposal, String> {
    let mut objects = text
        .match_indices('{')
        .take(MAX_STARTS)
        .filter_map(|(start, _)| leading_json(&text[start..]));
    let (reply, _) = objects
        .find(|(object, _)| !object["action"].is_null())
        .ok_or("Your reply is not a JSON object with an `action`.")?;
    // The action is an object, or a name with its input beside it.
    let holder = if reply["action"].is_object() { &reply["action"] } else { &reply };
    let first = |keys: &[&str]| keys.iter().map(|key| &holder[key]).find(|value| !value.is_null());
    let input = first(&["args", "arguments", "input", "action_input", "answer"]);
    let input = input.map_or(String::new(), |input| {
        input.as_str().map_or_else(|| input.to_string(), String::from)
    });
    let name = first(&["name", "tool", "action", "type"])
        .and_then(Value::as_str)
        .ok_or("Your action names no tool.")?;
    let tool = tools.iter().find(|tool| tool.name == name);
    let is_final = |word: &str| {
        matches!(word.to_lowercase().as_str(), "final" | "finish" | "final answer" | "final_answer")
    };
    let action = if holder["type"] == "final" || (tool.is_none() && is_final(name)) {
        Action::Answer(input)
    } else {
        Action::Call { name: name.into(), arguments: arguments::parse(&input, tool) }
    };
    Ok(Proposal { thought: reply["thought"].as_str().unwrap_or_default().into(), action })
}
