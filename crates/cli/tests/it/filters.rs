//! The stages as filters, and their agreement with `yoke run`.

use crate::mock::{Mock, Reply, text, tool_call};
use crate::room::*;
use serde_json::{Value, json};

#[test]
fn a_script_with_links_and_jq_leaves_four_plain_lines() {
    let room = Room::new();
    room.yoke(&["link", "bin"]).exits(0);
    let script = r#"
        turn() { bin/llm -d /dev/llm/fixture/two-cities --input-format typed --input-encoding json \
                 --output-format typed --output-encoding json < t.jsonl | bin/chat-codec fold >> t.jsonl; }
        bin/chat-codec message --user 'both?' > t.jsonl && turn &&
        tail -n 1 t.jsonl | jq -c '{role: "CHAT_ROLE_USER", content: [.content[].functionCall
            | {functionResult: {callId: .id, content: [{text: {text: "28C"}}]}}]}' >> t.jsonl && turn"#;
    room.sh(script).exits(0);
    let lines: Vec<String> = room.get("t.jsonl").lines().map(String::from).collect();
    assert_eq!(lines.len(), 4);
    assert_eq!(lines[0], r#"{"role":"CHAT_ROLE_USER","content":[{"text":{"text":"both?"}}]}"#);
    assert_eq!(
        lines[1],
        r#"{"role":"CHAT_ROLE_ASSISTANT","content":[{"functionCall":{"id":"a","name":"get_weather","argumentsJson":"{\"city\":\"Recife\"}"}},{"functionCall":{"id":"b","name":"get_weather","argumentsJson":"{\"city\":\"Olinda\"}"}}]}"#
    );
    assert_eq!(
        lines[3],
        r#"{"role":"CHAT_ROLE_ASSISTANT","content":[{"text":{"text":"29°C e céu limpo."}}]}"#
    );
    assert_eq!(room.sh("yoke status --answer < t.jsonl").exits(0).out, "29°C e céu limpo.\n");
}

#[test]
fn link_leaves_another_program_alone() {
    let room = Room::new();
    room.put("bin/llm", "mine");
    room.yoke(&["link", "bin"]).exits(2);
    assert_eq!(room.get("bin/llm"), "mine");
    room.sh("PATH=$PATH:$PWD/bin yoke link other").exits(0).says("another `llm`");
}

/// Runs both wirings, and checks that they leave the same records and exit with `code`.
fn agree(code: i32, settings: &str, replies: Vec<Reply>) {
    let [by_run, by_loop] = [|room: &Room| room.run(&[]), Room::shell_loop].map(|wiring| {
        let mut room = Room::new();
        room.settings(settings);
        room.put("a.txt", "apples");
        let mock = Mock::scripted(&mut room, replies.clone());
        let run = wiring(&room).exits(code);
        let mut records = room.records();
        records.retain(|record| record["role"].is_string() || record["event"] == "decision");
        records.iter_mut().for_each(|record| drop(record.as_object_mut().unwrap().remove("meta")));
        // The system text names the workspace, which is another for each wiring.
        let requests = json!(mock.requests())
            .to_string()
            .replace(room.name("").trim_end_matches('/'), "WORKSPACE");
        (records, run.out, requests)
    });
    assert_eq!(by_run, by_loop);
}

fn busy_model() -> Vec<Reply> {
    let read = |path| tool_call("read", json!({"path": path}));
    vec![
        read("a.txt"),
        tool_call("nope", json!({})),
        tool_call("write", json!({"path": "b", "content": "b"})),
        read("gone"),
        text("done"),
    ]
}

#[test]
fn the_shell_loop_and_run_agree_on_an_answer() {
    agree(0, "", busy_model());
}

#[test]
fn the_shell_loop_and_run_agree_when_the_server_fails() {
    agree(1, "", busy_model()[..2].to_vec());
    agree(1, "retries = 0", vec![Reply::Stream(vec![json!({"delta": {"content": "Wor"}})])]);
}

#[test]
fn the_shell_loop_and_run_agree_when_a_budget_runs_out() {
    for budget in ["max_steps = 2", "max_tool_calls = 1", "max_tokens = 250"] {
        agree(3, &format!("[budget]\n{budget}"), busy_model());
    }
}

#[test]
fn the_shell_loop_and_run_agree_on_questions_and_reviews() {
    agree(4, "autonomy = 'approve'", busy_model());
    agree(0, "autonomy = 'approve'\napprover = 'echo no; exit 1'", busy_model());
    agree(1, "[review]\nevery = 2\ncommand = 'false'\nmax_redos = 1", busy_model());
}

#[test]
fn a_stream_that_breaks_off_becomes_a_stop() {
    for stream in ["", "{\"stream\":\"text\",\"text\":\"Wor\"}\n", "{\"stream\":\"text\",\"te"] {
        let folded: Value =
            serde_json::from_str(&Room::new().pipe(stream, &["codec", "fold"]).exits(1).out)
                .unwrap();
        assert_eq!(folded["event"], "stop");
    }
}

