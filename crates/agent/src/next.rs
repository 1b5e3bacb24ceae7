//! The one function that says what comes next.

use crate::stage::{compact, review};
use crate::{Budget, Settings};
use yoke_transcript::{CallState, State, Stop, StopReason};

const MAX_INVALID: usize = 3;
const MAX_REPEATS: usize = 5;

/// What comes next in a conversation.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Next {
    /// The model's turn.
    Model,
    /// A call needs a decision.
    Gate,
    /// A call can run, or its results can go to the model.
    Act,
    /// A stretch of work must be checked.
    Review,
    /// The view is near the end of the window.
    Compact,
    /// A person must answer a question.
    Waiting,
    /// The model has answered.
    Done,
    /// The loop cannot go on.
    Stopped(Stop),
}

impl Next {
    /// Whether some stage has work to do.
    pub fn is_running(&self) -> bool {
        !matches!(self, Self::Waiting | Self::Done | Self::Stopped(_))
    }

    /// The exit code of a run that ends here.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Waiting => 4,
            Self::Stopped(stop) => stop.reason.exit_code(),
            _ => 1,
        }
    }
}

/// Says what comes next. It reads nothing but its arguments.
pub fn next(state: &State, settings: &Settings) -> Next {
    within(state, settings, &settings.budget)
}

pub(crate) fn within(state: &State, settings: &Settings, budget: &Budget) -> Next {
    let stopped =
        |reason, message: &str, hint: &str| Next::Stopped(Stop::new(reason, message, hint));
    match state.stop() {
        Some(stop) if stop.reason == StopReason::Overflow && compact::may_retry(state) => {
            return Next::Compact;
        }
        Some(stop) => return Next::Stopped(stop.clone()),
        None if state.is_empty() => {
            return stopped(
                StopReason::Usage,
                "the transcript is empty",
                "give a task, or start one with `yoke codec message --user TEXT`",
            );
        }
        None => {}
    }
    if let Some(step) = state.open_step() {
        let waits = |index: usize| {
            step.calls[index].is_waiting()
                || step.calls_of(index).any(|(_, inner)| inner.state.is_waiting())
        };
        return match step.calls.iter().position(|call| call.outcome.is_none()) {
            _ if step.calls.iter().any(CallState::is_untouched) => Next::Gate,
            // Later calls may depend on this one, so they wait with it.
            Some(first) if waits(first) => Next::Waiting,
            _ => Next::Act,
        };
    }
    if review::unfinished_rollback(state).is_some() {
        Next::Review
    } else if let Some(stop) = review::gave_up(state, &settings.review) {
        Next::Stopped(stop)
    } else if review::due(state, &settings.review).is_some() {
        Next::Review
    } else if state.answer().is_some() {
        Next::Done
    } else if state.invalid_streak() >= MAX_INVALID {
        stopped(
            StopReason::Invalid,
            "the model made three invalid proposals in a row",
            "`yoke show` has each fault; try another model or --protocol",
        )
    } else if state.repeats() >= MAX_REPEATS {
        stopped(
            StopReason::Repeat,
            "the model keeps repeating the same call with the same result",
            "continue with a message that points it elsewhere",
        )
    } else if let Some((flag, words)) = spent_for_model(state, budget) {
        stopped(StopReason::Budget, &words, &format!("continue the run with a higher {flag}"))
    } else if compact::is_due(state, settings) {
        Next::Compact
    } else {
        Next::Model
    }
}

type Spent = Option<(&'static str, String)>;

fn spent_for_model(state: &State, budget: &Budget) -> Spent {
    let used = state.used();
    let last_calls = state.turn().last().into_iter().flat_map(|step| step.every_call());
    let refused = last_calls
        .filter(|(_, call)| {
            call.decision.as_ref().is_some_and(|decision| decision.rule == "budget")
        })
        .count() as u64;
    // A model that has used exactly its calls may still answer.
    let calls = used
        .tool_calls
        .saturating_add(refused)
        .checked_sub(1)
        .and_then(|earlier| spent_for_call(state, budget, earlier));
    let steps = (used.steps >= budget.max_steps)
        .then(|| ("--max-steps", format!("the budget of {} steps is spent", budget.max_steps)));
    steps.or(calls).or_else(|| spent_totals(state, budget))
}

/// The budget that leaves no room for a call that comes after `earlier` others.
pub(crate) fn spent_for_call(state: &State, budget: &Budget, earlier: u64) -> Spent {
    let calls = (earlier >= budget.max_tool_calls).then(|| {
        ("--max-tool-calls", format!("the budget of {} tool calls is spent", budget.max_tool_calls))
    });
    calls.or_else(|| spent_totals(state, budget))
}

fn spent_totals(state: &State, budget: &Budget) -> Spent {
    let used = state.used();
    let totals = [
        (
            "--max-tokens",
            used.tokens as f64,
            budget.max_tokens.map(|tokens| tokens as f64),
            "tokens",
        ),
        ("--max-cost", used.cost, budget.max_cost, "dollars"),
        ("--max-seconds", used.seconds, budget.max_seconds, "seconds"),
    ];
    // A cost of 0 allows a free model, and no other.
    let spent = totals.into_iter().find(|&(_, used, most, unit)| {
        most.is_some_and(|most| used >= most && (used > 0.0 || unit != "dollars"))
    });
    spent.map(|(flag, _, most, unit)| {
        (flag, format!("the budget of {} {unit} is spent", most.unwrap_or_default()))
    })
}
