//! Staying inside the window.

use crate::mock::{Mock, Reply, text, tool_call};
use crate::room::*;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering};

const LIMIT: usize = 16_000;

/// A server that takes 16 kB, with a model that remembers a fact and then runs `steps` commands.
fn small_server(room: &mut Room, steps: usize, bytes_each: usize) -> Mock {
    let taken = AtomicUsize::new(0);
    room.settings("builtin_tools = ['bash', 'remember']\nbudget.max_steps = 500");
    Mock::new(room, move |_, body| {
        if body.to_string().len() > LIMIT {
            return Reply::Status(
                400,
                "",
                json!({"error": {"type": "exceed_context_size_error", "message": "too long", "n_ctx": 4096}}),
            );
        } else if body["tools"].is_null() {
            return text("Many commands ran.");
        }
        match taken.fetch_add(1, Ordering::SeqCst) {
            0 => tool_call("remember", json!({"key": "colour", "value": "teal"})),
            step if step <= steps => {
                tool_call("bash", json!({"command": format!("printf {step}%{bytes_each}s")}))
            }
            _ => text("done"),
        }
    })
}

fn too_large(mock: &Mock) -> Vec<Value> {
    mock.requests().into_iter().filter(|body| body.to_string().len() > LIMIT).collect()
}

#[test]
fn a_known_window_is_never_passed_and_the_goal_and_facts_stay() {
    let mut room = Room::new();
    let mock = small_server(&mut room, 80, 900);
    room.run(&["--window", "4096"]).exits(0);
    assert_eq!(too_large(&mock).len(), 0);
    let last = mock.last_messages();
    assert_eq!(last[1]["content"], "go");
    let summary = last[2]["content"].as_str().unwrap();
    assert!(summary.starts_with("Summary of the earlier work:\nMany commands ran.\n\n"));
    assert!(summary.ends_with("\n\nFacts you stored: {\"colour\":\"teal\"}"));
    assert_eq!(last.last().unwrap()["content"].as_str().unwrap().len(), 902);
    assert_eq!(room.results().len(), 81);
    assert_eq!(room.yoke(&["status", "--json"]).json()["memory"]["colour"], "teal");
}

#[test]
fn an_overflow_teaches_the_window_under_both_wirings() {
    for (steps, bytes) in [(25, 1500), (2, 20_000)] {
        for wiring in [|room: &Room| room.run(&[]), Room::shell_loop] {
            let mut room = Room::new();
            let mock = small_server(&mut room, steps, bytes);
            assert_eq!(wiring(&room).exits(0).out, "done\n");
            assert_eq!(too_large(&mock).len(), 1);
        }
    }
}

#[test]
fn what_can_never_fit_stops_with_a_message() {
    let mut room = Room::new();
    let mock = small_server(&mut room, 0, 0);
    room.run(&[]).exits(0);
    room.run(&[&"word ".repeat(4000)]).exits(1).says("too long");
    let refused = too_large(&mock);
    assert!(refused.len() <= 3 && refused.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn calls_and_results_stay_paired_wherever_the_cut_falls() {
    let mut room = Room::new();
    let pair = json!([bash("printf %8000s"), bash("printf %40s")]);
    room.play(&[pair, bash("echo a"), bash("echo b")], &[]);
    let recorded = room.get("t.jsonl");
    Mock::new(&mut room, |_, _| text("fine"));
    for to in 1..=8 {
        room.put(
            "t.jsonl",
            format!(
                "{recorded}{}\n",
                json!({"event": "cut", "from": 1, "to": to, "text": "Earlier."})
            ),
        );
        room.sh("yoke compact --force < t.jsonl >> t.jsonl").exits(0);
        room.run(&["more"]).exits(0);
        assert!(room.get("t.jsonl").starts_with(&recorded));
    }
}
