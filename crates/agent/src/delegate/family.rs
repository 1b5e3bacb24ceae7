//! One budget for an agent and all its subagents, however many run at once.

use crate::settings::tables::Budget;
use std::sync::{Arc, Mutex, MutexGuard};
use yoke_sys::lock;
use yoke_transcript::Used;

/// The subagents of one batch.
pub struct Family {
    /// What their parent had used without them.
    base: Used,
    used: Mutex<Vec<Used>>,
    parent: Option<Member>,
    /// Held for each decision, anywhere in the tree.
    budget_lock: Arc<Mutex<()>>,
}

/// A subagent's place in its family.
#[derive(Clone)]
pub struct Member {
    family: Arc<Family>,
    place: usize,
}

/// Seconds are left as they are in `sum`, since subagents spend them side by side.
fn add(mut sum: Used, more: &Used) -> Used {
    sum.steps = sum.steps.saturating_add(more.steps);
    sum.tool_calls = sum.tool_calls.saturating_add(more.tool_calls);
    sum.tokens = sum.tokens.saturating_add(more.tokens);
    sum.cost += more.cost;
    sum.spend += more.spend;
    sum
}

impl Member {
    /// The members of a new family.
    pub fn family(base: Used, size: usize, parent: Option<Member>) -> Vec<Self> {
        let budget_lock =
            parent.as_ref().map(|parent| parent.family.budget_lock.clone()).unwrap_or_default();
        let family = Arc::new(Family {
            base,
            used: Mutex::new(vec![Used::default(); size]),
            parent,
            budget_lock,
        });
        (0..size).map(|place| Self { family: family.clone(), place }).collect()
    }

    pub fn depth(&self) -> usize {
        1 + self.family.parent.as_ref().map_or(0, Self::depth)
    }

    pub fn lock_budget(&self) -> MutexGuard<'_, ()> {
        lock(&self.family.budget_lock)
    }

    /// Tells the whole tree what this member and its own subagents have used.
    pub fn publish(&self, used: &Used) {
        let mut all = lock(&self.family.used);
        // The tree hears of this member's subagents before its transcript does, so the larger counts.
        let known = &mut all[self.place];
        known.steps = known.steps.max(used.steps);
        known.tool_calls = known.tool_calls.max(used.tool_calls);
        known.tokens = known.tokens.max(used.tokens);
        known.cost = known.cost.max(used.cost);
        known.spend = known.spend.max(used.spend);
        if let Some(parent) = &self.family.parent {
            parent.publish(&all.iter().fold(self.family.base.clone(), add));
        }
    }

    /// What the rest of the tree has used.
    pub fn others(&self) -> Used {
        let above = self.family.parent.as_ref().map(Self::others).unwrap_or_default();
        let all = lock(&self.family.used);
        let siblings =
            all.iter().enumerate().filter(|(place, _)| *place != self.place).map(|(_, used)| used);
        let mut sum = siblings.fold(add(self.family.base.clone(), &above), add);
        sum.seconds += above.seconds;
        sum
    }

    /// What the rest of the tree leaves of the budget.
    pub fn share_of(&self, whole: &Budget) -> Budget {
        let others = self.others();
        let is_broke = whole.max_cost.is_some_and(|most| others.cost > 0.0 && others.cost >= most);
        Budget {
            max_steps: if is_broke { 0 } else { whole.max_steps.saturating_sub(others.steps) },
            max_tool_calls: whole.max_tool_calls.saturating_sub(others.tool_calls),
            max_seconds: whole.max_seconds.map(|most| (most - others.seconds).max(0.0)),
            max_tokens: whole.max_tokens.map(|most| most.saturating_sub(others.tokens)),
            max_cost: whole.max_cost.map(|most| (most - others.cost).max(0.0)),
        }
    }
}
