//! The prompt from which the model's next step is drawn: examples, the tools, and the steps so far.

use super::notation::{on_one_line, signature};
use super::notes::{PLAN, SKIPPED};
use super::situation::{Entry, Fact, Situation};
use super::writer::{Draft, Thinking, Writer};
use crate::guidance::Guidance;
use crate::profile::fill;
use yoke_transcript::{Message, Result, ToolSpec};

pub const CALL: &str = "Call:";
pub const ANSWER: &str = "Answer:";
const DAY_MS: u64 = 86_400_000;
/// 1970 began on a Thursday.
const WEEKDAYS: [&str; 7] =
    ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];

/// The examples come first, so that one cached state serves every set of tools.
pub fn draft(guidance: &Guidance, situation: &Situation<'_>) -> Draft {
    let tools: Vec<String> = situation.request.tools.iter().map(signature).collect();
    let mut system =
        vec![guidance.examples.trim_end().to_string(), format!("Tools:\n{}", tools.join("\n"))];
    system.push(today());
    system.extend(situation.system.iter().cloned());
    let messages = vec![Message::system(system.join("\n\n")).into()];
    let mut draft = Draft { messages, reply: String::new(), thinking: Thinking::Off };
    for (place, entry) in situation.entries.iter().enumerate() {
        match entry {
            Entry::User(text) => {
                if !draft.reply.is_empty() {
                    let steps = std::mem::take(&mut draft.reply);
                    draft.messages.push(Message::assistant(steps.trim_end()).into());
                }
                let listed = if place == situation.turn_start {
                    with_files(guidance, situation, text)
                } else {
                    None
                };
                draft.messages.push(Message::user(listed.as_ref().unwrap_or(text)).into());
            }
            Entry::Answer(text) => draft.reply += &format!("{ANSWER} {text}\n"),
            Entry::Working(text) => draft.reply += text,
            Entry::Skipped(why) => draft.reply += &format!("{SKIPPED}{why}\n"),
            Entry::Plan(plan) if plan.calls.is_empty() => {}
            Entry::Plan(plan) => draft.reply += &format!("{PLAN}{}\n", on_one_line(&plan.summary)),
            Entry::Calls(facts) => draft.reply += &step(facts),
        }
    }
    draft
}

/// The tools by the probability that the next call names them.
pub fn ranked<'a>(
    writer: &mut dyn Writer,
    draft: &Draft,
    tools: &'a [ToolSpec],
) -> Result<Vec<(f32, &'a ToolSpec)>> {
    // A bracket often shares a token with what follows it.
    let opening = |tool: &ToolSpec| {
        format!(" {}({}", tool.name, tool.parameters().next().map_or(")", |(name, _)| name))
    };
    let odds = writer.odds(draft, &Vec::from_iter(tools.iter().map(opening)))?;
    let mut ranked: Vec<_> = odds.into_iter().zip(tools).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(ranked)
}

/// A sentence with the date in UTC. The model cannot work out the weekday.
pub fn today() -> String {
    let now = yoke_sys::now_ms();
    let (year, month, day) = yoke_sys::date(now);
    let weekday = WEEKDAYS[(now / DAY_MS % 7) as usize];
    format!("Today is {weekday}, {year}-{month:02}-{day:02}.")
}

/// A line that brings the request back to mind, after results have come between.
pub fn reminder(situation: &Situation<'_>) -> String {
    format!("Request: {}\n", on_one_line(&yoke_text::clip(&situation.question(), 400)))
}

fn with_files(guidance: &Guidance, situation: &Situation<'_>, question: &str) -> Option<String> {
    let files = &situation.request.choices.first()?.values;
    let values = [("question", question), ("choices", &files.join(", "))];
    (guidance.choices && !files.is_empty()).then(|| fill(&guidance.listing, &values))
}

fn step(facts: &[Fact]) -> String {
    let calls: Vec<String> = facts.iter().map(|fact| fact.action.to_string()).collect();
    let mut text = format!("{CALL} {}\n", calls.join("; "));
    for fact in facts {
        // A result is labelled with the first argument that sets its call apart.
        let differs = |(key, value): &(&String, &serde_json::Value)| {
            facts.iter().any(|other| other.action.arguments.get(*key) != Some(value))
        };
        let label =
            fact.action.arguments.iter().find(differs).map(|(_, value)| format!(" for {value}"));
        text += &format!("Result{}: {}\n", label.unwrap_or_default(), fact.stated_result());
    }
    text
}
