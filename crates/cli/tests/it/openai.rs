//! The Chat Completions driver against a strict mock, with the faults that real servers have.

use crate::mock::{Mock, Reply, text, tool_call};
use crate::room::*;
use serde_json::{Value, json};

fn deltas(calls: &[Value], finish: &str) -> Reply {
    let events = calls.iter().map(|call| json!({"delta": {"tool_calls": [call]}}));
    Reply::Stream(events.chain([json!({"delta": {}, "finish_reason": finish})]).collect())
}

#[test]
fn each_request_extends_the_one_before() {
    for protocol in ["native", "react"] {
        let mut room = Room::new();
        let ask = |command: &str| {
            if protocol == "native" {
                tool_call("bash", json!({"command": command}))
            } else {
                text(&format!("Action: bash[{command}]"))
            }
        };
        let end = text("Action: finish[done]");
        let mock = Mock::scripted(
            &mut room,
            vec![
                ask("echo 1"),
                text(""),
                ask("echo 2"),
                ask("echo 2"),
                ask("echo 2"),
                end.clone(),
                end,
            ],
        );
        room.run(&["--protocol", protocol]).exits(0);
        room.settings("system = 'changed later'");
        room.run(&["--protocol", protocol, "and again"]).exits(0);
        let requests = mock.requests();
        assert_eq!(requests.len(), 7);
        for pair in requests.windows(2) {
            let [earlier, later] = [0, 1].map(|n| pair[n]["messages"].as_array().unwrap());
            assert!(later.starts_with(earlier) && later.len() > earlier.len(), "{pair:#?}");
            assert_eq!(pair[0]["tools"], pair[1]["tools"]);
        }
    }
}

