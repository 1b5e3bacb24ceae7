//! `yoke show --calls`: lists every call, including those that were cut from the model's view.

use crate::terminal::{print_json, table};
use serde_json::{Value, json};
use yoke_agent::State;
use yoke_agent::transcript::{Call, CallState, Result, Ruling, Step};
use yoke_sys::utc;
use yoke_text::clip;

const COLUMNS: [&str; 10] = [
    "call",
    "time",
    "tool",
    "decision",
    "by",
    "rule",
    "cost",
    "latency_ms",
    "outcome",
    "arguments",
];

fn entry(step: &Step, index: usize, call: &Call, progress: &CallState) -> Value {
    let script = step.parent_of(index).map(|parent| format!("{}.{parent}", step.number));
    let step = step.number;
    let decision = progress.decision.as_deref();
    let has_run = progress.intent.is_some() || decision.is_none();
    let outcome = match &progress.outcome {
        Some(outcome) if has_run => {
            if outcome.is_error {
                "error"
            } else {
                "ok"
            }
        }
        None if progress.intent.is_some() => "unknown",
        None if progress.ruling() == Some(Ruling::Ask) => "waiting",
        _ => "not run",
    };
    let arguments = decision
        .and_then(|decision| super::status::inner_arguments(call, &decision.tool))
        .or_else(|| serde_json::from_str(&call.arguments_json).ok())
        .unwrap_or_else(|| Value::from(&*call.arguments_json));
    let latency_ms = match &progress.outcome {
        Some(outcome) if progress.intent.is_some() => Some(outcome.latency_ms),
        _ => None,
    };
    json!({
        "call": format!("{step}.{index}"),
        "step": step,
        "index": index,
        "time": progress.intent.as_ref().map(|intent| utc(intent.time)),
        "script": script,
        "tool": decision.map_or(&call.name, |decision| &decision.tool),
        "arguments": arguments,
        "decision": progress.ruling(),
        "by": decision.map(|decision| &decision.by),
        "rule": decision.map(|decision| &decision.rule),
        "reason": decision.map(|decision| &decision.reason),
        "effect": decision.and_then(|decision| decision.effect),
        "cost": decision.and_then(|decision| decision.cost),
        "latency_ms": latency_ms,
        "hosts": progress.outcome.as_ref().map(|outcome| &outcome.hosts),
        "outcome": outcome,
        "result": progress.outcome.as_ref().map(|outcome| outcome.text()),
    })
}

pub fn print(state: &State, as_json: bool) -> Result<()> {
    let steps = state.steps().iter();
    let entries: Vec<Value> = steps
        .flat_map(|step| {
            step.every_call()
                .enumerate()
                .map(|(index, (call, progress))| entry(step, index, call, progress))
        })
        .collect();
    if as_json {
        return print_json(&entries);
    }
    let cell = |value: &Value| match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let rows = entries
        .iter()
        .map(|entry| COLUMNS.map(|column| clip(&cell(&entry[column]), 200).into_owned()));
    table(COLUMNS, rows)
}
