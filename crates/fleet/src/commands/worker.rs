//! `yoke-fleet worker`: serves the queue of the loop and its tools, that of model turns, or both.

use super::arguments::Place;
use super::request::SettingFlags;
use crate::concurrency::wait;
use crate::output::say;
use crate::temporal::Temporal;
use crate::worker::{Ceiling, Stages};
use crate::workflow::{AgentLoop, model_queue};
use std::time::Duration;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::signal::unix::{SignalKind, signal};
use yoke_agent::{Error, Result, Settings, explain_toml};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Serve {
    All,
    /// Only model turns and compaction, as on a machine with a GPU
    Models,
    /// The loop, the gate, tools, reviews and checks
    Tools,
}

#[derive(clap::Args)]
pub struct Args {
    /// Which stages to run
    #[arg(long, value_enum, default_value = "all")]
    serve: Serve,
    /// Stages with tools at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1000))]
    slots: u16,
    /// Model turns at once [default: 16, or 1 with a local model]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    model_slots: Option<u16>,
    /// Model turns a second, for all workers of the queue together
    #[arg(long, value_name = "N", value_parser = rate)]
    model_rate: Option<f64>,
    /// Let tasks choose this device, as in 'openai/*'; may be repeated
    #[arg(long = "allow-device", value_name = "DEVICE")]
    devices: Vec<String>,
    /// Let tasks set this key of the settings as they like, or all with '*'; may be repeated
    #[arg(long = "allow-key", value_name = "KEY", value_parser = key)]
    keys: Vec<String>,
    #[command(flatten)]
    settings: SettingFlags,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|rate: &f64| rate.is_normal() && *rate > 0.0)
        .ok_or("give a number above 0")
}

/// Parses `--allow-key`. A misspelt key would silently allow nothing, so it is refused here.
fn key(text: &str) -> Result<String, String> {
    if let Some((table, _)) = text.split_once('.') {
        return Err(format!("only a whole table can be allowed, as in `{table}`"));
    }
    match serde_json::from_value::<Settings>(serde_json::json!({ text: null })) {
        Err(cause) if text != "*" && cause.to_string().starts_with("unknown field") => {
            Err(explain_toml(&cause.to_string(), "docs/settings.md").to_string())
        }
        _ => Ok(text.into()),
    }
}

impl Args {
    pub fn ceiling(&self, place: &Place, more_devices: &[String]) -> Result<Ceiling> {
        let devices = [&self.devices, more_devices].concat();
        Ceiling::new(place.store()?, self.settings.sources(), &self.keys, &devices)
    }

    fn options(&self, queue: &str, stages: &Stages, is_local: bool) -> Result<Vec<WorkerOptions>> {
        let tuner = |activities: u16| {
            TunerHolder::builder()
                .activity_task_slot_supplier(FixedSizeSlotSupplier::new(activities.into()))
                .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(32))
                .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
                .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
                .build()
        };
        // Temporal delivers a cancellation only in its reply to a heartbeat, so heartbeats must not
        // be throttled for long.
        let pulse = Duration::from_secs(3);
        let tools = WorkerOptions::new(queue)
            .register_workflow::<AgentLoop>()
            .map_err(Error::failed)?
            .register_activities(stages.clone())
            .tuner(tuner(self.slots))
            .max_heartbeat_throttle_interval(pulse)
            .sticky_queue_schedule_to_start_timeout(Duration::from_secs(3));
        let models = WorkerOptions::new(model_queue(queue))
            .register_activities(stages.clone())
            .tuner(tuner(self.model_slots.unwrap_or(if is_local { 1 } else { 16 })))
            .max_heartbeat_throttle_interval(pulse)
            .maybe_max_task_queue_activities_per_second(self.model_rate);
        Ok(match self.serve {
            Serve::All => vec![tools.build(), models.build()],
            Serve::Models => vec![models.build()],
            Serve::Tools => vec![tools.build()],
        })
    }

    /// Works until a signal comes, and then finishes the stages that it has begun.
    pub fn serve(&self, ceiling: Ceiling, temporal: &Temporal) -> Result<u8> {
        let device = ceiling.own_device.clone();
        let store = ceiling.store.name().to_string();
        let stages = Stages::new(ceiling);
        let options = self.options(&temporal.queue, &stages, device.starts_with("local/"))?;
        let served = wait(async {
            let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::failed)?;
            let start = |options| {
                Worker::new(&runtime, temporal.client.clone(), options).map_err(Error::failed)
            };
            let mut workers = options.into_iter().map(start).collect::<Result<Vec<_>>>()?;
            let stops: Vec<_> = workers.iter().map(Worker::shutdown_handle).collect();
            let mut interrupt = signal(SignalKind::interrupt())?;
            let mut terminate = signal(SignalKind::terminate())?;
            let mut work =
                std::pin::pin!(futures::future::try_join_all(workers.iter_mut().map(Worker::run)));
            say(format_args!(
                "serving the queue {} at {}, with {device} and the store {store}",
                temporal.queue,
                temporal.address()
            ));
            let mut is_stopping = false;
            loop {
                tokio::select! {
                    ended = &mut work => return ended.map(|_| 0).map_err(|cause| temporal.failure(&cause)),
                    () = tokio::time::sleep(Duration::from_secs(60)) => {
                        let stages = stages.clone();
                        tokio::task::spawn_blocking(move || stages.evict(usize::MAX));
                        continue;
                    }
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
                if std::mem::replace(&mut is_stopping, true) {
                    return Ok(130);
                }
                say("finishing the stages at work; a second signal leaves them to other workers");
                stops.iter().for_each(|stop| stop());
            }
        });
        stages.evict(0);
        served
    }
}

pub fn run(args: &Args, place: &Place) -> Result<u8> {
    args.serve(args.ceiling(place, &[])?, &Temporal::connect(&place.queue(), None)?)
}
