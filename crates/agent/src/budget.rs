//! Whether a budget leaves room for the model's next turn, or for a call.

use crate::settings::tables::Budget;
use std::time::Duration;
use yoke_transcript::{Basis, CallState, State, Used};

/// A budget that is used up.
#[derive(Debug, Clone, PartialEq)]
pub struct Exhausted {
    /// The flag that raises it.
    pub flag: &'static str,
    pub message: String,
}

impl Exhausted {
    fn new(flag: &'static str, limit: impl std::fmt::Display, unit: &str) -> Self {
        Self { flag, message: format!("the budget of {limit} {unit} is spent") }
    }
}

/// The budget that leaves no room for another turn of the model.
pub fn exhausted_for_model(state: &State, budget: &Budget) -> Option<Exhausted> {
    let used = state.used();
    if used.steps >= budget.max_steps {
        return Some(Exhausted::new("--max-steps", budget.max_steps, "steps"));
    }
    // A model that has used exactly its calls may still answer. One that asked for more may not.
    let last_calls = state.turn().last().into_iter().flat_map(|step| step.every_call());
    let refused = last_calls.filter(|(_, call)| is_over_budget(call)).count() as u64;
    if used.tool_calls.saturating_add(refused) > budget.max_tool_calls {
        return Some(Exhausted::new("--max-tool-calls", budget.max_tool_calls, "tool calls"));
    }
    exhausted_totals(used, budget)
}

/// The budget that leaves no room for a call that comes after `earlier_calls` others.
pub fn exhausted_for_call(state: &State, budget: &Budget, earlier_calls: u64) -> Option<Exhausted> {
    if earlier_calls >= budget.max_tool_calls {
        return Some(Exhausted::new("--max-tool-calls", budget.max_tool_calls, "tool calls"));
    }
    exhausted_totals(state.used(), budget)
}

/// What is left of the budget of seconds.
pub fn time_left(state: &State, budget: &Budget) -> Duration {
    let Some(limit) = budget.max_seconds else { return Duration::MAX };
    let seconds = (limit - state.used().seconds).max(0.001);
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

fn is_over_budget(call: &CallState) -> bool {
    call.decision.as_ref().is_some_and(|decision| decision.basis() == Basis::Budget)
}

fn exhausted_totals(used: &Used, budget: &Budget) -> Option<Exhausted> {
    if let Some(limit) = budget.max_tokens
        && used.tokens >= limit
    {
        return Some(Exhausted::new("--max-tokens", limit, "tokens"));
    }
    // A limit of 0 allows a free model, and no other.
    if let Some(limit) = budget.max_cost
        && used.cost >= limit
        && used.cost > 0.0
    {
        return Some(Exhausted::new("--max-cost", limit, "dollars"));
    }
    if let Some(limit) = budget.max_seconds
        && used.seconds >= limit
    {
        return Some(Exhausted::new("--max-seconds", limit, "seconds"));
    }
    None
}
