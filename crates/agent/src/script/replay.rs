//! Rebuilding scripts from their recorded segments. A replay never runs a tool.

use super::names::Names;
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use yoke_code::{Ending, Request, Script, Session, Turn};
use yoke_text::{digest, lenient_json};
use yoke_tools::Workspace;
use yoke_transcript::{State, Step};

/// A longer delay could overflow the clock, and no script lives as long.
const LONGEST_DELAY: Duration = Duration::from_secs(1 << 30);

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
        if matches!(self.ending, Some(Ending::Killed(_) | Ending::Stopped)) {
            return Some(());
        }
        for request in turn.requests {
            match request {
                Request::Call { id, path, arguments } => {
                    self.open.insert(id, Wait::Call(index_of(path, arguments)?));
                }
                Request::Timer { id, delay } => {
                    self.open.insert(id, Wait::Timer(Instant::now() + delay.min(LONGEST_DELAY)));
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Closes a wait, and returns what the script gets for it, as recorded.
    pub fn take(
        &mut self,
        id: usize,
        step: &Step,
        names: &Names,
        workspace: &Workspace,
    ) -> Option<Result<String, String>> {
        let Wait::Call(index) = self.open.remove(&id)? else { return Some(Ok("null".into())) };
        let (call, state) = step.call(index)?;
        let outcome = state.outcome.as_ref()?;
        let text = match &outcome.blob {
            Some(hash) => workspace.stored_text(hash)?,
            None => outcome.text(),
        };
        Some(match text {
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
pub fn live_scripts(state: &State, place: (usize, usize)) -> Vec<(usize, usize, String)> {
    let mut scripts = Vec::new();
    let steps = state.steps().iter().filter(|step| !step.rolled_back);
    for segment in steps.flat_map(|step| &step.legs) {
        if segment.reset {
            scripts.clear();
        }
        if let Some(digest) = &segment.digest
            && (segment.step, segment.index) != place
        {
            scripts.push((segment.step, segment.index, digest.clone()));
        }
    }
    scripts
}

pub fn script_at(step: &Step, index: usize) -> Option<Script> {
    Script::compile(lenient_json(&step.call(index)?.0.arguments_json)?["code"].as_str()?).ok()
}

/// Runs a script as far as its segments go. Nothing, if it does not do what they say it did.
pub fn replay(
    session: &mut Session,
    script: &Script,
    (step, index): (&Step, usize),
    names: &Names,
    workspace: &Workspace,
    must_stop: &dyn Fn() -> bool,
) -> Option<Progress> {
    let mut progress = Progress::default();
    let mut recorded = step.calls_of(index);
    let mut index_of = |path: Vec<String>, arguments: String| {
        let (index, inner) = recorded.next()?;
        // A tool may have gone since, and its old result still stands.
        let is_same = names
            .paths
            .get(&path)
            .is_none_or(|name| *name == inner.call.name || inner.call.name == path.join("."));
        (is_same && arguments == inner.call.arguments_json).then_some(index)
    };
    for segment in step.legs.iter().filter(|segment| segment.index == index) {
        session.feed_clock(&segment.clock);
        if let Some(seed) = segment.seed {
            progress.absorb(session.start(script, seed, must_stop), &mut index_of)?;
        }
        for &id in &segment.took {
            if progress.ending.is_some() {
                return None;
            }
            let result = progress.take(id, step, names, workspace)?;
            progress.absorb(session.resume(id, result, must_stop), &mut index_of)?;
        }
        if session.take_readings() != segment.clock || progress.digest() != segment.digest {
            return None;
        }
    }
    let made_every_call = recorded.next().is_none();
    let was_cut_off = progress.ending.is_some() && progress.digest().is_none();
    (made_every_call && !was_cut_off).then_some(progress)
}
