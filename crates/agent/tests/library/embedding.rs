//! yoke inside a larger program: threads, async code, and folders, keys and drivers of its own.

use crate::room::*;
use crate::server::{chat_reply, serve};
use serde_json::json;
use std::sync::mpsc::channel;
use yoke_agent::model::Keys;
use yoke_agent::transcript::{ErrorCode, Interrupt, StopReason};
use yoke_agent::{Agent, Answer, Autonomy, Message, Next, Question};

#[test]
fn conversations_on_one_runtime_share_tools_and_nothing_else() {
    let room = Room::new();
    let log = Log::default();
    let runtime = room
        .runtime(json!({"device": "own/any"}))
        .with_tool(log.tool("send", "irreversible"))
        .unwrap();
    let runtime = runtime
        .with_driver("own", |_, _| Ok(Box::new(script([call("send", json!({"n": 1})), done()]))));
    let ends = [Autonomy::Alone, Autonomy::Approve].map(|autonomy| {
        let mut agent = Agent::from_runtime(runtime.clone()).unwrap();
        agent.set_autonomy(autonomy);
        std::thread::spawn(move || agent.run(&mut started()).unwrap())
    });
    assert_eq!(ends.map(|thread| thread.join().unwrap()), [Next::Done, Next::Waiting]);
    assert_eq!(log.lines(), ["send 1"]);
    assert_eq!(runtime.settings().autonomy, Autonomy::Limit);
}

#[test]
fn an_agent_can_be_used_and_dropped_inside_tokio() {
    let room = Room::new();
    let keys = json!({"device": "openai/m", "base_url": serve(|_, _| chat_reply("hello"))});
    let answer = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let mut transcript = started();
        room.agent(keys).run(&mut transcript).unwrap();
        transcript.state().answer()
    });
    assert_eq!(answer.as_deref(), Some("hello"));
}

#[test]
fn an_interrupt_ends_a_wait_for_a_silent_server() {
    let room = Room::new();
    let interrupt = Interrupt::default();
    let raiser = interrupt.clone();
    let (_keep_silent, never) = channel::<()>();
    let url = serve(move |_, _| {
        raiser.raise();
        let _ = never.recv();
        chat_reply("too late")
    });
    let mut agent =
        room.agent(json!({"device": "openai/m", "base_url": url})).with_interrupt(interrupt);
    let end = agent.run(&mut started()).unwrap();
    assert!(matches!(end, Next::Stopped(stop) if stop.reason == StopReason::Interrupted));
}

#[test]
fn each_runtime_uses_the_keys_that_it_was_given() {
    let room = Room::new();
    let url = serve(|head, _| {
        chat_reply(head.lines().find_map(|line| line.strip_prefix("authorization: ")).unwrap())
    });
    for key in ["one", "two"] {
        let runtime = room.runtime(json!({"device": "openai/m", "base_url": url}));
        let runtime = runtime.with_keys(Keys::given([("OPENAI_API_KEY", key)]));
        let mut transcript = started();
        Agent::from_runtime(runtime).unwrap().run(&mut transcript).unwrap();
        assert_eq!(transcript.state().answer().unwrap(), format!("Bearer {key}"));
    }
}

#[test]
fn the_key_the_grants_and_the_checkpoints_go_to_the_given_folders() {
    let room = Room::new();
    let agent = room.agent(json!({"builtin_tools": ["write"], "autonomy": "approve"}));
    let agent =
        agent.with_model(script([call("write", json!({"path": "a", "content": "1"})), done()]));
    let mut agent = agent.with_approver(|_: &Question| Answer::AllowInProject);
    assert_eq!(agent.run(&mut started()).unwrap(), Next::Done);
    let state = room.folders().state;
    assert!(state.join("approval.key").is_file() && state.join("grants").is_dir());
    assert!(agent.workspace().checkpoint_folder().starts_with(&state));
}

#[test]
fn a_providers_error_has_a_code_and_a_status() {
    let cases = [
        (401, "no", ErrorCode::Auth),
        (429, "insufficient_quota", ErrorCode::Quota),
        (429, "slow down", ErrorCode::RateLimit),
        (404, "no", ErrorCode::NotFound),
        (503, "busy", ErrorCode::Overloaded),
        (400, "prompt is too long", ErrorCode::Overflow),
        (400, "no", ErrorCode::Failed),
    ];
    for (status, message, code) in cases {
        let url = serve(move |_, _| (status, json!({"error": {"message": message}})));
        let room = Room::new();
        let mut agent = room.agent(json!({"device": "openai/m", "base_url": url, "retries": 0}));
        let request = yoke_agent::model::Request::new([Message::user("go")]);
        let error = agent.model().unwrap().ask(&request).unwrap_err();
        assert_eq!((error.code(), error.http_status()), (code, Some(status)), "{message}");
    }
}
