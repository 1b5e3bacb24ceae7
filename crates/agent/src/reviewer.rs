//! The trait behind which a program judges the agent's work.

use yoke_transcript::{State, Step};

/// The work since the last review.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stretch<'a> {
    /// The whole conversation.
    pub state: &'a State,
    /// The steps to judge.
    pub steps: &'a [Step],
}

/// The work since the last review: another name for [`Stretch`].
pub type ReviewWindow<'a> = Stretch<'a>;

/// What a reviewer says.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Judgement {
    /// The work stands.
    Accept,
    /// The work is redone, and the model reads this reason.
    Reject(String),
}

/// Judges work. Any `FnMut(&ReviewWindow) -> Judgement` is one.
pub trait Reviewer: Send {
    /// Judges the steps since the last review.
    fn review(&mut self, window: &ReviewWindow<'_>) -> Judgement;
}

impl<F: FnMut(&ReviewWindow<'_>) -> Judgement + Send> Reviewer for F {
    fn review(&mut self, window: &ReviewWindow<'_>) -> Judgement {
        self(window)
    }
}
