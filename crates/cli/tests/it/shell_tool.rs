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

#[test]
fn a_timeout_kills_the_whole_group() {
    let mut room = Room::new();
    let ticking = "echo begun; (while :; do echo x >> ticks; sleep 0.02; done) &";
    let late = [
        call("bash", json!({"command": format!("{ticking} sleep 600"), "timeout": 0.5})),
        bash(ticking),
    ];
    let results = room.play(
        &[&late[..], &[bash("cat ticks | wc -l; sleep 0.3; cat ticks | wc -l")]].concat(),
        &[],
    );
    assert_eq!(results[..2], ["!begun\n[timed out after 0.5 s, and was killed]", "begun\n"]);
    let counts: Vec<&str> = results[2].lines().collect();
    assert_eq!(counts[0], counts[1]);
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
