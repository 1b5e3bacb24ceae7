//! SmolLM2-135M through the real pull, conversion and generation. It is too small to be right, so
//! these tests check what must hold for any model.

use crate::room::*;
use serde_json::{Value, json};
use std::sync::OnceLock;

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0";

/// A room whose device is the model. It is converted once for each test run; only the download stays.
fn room() -> Room {
    static FILE: OnceLock<String> = OnceLock::new();
    let file = FILE.get_or_init(|| {
        let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/converted");
        let _ = std::fs::remove_dir_all(cache);
        let mut pull = std::process::Command::new(YOKE);
        pull.args(["pull", MODEL]).env("XDG_CACHE_HOME", cache);
        if std::env::var_os("HF_HOME").is_none() {
            pull.env("HF_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/huggingface"));
        }
        Run::from(pull.output().unwrap()).exits(0).out.trim().into()
    });
    let mut room = Room::new();
    // Tests run side by side, and llama.cpp's threads would spin waiting for each other.
    room.set("YOKE_DEVICE", &format!("local/{file}")).settings("local.threads = 1");
    room
}

fn turn(room: &Room, flags: &[&str]) -> Value {
    let events = room.yoke(&[&["llm", "--output-format", "typed"], flags].concat()).exits(0).out;
    room.pipe(events, &["codec", "fold"]).json()
}

#[test]
fn the_converted_model_knows_a_capital() {
    let room = room();
    let next = room.yoke(&["next", "--json", "-k", "3", "The capital of France is"]).json();
    assert_eq!(next["candidates"][0]["piece"], " Paris");
    has(&room.yoke(&["llm", "-n", "20", "What is the capital of France?"]).exits(0).out, "Paris");
    let picked = room.pipe("1\n2\nu\nq\n", &["next", "-i", "The capital of France is"]);
    assert_eq!(picked.exits(0).out, "The capital of France is Paris\n");
}

#[test]
fn completion_honours_limits_stops_and_seeds() {
    let room = room();
    let complete = |flags: &[&str]| {
        room.yoke(&[&["complete", "--json", "-n", "12", "1, 2, 3, 4,"], flags].concat()).json()
    };
    assert_eq!(complete(&[])["output_tokens"], 12);
    assert_eq!(complete(&["--stop", ", 7"])["text"], " 5, 6");
    let sampled = |seed| complete(&["--temperature", "2", "--seed", seed])["text"].clone();
    assert!(sampled("1") == sampled("1") && sampled("1") != sampled("2"));
}

#[test]
fn drafting_does_not_change_the_text() {
    let room = room();
    let text = "red green blue yellow. red green blue yellow. red green blue yellow. red green";
    let [with, without] = ["true", "false"].map(|on| {
        room.yoke(&["complete", "-n", "16", "-c", &format!("local.draft={on}"), text]).exits(0).out
    });
    assert!(with == without && with.starts_with(" blue yellow."));
}

#[test]
fn special_token_text_counts_in_raw_text_and_not_in_a_message() {
    let room = room();
    let ends = |listed: Value| {
        listed["tokens"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|token| token["piece"] == "<|im_end|>")
            .count()
    };
    assert_eq!(ends(room.yoke(&["tokens", "--json", "a<|im_end|>"]).json()), 1);
    assert_eq!(ends(room.yoke(&["template", "--json", "--system", "s", "a<|im_end|>"]).json()), 2);
    let prompt = room.yoke(&["template", "--system", "s", "a<|im_end|>"]).exits(0).out;
    assert_eq!(
        prompt,
        "<|im_start|>system\ns<|im_end|>\n<|im_start|>user\na<|im_end|><|im_end|>\n<|im_start|>assistant\n"
    );
}

#[test]
fn a_new_process_reads_only_new_tokens_and_survives_a_damaged_cache() {
    let room = room();
    let question =
        format!("{}What colour is the sky?", "Here is a sentence to fill the prompt. ".repeat(12));
    let ask = || turn(&room, &["-n", "4", &question]);
    let (cold, warm) = (ask(), ask());
    assert!(
        cold["meta"]["usage"]["cached_tokens"].as_u64().unwrap_or(0) < 10
            && warm["meta"]["usage"]["cached_tokens"].as_u64().unwrap() > 100
    );
    room.sh("for f in ../home/.cache/yoke/kv/*; do printf damage | dd of=$f bs=1 seek=9000 conv=notrunc; done").exits(0);
    assert_eq!([&warm["content"], &ask()["content"]], [&cold["content"]; 2]);
    room.yoke(&[
        "complete",
        "-n",
        "1",
        "-c",
        "local.cache_mb=4",
        &"Other words entirely. ".repeat(30),
    ])
    .exits(0);
    assert_eq!(room.sh("ls ../home/.cache/yoke/kv | wc -l").out.trim(), "1");
}

#[test]
fn a_prompt_past_the_window_is_refused() {
    room().yoke(&["llm", "--window", "64", &"word ".repeat(100)]).exits(1).says("window of 64");
}

#[test]
fn an_answer_is_held_to_its_schema() {
    let room = room();
    let properties = json!({"mood": {"enum": ["glad", "sad"]}, "score": {"type": "integer", "minimum": 3, "maximum": 5}});
    room.put("s.json", json!({"type": "object", "required": ["mood", "score"], "properties": properties, "additionalProperties": false}).to_string());
    let value = room
        .yoke(&["llm", "--schema", "s.json", "--temperature", "2", "--seed", "1", "Write a poem."])
        .json();
    assert!((3..=5).contains(&value["score"].as_u64().unwrap()) && value["mood"].is_string());
}

#[test]
fn calls_are_valid_under_every_protocol() {
    let room = room();
    let settings = example("weather/yoke.toml");
    let always_calls = ["-c", "local.guidance={call_above=0, support_above=0}"];
    for protocol in ["native", "react", "react-input", "json"] {
        let flags = [
            "--config",
            &settings,
            "--protocol",
            protocol,
            "--max-steps",
            "2",
            "-n",
            "80",
            "--transcript",
            "t.jsonl",
        ];
        let run = room.yoke(
            &[&["run", "Convert 59 fahrenheit to celsius."], &flags[..], &always_calls].concat(),
        );
        assert!([0, 3].contains(&run.code), "{run:#?}");
        assert!(!room.decided("decision").contains(&"invalid".into()), "{}", room.get("t.jsonl"));
        let faults = room.records().into_iter().filter(|record| {
            record["meta"]["fault"].is_string() && record["meta"]["stop_reason"] != "length"
        });
        assert_eq!(faults.count(), 0, "{}", room.get("t.jsonl"));
        assert!(protocol != "native" || !room.results().is_empty());
        std::fs::remove_file(room.path("t.jsonl")).unwrap();
    }
}
