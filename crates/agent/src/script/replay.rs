//! Rebuilding scripts from their legs. A replay never runs a tool.

use super::names::Names;
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use yoke_code::{Ending, Request, Script, Session, Turn};
use yoke_transcript::support::{digest, lenient_json};
use yoke_transcript::{State, Step};

/// An interpreter, and the scripts whose variables it holds.
pub struct Variables {
    pub session: Session,
    /// Each by its step, index and digest.
    pub scripts: Vec<(usize, usize, String)>,
    pub names: Vec<String>,
    pub conversation: String,
}

/// What a script waits for.
#[derive(Debug, Clone, Copy)]
pub enum Wait {
    /// The call with this index.
    Call(usize),
    Timer(Instant),
}

/// How far a script has got.
#[derive(Default)]
pub struct Progress {
    pub open: BTreeMap<usize, Wait>,
    pub ending: Option<Ending>,
}

impl Progress {
    /// Takes in a turn. `index_of` gives each new call its index, from its path and arguments.
    pub fn absorb(
        &mut self,
        turn: Turn,
        mut index_of: impl FnMut(Vec<String>, String) -> Option<usize>,
    ) -> Option<()> {
        self.ending = turn.ending;
        for request in turn
            .requests
            .into_iter()
            .filter(|_| !matches!(self.ending, Some(Ending::Killed(_) | Ending::Stopped)))
        {
            match request {
                Request::Call { id, path, arguments } => {
                    self.open.insert(id, Wait::Call(index_of(path, arguments)?))
                }
                Request::Timer { id, delay } => self.open.insert(
                    id,
                    Wait::Timer(Instant::now() + delay.min(Duration::from_secs(1 << 30))),
                ),
                _ => None,
            };
        }
        Some(())
    }

    /// Closes a wait, and returns what the script gets for it, as recorded.
    pub fn take(
        &mut self,
        id: usize,
        step: &Step,
        names: &Names,
    ) -> Option<Result<String, String>> {
        let Wait::Call(index) = self.open.remove(&id)? else { return Some(Ok("null".into())) };
        let (call, state) = step.call(index)?;
        let outcome = state.outcome.as_ref()?;
        Some(match outcome.text() {
            text if outcome.is_error => Err(text),
            text if !names.give_text.contains(&call.name)
                && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() =>
            {
                Ok(text)
            }
            text => Ok(Value::from(text).to_string()),
        })
    }

    /// Set if the script is over and leaves its variables.
    pub fn digest(&self) -> Option<String> {
        let result = match self.ending.as_ref()? {
            Ending::Returned(value) => value.as_deref().unwrap_or_default(),
            // The words of an error are the interpreter's, and may change with its version.
            Ending::Threw(_) => "threw",
            _ => return None,
        };
        Some(digest(result)[..16].into())
    }
}

/// The scripts whose variables stand when the script at `place` starts or goes on.
pub fn standing(state: &State, place: (usize, usize)) -> Vec<(usize, usize, String)> {
    let mut scripts = Vec::new();
    for leg in state.steps().iter().filter(|step| !step.rolled_back).flat_map(|step| &step.legs) {
        if leg.reset {
            scripts.clear();
        }
        scripts.extend(
            leg.digest
                .clone()
                .filter(|_| (leg.step, leg.index) != place)
                .map(|digest| (leg.step, leg.index, digest)),
        );
    }
    scripts
}

pub fn script_at(step: &Step, index: usize) -> Option<Script> {
    Script::compile(lenient_json(&step.call(index)?.0.arguments_json)?["code"].as_str()?).ok()
}

/// Runs a script as far as its legs go. Nothing, if it does not do what they say it did.
pub fn replay(
    session: &mut Session,
    script: &Script,
    (step, index): (&Step, usize),
    names: &Names,
    must_stop: &dyn Fn() -> bool,
) -> Option<Progress> {
    let (mut progress, mut recorded) = (Progress::default(), step.calls_of(index));
    let mut index_of = |path: Vec<String>, arguments: String| {
        let (index, inner) = recorded.next()?;
        // A tool may have gone since, and its old result still stands.
        let is_same = names
            .paths
            .get(&path)
            .is_none_or(|name| *name == inner.call.name || inner.call.name == path.join("."));
        (is_same && arguments == inner.call.arguments_json).then_some(index)
    };
    for leg in step.legs.iter().filter(|leg| leg.index == index) {
        session.feed_clock(&leg.clock);
        if let Some(seed) = leg.seed {
            progress.absorb(session.start(script, seed, must_stop), &mut index_of)?;
        }
        for &id in &leg.took {
            let result = progress.take(id, step, names).filter(|_| progress.ending.is_none())?;
            progress.absorb(session.resume(id, result, must_stop), &mut index_of)?;
        }
        if session.take_readings() != leg.clock || progress.digest() != leg.digest {
            return None;
        }
    }
    (recorded.next().is_none() && (progress.ending.is_none() || progress.digest().is_some()))
        .then_some(progress)
}
