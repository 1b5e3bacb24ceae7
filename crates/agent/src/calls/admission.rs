//! What to do with a call, given how far it had got. This keeps a crash from repeating an effect.

use yoke_transcript::{CallState, Decider, Decision, Effect, NOT_RUN, Ruling};

pub const MAY_HAVE_RUN: &str = "This call was interrupted before its result was recorded. It may \
    have taken effect: check before you repeat it.";

/// What is to become of the calls of the open step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Course {
    /// They run.
    Continue,
    /// The user has sent a new message, so they are closed and nothing new starts.
    Abandon,
}

/// What to do with one call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Admission {
    /// It has its result.
    Finished,
    /// It has not started. It runs if the gate allows it now.
    Run,
    /// It started and has no result, but it only reads, so running it again is safe.
    Repeat,
    /// It started and has no result, and may have changed something. It never runs again.
    MayHaveRun,
    /// A person must answer first.
    Wait,
    /// It will not run, and the model is told this.
    Refuse(String),
}

/// Says what to do with a call. It reads nothing but its arguments.
pub fn admit(call: &CallState, course: Course) -> Admission {
    if call.outcome.is_some() {
        return Admission::Finished;
    }
    let refusal = call.decision.as_deref().and_then(refusal_message);
    if let Some(intent) = &call.intent {
        let was_allowed = refusal.is_none() && !call.is_waiting();
        if intent.effect == Effect::Read && was_allowed {
            return Admission::Repeat;
        }
        return Admission::MayHaveRun;
    }
    if let Some(message) = refusal {
        return Admission::Refuse(message);
    }
    match course {
        Course::Abandon => Admission::Refuse(NOT_RUN.into()),
        Course::Continue if call.is_waiting() => Admission::Wait,
        Course::Continue => Admission::Run,
    }
}

/// What the model reads about a call that was turned down.
fn refusal_message(decision: &Decision) -> Option<String> {
    let reason = decision.reason.trim_end_matches('.');
    Some(match (decision.decision, decision.decider()) {
        (Ruling::Invalid, _) => decision.reason.clone(),
        (Ruling::Suggest, _) => format!("Not run: {reason}. Go on with your advice."),
        (Ruling::Deny, Decider::Policy) => format!("Refused: {reason}."),
        (Ruling::Deny, Decider::Hook) => format!("Refused by a hook: {}", decision.reason),
        (Ruling::Deny, _) if reason.is_empty() => "Refused: rejected by the person.".into(),
        (Ruling::Deny, _) => format!("Refused: rejected by the person: {reason}."),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Admission::{Finished, MayHaveRun, Refuse, Repeat, Run, Wait};
    use super::*;
    use yoke_transcript::Effect::{Irreversible, Read, Reversible};
    use yoke_transcript::Ruling::{Allow, Ask, Deny, Invalid, Suggest};
    use yoke_transcript::{Intent, Outcome};

    fn call(ruling: Option<Ruling>, by: &str, started_as: Option<Effect>) -> CallState {
        let mut call = CallState::default();
        call.decision = ruling.map(|ruling| {
            let mut decision = Decision::new(1, 0, "tool", ruling);
            decision.by = by.into();
            decision.reason = "why.".into();
            Box::new(decision)
        });
        call.intent = started_as.map(|effect| Intent::now(1, 0, effect));
        call
    }

    #[test]
    fn each_state_of_a_call_has_one_admission() {
        let refuse = |message: &str| Refuse(message.into());
        let suggested = refuse("Not run: why. Go on with your advice.");
        // The ruling, the effect that it started with, and the admission on each course.
        let cases = [
            (None, None, Run, refuse(NOT_RUN)),
            (Some(Allow), None, Run, refuse(NOT_RUN)),
            (Some(Ask), None, Wait, refuse(NOT_RUN)),
            (Some(Deny), None, refuse("Refused: why."), refuse("Refused: why.")),
            (Some(Invalid), None, refuse("why."), refuse("why.")),
            (Some(Suggest), None, suggested.clone(), suggested),
            (None, Some(Read), Repeat, Repeat),
            (Some(Allow), Some(Read), Repeat, Repeat),
            (Some(Deny), Some(Read), MayHaveRun, MayHaveRun),
            (Some(Ask), Some(Read), MayHaveRun, MayHaveRun),
            (Some(Allow), Some(Reversible), MayHaveRun, MayHaveRun),
            (Some(Allow), Some(Irreversible), MayHaveRun, MayHaveRun),
        ];
        for (ruling, started_as, continued, abandoned) in cases {
            let mut call = call(ruling, "policy", started_as);
            assert_eq!(admit(&call, Course::Continue), continued, "{ruling:?} {started_as:?}");
            assert_eq!(admit(&call, Course::Abandon), abandoned, "{ruling:?} {started_as:?}");
            call.outcome = Some(Outcome::new(1, 0, Vec::new(), false));
            assert_eq!(admit(&call, Course::Continue), Finished);
            assert_eq!(admit(&call, Course::Abandon), Finished);
        }
    }

    #[test]
    fn a_refusal_says_who_refused() {
        let cases = [
            ("hook", "Refused by a hook: why."),
            ("approver", "Refused: rejected by the person: why."),
            ("someone", "Refused: rejected by the person: why."),
        ];
        for (by, message) in cases {
            assert_eq!(
                admit(&call(Some(Deny), by, None), Course::Continue),
                Refuse(message.into())
            );
        }
    }
}
