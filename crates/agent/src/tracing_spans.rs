//! Sending OpenTelemetry spans for what a stage has brought to an end.

use crate::conversation::Conversation;
use yoke_otlp::Ended;
use yoke_transcript::State;

/// What had ended before a stage ran. It is empty unless spans are sent.
#[derive(Default)]
pub struct Progress {
    steps: usize,
    /// The calls of the last step that had results.
    finished_calls: Vec<usize>,
    was_running: bool,
}

fn finished_calls(state: &State) -> Vec<usize> {
    let calls = state.steps().last().into_iter().flat_map(|step| step.every_call()).enumerate();
    calls.filter(|(_, (_, call))| call.outcome.is_some()).map(|(index, _)| index).collect()
}

impl Progress {
    pub fn of(conversation: &Conversation, state: &State) -> Self {
        if conversation.trace.is_none() {
            return Self::default();
        }
        Self {
            steps: state.steps().len(),
            finished_calls: finished_calls(state),
            was_running: conversation.next(state).is_running(),
        }
    }

    pub fn send_new_spans(self, conversation: &Conversation, state: &State) {
        let Some(trace) = &conversation.trace else { return };
        let mut ended = Vec::new();
        if state.steps().len() > self.steps {
            ended.push(Ended::Reply);
        } else {
            let new = finished_calls(state)
                .into_iter()
                .filter(|index| !self.finished_calls.contains(index));
            ended.extend(new.map(Ended::Call));
        }
        let has_stopped = !conversation.next(state).is_running();
        if has_stopped && (self.was_running || state.stop().is_some()) {
            ended.push(Ended::Turn);
        }
        trace.send(state, &ended);
    }
}
