//! From a request to the text that the model reads.

use crate::engine::vocab::Vocab;
use crate::format::Format;
use crate::probe::{self, Abilities, Probe};
use crate::profile::{Profile, fill};
use crate::template::Template;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::sync::Arc;
use yoke_model::Request;
use yoke_text::spaced_json;
use yoke_transcript::{Message, Result, Role, ToolSpec};

pub const UNSEEN_IMAGE: &str = "\n[An image was attached, which this model cannot see.]";

pub struct Prompter {
    pub vocab: Vocab,
    pub profile: Profile,
    /// A base model has none.
    template: Option<Template>,
    abilities: Abilities,
}

impl Prompter {
    pub fn new(vocab: Vocab, profile: Option<&str>) -> Result<Self> {
        let source = vocab.template();
        let template = source.as_deref().map(Template::new).transpose()?;
        let (bos, eos) = vocab.bos_and_eos();
        let probe = |template| Probe { template, bos: &bos, eos: &eos }.abilities();
        let abilities = template.as_ref().map(probe).unwrap_or_default();
        let profile =
            Profile::for_template(source.as_deref().unwrap_or_default(), &abilities, profile)?;
        Ok(Self { vocab, profile, template, abilities })
    }

    /// The format of the reply to this request, if it is the template that decides it.
    pub fn format(&self, request: &Request) -> Result<Option<Format>> {
        if self.profile.calls.is_some() || !self.abilities.writes_calls() {
            return Ok(None);
        }
        let (bos, eos) = self.vocab.bos_and_eos();
        let ends_in_result =
            request.messages.last().is_some_and(|last| last.results().next().is_some());
        let derivation = json!({
            // llama.cpp's Jinja cannot sort keys, and their order does not change a format.
            "template": self.vocab.template().map(|text| text.replace("sort_keys=true", "sort_keys=false")),
            "bos": bos,
            "eos": eos,
            "messages": probe::stand_in(ends_in_result && !request.tools.is_empty()),
            "tools": request.tools.iter().map(describe).collect::<Vec<_>>(),
            "parallel_calls": self.abilities.has_parallel_calls,
            "thinks": thinks(request).unwrap_or(true),
        });
        Format::derive(derivation, &self.abilities).map(Some)
    }

