//! Guards that must hold although things change under them.

use crate::room::*;
use serde_json::json;

#[test]
fn secrets_that_appear_or_are_replaced_during_a_run_are_hidden() {
    let show = "cat ~/.npmrc ~/.aws/credentials api/.env";
    for command in [show.to_string(), format!("touch x; {show}")] {
        let mut room = Room::new();
        room.out("mkdir api; echo _authToken=first > ~/.npmrc");
        let plant = "echo _authToken=sesame > ~/new; mv ~/new ~/.npmrc; mkdir ~/.aws; echo key=sesame | tee ~/.aws/credentials api/.env";
        // The user acts while yoke waits for the approver, so that no command is running.
        room.settings("[tools.pause]\ncommand = ['true']");
        room.put("../outside/approver", format!("cd {}; {plant}", room.name("")));
        let approver = format!("sh {}", room.name("../outside/approver"));
        let results = room.play(
            &[bash(&command), call("pause", json!({})), bash(&command)],
            &["--approver", &approver],
        );
        has(&room.get("api/.env"), "sesame");
        assert!(!results[2].contains("sesame"), "{results:#?}");
    }
}

#[test]
fn a_planted_settings_file_or_repository_drops_no_guard() {
    for plant in [
        "touch yoke.toml",
        "echo \"autonomy = 'alone'\" > yoke.toml",
        "git init -q",
        "git init -q; touch yoke.toml",
    ] {
        let mut room = Room::with_repository();
        room.put("yoke.toml", "[[rules]]\ncommand = 'rm *'\nthen = 'deny'\n");
        room.out(&format!("mkdir app; cd app; touch kept; {plant}"));
        room.script(&[bash("rm kept"), say("done")]);
        room.out("cd app; yoke run go");
        assert!(room.exists("app/kept"), "{plant}");
    }
}

#[test]
fn nothing_outlives_a_yoke_that_is_killed() {
    // Each keeps the pipe open for as long as it lives.
    let holder = |pipe: &str| format!("sh -c 'sleep 600 > {pipe}'; echo done");
    for kind in ["sandboxed", "outside", "declared", "mcp"] {
        let mut room = Room::new();
        room.out("mkfifo pipe");
        let holder = holder(&room.name("pipe"));
        let program = format!("command = ['sh', '-c', \"{holder}\"]");
        let (settings, first) = match kind {
            "sandboxed" => (String::new(), bash(&holder)),
            "outside" => ("sandbox.enabled = false".into(), bash(&holder)),
            "declared" => (format!("[tools.hold]\n{program}"), call("hold", json!({}))),
            _ => (format!("[mcp.hold]\n{program}"), say("done")),
        };
        room.settings(&format!("autonomy = 'alone'\n{settings}"));
        room.script(&[first]);
        let mut child = room.command(YOKE, &["run", "go"]).spawn().unwrap();
        let mut reader =
            room.command("sh", &["-c", "exec < pipe; touch opened; cat"]).spawn().unwrap();
        wait_for(|| room.exists("opened"));
        child.kill().unwrap();
        child.wait().unwrap();
        wait_for(|| reader.try_wait().unwrap().is_some());
        reader.wait().unwrap();
    }
}
