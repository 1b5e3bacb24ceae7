//! codex's logs.

use super::*;

pub fn codex(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}

pub fn codex_message(role: &str, text: &str) -> Value {
    let content = json!([{"type": "input_text", "text": text}]);
    codex("response_item", json!({"type": "message", "role": role, "content": content}))
}

pub fn codex_call(id: &str, name: &str, arguments: Value) -> Value {
    let call = json!({"type": "function_call", "call_id": id, "name": name});
    codex("response_item", with(call, "arguments", arguments.to_string()))
}

fn codex_result(id: &str, output: &str) -> Value {
    codex("response_item", json!({"type": "function_call_output", "call_id": id, "output": output}))
}

pub fn codex_count(total: u64, input: u64) -> Value {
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
