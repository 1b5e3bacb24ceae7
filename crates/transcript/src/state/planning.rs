//! What the state knows of plan mode and the to-do list.

use super::State;
use crate::plan::PLANNING;
use crate::{PlanStage, Todo, TodoStatus};

#[derive(Debug, Clone, Default)]
pub(super) struct Planning {
    /// How many steps came before plan mode began; nothing while it is off.
    since_step: Option<usize>,
    /// The plan that is being carried out, with the number of its message.
    pub accepted: Option<(String, usize)>,
    pub todos: Vec<Todo>,
}

impl State {
    /// Whether only reads may run, until the user accepts a plan.
    pub fn is_planning(&self) -> bool {
        self.planning.since_step.is_some()
    }

    /// The answer, if the model gave it in plan mode and the user is yet to accept it.
    pub fn proposed_plan(&self) -> Option<String> {
        if self.steps.len() > self.planning.since_step? { self.answer() } else { None }
    }

    /// The to-do list as the model last wrote it.
    pub fn todos(&self) -> &[Todo] {
        &self.planning.todos
    }

    pub(super) fn apply_plan(&mut self, stage: PlanStage) {
        self.planning.accepted = None;
        if stage == PlanStage::Planning {
            self.planning.since_step = Some(self.steps.len());
            return;
        }
        if stage == PlanStage::Accepted
            && let (Some(plan), Some(step)) = (self.proposed_plan(), self.steps.last())
        {
            self.planning.accepted = Some((plan, step.message_number));
        }
        self.planning.since_step = None;
    }

    /// What the model must still know once these messages have left its view.
    pub(super) fn reminder(&self, cut: std::ops::RangeInclusive<usize>) -> String {
        let mut text = String::new();
        if !self.memory.is_empty() {
            let facts = serde_json::Value::Object(self.memory.clone());
            text += &format!("\n\nFacts you stored: {facts}");
        }
        if self.is_planning() {
            text += &format!("\n\n{PLANNING}");
        }
        if let Some((plan, number)) = &self.planning.accepted
            && (cut.contains(number) || !self.view.shows(*number))
        {
            text += &format!("\n\nThe plan that the user accepted:\n{plan}");
        }
        if self.todos().iter().any(|todo| todo.status != TodoStatus::Completed) {
            text += "\n\nYour to-do list:";
            text.extend(self.todos().iter().map(|todo| format!("\n{todo}")));
        }
        text
    }
}
