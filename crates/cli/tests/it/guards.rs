//! What ends a run that is going nowhere.

use crate::room::*;
use serde_json::{Value, json};

fn read(path: &str) -> Value {
    call("read", json!({"path": path}))
}

#[test]
fn three_invalid_proposals_in_a_row_fail_the_run() {
    let mut room = Room::new();
    let (unknown, mistyped) = (call("reed", json!({})), call("read", json!({"path": 5})));
    room.script(&[unknown.clone(), say(" "), read("."), unknown, say(""), mistyped, say("done")]);
    room.run(&[]).exits(1).says("three invalid proposals");
    has(&room.results()[0], "Did you mean read?");
    has(&room.results()[3], r#"`path`: 5 is not of type "string""#);
    assert_eq!(room.run(&[]).exits(0).out, "done\n");
}

#[test]
fn a_repeating_model_is_warned_and_then_stopped() {
    let reordered = json!({"functionCall": {"id": "x", "name": "read", "argumentsJson": "{ \"limit\":1, \"path\": \"a\" }"}});
    let same = [json!([say("Again."), call("read", json!({"path": "a", "limit": 1}))]), reordered];
    for cycle in [same, [read("a"), read("b")]] {
        let mut room = Room::new();
        room.script(&cycle.iter().cycle().take(40).cloned().collect::<Vec<_>>());
        room.run(&[]).exits(3).says("repeating");
        assert!(room.results().len() <= 10);
        has(&room.yoke(&["show", "--as-model"]).out, "you have repeated this call 3 times");
    }
}

#[test]
fn work_that_only_looks_repetitive_goes_on() {
    let mut room = Room::new();
    room.play(&vec![bash("echo x >> tally; wc -l tally"); 12], &[]);
    room.play(&Vec::from_iter((0..30).map(|n| read(&format!("file{n}")))), &[]);
    room.play(
        &Vec::from_iter((0..8).flat_map(|n| [write("code", &n.to_string()), bash("false")])),
        &[],
    );
}

#[test]
fn raising_a_budget_resumes_and_a_new_prompt_resets_it() {
    let mut room = Room::new();
    room.script(&[
        bash("echo 1"),
        bash("echo 2"),
        bash("echo 3"),
        say("one"),
        bash("echo 4"),
        say("two"),
    ]);
    room.run(&["--max-steps", "2"]).exits(3).says("--max-steps");
    assert_eq!(room.results().len(), 2);
    assert_eq!(room.run(&["--max-steps", "4"]).exits(0).out, "one\n");
    assert_eq!(
        room.run(&["--max-steps", "2", "--max-tool-calls", "1", "more"]).exits(0).out,
        "two\n"
    );
}

#[test]
fn the_call_budget_holds_inside_one_step() {
    let mut room = Room::new();
    room.script(&[json!([write("a", ""), write("b", ""), write("c", "")]), say("done")]);
    room.run(&["--max-tool-calls", "2"]).exits(3);
    assert!(room.exists("b") && !room.exists("c"));
}

#[test]
fn recorded_seconds_are_budgeted() {
    let mut room = Room::new();
    room.script(&[call("bash", json!({"command": "sleep 600", "timeout": 900})), say("done")]);
    room.run(&["--max-seconds", "0.1"]).exits(3).says("seconds");
    has(&room.results()[0], "timed out after 0.1 s");
}
