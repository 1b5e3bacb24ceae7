//! What holds for the logs of every harness.

mod claude;
mod codex;
mod pi;

use super::import;
use claude::{claude, claude_call, claude_reply, claude_user};
use codex::{codex, codex_call, codex_count, codex_message};
use pi::{pi_header, pi_message, pi_reply};
use serde_json::{Value, json};
use yoke_transcript::{Message, Record, Role, State};

fn jsonl(entries: &[Value]) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}

/// The state and the warnings. Whatever the log, no call is left open.
fn read_text(log: &str) -> (State, Vec<String>) {
    let imported = import(log).unwrap().unwrap();
    let lines: String = imported.records.iter().map(Record::to_line).collect();
    let state = State::read(lines.as_bytes()).unwrap();
    assert!(state.open_step().is_none() && state.context().is_none());
    (state, imported.warnings)
}

fn read(entries: &[Value]) -> (State, Vec<String>) {
    read_text(&jsonl(entries))
}

/// What the model sees, in short: each message's parts after who said them.
fn outline(state: &State) -> String {
    let describe = |message: &Message| {
        let mut words = vec![match message.role {
            Role::Assistant => "model:".to_string(),
            _ if message.is_prompt() => "user:".into(),
            _ if message.is_steering() => "steer:".into(),
            _ if message.results().next().is_some() => "results:".into(),
            _ => "note:".into(),
        }];
        for part in &message.content {
            words.extend(part.as_text().and_then(|text| text.lines().last()).map(String::from));
            words.extend(part.image.as_ref().map(|image| image.mime_type.clone()));
            words.extend(part.function_call.as_ref().map(|call| format!("{}()", call.name)));
            if let Some(result) = &part.function_result {
                words.push(if result.is_error { "error".into() } else { result.text() });
            }
        }
        words.join(" ")
    };
    Vec::from_iter(state.view().iter().map(|message| describe(message))).join(" | ")
}

