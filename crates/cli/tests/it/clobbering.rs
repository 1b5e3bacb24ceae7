//! A write keeps what the model has not seen.

use crate::room::*;
use serde_json::{Value, json};

fn read(path: &str) -> Value {
    call("read", json!({"path": path}))
}

/// The results of `first`, and of `second` in a later turn, with the user's `script` in between.
fn around(room: &mut Room, first: &[Value], script: &str, second: &[Value]) -> Vec<String> {
    room.script(&[first, &[say("one")], second, &[say("two")]].concat());
    room.run(&[]).exits(0);
    room.out(script);
    room.run(&["again"]).exits(0);
    room.results().split_off(first.len())
}

#[test]
fn a_file_that_changed_since_it_was_read_is_not_replaced() {
    let delete = call(
        "apply_patch",
        json!({"input": "*** Begin Patch\n*** Delete File: notes\n*** End Patch"}),
    );
    let edit = call("edit", json!({"path": "notes", "old": "old", "new": "edited"}));
    let cases = [
        (read("notes"), vec![write("notes", "new")]),
        (read("./link"), vec![write("notes", "new")]),
        (bash("cat notes"), vec![write("link", "new")]),
        (write("notes", "old\n"), vec![write("notes", "new")]),
        (read("notes"), vec![edit, write("notes", "new")]),
        (read("notes"), vec![bash("echo more >> notes"), write("notes", "new")]),
        (read("notes"), vec![delete]),
    ];
    for (look, changes) in cases {
        let mut room = Room::new();
        room.settings("builtin_tools = ['read', 'write', 'edit', 'bash', 'apply_patch']");
        room.out("echo old > notes; ln -s notes link");
        let results = around(&mut room, &[look], "echo mine >> notes", &changes);
        has(results.last().unwrap(), "!notes has changed since you last read it");
        has(&room.get("notes"), "mine");
    }
}

#[test]
fn a_write_goes_ahead_when_nothing_unseen_is_lost() {
    let cases = [
        ("echo mine >> notes", vec![read("notes")]),
        ("touch notes; cp notes x; mv x notes", vec![]),
        ("rm notes", vec![]),
        (":", vec![bash("sed -i s/old/formatted/ notes")]),
        (":", vec![call("edit", json!({"path": "notes", "old": "old", "new": "edited"}))]),
    ];
    for (script, mut calls) in cases {
        let mut room = Room::new();
        room.put("notes", "old\n");
        calls.push(write("notes", "new"));
        let results = around(&mut room, &[read("notes")], script, &calls);
        assert_eq!(room.get("notes"), "new", "{results:?}");
    }
}

#[test]
fn a_file_that_did_not_fit_in_a_result_is_not_replaced_until_its_end_is_read() {
    let mut room = Room::new();
    room.out("seq 6000 > long");
    let rest = call("read", json!({"path": "long", "offset": 4000}));
    let results = room.play(&[read("long"), write("long", "1"), rest, write("long", "2")], &[]);
    has(&results[1], "!You have read only a part of long");
    assert_eq!(room.get("long"), "2");
}

#[test]
fn bytes_that_the_model_cannot_see_are_named_and_kept() {
    let mut room = Room::new();
    room.put("latin", b"size=4\n# se\xf1or\n");
    room.put("paper.pdf", [&b"%PDF-1.4\n"[..], &[b'a'; 10_000], &[0xff; 5000]].concat());
    room.out("echo old > a; ln a b");
    let edit = |path, old, new| call("edit", json!({"path": path, "old": old, "new": new}));
    let back = write("latin", "size=5\n# se\u{fffd}or\n");
    let results = room.play(
        &[read("latin"), back, edit("latin", "4", "5"), read("paper.pdf"), edit("a", "old", "new")],
        &[],
    );
    has(&results[0], "[This file is not UTF-8 text.");
    has(&results[1], "!The file's encoding is not UTF-8");
    assert_eq!(std::fs::read(room.path("latin")).unwrap(), b"size=5\n# se\xf1or\n");
    assert_eq!(results[3], "!This is a binary file (application/pdf) of 15009 bytes, not text.");
    has(&results[4], "[a was one of 2 hard links to a file. The others keep the old content.]");
}
