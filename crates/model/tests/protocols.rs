//! Reading what models write, under each protocol, wherever the stream is split.

use proptest::prelude::*;
use serde_json::{Value, json};
use yoke_model::{Device, Model, Protocol, Request, Sink};
use yoke_transcript::{Call, CallResult, Message, Meta, Result, Role, StreamEvent, ToolSpec};

struct Pieces(Vec<String>);

impl Device for Pieces {
    fn reply(&mut self, _: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        self.0.iter().for_each(|piece| sink(StreamEvent::text(piece)));
        Ok(None)
    }
}

fn request(history: Vec<Message>) -> Request {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let mut request = Request::new([Message::user("go")].into_iter().chain(history));
    request.tools = vec![
        ToolSpec::new(
            "read",
            "",
            json!({"properties": {"path": text, "limit": {"type": "integer"}}, "required": ["path"]}),
        ),
        ToolSpec::new(
            "convert",
            "",
            json!({"properties": {"value": number, "from": text, "to": text}, "required": ["value", "from", "to"]}),
        ),
    ];
    request
}

/// The reply as its calls, its answer, or `{"fault"}`. It must not depend on how the text arrives.
#[track_caller]
fn parse(protocol: Protocol, text: &str) -> Value {
    let [whole, by_character] =
        [vec![text.into()], text.chars().map(String::from).collect()].map(|pieces| {
            let mut model = Model::from(Pieces(pieces));
            model.protocol = protocol;
            model.ask(&request(vec![])).unwrap()
        });
    assert_eq!(whole, by_character);
    match whole.meta.as_ref().and_then(|meta| meta.fault.as_ref()) {
        Some(_) => json!({"fault": true}),
        None if whole.calls().next().is_none() => whole.text().into(),
        None => whole.calls().map(|call| json!([call.name, call.arguments()])).collect(),
    }
}

fn read(path: &str) -> Value {
    json!([["read", {"path": path}]])
}

#[test]
fn react_maps_values_to_the_schema_and_drops_an_invented_observation() {
    let converted = json!([["convert", {"value": 59, "from": "f", "to": "c"}]]);
    let cases = [
        (
            "Thought: hm\nAction: convert[59, f, c]\nObservation: 15\nAction: finish[15]",
            converted.clone(),
        ),
        ("**Action:** convert[to='c', from=\"f\", value=59]", converted),
        ("Action: read[a, b [1].txt]", read("a, b [1].txt")),
        ("Action: read[a, 3]", json!([["read", {"path": "a", "limit": 3}]])),
        ("Action: read[42]", read("42")),
        ("Action: read[{\"path\": \"a]\"}] and more", read("a]")),
        ("Action: finish[x[0] is 1,\nand so on]", json!("x[0] is 1,\nand so on")),
        ("<think>Action: read[no]</think>Action: read[a]", read("a")),
        ("Action: finish[ ]", json!({"fault": true})),
        ("Action: read[cut off", json!({"fault": true})),
        ("Just words.", json!({"fault": true})),
    ];
    cases
        .into_iter()
        .for_each(|(text, meaning)| assert_eq!(parse(Protocol::React, text), meaning, "{text}"));
}

#[test]
fn react_input_needs_no_thought_and_runs_no_quoted_action() {
    let quoted = "Write:\n```\nAction: read\nAction Input: a\nObservation: b\n```\nThat is all.";
    let cases = [
        (
            "Let me look.\n\nAction: read\nAction Input: {\"path\":\"a\"}\nthen I will see".into(),
            read("a"),
        ),
        (
            "Action: read\nAction Input: a.txt\nObservation: made up\nFinal Answer: no".into(),
            read("a.txt"),
        ),
        ("Action: read\nAction Input: ```json\n{\"path\": \"a\"}\n```".into(), read("a")),
        (format!("Final Answer: {quoted}"), json!(quoted)),
        ("Action: None".into(), json!({"fault": true})),
        ("Final Answer:".into(), json!({"fault": true})),
    ];
    cases.into_iter().for_each(|(text, meaning)| {
        assert_eq!(parse(Protocol::ReactInput, &text), meaning, "{text}")
    });
}

#[test]
fn json_is_found_by_a_scan_that_knows_strings() {
    let answer = "Try }:\n```sh\nls\n```\nDone.";
    let object = json!({"action": "final", "input": answer});
    for text in [
        format!("```json\n{object}\n```"),
        format!("Here {{it}} is:\n```\n{object}"),
        format!("{object} Bye."),
    ] {
        assert_eq!(parse(Protocol::Json, &text), answer);
    }
    assert_eq!(
        parse(
            Protocol::Json,
            r#"{"thought": "t", "action": {"type": "tool_call", "name": "read", "args": {"path": "a"}}}"#
        ),
        read("a")
    );
    for broken in [
        r#"{"action": {"type": "final", "answer": ""}}"#,
        r#"{"action": {"name": "read", "args": {"path": "a"#,
        "{}",
    ] {
        assert_eq!(parse(Protocol::Json, broken), json!({"fault": true}));
    }
}

#[test]
fn native_calls_left_in_the_text_are_recognised() {
    let call = r#"{"name": "read", "arguments": {"path": "a"}}"#;
    let forms = [
        format!("<think>\nmaybe <tool_call>\n</think>\n\nLooking.\n<tool_call>\n{call}\n</tool_call>"),
        format!("<tool_call>[{call}]</tool_call>"),
        format!("[TOOL_CALLS][{call}]"),
        format!("[TOOL_REQUEST]{call}[END_TOOL_REQUEST]"),
        r#"[TOOL_CALLS]read[ARGS]{"path": "a"}"#.into(),
        r#"{"name": "read", "parameters": {"path": "a"}}"#.into(),
        "<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>".into(),
    ];
    forms.iter().for_each(|text| assert_eq!(parse(Protocol::Native, text), read("a"), "{text}"));
    for prose in [
        format!("Write `<tool_call>{call}`."),
        r#"{"name": "Oslo"}"#.into(),
        "A <tool_call> tag, a < b\n".into(),
    ] {
        assert_eq!(parse(Protocol::Native, &prose), prose);
    }
    assert_eq!(
        parse(Protocol::Native, r#"<tool_call>{"name": "read", "argu"#),
        json!({"fault": true})
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_past_call_is_shown_in_a_form_that_reads_back(value in -99..99, from in "[a-c ,=\"'\\[\\]{}\n`é]{0,8}", to in any::<String>()) {
        let arguments = json!({"value": value, "from": from, "to": to});
        let asking = Message::new(Role::Assistant, vec![Call::new("a", "convert", arguments.to_string()).into()]);
        let history = request(vec![asking, Message::new(Role::User, vec![CallResult::new("a", vec![], false).into()])]);
        for protocol in [Protocol::React, Protocol::ReactInput, Protocol::Json] {
            let shown = protocol.render(&history, None).messages[2].text();
            prop_assert_eq!(parse(protocol, &shown), json!([["convert", arguments]]), "{}", shown);
        }
    }

    #[test]
    fn any_reply_reads_the_same_however_it_is_split(pieces in prop::collection::vec(prop::sample::select(vec![
        "Action:", "Action Input:", "Final Answer:", "read", "finish", "[", "]", "{", "}", "\"", "\"name\"", ":", ",", "\n", " ", "```",
        "<tool_call>", "<think>", "</think>", "é", "\\", "=", "**",
    ]), 0..14)) {
        for protocol in [Protocol::Native, Protocol::React, Protocol::Json] {
            parse(protocol, &pieces.concat());
        }
    }
}
