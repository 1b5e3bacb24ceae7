//! The one function that says what comes next.

use crate::settings::Settings;
use crate::settings::tables::Budget;
use crate::{budget, review_window, window};
use yoke_transcript::{CallState, HookEvent, State, Step, Stop, StopReason};

const MAX_INVALID: usize = 3;
const MAX_REPEATS: usize = 5;

/// What comes next in a conversation.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Next {
    /// The model's turn.
    Model,
    /// A call needs a decision, or the answer needs one from the `Stop` hooks.
    Gate,
    /// A call can run, or its results can go to the model.
    Act,
    /// The steps since the last review must be checked.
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

/// What `next` takes into account besides the state.
pub(crate) struct Conditions<'a> {
    pub settings: &'a Settings,
    /// In a subagent, what the others leave of the budget.
    pub budget: &'a Budget,
    /// Hooks must see an answer before it stands.
    pub has_answer_hooks: bool,
}

/// Says what comes next. It reads nothing but its arguments.
pub fn next(state: &State, settings: &Settings) -> Next {
    let has_answer_hooks = settings.hooks.iter().any(|hook| hook.on == HookEvent::Stop);
    next_under(state, &Conditions { settings, budget: &settings.budget, has_answer_hooks })
}

pub(crate) fn next_under(state: &State, conditions: &Conditions<'_>) -> Next {
    let settings = conditions.settings;
    if let Some(stop) = state.stop() {
        if stop.reason == StopReason::Overflow && window::may_retry_overflow(state) {
            return Next::Compact;
        }
        return Next::Stopped(stop.clone());
    }
    if let Some(stop) = missing_prompt(state) {
        return Next::Stopped(stop);
    }
    if let Some(step) = state.open_step() {
        return for_open_step(step);
    }
    if review_window::unfinished_rollback(state).is_some() {
        return Next::Review;
    }
    if let Some(stop) = review_window::too_many_rejections(state, &settings.review) {
        return Next::Stopped(stop);
    }
    if review_window::due(state, &settings.review).is_some() {
        return Next::Review;
    }
    if state.answer().is_some() {
        let is_unchecked = conditions.has_answer_hooks && !state.is_answer_checked();
        return if is_unchecked { Next::Gate } else { Next::Done };
    }
    if let Some(stop) = stuck_model(state) {
        return Next::Stopped(stop);
    }
    if let Some(spent) = budget::exhausted_for_model(state, conditions.budget) {
        let hint = format!("continue the run with a higher {}", spent.flag);
        return Next::Stopped(Stop::new(StopReason::Budget, spent.message, &hint));
    }
    if window::needs_compaction(state, settings) { Next::Compact } else { Next::Model }
}

fn for_open_step(step: &Step) -> Next {
    if step.calls.iter().any(CallState::is_untouched) {
        return Next::Gate;
    }
    let Some(first_open) = step.calls.iter().position(|call| call.outcome.is_none()) else {
        return Next::Act;
    };
    // Later calls may depend on the first open one, so they wait with it.
    let is_waiting = step.calls[first_open].is_waiting()
        || step.calls_of(first_open).any(|(_, inner)| inner.state.is_waiting());
    if is_waiting { Next::Waiting } else { Next::Act }
}

fn missing_prompt(state: &State) -> Option<Stop> {
    if state.is_empty() {
        return Some(Stop::new(
            StopReason::Usage,
            "the transcript is empty",
            "give a task, or start one with `yoke codec message --user TEXT`",
        ));
    }
    let reason = state.blocked_prompt()?;
    Some(Stop::new(
        StopReason::Hook,
        format!("a hook kept the message from the model: {reason}"),
        "continue with another message",
    ))
}

fn stuck_model(state: &State) -> Option<Stop> {
    if state.invalid_streak() >= MAX_INVALID {
        return Some(Stop::new(
            StopReason::Invalid,
            "the model made three invalid proposals in a row",
            "`yoke show` has each fault; try another model or --protocol",
        ));
    }
    if state.repeats() >= MAX_REPEATS {
        return Some(Stop::new(
            StopReason::Repeat,
            "the model keeps repeating the same call with the same result",
            "continue with a message that points it elsewhere",
        ));
    }
    None
}
