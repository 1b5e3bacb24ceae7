//! Calls in two phases, which the host program runs itself.

use crate::room::*;
use serde_json::{Value, json};
use yoke_agent::tools::{self, Output};
use yoke_agent::transcript::StopReason;
use yoke_agent::{Agent, HookEvent, HookInput, HookOutput, Message, Next, PendingCall, Transcript};

fn agent(room: &Room, keys: Value, turns: &[Message]) -> Agent {
    let mut buy = definition("buy", "irreversible");
    buy["cost"] = "args.n".into();
    let agent = room.agent(keys).with_model(script(turns.to_vec()));
    let agent = agent.with_tool(tools::hosted(&definition("look", "read")).unwrap()).unwrap();
    agent.with_tool(tools::hosted(&buy).unwrap()).unwrap()
}

fn name_of(call: &PendingCall) -> String {
    format!("{} {}", call.tool(), call.arguments()["n"])
}

/// Runs to the end, completing each batch backwards. Returns the batches.
fn host_loop(agent: &mut Agent, transcript: &mut Transcript) -> Vec<Vec<String>> {
    let mut batches = Vec::new();
    while agent.next(transcript.state()).is_running() {
        agent.llm(transcript).unwrap();
        let pending = agent.begin_calls(transcript).unwrap();
        if !pending.is_empty() {
            batches.push(pending.iter().map(name_of).collect());
        }
        for call in pending.into_iter().rev() {
            let output = Output::text(name_of(&call));
            agent.complete_call(transcript, call, output).unwrap();
        }
    }
    batches
}

fn n(number: u64) -> Value {
    json!({"n": number})
}

#[test]
fn reads_go_out_together_and_effects_alone_within_the_limits() {
    let room = Room::new();
    let step =
        calls(&[("look", n(1)), ("look", n(2)), ("buy", n(3)), ("buy", n(4)), ("look", n(5))]);
    let keys = json!({"autonomy": "alone", "limits": {"hard_cap": 5}});
    let mut transcript = started();
    let batches = host_loop(&mut agent(&room, keys, &[step, done()]), &mut transcript);
    assert_eq!(batches, [vec!["look 1", "look 2"], vec!["buy 3"], vec!["look 5"]]);
    let results = results(transcript.state());
    assert_eq!(results[..3], ["look 1", "look 2", "buy 3"]);
    has(&results[3], "hard cap");
    assert_eq!(transcript.state().used().spend, 3.0);
}

#[test]
fn a_call_that_needs_approval_does_not_go_out() {
    let room = Room::new();
    let mut agent = agent(&room, json!({}), &[call("buy", n(1))]);
    let mut transcript = started();
    assert!(host_loop(&mut agent, &mut transcript).is_empty());
    assert_eq!(agent.next(transcript.state()), Next::Waiting);
}

#[test]
fn after_a_crash_a_read_goes_out_again_and_an_effect_never() {
    for (tool, goes_out_again) in [("look", true), ("buy", false)] {
        let room = Room::new();
        let turns = [call(tool, n(1)), done()];
        let keys = json!({"autonomy": "alone"});
        let mut first = agent(&room, keys.clone(), &turns);
        let mut transcript = Transcript::open(room.path("t.jsonl")).unwrap();
        transcript.append(Message::user("go")).unwrap();
        first.llm(&mut transcript).unwrap();
        let pending = first.begin_calls(&mut transcript).unwrap();
        assert_eq!(pending.len(), 1);
        // While the host holds the call, it is neither handed out again nor given up.
        assert!(first.begin_calls(&mut transcript).unwrap().is_empty());
        assert!(results(transcript.state()).is_empty());
        drop(transcript);

        let mut transcript = Transcript::open(room.path("t.jsonl")).unwrap();
        let batches = host_loop(&mut agent(&room, keys, &turns), &mut transcript);
        assert_eq!(batches.len(), usize::from(goes_out_again));
        has(
            &results(transcript.state())[0],
            if goes_out_again { "look 1" } else { "may have taken effect" },
        );
    }
}

#[test]
fn a_script_can_call_hosted_tools() {
    let room = Room::new();
    let code = "const both = await Promise.all([tools.look({n: 1}), tools.look({n: 2})]); \
                both.join() + ',' + await tools.buy({n: 3})";
    let keys = json!({"autonomy": "alone", "code_mode": true, "code": {"check_types": false}});
    let mut agent = agent(&room, keys, &[call("execute", json!({"code": code})), done()]);
    let mut transcript = started();
    assert_eq!(host_loop(&mut agent, &mut transcript), [vec!["look 1", "look 2"], vec!["buy 3"]]);
    has(&results(transcript.state())[0], "look 1,look 2,buy 3");
}

#[test]
fn a_hosts_result_meets_the_size_limit_and_the_hooks() {
    let room = Room::new();
    let log = Log::default();
    let seen = log.clone();
    let hook = move |input: &HookInput<'_>| {
        seen.add(input.result.as_ref().unwrap().text().len());
        HookOutput::default().with_result("replaced")
    };
    let agent = agent(&room, json!({"max_output_bytes": 1000}), &[call("look", n(1))]);
    let mut agent = agent.with_hook(HookEvent::PostToolUse, hook);
    let mut transcript = started();
    agent.llm(&mut transcript).unwrap();
    let call = agent.begin_calls(&mut transcript).unwrap().remove(0);
    agent.complete_call(&mut transcript, call, Output::text("x".repeat(100_000))).unwrap();
    assert!(log.lines()[0].parse::<usize>().unwrap() < 1500);
    assert_eq!(results(transcript.state()), ["replaced"]);
}

#[test]
fn a_call_cannot_be_completed_once_the_conversation_has_moved_on() {
    let room = Room::new();
    let mut agent = agent(&room, json!({}), &[call("look", n(1))]);
    let mut transcript = started();
    agent.llm(&mut transcript).unwrap();
    let call = agent.begin_calls(&mut transcript).unwrap().remove(0);
    agent.prompt(&mut transcript, Message::user("never mind")).unwrap();
    let error = agent.complete_call(&mut transcript, call, Output::text("late")).unwrap_err();
    has(error.message(), "call 1.0 is not open");
    has(&results(transcript.state())[0], "may have taken effect");
}

#[test]
fn the_stock_loop_says_that_it_cannot_run_a_hosted_tool() {
    let room = Room::new();
    let mut transcript = started();
    let end = agent(&room, json!({}), &[call("look", n(1))]).run(&mut transcript).unwrap();
    let Next::Stopped(stop) = end else { panic!("{end:?}") };
    assert_eq!(stop.reason, StopReason::Usage);
    has(&stop.hint.unwrap(), "begin_calls");
    assert!(!transcript.state().steps()[0].calls[0].has_started());
}

#[test]
fn a_note_on_a_scripts_hosted_call_reaches_the_model() {
    let room = Room::new();
    let keys = json!({"code_mode": true, "code": {"check_types": false}});
    let turns = [call("execute", json!({"code": "await tools.look({n: 1})"})), done()];
    let hook = |input: &HookInput<'_>| match input.call.as_ref().unwrap().tool {
        "look" => HookOutput::default().with_context("stale data"),
        _ => HookOutput::default(),
    };
    let mut agent = agent(&room, keys, &turns).with_hook(HookEvent::PostToolUse, hook);
    let mut transcript = started();
    host_loop(&mut agent, &mut transcript);
    has(&results(transcript.state())[0], "[From a hook: stale data]");
}
