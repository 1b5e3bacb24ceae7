//! `yoke fork`: a new conversation that starts as a copy of another.

use crate::terminal::print_line;
use crate::transcript_args::ConversationArg;
use crate::{conversations, input};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use yoke_agent::transcript::{Error, Record, Result, Role, read_records};
use yoke_agent::{State, Transcript};

#[derive(clap::Args)]
pub struct Args {
    /// Keep this many steps, each with its results [default: all]
    #[arg(long, value_name = "N")]
    at: Option<usize>,
    /// The new transcript [default: a file in the state folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    conversation: ConversationArg,
}

pub fn run(args: &Args) -> Result<u8> {
    let until = args.at.map_or(Until::End, Until::Step);
    let path = fork(&args.conversation.path()?, until, args.output.clone())?;
    print_line(path.to_string_lossy()).map(|()| 0)
}

/// How much a copy has.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    End,
    /// This many steps, each with its results.
    Step(usize),
    /// All before the message with this number.
    Message(usize),
}

pub fn fork(original: &Path, until: Until, output: Option<PathBuf>) -> Result<PathBuf> {
    let mut state = State::default();
    let mut kept = Vec::new();
    let mut is_past = false;
    let mut whole = State::default();
    let torn = read_records(BufReader::new(input::open(original)?), |record| {
        if let Record::Message(message) = &record {
            let starts_more = message.role == Role::Assistant
                || (message.is_prompt() && !state.steps().is_empty());
            is_past |= starts_more && until == Until::Step(state.steps().len());
            is_past |= until == Until::Message(state.message_count() + 1);
        }
        whole.apply(&record);
        if !is_past {
            state.apply(&record);
            kept.push(record);
        }
    })?;
    crate::wiring::warn_of_torn(&torn);
    if let Until::Step(at) = until
        && at > state.steps().len()
    {
        return Err(Error::usage(format!(
            "there is no step {at}: the conversation has {}",
            state.steps().len()
        ))
        .hint("`yoke show` numbers them"));
    }
    let path = output.map_or_else(conversations::new_path, Ok)?;
    if path.exists() {
        return Err(
            Error::usage(format!("{} exists already", path.display())).hint("name a new file")
        );
    }
    let mut fork = Transcript::open(&path)?;
    for record in kept {
        fork.append(record)?;
    }
    // A rewind takes back what was said, and not the guards that the conversation has by now.
    let latest = if matches!(until, Until::Message(_)) { &whole } else { &state };
    let mut context = latest.context().cloned();
    // With an id of its own, the fork shares neither approvals nor idempotency keys.
    if let Some(context) = &mut context {
        context.conversation = yoke_agent::new_conversation_id()?;
        fork.append(context.clone())?;
    }
    fork.sync()?;
    let workspace =
        context.and_then(|context| context.workspace).map_or_else(std::env::current_dir, Ok)?;
    conversations::register(fork.path().unwrap_or(&path), &workspace);
    Ok(path)
}
