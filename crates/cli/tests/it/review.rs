//! Review in stretches, and `--until`.

use crate::mock::{Mock, text};
use crate::room::*;
use serde_json::json;

#[test]
fn a_rejected_stretch_is_rolled_back_in_files_and_context() {
    let mut room = Room::new();
    let steps = [
        write("a", "ok"),
        write("b", "ok"),
        write("c", "BAD"),
        write("stray", ""),
        write("c", "ok"),
    ];
    room.play(&steps, &["--review-every", "2", "--review-command", "! grep -s BAD c"]);
    assert_eq!(room.sh("ls; cat c").out, "a\nb\nc\nt.jsonl\nok");
    assert_eq!(
        Vec::from_iter(room.events("verdict").iter().map(|verdict| verdict["accepted"] == true)),
        [true, false, true]
    );
    let view = room.yoke(&["show", "--as-model"]).out;
    has(&view, "Reason: `! grep -s BAD c` failed:\\nBAD");
    assert!(!view.contains("stray"));
    has(&room.yoke(&["show", "--calls"]).out, "stray");
}

#[test]
fn an_irreversible_call_is_neither_forgotten_nor_silently_repeated() {
    let mut room = Room::new();
    room.settings("autonomy = 'alone'\n[tools.send]\ncommand = ['sh', '-c', 'echo x >> ledger; echo receipt 7']");
    room.script(&[call("send", json!({})), say("done"), call("send", json!({})), say("done")]);
    room.run(&["--review-command", "false"]).exits(4).says("already ran");
    assert_eq!(room.get("../home/.config/yoke/ledger"), "x\n");
    has(&room.yoke(&["show", "--as-model"]).out, "send {} returned: receipt 7");
}

#[test]
fn when_redos_run_out_it_fails_and_says_what_is_on_disk() {
    let tries = [write("f", "1"), say("a"), write("f", "2"), say("b"), write("f", "3"), say("c")];
    let mut room = Room::new();
    room.script(&tries);
    assert_eq!(
        room.run(&["--review-command", "false", "--max-redos", "1"])
            .exits(1)
            .says("rolled back")
            .out,
        ""
    );
    assert!(!room.exists("f"));
    room.script(&tries);
    room.run(&["--until", "grep 3 f", "--max-redos", "1"])
        .exits(1)
        .says("as the last try left them");
    assert_eq!(room.get("f"), "2");
    assert_eq!(room.run(&["--max-redos", "2"]).exits(0).out, "c\n");
}

#[test]
fn the_checks_run_in_the_sandbox() {
    let mut room = Room::new();
    room.play(&[write("check.sh", "touch ran ../outside/f; true")], &["--until", "sh check.sh"]);
    assert!(room.exists("ran") && !room.exists("../outside/f"));
}

#[test]
fn a_second_model_or_a_person_can_review() {
    let mut room = Room::new();
    let mock =
        Mock::scripted(&mut room, vec![text("Hmm, it should say two."), text("**Accept.**")]);
    let tries = [write("f", "one\n"), say("first"), write("f", "two\n")];
    room.play(&tries, &["--review-device", "openai/judge"]);
    has(mock.last_messages()[1]["content"].as_str().unwrap(), "+two");
    assert_eq!(room.yoke(&["status", "--json"]).json()["used"]["tokens"], 200);
    room.sh("rm f").exits(0);
    room.play(&tries, &["--review-every", "9", "--approver", "grep -q +two"]);
    assert_eq!(room.events("cut").len(), 1);
    room.script(&tries);
    room.run(&["--review-every", "9"]).exits(2).says("nobody is there");
}

#[test]
fn a_rejection_survives_a_crash_in_its_rollback() {
    let mut room = Room::new();
    room.play(&[write("bad", ""), say("I wrote bad")], &["--review-command", "test ! -e bad"]);
    let whole = room.get("t.jsonl");
    room.put("t.jsonl", &whole[..whole.find(r#"{"event":"cut""#).unwrap()]);
    assert_eq!(room.run(&[]).exits(0).out, "done\n");
}

#[test]
fn a_rolled_back_call_asks_in_a_later_turn_too() {
    let mut room = Room::new();
    room.settings("autonomy = 'alone'\n[tools.send]\ncommand = ['true']");
    room.script(&[call("send", json!({})), say("done"), call("send", json!({}))]);
    room.run(&["--review-command", "false", "--max-redos", "0"]).exits(1);
    room.run(&["try again"]).exits(4).says("already ran");
}
