//! `yoke codec import` and `yoke codec export`.

use super::append::append_to_stdout;
use crate::input;
use crate::terminal::print_json;
use crate::transcript_args::Source;
use std::path::PathBuf;
use std::sync::Arc;
use yoke_agent::model::{exchange, logs};
use yoke_agent::transcript::{Error, Message, Record, Result, read_records};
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
    /// A message array, or OpenTelemetry spans
    #[arg(long, value_parser = ["openai", "anthropic", "otlp"])]
    to: String,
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

pub fn export(args: &ExportArgs) -> Result<u8> {
    let mut state = State::default();
    let mut messages = Vec::new();
    let torn = read_records(args.source.reader()?, |record| {
        state.apply(&record);
        if let Record::Message(message) = record {
            messages.push(message);
        }
    })?;
    crate::wiring::warn_of_torn(&torn);
    if let Some(context) = state.context()
        && !context.system.is_empty()
    {
        messages.insert(0, Arc::new(Message::system(&context.system)));
    }
    let document = match args.to.as_str() {
        "openai" => exchange::export_openai(&messages),
        "anthropic" => exchange::export_anthropic(&messages),
        _ => telemetry::spans(&state, state.steps(), telemetry::wants_content()),
    };
    print_json(&document).map(|()| 0)
}
