//! Properties of the drivers: how a stream is split, and what was sent before, change nothing.

use crate::device::Request;
use crate::endpoint::Endpoint;
use crate::preset::{Driver, Preset};
use crate::wire::device::api_of;
use crate::wire::frames::Parser;
use crate::wire::history::History;
use crate::wire::reply::Progress;
use crate::wire::{anthropic, names};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_transcript::{Call, Fold, Message, Record, Result, Role, StreamEvent, ToolSpec};

fn events(driver: Driver) -> Vec<Value> {
    let arguments = json!({"city": "Łódź"});
    match driver {
        Driver::Openai | Driver::Completions => vec![
            json!({"choices": [{"delta": {"reasoning_content": "hm", "content": "né"}}]}),
            json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "w", "arguments": arguments.to_string()}}]}, "finish_reason": "stop"}]}),
        ],
        Driver::Responses => vec![
            json!({"type": "response.output_item.done", "item": {"type": "reasoning", "summary": [{"text": "hm"}], "encrypted_content": "x"}}),
            json!({"type": "response.output_text.delta", "delta": "né"}),
            json!({"type": "response.output_item.done", "item": {"type": "function_call", "call_id": "a", "name": "w", "arguments": arguments.to_string()}}),
            json!({"type": "response.completed", "response": {"status": "completed", "error": null}}),
        ],
        Driver::Anthropic => vec![
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": "hm"}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"signature": "x"}}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "né"}}),
            json!({"type": "content_block_start", "index": 2, "content_block": {"type": "tool_use", "id": "a", "name": "w", "input": {}}}),
            json!({"type": "content_block_delta", "index": 2, "delta": {"partial_json": arguments.to_string()}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        ],
        Driver::Gemini => vec![
            json!({"candidates": [{"content": {"parts": [{"text": "hm", "thought": true}, {"text": "n", "thoughtSignature": "x"}, {"text": "é"}]}}]}),
            json!({"candidates": [{"content": {"parts": [{"functionCall": {"name": "w", "args": arguments}}]}, "finishReason": "STOP"}]}),
        ],
        Driver::Bedrock => unreachable!("its events are not text"),
        Driver::Ollama => vec![
            json!({"message": {"thinking": "hm", "content": "né"}}),
            json!({"message": {"tool_calls": [{"function": {"name": "w", "arguments": arguments}}]}, "done": true}),
        ],
    }
}

fn fold(driver: Driver, pieces: impl Iterator<Item = Vec<u8>>) -> Result<Arc<Message>> {
    let api = api_of(driver);
    let request = Request::default();
    let mut decoder = (api.exchange)(&Endpoint::default(), &request).decoder;
    let mut fold = Fold::default();
    let mut progress = Progress::new(&request);
    let mut parser = Parser::new(api.framing);
    let mut sink = |event| drop(fold.push(event));
    for piece in pieces {
        parser.feed(&piece, &mut |data| progress.take(data, &mut *decoder, &mut sink))?;
    }
    parser.finish(&mut |data| progress.take(data, &mut *decoder, &mut sink))?;
    decoder.finish(&mut sink)?;
    let Some(Record::Message(message)) = fold.push(StreamEvent::End { meta: None }) else {
        unreachable!()
    };
    Ok(message)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn a_kept_history_renders_as_a_new_one_would(edits in prop::collection::vec((0..5_u8, 0..8_usize), 0..24)) {
        let preset = Preset { no_user_after_tool: true, ..Preset::default() };
        let endpoint = Endpoint { preset, ..Endpoint::default() };
        let body = json!({"model": "m"});
        for driver in [Driver::Openai, Driver::Responses, Driver::Anthropic, Driver::Bedrock] {
            let format = api_of(driver).history.unwrap();
            let mut kept = History::default();
            let mut messages = Vec::new();
            for &(kind, number) in &edits {
                let result = yoke_transcript::CallResult::new("a", Vec::new(), number % 2 == 0);
                let place = number.min(messages.len());
                match kind {
                    0 => messages.truncate(number),
                    1 => messages.insert(place, Arc::new(Message::user(format!("{number}]}}")))),
                    2 => messages.insert(place, Arc::new(Message::system("note"))),
                    3 => messages.push(Message::new(Role::Assistant, vec![Call::new("a", "t", "{}").into()]).into()),
                    _ => messages.push(Message::new(Role::User, vec![result.into()]).into()),
                }
                let fresh = History::default().complete(&body, format, &endpoint, &messages);
                let parsed: Value = serde_json::from_str(&fresh).unwrap();
                if driver == Driver::Anthropic {
                    let turns = anthropic::messages(crate::wire::json::split_system(&messages).1);
                    prop_assert_eq!(&parsed["messages"], &Value::from(turns));
                }
                prop_assert_eq!(kept.complete(&body, format, &endpoint, &messages), fresh);
            }
        }
    }

    #[test]
    fn any_split_folds_to_the_same_message(sizes in prop::collection::vec(1..40_usize, 1..9), newline in "\n|\r\n|\r") {
        for driver in [Driver::Openai, Driver::Responses, Driver::Anthropic, Driver::Gemini, Driver::Ollama] {
            let frame = |event: &Value| if driver == Driver::Ollama { format!("{event}\n") } else { format!(": ping\nevent: e\ndata: {event}\n\n") };
            let stream = format!("\u{feff}{}", events(driver).iter().map(frame).collect::<String>()).replace('\n', &newline);
            let mut bytes = stream.bytes();
            let pieces = sizes.iter().cycle().map(|&size| Vec::from_iter(bytes.by_ref().take(size))).take_while(|piece| !piece.is_empty());
            let message = fold(driver, pieces).unwrap();
            prop_assert_eq!((message.thought(), message.text()), ("hm".into(), "né".into()));
            prop_assert_eq!(Vec::from_iter(message.calls().map(|call| &call.arguments_json)), [r#"{"city":"Łódź"}"#]);
            prop_assert!(fold(driver, [stream.as_bytes()[..stream.len() - 12].to_vec()].into_iter()).is_err());
        }
    }
}

#[test]
fn an_endless_event_is_refused() {
    let error = fold(Driver::Openai, std::iter::repeat(vec![b'x'; 1 << 20])).unwrap_err();
    assert!(error.message().contains("16 MiB"));
}

#[test]
fn names_that_clash_once_cleaned_stay_apart() {
    let long = "x".repeat(70);
    let tools = [
        "pump.start",
        "pump_start",
        "pump start",
        "9",
        &format!("{long}day"),
        &format!("{long}week"),
    ]
    .map(|name| ToolSpec::new(name, "", json!({})));
    for tool in &tools {
        let wire = names::wire_name(&tool.name);
        assert!(wire.len() <= 64 && names::wire_name(&wire) == wire);
        assert_eq!(names::own_name(&wire, &tools), tool.name);
    }
}
