//! The `yoke` command: a thin layer over the library, with one short file for each subcommand.

mod acp;
mod asking;
mod chat;
mod commands;
mod conversations;
mod crash;
mod diff_colours;
mod first_device;
mod found_files;
mod input;
mod logging;
mod options;
mod progress;
mod rewind;
mod search_model;
mod serve;
mod signals;
mod slash;
mod styled;
mod terminal;
mod transcript_args;
mod wiring;

use clap::Parser;
use commands::Cli;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;
use yoke_agent::transcript::{ErrorKind, Stop};

fn main() -> ExitCode {
    crash::explain_crashes();
    logging::start();
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let called_as = arguments.first().and_then(|program| Path::new(program).file_name());
    if let Some((_, command)) =
        commands::link::LINKS.iter().find(|(link, _)| called_as.is_some_and(|name| name == *link))
    {
        arguments.insert(1, command.into());
    }
    let names_no_command = arguments.get(1).is_none_or(|first| {
        let first = first.to_string_lossy();
        first.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&&*first)
    });
    if names_no_command && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        arguments.insert(arguments.len().min(1), "chat".into());
    }
    let cli = Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        if error.use_stderr() {
            commands::stage::record_bad_usage(&arguments, &error);
        }
        error.exit()
    });
    let ended = cli.command.run();
    wiring::warn_of_lost_spans(yoke_agent::telemetry::flush());
    ExitCode::from(match ended {
        Ok(code) => code,
        Err(error) if error.kind() == ErrorKind::ClosedPipe => 0,
        Err(error) => terminal::report(&Stop::from(&error)),
    })
}
