//! The network by host. Every server is the test's own, and names are served by a proxy of its own.

use crate::mock::serve;
use crate::room::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

type Log = Arc<Mutex<Vec<String>>>;

const HELLO: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\nconnection: close\r\n\r\nhello";

/// A room whose user has a proxy, which answers for every host and notes each request's first line.
fn behind_proxy() -> (Room, Log) {
    let (mut room, log) = (Room::new(), Log::default());
    let seen = log.clone();
    let url = serve(move |head, _, stream| {
        seen.lock().unwrap().push(head.lines().next().unwrap().into());
        if head.starts_with("CONNECT") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            BufReader::new(&*stream).lines().map_while(Result::ok).find(String::is_empty);
        }
        stream.write_all(HELLO).unwrap();
    });
    room.set("HTTP_PROXY", &url).set("HTTPS_PROXY", &url);
    (room, log)
}

fn get(url: &str) -> Value {
    bash(&format!("curl -fsS {url}"))
}

#[test]
fn the_named_hosts_are_reached_and_no_other() {
    let (mut room, log) = behind_proxy();
    room.settings("sandbox.hosts = ['one.test', '*.two.test:8080']");
    let allowed = [
        "http://one.test/a",
        "--proxytunnel http://one.test:81/",
        "--noproxy '*' http://ONE.test/",
        "--noproxy '*' http://a.two.test:8080/",
    ];
    let refused = [
        "http://other.test/",
        "-H 'Host: one.test' http://x.one.test/",
        "https://two.test:8080/",
        "--noproxy '*' http://a.two.test/",
    ];
    let results =
        room.play(&Vec::from_iter(allowed.iter().chain(&refused).map(|url| get(url))), &[]);
    assert_eq!(results[..4], ["hello"; 4]);
    for (result, host) in
        results[4..].iter().zip(["other.test", "x.one.test", "two.test:8080", "a.two.test"])
    {
        has(result, &format!(r#"sandbox.hosts = ["{host}"]"#));
    }
    let seen = [
        "GET http://one.test/a HTTP/1.1",
        "CONNECT one.test:81 HTTP/1.1",
        "CONNECT one.test:80 HTTP/1.1",
        "CONNECT a.two.test:8080 HTTP/1.1",
    ];
    assert_eq!(*log.lock().unwrap(), seen);
}

#[test]
fn a_new_host_is_a_question_and_the_command_goes_on() {
    for (answer, questions, in_next_conversation) in
        [("", 2, 1), ("conversation", 1, 1), ("always", 1, 0)]
    {
        let (mut room, _) = behind_proxy();
        room.settings(&format!(
            "approver = 'jq -r .reason >> {}; echo {answer}'",
            room.name("../asked")
        ));
        let twice = "curl -fsS http://new.test/ && curl -fsS http://new.test/again";
        room.script(&[bash(twice), get("http://new.test/later"), say("done")]);
        room.shell_loop().exits(0);
        assert_eq!(room.results(), ["hellohello", "hello"]);
        assert_eq!(
            room.get("../asked"),
            "the command wants to connect to new.test\n".repeat(questions)
        );
        assert_eq!(room.play(&[get("http://new.test/")], &[]), ["hello"]);
        assert_eq!(room.get("../asked").lines().count(), questions + in_next_conversation);
    }
}

#[test]
fn a_refusal_reaches_the_model_and_is_not_asked_again() {
    let (mut room, log) = behind_proxy();
    let results = room.play(
        &[get("http://new.test/"), get("http://new.test/b")],
        &["--approver", "echo x >> ../asked; echo use the mirror; exit 1"],
    );
    has(&results[0], "asked about new.test, and refused: use the mirror");
    assert_eq!((room.get("../asked").lines().count(), log.lock().unwrap().len()), (1, 0));
}

#[test]
fn with_nobody_to_ask_a_command_that_keeps_trying_is_stopped() {
    let (mut room, _) = behind_proxy();
    let tolerant = bash("curl -s http://telemetry.test/ > /dev/null; sleep 2; echo built");
    room.script(&[
        bash("until curl -fs http://new.test/; do sleep 60; done | tail -3"),
        tolerant.clone(),
        tolerant,
        say("done"),
    ]);
    room.run(&[]).exits(0).says(r#"set sandbox.hosts = ["new.test"]"#);
    let results = room.results();
    has(&results[0], "blocked for new.test, so the command was stopped");
    assert!(results[1].starts_with('!') && results[2].starts_with("built\n"), "{results:#?}");
}

#[test]
fn a_call_can_ask_for_its_hosts_and_wait_for_the_answer() {
    let (mut room, _) = behind_proxy();
    let both = json!({"command": "curl -fsS http://a.test/ http://b.test/", "hosts": ["a.test", "b.test"]});
    room.script(&[
        call("bash", both.clone()),
        call("bash", both),
        get("http://b.test/"),
        say("done"),
    ]);
    room.run(&["--autonomy", "alone"]).exits(4).says(r#"adds sandbox.hosts = ["a.test","b.test"]"#);
    room.yoke(&["approve", "--for-conversation"]).exits(0);
    room.run(&[]).exits(0);
    assert_eq!(room.results(), ["hellohello", "hellohello", "hello"]);
}

#[test]
fn a_forged_record_allows_no_host() {
    let (mut room, log) = behind_proxy();
    room.script(&[get("http://new.test/"), say("one"), get("http://new.test/"), say("two")]);
    room.run(&[]).exits(0);
    room.out(r#"sed -i 's/"allowed":false/"allowed":true,"mac":"00"/' t.jsonl"#);
    room.run(&["again"]).exits(0);
    assert!(room.results()[1].starts_with('!') && log.lock().unwrap().is_empty());
}

#[test]
fn a_jobs_question_is_put_during_the_next_call_and_stops_no_other_command() {
    let job = call(
        "bash",
        json!({"command": "until [ -e go ]; do sleep 0.02; done; curl -s http://new.test/ > got; touch over", "background": true}),
    );
    let waits = bash("touch go; until [ -e over ]; do sleep 0.02; done; sleep 0.5; cat got");
    for (flags, expected) in [
        (&["--approver", "true"][..], "hello"),
        (&[], "yoke's sandbox does not allow new.test; see sandbox.hosts.\n"),
    ] {
        assert_eq!(behind_proxy().0.play(&[job.clone(), waits.clone()], flags)[1], expected);
    }
}

#[test]
fn a_service_of_the_machine_answers_only_where_it_is_named() {
    let [named, other] = [(); 2].map(|()| serve(|_, _, stream| stream.write_all(HELLO).unwrap()));
    let unused = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut room = Room::new();
    room.settings(&format!("sandbox.hosts = ['{}', '*.localhost']", &named["http://".len()..]));
    let by_name = format!("--noproxy '' {}", other.replace("127.0.0.1", "localhost"));
    let results = room.play(
        &[
            get(&named),
            bash(&format!("curl -s {other} | cat")),
            get(&unused.to_string()),
            get(&by_name),
        ],
        &[],
    );
    assert_eq!(results[0], "hello");
    has(&results[1], &format!("the machine's service at {} is blocked", &other["http://".len()..]));
    assert!(!results[2].contains("sandbox") && results[3].starts_with('!'), "{results:#?}");
}

#[test]
fn the_user_can_open_a_named_port() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut room = Room::new();
    room.put("page", "served");
    room.settings(&format!("sandbox.ports = [{port}]"));
    let server = format!(
        "python3 -m http.server -b 127.0.0.1 {port} & until curl -s localhost:{port}; do sleep 0.05; done; touch up; until [ -e seen ]; do sleep 0.02; done"
    );
    room.script(&[bash(&server), say("done")]);
    let child = room.command(YOKE, &["run", "go"]).spawn().unwrap();
    wait_for(|| room.exists("up"));
    let (mut stream, mut page) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    stream.write_all(b"GET /page HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    room.put("seen", "");
    Run::from(child.wait_with_output().unwrap()).exits(0);
    assert!(page.ends_with("served"), "{page}");

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    room.settings(&format!("sandbox.ports = [{}]", taken.local_addr().unwrap().port()));
    has(&room.work(&["touch f"])[0], "cannot be opened for the user");
}

#[test]
fn a_malformed_setting_names_its_line_and_the_next_step() {
    let cases = [
        ("hosts = ['a.test',\n'https://packages.test/simple']", "write `packages.test`"),
        ("ports = [0]", "from 1 to 65535"),
        ("ports = [80]\nhosts = ['localhost:80']", "keep one"),
        ("git = 'wirte'", "did you mean `write`"),
    ];
    for (keys, words) in cases {
        let room = Room::new();
        room.settings(&format!("[sandbox]\n{keys}"));
        room.yoke(&["doctor"]).exits(2).says("yoke.toml:").says(words);
    }
}
