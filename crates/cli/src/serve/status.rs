//! Where a conversation stands, in the protocol's terms.

use super::protocol::{Pending, Stage, Standing, Status, Stopped, Used, Vars};
use crate::commands::status::inner_arguments;
use yoke_agent::{Agent, Error, Next, Result, State};
use yoke_text::word;

pub fn status_of(agent: &Agent, state: &State) -> Result<Status> {
    let mut status =
        Status { used: used_in(state), pending: pending_in(state), ..Status::default() };
    match agent.next(state) {
        Next::Model => status.next = Some(Stage::Llm),
        Next::Gate => status.next = Some(Stage::Gate),
        Next::Act => status.next = Some(Stage::Act),
        Next::Review => status.next = Some(Stage::Review),
        Next::Compact => status.next = Some(Stage::Compact),
        Next::Waiting => status.status = Standing::Waiting,
        Next::Done => {
            let text = state.answer().unwrap_or_default();
            status.status = Standing::Done;
            status.answer = match agent.answer_schema() {
                Some(schema) => {
                    schema.value_in(&text).map_err(|_| answered_for_another_schema())?
                }
                None => text.clone().into(),
            };
            status.text = Some(text);
            status.cut_short =
                state.steps().last().is_some_and(|step| step.message.was_cut_short());
        }
        Next::Stopped(stop) => {
            status.status = Standing::Stopped;
            status.stop = Some(Stopped {
                reason: word(&stop.reason),
                code: stop.code.map(|code| code.to_string()),
                message: stop.message,
                hint: if state.is_empty() { Some(GIVE_A_PROMPT.into()) } else { stop.hint },
            });
        }
        _ => {}
    }
    Ok(status)
}

pub const GIVE_A_PROMPT: &str = "give a prompt, or check the transcript's path";

fn answered_for_another_schema() -> Error {
    Error::usage("the conversation's last answer does not fit this agent's schema")
        .hint("open it with the agent that began it, or give a new prompt")
}

pub fn used_in(state: &State) -> Used {
    let used = state.used();
    Used {
        steps: used.steps,
        tool_calls: used.tool_calls,
        tokens: used.tokens,
        cost: used.cost,
        spend: used.spend,
    }
}

fn pending_in(state: &State) -> Vec<Pending> {
    let pending = state.waiting().map(|(call, decision)| Pending {
        id: format!("{}.{}", decision.step, decision.index),
        tool: decision.tool.clone(),
        arguments: inner_arguments(call, &decision.tool).unwrap_or_else(|| call.arguments().into()),
        cost: decision.cost,
        reason: decision.reason.clone(),
        always_rule: decision.offer.clone(),
        vars: vars_in(state),
    });
    pending.collect()
}

pub fn vars_in(state: &State) -> Vars {
    state.context().map(|context| context.vars.clone()).unwrap_or_default()
}
