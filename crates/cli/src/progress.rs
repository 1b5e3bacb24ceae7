//! Showing a run as it goes: the reply on stdout if that is a terminal, and the rest on stderr.

use crate::signals;
use crate::terminal::{eprint_faint, print, say};
use yoke_agent::State;
use yoke_agent::transcript::{Call, Event, Record, Ruling, StreamEvent};
use yoke_text::clip;

/// The first line of a text, and how many more there are.
pub fn first_line(text: &str) -> String {
    let first = text.trim().lines().next().unwrap_or_default();
    let more = text.trim().lines().count().saturating_sub(1);
    format!(
        "{}{}",
        clip(first, 160),
        if more > 0 { format!(" (+{more} lines)") } else { String::new() }
    )
}

/// A count as 950, 1.2k or 3.4M.
pub fn short_count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn call_line(call: &Call) -> String {
    clip(&format!("{} {}", call.name, call.arguments_json).replace('\n', " "), 240).into()
}

/// A call in a few words: its tool, and its main argument if it has one.
pub fn call_title(tool: &str, arguments: &serde_json::Value) -> String {
    let main = ["command", "cmd", "path", "file_path", "code", "task", "url", "query"]
        .iter()
        .find_map(|key| arguments[key].as_str());
    if let ("apply_patch", Some(patch)) = (tool, arguments["input"].as_str()) {
        let files = patch
            .lines()
            .filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1));
        return format!("{tool} {}", first_line(&files.collect::<Vec<_>>().join(", ")));
    }
    if tool == yoke_agent::TODO {
        return tool.into();
    }
    if let ("delegate", Some(agent), Some(task)) = (tool, arguments["agent"].as_str(), main) {
        return format!("{tool} to {agent}: {}", first_line(task));
    }
    let has_main_argument = yoke_agent::tools::BUILTIN_TOOLS.contains(&tool)
        || arguments.as_object().is_some_and(|all| all.len() == 1);
    let job = match arguments["job"].as_str() {
        Some(action) if tool == "bash" => format!(" {action} of job"),
        _ => String::new(),
    };
    let detail = match main {
        Some(main) if has_main_argument => first_line(main),
        _ => first_line(&arguments.to_string()),
    };
    format!("{tool}{job} {detail}")
}

pub fn show_record(record: &Record, state: &State) {
    let line = match record {
        Record::Message(message) => match state
            .steps()
            .last()
            .filter(|step| step.message_number == state.message_count())
        {
            Some(step) => {
                let note =
                    step.note.iter().map(|note| format!("  invalid reply: {}\n", first_line(note)));
                message.calls().map(|call| format!("→ {}\n", call_line(call))).chain(note).collect()
            }
            None => return,
        },
        Record::Event(event) => match &**event {
            Event::ScriptLeg(segment) => {
                segment.calls.iter().map(|call| format!("  → {}\n", call_line(call))).collect()
            }
            Event::Outcome(outcome)
                if !outcome.is_error
                    && state
                        .steps()
                        .last()
                        .is_some_and(|step| step.parent_of(outcome.index).is_some()) =>
            {
                return;
            }
            Event::Outcome(outcome) => format!(
                "  {} {}\n",
                if outcome.is_error { "✗" } else { "←" },
                first_line(&outcome.text())
            ),
            Event::Decision(decision) if decision.decision == Ruling::Suggest => {
                let call = state.steps().last().and_then(|step| Some(step.call(decision.index)?.0));
                call.map_or(String::new(), |call| {
                    format!("  suggested, not run: {} {}\n", call.name, call.arguments_json)
                })
            }
            Event::Verdict(verdict) if verdict.accepted => {
                format!("{}: accepted by {}\n", verdict.kind, verdict.by)
            }
            Event::Verdict(verdict) => format!(
                "{}: rejected by {}: {}\n",
                verdict.kind,
                verdict.by,
                first_line(&verdict.reason)
            ),
            Event::Cut(cut) if cut.results_over.is_none() => {
                format!("messages {} to {} leave the model's view\n", cut.from, cut.to)
            }
            _ => return,
        },
        _ => return,
    };
    eprint_faint(&line);
}

/// Shows the stream events that are meant for the user.
pub fn show_notice(event: &StreamEvent) {
    if let StreamEvent::Retry { message } | StreamEvent::Notice { message } = event {
        say(message);
    }
}

/// Streams text to stdout and thinking to stderr, each ended by a line feed.
pub fn live_reply(shows_thinking: bool) -> impl FnMut(&StreamEvent) + Send {
    let mut in_text = false;
    let mut in_thought = false;
    move |event| {
        if !matches!(event, StreamEvent::Thinking { .. } | StreamEvent::Signature(_))
            && std::mem::take(&mut in_thought)
        {
            eprint_faint("\n");
        }
        match event {
            StreamEvent::Text { text } if !text.is_empty() => {
                in_text = !text.ends_with('\n');
                if print(text).is_err() {
                    signals::mark_output_closed();
                }
            }
            StreamEvent::Thinking { text } if shows_thinking && !text.is_empty() => {
                in_thought = !text.ends_with('\n');
                eprint_faint(text);
            }
            StreamEvent::Text { .. } | StreamEvent::Thinking { .. } | StreamEvent::Signature(_) => {
            }
            other => {
                if std::mem::take(&mut in_text) {
                    let _ = print("\n");
                }
                show_notice(other);
            }
        }
    }
}
