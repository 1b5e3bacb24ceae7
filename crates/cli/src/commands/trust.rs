//! `yoke trust`.

use crate::terminal::say;
use std::path::PathBuf;
use yoke_agent::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The settings file or its folder [default: this project's yoke.toml]
    file: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<u8> {
    let file = yoke_agent::trust(args.file.as_deref())?;
    say(format_args!("{} is trusted until its content changes", file.display()));
    Ok(0)
}
