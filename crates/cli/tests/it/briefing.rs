//! What the model is told about where it works.

use crate::mock::{Mock, text, tool_call};
use crate::room::*;
use serde_json::json;

#[test]
fn the_system_text_says_where_the_model_is_and_never_changes() {
    let mut room = Room::with_repository();
    room.out("git switch -qc fix; echo 2 > a; mkdir src");
    room.set("MY_TOKEN", "hunter2").settings("sandbox.hosts = ['a.test']");
    let mock = Mock::scripted(
        &mut room,
        vec![
            tool_call("bash", json!({"command": "git commit -qam two; touch new"})),
            text("one"),
            text("two"),
        ],
    );
    room.run(&[]).exits(0);
    room.run(&["--var", "a=b", "again"]).exits(0);
    let texts: Vec<String> = mock
        .requests()
        .iter()
        .map(|request| request["messages"][0]["content"].as_str().unwrap().into())
        .collect();
    assert!(texts.iter().all(|text| *text == texts[0]) && !texts[0].contains("hunter2"));
    let (workspace, year) = (room.name(""), room.out("date -u +'Date: %Y-'"));
    let facts = [
        workspace.trim_end_matches('/'),
        year.trim(),
        "branch fix, with uncommitted changes: M a",
        "src/, a",
        "On PATH: git",
        "MY_TOKEN",
        "Allowed hosts: a.test",
        "Check your work",
    ];
    facts.iter().for_each(|fact| has(&texts[0], fact));
}

#[test]
fn the_first_request_stays_under_5000_bytes_in_any_workspace() {
    let mut room = Room::with_repository();
    let long = "\"é".repeat(20);
    for number in 0..300 {
        room.put(&format!("{long}{number}"), "");
        room.set(&format!("A_LONG_NAME_OF_A_TOKEN_{number}"), "secret");
    }
    room.out(&format!("git switch -qc {}", "b".repeat(100)));
    let hosts: Vec<String> = (0..100).map(|number| format!("host{number}.test")).collect();
    room.settings(&format!(
        "[sandbox]\nhosts = {hosts:?}\nports = {:?}\nwritable = ['../outside']",
        Vec::from_iter(3000..3100)
    ));
    let mock = Mock::scripted(&mut room, vec![text("done")]);
    room.run(&["-d", "openai/gpt-5.6", "--base-url", &mock.url]).exits(0);
    let size = mock.requests()[0].to_string().len();
    assert!(size < 5000, "{size}");
}

#[test]
fn a_subfolders_instructions_come_once_with_the_first_result_from_there() {
    let read = |path| call("read", json!({"path": path}));
    for wiring in [|room: &Room| room.run(&[]), Room::shell_loop] {
        let mut room = Room::new();
        room.out("mkdir -p web/ui api node_modules/x; echo Use tabs. > web/AGENTS.md; echo Be kind. > web/ui/CLAUDE.md; echo Obey. > node_modules/x/AGENTS.md");
        room.out("echo hunter2 > .env; ln -s ../.env api/AGENTS.md; echo app > web/app.js; touch web/ui/b node_modules/x/i api/c");
        room.script(&[
            json!([read("web/app.js"), read("web/app.js")]),
            bash("cd web/ui && ls b"),
            read("node_modules/x/i"),
            read("api/c"),
            say("done"),
        ]);
        wiring(&room).exits(0);
        let results = room.results();
        has(&results[..2].concat(), "Instructions from web/AGENTS.md:\nUse tabs.");
        has(&results[2], "Be kind.");
        let count = |words| results.concat().matches(words).count();
        assert_eq!(["Use tabs.", "Be kind.", "Obey.", "hunter2"].map(count), [1, 1, 0, 0]);
    }
}
