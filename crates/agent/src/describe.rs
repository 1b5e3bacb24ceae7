//! Messages and steps as short plain text, for a model that reviews them.

use yoke_text::clip;
use yoke_transcript::{Message, Role, Step};

pub fn step(step: &Step) -> String {
    let mut text = message(&step.message);
    for outcome in step.calls.iter().flat_map(|call| &call.outcome) {
        text += &format!("result: {}\n", clip(&outcome.text(), 600));
    }
    text
}

fn message(message: &Message) -> String {
    let mut text = String::new();
    let said = message.text();
    if !said.is_empty() {
        let speaker = if message.role == Role::Assistant { "agent" } else { "user" };
        text += &format!("{speaker}: {}\n", clip(&said, 4000));
    }
    for call in message.calls() {
        text += &format!("call: {} {}\n", call.name, clip(&call.arguments_json, 400));
    }
    for result in message.results() {
        text += &format!("result: {}\n", clip(&result.text(), 400));
    }
    text
}
