//! What each event changes in the state.

use super::State;
use crate::repeat::Repeats;
use crate::{CallState, Cut, Delegation, Event, InnerCall, ScriptLeg, Step, StopReason};

impl State {
    pub(super) fn apply_event(&mut self, event: &Event) {
        match event {
            Event::Context(context) => {
                let keeps_prefix = self
                    .context
                    .as_ref()
                    .is_some_and(|old| old.system == context.system && old.tools == context.tools);
                if !keeps_prefix {
                    self.view.void_signatures(1);
                }
                self.context = Some(context.clone());
            }
            Event::RunSettings(run) => {
                if let Some(context) = &mut self.context {
                    context.run = Some(run.clone());
                }
            }
            Event::Plan(plan) => self.apply_plan(plan.stage),
            Event::HookRun(run) => self.apply_hook(run),
            Event::Decision(decision) => {
                let place = (decision.step, decision.index);
                // A call that has started keeps the decision, and the price, that it ran under.
                let changed = self.update_call(place, |call| {
                    if !call.has_started() {
                        call.decision = Some(Box::new(decision.clone()));
                    }
                });
                if changed && decision.always.is_some() {
                    self.standing_approvals.push(place);
                }
            }
            Event::Intent(intent) => {
                self.update_call((intent.step, intent.index), |call| {
                    call.intent = Some(intent.clone())
                });
            }
            Event::Outcome(outcome) => {
                // A script's own time already holds that of its calls.
                if self.steps.last().is_none_or(|step| step.parent_of(outcome.index).is_none()) {
                    self.used.seconds += outcome.latency_ms as f64 / 1000.0;
                }
                if !outcome.hosts.is_empty() {
                    self.calls_with_hosts.push((outcome.step, outcome.index));
                }
                if let Some(todos) = &outcome.todos {
                    self.planning.todos = todos.clone();
                }
                for file in &outcome.seen {
                    self.seen_files.insert(file.path.clone(), file.clone());
                }
                self.update_call((outcome.step, outcome.index), |call| {
                    call.outcome = Some(outcome.clone())
                });
            }
            Event::ScriptLeg(segment) => self.apply_segment(segment),
            Event::Delegation(update) => self.apply_delegation(update),
            Event::Checkpoint(checkpoint) => self.checkpoints.push(checkpoint.clone()),
            Event::Verdict(verdict) => {
                self.charge(verdict.meta.as_ref());
                self.verdicts.push(verdict.clone());
            }
            Event::Cut(cut) => self.apply_cut(cut),
            Event::Stop(stop) => {
                self.overflows += usize::from(stop.reason == StopReason::Overflow);
                self.stop = Some(stop.clone());
            }
            Event::Resume(_) => {
                self.stop = None;
                self.reset_guards();
            }
        }
    }

    fn apply_cut(&mut self, cut: &Cut) {
        self.charge(cut.meta.as_ref());
        let reminder = self.reminder(cut.from..=cut.to);
        self.view.cut(cut, &reminder);
        self.window = cut.window.or(self.window);
        self.last_cut = self.view.len();
        self.stop.take_if(|stop| stop.reason == StopReason::Overflow);
        if cut.to >= self.view.len() && cut.results_over.is_none() {
            self.repeats = Repeats::default();
            // A summary starts at the first message; a rollback takes only the end.
            let taken = |step: &&mut Step| cut.from > 1 && step.message_number >= cut.from;
            self.steps.iter_mut().rev().take_while(taken).for_each(|step| step.rolled_back = true);
        }
    }

    fn apply_segment(&mut self, segment: &ScriptLeg) {
        let Some(step) = self.open_step_numbered(segment.step) else { return };
        let inner = |call: &crate::Call| InnerCall {
            parent: segment.index,
            call: call.clone(),
            state: CallState::default(),
        };
        step.inner.extend(segment.calls.iter().map(inner));
        step.legs.push(segment.clone());
    }

    fn apply_delegation(&mut self, update: &Delegation) {
        let Some(step) = self.open_step_numbered(update.step) else { return };
        let place = step.delegations.iter().position(|known| known.index == update.index);
        let mut old = place.map(|place| step.delegations.remove(place)).unwrap_or_default();
        let mut irreversible = std::mem::take(&mut old.irreversible);
        for call in &update.irreversible {
            match irreversible.iter_mut().find(|known| known.place == call.place) {
                Some(known) => *known = call.clone(),
                None => irreversible.push(call.clone()),
            }
        }
        step.delegations.push(Delegation { irreversible, ..update.clone() });
        let grow = |total: &mut u64, old: u64, new: u64| {
            *total = total.saturating_add(new.saturating_sub(old))
        };
        grow(&mut self.used.steps, old.steps, update.steps);
        grow(&mut self.used.tool_calls, old.tool_calls, update.tool_calls);
        grow(&mut self.used.tokens, old.tokens, update.tokens);
        self.used.cost += (update.cost - old.cost).max(0.0);
        self.used.spend += (update.spend - old.spend).max(0.0);
    }

    fn open_step_numbered(&mut self, number: usize) -> Option<&mut Step> {
        self.steps.last_mut().filter(|open| open.is_open_as(number))
    }

    /// Changes a call of the open step, and keeps the totals right.
    fn update_call(
        &mut self,
        (step, index): (usize, usize),
        change: impl FnOnce(&mut CallState),
    ) -> bool {
        let open = self.open_step_numbered(step);
        let Some(call) = open.and_then(|open| open.state_mut(index)) else { return false };
        let was_counted = call.is_counted();
        let spent_before = call.spend();
        change(call);
        let is_counted = call.is_counted();
        let spent_now = call.spend();
        self.used.tool_calls =
            self.used.tool_calls.saturating_add(is_counted.into()) - u64::from(was_counted);
        self.used.spend += spent_now - spent_before;
        true
    }
}
