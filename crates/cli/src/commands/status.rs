//! `yoke status`: where a conversation stands.

use crate::options::Options;
use crate::terminal::{self, display, print_json, print_line, say};
use crate::transcript_args::Source;
use crate::{progress, wiring};
use serde_json::{Value, json};
use yoke_agent::transcript::{Call, Decision, Error, Result, StopReason};
use yoke_agent::{AnswerSchema, HookEvent, Next, Settings, State, Transcript, next, telemetry};
use yoke_text::clip;

#[derive(clap::Args)]
pub struct Args {
    /// Print nothing, and exit with 0 only if some stage has work to do
    #[arg(long, group = "form")]
    running: bool,
    /// Print the answer, and exit as `yoke run` would
    #[arg(long, group = "form")]
    answer: bool,
    /// Print the state as JSON
    #[arg(long, group = "form")]
    json: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result<u8> {
    // Freeing a large state piece by piece would take a fifth of the time.
    let state = std::mem::ManuallyDrop::new(args.source.state()?);
    let settings = args.options.load(state.context())?;
    let next = next(&state, &settings);
    if state.is_empty()
        && let Next::Stopped(stop) = &next
    {
        return Ok(terminal::report(stop));
    }
    if args.running {
        return if next.is_running() { check_space().map(|()| 0) } else { Ok(1) };
    }
    wiring::warn_of_damage(&state);
    if args.answer {
        // The stages may have been other programs, or have run where no collector was set.
        if !telemetry::has_sent_turn(&state) {
            wiring::warn_of_lost_spans(telemetry::export(&state, state.turn()));
        }
        end_session(&state, &settings, &args.source)?;
        return report_outcome(&next, &state, &settings, true);
    }
    let summary = summary(&next, &state, &settings);
    if args.json { print_json(&summary) } else { display(format_summary(&summary, &state)) }
        .map(|()| 0)
}

/// A shell loop ends with `status --answer`, so that is where its `SessionEnd` hooks run.
fn end_session(state: &State, settings: &Settings, source: &Source) -> Result<()> {
    if settings.hooks.iter().any(|hook| hook.on == HookEvent::SessionEnd) {
        let transcript = Transcript::from_state(state.clone(), source.file());
        wiring::unattended_agent(settings.clone())?.end_session(&transcript, "other");
    }
    Ok(())
}

/// Fails if the transcript on stdin cannot grow. No stage can record a stop then, so a shell loop
/// would spin unless `status --running` ends it.
fn check_space() -> Result<()> {
    let file = rustix::fs::fstat(std::io::stdin())
        .ok()
        .filter(|file| rustix::fs::FileType::from_raw_mode(file.st_mode).is_file());
    let Some(file) = file else { return Ok(()) };
    let is_full = rustix::fs::fstatvfs(std::io::stdin())
        .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0);
    let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    if is_full || limit.is_some_and(|limit| file.st_size as u64 >= limit) {
        return Err(Error::failed("the transcript cannot grow")
            .hint("free some disk space or raise `ulimit -f`, and go on"));
    }
    Ok(())
}

/// The arguments for `tool`, if the call reached it through `call_tool`.
pub fn inner_arguments(call: &Call, tool: &str) -> Option<Value> {
    if call.name != "call_tool" || tool == call.name {
        return None;
    }
    Some(call.arguments().remove("arguments").unwrap_or_else(|| json!({})))
}

/// Prints the answer, or says why there is none, and returns the exit code.
pub fn report_outcome(
    next: &Next,
    state: &State,
    settings: &Settings,
    prints_answer: bool,
) -> Result<u8> {
    match (next, state.answer()) {
        (Next::Done, Some(answer)) => {
            if state.steps().last().is_some_and(|step| step.message.was_cut_short()) {
                terminal::warn("the answer was cut off at the output limit");
            }
            if prints_answer {
                match &settings.schema {
                    Some(schema) => print_json(
                        &AnswerSchema::read(schema)?.value_in(&answer).map_err(Error::failed)?,
                    )?,
                    None => print_line(answer)?,
                }
            }
            if state.proposed_plan().is_some() {
                say("plan mode is on; `yoke approve` accepts this plan, and `yoke deny` does not");
            }
        }
        (Next::Stopped(stop), _) => {
            terminal::report(stop);
        }
        (Next::Waiting, _) => {
            for (call, decision) in state.waiting() {
                say(format_args!(
                    "waiting for approval of call {}.{}: {} ({})",
                    decision.step,
                    decision.index,
                    progress::call_line(call),
                    decision.reason
                ));
                if let Some(rule) = &decision.offer {
                    say(format_args!(
                        "with --always or --for-conversation, approving it adds {rule}"
                    ));
                }
            }
            say("answer with `yoke approve` or `yoke deny`");
        }
        _ => say("there is no answer yet; `yoke run --transcript FILE` goes on"),
    }
    Ok(next.exit_code())
}

