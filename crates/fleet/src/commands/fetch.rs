//! `yoke-fleet fetch`: a run as an ordinary transcript. It needs only the store.

use super::arguments::{Place, parse_run_id};
use crate::output::print;
use crate::snapshots::Mirror;
use std::path::PathBuf;
use yoke_agent::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The run
    #[arg(value_parser = parse_run_id)]
    run: String,
    /// Put the run's workspace in this folder, which must be new or empty
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
}

pub fn run(args: &Args, place: &Place) -> Result<u8> {
    let store = place.store()?;
    let whole = store.transcript(&args.run)?;
    if let Some(folder) = &args.files {
        let listed = std::fs::create_dir_all(folder).and_then(|()| folder.read_dir());
        if listed.map_err(|cause| Error::file("write to", folder, cause))?.next().is_some() {
            return Err(Error::usage(format!("{} is not empty", folder.display()))
                .hint("name a new folder"));
        }
        let restore = |id: &String| Mirror::briefly(&store, folder, |files| files.restore(id));
        whole.header.files.iter().try_for_each(restore)?;
    }
    print(&whole.lines).map(|()| 0)
}
