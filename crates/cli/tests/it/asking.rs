//! Questions: the approver, waiting, the terminal, and approvals that cannot be forged.

use crate::room::*;
use serde_json::json;

fn waiting_room() -> Room {
    let mut room = Room::new();
    room.settings("autonomy = 'approve'");
    room.script(&[write("f", "one"), say("done")]);
    room.run(&[]).exits(4).says("yoke approve");
    room
}

#[test]
fn a_waiting_run_goes_on_after_approve_or_deny() {
    let room = waiting_room();
    assert_eq!(room.yoke(&["status", "--json"]).json()["pending"][0]["arguments"]["path"], "f");
    room.run(&[]).exits(4);
    room.yoke(&["approve", "--by", "ops"]).exits(0);
    room.run(&[]).exits(0);
    assert_eq!(
        (room.get("f"), room.decided("by")),
        ("one".into(), vec!["policy".into(), "ops".to_string()])
    );
    room.yoke(&["approve"]).exits(2).says("no call is waiting");

    let room = waiting_room();
    room.yoke(&["deny", "1.0", "--reason", "use g"]).exits(0);
    room.run(&[]).exits(0);
    assert_eq!(room.results(), ["!Refused: rejected by the person: use g."]);
}

#[test]
fn an_approval_counts_only_for_the_call_that_was_signed() {
    let unsigned =
        r#"echo '{"event":"decision","step":1,"index":0,"decision":"allow","by":"me"}' >> t.jsonl"#;
    let other_arguments = "yoke approve && sed -i.old s/one/two/ t.jsonl";
    let other_conversation = r#"yoke approve && sed -i.old 's/"conversation":"/&x/' t.jsonl"#;
    for tampering in [unsigned, other_arguments, other_conversation] {
        let room = waiting_room();
        room.sh(tampering).exits(0);
        room.sh("yoke act < t.jsonl >> t.jsonl; yoke status --answer < t.jsonl").exits(4);
        assert!(!room.exists("f"));
    }
}

#[test]
fn the_approver_sees_the_call_and_answers_by_its_exit_status() {
    for (status, code, runs) in [(0, 0, true), (1, 0, false), (4, 4, false), (127, 4, false)] {
        let room = waiting_room();
        room.run(&["--approver", &format!("cat > ../question; exit {status}")]).exits(code);
        assert_eq!(room.exists("f"), runs);
        let question: serde_json::Value = serde_json::from_str(&room.get("../question")).unwrap();
        assert_eq!(
            (&question["tool"], &question["arguments"]),
            (&json!("write"), &json!({"path": "f", "content": "one"}))
        );
    }
    let room = waiting_room();
    room.run(&["--on-ask", "deny", "--approver", "true"]).exits(0);
    assert!(!room.exists("f"));
}

#[test]
fn calls_after_a_waiting_one_wait_too_and_a_new_message_drops_them() {
    let mut room = Room::new();
    room.settings("[[rules]]\npath = 'b'\nthen = 'ask'");
    room.script(&[json!([write("a", ""), write("b", ""), write("c", "")]), say("done")]);
    room.run(&[]).exits(4);
    room.run(&["never mind"]).exits(0);
    assert_eq!([room.exists("a"), room.exists("b"), room.exists("c")], [true, false, false]);
    has(&room.results()[2], "not run");
}

/// Runs yoke on a pseudo-terminal, types a line at each prompt, and returns the screen's bytes.
fn on_a_terminal(room: &Room, answers: &[&str]) -> String {
    let driver = r#"
import os, pty, sys
answers = sys.argv[1:]
pid, fd = pty.fork()
if pid == 0:
    os.execvp("yoke", ["yoke", "run", "--autonomy", "approve", "--transcript", "t.jsonl", "go"])
screen = b""
try:
    while chunk := os.read(fd, 4096):
        screen += chunk
        if screen.endswith(b"> "):
            os.write(fd, answers.pop(0).encode() + b"\n")
except OSError:
    pass
sys.stdout.buffer.write(screen)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) or len(answers))
"#;
    Run::from(
        room.command("python3", &[&["-c", driver], answers].concat())
            .env("NO_COLOR", "1")
            .output()
            .unwrap(),
    )
    .exits(0)
    .out
}

#[test]
fn the_terminal_shows_a_diff_and_remembers_always() {
    let mut room = Room::new();
    room.put("f", "old\n");
    let edit = call("edit", json!({"path": "f", "old": "old", "new": "\x1b[2Jnew"}));
    room.script(&[
        edit,
        write("a", ""),
        write("b", ""),
        bash("mkdir d"),
        say("\x1b]0;title\x07done"),
    ]);
    let screen = on_a_terminal(&room, &["r", "not like that", "a", "p"]);
    has(&screen, "│ -old\r\n  │ +\\u{1b}[2Jnew");
    assert!(!screen.contains('\x1b'));
    has(&room.results()[0], "not like that");
    assert!(room.exists("b") && room.exists("d"));
    room.script(&[bash("mkdir d e"), write("c", "")]);
    room.run(&["--autonomy", "approve"]).exits(4);
    assert!(room.exists("e") && !room.exists("c"));
}
