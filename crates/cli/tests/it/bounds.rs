//! Input past a limit gets a refusal, and the run goes on.

use crate::room::*;
use serde_json::{Value, json};

#[test]
fn a_place_too_far_into_a_file_is_refused() {
    let mut room = Room::new();
    room.out("printf %9000s a > line; truncate -s 200G line");
    let results = room.play(&[call("read", json!({"path": "line", "offset": 2}))], &[]);
    has(&results[0], "past the limit of 1 GiB");
}

#[test]
fn the_pictures_that_one_reply_has_no_room_for_become_errors() {
    let mut room = Room::new();
    room.put("a.png", [&b"\x89PNG"[..], &vec![1; 4_500_000]].concat());
    let reads = Value::from(vec![call("read", json!({"path": "a.png"})); 12]);
    let results = room.play(&[reads], &[]);
    let refused =
        results.iter().filter(|result| result.contains("may hold 20 MiB together")).count();
    assert_eq!([results.len(), refused], [12, 9]);
}

#[test]
fn a_script_of_open_angle_brackets_is_refused() {
    let mut room = Room::new();
    room.settings("code_mode = true");
    let results = room.play(&[call("execute", json!({"code": "a<".repeat(10_000)}))], &[]);
    has(&results[0], "200 open `<`");
}

#[test]
fn the_long_results_of_a_script_stay_out_of_the_transcript_and_still_replay() {
    let mut room = Room::new();
    room.settings("code_mode = true");
    room.put("long", "a".repeat(3 << 20));
    let sum = "let total = 0; for (let n = 0; n < 6; n++) total += (await tools.read({path: 'long'})).length; total";
    let execute = |code: &str| call("execute", json!({"code": code}));
    room.script(&[execute(sum), say("one"), execute("total + 1"), say("two")]);
    room.run(&[]).exits(0);
    room.run(&["again"]).exits(0);
    assert_eq!(room.results(), [(18 << 20).to_string(), ((18 << 20) + 1).to_string()]);
    assert!(room.get("t.jsonl").len() < 7 << 20);
}
