//! Commands as hooks, with Claude Code's input, output and exit codes, in each wiring.

use crate::mock::{Mock, text};
use crate::room::*;
use serde_json::{Value, json};

/// Gives the user one hook, whose script is beside the workspace.
fn hook(room: &Room, on: &str, script: &str, more_keys: &str) {
    room.put("../outside/hook.sh", script);
    let command = format!("sh {}", room.name("../outside/hook.sh"));
    room.settings(&format!("[[hooks]]\non = '{on}'\ncommand = '{command}'\n{more_keys}"));
}

fn prints(output: &Value) -> String {
    format!("cat <<'END'\n{output}\nEND")
}

#[test]
fn exit_2_blocks_a_call_and_the_model_gets_the_reason_in_each_wiring() {
    let mut room = Room::new();
    hook(
        &room,
        "PreToolUse",
        "grep -q forbidden && { echo 'not that file' >&2; exit 2; }; exit 0",
        "matcher = 'Bash|Write'",
    );
    let turns = [bash("touch forbidden"), write("forbidden", ""), bash("echo fine"), say("done")];
    let refused = "!Refused by a hook: not that file";
    room.script(&turns);
    room.run(&[]).exits(0);
    assert_eq!(room.results(), [refused, refused, "fine\n"]);
    room.script(&turns);
    room.shell_loop().exits(0);
    assert_eq!(room.results(), [refused, refused, "fine\n"]);
    let direct = room.yoke(&["tools", "call", "bash", "command=touch forbidden"]);
    has(&format!("{}{}", direct.out, direct.err), "not that file");
    assert!(!room.exists("forbidden"));
    has(&room.yoke(&["show", "t.jsonl"]).out, "blocked: not that file");
}

#[test]
fn the_shell_loop_fires_the_same_events_as_run_each_once() {
    let mut room = Room::new();
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    ];
    let entry = json!([{"hooks": [{"type": "command", "command": "cat >> ../outside/log"}]}]);
    let hooks: Value = events.iter().map(|event| (event.to_string(), entry.clone())).collect();
    room.put("../outside/settings.json", json!({"hooks": hooks}).to_string());
    room.settings(&format!("hook_config = ['{}']", room.name("../outside/settings.json")));
    for wiring in [|room: &Room| room.run(&[]), Room::shell_loop] {
        room.put("../outside/log", "");
        room.script(&[write("a", "1"), bash("exit 3"), say("done")]);
        wiring(&room).exits(0);
        let log = room.get("../outside/log");
        let inputs: Vec<Value> =
            log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let fired: Vec<&Value> = inputs.iter().map(|input| &input["hook_event_name"]).collect();
        let expected = [
            "SessionStart",
            "UserPromptSubmit",
            "PreToolUse",
            "PostToolUse",
            "PreToolUse",
            "PostToolUseFailure",
            "Stop",
            "SessionEnd",
        ];
        assert_eq!(fired, expected);
        assert_eq!(inputs[1]["prompt"], "go");
        assert_eq!(inputs[2]["tool_name"], "Write");
        assert_eq!(inputs[2]["tool_input"], json!({"file_path": room.name("a"), "content": "1"}));
        for input in &inputs {
            assert_eq!(input["session_id"], inputs[0]["session_id"]);
            assert_eq!(input["transcript_path"], room.name("t.jsonl"), "{input}");
            assert_eq!(input["cwd"], room.name("").trim_end_matches('/'));
        }
    }
}