    /// A reply without the text that ends its turn.
    pub fn without_closing<'a>(&self, reply: &'a str) -> &'a str {
        probe::without_closing(reply, &self.abilities.closings)
    }

    pub fn is_base_model(&self) -> bool {
        self.template.is_none()
    }

    /// The prompt for a request, with special-token text in its data defused.
    pub fn render(&self, request: &Request) -> Result<String> {
        self.render_messages(&request.messages, &request.tools, thinks(request))
    }

    pub fn render_messages(
        &self,
        messages: &[Arc<Message>],
        tools: &[ToolSpec],
        thinks: Option<bool>,
    ) -> Result<String> {
        let Some(template) = &self.template else {
            return Ok(self.vocab.defuse(&Request::new(messages.iter().cloned()).as_document()));
        };
        let tools = self.defused(tools.iter().map(describe).collect());
        let mut system: Vec<String> = messages
            .iter()
            .filter(|m| m.role == Role::System)
            .map(|m| self.vocab.defuse(&m.text()))
            .collect();
        let has_tools = tools.get(0).is_some();
        if has_tools && let Some(offer) = &self.profile.tools_prompt {
            system.insert(0, fill(offer, &[("tools", &spaced_json(&tools))]));
        }
        if has_tools && !system.is_empty() {
            system.extend(self.profile.tools_note.clone());
        }
        let mut turns: Vec<Value> = Vec::new();
        if !system.is_empty() {
            turns.push(json!({"role": "system", "content": system.join("\n\n")}));
        }
        let mut past_calls = PastCalls::default();
        for message in messages.iter().filter(|message| message.role != Role::System) {
            self.push_turns(message, &mut past_calls, &mut turns);
        }

        if self.profile.system_in_user
            && !system.is_empty()
            && turns.get(1).is_some_and(|first| first["role"] == "user")
        {
            turns.remove(0);
            turns[0]["content"] = format!(
                "{}\n\n{}",
                system.join("\n\n"),
                turns[0]["content"].as_str().unwrap_or_default()
            )
            .into();
        }
        let (bos, eos) = self.vocab.bos_and_eos();
        let mut variables = json!({"messages": turns, "add_generation_prompt": true, "bos_token": bos, "eos_token": eos});
        if has_tools && self.profile.tools_prompt.is_none() {
            variables["tools"] = tools;
        }
        if let Some(thinks) = thinks {
            variables["enable_thinking"] = thinks.into();
        }
        template.render(&variables)
    }

    fn push_turns(&self, message: &Message, past_calls: &mut PastCalls, turns: &mut Vec<Value>) {
        let mut text = self.vocab.defuse(&message.text());
        let id = |number: usize| format!("call{number:05}");
        if message.role == Role::Assistant {
            let calls: Vec<_> = message
                .calls()
                .map(|call| (self.vocab.defuse(&call.name), self.defused(call.arguments().into())))
                .collect();
            let mut turn = json!({"role": "assistant"});
            past_calls.unanswered = calls.iter().map(|(name, _)| name.clone()).collect();
            let is_left_to_us =
                self.profile.tools_prompt.is_some() || !self.abilities.writes_calls();
            match &self.profile.calls {
                _ if calls.is_empty() => {}
                Some(syntax) if is_left_to_us => {
                    text += &syntax.all(&Vec::from_iter(
                        calls.iter().map(|(name, arguments)| syntax.one(name, arguments)),
                    ))
                }
                _ => {
                    let call = |(n, (name, mut arguments)): (_, (_, Value))| {
                        if self.abilities.wants_text_arguments {
                            arguments = spaced_json(&arguments).into();
                        }
                        json!({"type": "function", "id": id(n), "function": {"name": name, "arguments": arguments}})
                    };
                    turn["tool_calls"] = (past_calls.answered..).zip(calls).map(call).collect();
                }
            }
            if !message.thought().is_empty() {
                turn["reasoning_content"] = self.vocab.defuse(&message.thought()).into();
            }
            turn["content"] = text.into();
            return turns.push(turn);
        }
        for result in message.results() {
            let content = self.vocab.defuse(&if result.is_error {
                format!("Error: {}", result.text())
            } else {
                result.text()
            });
            let name = past_calls.unanswered.pop_front();
            match &self.profile.result {
                Some(shown) => push_user(turns, fill(shown, &[("result", &content)])),
                None => turns.push(
                    json!({"role": "tool", "name": name, "tool_call_id": id(past_calls.answered), "content": content}),
                ),
            }
            past_calls.answered += 1;
        }
        if message.content.iter().any(|part| part.image.is_some()) {
            text += UNSEEN_IMAGE;
        }
        if !text.is_empty() {
            if self.profile.alternates && turns.last().is_some_and(|last| last["role"] == "tool") {
                turns.push(json!({"role": "assistant", "content": "Noted."}));
            }
            push_user(turns, text);
        }
        if !self.abilities.has_parallel_calls {
            split_last_calls(turns);
        }
    }

    fn defused(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.vocab.defuse(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.defused(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, field)| (self.vocab.defuse(&key), self.defused(field)))
                .collect(),
            other => other,
        }
    }
}

#[derive(Default)]
struct PastCalls {
    answered: usize,
    /// The tools' names, in the order in which their results come.
    unanswered: VecDeque<String>,
}

fn thinks(request: &Request) -> Option<bool> {
    request.sampling.reasoning_effort.as_deref().map(|effort| effort != "none")
}

fn describe(tool: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}})
}

/// Many templates insist that roles alternate, so neighbours are joined.
fn push_user(turns: &mut Vec<Value>, text: String) {
    match turns.last_mut().filter(|last| last["role"] == "user") {
        Some(last) => {
            last["content"] =
                format!("{}\n{text}", last["content"].as_str().unwrap_or_default()).into()
        }
        None => turns.push(json!({"role": "user", "content": text})),
    }
}

/// Some templates take only one call a turn, but an earlier model may have made several at once.
/// This splits the last such turn into one turn for each call, each followed by its result.
fn split_last_calls(turns: &mut Vec<Value>) {
    let Some(place) = turns.iter().rposition(|turn| turn["tool_calls"].get(1).is_some()) else {
        return;
    };
    let mut later = turns.split_off(place).into_iter();
    let asking = later.next().unwrap_or_default();
    for call in asking["tool_calls"].as_array().into_iter().flatten() {
        turns.push(json!({"role": "assistant", "content": "", "tool_calls": [call]}));
        turns.extend(later.next());
    }
    turns.extend(later);
}
