//! `yoke-fleet status`: where runs stand. It is read from the store, which outlasts the workflows.

use super::arguments::{Place, parse_run_id};
use crate::concurrency::side_by_side;
use crate::format::{Header, RunStatus};
use crate::output::{print, say};
use crate::store::{RunStore, WIDTH};
use crate::temporal::Temporal;
use serde_json::json;
use yoke_agent::transcript::{Call, Decision};
use yoke_agent::{Error, Result};
use yoke_text::{clip, json_line, printable, word};

#[derive(clap::Args)]
pub struct Args {
    /// One run, in full [default: a line for each]
    #[arg(value_parser = parse_run_id)]
    run: Option<String>,
    /// Print a JSON object for each run
    #[arg(long)]
    json: bool,
}

/// The state in a word. A run with work left and no workflow is `lost`.
fn status_text(
    run: &str,
    header: &Header,
    store: &RunStore,
    temporal: &Temporal,
) -> Result<String> {
    if header.state.is_over() || temporal.is_running(run)? {
        return Ok(word(&header.state));
    }
    // The run may have ended since `header` was read, so read it again before calling it lost.
    let state = store.header(run)?.state;
    Ok(if state.is_over() { word(&state) } else { "lost".into() })
}

pub fn call_line(call: &Call, asked: &Decision) -> String {
    let arguments = call.arguments_json.replace('\n', " ");
    format!("{}.{}  {} {arguments}", asked.step, asked.index, call.name)
}

fn warn_of_refusals(header: &Header) {
    if !header.refused.is_empty() {
        say(format_args!(
            "warning: the worker's settings are a ceiling, so it ignored: {}",
            header.refused.join(", ")
        ));
    }
}

/// Prints a finished run's answer, and returns the exit code of `yoke run`.
pub fn conclude(run: &str, store: &RunStore) -> Result<u8> {
    let (header, state) = store.state(run)?;
    warn_of_refusals(&header);
    if header.state == RunStatus::Done
        && let Some(answer) = state.answer()
    {
        print(&format!("{}\n", answer.trim_end_matches('\n')))?;
        return Ok(0);
    }
    let Some(stop) = state.stop() else {
        return Err(Error::failed(format!("{run} ended before any worker had run it")));
    };
    say(stop.hint.iter().fold(Error::failed(&stop.message), Error::hint));
    Ok(stop.reason.exit_code())
}

fn describe(run: &str, store: &RunStore, temporal: &Temporal, as_json: bool) -> Result<String> {
    let (header, state) = store.state(run)?;
    let status = status_text(run, &header, store, temporal)?;
    let is_over = header.state.is_over();
    let failure = if is_over { None } else { temporal.tries(run).failure };
    let answer = if header.state == RunStatus::Done { state.answer() } else { None };
    let waiting: Vec<(&Call, &Decision)> =
        if is_over { Vec::new() } else { state.waiting().collect() };
    if as_json {
        let pending = waiting.iter().map(|(call, asked)| {
            json!({"call": format!("{}.{}", asked.step, asked.index), "tool": call.name,
                   "arguments": call.arguments(), "cost": asked.cost, "reason": asked.reason})
        });
        return Ok(json_line(&json!({
            "id": run, "state": status, "steps": header.steps, "used": state.used(), "answer": answer,
            "stop": state.stop(), "pending": Vec::from_iter(pending), "refused": header.refused,
            "failure": failure,
        })));
    }
    warn_of_refusals(&header);
    let mut lines =
        vec![format!("{run}: {status}, {} steps, {} tokens", header.steps, state.used().tokens)];
    lines.extend(answer.map(|answer| clip(&answer, 2000).into()));
    lines.extend(state.stop().map(|stop| stop.message.clone()));
    lines.extend(failure.map(|why| format!("the last try failed: {why}")));
    for (call, asked) in &waiting {
        lines.push(format!("  {}\n    {}", call_line(call, asked), asked.reason));
    }
    if !waiting.is_empty() {
        lines.push(format!("answer with: yoke-fleet approve {run}, or deny"));
    }
    if status == "lost" {
        lines.push(format!("no workflow runs it: check --queue, or submit it with --id {run}"));
    }
    Ok(printable(&(lines.join("\n") + "\n")).into())
}

pub fn run(args: &Args, place: &Place) -> Result<u8> {
    let (store, temporal) = place.open()?;
    if let Some(run) = &args.run {
        return print(&describe(run, &store, &temporal, args.json)?).map(|()| 0);
    }
    let line = |run: &String| {
        let header = store.header(run)?;
        let state = status_text(run, &header, &store, &temporal)?;
        let steps = header.steps;
        Ok(match args.json {
            true => json_line(&json!({"id": run, "state": state, "steps": steps})),
            false => format!("{run:<20}  {state:<9}  {steps} steps\n"),
        })
    };
    let runs = store.runs()?;
    if runs.is_empty() {
        say(format_args!("the store {} has no runs", store.name()));
    }
    runs.chunks(1000).try_for_each(|runs| print(&side_by_side(runs, WIDTH, line)?.concat()))?;
    Ok(0)
}
