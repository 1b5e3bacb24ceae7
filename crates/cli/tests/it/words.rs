//! The user's words are kept whole, and reach the model.

use crate::mock::{Mock, Reply, text, tool_call};
use crate::room::*;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering};

const RULE: &str = "Never touch the billing table.";

fn brief(bytes: usize) -> String {
    format!("{} {RULE}", "Some background. ".repeat(bytes / 17))
}

fn is_for_summary(request: &Value) -> bool {
    request["tools"].is_null()
}

/// A conversation of a long brief with one long result, and two short turns after it.
fn long_conversation(room: &mut Room) {
    let work = bash("seq 2000 | sed 's/^/row /'");
    room.script(&[
        work,
        say("one"),
        bash("echo two"),
        say("two"),
        bash("echo three"),
        say("three"),
    ]);
    room.yoke(&["run", "--transcript", "t.jsonl", &brief(6000)]).exits(0);
    for prompt in ["second", "third"] {
        room.run(&[prompt]).exits(0);
    }
}

#[test]
fn the_summariser_reads_all_that_is_cut_and_the_brief_stays() {
    for (window, is_in_pieces) in [(200_000, false), (8000, true)] {
        let mut room = Room::new();
        long_conversation(&mut room);
        let mock = Mock::new(&mut room, |_, _| text("Rows were listed."));
        room.out(&format!("yoke compact --force --window {window} < t.jsonl >> t.jsonl"));
        let requests = mock.requests();
        assert_eq!(requests.len() > 1, is_in_pieces);
        let read: String = requests
            .iter()
            .map(|request| request["messages"][1]["content"].as_str().unwrap())
            .collect();
        has(&read, RULE);
        assert!((1..2000).all(|row| read.contains(&format!("row {row}\n"))));
        let view = room.yoke(&["show", "--as-model"]).out;
        has(&view, &brief(6000));
        assert!(!view.contains("row 1000"));
        assert_eq!(room.events("cut")[0]["meta"]["usage"]["input_tokens"], 90 * requests.len());
        let cut = room.events("cut")[0]["text"].as_str().unwrap().to_string();
        let folder =
            cut.split_once("Each earlier message is a file in ").unwrap().1.trim_end_matches('.');
        room.script(&[bash(&format!("grep -rh 'row 1000$' {folder}")), say("done")]);
        room.run(&[]).exits(0);
        assert_eq!(room.results(), ["row 1000\n"]);
    }
}

#[test]
fn nothing_is_cut_if_the_summary_fails() {
    let refused: fn() -> Reply =
        || Reply::Status(401, "", json!({"error": {"message": "bad key"}}));
    for reply in [refused, || text("")] {
        let mut room = Room::new();
        long_conversation(&mut room);
        Mock::new(&mut room, move |_, _| reply());
        for flags in ["--force", "--window 3000"] {
            room.out("cp t.jsonl u.jsonl; yoke codec message --user more >> u.jsonl");
            let run = room
                .sh(&format!("yoke compact {flags} < u.jsonl >> u.jsonl"))
                .says("nothing was cut");
            assert_ne!(run.code, 0);
            assert!(!room.get("u.jsonl").contains(r#""event":"cut""#));
        }
    }
}

#[test]
fn a_rule_at_the_end_of_a_long_first_message_is_in_every_request_of_500_steps() {
    // The first fits beside the work. Of the second, only the ends stay once it is no longer the task.
    for (bytes, steps) in [(6000, 500), (14_000, 50)] {
        let mut room = Room::new();
        room.put("page", "word ".repeat(200));
        let taken = AtomicUsize::new(1);
        let mock = Mock::new(&mut room, move |_, body| {
            if is_for_summary(body) {
                return text("Pages were read.");
            }
            match taken.fetch_add(1, Ordering::SeqCst) {
                step if step % (steps / 5) == 0 => text("done"),
                step => tool_call("read", json!({"path": "page", "column": step})),
            }
        });
        let run = |prompt: &str| {
            room.yoke(&[
                "run",
                "--transcript",
                "t.jsonl",
                "--window",
                "8192",
                "--max-steps",
                "500",
                prompt,
            ])
            .exits(0)
        };
        run(&brief(bytes));
        (0..4).for_each(|_| drop(run("Go on.")));
        let requests: Vec<Value> =
            mock.requests().into_iter().filter(|body| !is_for_summary(body)).collect();
        assert_eq!(requests.len(), steps);
        assert!(room.events("cut").iter().filter(|cut| cut["results_over"].is_null()).count() > 1);
        for request in requests.iter().map(Value::to_string) {
            has(&request, RULE);
            assert!(request.len() < 8192 * 3);
        }
    }
}

#[test]
fn long_piped_input_reaches_a_model_that_cannot_open_files() {
    let mut room = Room::new();
    room.settings("builtin_tools = []");
    let mock = Mock::new(&mut room, |_, _| text("done"));
    room.pipe(brief(14_000), &["run", "Sum up."]).exits(0);
    assert_eq!(
        mock.last_messages().last().unwrap()["content"],
        format!("Sum up.\n\n{}", brief(14_000))
    );
}

#[test]
fn a_line_of_nul_bytes_is_named_by_each_command_that_passes_over_it() {
    let mut room = Room::new();
    room.play(&[write("a", "")], &[]);
    let whole = room.get("t.jsonl");
    let (first, rest) = whole.split_once('\n').unwrap();
    room.put("t.jsonl", format!("{first}\n\0\0\0\0\n{rest}"));
    for command in [
        "status",
        "show",
        "diff",
        "undo",
        "fork --transcript t.jsonl",
        "act < t.jsonl",
        "run --transcript t.jsonl",
    ] {
        room.sh(&format!("yoke {command}")).exits(0).says("line 2 of the transcript is a damaged");
    }
}

#[test]
fn continuing_passes_over_calls_that_were_made_with_no_model() {
    let mut room = Room::new();
    room.script(&[say("one"), say("two")]);
    room.run(&[]).exits(0);
    room.yoke(&["tools", "call", "bash", r#"{"command": "touch a"}"#]).exits(0);
    room.yoke(&["undo"]).exits(0);
    assert!(!room.exists("a"));
    assert_eq!(room.yoke(&["run", "--continue", "more"]).exits(0).out, "two\n");
}
