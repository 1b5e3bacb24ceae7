//! Kills, Ctrl-C, torn files, second writers and full disks.

use crate::mock::{Mock, Reply, text};
use crate::room::*;
use serde_json::json;
use std::process::Child;

fn start(room: &Room, until: impl Fn() -> bool) -> Child {
    let child = room.command(YOKE, &["run", "--transcript", "t.jsonl", "go"]).spawn().unwrap();
    wait_for(until);
    child
}

fn signal(room: &Room, child: Child, name: &str) -> Run {
    room.sh(&format!("kill -{name} {}", child.id())).exits(0);
    child.wait_with_output().unwrap().into()
}

#[test]
fn an_effect_is_never_repeated_and_a_finished_call_is_kept() {
    for (name, code) in [("KILL", -1), ("INT", 130)] {
        let mut room = Room::new();
        room.script(&[
            bash("echo earlier"),
            json!([write("a", ""), bash("echo x >> tally; exec sleep 60")]),
        ]);
        signal(&room, start(&room, || room.exists("tally") && room.get("tally") == "x\n"), name)
            .exits(code);
        Mock::scripted(&mut room, vec![text("one"), text("two")]);
        room.run(&["go on"]).exits(0);
        room.run(&["and on"]).exits(0);
        let results = room.results();
        assert_eq!(
            (results.len(), &*results[1], room.get("tally")),
            (3, "Wrote 0 bytes to a.", "x\n".into())
        );
        has(&results[2], "may have taken effect");
    }
}

#[test]
fn an_interrupted_read_is_repeated_under_the_same_id() {
    for name in ["KILL", "INT"] {
        let mut room = Room::new();
        room.settings("[tools.look]\neffect = 'read'\ncommand = ['sh', '-c', 'echo $YOKE_CALL_ID >> ids; mkdir once && exec sleep 60; uniq -c ids']");
        room.script(&[call("look", json!({})), say("done")]);
        signal(&room, start(&room, || room.exists("../home/.config/yoke/once")), name);
        room.yoke(&["run", "--continue"]).exits(0);
        assert!(room.results()[0].trim().starts_with("2 "), "{:?}", room.results());
    }
}

#[test]
fn ctrl_c_ends_a_wait_for_the_server_and_a_second_writer_is_refused() {
    let mut room = Room::new();
    let mock = Mock::scripted(&mut room, vec![Reply::Stall(vec![])]);
    let child = start(&room, || mock.requests().len() == 1);
    room.run(&["me too"]).exits(2).says("another process");
    room.sh("yoke act < t.jsonl >> t.jsonl").exits(2).says("another process");
    signal(&room, child, "INT").exits(130);
    room.yoke(&["status", "--answer"]).exits(130);
}

#[test]
fn a_torn_tail_costs_only_itself() {
    let tails: [&[u8]; 3] = [
        br#"{"role":"CHAT_ROLE_USER","content":[{"text":{"text":"half a sen"#,
        b"{\"event\":\"caf\xc3",
        b"{",
    ];
    for (tail, by_filter) in tails.into_iter().flat_map(|tail| [(tail, false), (tail, true)]) {
        let mut room = Room::new();
        room.script(&[say("one"), say("two"), say("three")]);
        room.run(&[]).exits(0);
        room.put("t.jsonl", [room.get("t.jsonl").as_bytes(), tail].concat());
        let second = if by_filter {
            room.sh("yoke codec message --user kiwi >> t.jsonl; yoke run --transcript t.jsonl")
        } else {
            room.run(&["kiwi"])
        };
        assert_eq!(second.exits(0).says("line 4").out, "two\n");
        assert_eq!(room.run(&["lime"]).exits(0).out, "three\n");
        assert_eq!(room.records().len(), 7);
    }
}

#[test]
fn a_whole_last_record_without_its_line_feed_is_kept() {
    let mut room = Room::new();
    room.script(&[say("one"), say("two")]);
    room.run(&[]).exits(0);
    room.put("t.jsonl", room.get("t.jsonl").trim_end());
    assert_eq!(room.run(&["more"]).exits(0).out, "two\n");
    assert_eq!(room.records().len(), 5);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_the_run_before_the_next_effect() {
    let mut room = Room::new();
    room.script(&Vec::from_iter((0..90).map(|n| bash(&format!("echo {n} >> tally")))));
    let script = "mount -t tmpfs -o size=8k disk ../outside; yoke run --transcript ../outside/t go; code=$?; cp ../outside/t t.jsonl; exit $code";
    room.sh(&format!("unshare -Urm sh -c '{script}'")).exits(1).says("free some disk space");
    let effects = room.get("tally").lines().count();
    assert!((1..90).contains(&effects) && effects <= room.events("intent").len());
}

#[test]
fn a_loop_ends_when_the_transcript_cannot_grow() {
    let room = Room::new();
    room.put("t.jsonl", room.yoke(&["codec", "message", "--user", &"word ".repeat(400)]).out);
    room.sh("ulimit -f 1; yoke status --running < t.jsonl").exits(1).says("cannot grow");
}
