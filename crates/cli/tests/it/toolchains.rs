//! What ordinary programs need: a temp folder, their caches, variables and `.env` files; and hints
//! that come only when something was blocked.

use crate::room::*;
use serde_json::json;

#[test]
fn tmp_is_private_to_the_conversation_and_the_file_tools_share_it() {
    let mut room = Room::new();
    let of_machine = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    std::fs::write(&of_machine, "the user's").unwrap();
    let (theirs, ours) =
        (of_machine.path().display().to_string(), format!("{}.ours", of_machine.path().display()));
    let calls = [
        bash(&format!(
            "echo 1 > {ours}; ln -s {ours} link; ln -s {} /tmp/escape",
            room.name("../outside")
        )),
        call("edit", json!({"path": "link", "old": "1", "new": "2"})),
        bash(&format!("cat {ours}")),
        call("read", json!({"path": theirs})),
        bash(&format!("cat {theirs}")),
        bash(&format!("cat /dev/yoke{theirs}")),
        write("/tmp/escape/f", ""),
        say("done"),
    ];
    room.set("YOKE_ON_ASK", "deny").script(&calls);
    room.shell_loop().exits(0);
    let results = room.results();
    assert_eq!([&results[2], &results[3], &results[5]], ["2\n", "the user's", "the user's"]);
    has(&results[4], &format!("can be read at /dev/yoke{theirs}"));
    assert!(!std::path::Path::new(&ours).exists() && !room.exists("../outside/f"));
    assert!(room.play(&[bash(&format!("cat {ours}"))], &[])[0].starts_with('!'));
}

#[test]
fn the_users_caches_are_read_in_place_and_never_changed() {
    let mut room = Room::new();
    let caches =
        "~/.cache/pip ~/.npm ~/.cargo/registry ~/go/pkg/mod ~/.gradle ~/.local/share/pnpm/store";
    room.out(&format!("for cache in {caches}; do mkdir -p $cache; echo old > $cache/f; done; echo hunter2 > ~/.cargo/credentials.toml"));
    let calls = [
        bash(&format!(
            ": pnpm; for cache in {caches}; do cat $cache/f; echo poison > $cache/f; echo new > $cache/g; done; cat ~/.cargo/credentials.toml >&2"
        )),
        bash("cat ~/.npm/g"),
        call("read", json!({"path": "~/.cargo/registry/g"})),
        say("done"),
    ];
    room.script(&calls);
    room.shell_loop().exits(0);
    let results = room.results();
    assert!(
        results[0].starts_with(&"old\n".repeat(6)) && !results[0].contains("hunter2"),
        "{results:#?}"
    );
    assert_eq!(results[1..], ["new\n", "new\n"]);
    assert_eq!(
        room.out(&format!("for cache in {caches}; do cat $cache/*; done")),
        "old\n".repeat(6)
    );
}

#[test]
fn a_cache_that_the_user_lacks_has_a_place() {
    let places =
        "$CARGO_HOME $npm_config_cache $GOPATH $UV_TOOL_DIR $pnpm_config_store_dir ~/.cache/pip";
    let mut room = Room::new();
    assert_eq!(room.work(&[&format!("mkdir -p {places} && ls -d {places} | wc -l")]), ["6\n"]);
    assert_eq!(
        room.out("ls -A ../home ../home/.cache"),
        "../home:\n.cache\n.local\n\n../home/.cache:\nyoke\n"
    );
}

