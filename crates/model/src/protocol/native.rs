//! Calls in a model's own syntax, which a server or the local device left in the text.

use super::arguments::typed;
use serde_json::{Map, Value};
use yoke_text::{leading_json, lenient_json};
use yoke_transcript::ToolSpec;

/// What starts a call anywhere in a reply.
pub const OPENERS: &[&str] = &[
    "<tool_call>",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<function=",
    "<|tool_call|>",
];
/// What may start a call at the start of a reply.
pub const BARE_OPENERS: &[&str] = &["{\"name\"", "{\"type\": \"function\""];
const CLOSERS: &[&str] = &["</tool_call>", "[END_TOOL_REQUEST]", ";"];

type Calls = Vec<(String, Value)>;

/// The calls at the start of `text` and the text after them; an error for the model if they are
/// broken; nothing if the text only looks like a call.
pub fn parse<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<Result<(Calls, &'a str), String>> {
    let mut rest = text.trim_start();
    let mut calls = Vec::new();
    let mut any = false;
    loop {
        let opener = OPENERS.iter().find(|opener| rest.starts_with(**opener));
        let body = match opener {
            Some(&"<function=") | None => rest,
            Some(opener) => rest[opener.len()..].trim_start(),
        };
        let is_known = |calls: &Calls| {
            calls.iter().all(|(name, _)| tools.iter().any(|tool| tool.name == *name))
        };
        match (one_block(body, tools), opener) {
            (Some((found, after)), _)
                if opener.is_some() || (is_known(&found) && !found.is_empty()) =>
            {
                calls.extend(found);
                rest = after.trim_start();
                rest = CLOSERS
                    .iter()
                    .find_map(|closer| rest.strip_prefix(closer))
                    .unwrap_or(rest)
                    .trim_start();
                any = true;
            }
            (None, Some(_))
                if body.is_empty()
                    || body.starts_with(['{', '[', '<'])
                    || body.contains("[ARGS]") =>
            {
                return Some(Err(
                    "Your tool call is not valid JSON with a name and arguments. Send it again."
                        .into(),
                ));
            }
            _ => {
                // Prose may stand between two calls, but an invented result ends them.
                let next = OPENERS
                    .iter()
                    .filter_map(|opener| rest.find(opener))
                    .min()
                    .filter(|&next| next > 0);
                match next.filter(|&next| any && !rest[..next].contains(['`', '<', '['])) {
                    Some(next) => rest = &rest[next..],
                    None => return any.then_some(Ok((calls, rest))),
                }
            }
        }
    }
}

fn one_block<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(Calls, &'a str)> {
    if let Some(body) = text.strip_prefix("<function=") {
        return tagged_call(body, tools).map(|(call, rest)| (vec![call], rest));
    }
    if let Some((value, rest)) = leading_json(text) {
        let calls = match value {
            Value::Array(calls) => calls.iter().map(object_call).collect::<Option<_>>()?,
            call => vec![object_call(&call)?],
        };
        return Some((calls, rest));
    }
    let (name, body) =
        text.split_once("[ARGS]").filter(|(name, _)| !name.contains(char::is_whitespace))?;
    let (arguments, rest) = leading_json(body)?;
    Some((vec![(name.split("[CALL_ID]").next()?.into(), arguments)], rest))
}

fn object_call(call: &Value) -> Option<(String, Value)> {
    let call = call.get("function").filter(|inner| inner.is_object()).unwrap_or(call);
    let arguments = ["arguments", "parameters", "input"].iter().find_map(|key| call.get(key));
    let arguments = match arguments {
        Some(Value::String(json)) => lenient_json(json)?,
        Some(arguments) => arguments.clone(),
        None if call.as_object()?.len() == 1 => Map::new().into(),
        None => return None,
    };
    Some((call["name"].as_str()?.into(), arguments))
}

/// `NAME><parameter=KEY>value</parameter>…</function>`, or `NAME>{…}</function>`.
fn tagged_call<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<((String, Value), &'a str)> {
    let (name, mut rest) = text.split_once('>')?;
    let tool = tools.iter().find(|tool| tool.name == name);
    let mut arguments = Value::Object(Map::new());
    if let Some((object, after)) = leading_json(rest).filter(|(value, _)| value.is_object()) {
        arguments = object;
        rest = after;
    }
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, body) = parameter.split_once('>')?;
        let (value, after) = body.split_once("</parameter>")?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        arguments[key] = typed(value.strip_suffix('\n').unwrap_or(value).into(), tool, key);
        rest = after;
    }
    Some(((name.into(), arguments), rest.trim_start().strip_prefix("</function>")?))
}
