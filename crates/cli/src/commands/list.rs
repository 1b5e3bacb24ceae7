//! `yoke list`: the conversations of this folder.

use crate::terminal::print_json;
use crate::{conversations, input};
use serde_json::{Value, json};
use std::time::UNIX_EPOCH;
use yoke_agent::{Result, Settings, Sources, next};
use yoke_sys::utc;
use yoke_text::clip;

#[derive(clap::Args)]
pub struct Args {
    /// List those of every folder
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    let describe = |(changed, path): (std::time::SystemTime, std::path::PathBuf)| {
        let state = input::state_of(&path).ok();
        let status = state.as_ref().map_or("damaged", |state| {
            super::status::status_word(&next(
                state,
                &Settings::load(&Sources::default(), state.context()).unwrap_or_default(),
            ))
        });
        let state = state.unwrap_or_default();
        let ms = changed.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64);
        json!({"changed": utc(ms), "status": status, "steps": state.steps().len(), "transcript": path.to_string_lossy(), "goal": state.goal()})
    };
    let entries: Vec<Value> = conversations::known(args.all)?.into_iter().map(describe).collect();
    if args.json {
        return print_json(&entries).map(|()| 0);
    }
    let row = |entry: &Value| {
        let text = |key: &str| entry[key].as_str().unwrap_or_default().to_string();
        [
            text("changed"),
            text("status"),
            entry["steps"].to_string(),
            text("transcript"),
            clip(&text("goal"), 60).into(),
        ]
    };
    crate::terminal::table(
        ["changed", "status", "steps", "transcript", "goal"],
        entries.iter().map(row),
    )
    .map(|()| 0)
}
