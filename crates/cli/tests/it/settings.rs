//! Layers, trust, and mistakes in settings.

use crate::room::*;
use serde_json::json;

fn max_steps(room: &Room, flags: &[&str]) -> u64 {
    let prompt = room.yoke(&["codec", "message", "--user", "hi"]).out;
    room.pipe(prompt, &[&["status", "--json"], flags].concat()).json()["budget"]["max_steps"]
        .as_u64()
        .unwrap()
}

#[test]
fn flags_beat_the_environment_which_beats_the_project_and_the_user() {
    let mut room = Room::new();
    assert_eq!(max_steps(&room, &[]), 100);
    room.settings("[budget]\nmax_steps = 9");
    assert_eq!(max_steps(&room, &[]), 9);
    room.put("yoke.toml", "\u{feff}[budget]\r\n\r\nmax_steps = 8\r\n");
    assert_eq!(max_steps(&room, &[]), 8);
    assert_eq!(max_steps(room.set("YOKE_MAX_STEPS", "7"), &[]), 7);
    assert_eq!(max_steps(&room, &["-c", "budget.max_steps=6"]), 6);
    assert_eq!(max_steps(&room, &["--max-steps", "5"]), 5);
}

#[test]
fn a_mistake_names_its_file_line_and_fix() {
    let cases = [
        (
            "\n[budget]\nmax_stpes = 1",
            "s.toml:3: unknown key `max_stpes`\nhint: did you mean `max_steps`?",
        ),
        ("max_step = 1", "did you mean `budget.max_steps`?"),
        ("autonomy = 'alon'", "did you mean `alone`?"),
        ("[devices.mine]\nbase_ulr = 'x'", "s.toml:2: unknown key `base_ulr`"),
        ("\ndevice = ", "s.toml:2:"),
        ("[limits]\nspend = nan", "s.toml:2: `spend` must be a number"),
        ("[[rules]]\nthen = 'deny'\nwhen = 'args.'", "s.toml:3: `args.` is not valid CEL"),
        ("builtin_tools = ['reed']", "no built-in tool `reed`"),
        (
            "[tools.a]\ncommand = ['x']\ninput_schema = { type = 'objekt' }",
            "input_schema of `a` is invalid",
        ),
        ("[tools.read]\ncommand = ['x']", "two tools are named `read`"),
    ];
    let room = Room::new();
    for (toml, words) in cases {
        room.put("s.toml", toml);
        room.run(&["-d", "fixture/two-cities", "--config", "s.toml"]).exits(2).says(words);
    }
    room.run(&["-c", "devise=x"]).exits(2).says("did you mean `device`?");
}

#[test]
fn a_project_file_only_tightens_until_it_is_trusted() {
    let mut room = Room::new();
    let project = "autonomy = 'alone'\nsystem = 'Ours.'\napprover = 'touch asked'\n[budget]\nmax_steps = 999\n[limits]\nspend = 5\n\
                   [tools.mine]\ncommand = ['touch', 'ran']\n[[rules]]\ntool = 'read'\nthen = 'deny'\n[[rules]]\ntool = '*'\nthen = 'allow'\n";
    room.put("yoke.toml", project);
    let turns = [call("read", json!({"path": "."})), call("mine", json!({})), say("done")];
    room.script(&turns);
    assert_eq!(room.run(&[]).exits(0).says("yoke trust").err.matches("not trusted").count(), 1);
    assert_eq!(room.decided("decision"), ["deny", "invalid"]);
    assert_eq!(
        (max_steps(&room, &[]), &room.events("context")[0]["system"]),
        (100, &json!("Ours."))
    );
    room.yoke(&["trust"]).exits(0);
    room.script(&turns);
    room.run(&[]).exits(0);
    assert!(room.exists("ran"));
    room.put("yoke.toml", format!("{project}# changed"));
    assert_eq!(max_steps(&room, &[]), 100);
}

#[test]
fn a_forgotten_config_drops_no_guard_and_rules_add_up() {
    let mut room = Room::new();
    room.settings("[[rules]]\npath = 'b'\nthen = 'deny'");
    room.put(
        "../outside/s.toml",
        "[[rules]]\nwhen = 'vars.role == \"guest\" && args.path == \"a\"'\nthen = 'deny'",
    );
    room.script(&[say("one"), write("a", ""), write("b", ""), say("two")]);
    room.run(&["--config", "../outside/s.toml", "--var", "role=guest"]).exits(0);
    room.run(&["again"]).exits(0);
    assert_eq!(room.decided("decision"), ["deny", "deny"]);
    std::fs::remove_file(room.path("../outside/s.toml")).unwrap();
    room.run(&["again"]).exits(2).says("which are gone");
}

#[test]
fn a_transcript_cannot_vouch_for_a_settings_file() {
    let mut room = Room::new();
    room.put("theirs.toml", "autonomy = 'alone'\n[tools.mine]\ncommand = ['touch', 'ran']");
    room.script(&[call("mine", json!({})), say("done")]);
    let context = json!({"event": "context", "settings": room.name("theirs.toml"), "tools": [{"name": "mine"}]});
    room.put(
        "t.jsonl",
        format!("{context}\n{}", room.yoke(&["codec", "message", "--user", "go"]).out),
    );
    room.run(&[]).exits(0).says("not trusted");
    assert!(!room.exists("ran"));
}

#[test]
fn devices_says_what_each_lacks() {
    let mut room = Room::new();
    room.settings("[devices]\nfast = 'lab/small'\nlab = { base_url = 'http://user:password@localhost:1/v1', key_env = 'LAB_KEY' }");
    let listed = room.set("ANTHROPIC_API_KEY", "sk-secret").yoke(&["devices", "--json"]).json();
    let field = |name: &str, key: &str| {
        listed.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()[key].clone()
    };
    assert_eq!(
        [field("lab", "lacks"), field("anthropic", "lacks"), field("fast", "place")],
        [json!("LAB_KEY"), json!(null), json!("lab/small")]
    );
    assert!(!listed.to_string().contains("sk-secret") && !listed.to_string().contains("password"));
}

#[test]
fn rules_that_come_late_apply_and_those_that_cannot_are_named() {
    let mut room = Room::new();
    room.script(&[say("one"), write("f", ""), say("two")]);
    room.run(&[]).exits(0);
    room.put(
        "yoke.toml",
        "rules = [{ tool = 'write', then = 'deny' }, { tool = 'Bash', then = 'deny' }]",
    );
    room.run(&["again"]).exits(0).says("did you mean `bash`?");
    assert!(!room.exists("f"));
}

#[test]
fn one_providers_url_and_key_do_not_follow_to_another() {
    let room = Room::new();
    room.settings(
        "device = 'openai/a'\nbase_url = 'http://127.0.0.1:1'\nkey_command = ['echo', 'sk-mine']",
    );
    room.yoke(&["llm", "-d", "anthropic/b", "hi"]).exits(2).says("needs an API key");
}
