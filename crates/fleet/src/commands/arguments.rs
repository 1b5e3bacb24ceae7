//! The arguments that several subcommands take.

use crate::store::RunStore;
use crate::temporal::Temporal;
use yoke_agent::Result;
use yoke_sys::env;

/// Where the runs are.
#[derive(clap::Args)]
#[command(next_help_heading = "Where")]
pub struct Place {
    /// A shared folder or s3://BUCKET/PREFIX [default: YOKE_FLEET_STORE, or in yoke's state folder]
    #[arg(long, global = true, value_name = "PLACE")]
    store: Option<String>,
    /// The task queue; model turns use NAME-models [default: YOKE_FLEET_QUEUE, or yoke]
    #[arg(long, global = true, value_name = "NAME")]
    queue: Option<String>,
}

impl Place {
    pub fn store(&self) -> Result<RunStore> {
        RunStore::open(self.store.clone().or(env("YOKE_FLEET_STORE")).as_deref())
    }

    pub fn queue(&self) -> String {
        self.queue.clone().or(env("YOKE_FLEET_QUEUE")).unwrap_or("yoke".into())
    }

    pub fn open(&self) -> Result<(RunStore, Temporal)> {
        Ok((self.store()?, Temporal::connect(&self.queue(), None)?))
    }
}

/// Parses a run's id for clap, which shows the error as plain text.
pub fn parse_run_id(text: &str) -> Result<String, String> {
    crate::format::run_id(text).map_err(|error| error.next_step().unwrap_or_default().into())
}
