//! A scripted model that can think, and a list for it to think about.

use super::*;
use crate::guide::writer::Thinking;

pub const FILMS: (&str, &str) = (
    "films()",
    r#"[{"id": "f7", "title": "Alien", "sold": 4}, {"id": "f8", "title": "Heat", "sold": 9}, {"id": "f9", "title": "Up", "sold": 0}]"#,
);
pub const ORDER: &str = "Review the two films that have done well.";
pub const REVIEW_7: &str = r#"review(film_id="f7")"#;
pub const REVIEW_8: &str = r#"review(film_id="f8")"#;
pub const REVIEW_9: &str = r#"review(film_id="f9")"#;

/// A model whose quick steps are scripted, and whose thought comes to these calls.
pub struct Thinker {
    pub quick: Scripted,
    /// What it writes before its thought, each up to a digression.
    pub openings: Vec<&'static str>,
    /// None if it never gets to the end.
    pub thought: Option<&'static str>,
    pub summary: &'static str,
    /// The steps of its summary that follow a blank line.
    pub further_steps: Option<&'static str>,
    /// How its answer starts after a thought.
    pub answer: &'static str,
    pub planned: Vec<&'static str>,
    /// The odds that it lists a further call, while it has one.
    pub persistence: f32,
    pub is_condition_met: bool,
    pub briefs: Vec<String>,
}

impl Thinker {
    pub fn new(quick: &[&'static str], planned: &[&'static str]) -> Self {
        Self {
            quick: Scripted::writing(quick),
            openings: Vec::new(),
            thought: Some("So Alien and Heat have sold."),
            summary: " Review f7, f8 and f70, and buy.",
            further_steps: None,
            answer: "",
            planned: planned.into(),
            persistence: 1.0,
            is_condition_met: true,
            briefs: Vec::new(),
        }
    }

    /// The step without the thought's lines and the plan's.
    pub fn step(&mut self, request: &Request) -> String {
        step(request, self).lines().last().unwrap_or_default().into()
    }
}

impl Writer for Thinker {
    fn odds(&mut self, draft: &Draft, endings: &[String]) -> Result<Vec<f32>> {
        let next = self.planned.first().map(|call| &call[..=call.find('(').unwrap()]);
        let odds = |ending: &String| match ending.split_once('\n') {
            _ if draft.thinking == Thinking::Open => (ending == " Yes") == self.is_condition_met,
            Some((_, rest)) => rest.ends_with('.') == next.is_some(),
            None => next.is_some_and(|name| ending.trim().starts_with(name)),
        };
        match draft.thinking {
            Thinking::Off => self.quick.odds(draft, endings),
            _ => Ok(endings
                .iter()
                .map(|ending| self.persistence * f32::from(u8::from(odds(ending))))
                .collect()),
        }
    }

    fn until(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<String> {
        if draft.thinking == Thinking::Off {
            return self.quick.until(draft, stops, limit);
        }
        if draft.reply.ends_with("\n\n") && matches!(draft.thinking, Thinking::Closed(_)) {
            return Ok(if self.further_steps.is_some() { "-" } else { "So" }.into());
        } else if let Thinking::Closed(_) = draft.thinking {
            return Ok(self.answer.into());
        }
        self.briefs.push(draft.messages[1].text());
        Ok(String::new())
    }

    fn block(&mut self, draft: &Draft, _: &[&str], _: usize) -> Result<Option<String>> {
        let is_thought = draft.thinking == Thinking::Open;
        if is_thought && !self.openings.is_empty() {
            return Ok(Some(self.openings.remove(0).into()));
        } else if !is_thought && draft.reply.ends_with("\n\n-") {
            return Ok(self.further_steps.take().map(String::from));
        }
        Ok(if is_thought { self.thought } else { Some(self.summary) }.map(String::from))
    }

    fn call(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
        if draft.thinking == Thinking::Off {
            return self.quick.call(draft, tool);
        }
        let arguments = &self.planned.remove(0)[tool.name.len() + 1..];
        Ok(Action::parse(tool, arguments).map(|(call, _)| call))
    }

    fn room_to_think(&self) -> usize {
        4096
    }
}
