//! How calls, results and totals look in the chat.

use super::screen::View;
use crate::diff_colours::{Layout, diff_lines};
use crate::progress::{call_title, first_line, short_count};
use crate::styled::{BOLD, FAINT, Line, PLAIN, RED};
use yoke_agent::transcript::{Call, Event, Record, Ruling, Todo, TodoStatus};
use yoke_agent::{Agent, State};
use yoke_text::{clip, word};

const DIFF_LINES: usize = 30;
const RESULT_LINES: usize = 4;

fn call_line(call: &Call, mark: &str) -> Line {
    let title = call_title(&call.name, &call.arguments().into());
    let (tool, rest) = title.split_at(call.name.len());
    let mut line = Line::new(mark, FAINT).and(tool, BOLD).and(rest, PLAIN);
    line.hanging_indent += 2;
    line
}

/// The calls that the model has just proposed, each with what it would change.
pub fn show_calls(view: &mut View, agent: &Agent, state: &State) {
    view.diffs.clear();
    for call in state.open_step().into_iter().flat_map(|step| step.message.calls()) {
        let diff = agent.preview(state, call);
        // The call's line names the file, except in a patch.
        let layout =
            Layout { margin: "  ", max_lines: DIFF_LINES, omits_names: call.name != "apply_patch" };
        let lines = diff_lines(diff.as_deref().unwrap_or_default(), &layout);
        let is_whole = lines.len() <= DIFF_LINES;
        view.show([call_line(call, "● ")].into_iter().chain(lines));
        if is_whole {
            view.diffs.extend(diff);
        }
    }
}

fn todo_line(todo: &Todo) -> Line {
    let style = match todo.status {
        TodoStatus::InProgress => BOLD,
        TodoStatus::Completed => FAINT,
        _ => PLAIN,
    };
    let mut line = Line::new(&format!("  {todo}"), style);
    line.hanging_indent += 4;
    line
}

pub fn show_record(view: &mut View, record: &Record, state: &State) {
    let (Record::Event(event), Some(step)) = (record, state.steps().last()) else { return };
    if let Event::Outcome(outcome) = &**event {
        view.output.finish(outcome.index);
    }
    let lines = match &**event {
        Event::Outcome(outcome) if let Some(todos) = &outcome.todos => {
            todos.iter().map(todo_line).collect()
        }
        Event::ScriptLeg(segment) => {
            segment.calls.iter().map(|call| call_line(call, "  ○ ")).collect()
        }
        Event::Decision(decision) if decision.decision == Ruling::Suggest => {
            let call = step.call(decision.index).filter(|(call, _)| call.name == "bash");
            let arguments =
                call.map(|(call, _)| serde_json::Value::from(call.arguments())).unwrap_or_default();
            let command = arguments["command"]
                .as_str()
                .filter(|command| first_line(command) != command.trim());
            command
                .unwrap_or_default()
                .lines()
                .map(|line| Line::code(&format!("  {line}"), PLAIN))
                .collect()
        }
        Event::Outcome(outcome) if outcome.is_error || step.parent_of(outcome.index).is_none() => {
            let text = outcome.text();
            let tool = step.call(outcome.index).map_or("", |(call, _)| &call.name);
            let all: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
            let hidden = all.len().saturating_sub(RESULT_LINES);
            let shown: Vec<String> = if tool == "read" && !outcome.is_error {
                vec![format!("{} lines", text.lines().count())]
            } else if tool == "edit" && !outcome.is_error {
                // The diff is on the screen already.
                all.iter().take(1).map(|line| line.to_string()).collect()
            } else if hidden == 0 {
                all.iter().map(|line| line.to_string()).collect()
            } else if tool == "bash" {
                // The last lines are kept, because they say how the command went.
                let mut lines = vec![format!("… {hidden} lines (/output shows them)")];
                lines.extend(all[hidden..].iter().map(|line| line.to_string()));
                lines
            } else {
                vec![first_line(&text)]
            };
            let label = match step.call(outcome.index) {
                Some((call, _)) if step.calls.len() > 1 => {
                    format!("{}: ", clip(&call_title(tool, &call.arguments().into()), 40))
                }
                _ => String::new(),
            };
            let marks = [format!("  {} {label}", if outcome.is_error { "✗" } else { "↳" })]
                .into_iter()
                .chain(std::iter::repeat("    ".into()));
            marks
                .zip(shown)
                .map(|(mark, line)| {
                    Line::new(
                        &format!("{mark}{}", clip(&line, 200)),
                        if outcome.is_error { RED } else { FAINT },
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
                    first_line(&verdict.reason)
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
    let (size, window) = agent.window_use(state);
    let full = window.map_or(format!("context {}", short_count(size)), |window| {
        format!("window {}% of {}", size.saturating_mul(100) / window.max(1), short_count(window))
    });
    let used = state.used();
    let settings = agent.settings();
    format!(
        "{} tokens · ${:.2} · {full} · {} · {}",
        short_count(used.tokens),
        used.cost,
        if state.is_planning() { "plan mode".into() } else { word(&settings.autonomy) },
        settings.device
    )
}
