//! Which part of the policy decides, and how, for each mix of level, rule, limit and hook.

use crate::room::*;
use serde_json::{Value, json};
use yoke_agent::tools::{self, Output};
use yoke_agent::{HookEvent, HookInput, HookOutput};

/// The ruling and its rule, for a call of `tool` with `n` as 10. `buy` costs `n`.
fn decision(keys: &Value, hook: Option<HookOutput>, tool: &str) -> String {
    let room = Room::new();
    let log = Log::default();
    let mut buy = definition("buy", "irreversible");
    buy["cost"] = "args.n".into();
    let mut agent = room.agent(keys.clone());
    for (name, effect) in [("look", "read"), ("change", "reversible"), ("send", "irreversible")] {
        agent = agent.with_tool(log.tool(name, effect)).unwrap();
    }
    agent = agent.with_tool(tools::from_json(&buy, |_, _| Output::text("")).unwrap()).unwrap();
    if let Some(output) = hook {
        agent = agent.with_hook(HookEvent::PreToolUse, move |_: &HookInput<'_>| output.clone());
    }
    let mut transcript = started();
    transcript.append(call(tool, json!({"n": 10}))).unwrap();
    agent.gate(&mut transcript).unwrap();
    let decision = transcript.state().steps()[0].calls[0].decision.clone().unwrap();
    format!("{:?}: {}", decision.decision, decision.rule)
}

#[test]
fn each_level_of_autonomy_runs_its_own_effects() {
    let cases = [
        ("suggest", ["Allow", "Suggest", "Suggest", "Suggest"]),
        ("approve", ["Allow", "Ask", "Ask", "Ask"]),
        ("limit", ["Allow", "Allow", "Ask", "Ask"]),
        ("alone", ["Allow", "Allow", "Allow", "Allow"]),
    ];
    for (level, rulings) in cases {
        for (tool, ruling) in ["look", "change", "send", "buy"].into_iter().zip(rulings) {
            let found = decision(&json!({"autonomy": level}), None, tool);
            assert_eq!(found, format!("{ruling}: autonomy {level}"), "{tool}");
        }
    }
}

#[test]
fn refusals_come_before_questions_and_questions_before_allowances() {
    let rule = |then: &str| json!({"tool": "buy", "then": then});
    let when = |condition: &str, then: &str| json!({"when": condition, "then": then});
    let cases = [
        (json!({"rules": [rule("allow")]}), "Allow: allow buy"),
        (json!({"rules": [rule("allow"), rule("ask")]}), "Ask: ask buy"),
        (json!({"rules": [rule("allow"), rule("ask"), rule("deny")]}), "Deny: deny buy"),
        (json!({"rules": [rule("ask")], "autonomy": "alone"}), "Ask: ask buy"),
        (json!({"rules": [rule("allow")], "autonomy": "suggest"}), "Suggest: autonomy suggest"),
        (json!({"rules": [when("cost > 5.0", "deny")]}), "Deny: deny * when `cost > 5.0`"),
        (json!({"rules": [when("cost > 50.0", "deny")]}), "Ask: autonomy limit"),
        (
            json!({"rules": [when("args.gone", "deny")], "autonomy": "alone"}),
            "Ask: deny * when `args.gone`",
        ),
        (json!({"rules": [when("args.gone", "allow")]}), "Ask: allow * when `args.gone`"),
        (json!({"limits": {"spend": 10}}), "Allow: autonomy limit"),
        (json!({"limits": {"spend": 9}}), "Ask: limits.spend"),
        (json!({"limits": {"spend": 9}, "rules": [rule("allow")]}), "Ask: limits.spend"),
        (json!({"limits": {"spend": 9}, "autonomy": "alone"}), "Ask: limits.spend"),
        (json!({"limits": {"hard_cap": 9}, "rules": [rule("allow")]}), "Deny: limits.hard_cap"),
        (json!({"limits": {"hard_cap": 10}, "autonomy": "alone"}), "Allow: autonomy alone"),
        (json!({"budget": {"max_tool_calls": 0}, "rules": [rule("allow")]}), "Deny: budget"),
        (json!({"on_ask": "deny"}), "Deny: autonomy limit"),
    ];
    for (keys, expected) in cases {
        assert_eq!(decision(&keys, None, "buy"), expected, "{keys}");
    }
    assert_eq!(decision(&json!({}), None, "sell"), "Invalid: schema");
}

#[test]
fn a_hook_can_tighten_anything_and_loosen_only_the_level() {
    let rule = |then: &str| json!({"rules": [{"tool": "buy", "then": then}]});
    let rewrite = |n: Value| HookOutput::allow().with_arguments(json!({"n": n}));
    let cap = json!({"limits": {"hard_cap": 20}});
    let cases = [
        (json!({}), HookOutput::default(), "Ask: autonomy limit"),
        (json!({}), HookOutput::allow(), "Allow: hook"),
        (json!({"autonomy": "alone"}), HookOutput::block("no"), "Deny: hook"),
        (json!({"autonomy": "alone"}), HookOutput::ask("sure?"), "Ask: hook"),
        (rule("allow"), HookOutput::block("no"), "Deny: hook"),
        (rule("allow"), HookOutput::ask("sure?"), "Ask: hook"),
        (rule("deny"), HookOutput::allow(), "Deny: deny buy"),
        (rule("ask"), HookOutput::allow(), "Ask: ask buy"),
        (json!({"autonomy": "suggest"}), HookOutput::allow(), "Suggest: autonomy suggest"),
        (json!({"limits": {"spend": 9}}), HookOutput::allow(), "Ask: limits.spend"),
        (json!({"limits": {"hard_cap": 9}}), HookOutput::allow(), "Deny: limits.hard_cap"),
        (cap.clone(), rewrite(json!(20)), "Allow: hook"),
        (cap.clone(), rewrite(json!(21)), "Deny: limits.hard_cap"),
        (cap.clone(), rewrite(json!(-1)), "Ask: price"),
        (cap, rewrite(json!("many")), "Invalid: schema"),
    ];
    for (keys, hook, expected) in cases {
        assert_eq!(decision(&keys, Some(hook.clone()), "buy"), expected, "{keys} {hook:?}");
    }
}

#[test]
fn a_price_is_not_looked_up_for_a_call_that_is_refused_anyway() {
    let room = Room::new();
    let mark = room.path("looked-up");
    let look_up = format!("touch '{}'; echo 5", mark.display());
    let tools = json!({"buy": {"command": ["true"], "cost_command": ["sh", "-c", look_up]}});
    for (condition, is_looked_up) in [("true", false), ("cost > 1.0", true)] {
        let rules = json!([{"when": condition, "then": "deny"}]);
        let agent = room.agent(json!({"tools": tools, "rules": rules}));
        let mut transcript = started();
        agent.with_model(script([call("buy", json!({})), done()])).run(&mut transcript).unwrap();
        has(&results(transcript.state())[0], "!Refused");
        assert_eq!(mark.exists(), is_looked_up, "{condition}");
    }
}
