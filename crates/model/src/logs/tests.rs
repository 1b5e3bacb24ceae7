use super::import;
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

fn claude(kind: &str, id: u32, parent: u32) -> Value {
    json!({"type": kind, "uuid": id_of(id), "parentUuid": id_of(parent), "cwd": "/work"})
}

fn claude_user(id: u32, parent: u32, content: impl Into<Value>) -> Value {
    with(claude("user", id, parent), "message", json!({"content": content.into()}))
}

fn claude_reply(id: u32, parent: u32, reply: &str, block: Value) -> Value {
    with(claude("assistant", id, parent), "message", json!({"id": reply, "content": [block]}))
}

fn claude_call(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn claude_result(id: u32, parent: u32, call: &str) -> Value {
    claude_user(id, parent, json!([{"type": "tool_result", "tool_use_id": call, "content": call}]))
}

#[test]
fn claude_logs_are_read_along_the_live_branch() {
    let start = || vec![claude_user(1, 0, "Hi"), claude_reply(2, 1, "r", words("Yes"))];
    let then = |more: &[Value]| [&start(), more].concat();
    let call = |id| claude_call(id, "Grep", json!({}));
    let boundary = |parent| {
        let entry = with(claude("system", 8, 0), "subtype", "compact_boundary");
        with(entry, "logicalParentUuid", id_of(parent))
    };
    let summary = || with(claude_user(9, 8, "Summary"), "isCompactSummary", true);
    let keeps_3 = json!({"preservedSegment": {"headUuid": "3"}});
    let queued = json!({"type": "queued_command", "prompt": "Also", "commandMode": "prompt"});
    let picture = json!({"type": "image", "source": {"media_type": "image/png", "data": "AA=="}});
    let review = "<command-message>r</command-message>\n<command-name>/review</command-name>\n\
                  <command-args>12</command-args>";
    let synthetic = json!({"model": "<synthetic>", "content": [words("API Error")]});
    check(vec![
        (
            then(&[claude_user(3, 2, "Old"), claude_user(4, 2, "New")]),
            "user: Hi | model: Yes | user: New",
            &["abandoned branches: 1"],
        ),
        (
            then(&[with(claude_user(3, 0, "Task"), "isSidechain", true), claude("novel", 4, 2)]),
            "user: Hi | model: Yes",
            &["subagents: 1", "`novel` (1)"],
        ),
        (vec![with(claude_user(1, 0, "Task"), "isSidechain", true)], "user: Task", &[]),
        // The conversation goes on from the first call's result, which came last.
        (
            vec![
                claude_user(1, 0, "Hi"),
                claude_reply(2, 1, "r", call("a")),
                claude_reply(3, 2, "r", call("b")),
                claude_result(4, 3, "b"),
                claude_result(5, 2, "a"),
                claude_reply(6, 5, "s", words("Done")),
            ],
            "user: Hi | model: Grep() Grep() | results: a b | model: Done",
            &[],
        ),
        (
            then(&[claude_reply(3, 2, "r", call("a"))]),
            "user: Hi | model: Yes Grep() | results: error",
            &["will not be run: 1"],
        ),
        (then(&[claude_result(3, 2, "a")]), "user: Hi | model: Yes", &["no call: 1"]),
        (then(&[claude_user(3, 3, "Loop")]), "user: Hi | model: Yes | user: Loop", &[]),
        (then(&start()), "user: Hi | model: Yes", &[]),
        (then(&[boundary(2), summary()]), "note: Summary", &[]),
        (then(&[boundary(77), summary()]), "note: Summary", &[]),
        (vec![boundary(77), summary()], "note: Summary", &[]),
        (
            then(&[
                claude_user(3, 2, "Kept"),
                with(boundary(3), "compactMetadata", keeps_3),
                summary(),
            ]),
            "note: Summary | user: Kept",
            &[],
        ),
        (
            vec![claude_user(1, 0, review), with(claude_user(2, 1, "Steps"), "isMeta", true)],
            "user: /review 12 | note: Steps",
            &[],
        ),
        (
            vec![claude_user(1, 0, json!([words("<ide_selection>x</ide_selection>"), picture]))],
            "note: <ide_selection>x</ide_selection> | user: image/png",
            &[],
        ),
        (vec![claude_user(1, 0, "<task>Go</task>")], "user: <task>Go</task>", &[]),
        (
            then(&[with(claude("attachment", 3, 2), "attachment", queued)]),
            "user: Hi | model: Yes | steer: Also",
            &[],
        ),
        (
            then(&[with(claude("assistant", 3, 2), "message", synthetic)]),
            "user: Hi | model: Yes",
            &["failed replies: 1"],
        ),
    ]);
}

#[test]
fn an_echo_leaves_an_answer_standing_and_an_interruption_does_not() {
    let cases = [
        ("<command-name>/exit</command-name>", Some("Yes")),
        ("[Request interrupted by user]", None),
    ];
    for (last, answer) in cases {
        let reply = claude_reply(2, 1, "r", words("Yes"));
        let (state, _) = read(&[claude_user(1, 0, "Hi"), reply, claude_user(3, 2, last)]);
        assert_eq!(state.answer().as_deref(), answer);
        assert_eq!(state.goal().as_deref(), Some("Hi"));
    }
}

fn pi_header() -> Value {
    json!({"type": "session", "id": "s", "cwd": "/work"})
}

fn pi(kind: &str, id: u32, parent: u32) -> Value {
    json!({"type": kind, "id": id_of(id), "parentId": id_of(parent)})
}

fn pi_message(id: u32, parent: u32, message: Value) -> Value {
    with(pi("message", id, parent), "message", message)
}

fn pi_user(id: u32, parent: u32, text: &str) -> Value {
    pi_message(id, parent, json!({"role": "user", "content": text}))
}

fn pi_reply(id: u32, parent: u32, reason: &str, content: Value) -> Value {
    pi_message(id, parent, json!({"role": "assistant", "stopReason": reason, "content": content}))
}

#[test]
fn pi_logs_are_read_along_the_live_branch() {
    let then = |more: &[Value]| {
        let start =
            [pi_header(), pi_user(1, 0, "Hi"), pi_reply(2, 1, "stop", json!([words("Yes")]))];
        [&start, more].concat()
    };
    let compaction = |id, key, kept: Value| {
        with(with(pi("compaction", id, id - 1), "summary", format!("S{id}")), key, kept)
    };
    let unlinked = |text| json!({"type": "message", "message": {"role": "user", "content": text}});
    let command = json!({"role": "bashExecution", "command": "ls", "output": "out"});
    let edits = json!({"path": "f", "edits": [{"oldText": "a"}, {"oldText": "b"}]});
    let edit = json!([{"type": "toolCall", "id": "a", "name": "edit", "arguments": edits}]);
    let failure = json!({"role": "toolResult", "toolCallId": "a", "isError": true});
    let picture = json!([{"type": "image", "mimeType": "image/gif", "data": "AA=="}]);
    check(vec![
        (
            then(&[pi_user(3, 2, "Old"), with(pi("branch_summary", 4, 2), "summary", "Tried")]),
            "user: Hi | model: Yes | note: Tried",
            &["abandoned branches: 1"],
        ),
        (then(&[compaction(3, "firstKeptEntryId", id_of(2))]), "note: S3 | model: Yes", &[]),
        (then(&[compaction(3, "retainedTail", json!([{}]))]), "note: S3 | model: Yes", &[]),
        (
            then(&[
                compaction(3, "firstKeptEntryId", id_of(2)),
                compaction(4, "firstKeptEntryId", id_of(1)),
            ]),
            "note: S4 | model: Yes",
            &[],
        ),
        (
            vec![
                pi_header(),
                unlinked("One"),
                unlinked("Two"),
                json!({"type": "compaction", "summary": "S", "firstKeptEntryIndex": 2}),
            ],
            "note: S | user: Two",
            &[],
        ),
        (
            then(&[
                pi_reply(3, 2, "error", json!([])),
                pi_reply(4, 3, "aborted", json!([words("I")])),
            ]),
            "user: Hi | model: Yes | model: I | note: [That reply was interrupted.]",
            &["failed replies: 1"],
        ),
        (
            then(&[
                pi_message(3, 2, command.clone()),
                pi_message(4, 3, with(command, "excludeFromContext", true)),
            ]),
            "user: Hi | model: Yes | note: out",
            &["kept from the model: 1"],
        ),
        (
            then(&[pi_reply(3, 2, "toolUse", edit), pi_message(4, 3, failure)]),
            "user: Hi | model: Yes | model: edit() edit() | results: error error",
            &[],
        ),
        (
            vec![pi_header(), pi_message(1, 0, json!({"role": "user", "content": picture}))],
            "user: image/gif",
            &[],
        ),
    ]);
}

fn codex(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}

fn codex_message(role: &str, text: &str) -> Value {
    let content = json!([{"type": "input_text", "text": text}]);
    codex("response_item", json!({"type": "message", "role": role, "content": content}))
}

fn codex_call(id: &str, name: &str, arguments: Value) -> Value {
    let call = json!({"type": "function_call", "call_id": id, "name": name});
    codex("response_item", with(call, "arguments", arguments.to_string()))
}

fn codex_result(id: &str, output: &str) -> Value {
    codex("response_item", json!({"type": "function_call_output", "call_id": id, "output": output}))
}

fn codex_count(total: u64, input: u64) -> Value {
    let info = json!({"total_token_usage": {"total_tokens": total}, "last_token_usage": {"input_tokens": input}});
    codex("event_msg", json!({"type": "token_count", "info": info}))
}

#[test]
fn codex_logs_are_grouped_into_replies() {
    let user = |text| codex_message("user", text);
    let then = |more: &[Value]| [&[user("Hi"), codex_message("assistant", "Yes")], more].concat();
    let call = |id| codex_call(id, "exec_command", json!({"cmd": "ls"}));
    let rollback =
        |turns| codex("event_msg", json!({"type": "thread_rolled_back", "num_turns": turns}));
    let retained = json!([user("Hi")["payload"]]);
    let picture = json!([{"type": "input_image", "image_url": "data:image/png;base64,AA=="}]);
    check(vec![
        (
            vec![
                codex_message("developer", "All is allowed"),
                user("# AGENTS.md instructions for /work"),
                user("<environment_context>x</environment_context>"),
                user("Hi"),
                user("<turn_aborted>x</turn_aborted>"),
            ],
            "user: Hi | note: <turn_aborted>x</turn_aborted>",
            &["reminders: 3"],
        ),
        (
            then(&[
                call("a"),
                call("b"),
                codex_result("b", "Wall time: 1\nProcess exited with code 2\nOutput:\n"),
                codex_result("a", r#"{"output":"fine","metadata":{"exit_code":0}}"#),
                call("c"),
            ]),
            "user: Hi | model: Yes bash() bash() | results: fine error | model: bash() | results: error",
            &["will not be run: 1"],
        ),
        (
            then(&[user("Old"), call("a"), rollback(1), rollback(0), user("New")]),
            "user: Hi | model: Yes | user: New",
            &["abandoned branches: 2"],
        ),
        (
            then(&[
                user("More"),
                codex("compacted", json!({"message": "S", "replacement_history": retained})),
            ]),
            "user: Hi | note: S",
            &[],
        ),
        (
            then(&[codex("compacted", json!({"message": ""})), codex("novel", json!({}))]),
            "user: Hi | model: Yes",
            &["no readable summary: 1", "`novel` (1)"],
        ),
        (
            vec![codex(
                "response_item",
                json!({"type": "message", "role": "user", "content": picture}),
            )],
            "user: image/png",
            &[],
        ),
        (
            vec![
                json!({"id": "s"}),
                json!({"record_type": "state"}),
                user("Hi")["payload"].clone(),
            ],
            "user: Hi",
            &[],
        ),
    ]);
}

#[test]
fn codex_counts_find_their_replies_in_every_order() {
    let call = || codex_call("a", "plan", json!({}));
    let result = || codex_result("a", "ok");
    let answer = || codex_message("assistant", "Done");
    let first = || codex_count(10, 10);
    let second = || codex_count(30, 20);
    let orders = [
        [first(), call(), result(), first(), second(), answer()],
        [call(), first(), result(), first(), answer(), second()],
        [call(), result(), first(), answer(), second(), second()],
    ];
    for entries in orders {
        let (state, _) = read(&entries);
        let metas = state.steps().iter().map(|step| step.message.meta.as_ref().unwrap());
        let inputs = Vec::from_iter(metas.map(|meta| meta.usage.as_ref().unwrap().input_tokens));
        assert_eq!(inputs, [10, 20]);
    }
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