#[test]
fn streamed_calls_are_put_together_however_they_are_split() {
    let piece = |index: Value, id: &str, name: &str, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let (zero, none, whole) = (|| json!(0), || Value::Null, || json!(r#"{"path":"pear"}"#));
    let cases = [
        (
            1,
            vec![
                piece(zero(), "k1", "read", json!("{\"pa")),
                piece(zero(), "", "", json!("th\":\"pear")),
                piece(zero(), "", "", json!("\"}")),
            ],
        ),
        (1, vec![piece(zero(), "k1", "", json!("")), piece(zero(), "", "read", whole())]),
        (
            1,
            vec![
                piece(zero(), "k1", "read", json!("{\"path\":")),
                piece(zero(), "k1", "read", json!("\"pear\"}")),
            ],
        ),
        (1, vec![piece(none(), "", "read", json!({"path": "pear"}))]),
        (2, vec![piece(zero(), "k1", "read", whole()), piece(zero(), "k2", "read", whole())]),
        (2, vec![piece(none(), "", "read", whole()), piece(none(), "", "read", whole())]),
        (
            2,
            vec![
                piece(zero(), "k", "read", json!("")),
                piece(json!(1), "k", "read", whole()),
                piece(zero(), "", "", whole()),
            ],
        ),
    ];
    for (count, pieces) in cases {
        let mut room = Room::new();
        room.put("pear", "ripe");
        let mock = Mock::scripted(&mut room, vec![deltas(&pieces, "stop"), text("done")]);
        room.run(&[]).exits(0);
        assert_eq!(room.results(), vec!["ripe"; count], "{pieces:?}");
        if pieces[0]["id"] == "k1" {
            assert_eq!(mock.last_messages()[2]["tool_calls"][0]["id"], "k1");
        }
    }
}

#[test]
fn a_call_cut_off_by_the_output_limit_never_runs() {
    for arguments in
        [r#"{"path":"menu","content":"bread\nchee"#, r#"{"path":"menu","content":"bread"}"#]
    {
        let mut room = Room::new();
        room.put("menu", "soup\n");
        let call =
            json!({"index": 0, "id": "w", "function": {"name": "write", "arguments": arguments}});
        Mock::scripted(&mut room, vec![deltas(&[call], "length"), text("done")]);
        room.run(&[]).exits(0);
        assert_eq!(room.get("menu"), "soup\n");
        has(&room.results()[0], "output limit");
    }
}

#[test]
fn empty_arguments_are_an_empty_object() {
    let mut room = Room::new();
    room.settings("[tools.'clock.now']\ncommand = ['cat']\neffect = 'read'");
    let mock = Mock::new(&mut room, |number, body| {
        let call = |index: usize, name: &Value| json!({"index": index, "function": {"name": name, "arguments": ""}});
        if number == 0 {
            deltas(
                &[call(0, &body["tools"][4]["function"]["name"]), call(1, &json!("write"))],
                "tool_calls",
            )
        } else {
            text("done")
        }
    });
    room.run(&[]).exits(0);
    assert_eq!(room.results()[0], "{}");
    has(&room.results()[1], r#""path" is a required property; "content" is a required"#);
    assert_eq!(mock.last_messages()[2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[test]
fn passing_faults_are_retried_visibly_and_leave_no_fragment() {
    let fragment = || vec![json!({"delta": {"content": "Wor"}})];
    let faults = [
        Reply::Stall(fragment()),
        Reply::Stream(fragment()),
        Reply::Status(
            429,
            "retry-after: 0.1\r\n",
            json!({"error": {"code": "rate_limit_exceeded"}}),
        ),
        Reply::Status(503, "retry-after-ms: 10\r\n", json!("busy")),
        Reply::Stream(vec![json!({"type": "error", "error": {"type": "overloaded_error"}})]),
    ];
    for fault in faults {
        let mut room = Room::new();
        Mock::scripted(&mut room, vec![fault, text("Working.")]);
        assert_eq!(
            room.run(&["-c", "timeouts = { idle = 1, first_token = 2 }"])
                .exits(0)
                .says("; retry 1 ")
                .out,
            "Working.\n"
        );
    }
}

#[test]
fn quota_and_auth_fail_at_once_and_can_be_resumed() {
    let faults = [
        (
            Reply::Status(
                429,
                "",
                json!({"error": {"type": "insufficient_quota", "message": "Used up."}}),
            ),
            "Used up.",
        ),
        (Reply::Status(429, "retry-after: 864000\r\n", json!({})), "864000 s"),
        (
            Reply::Status(401, "", json!({"error": {"message": "Bad key sk-secret-123"}})),
            "Bad key [key]",
        ),
    ];
    for (fault, words) in faults {
        let mut room = Room::new();
        let mock = Mock::scripted(&mut room, vec![fault, text("done")]);
        room.settings("key_command = ['echo', 'sk-secret-123']");
        room.run(&[]).exits(1).says(words);
        assert_eq!(mock.requests().len(), 1);
        assert_eq!(room.run(&[]).exits(0).says("continuing").out, "done\n");
        assert!(!room.get("t.jsonl").contains("sk-secret"));
    }
}

#[test]
fn the_fallback_device_takes_a_failed_turn() {
    let mut room = Room::new();
    room.script(&[say("from the fallback")]);
    let mock = Mock::scripted(&mut room, vec![]);
    let run = room.run(&["--base-url", &mock.url, "--fallback-device", "fixture/../script.jsonl"]);
    assert_eq!(run.exits(0).says("fallback").out, "from the fallback\n");
}

#[test]
fn money_is_budgeted_across_restarts_and_an_unknown_price_is_an_error() {
    let mut room = Room::new();
    let mock = Mock::new(&mut room, |number, _| {
        tool_call("bash", json!({"command": format!("echo {number}")}))
    });
    room.run(&["--max-cost", "1"]).exits(2).says("price of openai/mock");
    room.settings("[prices]\n'openai/mock' = { input = 1000, output = 1000 }");
    for (limit, requests) in [("0.25", 3), ("0.25", 3), ("0.35", 4)] {
        room.run(&["--max-cost", limit]).exits(3);
        assert_eq!(mock.requests().len(), requests);
    }
}

#[test]
fn bare_llm_adds_only_what_its_flags_name() {
    let mut room = Room::new();
    let mock = Mock::scripted(&mut room, vec![text("a"), text("b")]);
    room.settings("system = 'for agents only'");
    room.yoke(&["llm", "hi"]).exits(0);
    assert_eq!(
        (mock.last_messages(), &mock.requests()[0]["tools"]),
        (vec![json!({"role": "user", "content": "hi"})], &Value::Null)
    );
    room.put("tools.json", "\u{feff}[{\"type\": \"function\", \"function\": {\"name\": \"a\"}},\r\n {\"name\": \"b\", \"inputSchema\": {}}]\r\n");
    room.set("YOKE_TOOLS", "tools.json").yoke(&["llm", "--system", "Be brief.", "hi"]).exits(0);
    assert_eq!(mock.last_messages()[0]["content"], "Be brief.");
    assert_eq!(mock.requests()[1]["tools"][1]["function"]["name"], "b");
}
