//! The part of the state that hooks change.

use crate::Message;
use std::sync::Arc;

/// How far the hooks have got with the user's messages and the model's answer.
#[derive(Debug, Clone, Default)]
pub(super) struct HookProgress {
    pub has_session_started: bool,
    /// The user's messages, by number, that neither a hook nor the model has seen.
    pub unchecked_prompts: Vec<(usize, Arc<Message>)>,
    /// Why the last prompt was kept from the model.
    pub blocked_prompt: Option<String>,
    /// The step whose answer the hooks let stand.
    pub checked_answer: Option<usize>,
    pub has_rejected_answer: bool,
}

impl HookProgress {
    pub fn start_turn(&mut self) {
        self.blocked_prompt = None;
        self.has_rejected_answer = false;
    }
}
