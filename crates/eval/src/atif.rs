//! A transcript in Harbor's Agent Trajectory Interchange Format.

use serde_json::{Value, json};
use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use yoke_agent::transcript::{Context, Cut, Event, Meta, Part, Record, Role, Step, read_records};
use yoke_agent::{Error, Result, State};
use yoke_sys::utc;

const VERSION: &str = "ATIF-v1.8";
/// A transcript is only a file, and its links could go round in a circle.
const MAX_DEPTH: usize = 8;

/// The trajectory of a transcript, with those of its subagents if their files are there.
pub fn atif(transcript: impl BufRead) -> Result<Value> {
    trajectory(transcript, 0)
}

/// What becomes a step of the trajectory.
enum Entry {
    /// It is whole when it is read.
    Written(Value),
    /// The step with this number, whose results come later in the file.
    Reply(usize),
}

#[derive(Default)]
struct Totals {
    prompt_tokens: u64,
    completion_tokens: u64,
    cached_tokens: u64,
    /// Without a price the cost is not known, which is not the same as nothing.
    has_prices: bool,
}

impl Totals {
    fn add(&mut self, meta: Option<&Meta>) {
        let Some(meta) = meta else { return };
        self.has_prices |= meta.cost.is_some();
        let usage = meta.usage.clone().unwrap_or_default();
        self.prompt_tokens = self.prompt_tokens.saturating_add(usage.input_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(usage.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(usage.cached_tokens);
    }

    fn add_subagent(&mut self, metrics: &Value) {
        let count = |key: &str| metrics[key].as_u64().unwrap_or(0);
        self.prompt_tokens = self.prompt_tokens.saturating_add(count("total_prompt_tokens"));
        self.completion_tokens =
            self.completion_tokens.saturating_add(count("total_completion_tokens"));
        self.cached_tokens = self.cached_tokens.saturating_add(count("total_cached_tokens"));
    }
}

fn trajectory(input: impl BufRead, depth: usize) -> Result<Value> {
    let mut state = State::default();
    let mut entries = Vec::new();
    let mut totals = Totals::default();
    read_records(input, |record| {
        let before = state.context().map(|context| context.system.clone());
        state.apply(&record);
        match &record {
            Record::Message(message) if message.role == Role::Assistant => {
                totals.add(message.meta.as_deref());
                entries.push(Entry::Reply(state.steps().len()));
            }
            Record::Message(message) if !text_of(&message.content).is_empty() => {
                let is_users = message.is_prompt() || message.is_steering();
                let source = if is_users { "user" } else { "system" };
                entries.push(Entry::Written(
                    json!({"source": source, "message": text_of(&message.content)}),
                ));
            }
            Record::Event(event) => match &**event {
                Event::Context(context)
                    if !context.system.is_empty() && before.as_ref() != Some(&context.system) =>
                {
                    // The first context is recorded after the prompt, and the model reads it before.
                    let place = if before.is_none() && state.steps().is_empty() {
                        0
                    } else {
                        entries.len()
                    };
                    entries.insert(
                        place,
                        Entry::Written(json!({"source": "system", "message": context.system})),
                    );
                }
                Event::Cut(cut) => {
                    totals.add(cut.meta.as_ref());
                    entries.push(Entry::Written(cut_step(cut)));
                }
                Event::Verdict(verdict) => totals.add(verdict.meta.as_ref()),
                _ => {}
            },
            _ => {}
        }
    })?;
    if entries.is_empty() {
        return Err(Error::usage("the transcript is empty").hint("start one with `yoke run`"));
    }
    let mut subagents = Vec::new();
    let mut steps = Vec::new();
    for (number, entry) in (1..).zip(entries) {
        let mut step = match entry {
            Entry::Written(step) => step,
            Entry::Reply(reply) => agent_step(&state.steps()[reply - 1], depth, &mut subagents),
        };
        step["step_id"] = Value::from(number);
        steps.push(step);
    }
    subagents.iter().for_each(|subagent| totals.add_subagent(&subagent["final_metrics"]));
    let id = state.context().map(|context| &context.conversation).filter(|id| !id.is_empty());
    let mut document = json!({
        "schema_version": VERSION,
        "session_id": id,
        "trajectory_id": id,
        "agent": agent_of(&state),
        "final_metrics": without_nulls(json!({
            "total_prompt_tokens": totals.prompt_tokens,
            "total_completion_tokens": totals.completion_tokens,
            "total_cached_tokens": totals.cached_tokens,
            "total_cost_usd": (totals.has_prices || state.used().cost > 0.0).then_some(state.used().cost),
            "total_steps": steps.len(),
        })),
        "steps": steps,
        "notes": state.stop().map(|stop| format!("The run stopped: {}", stop.message)),
    });
    if !subagents.is_empty() {
        document["subagent_trajectories"] = subagents.into();
    }
    Ok(without_nulls(document))
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// The format refers to a picture by its file, which a transcript does not have.
fn text_of(parts: &[Part]) -> String {
    let text = |part: &Part| match &part.image {
        Some(image) => Some(format!("[a picture, {}]", image.mime_type)),
        None => part.as_text().map(String::from),
    };
    parts.iter().filter_map(text).collect::<Vec<_>>().join("\n")
}

fn agent_of(state: &State) -> Value {
    let definitions = |context: &Context| -> Vec<Value> {
        context.tools.iter().map(yoke_agent::model::exchange::openai_tool).collect()
    };
    let first_device =
        || state.steps().iter().find_map(|step| step.message.meta.as_ref()?.device.clone());
    without_nulls(json!({
        "name": "yoke",
        "version": env!("CARGO_PKG_VERSION"),
        "model_name": first_device().or_else(|| state.context()?.device.clone()),
        "tool_definitions": state.context().map(definitions),
    }))
}

fn cut_step(cut: &Cut) -> Value {
    // The format's `boundary` would say that all before is replaced, but recent steps stay.
    let (kind, message) = match cut.results_over {
        Some(_) => ("pruning", "Long results of earlier steps were shortened."),
        None => ("compaction", "Earlier messages left the model's view."),
    };
    json!({
        "source": "system",
        "message": message,
        "observation": {"results": [{"content": cut.text}]},
        "extra": {
            "context_management": {"type": kind},
            "messages": [cut.from, cut.to],
        },
    })
}

fn agent_step(step: &Step, depth: usize, subagents: &mut Vec<Value>) -> Value {
    let meta = step.message.meta.as_deref().cloned().unwrap_or_default();
    let mut ids = HashSet::new();
    let mut calls = Vec::new();
    let mut results = Vec::new();
    for (index, (call, progress)) in step.each_call().enumerate() {
        // Providers reuse ids, and a result must name exactly one call.
        let is_usable = !call.id.is_empty() && ids.insert(&call.id);
        let id = if is_usable { call.id.clone() } else { format!("{}.{index}", step.number) };
        calls.push(
            json!({"tool_call_id": id, "function_name": call.name, "arguments": call.arguments()}),
        );
        let content = progress.outcome.as_ref().map(|outcome| text_of(&outcome.content));
        let mut result = json!({"source_call_id": id, "content": content});
        let link = step.delegations.iter().find(|update| update.index == index);
        if let Some(subagent) =
            link.and_then(|link| subagent_at(link.transcript.as_deref()?, depth))
        {
            result["subagent_trajectory_ref"] =
                json!([{"trajectory_id": subagent["trajectory_id"]}]);
            subagents.push(subagent);
        }
        if content.is_some() || link.is_some() {
            results.push(without_nulls(result));
        }
    }
    let metrics = meta.usage.as_ref().map(|usage| {
        without_nulls(json!({
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "cached_tokens": usage.cached_tokens,
            "cost_usd": meta.cost,
        }))
    });
    let mut written = without_nulls(json!({
        "source": "agent",
        "timestamp": meta.time.map(utc),
        "model_name": meta.device,
        "message": step.message.text(),
        "reasoning_content": Some(step.message.thought()).filter(|thought| !thought.is_empty()),
        "metrics": metrics,
        "llm_call_count": 1,
    }));
    if !calls.is_empty() {
        written["tool_calls"] = calls.into();
        written["observation"] = json!({"results": results});
    }
    if !step.inner.is_empty() {
        let inner = step.every_call().skip(step.calls.len());
        let inner = inner
            .map(|(call, _)| json!({"function_name": call.name, "arguments": call.arguments()}));
        written["extra"] = json!({"script_calls": Vec::from_iter(inner)});
    }
    written
}

/// Nothing, if the file is gone or is not a subagent's.
fn subagent_at(file: &Path, depth: usize) -> Option<Value> {
    let name = file.file_stem()?.to_str().filter(|name| name.starts_with("subagent-"))?;
    if depth >= MAX_DEPTH || !file.is_file() {
        return None;
    }
    let mut subagent =
        trajectory(BufReader::new(std::fs::File::open(file).ok()?), depth + 1).ok()?;
    subagent["trajectory_id"] = name.into();
    Some(subagent)
}
