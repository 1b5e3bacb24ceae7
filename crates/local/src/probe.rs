//! What a chat template can write, found by having it write small conversations.

use crate::format::Sample;
use crate::profile::CallSyntax;
use crate::template::Template;
use serde_json::{Value, json};

// Each appears only where the template writes that part.
const DESCRIPTION: &str = "Probes the template.";
const FIRST: &str = "first-probe-value";
const SECOND: &str = "second-probe-value";
const QUESTION: &str = "The probe's question.";
const ANSWER: &str = "The probe's answer.";
const NAME: &str = "probe_tool";

pub struct Probe<'a> {
    pub template: &'a Template,
    pub bos: &'a str,
    pub eos: &'a str,
}

/// What a template does with tools.
#[derive(Debug, Clone, Default)]
pub struct Abilities {
    pub lists_tools: bool,
    /// A conversation that ends in a call, if it writes calls.
    with_call: Option<String>,
    pub has_parallel_calls: bool,
    /// It takes a call's arguments only as text.
    pub wants_text_arguments: bool,
    /// What it writes to end a turn, the longest first.
    pub closings: Vec<String>,
    /// Its call, in parts.
    pub sample: Option<Sample>,
}

impl Abilities {
    pub fn writes_calls(&self) -> bool {
        self.with_call.is_some()
    }

    /// Whether it writes a call in this way. Some templates add an id after the arguments.
    pub fn writes_as(&self, syntax: &CallSyntax) -> bool {
        let [before, middle, _] = syntax.pieces();
        let start = format!("{}{before}{NAME}{middle}{{\"word\": \"{FIRST}\"}}", syntax.open);
        self.with_call.as_ref().is_some_and(|text| text.contains(&start))
    }
}

impl Probe<'_> {
    pub fn abilities(&self) -> Abilities {
        let has = |text: &Option<String>, mark: &str| {
            text.as_ref().is_some_and(|text| text.contains(mark))
        };
        let with_object = self.render(vec![calls(&[FIRST], false)]);
        let wants_text_arguments = !has(&with_object, FIRST);
        let with_call = if wants_text_arguments {
            self.render(vec![calls(&[FIRST], true)])
        } else {
            with_object
        };
        let with_two = self.render(vec![calls(&[FIRST, SECOND], wants_text_arguments)]);
        let with_answer = self.render(vec![json!({"role": "assistant", "content": ANSWER})]);
        let after_answer =
            with_answer.as_deref().and_then(|text| Some(text.rsplit_once(ANSWER)?.1));
        let mut closings: Vec<String> = after_answer.into_iter().flat_map(closings_in).collect();
        closings.push(self.eos.into());
        closings.retain(|closing| !closing.is_empty());
        Abilities {
            lists_tools: has(&self.render(Vec::new()), DESCRIPTION),
            has_parallel_calls: has(&with_two, FIRST) && has(&with_two, SECOND),
            sample: with_call.as_deref().zip(with_answer.as_deref()).and_then(sample),
            with_call: with_call.filter(|text| text.contains(FIRST)),
            wants_text_arguments,
            closings,
        }
    }

    fn render(&self, after_question: Vec<Value>) -> Option<String> {
        let parameters = json!({"type": "object", "properties": {"word": {"type": "string", "description": "A word."}}, "required": ["word"]});
        let tool = json!({"type": "function", "function": {"name": NAME, "description": DESCRIPTION, "parameters": parameters}});
        let is_prompt = after_question.is_empty();
        let messages: Vec<_> = [question()].into_iter().chain(after_question).collect();
        let variables = json!({"messages": messages, "tools": [tool], "add_generation_prompt": is_prompt, "bos_token": self.bos, "eos_token": self.eos});
        self.template.render(&variables).ok()
    }
}

fn question() -> Value {
    json!({"role": "user", "content": QUESTION})
}

fn calls(words: &[&str], as_text: bool) -> Value {
    let call = |(number, word): (usize, &&str)| {
        let arguments = json!({"word": word});
        let arguments = if as_text { yoke_text::spaced_json(&arguments).into() } else { arguments };
        json!({"type": "function", "id": format!("call{number:05}"), "function": {"name": NAME, "arguments": arguments}})
    };
    json!({"role": "assistant", "content": "", "tool_calls": words.iter().enumerate().map(call).collect::<Vec<_>>()})
}

fn sample((with_call, with_answer): (&str, &str)) -> Option<Sample> {
    let call = with_call.rsplit_once(QUESTION)?.1;
    let (to_value, _) = call.split_once(FIRST)?;
    let (before_name, after_name) = to_value.rsplit_once(NAME)?;
    let json =
        after_name.rsplit_once('{').filter(|(_, key)| key.trim_start().starts_with("\"word\""));
    Some(Sample {
        before_name: before_name.into(),
        before_arguments: json.map(|(before, _)| before.into()),
        before_answer: with_answer.rsplit_once(QUESTION)?.1.split_once(ANSWER)?.0.into(),
    })
}

/// All that follows an answer, and its last tag alone, since calls may end with only that.
fn closings_in(after_answer: &str) -> Vec<String> {
    let whole = after_answer.trim();
    let last_tag = whole.rfind('<').map_or(whole, |start| &whole[start..]);
    vec![whole.into(), last_tag.into()]
}

/// A short conversation that ends as the real one does. A turn may open differently after a result.
pub fn stand_in(ends_in_result: bool) -> Vec<Value> {
    let result =
        json!({"role": "tool", "name": NAME, "tool_call_id": "call00000", "content": "A result."});
    let rest = if ends_in_result { vec![calls(&[FIRST], true), result] } else { Vec::new() };
    [question()].into_iter().chain(rest).collect()
}

pub fn without_closing<'a>(reply: &'a str, closings: &[String]) -> &'a str {
    closings.iter().find_map(|closing| reply.trim_end().strip_suffix(closing)).unwrap_or(reply)
}
