//! `yoke gc`.

use crate::terminal::{display, say};
use std::time::Duration;
use yoke_agent::tools::checkpoint::{Retention, prune};
use yoke_agent::{Folders, Result};
use yoke_sys::paths;

#[derive(clap::Args)]
pub struct Args {
    /// Remove checkpoints that are older than this, such as 12h or 30d; a bare number is days
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = age)]
    max_age: Duration,
    /// Then remove the oldest until all workspaces' checkpoints take at most this, such as 500MB
    #[arg(long, value_name = "SIZE", default_value = "10GB")]
    max_size: bytesize::ByteSize,
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
}

fn age(text: &str) -> Result<Duration, humantime::DurationError> {
    if text.parse::<u64>().is_ok() {
        return humantime::parse_duration(&format!("{text}d"));
    }
    humantime::parse_duration(text)
}

pub fn run(args: &Args) -> Result<u8> {
    let folders = Folders::from_env();
    let mut retention = Retention::new(args.max_age, args.max_size.as_u64());
    retention.is_dry_run = args.dry_run;
    let pruned = prune(&folders.state.join("checkpoints"), &retention);
    if !args.dry_run {
        for name in ["tmp", "sandbox", "output"] {
            paths::prune(&folders.cache.join(name));
        }
        yoke_eval::Scratch::remove_abandoned();
    }
    for store in &pruned.in_use {
        say(format!("{} is in use, and was left as it is", store.display()));
    }
    let [removed, kept] = [pruned.removed_bytes, pruned.kept_bytes].map(bytesize::ByteSize);
    let verb = if args.dry_run { "would remove" } else { "removed" };
    display(format!("{verb} {removed} of checkpoints, and {kept} stay\n")).map(|()| 0)
}
