//! Conversations in other programs' forms: OpenAI's and Anthropic's message arrays.

use crate::wire::json::{list, split_system};
use crate::wire::{anthropic, chat};
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_transcript::{Call, CallResult, Error, Message, Part, Reasoning, Result, Role, pair_up};

/// Reads an OpenAI or Anthropic message array, or a request that holds one. The two differ only in
/// ways that can be told apart, so one reader serves both.
pub fn import(document: &Value) -> Result<Vec<Message>> {
    let turns = document.get("messages").unwrap_or(document).as_array();
    let turns = turns.ok_or_else(|| {
        Error::usage("this is not a message array")
            .hint("give an array, or an object with `messages`")
    })?;
    let mut messages = Vec::new();
    if !document["system"].is_null() {
        messages.push(message(Role::System, &document["system"])?);
    }
    for (number, turn) in (1..).zip(turns) {
        add_turn(turn, &mut messages)
            .map_err(|error| error.about(format_args!("message {number}")))?;
    }
    Ok(messages)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn add_turn(turn: &Value, messages: &mut Vec<Message>) -> Result<()> {
    let role = match text(&turn["role"]) {
        "system" | "developer" => Role::System,
        "user" | "tool" => Role::User,
        "assistant" => Role::Assistant,
        other => return Err(Error::usage(format!("the role `{other}` is unknown"))),
    };
    let mut new = message(
        role,
        turn.get("content").filter(|content| !content.is_null()).unwrap_or(&turn["refusal"]),
    )?;
    if turn["role"] == "tool" {
        let result = CallResult::new(text(&turn["tool_call_id"]), new.content, false).into();
        match messages.last_mut().filter(|last| last.results().next().is_some()) {
            Some(results) => results.content.push(result),
            None => messages.push(Message::new(Role::User, vec![result])),
        }
        return Ok(());
    }
    for call in list(&turn["tool_calls"]) {
        let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
        let name = name.as_str().ok_or_else(|| Error::usage("a call has no name"))?;
        let arguments =
            if arguments.is_object() { arguments.to_string() } else { text(arguments).into() };
        new.content.push(Call::new(text(&call["id"]), name, arguments).into());
    }
    new.reasoning.extend(turn["reasoning_content"].as_str().map(Reasoning::text));
    messages.push(new);
    Ok(())
}

fn message(role: Role, content: &Value) -> Result<Message> {
    let mut new = Message::new(role, Vec::from_iter(content.as_str().map(Part::text)));
    if !(content.is_null() || content.is_string() || content.is_array()) {
        return Err(Error::usage("its content is neither a text nor a list"));
    }
    for block in list(content) {
        let inline = text(&block["image_url"]["url"])
            .strip_prefix("data:")
            .and_then(|url| url.split_once(";base64,"));
        let part = match (text(&block["type"]), inline) {
            ("text", _) => Part::text(text(&block["text"])),
            ("refusal", _) => Part::text(text(&block["refusal"])),
            ("image_url", Some((kind, data))) => Part::image(kind, data),
            ("image", _) if block["source"]["type"] == "base64" => {
                Part::image(text(&block["source"]["media_type"]), text(&block["source"]["data"]))
            }
            ("tool_use", _) => {
                Call::new(text(&block["id"]), text(&block["name"]), block["input"].to_string())
                    .into()
            }
            ("tool_result", _) => CallResult::new(
                text(&block["tool_use_id"]),
                message(role, &block["content"])?.content,
                block["is_error"] == true,
            )
            .into(),
            ("thinking" | "redacted_thinking", _) => {
                let mut thinking = Reasoning::opaque(anthropic::FORMAT, block.clone());
                thinking.text = text(&block["thinking"]).into();
                thinking.part = new.content.len();
                thinking.bound = true;
                new.reasoning.push(thinking);
                continue;
            }
            (other, _) => {
                return Err(Error::usage(format!("a `{other}` part cannot be imported"))
                    .hint("text, inline pictures, calls, results and thinking can"));
            }
        };
        new.content.push(part);
    }
    Ok(new)
}

/// A tool's definition as OpenAI's Chat Completions takes it.
pub fn openai_tool(tool: &yoke_transcript::ToolSpec) -> Value {
    let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
    json!({"type": "function", "function": function})
}

/// An OpenAI message array, with names, ids and arguments exactly as they were recorded.
pub fn export_openai(messages: &[Arc<Message>]) -> Value {
    let (mut turns, mut calls): (Vec<Value>, Vec<&Call>) = Default::default();
    for message in messages {
        for result in message.results() {
            let mut turn = json!({"role": "tool", "tool_call_id": result.call_id, "content": chat::result_text(result)});
            if let Some(place) = calls.iter().position(|call| call.id == result.call_id) {
                turn["name"] = calls.remove(place).name.clone().into();
            }
            turns.push(turn);
        }
        let in_results = message
            .results()
            .flat_map(|result| &result.content)
            .filter(|part| part.image.is_some());
        let said: Vec<&Part> = in_results
            .chain(
                message.content.iter().filter(|part| part.text.is_some() || part.image.is_some()),
            )
            .collect();
        let content = (!said.is_empty()).then(|| chat::user_content(&said));
        if message.role == Role::Assistant {
            calls = message.calls().collect();
            let mut turn = json!({"role": "assistant", "content": content});
            let render = |call: &&Call| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_json}});
            if !calls.is_empty() {
                turn["tool_calls"] = calls.iter().map(render).collect();
            }
            turns.push(turn);
        } else if content.is_some() {
            turns.push(json!({"role": if message.role == Role::System { "system" } else { "user" }, "content": content}));
        }
    }
    turns.into()
}

/// An Anthropic message array; with system text, which it cannot hold, `{system, messages}`.
pub fn export_anthropic(messages: &[Arc<Message>]) -> Value {
    let paired = pair_up(messages.iter().cloned());
    match split_system(&paired) {
        (system, history) if system.is_empty() => anthropic::messages(history).into(),
        (system, history) => json!({"system": system, "messages": anthropic::messages(history)}),
    }
}
