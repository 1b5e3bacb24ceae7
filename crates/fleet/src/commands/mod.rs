//! The subcommands.

mod answer;
mod arguments;
mod batch;
mod dev;
mod eval;
mod fetch;
mod request;
mod status;
mod submit;
mod worker;

pub use arguments::Place;

use crate::output::say;
use arguments::parse_run_id;
use yoke_agent::{Error, Result};
use yoke_text::word;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start Temporal's development server and a worker, on this machine
    Dev(dev::Args),
    /// Run stages for whoever submits tasks
    Worker(worker::Args),
    /// Start a task, or a JSON Lines file of them
    Submit(submit::Args),
    /// Say where one run stands, or all
    Status(status::Args),
    /// Allow a call that waits
    Approve(answer::Args),
    /// Refuse a call that waits
    Deny(answer::Args),
    /// Stop runs for good
    Cancel {
        /// The runs
        #[arg(required = true, value_parser = parse_run_id)]
        runs: Vec<String>,
    },
    /// Print a run's transcript, and get its files
    Fetch(fetch::Args),
    /// Run a suite on the workers, for `yoke score` and `yoke report`
    Eval(eval::Args),
}

impl Command {
    pub fn run(&self, place: &Place) -> Result<u8> {
        match self {
            Self::Dev(args) => dev::run(args, place),
            Self::Worker(args) => worker::run(args, place),
            Self::Submit(args) => submit::run(args, place),
            Self::Status(args) => status::run(args, place),
            Self::Approve(args) => answer::run(args, place, true),
            Self::Deny(args) => answer::run(args, place, false),
            Self::Cancel { runs } => cancel(runs, place),
            Self::Fetch(args) => fetch::run(args, place),
            Self::Eval(args) => eval::run(args, place),
        }
    }
}

fn cancel(runs: &[String], place: &Place) -> Result<u8> {
    let (store, temporal) = place.open()?;
    runs.iter().try_for_each(|run| store.task(run).map(drop))?;
    runs.iter().try_for_each(|run| {
        match store.header(run)?.state {
            state if state.is_over() => say(format_args!("{run} is already {}", word(&state))),
            _ if !temporal.is_running(run)? => {
                store.cancel(run).map(|()| say(format_args!("cancelled {run}")))?
            }
            _ => temporal.cancel(run).map(|()| say(format_args!("cancelling {run}")))?,
        }
        Ok::<(), Error>(())
    })?;
    Ok(0)
}