#[test]
fn ordinary_variables_pass_and_a_withheld_one_is_named() {
    let mut room = Room::new();
    room.set("PORT", "3000")
        .set("DATABASE_URL", "postgres://localhost/dev")
        .set("API_TOKEN", "hunter2");
    let results = room.work(&["echo $PORT $DATABASE_URL", "echo $API_TOKEN"]);
    assert_eq!(results[0], "3000 postgres://localhost/dev\n");
    has(&results[1], r#"sandbox.env = ["API_TOKEN"]"#);
    assert!(!room.get("t.jsonl").contains("hunter2"));
}

#[test]
fn an_env_file_loads_with_its_values_hidden_and_its_folder_is_no_boundary() {
    let mut room = Room::new();
    room.put("api/.env", "KEY=hunter2\n");
    let renames =
        r#"touch api/f; python3 -c 'import os; os.rename("api/f", "f"); os.link("f", "api/g")'"#;
    let results = room.work(&["set -a; . api/.env; echo ${KEY-unset}", renames]);
    assert!(results[0].starts_with("unset\n"));
    has(&results[0], r#"sandbox.readable = ["api/.env"]"#);
    assert_eq!(results[1], "(no output)");
}

#[test]
fn an_env_file_that_the_model_made_is_open_until_the_user_changes_it() {
    let mut room = Room::new();
    room.put(".env.example", "KEY=example\n");
    let read = call("read", json!({"path": ".env"}));
    let edit = call("edit", json!({"path": ".env", "old": "example", "new": "mine"}));
    let results = room.play(
        &[bash("cp .env.example .env"), edit, bash(". ./.env; echo $KEY"), read.clone()],
        &[],
    );
    assert_eq!(results[2..], ["mine\n", "KEY=mine\n"]);
    assert_eq!(room.play(&[write("new/.env", "A=1"), bash("cat new/.env")], &[])[1], "A=1");
    room.put(".env", "KEY=hunter2\n");
    room.play(&[bash("touch .env; cat .env"), bash("cat .env"), read], &[]);
    assert!(!room.get("t.jsonl").contains("hunter2"));
}

#[test]
fn a_hint_comes_from_what_was_blocked() {
    let mut room = Room::new();
    room.put("log", "open /etc/x: Read-only file system\ncurl: could not resolve host\n");
    room.put("../home/.ssh/id", "");
    let cases = [
        (
            "echo 'Permission denied; network is unreachable; Read-only file system'; touch f; exit 1",
            "",
        ),
        ("cat log; false", ""),
        ("touch closed; chmod 000 closed; cat closed", ""),
        ("touch ../outside/f 2> /dev/null; true", "outside/f. If the task needs it"),
        (
            "python3 -c 'open(\"../outside/g\", \"w\")' 2>&1 | tail -1",
            "outside/g. If the task needs it",
        ),
        ("echo x >> t.jsonl", "t.jsonl is protected"),
        ("cat ~/.ssh/id", "sandbox.readable"),
    ];
    let results = room.play(&cases.map(|(command, _)| bash(command)), &[]);
    for (result, (command, words)) in results.iter().zip(cases) {
        assert!(
            result.contains(words) && result.contains("[sandbox:") != words.is_empty(),
            "{command}\n{result}"
        );
    }
}

#[test]
fn at_suggest_any_command_runs_where_it_can_write_nothing() {
    let mut room = Room::with_repository();
    let before = room.out("ls -l --full-time a; git log");
    let changes = [
        "open('a', 'w')",
        "os.chmod('a', 0)",
        "os.utime('a', (0, 0))",
        "os.system('git commit --allow-empty -m x') and 1 / 0",
        "socket.socket()",
    ];
    let attempts = changes.map(|code| bash(&format!("python3 -c \"import os, socket; {code}\"")));
    let looks = [
        bash("git ls-files | xargs wc -l"),
        bash("for f in a; do awk '{print $1 + 1}' $f; done"),
        bash("rm a"),
    ];
    let results = room.play(&[&looks[..], &attempts].concat(), &["--autonomy", "suggest"]);
    assert_eq!(results[..2], ["1 a\n", "2\n"]);
    has(&results[2], "shown to the user as a suggestion");
    results[3..].iter().for_each(|result| has(result, "commands can write nothing"));
    assert_eq!(room.out("ls -l --full-time a; git log"), before);
}
