//! A process may die after any record. Whoever goes on from there must reach the same end.

use crate::room::*;
use serde_json::json;
use std::sync::{Arc, Mutex};
use yoke_agent::transcript::{Record, Ruling};
use yoke_agent::{
    Agent, Answer, HookEvent, HookInput, HookOutput, Judgement, Message, Next, Question, State,
    Stretch, Transcript,
};

const MAY_HAVE_RUN: &str = "It may have taken effect";

/// Random steps, in which each call has a number of its own.
fn random_turns(random: &mut fastrand::Rng) -> Vec<Message> {
    let mut turns = Vec::new();
    for step in 0..random.usize(1..5) {
        let mut step_calls = Vec::new();
        for place in 0..random.usize(1..4) {
            let n = step * 100 + place * 10;
            let tools =
                ["look", "look", "send", "send", "ask_first", "forbidden", "unknown", "execute"];
            step_calls.push(match random.choice(tools).unwrap() {
                "execute" => {
                    let code = format!(
                        "await tools.look({{n: {n}}}); \
                         try {{ await tools.send({{n: {n}}}) }} catch {{}}; await tools.look({{n: {n} + 1}})"
                    );
                    ("execute", json!({"code": code}))
                }
                tool => (tool, json!({"n": n})),
            });
        }
        turns.push(calls(&step_calls));
    }
    turns.extend([Message::assistant("too soon"), done()]);
    turns
}

fn agent(room: &Room, turns: &[Message], log: &Log) -> Agent {
    let keys = json!({
        "autonomy": "alone",
        "code_mode": true,
        "code": {"check_types": false},
        "review": {"every": 2},
        "rules": [{"tool": "forbidden", "then": "deny"}, {"tool": "ask_first", "then": "ask"}],
    });
    let mut agent = room.agent(keys).with_model(script(turns.to_vec()));
    agent = agent.with_tool(log.tool("look", "read")).unwrap();
    for name in ["send", "ask_first", "forbidden"] {
        agent = agent.with_tool(log.tool(name, "irreversible")).unwrap();
    }
    let add_half =
        |input: &HookInput<'_>| match input.call.as_ref().unwrap().arguments["n"].as_f64() {
            Some(n) => HookOutput::default().with_arguments(json!({"n": n + 0.5})),
            None => HookOutput::default(),
        };
    let wants_done = |input: &HookInput<'_>| match input.text {
        "done" => HookOutput::default(),
        _ => HookOutput::block("say done"),
    };
    agent
        .with_approver(|_: &Question| Answer::Allow)
        .with_reviewer(|_: &Stretch<'_>| Judgement::Accept)
        .with_hook(HookEvent::UserPromptSubmit, |_: &HookInput<'_>| HookOutput::default())
        .with_hook(HookEvent::PreToolUse, add_half)
        .with_hook(HookEvent::Stop, wants_done)
}

/// The calls with an effect that have started, as the log names them.
fn effects_started(state: &State) -> Vec<String> {
    let calls = state.steps().iter().flat_map(|step| step.irreversible_calls());
    calls.map(|done| format!("{} {}", done.call.name, done.call.arguments()["n"])).collect()
}

fn effects_in(log: &Log) -> Vec<String> {
    let mut effects = log.lines();
    effects.retain(|line| !line.starts_with("look"));
    effects.sort();
    effects
}

fn rulings(state: &State) -> Vec<Option<Ruling>> {
    let calls = state.steps().iter().flat_map(|step| step.every_call());
    calls.map(|(_, call)| call.ruling()).collect()
}

#[test]
fn a_transcript_cut_at_any_record_resumes_to_the_same_outcome() {
    let mut cuts_inside_an_effect = 0;
    for seed in 0..12 {
        let room = Room::new();
        let turns = random_turns(&mut fastrand::Rng::with_seed(seed));
        let records: Arc<Mutex<Vec<Record>>> = Arc::default();
        let mut whole = Transcript::in_memory();
        let kept = records.clone();
        whole.watch(move |record, _| kept.lock().unwrap().push(record.clone()));
        whole.append(Message::user("go")).unwrap();
        let whole_log = Log::default();
        assert_eq!(agent(&room, &turns, &whole_log).run(&mut whole).unwrap(), Next::Done);
        let lines: Vec<String> = records.lock().unwrap().iter().map(Record::to_line).collect();

        for cut in 1..=lines.len() {
            let place = format!("seed {seed}, after record {cut}");
            let mut resumed = Transcript::in_memory();
            resumed.load(lines[..cut].concat().as_bytes()).unwrap();
            let before = effects_started(resumed.state());
            let log = Log::default();
            assert_eq!(
                agent(&room, &turns, &log).run(&mut resumed).unwrap(),
                Next::Done,
                "{place}"
            );

            let (state, expected) = (resumed.state(), whole.state());
            assert_eq!(state.answer(), expected.answer(), "{place}");
            assert_eq!(rulings(state), rulings(expected), "{place}");
            assert_eq!(state.used().tool_calls, expected.used().tool_calls, "{place}");
            // Each effect happens once, before the cut or after it.
            let mut effects = [before, effects_in(&log)].concat();
            effects.sort();
            assert_eq!(effects, effects_in(&whole_log), "{place}");
            let pairs = results(state).into_iter().zip(results(expected));
            let different: Vec<String> =
                pairs.filter(|(now, then)| now != then).map(|(now, _)| now).collect();
            // Only the one effect that the cut fell into may have another result.
            if let [result] = &different[..] {
                has(result, MAY_HAVE_RUN);
                has(&lines[cut - 1], r#""event":"intent""#);
                cuts_inside_an_effect += 1;
            } else {
                assert_eq!(different, [""; 0], "{place}");
            }
        }
    }
    assert!(cuts_inside_an_effect > 10);
}
