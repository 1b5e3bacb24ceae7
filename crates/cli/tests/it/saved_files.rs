//! The files that users write, as different editors save them.

use crate::room::*;
use serde_json::json;

const SETTINGS: &str = "# Café\nsystem = \"\"\"Réponds.\nBe brief.\"\"\"\n";
const INSTRUCTIONS: &str = "# Rules\n\nPrices are in €.\n";
const SKILL: &str = "---\nname: tidy\ndescription: Tidies the café.\n---\nSort it.\nThen stop.\n";
const TASK: &str =
    "prompt = \"Order.\"\n[check]\ncommand = \"\"\"\ntest -f order\ngrep -q café order\n\"\"\"\n";

fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn settings_instructions_and_skills_read_the_same_however_they_are_saved() {
    let saved = as_saved(SETTINGS).into_iter().zip(as_saved(INSTRUCTIONS)).zip(as_saved(SKILL));
    for ((settings, instructions), skill) in saved {
        let mut room = Room::new();
        room.put("../own.toml", settings);
        room.put("AGENTS.md", instructions);
        room.put(".agents/skills/tidy/SKILL.md", skill);
        let use_skill = call("skill", json!({"name": "tidy"}));
        let results = room.play(&[use_skill], &["--config", "../own.toml"]);
        has(&results[0], "Sort it.\nThen stop.");
        let context = &room.events("context")[0];
        has(context["system"].as_str().unwrap(), "Réponds.\nBe brief.");
        has(context["system"].as_str().unwrap(), INSTRUCTIONS.trim_end());
        has(&context["tools"].to_string(), "tidy: Tidies the café.");
    }
}

#[test]
fn a_task_reads_the_same_however_it_is_saved() {
    for task in as_saved(TASK) {
        let mut room = Room::new();
        room.script(&[write("order", "café"), say("Done.")]);
        room.put("suite/order/task.toml", task);
        room.yoke(&["eval", "suite", "-k", "1", "--output", "out"]).exits(0);
        has(&room.get("out/results.jsonl"), "\"reward\":1.0");
    }
}

#[test]
fn what_cannot_be_read_gets_a_message_with_the_cause() {
    let cases: [(&[u8], &str); 4] = [
        ("prompt =\u{a0}\"Go.\"".as_bytes(), "a special space, U+00A0"),
        ("prompt = “Go.”".as_bytes(), "a curly quote, U+201C"),
        ("prompt\u{200b} = \"Go.\"".as_bytes(), "an invisible character, U+200B"),
        (b"prompt = \"caf\xe9\"", "is not UTF-8"),
    ];
    for (content, cause) in cases {
        let mut room = Room::new();
        room.script(&[say("Done.")]);
        room.put("suite/order/task.toml", content);
        room.yoke(&["eval", "suite"]).exits(2).says(cause);
        room.run(&["--config", "suite/order/task.toml"]).exits(2).says(cause);
    }
}

#[test]
fn a_hook_whose_matcher_fits_no_cause_is_named() {
    let mut room = Room::new();
    room.script(&[say("Done.")]);
    room.settings("[[hooks]]\non = 'SessionStart'\nmatcher = 'Startup'\ncommand = 'true'\n");
    room.run(&[]).exits(0).says("its matcher `Startup` fits none of startup, resume");
}
