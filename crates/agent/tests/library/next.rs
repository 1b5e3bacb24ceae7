//! What comes next, for each kind of state.

use crate::room::*;
use serde_json::{Value, json};
use yoke_agent::transcript::{
    CallResult, Decision, HookRun, Intent, Meta, Outcome, Part, Record, Resume, Role, Ruling, Stop,
    StopReason, Usage, Verdict,
};
use yoke_agent::{Effect, HookEvent, Message, Next, Settings, State, next};

fn prompt() -> Vec<Record> {
    vec![Message::user("go").into()]
}

fn proposes(count: usize) -> Vec<Record> {
    vec![calls(&vec![("t", json!({})); count]).into()]
}

fn decided(index: usize, ruling: Ruling) -> Vec<Record> {
    vec![Decision::new(1, index, "t", ruling).into()]
}

fn finished(index: usize) -> Vec<Record> {
    vec![Outcome::new(1, index, vec![Part::text("x")], false).into()]
}

/// A whole step, whose call has the same result each time.
fn step_with(result: &str) -> Vec<Record> {
    let result = CallResult::new("c0", vec![Part::text(result)], false);
    [proposes(1), vec![Message::new(Role::User, vec![result.into()]).into()]].concat()
}

fn step() -> Vec<Record> {
    step_with("x")
}

fn answer() -> Vec<Record> {
    vec![done().into()]
}

fn times(count: usize, records: Vec<Record>) -> Vec<Record> {
    vec![records; count].concat()
}

fn verdict(kind: &str, step: usize, accepted: bool) -> Vec<Record> {
    let mut verdict = Verdict::default();
    verdict.kind = kind.into();
    verdict.step = step;
    verdict.accepted = accepted;
    vec![verdict.into()]
}

fn stop(reason: StopReason) -> Vec<Record> {
    vec![Stop::new(reason, "why", "hint").into()]
}

fn hook(event: HookEvent, blocked: bool) -> Vec<Record> {
    let mut run = HookRun::new(event);
    run.step = 1;
    run.message = Some(1);
    run.blocked = blocked;
    vec![run.into()]
}

/// A blank reply that used 100 tokens, a dollar and ten seconds.
fn costly() -> Vec<Record> {
    let mut meta = Meta::default();
    meta.usage = Some(Usage::new(90, 10));
    meta.cost = Some(1.0);
    meta.latency_ms = Some(10_000);
    let mut message = Message::assistant("");
    message.meta = Some(meta.into());
    vec![message.into()]
}

fn name_of(keys: &Value, records: &[Record]) -> String {
    let mut state = State::default();
    records.iter().for_each(|record| state.apply(record));
    match next(&state, &Settings::from_json(keys).unwrap()) {
        Next::Stopped(stop) => format!("Stopped {:?}", stop.reason),
        other => format!("{other:?}"),
    }
}