#[test]
fn a_loop_with_a_mistake_in_it_ends() {
    let llm = "yoke llm --agent --input-format typed --output-format typed";
    for (llm_flags, act_flags, code) in [
        ("-d nope/x", "", 2),
        ("--max-steps 1", "", 3),
        ("", "--typo", 2),
        ("", "-c typo=1", 2),
        ("--typo", "", 1),
    ] {
        let mut room = Room::new();
        room.script(&[bash("echo 1"), bash("echo 2"), say("done")]);
        let body =
            format!("{llm} {llm_flags} < t | yoke codec fold >> t; yoke act {act_flags} < t >> t");
        let script = format!(
            "yoke codec message --user go > t; for i in 1 2 3 4; do yoke status --running < t || exec yoke status --answer < t; {body}; done; exit 99"
        );
        room.sh(&script).exits(code);
    }
}

#[test]
fn a_stage_does_nothing_out_of_turn() {
    let mut room = Room::new();
    room.play(&[bash("echo hi")], &[]);
    let before = room.get("t.jsonl");
    let llm = "yoke llm --agent --input-format typed --output-format typed < t.jsonl | yoke codec fold >> t.jsonl";
    room.sh(&format!("set -e; {llm}; for stage in gate act review compact; do yoke $stage < t.jsonl >> t.jsonl; done")).exits(0);
    assert_eq!(room.get("t.jsonl"), before);
}

#[test]
fn bad_input_gets_one_message_with_the_next_step() {
    let room = Room::new();
    room.yoke(&["run", "-d", "opnai/x", "hi"]).exits(2).says("did you mean `openai`");
    room.yoke(&["run", "-d", "openai/x", "hi"]).exits(2).says("set OPENAI_API_KEY");
    room.yoke(&["run", "-d", "fixture/two-cities"]).exits(2).says("there is no task");
    assert!(!room.exists("../home/.local/state/yoke/transcripts"));
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    room.yoke(&[
        "llm",
        "-d",
        "openai/x",
        "-c",
        "retries=0",
        "--base-url",
        &format!("http://{closed}/v1"),
        "hi",
    ])
    .exits(1)
    .says("server is running");
    for command in ["status", "show", "gate", "act"] {
        room.pipe("{\"role\":\"CHAT_ROLE_USER\",\"content\":[]}\nnonsense\n", &[command])
            .exits(2)
            .says("line 2");
        room.pipe("", &[command]).exits(2).says("empty");
    }
}

#[test]
fn a_closed_pipe_ends_a_filter_quietly() {
    let mut room = Room::new();
    room.script(&[say(&"word\n".repeat(100_000))]);
    room.run(&[]).exits(0);
    for filter in [
        "show t.jsonl",
        "status --answer t.jsonl",
        "llm hi",
        "llm --output-format typed hi",
        "run --json hi",
    ] {
        let run = room.sh(&format!("yoke {filter} | head -c 1"));
        assert_eq!((run.out.len(), run.err.as_str()), (1, ""), "{filter}");
    }
}

#[test]
fn run_joins_piped_input_to_the_task_and_files_a_large_one() {
    let mut room = Room::new();
    room.script(&[say("ok")]);
    let records = room.pipe("the input\n", &["run", "--json", "sum", "up"]).exits(0).out;
    has(records.lines().next().unwrap(), r#""sum up\n\nthe input""#);
    let large = "0123456789\n".repeat(50_000);
    room.pipe(&large, &["run", "--transcript", "t.jsonl", "count"]).exits(0);
    let goal = room.records()[0]["content"][0]["text"]["text"].as_str().unwrap().to_string();
    assert!(goal.len() < 2000);
    let file = goal.split(' ').find(|word| word.ends_with(".txt")).unwrap();
    assert_eq!(
        room.play(&[call("read", json!({"path": file, "offset": 50_000}))], &[]),
        ["0123456789\n"]
    );
}

#[test]
fn status_and_show_tell_the_story() {
    let mut room = Room::new();
    room.play(&[bash("echo hi"), bash("printf '\\033[2J'")], &[]);
    let status = room.yoke(&["status", "--json"]).json();
    assert_eq!([&status["status"], &status["goal"], &status["answer"]], ["done", "go", "done"]);
    assert_eq!([&status["used"]["steps"], &status["used"]["tool_calls"]], [3, 2]);
    let trace = room.yoke(&["show"]).exits(0).out;
    has(&trace, "step 1\n  call        bash {\"command\":\"echo hi\"}\n  observation hi\n");
    assert!(!trace.contains('\x1b'));
    assert_eq!(
        room.sh(
            "yoke llm -d fixture/two-cities --input-format typed --output-format typed < /dev/null"
        )
        .code,
        2
    );
    assert_eq!(room.sh("tail -n 1 t.jsonl | yoke codec text").exits(0).out, "done\n");
}

#[test]
fn a_schema_gives_exactly_one_valid_value_or_nothing() {
    let mut room = Room::new();
    room.put(
        "s.json",
        r#"{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}"#,
    );
    for command in ["run", "llm"] {
        room.script(&[say("four"), say(r#"{"n": "four"}"#), say("```json\n{\"n\": 4}\n```")]);
        assert_eq!(room.yoke(&[command, "--schema", "s.json", "2+2"]).exits(0).out, "{\"n\":4}\n");
        room.script(&[say("a"), say("b"), say("c"), say(r#"{"n": 4}"#)]);
        assert_eq!(room.yoke(&[command, "--schema", "s.json", "2+2"]).exits(1).out, "");
    }
}
