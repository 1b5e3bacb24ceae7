//! What a parent's transcript hears of a subagent while it works.

use super::family::Member;
use yoke_transcript::{
    Checkpoint, CheckpointKind, Delegation, Effect, Event, IrreversibleCall, Record, State, Step,
};

/// Follows a subagent's transcript, and makes the records that its parent needs.
pub struct Reporter {
    member: Member,
    /// The last update, without its irreversible calls.
    last: Delegation,
    /// Each of these is reported when it starts, and again with its result.
    reported: Vec<IrreversibleCall>,
}

fn has_changes(step: &Step) -> bool {
    let mut intents = step.every_call().filter_map(|(_, call)| call.intent.as_ref());
    intents.any(|intent| intent.effect != Effect::Read)
        || step.delegations.iter().any(|inner| inner.has_changed)
}

impl Reporter {
    /// `link` names the parent's call and the subagent's file.
    pub fn new(member: Member, link: Delegation) -> Self {
        Self { member, last: link, reported: Vec::new() }
    }

    /// The update for a transcript as it was opened, which may hold earlier work.
    pub fn on_open(&mut self, state: &State) -> Option<Delegation> {
        self.update(state, state.steps())
    }

    /// The records for the parent, once the subagent has appended `record`.
    pub fn on_record(&mut self, record: &Record, state: &State) -> Vec<Record> {
        let last_step = state.steps().last().map(std::slice::from_ref).unwrap_or_default();
        let mut records = Vec::from_iter(self.update(state, last_step).map(Record::from));
        // A file that snapshots skip is saved apart, and the parent's undo needs that too.
        if let Record::Event(event) = record
            && let Event::Checkpoint(saved) = &**event
            && saved.kind() == Some(CheckpointKind::File)
        {
            let copy = Checkpoint::of_kind(saved.id.clone(), self.last.step, CheckpointKind::File);
            records.push(copy.into());
        }
        records
    }

    /// What has changed of the subagent's use of the budget, and of the calls of `steps`.
    fn update(&mut self, state: &State, steps: &[Step]) -> Option<Delegation> {
        let used = state.used();
        self.member.publish(used);
        let mut update = self.last.clone();
        update.steps = used.steps;
        update.tool_calls = used.tool_calls;
        update.tokens = used.tokens;
        update.cost = used.cost;
        update.spend = used.spend;
        update.has_changed |= steps.iter().any(has_changes);
        let has_used_more = update != self.last;
        self.last = update.clone();
        let calls = steps.iter().flat_map(Step::irreversible_calls);
        update.irreversible = calls.filter(|call| !self.reported.contains(call)).collect();
        self.reported.extend(update.irreversible.iter().cloned());
        (has_used_more || !update.irreversible.is_empty()).then_some(update)
    }
}
