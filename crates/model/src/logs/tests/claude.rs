//! Claude Code's logs.

use super::*;

pub fn claude(kind: &str, id: u32, parent: u32) -> Value {
    json!({"type": kind, "uuid": id_of(id), "parentUuid": id_of(parent), "cwd": "/work"})
}

pub fn claude_user(id: u32, parent: u32, content: impl Into<Value>) -> Value {
    with(claude("user", id, parent), "message", json!({"content": content.into()}))
}

pub fn claude_reply(id: u32, parent: u32, reply: &str, block: Value) -> Value {
    with(claude("assistant", id, parent), "message", json!({"id": reply, "content": [block]}))
}

pub fn claude_call(id: &str, name: &str, input: Value) -> Value {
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
