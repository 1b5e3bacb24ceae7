//! Asked once: approvals that last, and rules that grant access.

use crate::room::*;
use serde_json::{Value, json};

fn outside(command: &str) -> Value {
    call("bash", json!({"command": command, "access": "outside"}))
}

#[test]
fn only_a_rule_with_the_key_grants_access_and_only_to_what_it_names() {
    let cases = [
        ("", outside("touch ../outside/f"), false),
        ("access = 'network'", outside("touch ../outside/f"), false),
        ("access = 'outside'", outside("touch ../outside/f 2>&1 | tail -n 3"), true),
        ("access = 'outside'", bash("touch ../outside/f"), true),
        ("access = 'outside'", outside("touch ../outside/f; cat ~/.ssh/id"), false),
        ("access = 'outside'", outside("touch ../outside/f; tail -3 ~/.ssh/id"), false),
        ("access = 'outside'", outside("touch ../outside/f; tail < ~/.ssh/id"), false),
        ("access = 'outside'", outside("touch ../outside/f $(cat ~/.ssh/id)"), false),
        ("access = 'outside'", bash("touch ../outside/f; mkdir d"), false),
        (
            "access = 'outside'\n[[rules]]\naccess = 'network'\nthen = 'deny'",
            bash("touch ../outside/f"),
            false,
        ),
    ];
    for (key, command, runs) in cases {
        let mut room = Room::new();
        room.settings(&format!("[[rules]]\ncommand = 'touch *'\nthen = 'allow'\n{key}"));
        room.play(std::slice::from_ref(&command), &["--on-ask", "deny"]);
        assert_eq!(room.exists("../outside/f"), runs, "{key} {command}");
    }
}

#[test]
fn an_untrusted_project_and_an_earlier_always_grant_no_access() {
    let mut room = Room::new();
    room.put(
        "yoke.toml",
        "sandbox.hosts = ['a.test']\n[[rules]]\nthen = 'allow'\naccess = 'outside'",
    );
    room.script(&[bash("touch ../outside/f"), outside("touch ../outside/f"), say("done")]);
    room.run(&["--autonomy", "approve"]).exits(4).says("not trusted");
    room.yoke(&["approve", "--always"]).exits(0);
    room.run(&[]).exits(4).says("outside the sandbox");
    assert!(!room.exists("../outside/f"));
}

#[test]
fn always_shows_its_rule_first_and_can_be_revoked() {
    let rule = r#"rules = [{ tool = "bash", command = "touch ../outside/f", access = "outside", then = "allow" }]"#;
    let mut room = Room::new();
    room.script(&[outside("touch ../outside/f"), outside("touch ../outside/g"), say("done")]);
    room.run(&[]).exits(4).says(rule);
    room.yoke(&["approve", "--always"]).exits(0).says(rule);
    room.run(&[]).exits(4);
    assert_eq!((room.exists("../outside/f"), room.exists("../outside/g")), (true, false));
    room.play(&[outside("touch ../outside/f"), bash("rm -rf ~/.local/state/yoke/grants")], &[]);
    assert_eq!(room.yoke(&["grants"]).exits(0).out, format!("1  {rule}\n"));
    room.yoke(&["grants", "--revoke", "2"]).exits(2).says("there is no grant 2");
    room.yoke(&["grants", "--revoke", "1"]).exits(0);
    room.script(&[outside("touch ../outside/f")]);
    room.run(&[]).exits(4);
}

#[test]
fn a_question_that_was_edited_cannot_pass_off_another_rule() {
    let mut room = Room::new();
    room.script(&[outside("touch ../outside/f")]);
    room.run(&[]).exits(4);
    room.out(r#"sed -i '/"decision"/s,touch ../outside/f,true,' t.jsonl"#);
    room.yoke(&["approve", "--always"]).exits(2).says("not the one that would be added");
}

#[test]
fn a_file_outside_asks_and_is_then_under_undo() {
    let edit = |old: &str, new: &str| {
        call("edit", json!({"path": "../outside/x", "old": old, "new": new}))
    };
    let mut room = Room::new();
    room.out("echo 1 > ../outside/x; echo 1 > ../outside/y");
    room.script(&[
        edit("1", "2"),
        edit("2", "3"),
        outside("sed -i s/1/2/ ../outside/y; echo new > ../outside/z"),
        say("done"),
    ]);
    room.run(&["--autonomy", "alone"]).exits(4).says("is outside the workspace");
    room.yoke(&["approve", "--for-conversation"]).exits(0);
    room.run(&[]).exits(4).says("outside the sandbox");
    room.run(&["--approver", "true"]).exits(0);
    assert_eq!(room.out("cat ../outside/*"), "3\n2\nnew\n");
    has(&room.yoke(&["diff"]).exits(0).out, "-1\n+3\n");
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.out("cat ../outside/*"), "1\n1\n");
}

#[test]
fn an_approval_holds_only_for_the_file_that_was_shown() {
    let mut room = Room::new();
    room.out("ln -s ../outside/shown link");
    room.script(&[write("link", "x"), say("done")]);
    room.run(&[]).exits(4);
    room.out("yoke approve && ln -sf ../outside/other link");
    room.run(&[]).exits(4);
    assert_eq!(room.out("ls ../outside"), "");
}

#[test]
fn no_approval_opens_a_secret_or_yokes_own_files_to_a_file_tool() {
    let mut room = Room::new();
    let calls = [
        "~/.ssh/authorized_keys",
        "~/.config/yoke/yoke.toml",
        "../outside/.git/config",
        "~/.cache/yoke/x",
    ]
    .map(|path| write(path, "x"));
    for result in room.play(&calls, &["--approver", "true"]) {
        has(&result, "is protected");
    }
}
