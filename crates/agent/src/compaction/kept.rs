//! What stays word for word beside a summary: the user's messages, and loaded skills.

use super::summary::{self, ends};
use crate::window::{self, BYTES_PER_TOKEN, ceiling};
use std::collections::HashSet;
use yoke_tools::skills::SKILL;
use yoke_transcript::{State, Step};

/// The user's messages that a summary leaves in the view.
#[derive(Default)]
pub struct UserWords {
    /// The numbers of those that stay whole.
    pub whole: Vec<usize>,
    /// The start and the end of the first, if there is no room for all of it.
    pub excerpt: Option<String>,
    /// What they take.
    pub tokens: u64,
}

/// The last prompt always stays. Then comes the first, which sets out the work, and then the
/// others from the latest back, as far as there is room.
pub fn user_words(state: &State, window: u64) -> UserWords {
    let others = window::fixed_tokens(state) + summary::max_tokens(window) + window / 8;
    let room = ceiling(window).saturating_sub(others).min(window / 2);
    let in_view: HashSet<usize> = state
        .numbered_view()
        .filter(|(_, message)| message.is_prompt() || message.is_steering())
        .map(|(number, _)| number)
        .collect();
    let all = state.user_messages();
    let goal = all.iter().rfind(|(number, _)| Some(*number) == state.goal_number());
    let mut words = UserWords::default();
    let mut seen = HashSet::new();
    for (number, message) in goal.into_iter().chain(all.first()).chain(all.iter().rev()) {
        if !seen.insert(*number) {
            continue;
        }
        let tokens = window::tokens(message);
        let left = room.saturating_sub(words.tokens);
        if in_view.contains(number) && (tokens <= left || Some(*number) == state.goal_number()) {
            words.whole.push(*number);
            words.tokens += tokens;
        } else if *number == all[0].0 && left > 0 {
            let excerpt = ends(&message.text(), (left * BYTES_PER_TOKEN / 2) as usize);
            words.tokens += excerpt.len() as u64 / BYTES_PER_TOKEN;
            words.excerpt = Some(excerpt);
        }
    }
    words.whole.sort_unstable();
    words
}

/// The skills loaded before message `to`, latest first, as far as a quarter of the window holds.
pub fn loaded_skills(state: &State, to: usize, window: u64) -> Vec<(&Step, String)> {
    let mut skills: Vec<(&Step, String)> = Vec::new();
    let mut room = (window * BYTES_PER_TOKEN / 4) as usize;
    let latest_first = state.steps().iter().rev();
    for step in latest_first.filter(|step| step.message_number < to && !step.rolled_back) {
        let loads = step.each_call().filter(|(call, _)| call.name == SKILL);
        for outcome in loads.flat_map(|(_, call)| &call.outcome).filter(|outcome| !outcome.is_error)
        {
            let text = outcome.text();
            if text.len() <= room && skills.iter().all(|(_, known)| *known != text) {
                room -= text.len();
                skills.push((step, text));
            }
        }
    }
    skills
}
