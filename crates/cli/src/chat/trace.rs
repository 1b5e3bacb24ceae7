//! How calls, results and totals look in the chat.

use super::screen::View;
use super::text::{BOLD, FAINT, Line, PLAIN, RED, diff_lines};
use crate::progress::{call_title, glimpse};
use yoke_agent::transcript::support::{clip, word};
use yoke_agent::transcript::{Call, Event, Record, Ruling};
use yoke_agent::{Agent, State};

const DIFF_LINES: usize = 30;
const RESULT_LINES: usize = 4;

fn call_line(call: &Call, mark: &str) -> Line {
    let title = call_title(&call.name, &call.arguments().into());
    let (tool, rest) = title.split_at(call.name.len());
    let mut line = Line::new(mark, FAINT).and(tool, BOLD).and(rest, PLAIN);
    line.hang += 2;
    line
}

/// The calls that the model has just proposed, each with what it would change.
pub fn show_calls(view: &mut View, agent: &Agent, state: &State) {
    view.diffs.clear();
    for call in state.open_step().into_iter().flat_map(|step| step.message.calls()) {
        let diff = agent.preview(state, call);
        // The call's own line names the file, unless it is a patch.
        let start =
            diff.as_ref().filter(|_| call.name != "apply_patch").and_then(|diff| diff.find("\n@@"));
        let hunks = &diff.as_deref().unwrap_or_default()[start.map_or(0, |start| start + 1)..];
        view.show([call_line(call, "● ")].into_iter().chain(diff_lines(hunks, "  ", DIFF_LINES)));
        view.diffs.extend(diff.clone().filter(|_| hunks.lines().count() <= DIFF_LINES));
    }
}

pub fn show_record(view: &mut View, record: &Record, state: &State) {
    let (Record::Event(event), Some(step)) = (record, state.steps().last()) else { return };
    let lines = match &**event {
        Event::ScriptLeg(leg) => leg.calls.iter().map(|call| call_line(call, "  ○ ")).collect(),
        Event::Decision(decision) if decision.decision == Ruling::Suggest => {
            let call = step.call(decision.index).filter(|(call, _)| call.name == "bash");
            let arguments =
                call.map(|(call, _)| serde_json::Value::from(call.arguments())).unwrap_or_default();
            let command =
                arguments["command"].as_str().filter(|command| glimpse(command) != command.trim());
            command
                .unwrap_or_default()
                .lines()
                .map(|line| Line::code(&format!("  {line}"), PLAIN))
                .collect()
        }
        Event::Outcome(done) if done.is_error || step.parent_of(done.index).is_none() => {
            let (text, tool) =
                (done.text(), step.call(done.index).map_or("", |(call, _)| &call.name));
            let all: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
            // The end of a command's output says how it went.
            let shown = match all.len().saturating_sub(RESULT_LINES) {
                _ if tool == "read" && !done.is_error => {
                    vec![format!("{} lines", text.lines().count())]
                }
                // The diff is on the screen already.
                _ if tool == "edit" && !done.is_error => {
                    all.iter().take(1).map(|line| line.to_string()).collect()
                }
                0 => all.iter().map(|line| line.to_string()).collect(),
                _ if tool != "bash" => vec![glimpse(&text)],
                more => [format!("… {more} lines")]
                    .into_iter()
                    .chain(all[more..].iter().map(|line| line.to_string()))
                    .collect(),
            };
            let whose = step
                .call(done.index)
                .filter(|_| step.calls.len() > 1)
                .map_or(String::new(), |(call, _)| {
                    format!("{}: ", clip(&call_title(tool, &call.arguments().into()), 40))
                });
            let marks = [format!("  {} {whose}", if done.is_error { "✗" } else { "↳" })]
                .into_iter()
                .chain(std::iter::repeat("    ".into()));
            marks
                .zip(shown)
                .map(|(mark, line)| {
                    Line::new(
                        &format!("{mark}{}", clip(&line, 200)),
                        if done.is_error { RED } else { FAINT },
                    )
                })
                .collect()
        }
        Event::Verdict(verdict) => {
            vec![Line::new(
                &format!(
                    "{}: {} {}",
                    verdict.kind,
                    if verdict.accepted { "accepted" } else { "rejected:" },
                    glimpse(&verdict.reason)
                ),
                FAINT,
            )]
        }
        Event::Cut(cut) if cut.results_over.is_none() => vec![Line::new(
            &format!("messages {} to {} leave the model's view", cut.from, cut.to),
            FAINT,
        )],
        _ => return,
    };
    view.show(lines);
}

/// Tokens, cost and how full the window is, then the model and the autonomy.
pub fn status(agent: &Agent, state: &State) -> String {
    let short = |tokens: u64| match tokens {
        ..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    };
    let (size, window) = agent.window_use(state);
    let full = window.map_or(format!("context {}", short(size)), |window| {
        format!("window {}% of {}", size.saturating_mul(100) / window.max(1), short(window))
    });
    let (used, settings) = (state.used(), agent.settings());
    format!(
        "{} tokens · ${:.2} · {full} · {} · {}",
        short(used.tokens),
        used.cost,
        word(&settings.autonomy),
        settings.device
    )
}
