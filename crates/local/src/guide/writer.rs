//! All that the guide asks of a model.

use super::notation::Action;
use crate::engine::backend::logs;
use crate::engine::generate::{End, Written};
use crate::grammar;
use crate::prompt::Prompter;
use crate::turn::Turn;
use std::sync::Arc;
use yoke_transcript::{Message, Result, ToolSpec};

const CUT_SHORT: &str = "Your call was cut short by the output limit. Do it in smaller parts.";
/// Above these odds, code may build on the ending that the model has picked.
const SURE: f32 = 0.6;

/// A conversation, and the start of the model's reply to it.
#[derive(Clone)]
pub struct Draft {
    pub messages: Vec<Arc<Message>>,
    pub reply: String,
    pub thinking: Thinking,
}

/// Where a reply stands to the model's own thinking.
#[derive(Clone, Debug, PartialEq)]
pub enum Thinking {
    Off,
    /// The reply is the thought.
    Open,
    /// The reply follows this thought.
    Closed(String),
}

impl Draft {
    /// A question of its own, after worked examples.
    pub fn asking(examples: &str, shown: String, reply: &str) -> Self {
        let messages = [Message::system(examples.trim_end()), Message::user(shown)];
        let messages = messages.map(Into::into).into();
        Self { messages, reply: reply.into(), thinking: Thinking::Off }
    }

    pub fn and(&self, more: &str) -> Self {
        Self { reply: format!("{}{more}", self.reply), ..self.clone() }
    }

    pub fn render(&self, prompter: &Prompter) -> Result<String> {
        let mut messages = self.messages.clone();
        if let Some(mark) = &prompter.profile.bare_system {
            messages.push(Message::system(mark).into());
        }
        let thinks = self.thinking != Thinking::Off;
        let mut frame = prompter.render_messages(&messages, &[], Some(thinks))?;
        if let Some((open, close)) = prompter.profile.thinking.as_ref().filter(|_| thinks) {
            if !frame.trim_end().ends_with(open) {
                frame += &format!("{open}\n");
            }
            if let Thinking::Closed(thought) = &self.thinking {
                frame += &format!("{}\n{close}\n", prompter.vocab.defuse(thought));
            }
        }
        Ok(frame + &prompter.vocab.defuse(&self.reply))
    }
}

pub trait Writer {
    /// How likely each ending is to come next, given that one of them does.
    fn odds(&mut self, draft: &Draft, endings: &[String]) -> Result<Vec<f32>>;

    /// The text before the first of `stops`, in at most `limit` tokens.
    fn until(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<String>;

    /// The same, but nothing if no stop comes within `limit` tokens, or what the step has left.
    fn block(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<Option<String>>;

    /// A call of this tool; nothing if the output limit cuts it short.
    fn call(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>>;

    /// How many tokens the step has left; none if the model cannot think.
    fn room_to_think(&self) -> usize;

    /// The rest of the line, in at most `limit` tokens.
    fn line(&mut self, draft: &Draft, limit: usize) -> Result<String> {
        self.until(draft, &["\n"], limit)
    }

    /// The place of the ending that the model is sure of, if any.
    fn sure_of(&mut self, draft: &Draft, endings: &[String]) -> Result<Option<usize>> {
        Ok(self.odds(draft, endings)?.iter().position(|&odds| odds > SURE))
    }

    /// How likely `this` is to come next, and not `that`.
    fn prefers(&mut self, draft: &Draft, this: &str, that: &str) -> Result<f32> {
        Ok(self.odds(draft, &[this.into(), that.into()])?[0])
    }
}

impl Writer for Turn<'_> {
    fn odds(&mut self, draft: &Draft, endings: &[String]) -> Result<Vec<f32>> {
        let defused = Vec::from_iter(endings.iter().map(|ending| self.engine.vocab.defuse(ending)));
        let odds = self.engine.odds(&draft.render(self.prompter)?, &defused)?;
        let likely = endings.iter().zip(&odds).filter(|(_, p)| **p >= 0.005);
        trace(draft, &likely.map(|(ending, p)| format!("{ending:?} {p:.2} ")).collect::<String>());
        Ok(odds)
    }

    fn until(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<String> {
        Ok(continued(self, draft, stops, limit)?.text)
    }

    fn block(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<Option<String>> {
        let written = continued(self, draft, stops, limit)?;
        let is_after_thought = matches!(draft.thinking, Thinking::Closed(_));
        Ok((written.end != End::Length && (is_after_thought || written.end != End::Finished))
            .then_some(written.text))
    }

    fn call(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
        let prompt = draft.render(self.prompter)?;
        let grammar = grammar::keyword_call(tool);
        let written = self.write(&prompt, Some(&grammar), &[], usize::MAX, &mut |_| {})?;
        trace(draft, written.text.trim_end());
        let arguments = written.text.strip_prefix(&format!(" {}(", tool.name));
        let call = arguments.and_then(|arguments| Action::parse(tool, arguments));
        if call.is_none() && written.end == End::Length && draft.thinking == Thinking::Off {
            self.fault = Some(CUT_SHORT.into());
        }
        Ok(call.map(|(action, _)| action))
    }

    fn room_to_think(&self) -> usize {
        if self.prompter.profile.thinking.is_some() { self.tokens_left() } else { 0 }
    }
}

/// The end of a thought is always a stop.
fn continued(turn: &mut Turn<'_>, draft: &Draft, stops: &[&str], limit: usize) -> Result<Written> {
    let prompt = draft.render(turn.prompter)?;
    let mut stops = Vec::from_iter(stops.iter().map(|stop| stop.to_string()));
    if draft.thinking == Thinking::Open {
        stops.extend(turn.prompter.profile.thinking.clone().map(|(_, close)| close));
    }
    let written = turn.write(&prompt, None, &stops, limit, &mut |_| {})?;
    trace(draft, &written.text);
    Ok(written)
}

fn trace(draft: &Draft, outcome: &str) {
    if logs("guidance") {
        let asked = draft.reply.lines().last().unwrap_or_default();
        crate::say(format_args!("{} => {outcome}", yoke_text::clip(asked, 200)));
    }
}
