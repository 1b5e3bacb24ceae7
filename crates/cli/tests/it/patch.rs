//! `apply_patch`, the vendors' argument names, and the forms of result that models expect.

use crate::mock::{Mock, text, tool_call};
use crate::room::*;
use serde_json::{Value, json};

const TREE: &str = "find . ../outside ! -name t.jsonl -printf '%p %y %m\\n' | sort; cat $(find . -type f ! -name t.jsonl | sort)";

fn patch(body: &str) -> Value {
    call("apply_patch", json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

fn room_with(settings: &str) -> Room {
    let room = Room::new();
    room.settings(&format!(
        "builtin_tools = ['read', 'write', 'edit', 'apply_patch', 'bash']\n{settings}"
    ));
    room.out("echo 1 > a; echo 1 > run; chmod 755 run; ln -s a link");
    room
}

#[test]
fn a_patch_adds_updates_moves_and_deletes_and_is_undone() {
    let mut room = room_with("");
    let before = room.out(TREE);
    let body = "*** Add File: new/b\n+b\n*** Update File: a\n-1\n+2\n*** Update File: run\n*** Move to: bin/run\n*** Delete File: link\n*** Update File: new/b\n+c";
    assert_eq!(
        room.play(&[patch(body)], &[]),
        ["Success. Updated the following files:\nA new/b\nM a\nM bin/run\nD link\nM new/b"]
    );
    assert_eq!(room.out("cat a new/b; test -x bin/run; ls"), "2\nb\nc\na\nbin\nnew\nt.jsonl\n");
    room.yoke(&["undo"]).exits(0);
    assert_eq!(room.out(TREE), before);
}

#[test]
fn a_patch_that_fails_anywhere_changes_nothing() {
    let endings = [
        ("*** Update File: run\n-9\n+2", "These lines were not found"),
        ("*** Update File: ran\n-1\n+2", "Did you mean run"),
        ("*** Add File: run\n+2", "exists already"),
        ("*** Delete File: new", "There is no file"),
        ("*** Add File: run/inside\n+2", "Cannot write run/inside"),
        ("*** Add File: .git/config\n+2", "is protected"),
        ("*** Update File: run\n*** Move to: ../outside/run", "needs approval"),
        ("*** Rename File: run", "of the patch"),
    ];
    let mut room = room_with("on_ask = 'deny'");
    let before = room.out(TREE);
    for (ending, words) in endings {
        has(
            &room.play(
                &[patch(&format!("*** Add File: new/b\n+b\n*** Update File: a\n-1\n+2\n{ending}"))],
                &[],
            )[0],
            words,
        );
        assert_eq!(room.out(TREE), before, "{ending}");
    }
}

#[test]
fn rules_judge_each_file_under_any_tool_and_any_name() {
    let guards = ["path = 'run'", "tool = 'edit'\npath = 'run'", "when = \"args.path == 'run'\""];
    for guard in guards {
        let mut room = room_with(&format!("[[rules]]\n{guard}\nthen = 'deny'"));
        let calls = [
            patch("*** Update File: a\n-1\n+2\n*** Update File: run\n-1\n+2"),
            patch("*** Update File: run\n*** Move to: moved"),
            patch("*** Delete File: run"),
            call("edit", json!({"file_path": "run", "old_string": "1", "new_string": "2"})),
            patch("*** Update File: a\n-1\n+3"),
        ];
        room.play(&calls, &[]);
        assert_eq!(room.decided("decision"), ["deny", "deny", "deny", "deny", "allow"], "{guard}");
    }
    let mut room = room_with(
        "autonomy = 'approve'\non_ask = 'deny'\n[[rules]]\ntool = 'edit'\npath = 'a'\nthen = 'allow'",
    );
    room.play(
        &[
            patch("*** Update File: a\n-1\n+2"),
            patch("*** Update File: a\n-2\n+3\n*** Update File: run\n-1\n+2"),
            patch("*** Delete File: a"),
        ],
        &[],
    );
    assert_eq!(room.decided("decision"), ["allow", "deny", "deny"]);
}

/// The tools that a model of this name is offered, and the results of its calls.
fn with_model(model: &str, flags: &[&str], calls: &[(&str, Value)]) -> (Vec<String>, Vec<String>) {
    let mut room = Room::new();
    room.put("f", "one\ntwo\n");
    let replies = calls.iter().map(|(name, arguments)| tool_call(name, arguments.clone()));
    let mock = Mock::scripted(&mut room, replies.chain([text("done")]).collect());
    room.run(&[&["-d", &format!("openai/{model}"), "--base-url", &mock.url], flags].concat())
        .exits(0);
    let tools = mock.requests()[0]["tools"].as_array().unwrap().clone();
    (
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect(),
        room.results(),
    )
}

#[test]
fn gpt_gets_the_patch_tool_unless_the_user_has_named_the_tools() {
    let input = "*** Begin Patch\n*** Update File: f\n-one\n+1\n*** End Patch";
    let calls = [
        ("apply_patch", json!({"input": input})),
        ("edit", json!({"path": "f", "old": "two", "new": "2"})),
    ];
    let (tools, results) = with_model("gpt-5.6", &[], &calls);
    assert_eq!(tools, ["read", "write", "apply_patch", "bash"]);
    assert_eq!(results[1], "Replaced 1 place in f.\n     1\t1\n     2\t2");
    for (model, flags) in
        [("gpt-5.6", &["-c", "builtin_tools=['read','write','edit','bash']"][..]), ("other", &[])]
    {
        let (tools, results) = with_model(model, flags, &calls);
        assert!(tools[2] == "edit" && results[0].starts_with('!'), "{model}");
    }
}

#[test]
fn claude_reads_numbered_lines() {
    let read = [("read", json!({"file_path": "f", "offset": 2}))];
    assert_eq!(with_model("claude-opus-5-5", &[], &read).1, ["     2\ttwo\n"]);
    assert_eq!(with_model("claude-opus-5-5", &["-c", "line_numbers=false"], &read).1, ["two\n"]);
    let mut room = Room::new();
    room.put("f", "x\n".repeat(90));
    let page = room
        .play(
            &[call("read", json!({"path": "f"}))],
            &["-c", "line_numbers=true", "-c", "max_output_bytes=200"],
        )
        .remove(0);
    assert!(page.ends_with("    23\tx\n[Lines 1-23. For more, read with offset 24.]"), "{page}");
}
