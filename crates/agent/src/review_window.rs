//! The review window, which is the steps that no review has judged yet, and when one is due.

use crate::settings::tables::ReviewSettings;
use yoke_text::clip;
use yoke_transcript::{IrreversibleCall, State, Step, Stop, StopReason, Verdict, VerdictKind};

/// This turn's verdicts of one kind, latest first.
fn verdicts(state: &State, kind: VerdictKind) -> impl Iterator<Item = &Verdict> {
    let steps_before_turn = state.steps().len() - state.turn().len();
    let latest_first = state.verdicts().iter().rev();
    latest_first
        .take_while(move |verdict| verdict.step > steps_before_turn)
        .filter(move |verdict| verdict.kind() == Some(kind))
}

fn last_review(state: &State) -> Option<&Verdict> {
    verdicts(state, VerdictKind::Review).next()
}

/// The steps of this turn that no review has judged.
pub fn current(state: &State) -> &[Step] {
    steps_after(state, last_review(state))
}

/// The steps that a verdict of this turn has judged, if it is the latest.
pub fn judged_by<'a>(state: &'a State, verdict: &Verdict) -> &'a [Step] {
    let before = verdicts(state, VerdictKind::Review).find(|earlier| earlier.step < verdict.step);
    steps_after(state, before)
}

fn steps_after<'a>(state: &'a State, verdict: Option<&Verdict>) -> &'a [Step] {
    let last_judged = verdict.map_or(0, |verdict| verdict.step);
    let turn = state.turn();
    &turn[turn.partition_point(|step| step.number <= last_judged)..]
}

/// The irreversible calls of rejected work, in any turn. The model no longer sees them.
pub fn rolled_back_calls(state: &State) -> Vec<IrreversibleCall> {
    let is_rejection =
        |verdict: &&Verdict| verdict.kind() == Some(VerdictKind::Review) && !verdict.accepted;
    let Some(rejection) = state.verdicts().iter().rfind(is_rejection) else { return Vec::new() };
    let steps = state.steps().iter().take(rejection.step);
    steps.filter(|step| state.is_cut(step)).flat_map(Step::irreversible_calls).collect()
}

/// A rejection whose work still stands. It is recorded before anything is rolled back, so that a
/// crash in between cannot lose it.
pub fn unfinished_rollback(state: &State) -> Option<&Verdict> {
    let last_step = state.turn().last()?;
    let verdict = last_review(state)?;
    let rejects_last_step = !verdict.accepted && verdict.step == last_step.number;
    (rejects_last_step && !state.is_cut(last_step)).then_some(verdict)
}

/// The kind of check that is due.
pub fn due(state: &State, settings: &ReviewSettings) -> Option<VerdictKind> {
    let has_reviewer =
        settings.every.is_some() || settings.command.is_some() || settings.device.is_some();
    // A plan is no work to check, and a reviewer's command could change files.
    if state.is_planning() || (!has_reviewer && settings.until.is_none()) {
        return None;
    }
    let is_answered = state.answer().is_some();
    if is_answered && settings.until.is_some() && !has_passed_until(state) {
        return Some(VerdictKind::Until);
    }
    let steps = current(state);
    if !has_reviewer || steps.is_empty() {
        return None;
    }
    // Only a model reads the answer. For other reviewers, steps with no calls change nothing.
    let has_news = settings.device.is_some() || steps.iter().any(|step| !step.calls.is_empty());
    if !has_news && last_review(state).is_some_and(|verdict| verdict.accepted) {
        return None;
    }
    let is_full = settings.every.is_some_and(|every| steps.len() >= every);
    (is_answered || is_full).then_some(VerdictKind::Review)
}

fn has_passed_until(state: &State) -> bool {
    let last = verdicts(state, VerdictKind::Until).next();
    last.is_some_and(|verdict| verdict.accepted && verdict.step == state.steps().len())
}

/// The stop for work that has been rejected more often in a row than the settings allow.
pub fn too_many_rejections(state: &State, settings: &ReviewSettings) -> Option<Stop> {
    let last = state.verdicts().last().filter(|verdict| verdict.step == state.steps().len())?;
    let kind = last.kind()?;
    let rejections = verdicts(state, kind).take_while(|verdict| !verdict.accepted).count();
    if rejections <= settings.max_redos {
        return None;
    }
    let files = match kind {
        VerdictKind::Until => "the files are as the last try left them",
        _ => "the files are rolled back to the last accepted state",
    };
    let reason = clip(&last.reason, 600);
    Some(Stop::new(
        StopReason::Review,
        format!("the work was rejected {rejections} times; {files}. The last reason: {reason}"),
        "see `yoke diff`; continue with a higher --max-redos, or with advice",
    ))
}
