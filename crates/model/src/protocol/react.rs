//! Reading both ReAct forms. Either is accepted under either name, since models mix them.

use super::arguments;
use super::proposal::{Action, Proposal};
use yoke_text::leading_json;
use yoke_transcript::ToolSpec;

const LABELS: [&str; 6] =
    ["thought", "action input", "action", "final answer", "observation", "question"];

/// A line outside any code fence that starts with a label.
struct Labelled<'a> {
    label: &'static str,
    /// Where the line starts.
    start: usize,
    /// All the text after the label, to the end of the reply.
    rest: &'a str,
}

pub fn parse(text: &str, tools: &[ToolSpec]) -> Result<Proposal, String> {
    let text = unwrap_fence(text.trim());
    let lines = labelled_lines(text);
    let first = lines.iter().position(|line| matches!(line.label, "action" | "final answer"));
    let first = first.ok_or("Your reply has no action and no final answer.")?;
    let (line, later) = (&lines[first], &lines[first + 1..]);
    let thought = text[..line.start].trim();
    let thought =
        label(thought).filter(|(label, _)| *label == "thought").map_or(thought, |(_, rest)| rest);
    // What the model went on to invent starts at the next of these labels.
    let until = |rest: &'_ str, labels: &[&str]| -> String {
        let from = text.len() - rest.len();
        let end = later.iter().find(|line| line.start >= from && labels.contains(&line.label));
        text[from..end.map_or(text.len(), |line| line.start)].trim().into()
    };
    let action = if line.label == "final answer" {
        Action::Answer(until(line.rest, &["observation", "question"]))
    } else {
        let head = line.rest.trim_start_matches([' ', '`']);
        let name = head
            .split(|c: char| c.is_whitespace() || "[(`*".contains(c))
            .next()
            .unwrap_or_default();
        let input =
            match (head[name.len()..].trim_start_matches(' ').strip_prefix('['), later.first()) {
                (Some(inside), _) => bracketed(inside, &until(inside, &LABELS))?,
                (None, Some(next)) if next.label == "action input" => match leading_json(next.rest)
                {
                    Some((object, _)) if object.is_object() => object.to_string(),
                    _ => unwrap_fence(&until(next.rest, &LABELS)).into(),
                },
                (None, _) => String::new(),
            };
        let tool = tools.iter().find(|tool| tool.name == name);
        match name.to_lowercase().as_str() {
            "" | "none" | "n/a" | "null" if tool.is_none() => {
                return Err("Your action names no tool.".into());
            }
            "finish" | "final" if tool.is_none() => Action::Answer(input),
            _ => Action::Call { name: name.into(), arguments: arguments::parse(&input, tool) },
        }
    };
    Ok(Proposal { thought: thought.trim().into(), action })
}

/// What stands between the brackets. `inside` is all that follows the opening one, and `section`
/// is the part of that before the next label.
fn bracketed(inside: &str, section: &str) -> Result<String, String> {
    if let Some((_, rest)) =
        leading_json(inside).filter(|(_, rest)| rest.trim_start().starts_with(']'))
    {
        return Ok(inside[..inside.len() - rest.len()].into());
    }
    let mut depth = 1;
    let balanced = section.char_indices().find(|&(place, c)| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ']'
            && depth <= 0
            && section[place + 1..].lines().next().is_none_or(|after| !after.contains(']'))
    });
    let end = balanced.map(|(place, _)| place).or_else(|| section.rfind(']'));
    Ok(section[..end.ok_or("Your action lacks its closing bracket.")?].into())
}

fn labelled_lines(text: &str) -> Vec<Labelled<'_>> {
    let (mut start, mut fenced) = (0, false);
    let mut lines = Vec::new();
    for line in text.split_inclusive('\n') {
        if !fenced && let Some((label, rest)) = label(&text[start..]) {
            lines.push(Labelled { label, start, rest });
        }
        fenced ^= line.matches("```").count() % 2 == 1;
        start += line.len();
    }
    lines
}

/// Accepts `Action:`, `**Action:**` and `Action 2:`, in any case.
fn label(text: &str) -> Option<(&'static str, &str)> {
    let text = text.trim_start_matches([' ', '\t']);
    let (text, bold) = text.strip_prefix("**").map_or((text, ""), |text| (text, "**"));
    LABELS.into_iter().find_map(|label| {
        let rest = text
            .get(..label.len())
            .filter(|start| start.eq_ignore_ascii_case(label))
            .and(text.get(label.len()..))?;
        let rest = rest
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '*')
            .strip_prefix(':')?;
        Some((label, rest.strip_prefix(bold).unwrap_or(rest)))
    })
}

/// The inside of a text that is one code fence.
fn unwrap_fence(text: &str) -> &str {
    let inside =
        text.strip_prefix("```").and_then(|text| text.split_once('\n')?.1.strip_suffix("```"));
    inside.filter(|inside| !inside.contains("```")).map_or(text, str::trim)
}
