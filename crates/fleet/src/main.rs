//! `yoke-fleet`: yoke's stages as Temporal activities, with a workflow that owns the loop.

mod commands;
mod concurrency;
mod cursor;
mod format;
mod output;
mod snapshots;
mod store;
mod temporal;
mod worker;
mod workflow;

use clap::Parser;
use std::process::ExitCode;
use yoke_agent::transcript::{ErrorKind, Stop};

/// Durable yoke agents and evaluations on Temporal.
///
/// Try it with `yoke-fleet dev` in one terminal and `yoke-fleet submit --wait "your task"` in
/// another. Temporal's own settings choose the server: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
/// TEMPORAL_API_KEY, TEMPORAL_TLS_* and temporal.toml.
#[derive(Parser)]
#[command(name = "yoke-fleet", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    place: commands::Place,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    #[expect(deprecated, reason = "the other provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let ended = cli.command.run(&cli.place);
    if let Err(error) = yoke_agent::telemetry::flush() {
        output::say(format_args!("warning: no spans were sent: {}", error.message()));
    }
    ExitCode::from(match ended {
        Ok(code) => code,
        Err(error) if error.kind() == ErrorKind::ClosedPipe => 0,
        Err(error) => {
            output::say(&error);
            Stop::from(&error).reason.exit_code()
        }
    })
}
