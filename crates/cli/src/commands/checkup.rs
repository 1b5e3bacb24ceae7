//! `yoke doctor -d DEVICE`: whether a device's key, its model and a call of a tool work.

use crate::terminal::{self, display, print_json};
use crate::{progress, signals, wiring};
use serde_json::{Map, Value, json};
use yoke_agent::model::{Model, Request};
use yoke_agent::transcript::{
    CallResult, Error, ErrorCode, Fold, Part, Record, Role, Stop, ToolSpec,
};
use yoke_agent::{Message, Result, Settings};

const TASK: &str = "Call the tool get_code with the name \"yoke\", and then tell me the code.";
const CODE: &str = "4711";

pub fn run(mut settings: Settings, as_json: bool) -> Result<u8> {
    // Only this device is checked, and a fault is reported at once.
    settings.fallback_device = None;
    settings.retries = 1;
    let mut report = Map::new();
    report.insert("device".into(), settings.catalog().resolve(&settings.device).into());
    signals::catch_signals()?;
    let outcome = check(settings, &mut report);
    if let Err(error) = &outcome {
        let check = match error.code() {
            _ if report.contains_key("model") => "tool_call",
            ErrorCode::Auth | ErrorCode::Quota => "key",
            ErrorCode::Unreachable => "server",
            ErrorCode::Usage => "setup",
            _ => "model",
        };
        report.insert(check.into(), "failed".into());
    }
    if as_json {
        if let Err(error) = &outcome {
            report.insert(
                "error".into(),
                json!({"message": error.message(), "hint": error.next_step()}),
            );
        }
        print_json(&report)?;
    } else {
        for (check, finding) in &report {
            display(format!(
                "{:14}{}\n",
                check.replace('_', " "),
                finding.as_str().unwrap_or_default()
            ))?;
        }
    }
    Ok(outcome.map_or_else(|error| terminal::report(&Stop::from(&error)), |()| 0))
}

fn check(settings: Settings, report: &mut Map<String, Value>) -> Result<()> {
    let schema =
        json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let mut request = Request::new([Message::user(TASK)]);
    request.tools = vec![ToolSpec::new("get_code", "Gives the code for a name.", schema)];
    request.sampling = settings.sampling.clone();
    request.interrupt = signals::interrupt();
    let mut agent = wiring::unattended_agent(settings)?;
    let model = agent.model()?;

    let proposal = ask(model, &request)?;
    report.insert("key".into(), "accepted, or not needed".into());
    let window =
        model.device().window().map_or("not known".into(), |tokens| format!("{tokens} tokens"));
    report.insert("model".into(), format!("answers; its window is {window}").into());
    if !proposal.calls().any(|call| call.name == "get_code") {
        let said = progress::first_line(&proposal.text());
        return Err(Error::failed(format!("the model made no call, and said: {said}"))
            .hint("its server may drop tools; try --protocol react"));
    }

    // A provider is strictest about the turn that it gets back.
    let answer = |call: &yoke_agent::transcript::Call| {
        CallResult::new(&call.id, vec![Part::text(CODE)], false)
    };
    let results =
        Message::new(Role::User, proposal.calls().map(|call| answer(call).into()).collect());
    let first_cost = cost_of(&proposal);
    request.messages.extend([proposal.into(), results.into()]);
    request.turns_taken = 1;
    let reply = ask(model, &request)?;
    let finding = if reply.text().contains(CODE) {
        "made, and its result was read"
    } else {
        "made, but the answer did not use its result"
    };
    report.insert("tool_call".into(), finding.into());
    if let Some(cost) = first_cost.zip(cost_of(&reply)).map(|(first, second)| first + second) {
        report.insert("cost".into(), format!("${cost:.4} for this check").into());
    }
    Ok(())
}

fn ask(model: &mut Model, request: &Request) -> Result<Message> {
    let mut fold = Fold::default();
    let mut folded = None;
    model.stream(request, &mut |event| {
        progress::show_notice(&event);
        folded = fold.push(event);
    })?;
    match folded {
        Some(Record::Message(message)) => Ok(Message::clone(&message)),
        _ => Err(Error::failed("the model gave no message")),
    }
}

fn cost_of(message: &Message) -> Option<f64> {
    message.meta.as_ref()?.cost
}
