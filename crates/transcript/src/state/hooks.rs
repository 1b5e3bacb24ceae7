//! What the records of hooks change in the state.

use super::State;
use crate::{Call, HookEvent, HookRun, Message};
use std::sync::Arc;

impl State {
    pub(super) fn apply_hook(&mut self, run: &HookRun) {
        match run.event() {
            Some(HookEvent::SessionStart | HookEvent::SubagentStart) => {
                self.hooks.has_session_started = true;
            }
            Some(HookEvent::UserPromptSubmit) => self.apply_prompt_hook(run),
            Some(HookEvent::PreToolUse) => self.apply_call_hook(run),
            Some(HookEvent::PostToolUse | HookEvent::PostToolUseFailure) => {
                self.apply_result_hook(run)
            }
            Some(HookEvent::Stop | HookEvent::SubagentStop) if run.blocked => {
                self.hooks.has_rejected_answer = true;
            }
            Some(HookEvent::Stop | HookEvent::SubagentStop) => {
                self.hooks.checked_answer = Some(run.step);
            }
            _ => {}
        }
    }

    fn apply_prompt_hook(&mut self, run: &HookRun) {
        let unchecked = &mut self.hooks.unchecked_prompts;
        let Some(place) = unchecked.iter().position(|(number, _)| Some(*number) == run.message)
        else {
            return;
        };
        let (number, _) = unchecked.remove(place);
        if run.blocked {
            self.view.withhold(number);
            self.user_messages.retain(|(known, _)| *known != number);
            if self.goal_number() == Some(number) {
                self.hooks.blocked_prompt = Some(run.reason.clone());
            }
        }
    }

    fn apply_call_hook(&mut self, run: &HookRun) {
        let Some(index) = run.index else { return };
        let Some(step) = self.steps.last_mut().filter(|step| step.is_open_as(run.step)) else {
            return;
        };
        let Some(proposed) = step.proposed_call(index) else { return };
        let rewritten = run.arguments.as_ref().map(|arguments| {
            Box::new(Call { arguments_json: arguments.clone(), ..proposed.clone() })
        });
        // A call that has started keeps the arguments that it ran with.
        if let Some(call) = step.state_mut(index).filter(|call| !call.has_started()) {
            call.hook = Some(Box::new(run.clone()));
            call.rewritten = rewritten;
        }
    }

    fn apply_result_hook(&mut self, run: &HookRun) {
        if let Some(step) = self.steps.last_mut().filter(|step| step.is_open_as(run.step))
            && let Some(call) = run.index.and_then(|index| step.state_mut(index))
        {
            call.hook_after = Some(Box::new(run.clone()));
        }
    }

    /// Whether the hooks for the start of a conversation have run.
    pub fn has_session_started(&self) -> bool {
        self.hooks.has_session_started
    }

    /// The user's messages, each with its number, that neither a hook nor the model has seen.
    pub fn unchecked_prompts(&self) -> &[(usize, Arc<Message>)] {
        &self.hooks.unchecked_prompts
    }

    /// Why a hook kept the last prompt from the model, if one did.
    pub fn blocked_prompt(&self) -> Option<&str> {
        self.hooks.blocked_prompt.as_deref()
    }

    /// Whether the hooks have let the last step's answer stand.
    pub fn is_answer_checked(&self) -> bool {
        self.hooks.checked_answer == Some(self.steps.len())
    }

    /// Whether a hook has turned down an answer since the last prompt.
    pub fn has_rejected_answer(&self) -> bool {
        self.hooks.has_rejected_answer
    }
}
