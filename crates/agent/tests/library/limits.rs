//! Limits that hold whatever a tool, an approver or a reviewer does.

use crate::room::*;
use serde_json::json;
use std::time::Duration;
use yoke_agent::transcript::{Interrupt, StopReason};
use yoke_agent::{Effect, Message, Next, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

#[test]
fn a_closures_result_is_cut_to_the_size_limit() {
    let room = Room::new();
    let flood = tools::from_fn("flood", "", Effect::Read, |_: Nothing| Ok("x".repeat(100_000)));
    let agent = room.agent(json!({"max_output_bytes": 1000})).with_tool(flood).unwrap();
    let mut transcript = started();
    agent.with_model(script([call("flood", json!({})), done()])).run(&mut transcript).unwrap();
    let length = results(transcript.state())[0].len();
    assert!(length < 1500, "{length}");
}

#[test]
fn a_program_is_stopped_when_the_budget_of_seconds_is_spent() {
    let room = Room::new();
    let tools =
        json!({"slow": {"command": ["sh", "-c", "sleep 20; echo finished"], "effect": "read"}});
    let agent = room.agent(json!({"tools": tools, "budget": {"max_seconds": 0.2}}));
    let mut transcript = started();
    agent.with_model(script([call("slow", json!({})), done()])).run(&mut transcript).unwrap();
    has(&results(transcript.state())[0], "timed out");
}

#[test]
fn an_interrupt_ends_the_approver_command() {
    let room = Room::new();
    let asked = room.path("asked");
    let approver = format!("touch '{}'; sleep 20", asked.display());
    let interrupt = Interrupt::default();
    let agent = room.agent(json!({"approver": approver})).with_interrupt(interrupt.clone());
    let agent = agent.with_tool(Log::default().tool("send", "irreversible")).unwrap();
    std::thread::spawn(move || {
        while !asked.exists() {
            std::thread::sleep(Duration::from_millis(5));
        }
        interrupt.raise();
    });
    let mut transcript = started();
    let end = agent.with_model(script([call("send", json!({}))])).run(&mut transcript).unwrap();
    assert!(matches!(end, Next::Stopped(stop) if stop.reason == StopReason::Interrupted));
    // Had the approver been left to finish, its exit status would have allowed the call.
    assert_eq!(transcript.state().waiting().count(), 1);
}

#[test]
fn a_reviewers_reply_that_only_starts_like_accept_rejects() {
    let room = Room::new();
    let agent = room.agent(json!({"review": {"device": "local/judge", "max_redos": 0}}));
    let reply = Message::assistant("Acceptance criteria are not met.");
    let agent = agent.with_local_models(move |_, _| Ok(Box::new(script([reply.clone()]))));
    let end = agent.with_model(script([done()])).run(&mut started()).unwrap();
    assert!(matches!(&end, Next::Stopped(stop) if stop.reason == StopReason::Review), "{end:?}");
}
