//! Writing a conversation with tools as plain text, for a text protocol.

use super::arguments;
use super::kind::Protocol;
use crate::Request;
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_text::spaced_json;
use yoke_transcript::{Call, Message, Part, Role, ToolSpec};

pub fn rewrite(protocol: Protocol, request: &Request, examples: Option<&str>) -> Request {
    let system = request
        .messages
        .iter()
        .filter(|message| message.role == Role::System)
        .map(|message| message.text());
    let system: Vec<String> =
        system.chain([instructions(protocol, &request.tools, examples)]).collect();
    let mut messages = vec![Message::system(system.join("\n\n"))];
    let mut history =
        request.messages.iter().filter(|message| message.role != Role::System).peekable();
    while let Some(message) = history.next() {
        if message.role != Role::Assistant {
            let label = if message.is_prompt() { "Question" } else { "Observation" };
            messages.push(said(label, &message.text(), &message.content));
            continue;
        }
        // These protocols have one call a turn, so calls made together are shown in a row.
        let results = history.next_if(|next| next.results().next().is_some());
        let mut thought = [message.thought(), message.text()].join(" ").trim().to_string();
        for (call, result) in
            message.calls().zip(results.iter().flat_map(|results| results.results()))
        {
            let tool = request.tools.iter().find(|tool| tool.name == call.name);
            messages.push(Message::assistant(call_text(
                protocol,
                &std::mem::take(&mut thought),
                call,
                tool,
            )));
            let text =
                if result.is_error { format!("Error: {}", result.text()) } else { result.text() };
            messages.push(said("Observation", &text, &result.content));
        }
        if message.calls().next().is_none() {
            let is_fault = message.meta.as_ref().is_some_and(|meta| meta.fault.is_some());
            let text = if is_fault {
                message.text()
            } else {
                answer_text(protocol, &message.thought(), &message.text())
            };
            messages.push(Message::assistant(text));
        }
    }
    let mut rewritten = Request {
        messages: messages.into_iter().map(Arc::new).collect(),
        tools: Vec::new(),
        ..request.clone()
    };
    rewritten.text_protocol = Some((protocol, request.tools.clone()));
    // A base model has no token with which to end its turn, and would ask itself the next question.
    rewritten.sampling.stop.splice(..0, ["\nObservation:".into(), "\nQuestion:".into()]);
    rewritten
}

fn said(label: &str, text: &str, parts: &[Part]) -> Message {
    let mut message = Message::user(format!("{label}: {text}"));
    message.content.extend(parts.iter().filter(|part| part.image.is_some()).cloned());
    message
}

fn call_text(protocol: Protocol, thought: &str, call: &Call, tool: Option<&ToolSpec>) -> String {
    let (name, arguments) = (&call.name, call.arguments());
    match protocol {
        Protocol::React => with_thought(
            thought,
            format!("Action: {name}[{}]", arguments::positional(&arguments, tool)),
        ),
        Protocol::ReactInput => with_thought(
            thought,
            format!("Action: {name}\nAction Input: {}", spaced_json(&arguments.into())),
        ),
        _ => spaced_json(
            &json!({"thought": thought, "action": {"type": "tool_call", "name": name, "args": arguments}}),
        ),
    }
}

fn answer_text(protocol: Protocol, thought: &str, answer: &str) -> String {
    match protocol {
        Protocol::React => with_thought(thought, format!("Action: finish[{answer}]")),
        Protocol::ReactInput => with_thought(thought, format!("Final Answer: {answer}")),
        _ => {
            spaced_json(&json!({"thought": thought, "action": {"type": "final", "answer": answer}}))
        }
    }
}

fn with_thought(thought: &str, action: String) -> String {
    if thought.is_empty() { action } else { format!("Thought: {thought}\n{action}") }
}

/// The format in a sentence or two.
pub fn reminder(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::React => {
            "Write one `Thought:` line, then `Action: tool[arguments]`, or `Action: finish[answer]` when you know the answer."
        }
        Protocol::ReactInput => {
            "Write one `Thought:` line, then an `Action:` line with a tool's name and an `Action Input:` line with its arguments as JSON. When you know the answer, write `Final Answer:` in place of the action."
        }
        _ => {
            r#"Reply with one JSON object: {"thought": "...", "action": {"type": "tool_call", "name": "...", "args": {...}}}, or {"thought": "...", "action": {"type": "final", "answer": "..."}} when you know the answer."#
        }
    }
}

fn instructions(protocol: Protocol, tools: &[ToolSpec], examples: Option<&str>) -> String {
    let list: String = tools.iter().map(|tool| describe(protocol, tool)).collect();
    let examples = examples.map_or_else(|| example(protocol), |own| own.trim().into());
    format!(
        "Answer the question one step at a time. {} Each action is followed by its Observation.\n\n{examples}\n\nYour tools:\n{list}",
        reminder(protocol)
    )
}

fn describe(protocol: Protocol, tool: &ToolSpec) -> String {
    let (name, description) = (&tool.name, &tool.description);
    if protocol != Protocol::React {
        return format!("- {name}: {description} Arguments: {}\n", spaced_json(&tool.input_schema));
    }
    let names = tool
        .parameters()
        .map(|(name, _)| format!("{name}{}", if tool.requires(name) { "" } else { "?" }));
    let details = tool.parameters().filter_map(|(name, schema)| {
        let mut schema = schema.as_object()?.clone();
        let words = schema.shift_remove("description");
        let is_obvious = schema.len() == 1
            && schema.get("type").is_some_and(|kind| kind == "string" || kind == "number");
        let shape = (!is_obvious).then(|| spaced_json(&schema.into()));
        let detail: Vec<&str> =
            words.iter().filter_map(Value::as_str).chain(shape.as_deref()).collect();
        (!detail.is_empty()).then(|| format!("    {name}: {}\n", detail.join(" ")))
    });
    format!(
        "- {name}[{}]: {description}\n{}",
        names.collect::<Vec<_>>().join(", "),
        details.collect::<String>()
    )
}

/// Two dependent calls and an answer, about tools that no user is likely to have.
fn example(protocol: Protocol) -> String {
    let step = |thought: &str, name: &str, arguments: Value, observation: &str| {
        let properties: serde_json::Map<_, _> = arguments
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| {
                (key.clone(), json!({"type": if value.is_string() { "string" } else { "number" }}))
            })
            .collect();
        let tool = ToolSpec::new(name, "", json!({"properties": properties}));
        let call =
            call_text(protocol, thought, &Call::new("", name, arguments.to_string()), Some(&tool));
        format!("{call}\nObservation: {observation}\n")
    };
    [
        "An example, with other tools:\nQuestion: How tall is the Harbour Tower? I need it in metres.\n".into(),
        step("I need the height of the tower.", "atlas", json!({"place": "Harbour Tower"}), "Stone, 300 feet tall."),
        step("That is in feet, and I need metres.", "rescale", json!({"value": 300, "from": "feet", "to": "metres"}), "91.4 metres."),
        answer_text(protocol, "I know the answer.", "The Harbour Tower is 91.4 metres tall."),
    ]
    .concat()
}