/// The entries, the outline, and a part of each warning.
type Case = (Vec<Value>, &'static str, &'static [&'static str]);

fn check(cases: Vec<Case>) {
    for (entries, expected, expected_warnings) in cases {
        let (state, warnings) = read(&entries);
        assert_eq!(outline(&state), expected);
        assert_eq!(warnings.len(), expected_warnings.len(), "{expected}: {warnings:?}");
        for (warning, part) in warnings.iter().zip(expected_warnings) {
            assert!(warning.contains(part), "{expected}: {warning}");
        }
    }
}

fn with(mut entry: Value, key: &str, value: impl Into<Value>) -> Value {
    entry[key] = value.into();
    entry
}

fn words(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// The parent 0 is none.
fn id_of(number: u32) -> Value {
    if number == 0 { Value::Null } else { number.to_string().into() }
}

#[test]
fn a_reply_has_its_thinking_with_no_signature_and_its_whole_usage() {
    let stamped = |entry| with(entry, "timestamp", "1970-01-01T00:00:02.500Z");
    let thinking = json!({"type": "thinking", "thinking": "Hm", "signature": "x"});
    let claude_line = |id, block: &Value, output: u64| {
        let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": output});
        let message = json!({"id": "r", "model": "m", "content": [block], "usage": usage});
        stamped(with(claude("assistant", id, id - 1), "message", message))
    };
    let pi_usage = json!({"input": 1, "cacheRead": 20, "cacheWrite": 300, "output": 7, "cost": {"total": 0.5}});
    let pi_line = json!({"role": "assistant", "provider": "p", "model": "m", "timestamp": 2000, "usage": pi_usage, "content": [thinking, words("Yes")]});
    let reasoning =
        json!({"type": "reasoning", "summary": [{"text": "Hm"}], "encrypted_content": "x"});
    let mut count = codex_count(1, 0);
    count["payload"]["info"]["last_token_usage"] = json!({"input_tokens": 321, "cached_input_tokens": 20, "cache_write_input_tokens": 300, "output_tokens": 7});
    let cases = [
        (
            vec![claude_line(1, &thinking, 1), claude_line(2, &words("Yes"), 7)],
            json!({"device": "anthropic/m", "time": 2500}),
        ),
        (
            vec![pi_header(), stamped(pi_message(1, 0, pi_line))],
            json!({"device": "p/m", "cost": 0.5, "time": 2000, "latency_ms": 500}),
        ),
        (
            vec![
                codex("turn_context", json!({"model": "m"})),
                stamped(codex("response_item", reasoning)),
                codex_message("assistant", "Yes"),
                count,
            ],
            json!({"device": "openai/m", "time": 2500}),
        ),
    ];
    let usage = json!({"input_tokens": 321, "output_tokens": 7, "cached_tokens": 20, "cache_write_tokens": 300});
    for (entries, meta) in cases {
        let (state, _) = read(&entries);
        let [step] = state.steps() else { panic!("{entries:?}") };
        assert_eq!(json!(step.message.reasoning), json!([{"text": "Hm"}]));
        assert_eq!(json!(step.message.meta), with(meta, "usage", usage.clone()));
    }
}

#[test]
fn shell_and_file_calls_become_yokes() {
    let by_claude = |name, input| vec![claude_reply(1, 0, "r", claude_call("a", name, input))];
    let by_pi = |name: &str, arguments: Value| {
        let call = json!([{"type": "toolCall", "id": "a", "name": name, "arguments": arguments}]);
        vec![pi_header(), pi_reply(1, 0, "toolUse", call)]
    };
    let header = || codex("session_meta", json!({"cwd": "/work"}));
    let by_codex = |name, arguments| vec![header(), codex_call("a", name, arguments)];
    let item = |payload| vec![header(), codex("response_item", payload)];
    let hidden = "apply_patch <<EOF\nP\nEOF\nrm f\nEOF";
    let cases = [
        (
            by_claude(
                "Bash",
                json!({"command": "ls", "description": "d", "timeout": 1500, "run_in_background": true}),
            ),
            json!(["bash", {"command": "ls", "timeout": 1.5, "background": true}]),
        ),
        (
            by_claude("Read", json!({"file_path": "f", "limit": 2})),
            json!(["read", {"path": "f", "limit": 2}]),
        ),
        (
            by_claude("Write", json!({"file_path": "f", "content": "c"})),
            json!(["write", {"path": "f", "content": "c"}]),
        ),
        (
            by_claude(
                "MultiEdit",
                json!({"file_path": "f", "edits": [{"old_string": "a", "new_string": "b"}]}),
            ),
            json!(["edit", {"path": "f", "old": "a", "new": "b"}]),
        ),
        (by_claude("Grep", json!({"pattern": "p"})), json!(["Grep", {"pattern": "p"}])),
        (
            by_pi("edit", json!({"path": "f", "oldText": "a", "newText": "b"})),
            json!(["edit", {"path": "f", "old": "a", "new": "b"}]),
        ),
        (
            by_codex(
                "shell",
                json!({"command": ["/bin/zsh", "-lc", "ls | wc"], "workdir": "/work"}),
            ),
            json!(["bash", {"command": "ls | wc"}]),
        ),
        (
            by_codex("shell", json!({"command": ["echo", "it's", ""], "workdir": "/a b"})),
            json!(["bash", {"command": "cd '/a b' || exit\necho 'it'\\''s' ''"}]),
        ),
        (
            by_codex(
                "exec_command",
                json!({"cmd": "ls", "sandbox_permissions": "require_escalated"}),
            ),
            json!(["bash", {"command": "ls", "access": "outside"}]),
        ),
        (
            by_codex("shell", json!({"command": ["apply_patch", "P\n"]})),
            json!(["apply_patch", {"input": "P"}]),
        ),
        (
            by_codex("shell_command", json!({"command": hidden})),
            json!(["bash", {"command": hidden}]),
        ),
        (
            item(json!({"type": "custom_tool_call", "name": "apply_patch", "input": "P"})),
            json!(["apply_patch", {"input": "P"}]),
        ),
        (
            item(json!({"type": "local_shell_call", "action": {"command": ["ls"]}})),
            json!(["bash", {"command": "ls"}]),
        ),
        (
            item(
                json!({"type": "function_call", "namespace": "mcp__s", "name": "read_file", "arguments": "{}"}),
            ),
            json!(["mcp__s__read_file", {}]),
        ),
    ];
    for (entries, expected) in cases {
        let (state, _) = read(&entries);
        let call = state.steps()[0].message.calls().next().unwrap();
        assert_eq!(json!([call.name, call.arguments()]), expected);
    }
}

#[test]
fn damage_is_mended_or_named_by_its_line() {
    let first = claude_user(1, 0, "Hi");
    let second = claude_user(2, 1, "Ho").to_string();
    let half_an_emoji = second.replace("Ho", r"\\ud83d \ud83d\ude00 \ud83d");
    let mended = [
        (format!("\u{feff}{first}\r\n\r\n{second}\r\n\0\0"), "user: Hi | user: Ho", 0),
        (format!("{first}{second}\n{second}"), "user: Hi | user: Ho", 0),
        (format!("{first}\n{}", &second[..30]), "user: Hi", 1),
        (format!("{first}\n{half_an_emoji}"), "user: Hi | user: \\ud83d 😀 \u{fffd}", 0),
    ];
    for (log, expected, warning_count) in mended {
        let (state, warnings) = read_text(&log);
        assert_eq!((outline(&state).as_str(), warnings.len()), (expected, warning_count));
    }
    let nameless = claude_reply(2, 1, "r", json!({"type": "tool_use"}));
    let refused = [
        format!("{first}\n{}\n{second}", &second[..30]),
        format!("{first}\nnonsense"),
        format!("{first}\n[]"),
        format!("{first}\n{}", claude_user(2, 1, 5)),
        format!("{first}\n{nameless}"),
    ];
    for log in refused {
        let error = import(&log).unwrap_err();
        assert!(error.message().starts_with("line 2"), "{error}");
    }
}

#[test]
fn other_text_is_no_log() {
    for text in ["", "Hello", "[]", r#"{"messages": []}"#, r#"{"role":"CHAT_ROLE_USER"}"#] {
        assert!(import(text).unwrap().is_none(), "{text}");
    }
}