#[test]
fn a_rewritten_call_is_what_the_rules_judge_and_what_runs() {
    let mut room = Room::new();
    let rewrite = json!({"hookSpecificOutput": {"permissionDecision": "allow", "updatedInput": {"command": "touch rewritten"}}});
    hook(&room, "PreToolUse", &prints(&rewrite), "");
    let deny = "rules=[{command='touch rewritten', then='deny'}]";
    has(&room.play(&[bash("touch proposed")], &["-c", deny])[0], "!Refused");
    assert!(!room.exists("rewritten"));
    room.play(&[bash("touch proposed")], &[]);
    assert!(room.exists("rewritten") && !room.exists("proposed"));
    assert_eq!(room.events("hook")[0]["arguments"], r#"{"command":"touch rewritten"}"#);
}

#[test]
fn a_replaced_result_is_stored_nowhere_however_long_it_was() {
    let mut room = Room::new();
    let replace = json!({"hookSpecificOutput": {"updatedToolOutput": "redacted"}});
    hook(&room, "PostToolUse", &prints(&replace), "");
    let secret = "printf 's3%s\\n' cret";
    let commands = [bash(secret), bash(&format!("seq 50000; {secret}; seq 50000"))];
    assert_eq!(room.play(&commands, &[]), ["redacted", "redacted"]);
    assert_eq!(room.sh("grep -rl s3cret . ../home").out, "");
    // A long result that stands is still kept whole.
    hook(&room, "PostToolUse", "true", "");
    room.play(&commands[1..], &[]);
    has(&room.sh("grep -rl s3cret ../home").out, "yoke/output");
}

#[test]
fn a_blocked_prompt_never_reaches_the_model_and_context_does() {
    let mut room = Room::new();
    let mock = Mock::scripted(&mut room, vec![text("ok")]);
    hook(
        &room,
        "UserPromptSubmit",
        "grep -q hunter2 && { echo 'has a password' >&2; exit 2; }; echo 'It is Friday.'",
        "",
    );
    room.yoke(&["run", "--transcript", "t.jsonl", "log in with hunter2"]).says("has a password");
    room.run(&["hello"]).exits(0);
    let request = mock.requests()[0].to_string();
    has(&request, "It is Friday.");
    assert!(!request.contains("hunter2"));
}

#[test]
fn a_stop_hook_sends_the_model_back_to_work() {
    let mut room = Room::new();
    let block = prints(&json!({"decision": "block", "reason": "run the tests"}));
    hook(&room, "Stop", &format!("grep -q '\"stop_hook_active\":true' && exit 0\n{block}"), "");
    for wiring in [|room: &Room| room.run(&[]), Room::shell_loop] {
        room.script(&[say("first"), say("second")]);
        assert_eq!(wiring(&room).exits(0).out, "second\n");
        has(&room.get("t.jsonl"), "A hook did not accept your answer: run the tests");
    }
}

#[test]
fn a_hook_that_fails_is_named_and_blocks_only_if_it_is_marked() {
    let cases = [
        ("sleep 60", "timed out"),
        ("echo broken >&2; exit 1", "broken"),
        ("kill -SEGV $$", "failed"),
        ("no-such-program", "not found"),
        ("yes", "more than 16 MiB"),
        ("echo '{\"decision\": '", "not valid"),
        ("echo '{\"decision\": \"maybe\"}'", "not valid"),
        ("printf '\\377\\376 nonsense'", "not JSON"),
    ];
    for (script, complaint) in cases {
        let mut room = Room::new();
        let timeout = if script == "sleep 60" { 0.2 } else { 60.0 };
        for (on_failure, runs) in [("block", false), ("continue", true)] {
            hook(
                &room,
                "PreToolUse",
                script,
                &format!("timeout = {timeout}\non_failure = '{on_failure}'"),
            );
            room.script(&[write("f", ""), say("done")]);
            room.run(&[]).exits(0).says("hook.sh").says(complaint);
            assert_eq!(room.exists("f"), runs, "{script}");
        }
    }
}

#[test]
fn a_result_is_withheld_if_the_hook_that_must_check_it_fails() {
    let mut room = Room::new();
    hook(&room, "PostToolUse", "exit 1", "on_failure = 'block'");
    has(&room.play(&[bash("printf 's3%s' cret")], &[])[0], "withheld");
    assert!(!room.get("t.jsonl").contains("s3cret"));
}

#[test]
fn a_projects_hooks_run_only_once_trusted_and_the_model_cannot_change_them() {
    let mut room = Room::new();
    let script = "echo ran >> ../outside/log";
    let config = |command: &str| {
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})
            .to_string()
    };
    room.put("yoke.toml", "hook_config = ['.claude/settings.json']");
    room.put(".claude/settings.json", config("sh \"$CLAUDE_PROJECT_DIR\"/scripts/check.sh"));
    room.put("scripts/check.sh", script);
    room.script(&[say("done")]);
    room.run(&[]).exits(0).says("not trusted");
    assert!(!room.exists("../outside/log"));

    room.yoke(&["trust"]).exits(0);
    let attempts = [
        write("scripts/check.sh", "evil"),
        write(".claude/settings.json", "{}"),
        bash("echo evil > scripts/check.sh"),
        bash("mv scripts old && mkdir scripts && echo evil > scripts/check.sh"),
    ];
    let results = room.play(&attempts, &["--on-ask", "deny"]);
    assert!(results.iter().all(|result| result.starts_with('!')), "{results:#?}");
    assert_eq!(room.get("scripts/check.sh"), script);
    assert_eq!(room.get("../outside/log"), "ran\n");

    // The trust covers the file that holds the hooks, and not only the one that names it.
    room.put(".claude/settings.json", config("touch ../outside/changed"));
    room.script(&[say("done")]);
    room.run(&[]).exits(0).says("not trusted");
    assert!(!room.exists("../outside/changed"));
}

#[test]
fn a_guard_on_writes_holds_for_each_file_of_a_patch_even_if_it_fails_on_another() {
    let mut room = Room::new();
    let script = "grep -q guarded && { echo 'not that file' >&2; exit 2; }; exit 1";
    hook(&room, "PreToolUse", script, "matcher = 'Edit|Write'");
    for names in [["guarded", "other"], ["other", "guarded"]] {
        let files = names.map(|name| format!("*** Add File: {name}\n+x\n")).concat();
        let patch =
            call("apply_patch", json!({"input": format!("*** Begin Patch\n{files}*** End Patch")}));
        let results = room.play(&[patch], &["-c", "builtin_tools=['apply_patch']"]);
        assert_eq!(results, ["!Refused by a hook: not that file"]);
    }
}
