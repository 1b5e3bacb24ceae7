//! What a subagent has of its parent, and what its parent learns of it.

use crate::room::*;
use crate::server::serve;
use serde_json::json;
use yoke_agent::transcript::{Interrupt, Usage};
use yoke_agent::{HookEvent, HookInput, HookOutput, Judgement, Message, Next, Stretch};

#[test]
fn a_subagents_purchase_is_not_made_again_after_a_rollback() {
    let buy = call("buy", json!({"n": 1}));
    let delegate = call("delegate", json!({"task": "part"}));
    // After the rejection, a new subagent or the parent itself tries the same purchase.
    for second_try in [delegate.clone(), buy.clone()] {
        let room = Room::new();
        let log = Log::default();
        let own = vec![delegate.clone(), done(), second_try, done()];
        let model = scripts(vec![("go", own), ("part", vec![buy.clone(), done()])]);
        let agent = room
            .agent(json!({"builtin_tools": ["delegate"], "autonomy": "alone", "on_ask": "deny"}));
        let agent = agent.with_model(model).with_tool(log.tool("buy", "irreversible")).unwrap();
        let mut agent = agent.with_reviewer(|window: &Stretch<'_>| match window.steps[0].number {
            1 => Judgement::Reject("again".into()),
            _ => Judgement::Accept,
        });
        let mut transcript = started();
        assert_eq!(agent.run(&mut transcript).unwrap(), Next::Done);
        assert_eq!(log.lines(), ["buy 1"]);
        let view: String = transcript.state().view().iter().map(|message| message.text()).collect();
        has(&view, r#"do not repeat it: buy {"n":1} returned: buy did 1"#);
    }
}

#[test]
fn subagents_share_one_local_fallback() {
    let room = Room::new();
    let url = serve(|_, _| (401, json!({"error": {"message": "no"}})));
    let keys = json!({"builtin_tools": ["delegate"], "device": "openai/m", "base_url": url, "fallback_device": "local/small"});
    let log = Log::default();
    let opened = log.clone();
    let mut agent = room.agent(keys).with_local_models(move |name, _| {
        opened.add(name);
        let both =
            calls(&[("delegate", json!({"task": "part"})), ("delegate", json!({"task": "part"}))]);
        Ok(Box::new(scripts(vec![
            ("go", vec![both, done()]),
            ("part", vec![Message::assistant("did it")]),
        ])))
    });
    let mut transcript = started();
    assert_eq!(agent.run(&mut transcript).unwrap(), Next::Done);
    assert_eq!(results(transcript.state()), ["did it", "did it"]);
    assert_eq!(log.lines(), ["small"]);
}

#[test]
fn a_call_after_a_subagent_is_judged_with_what_that_has_spent() {
    let room = Room::new();
    let log = Log::default();
    let step = calls(&[("delegate", json!({"task": "part"})), ("send", json!({"n": 1}))]);
    let mut costly = done();
    costly.meta.get_or_insert_default().usage = Some(Usage::new(100, 0));
    let keys =
        json!({"builtin_tools": ["delegate"], "autonomy": "alone", "budget": {"max_tokens": 50}});
    let agent =
        room.agent(keys).with_model(scripts(vec![("go", vec![step]), ("part", vec![costly])]));
    let mut transcript = started();
    agent.with_tool(log.tool("send", "irreversible")).unwrap().run(&mut transcript).unwrap();
    has(&results(transcript.state())[1], "50 tokens is spent");
    assert!(log.lines().is_empty());
}

#[test]
fn an_interrupted_subagent_with_no_file_does_not_start_anew() {
    let room = Room::new();
    let log = Log::default();
    let interrupt = Interrupt::default();
    let own = vec![call("delegate", json!({"task": "part"})), done()];
    let model = scripts(vec![("go", own), ("part", vec![call("send", json!({"n": 1})), done()])]);
    let agent = room.agent(json!({"builtin_tools": ["delegate"], "autonomy": "alone"}));
    let agent = agent.with_model(model).with_tool(log.tool("send", "irreversible")).unwrap();
    let raiser = interrupt.clone();
    let mut agent = agent.with_interrupt(interrupt.clone()).with_hook(
        HookEvent::PostToolUse,
        move |_: &HookInput<'_>| {
            raiser.raise();
            HookOutput::default()
        },
    );
    let mut transcript = started();
    assert!(matches!(agent.run(&mut transcript).unwrap(), Next::Stopped(_)));
    interrupt.lower();
    assert_eq!(agent.run(&mut transcript).unwrap(), Next::Done);
    has(&results(transcript.state())[0], "may have taken effect");
    assert_eq!(log.lines(), ["send 1"]);
}
