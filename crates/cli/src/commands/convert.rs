//! `yoke codec import` and `yoke codec export`.

use super::append::append_to_stdout;
use crate::input;
use crate::terminal::print_json;
use crate::transcript_args::Source;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::Arc;
use yoke_agent::model::{exchange, logs};
use yoke_agent::transcript::{Error, Message, Record, Result, Role, ToolSpec, read_records};
use yoke_agent::{State, telemetry};

#[derive(clap::Args)]
pub struct ImportArgs {
    /// Whose it is [default: as its content shows]
    #[arg(long, value_parser = ["openai", "anthropic", "claude", "claude-code", "codex", "pi"])]
    from: Option<String>,
    /// The file [default: stdin]
    file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ExportArgs {
    /// A message array, OpenTelemetry spans, or Harbor's trajectory format
    #[arg(long, value_parser = ["openai", "anthropic", "otlp", "atif"])]
    to: String,
    /// Print a line of {messages, tools} for each system text and set of tools that was in force
    #[arg(long)]
    tools: bool,
    #[command(flatten)]
    source: Source,
}

pub fn import(args: &ImportArgs) -> Result<u8> {
    let bytes = args
        .file
        .as_deref()
        .map_or_else(input::read_stdin, |file| input::read_bounded(input::open(file)?))?;
    let text = input::as_text(&bytes);
    if let Some(imported) = logs::import(&text)? {
        imported.warnings.iter().for_each(crate::terminal::warn);
        return append_to_stdout(imported.records);
    }
    let document = serde_json::from_str(&text);
    let document = document.map_err(|cause| {
        Error::usage(format!("the input is not JSON: {cause}"))
            .hint("give one array of messages, or a log of Claude Code, codex or pi")
    })?;
    append_to_stdout(exchange::import(&document)?)
}

/// A run of replies that were all given one system text and one set of tools.
struct Stretch {
    system: String,
    tools: Vec<ToolSpec>,
    /// The place of the first message that led to its first reply.
    start: usize,
}

pub fn export(args: &ExportArgs) -> Result<u8> {
    if args.to == "atif" {
        return print_json(&yoke_eval::atif(args.source.reader()?)?).map(|()| 0);
    }
    let mut state = State::default();
    let mut messages: Vec<Arc<Message>> = Vec::new();
    let mut stretches: Vec<Stretch> = Vec::new();
    let torn = read_records(args.source.reader()?, |record| {
        state.apply(&record);
        if let Record::Message(message) = record {
            messages.push(message);
        } else if let Some(context) = state.context()
            && stretches
                .last()
                .is_none_or(|last| last.system != context.system || last.tools != context.tools)
        {
            // Nothing may stand between a call and its result.
            let is_settled = |message: &Arc<Message>| {
                message.role == Role::Assistant || message.results().next().is_some()
            };
            let start = messages.iter().rposition(is_settled).map_or(0, |place| place + 1);
            stretches.pop_if(|last| last.start == start);
            let start = if stretches.is_empty() { 0 } else { start };
            stretches.push(Stretch {
                system: context.system.clone(),
                tools: context.tools.clone(),
                start,
            });
        }
    })?;
    crate::wiring::warn_of_torn(&torn);
    if args.to == "otlp" {
        return print_json(&telemetry::spans(&state, state.steps(), telemetry::wants_content()))
            .map(|()| 0);
    }
    if stretches.is_empty() {
        stretches.push(Stretch { system: String::new(), tools: Vec::new(), start: 0 });
    }
    if args.tools {
        let ends = stretches.iter().skip(1).map(|next| next.start).chain([messages.len()]);
        for (stretch, end) in stretches.iter().zip(ends) {
            print_json(&request_of(stretch, &messages[..end], &args.to))?;
        }
        return Ok(0);
    }
    if stretches.len() > 1 {
        crate::terminal::say(
            "the system text or the tools changed on the way; --tools gives each part with its own",
        );
    }
    // Anthropic's form has room for only one system text.
    if args.to == "anthropic" {
        let system = stretches.last().map_or("", |last| &last.system);
        return print_json(&exchange::export_anthropic(&with_system(system, &messages)))
            .map(|()| 0);
    }
    stretches.dedup_by(|later, earlier| later.system == earlier.system);
    for stretch in stretches.iter().rev().filter(|stretch| !stretch.system.is_empty()) {
        messages.insert(stretch.start, Arc::new(Message::system(&stretch.system)));
    }
    print_json(&exchange::export_openai(&messages)).map(|()| 0)
}

fn with_system(system: &str, messages: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let first = if system.is_empty() { None } else { Some(Arc::new(Message::system(system))) };
    first.into_iter().chain(messages.iter().cloned()).collect()
}

/// The conversation up to the end of a stretch, as it was sent then.
fn request_of(stretch: &Stretch, messages: &[Arc<Message>], form: &str) -> Value {
    let messages = with_system(&stretch.system, messages);
    if form == "openai" {
        let tools: Vec<Value> = stretch.tools.iter().map(exchange::openai_tool).collect();
        return json!({"messages": exchange::export_openai(&messages), "tools": tools});
    }
    let exported = exchange::export_anthropic(&messages);
    let mut request = if exported.is_object() { exported } else { json!({"messages": exported}) };
    let tool = |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "input_schema": tool.input_schema});
    request["tools"] = stretch.tools.iter().map(tool).collect();
    request
}
