//! `yoke codec`: making, folding and reading records.

use super::append::append_to_stdout;
use crate::options::Layers;
use crate::slash::read_command;
use crate::terminal::{self, print_line};
use crate::{input, signals, wiring};
use serde_json::Value;
use std::path::PathBuf;
use yoke_agent::transcript::{Error, Fold, Message, PlanStage, Record, Result, Role, Stop};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a message as a record
    Message(MessageArgs),
    /// Fold the stream events of `llm` into one record: `llm … | yoke codec fold >> t.jsonl`
    Fold,
    /// Print the text of messages or stream events
    Text,
    /// Turn a message array, or a log of Claude Code, codex or pi, into a transcript
    Import(super::convert::ImportArgs),
    /// Turn a transcript into an OpenAI or Anthropic message array, spans, or a trajectory
    Export(super::convert::ExportArgs),
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct MessageArgs {
    /// Instructions for the model
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// The user's text; `-` reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    user: Option<String>,
    /// The user's message, from a command such as "/wrap-up by noon"
    #[arg(long, value_name = "LINE", conflicts_with = "user")]
    command: Option<String>,
    /// Begin plan mode first
    #[arg(long)]
    plan: bool,
    /// Add a picture to the user's message; may be repeated
    #[arg(long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
    /// A model's text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    assistant: Option<String>,
}

impl Command {
    pub fn run(self) -> Result<u8> {
        match self {
            Self::Message(args) => message(args),
            Self::Fold => fold(),
            Self::Text => text(),
            Self::Import(args) => super::convert::import(&args),
            Self::Export(args) => super::convert::export(&args),
        }
    }
}

fn message(args: MessageArgs) -> Result<u8> {
    let text = match args.user {
        Some(dash) if dash == "-" => {
            Some(input::as_text(&input::read_stdin()?).trim_end().to_string())
        }
        text => text,
    };
    let mut user = text.map_or_else(|| Message::new(Role::User, Vec::new()), Message::user);
    let mut plans = args.plan;
    if let Some(line) = &args.command {
        let agent = wiring::unattended_agent(Layers::default().load(None)?)?;
        let task = read_command(&format!("/{}", line.trim_start_matches('/')), &agent)?;
        user = task.message;
        plans |= task.plans;
    }
    user.content.extend(input::images(&args.images)?);
    let user = if user.content.is_empty() { None } else { Some(user) };
    let mut records = Vec::from_iter(args.system.map(Message::system).map(Record::from));
    if plans {
        records.extend(PlanStage::Planning.records());
    }
    records
        .extend(user.into_iter().chain(args.assistant.map(Message::assistant)).map(Record::from));
    append_to_stdout(records)
}

/// Reads stdin to its end. Stream events are folded, and records pass through. If the input is
/// invalid or cut short, the stop for that is returned separately, as it has not been reported yet.
fn read_folded() -> Result<(Vec<Record>, Option<Stop>)> {
    let text = input::as_text(&input::read_bounded(input::piped_stdin()?)?);
    let mut fold = Fold::default();
    let mut records = Vec::new();
    let mut is_stream = false;
    for value in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let parsed = value.and_then(|value| {
            if value.get("stream").is_none() {
                return Record::parse(value.to_string().as_bytes()).map(Some);
            }
            is_stream = true;
            serde_json::from_value(value).map(|event| fold.push(event))
        });
        match parsed {
            Ok(record) => records.extend(record),
            Err(cause) if cause.is_eof() => is_stream = true,
            Err(cause) => {
                let error =
                    Error::usage(format!("stdin holds neither stream events nor records: {cause}"));
                return Ok((
                    records,
                    Some(Stop::from(&error.hint("pass --output-format typed to `yoke llm`"))),
                ));
            }
        }
    }
    let has_turn = matches!(records.last(), Some(Record::Message(_)))
        || records.iter().any(|record| stop_in(record).is_some());
    let stop = if is_stream || !has_turn { fold.finish() } else { None };
    Ok((records, stop))
}

fn stop_in(record: &Record) -> Option<&Stop> {
    match record {
        Record::Event(event) => match &**event {
            yoke_agent::transcript::Event::Stop(stop) => Some(stop),
            _ => None,
        },
        _ => None,
    }
}

fn fold() -> Result<u8> {
    // Ctrl-C reaches the whole pipeline. This filter must survive it to record the stop from `llm`.
    signals::catch_signals()?;
    let (records, broken) = read_folded()?;
    let code = match &broken {
        Some(stop) => terminal::report(stop),
        None => records.last().and_then(stop_in).map_or(0, |stop| stop.reason.exit_code()),
    };
    append_to_stdout(records.into_iter().chain(broken.map(Record::from))).map(|_| code)
}

fn text() -> Result<u8> {
    let (records, broken) = read_folded()?;
    for record in &records {
        if let Record::Message(message) = record {
            let text = message.text();
            if !text.is_empty() {
                print_line(text)?;
            }
        }
    }
    Ok(broken.as_ref().or(records.last().and_then(stop_in)).map_or(0, terminal::report))
}