#[test]
fn each_state_has_one_next_stage() {
    use Ruling::{Allow, Ask, Deny};
    let plain = json!({});
    let budget = |key: &str, limit: Value| json!({"budget": {key: limit}});
    let every_two = json!({"review": {"every": 2}});
    let until = json!({"review": {"until": "true", "max_redos": 0}});
    let stop_hook = json!({"hooks": [{"on": "Stop", "command": "true"}]});
    let intent = vec![Intent::now(1, 0, Effect::Irreversible).into()];
    let blank = vec![Message::assistant("").into()];
    let resume = vec![Resume::default().into()];
    let long = step_with(&"x".repeat(3000));
    // The settings, the records after the prompt, and what comes next.
    let cases = [
        (&plain, vec![], "Model"),
        (&plain, vec![answer()], "Done"),
        (&plain, vec![answer(), prompt()], "Model"),
        (&plain, vec![proposes(1)], "Gate"),
        (&plain, vec![proposes(2), decided(0, Allow)], "Gate"),
        (&plain, vec![proposes(1), decided(0, Allow)], "Act"),
        (&plain, vec![proposes(1), decided(0, Deny)], "Act"),
        (&plain, vec![proposes(1), decided(0, Ask)], "Waiting"),
        (&plain, vec![proposes(2), decided(0, Ask), decided(1, Allow)], "Waiting"),
        (&plain, vec![proposes(2), decided(0, Allow), decided(1, Ask)], "Act"),
        (&plain, vec![proposes(2), decided(0, Allow), decided(1, Ask), finished(0)], "Waiting"),
        (&plain, vec![proposes(1), intent], "Act"),
        (&plain, vec![proposes(1), finished(0)], "Act"),
        (&plain, vec![step()], "Model"),
        (&plain, vec![times(4, step())], "Model"),
        (&plain, vec![times(5, step())], "Stopped Repeat"),
        (&plain, vec![times(5, step()), resume.clone()], "Model"),
        (&plain, vec![times(2, blank.clone())], "Model"),
        (&plain, vec![times(3, blank)], "Stopped Invalid"),
        (&plain, vec![stop(StopReason::Error)], "Stopped Error"),
        (&plain, vec![stop(StopReason::Error), resume], "Model"),
        (&plain, vec![stop(StopReason::Overflow)], "Stopped Overflow"),
        (&plain, vec![step(), stop(StopReason::Overflow)], "Compact"),
        (&plain, vec![step(), times(4, stop(StopReason::Overflow))], "Stopped Overflow"),
        (&json!({"window": 1000}), vec![long.clone()], "Compact"),
        (&json!({"window": 2000}), vec![long], "Model"),
        (&budget("max_steps", json!(1)), vec![step()], "Stopped Budget"),
        (&budget("max_steps", json!(1)), vec![answer()], "Done"),
        (&budget("max_steps", json!(1)), vec![step(), prompt()], "Model"),
        (&budget("max_tool_calls", json!(1)), vec![step()], "Model"),
        (&budget("max_tool_calls", json!(1)), vec![step(), step()], "Stopped Budget"),
        (&budget("max_tokens", json!(100)), vec![costly()], "Stopped Budget"),
        (&budget("max_tokens", json!(100)), vec![costly(), prompt()], "Stopped Budget"),
        (&budget("max_tokens", json!(101)), vec![costly()], "Model"),
        (&budget("max_cost", json!(0.0)), vec![step()], "Model"),
        (&budget("max_cost", json!(0.5)), vec![costly()], "Stopped Budget"),
        (&budget("max_seconds", json!(10.0)), vec![costly()], "Stopped Budget"),
        (&budget("max_seconds", json!(10.0)), vec![costly(), prompt()], "Model"),
        (&every_two, vec![step()], "Model"),
        (&every_two, vec![step(), step()], "Review"),
        (&every_two, vec![answer()], "Review"),
        (&every_two, vec![step(), step(), verdict("review", 2, true)], "Model"),
        (&every_two, vec![step(), step(), verdict("review", 2, true), answer()], "Done"),
        (&plain, vec![step(), verdict("review", 1, false)], "Review"),
        (&until, vec![answer()], "Review"),
        (&until, vec![answer(), verdict("until", 1, true)], "Done"),
        (&until, vec![answer(), verdict("until", 1, false)], "Stopped Review"),
        (&stop_hook, vec![answer()], "Gate"),
        (&stop_hook, vec![answer(), hook(HookEvent::Stop, true)], "Gate"),
        (&stop_hook, vec![answer(), hook(HookEvent::Stop, false)], "Done"),
        (&plain, vec![hook(HookEvent::UserPromptSubmit, true)], "Stopped Hook"),
        (&plain, vec![hook(HookEvent::UserPromptSubmit, true), prompt()], "Model"),
    ];
    for (row, (keys, records, expected)) in cases.into_iter().enumerate() {
        assert_eq!(name_of(keys, &[prompt(), records.concat()].concat()), expected, "row {row}");
    }
    assert_eq!(name_of(&plain, &[]), "Stopped Usage");
}
