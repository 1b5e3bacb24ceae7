//! What a conversation does about its provider's refusals, and about a change of device.

use crate::room::*;
use crate::server::{chat_reply, serve};
use serde_json::json;
use yoke_agent::transcript::Reasoning;
use yoke_agent::{Agent, Message, Next};

#[test]
fn an_outage_stays_one_when_the_key_is_taken_out_of_its_message() {
    for status in [401, 402, 403, 404] {
        let room = Room::new();
        let url = serve(move |_, _| (status, json!({"error": {"message": "bad: sk-real-key"}})));
        let devices = json!({"mock": {"base_url": url, "key_command": ["echo", "sk-real-key"]}});
        let end = room.agent(json!({"device": "mock/m", "devices": devices})).run(&mut started());
        let Ok(Next::Stopped(stop)) = end else { panic!("{end:?}") };
        has(&stop.message, "bad: [key]");
        assert!(stop.outage, "{status}");
    }
}

#[test]
fn reasoning_that_was_refused_is_not_sent_again() {
    let room = Room::new();
    let log = Log::default();
    let seen = log.clone();
    let url = serve(move |_, body| {
        if body.to_string().contains("old-signature") {
            seen.add("refused");
            return (400, json!({"error": {"message": "Invalid `signature` in `thinking` block"}}));
        }
        seen.add("answered");
        (
            200,
            json!({"type": "message", "content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"}),
        )
    });
    let devices = json!({"mock": {"base_url": url, "driver": "anthropic"}});
    let mut agent = room.agent(json!({"device": "mock/m", "devices": devices}));
    let mut earlier = Message::assistant("earlier");
    earlier.reasoning.push(Reasoning::opaque(
        "anthropic",
        json!({"type": "thinking", "signature": "old-signature"}),
    ));
    let mut transcript = started();
    transcript.append(earlier).unwrap();
    for prompt in ["second", "third"] {
        agent.prompt(&mut transcript, Message::user(prompt)).unwrap();
        assert_eq!(agent.run(&mut transcript).unwrap(), Next::Done);
    }
    assert_eq!(log.lines(), ["refused", "answered", "answered"]);
}

#[test]
fn another_device_gets_a_context_of_its_own() {
    let room = Room::new();
    let url = serve(|_, _| chat_reply("ok"));
    let small = format!("devices.small={{base_url='{url}',window=8192}}");
    let large = format!("devices.large={{base_url='{url}',window=200000}}");
    let mut transcript = started();
    for (device, window) in [("device='small/m'", 8192), ("device='large/m'", 200_000)] {
        let settings = room.load(&[&small, &large, device], transcript.state().context());
        let mut agent = Agent::new(settings).unwrap();
        agent.prompt(&mut transcript, Message::user("go on")).unwrap();
        assert_eq!(agent.run(&mut transcript).unwrap(), Next::Done);
        assert_eq!(agent.window_use(transcript.state()).1, Some(window));
    }
}
