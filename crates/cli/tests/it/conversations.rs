//! Listing, forking, importing and exporting.

use crate::room::*;
use serde_json::{Value, json};

#[test]
fn a_fork_goes_its_own_way() {
    let mut room = Room::new();
    room.play(&[bash("echo 1"), bash("echo 2")], &[]);
    let original = room.get("t.jsonl");
    let fork = room.yoke(&["fork", "--at", "1"]).exits(0).out;
    assert_eq!(room.yoke(&["status", "--json", fork.trim()]).json()["used"]["steps"], 1);
    let listed = room.yoke(&["list", "--json"]).json();
    assert_eq!([&listed[0]["status"], &listed[1]["status"]], ["running", "done"]);
    assert_eq!(room.yoke(&["run", "--continue"]).exits(0).says(fork.trim()).out, "done\n");
    assert_eq!(room.get("t.jsonl"), original);
    room.yoke(&["fork", "--at", "9"]).exits(2).says("no step 9");
    room.yoke(&["fork", "-o", "t.jsonl"]).exits(2).says("exists");
}

#[test]
fn openai_messages_survive_the_trip_with_their_repeated_ids() {
    let call = |city: &str| json!({"id": "c", "type": "function", "function": {"name": "weather", "arguments": format!("{{\"city\": \"{city}\"}}")}});
    let result = |text: &str| json!({"role": "tool", "tool_call_id": "c", "content": text, "name": "weather"});
    let picture = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}});
    let messages = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Where?"}, picture]},
        {"role": "assistant", "content": null, "tool_calls": [call("Oslo"), call("Rome")]}, result("4C"), result(""),
        {"role": "assistant", "content": "Oslo."},
    ]);
    let room = Room::new();
    let transcript = room
        .pipe(format!("\u{feff}{messages:#}"), &["codec", "import", "--from", "openai"])
        .exits(0)
        .out;
    assert_eq!(room.pipe(&transcript, &["codec", "export", "--to", "openai"]).json(), messages);
    let anthropic: Value = room.pipe(&transcript, &["codec", "export", "--to", "anthropic"]).json();
    let (calls, results) =
        (&anthropic["messages"][1]["content"], &anthropic["messages"][2]["content"]);
    assert!(calls[0]["id"] != calls[1]["id"] && calls[1]["id"] == results[1]["tool_use_id"]);
    let again =
        room.pipe(anthropic.to_string(), &["codec", "import", "--from", "anthropic"]).exits(0).out;
    assert_eq!(room.pipe(again, &["codec", "export", "--to", "anthropic"]).json(), anthropic);
    room.pipe(r#"[{"role": "robot"}]"#, &["codec", "import"]).exits(2).says("message 1");
}

#[test]
fn what_format_version_1_stored_still_opens() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/version-1.jsonl");
    let room = Room::new();
    let status = room.yoke(&["status", "--json", sample]).json();
    assert_eq!(
        [&status["status"], &status["answer"], &status["memory"]["colour"]],
        ["done", "Done.", "teal"]
    );
    assert_eq!(status["used"]["spend"], 0.0);
    let view = room.yoke(&["show", "--as-model", sample]).exits(0).out;
    assert!(view.contains("A reviewer rejected") && !view.contains(r#""name":"read""#));
}