pub fn status_word(next: &Next) -> &'static str {
    match next {
        Next::Done => "done",
        Next::Waiting => "waiting",
        Next::Stopped(stop)
            if stop.reason.exit_code() == 3 || stop.reason == StopReason::Interrupted =>
        {
            "stopped"
        }
        Next::Stopped(_) => "failed",
        _ => "running",
    }
}

fn summary(next: &Next, state: &State, settings: &Settings) -> Value {
    let pending = state.waiting().map(|(call, decision)| {
        let Decision { step, index, tool, cost, rule, reason, offer, .. } = decision;
        json!({"call": format!("{step}.{index}"), "step": step, "index": index, "tool": tool, "arguments": inner_arguments(call, tool).unwrap_or_else(|| call.arguments().into()), "cost": cost, "rule": rule, "reason": reason, "always_rule": offer})
    });
    // A long turn lists only its end, so that this stays quick; `yoke show` has it all.
    let steps = state.turn()[state.turn().len().saturating_sub(1000)..].iter().map(|step| {
        json!({"step": step.number, "latency_ms": step.latency_ms(), "calls": Vec::from_iter(step.message.calls().map(|call| &call.name))})
    });
    let (stage, stop) = match next {
        Next::Stopped(stop) => ("stopped".into(), Some(stop)),
        other => (format!("{other:?}").to_lowercase(), None),
    };
    let exit_code = if next.is_running() { None } else { Some(next.exit_code()) };
    let answer = if *next == Next::Done { state.answer() } else { None };
    json!({
        "status": status_word(next),
        "next": stage,
        "exit_code": exit_code,
        "goal": state.goal(),
        "answer": answer,
        "stop": stop,
        "pending": Vec::from_iter(pending),
        "used": state.used(),
        "budget": settings.budget,
        "limits": settings.limits,
        "memory": state.memory(),
        "planning": state.is_planning(),
        "todos": state.todos(),
        "steps": Vec::from_iter(steps),
    })
}

fn format_summary(summary: &Value, state: &State) -> String {
    let line = |label: &str, value: &Value| {
        value
            .as_str()
            .map(|text| format!("{label:8}{}\n", clip(text, 2000).replace('\n', "\n        ")))
    };
    let used = state.used();
    let budget = &summary["budget"];
    let totals = format!(
        "{} of {} steps, {} of {} calls, {} tokens, {:.1} s, ${:.4}; tools spent {}",
        used.steps,
        budget["max_steps"],
        used.tool_calls,
        budget["max_tool_calls"],
        used.tokens,
        used.seconds,
        used.cost,
        used.spend
    );
    let head = [
        ("status", &summary["status"]),
        ("why", &summary["stop"]["message"]),
        ("goal", &summary["goal"]),
        ("used", &totals.into()),
        ("answer", &summary["answer"]),
    ];
    let pending = state.waiting().map(|(call, decision)| {
        let offer = decision.offer.as_ref().map(|rule| format!("always  {rule}\n"));
        format!(
            "waiting {}.{} {} ({})\n{}",
            decision.step,
            decision.index,
            progress::call_line(call),
            decision.reason,
            offer.unwrap_or_default()
        )
    });
    let memory = state
        .memory()
        .iter()
        .filter_map(|(key, value)| line("memory", &format!("{key} = {value}").into()));
    let plan = match state.proposed_plan() {
        Some(_) => Some("plan    proposed; `yoke approve` accepts it\n".into()),
        None if state.is_planning() => Some("plan    being made, so only reads run\n".into()),
        None => None,
    };
    let todos = state.todos().iter().filter_map(|todo| line("to do", &todo.to_string().into()));
    head.into_iter()
        .filter_map(|(label, value)| line(label, value))
        .chain(pending)
        .chain(plan)
        .chain(todos)
        .chain(memory)
        .collect()
}
