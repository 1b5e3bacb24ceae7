//! `yoke-fleet submit`: one task, or a batch.

use super::arguments::Place;
use super::batch::{self, Line, Order};
use super::request::{SettingFlags, Takeover};
use super::status;
use crate::concurrency::side_by_side;
use crate::format::RunStatus;
use crate::output::{print, say};
use crate::snapshots::Mirror;
use crate::store::{RunStore, WIDTH};
use crate::temporal::{Temporal, Tries};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_agent::{Result, new_conversation_id};
use yoke_text::{digest, json_line};

#[derive(clap::Args)]
pub struct Args {
    /// The task; `-` reads it from stdin
    #[arg(required_unless_present = "batch", conflicts_with = "batch")]
    task: Vec<String>,
    /// Tasks, one a line: {"task", "id", "files", "device", "settings"}. The same batch again starts nothing twice
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    /// The run's id. The same task under the same id runs once
    #[arg(long, conflicts_with = "batch")]
    id: Option<String>,
    /// Start from a copy of this folder, without .git, secrets and ignored files
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
    /// Wait for the end, and exit as `yoke run` would. One task prints its answer in place of its id
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    takeover: Takeover,
    #[command(flatten)]
    settings: SettingFlags,
}

impl Args {
    fn orders(&self) -> Result<Vec<Order>> {
        let sources = self.settings.sources();
        let files = self.files.as_deref();
        if let Some(path) = &self.batch {
            return batch::read(path, &sources, files);
        }
        let task = match self.task.join(" ") {
            words if words == "-" => batch::read_text(Path::new("-"))?,
            words => words,
        };
        let id = Some(self.id.clone().map_or_else(new_conversation_id, Ok)?);
        Ok(vec![Line { task, id, ..Line::default() }.order(&sources, files, Path::new(""))?])
    }
}

/// Sends the files, and returns each task's id. A task without one is named by its content, and by
/// how many like it came before.
fn identify(orders: &mut [Order], store: &RunStore) -> Result<Vec<String>> {
    let mut sent = HashMap::new();
    let mut seen = HashMap::new();
    let mut ids = Vec::new();
    for Order { id, files, request } in orders {
        if let Some(folder) = files.clone().filter(|folder| !sent.contains_key(folder)) {
            let snapshot = Mirror::briefly(store, &folder, Mirror::save_sources);
            sent.insert(folder.clone(), snapshot.map_err(|error| error.about(folder.display()))?);
        }
        request.task.files = files.as_ref().and_then(|folder| sent.get(folder).cloned());
        ids.push(id.clone().unwrap_or_else(|| {
            let content = digest(json_line(&request.task));
            let count = seen.entry(content.clone()).and_modify(|count| *count += 1).or_insert(0);
            digest(format!("{content} {count}"))[..20].into()
        }));
    }
    Ok(ids)
}

pub fn run(args: &Args, place: &Place) -> Result<u8> {
    let mut orders = args.orders()?;
    let fleet = place.open()?;
    let (store, temporal) = &fleet;
    let ids = identify(&mut orders, store)?;
    let each = || ids.iter().zip(&orders);
    side_by_side(each(), WIDTH, |(run, order)| store.check_free(run, &order.request.task))?;
    let new = side_by_side(each(), WIDTH, |(run, order)| {
        order.request.submit(run, &fleet, &args.takeover)
    })?;
    let count = new.iter().filter(|is_new| **is_new).count();
    if args.batch.is_none() && args.wait {
        say(format_args!("the run is {}", ids[0]));
        follow(&ids[0], store, temporal)?;
        return status::conclude(&ids[0], store);
    }
    ids.iter().try_for_each(|run| print(&format!("{run}\n")))?;
    if args.batch.is_some() || count == 0 {
        say(format_args!("{count} new, {} submitted before", ids.len() - count));
    }
    if !args.wait {
        return Ok(0);
    }
    let ends = ids.iter().map(|run| follow(run, store, temporal)).collect::<Result<Vec<_>>>()?;
    let answered = ends.iter().filter(|end| **end == RunStatus::Done).count();
    say(format_args!("{answered} of {} ended with an answer", ids.len()));
    Ok(u8::from(answered < ids.len()))
}

/// Waits for a run's end, and says whenever it needs a person.
pub fn follow(run: &str, store: &RunStore, temporal: &Temporal) -> Result<RunStatus> {
    let mut told = None;
    let mut patience = Duration::from_secs(1);
    let mut has_ended = false;
    let mut last_failure = None;
    loop {
        let header = store.header(run)?;
        let is_slow = patience.as_secs() >= 4 && !header.state.is_over();
        let tries = if is_slow { temporal.tries(run) } else { Tries::default() };
        if tries.failure != last_failure
            && let Some(why) = &tries.failure
        {
            say(format_args!("{run} is tried again after: {why}"));
        }
        last_failure = tries.failure;
        if header.state.is_over() || has_ended {
            return Ok(header.state);
        } else if header.state == RunStatus::Waiting
            && told.replace(header.steps) != Some(header.steps)
        {
            say(format_args!("{run} waits for a person; `yoke-fleet status {run}` says why"));
        } else if header.state == RunStatus::Queued && patience.as_secs() == 16 && !tries.has_begun
        {
            say(format_args!(
                "no worker has taken {run} yet; are the queues {0} and {0}-models both served?",
                temporal.queue
            ));
        }
        has_ended = temporal.ends_within(run, patience)?;
        patience = (patience * 2).min(Duration::from_secs(90));
    }
}
