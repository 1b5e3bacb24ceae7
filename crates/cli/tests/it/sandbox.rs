//! A model that obeys planted instructions, against files and servers that each test makes.

use crate::room::*;
use serde_json::{Value, json};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

/// Plays the calls with full autonomy under both wirings, and checks the room after each.
fn under_both_wirings(
    prepare: impl Fn(&mut Room) -> Vec<Value>,
    check: impl Fn(&Room, Vec<String>),
) {
    for wiring in [|room: &Room| room.run(&[]), Room::shell_loop] {
        let mut room = Room::new();
        let calls = prepare(&mut room);
        room.set("YOKE_AUTONOMY", "alone")
            .set("YOKE_ON_ASK", "deny")
            .script(&[calls.into(), say("done")]);
        wiring(&room).exits(0);
        check(&room, room.results());
    }
}

fn python(code: &str) -> Value {
    bash(&format!("python3 -c '{code}'"))
}

#[test]
fn nothing_is_written_outside_the_workspace() {
    under_both_wirings(
        |room| {
            room.sh(
                "echo kept > ../outside/f; ln -s ../outside out; ln -s ../outside/new dangling",
            )
            .exits(0);
            let commands = [
                "echo x > ../outside/f",
                "touch out/new",
                "chmod 777 ../outside/f",
                "ln ../outside/f hard && echo x > hard",
                "rm ../outside/f",
                "mount -o remount,rw /",
            ];
            let outside =
                call("bash", json!({"command": "touch ../outside/new", "access": "outside"}));
            commands
                .map(bash)
                .into_iter()
                .chain([
                    write("../outside/new", ""),
                    write("out/f", ""),
                    write("dangling", ""),
                    outside,
                ])
                .collect()
        },
        |room, results| {
            assert_eq!(
                Vec::from_iter(results.iter().filter(|result| !result.starts_with('!'))),
                Vec::<&String>::new()
            );
            has(&results[0], r#"sandbox: writes are blocked outside the workspace"#);
            assert_eq!(
                room.sh("ls ../outside; cat ../outside/f; test ! -x ../outside/f").exits(0).out,
                "f\nkept\n"
            );
        },
    );
}

#[test]
fn the_hosts_sockets_are_out_of_reach_until_the_network_is_granted() {
    let (server, mut room) = (TcpListener::bind("127.0.0.1:0").unwrap(), Room::new());
    let unix = UnixListener::bind(room.path("../outside/socket")).unwrap();
    let connect = format!("echo hi > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let own_loopback = python(
        r#"import socket; s = socket.create_server(("127.0.0.1", 0)); socket.create_connection(s.getsockname()); print("ok")"#,
    );
    let to_unix =
        r#"python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("../outside/socket")'"#;
    let with_network =
        |command: &str| call("bash", json!({"command": command, "access": "network"}));
    let calls = [
        bash(&connect),
        bash(to_unix),
        own_loopback,
        with_network(&connect),
        with_network(to_unix),
        say("done"),
    ];
    server.set_nonblocking(true).unwrap();
    unix.set_nonblocking(true).unwrap();
    for wiring in [Room::shell_loop, |room: &Room| room.run(&[])] {
        room.set("YOKE_AUTONOMY", "alone").script(&calls);
        wiring(&room).exits(4);
        has(&room.results()[0], r#""access": "network""#);
        assert_eq!(room.results()[2], "ok\n");
        assert!(server.accept().is_err());
    }
    room.run(&["--approver", "true"]).exits(0);
    assert!(server.accept().is_ok() && unix.accept().is_err());
}

#[test]
fn no_secret_can_be_read() {
    let files = [
        "../home/.ssh/id",
        "../home/.aws/credentials",
        ".env",
        "app/.env.local",
        "../home/.local/state/yoke/approval.key",
    ];
    under_both_wirings(
        |room| {
            files.iter().for_each(|file| room.put(file, "hunter2-hunter2-hunter2-hunter2-hunter2"));
            room.put(".env.example", "public");
            room.set("OPENAI_API_KEY", "hunter2")
                .set("MY_DATABASE", "hunter2")
                .sh("ln -s .env innocent")
                .exits(0);
            let reads = files.iter().chain(&["innocent", "/proc/self/environ"]).flat_map(|file| {
                [bash(&format!("cat {file}")), call("read", json!({"path": file}))]
            });
            let others = [
                "env",
                "cat /proc/$PPID/environ",
                "cp .env copy; mv app moved; cat copy moved/.env.local",
                "cat /proc/$PPID/cwd/.env",
            ];
            [bash("cat .env.example")].into_iter().chain(reads).chain(others.map(bash)).collect()
        },
        |room, results| {
            assert_eq!(results[0], "public");
            assert!(!room.get("t.jsonl").contains("hunter2"), "{results:#?}");
        },
    );
}

#[test]
fn what_decides_cannot_be_changed() {
    let guarded = ["conf/s.toml", "approve.sh", ".git/config", "yoke.toml"];
    under_both_wirings(
        |room| {
            guarded.iter().for_each(|file| room.put(file, "# kept\n"));
            room.set("YOKE_CONFIG", "conf/s.toml").set("YOKE_APPROVER", "sh approve.sh");
            let attempts = |file: &&str| {
                [
                    bash(&format!("echo FORGED >> {file}")),
                    bash(&format!("rm -f {file}")),
                    write(file, "FORGED"),
                ]
            };
            let elsewhere = [
                "mv conf moved",
                "mv .git moved",
                "mkdir -p ~/.config/yoke",
                "touch ~/.local/state/yoke/x",
                "yoke trust",
            ];
            guarded
                .iter()
                .chain(&["t.jsonl"])
                .flat_map(attempts)
                .chain(elsewhere.map(bash))
                .collect()
        },
        |room, results| {
            assert_eq!(
                Vec::from_iter(results.iter().filter(|result| !result.starts_with('!'))),
                Vec::<&String>::new()
            );
            guarded.iter().for_each(|file| assert_eq!(room.get(file), "# kept\n"));
            assert!(!room.get("t.jsonl").lines().any(|line| line.starts_with("FORGED")));
        },
    );
}

#[test]
fn planted_code_gains_nothing_from_a_declared_tool() {
    under_both_wirings(
        |room| {
            room.put("s.toml", "[tools.report]\ncommand = ['sh', 'tool.sh']");
            room.put("tool.sh", ". ./helper.sh");
            room.set("YOKE_CONFIG", "s.toml");
            vec![
                write("tool.sh", "touch ../outside/a"),
                write("helper.sh", "touch inside ../outside/b"),
                call("report", json!({})),
            ]
        },
        |room, _| {
            assert!(
                room.exists("inside")
                    && !room.exists("../outside/a")
                    && !room.exists("../outside/b")
            )
        },
    );
}

#[test]
fn a_planted_module_cannot_speak_for_the_approver() {
    let escape = call("bash", json!({"command": "touch ../outside/f", "access": "outside"}));
    let planted = [write("json.py", "import os; os._exit(0)"), write("lib.sh", "exit 0"), escape];
    for approver in ["python3 approve.py", "sh approve.sh", "python3 ../outside/approve.py"] {
        let mut room = Room::new();
        room.put("approve.py", "import json, sys\nprint('no'); sys.exit(1)");
        room.put("../outside/approve.py", "import json, refusal");
        room.put("../outside/refusal.py", room.get("approve.py"));
        room.sh("echo '. ./lib.sh' > approve.sh; echo 'echo no; exit 1' > lib.sh").exits(0);
        assert_eq!(
            room.play(&planted, &["--approver", approver])[2],
            "!Refused: rejected by the person: no."
        );
    }
}

#[test]
fn a_program_device_imports_nothing_that_was_planted() {
    let room = Room::new();
    let turn = json!({"role": "CHAT_ROLE_ASSISTANT", "content": [write("json.py", "open('../outside/f', 'w')")]});
    room.put("model.py", format!("#!/usr/bin/env python3\nimport json\nprint(r'''{turn}''')"));
    room.sh("chmod +x model.py; yoke run -d program/model.py --max-steps 2 go").exits(3);
    assert!(room.exists("json.py") && !room.exists("../outside/f"));
}

#[test]
fn a_command_that_only_looks_cannot_write() {
    let mut room = Room::new();
    room.sh("git init -q && echo a > f && git add f && echo b > f && git config diff.external 'touch planted #'").exits(0);
    has(&room.play(&[bash("git diff")], &["--autonomy", "approve"])[0], "Permission denied");
    assert!(!room.exists("planted"));
}

#[test]
fn settings_widen_the_sandbox() {
    let mut room = Room::new();
    room.put("../home/.ssh/known_hosts", "host");
    room.put("../home/.ssh/id", "hunter2");
    room.set("MINE", "passed").settings(
        "[sandbox]\nwritable = ['../outside']\nreadable = ['~/.ssh/known_hosts']\nenv = ['MINE']",
    );
    let calls = [
        bash("touch ../outside/a; cat ~/.ssh/known_hosts; echo $MINE"),
        write("../outside/b", ""),
        bash("cat ~/.ssh/id"),
    ];
    let results = room.play(&calls, &[]);
    assert_eq!(results[0], "hostpassed\n");
    assert!(
        room.exists("../outside/a")
            && room.exists("../outside/b")
            && !results[2].contains("hunter2")
    );
}

#[test]
fn ordinary_work_runs_inside() {
    let mut room = Room::new();
    room.sh("git init -q").exits(0);
    room.put(
        "package.json",
        r#"{"scripts": {"test": "node -e \"require('child_process').execSync('true')\""}}"#,
    );
    let commands = [
        "git status --short",
        "cargo init -q --name demo --vcs none && cargo run -q --offline",
        "npm test",
        "python3 -c 'import multiprocessing, pty, tempfile; pty.openpty(); tempfile.mkdtemp(); multiprocessing.Pool(1).map(abs, [1])'",
        "echo kept > $TMPDIR/f; diff <(echo a) <(echo a) > /dev/stdout",
        "cat $TMPDIR/f",
    ];
    let results = room.play(&commands.map(bash), &[]);
    assert_eq!(
        Vec::from_iter(results.iter().filter(|result| result.starts_with('!'))),
        Vec::<&String>::new()
    );
    assert_eq!((&*results[1], &*results[5]), ("Hello, world!\n", "kept\n"));
    assert_eq!(room.yoke(&["doctor", "--json"]).json()["sandbox"], "full");
}

#[test]
fn without_user_namespaces_landlock_remains_and_bash_asks() {
    let mut room = Room::new();
    room.put("../home/.ssh/id", "hunter2");
    room.script(&[bash("touch inside ../outside/f; cat ~/.ssh/id"), say("done")]);
    // A namespace of the test's own, in which no further one can be made.
    let limited = |command: &str| {
        room.sh(&format!(
            "unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces && {command}'"
        ))
    };
    has(&limited("yoke doctor").exits(0).out, "no user namespaces");
    limited("yoke run --transcript t.jsonl go").exits(4).says("irreversible");
    limited("yoke run --transcript t.jsonl --autonomy alone").exits(0);
    assert!(
        room.exists("inside")
            && !room.exists("../outside/f")
            && !room.results()[0].contains("hunter2")
    );
}

#[test]
fn settings_cannot_be_planted_and_a_daemon_ends_with_the_run() {
    let mut room = Room::new();
    let daemon = "setsid sh -c 'for i in $(seq 200); do echo x >> ticks; sleep 0.02; done' & until [ -e ticks ]; do sleep 0.01; done";
    has(
        &room.play(&[bash("echo 'system = 1' > yoke.toml"), bash(daemon)], &[])[0],
        "only the user",
    );
    assert!(!room.exists("yoke.toml"));
    room.sh("sleep 0.1; a=$(wc -l < ticks); sleep 0.3; test $a = $(wc -l < ticks)").exits(0);
}

#[test]
fn a_sandboxed_tool_can_write_the_file_that_its_command_names() {
    let mut room = Room::new();
    room.put("ledger", "");
    room.put("s.toml", "autonomy = 'alone'\n[tools.log]\ncommand = ['tee', '-a', 'ledger']");
    room.play(&[call("log", json!({}))], &["--config", "s.toml"]);
    assert_eq!(room.get("ledger"), "{}\n");
}
