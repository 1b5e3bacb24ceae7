//! `bash` neither hangs nor floods.

use crate::room::*;
use serde_json::json;
use std::process::Stdio;

#[test]
fn commands_get_no_stdin_terminal_or_editor() {
    let mut room = Room::new();
    room.sh("git init -q && touch f && git add f").exits(0);
    let commit = "git -c user.name=a -c user.email=a@example.com commit";
    room.set("EDITOR", "sleep 600 #").script(&[
        bash("cat"),
        bash("read reply < /dev/tty"),
        bash(commit),
        say("done"),
    ]);
    let flags = [
        "run",
        "--transcript",
        "t.jsonl",
        "--autonomy",
        "alone",
        "-c",
        "sandbox.enabled=false",
        "go",
    ];
    let mut child = room.command(YOKE, &flags).stdin(Stdio::piped()).spawn().unwrap();
    let _left_open = child.stdin.take();
    Run::from(child.wait_with_output().unwrap()).exits(0);
    let results = room.results();
    assert_eq!(results[0], "(no output)");
    has(&results[1], "/dev/tty");
    has(&results[2], "editor");
}

const TICKING: &str = "echo begun; (while :; do echo x >> ticks; sleep 0.02; done) &";
const COUNT_TWICE: &str = "cat ticks | wc -l; sleep 0.3; cat ticks | wc -l";

#[test]
fn a_timeout_kills_the_whole_group() {
    let late = call("bash", json!({"command": format!("{TICKING} sleep 600"), "timeout": 0.5}));
    let results = Room::new().play(&[late, bash(COUNT_TWICE)], &[]);
    assert_eq!(results[0], "!begun\n[timed out after 0.5 s, and was killed]");
    let counts: Vec<&str> = results[1].lines().collect();
    assert_eq!(counts[0], counts[1]);
}

#[test]
fn what_a_command_leaves_running_becomes_a_job() {
    let awaits_more = "n=$(wc -l < ticks); until [ $(wc -l < ticks) -gt $n ]; do sleep 0.02; done";
    let stop = call("bash", json!({"command": "1", "job": "stop"}));
    let results =
        Room::new().play(&[bash(TICKING), bash(awaits_more), stop, bash(COUNT_TWICE)], &[]);
    has(&results[0], "begun\n[what it left in the background is job 1;");
    assert_eq!(results[1..3], ["(no output)", "[job 1 was stopped]"]);
    let counts: Vec<&str> = results[3].lines().collect();
    assert_eq!(counts[0], counts[1]);
}

#[test]
fn waiting_on_a_job_is_no_loop_but_polling_a_finished_one_is() {
    let start = call(
        "bash",
        json!({"command": "until [ -e go ]; do sleep 0.05; done", "background": true}),
    );
    let wait =
        |seconds: f64| call("bash", json!({"command": "1", "job": "output", "timeout": seconds}));
    let waits = [vec![start], vec![wait(0.01); 6], vec![bash("sleep 0.01; ls"); 6]].concat();
    let mut room = Room::new();
    room.script(&[waits.clone(), vec![bash("touch go")], vec![wait(30.0); 9]].concat());
    room.run(&[]).exits(3).says("keeps repeating");
    assert_eq!(room.results().len(), waits.len() + 1 + 5);
}

#[test]
fn a_flood_keeps_its_ends_and_the_true_count() {
    let mut room = Room::new();
    let result = room
        .play(&[bash("echo FIRST; yes filler | head -c 50000000; echo LAST; exit 7")], &[])
        .remove(0);
    assert!(
        result.starts_with("!FIRST\n")
            && result.ends_with("LAST\n[exit status 7]")
            && result.len() < 25_000
    );
    has(&result, &format!("[{} bytes left out", 50_000_011 - 24_000));
    let file = result.split([' ', ']']).find(|word| word.ends_with(".txt")).unwrap();
    assert_eq!(std::fs::metadata(file).unwrap().len(), 32 << 20);
}

#[test]
fn odd_bytes_stay_harmless() {
    let mut room = Room::new();
    let commands = [
        "printf x; yes € | head -n 100000 | tr -d '\\n'",
        r"printf 'ok\x00\xff\x1b[2Jend'",
        "head -c 1000000 /dev/zero | tr '\\0' e >&2; echo out",
    ];
    room.script(&[commands.map(bash).into(), say("done")]);
    assert!(!room.run(&[]).exits(0).err.contains('\x1b'));
    let results = room.results();
    assert!(!results[0].contains('\u{fffd}') && results[0].ends_with('€'));
    assert_eq!(results[1], "ok\u{fffd}\u{fffd}\x1b[2Jend");
    assert!(results[2].ends_with("eout\n"));
}
