//! A conversation runs on as it began, unless a flag changes that.

use crate::room::*;
use serde_json::json;

fn room_with_send() -> Room {
    let mut room = Room::new();
    room.settings("[tools.send]\ncommand = ['true']");
    room.script(&[
        say("one"),
        call("send", json!({})),
        say("two"),
        call("send", json!({})),
        say("three"),
    ]);
    room
}

#[test]
fn the_device_the_level_the_budget_and_the_review_stay() {
    let mut room = room_with_send();
    let (_, device) = room.env.pop().unwrap();
    let flags =
        ["-d", &device, "--autonomy", "alone", "--max-steps", "7", "--until", "echo >> checks"];
    room.yoke(&[&["run"], &flags[..], &["go"]].concat()).exits(0);
    assert_eq!(room.yoke(&["run", "--continue", "again"]).exits(0).out, "two\n");
    assert_eq!(room.get("checks"), "\n\n");
    assert_eq!(room.yoke(&["status", "--json"]).json()["budget"]["max_steps"], 7);
}

#[test]
fn a_flag_changes_what_is_remembered_and_the_change_is_a_record() {
    let room = room_with_send();
    room.run(&["--autonomy", "alone", "--max-steps", "7"]).exits(0);
    room.run(&["again"]).exits(0);
    assert_eq!(room.events("settings"), [json!(null); 0]);
    room.run(&["--autonomy", "approve", "once more"]).exits(4);
    room.run(&[]).exits(4);
    let changes = room.events("settings");
    assert_eq!(changes.len(), 1);
    assert_eq!(changes[0]["keys"]["autonomy"], "approve");
    assert_eq!(changes[0]["keys"]["budget"]["max_steps"], 7);
}

#[test]
fn flags_can_be_forgotten() {
    let room = room_with_send();
    room.run(&["--autonomy", "alone"]).exits(0);
    room.run(&["--forget-flags", "again"]).exits(4);
}

#[test]
fn settings_from_an_edited_transcript_can_only_tighten() {
    let room = room_with_send();
    room.run(&["--autonomy", "limit", "--max-steps", "7"]).exits(0);
    let edited = r#""autonomy":"alone","review":{"until":"touch ran"}"#;
    room.put("t.jsonl", room.get("t.jsonl").replace(r#""autonomy":"limit""#, edited));
    room.run(&["again"]).exits(4).says("recorded elsewhere or edited");
    assert!(!room.exists("ran"));
    assert_eq!(room.yoke(&["status", "--json", "t.jsonl"]).json()["budget"]["max_steps"], 7);
}

#[test]
fn a_limit_with_no_priced_tool_warns() {
    let room = room_with_send();
    room.run(&["-c", "limits.hard_cap=5"]).exits(0).says("no tool has a price");
}
