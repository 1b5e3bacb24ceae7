//! `yoke show`: a conversation as a readable trace.

use crate::terminal::{display, print_json};
use crate::transcript_args::Source;
use crate::wiring;
use yoke_agent::State;
use yoke_agent::transcript::{
    Decider, Error, Event, HookRun, Message, Record, Result, Role, read_records,
};
use yoke_text::{clip, word};

#[derive(clap::Args)]
pub struct Args {
    /// The audit log: every call with its decision, rule, time, cost and outcome
    #[arg(long, group = "form")]
    calls: bool,
    /// What the model will see, after cuts, as message records
    #[arg(long, group = "form")]
    as_model: bool,
    /// Print --calls as JSON
    #[arg(long, requires = "form")]
    json: bool,
    /// Do not shorten long results
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    source: Source,
}

pub fn run(args: &Args) -> Result<u8> {
    if args.calls || args.as_model {
        let state = args.source.state()?;
        wiring::warn_of_damage(&state);
        return if args.calls { super::audit::print(&state, args.json) } else { as_model(&state) }
            .map(|()| 0);
    }
    let mut state = State::default();
    let mut text = String::new();
    let torn = read_records(args.source.reader()?, |record| {
        state.apply(&record);
        text += &trace(&record, &state, if args.full { usize::MAX } else { 600 });
    })?;
    wiring::warn_of_torn(&torn);
    if text.is_empty() {
        return Err(Error::usage("the transcript is empty").hint("start one with `yoke run`"));
    }
    display(text).map(|()| 0)
}

fn as_model(state: &State) -> Result<()> {
    let system = state
        .context()
        .filter(|context| !context.system.is_empty())
        .map(|context| Message::system(&context.system));
    system.iter().chain(state.view().iter().map(|message| &**message)).try_for_each(print_json)
}

/// A label and its text. Later lines are indented, so that none can be mistaken for a label.
fn row(label: &str, text: &str) -> String {
    if text.trim().is_empty() {
        String::new()
    } else {
        format!("{label:14}{}\n", text.trim_end().replace('\n', &format!("\n{:14}", "")))
    }
}

/// What the hooks of one event changed; nothing if they only looked.
fn hook_summary(run: &HookRun) -> String {
    let mut changes = run.failures.clone();
    if run.blocked {
        changes.push(format!("blocked: {}", run.reason));
    }
    if let Some(arguments) = &run.arguments {
        changes.push(format!("rewrote the call as {arguments}"));
    }
    if run.replaced {
        changes.push("replaced the result".into());
    }
    if changes.is_empty() {
        return String::new();
    }
    format!("{} {}: {}", run.on, run.by.join(", "), changes.join("; "))
}

fn trace(record: &Record, state: &State, limit: usize) -> String {
    match record {
        Record::Message(message) if message.role == Role::Assistant => {
            let Some(step) = state.steps().last() else { return String::new() };
            let time = step.latency_ms().map_or(String::new(), |ms| format!(" ({ms} ms)"));
            let calls: String = message
                .calls()
                .map(|call| {
                    row("  call", &format!("{} {}", call.name, clip(&call.arguments_json, limit)))
                })
                .collect();
            let said = row(if step.is_answer() { "  answer" } else { "  text" }, &message.text());
            let note = row("  invalid", step.note.as_deref().unwrap_or_default());
            format!(
                "step {}{time}\n{}{said}{calls}{note}",
                step.number,
                row("  thought", &clip(&message.thought(), limit))
            )
        }
        Record::Message(message) => {
            let results = message.results().map(|result| {
                row(
                    if result.is_error { "  error" } else { "  observation" },
                    &clip(&result.text(), limit),
                )
            });
            let has_results = message.results().next().is_some();
            let note = match state.steps().last() {
                Some(step) if has_results => step.note.as_deref(),
                _ => None,
            };
            let speaker = if message.role == Role::System {
                "system"
            } else if message.is_prompt() {
                "user"
            } else {
                "feedback"
            };
            results
                .chain([row("  note", note.unwrap_or_default()), row(speaker, &message.text())])
                .collect()
        }
        Record::Event(event) => match &**event {
            Event::Decision(decision)
                if decision.decider() != Decider::Policy || !decision.reason.is_empty() =>
            {
                row(
                    "  decision",
                    &format!(
                        "{} {} by {} [{}]",
                        word(&decision.decision),
                        decision.tool,
                        decision.by,
                        decision.rule
                    ),
                )
            }
            Event::Verdict(verdict) => row(
                &verdict.kind,
                &format!(
                    "{} by {} {}",
                    if verdict.accepted { "accepted" } else { "rejected" },
                    verdict.by,
                    clip(&verdict.reason, limit)
                ),
            ),
            Event::Cut(cut) if cut.results_over.is_none() => row(
                "cut",
                &format!("messages {} to {}: {}", cut.from, cut.to, clip(&cut.text, limit)),
            ),
            Event::ScriptLeg(segment) => segment
                .calls
                .iter()
                .map(|call| {
                    row(
                        "    in script",
                        &format!("{} {}", call.name, clip(&call.arguments_json, limit)),
                    )
                })
                .collect(),
            Event::Delegation(delegation) if delegation.steps == 0 => row(
                "  subagent",
                &delegation.transcript.clone().unwrap_or_default().to_string_lossy(),
            ),
            Event::HookRun(run) => row("  hook", &clip(&hook_summary(run), limit)),
            Event::RunSettings(run) => row("settings", &serde_json::json!(run.keys).to_string()),
            Event::Plan(plan) => row("plan mode", &word(&plan.stage)),
            Event::Outcome(outcome) => outcome
                .todos
                .iter()
                .flatten()
                .map(|todo| row("  to do", &todo.to_string()))
                .collect(),
            Event::Stop(stop) => row("stop", &stop.message),
            _ => String::new(),
        },
        _ => String::new(),
    }
}
