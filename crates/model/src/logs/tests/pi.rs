//! pi's logs.

use super::*;

pub fn pi_header() -> Value {
    json!({"type": "session", "id": "s", "cwd": "/work"})
}

fn pi(kind: &str, id: u32, parent: u32) -> Value {
    json!({"type": kind, "id": id_of(id), "parentId": id_of(parent)})
}

pub fn pi_message(id: u32, parent: u32, message: Value) -> Value {
    with(pi("message", id, parent), "message", message)
}

fn pi_user(id: u32, parent: u32, text: &str) -> Value {
    pi_message(id, parent, json!({"role": "user", "content": text}))
}

pub fn pi_reply(id: u32, parent: u32, reason: &str, content: Value) -> Value {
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
