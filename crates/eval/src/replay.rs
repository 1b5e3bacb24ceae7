//! A recorded run as a regression test that needs no model.

use crate::attempt::Wiring;
use crate::scratch::Scratch;
use regex::Regex;
use serde::Serialize;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use yoke_agent::tools::Workspace;
use yoke_agent::transcript::{Call, Decider, Decision, Event, Record, Role, Ruling, Step};
use yoke_agent::{Agent, Next, OnAsk, Result, Settings, State, Transcript};
use yoke_text::word;

/// The first place where today differs from the record.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// `decision`, `stop` or `result`.
    pub kind: &'static str,
    /// The step.
    pub step: usize,
    /// The call's index, and the call.
    pub call: Option<(usize, Call)>,
    /// What the transcript has.
    pub recorded: String,
    /// What happens today.
    pub now: String,
}

/// What a replay found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// How many decisions were the same.
    pub decisions: usize,
    /// How many results were the same.
    pub results: usize,
    /// The first that was not.
    pub difference: Option<Difference>,
    /// What could not be compared.
    pub notes: Vec<String>,
}

/// What the policy had said. A person, or `--on-ask`, decides only where it asks.
fn policy_ruling(decision: &Decision) -> Ruling {
    if decision.is_answer() { Ruling::Ask } else { decision.decision }
}

fn describe(decision: &Decision) -> String {
    let price = decision.cost.map(|cost| format!(" at {cost}")).unwrap_or_default();
    format!("{}{price} [{}] {}", word(&policy_ruling(decision)), decision.rule, decision.reason)
        .trim_end()
        .into()
}

fn state_of(records: &[Record]) -> State {
    let mut state = State::default();
    records.iter().for_each(|record| state.apply(record));
    state
}

/// The records with the model's absolute paths pointing into `root`, where they named the workspace.
fn moved(records: &[Record], whole: &State, root: &Path) -> Vec<Record> {
    let recorded = whole.context().and_then(|context| context.workspace.as_deref());
    let pattern = recorded.filter(|old| *old != root && old.parent().is_some()).and_then(|old| {
        Regex::new(&format!(r"{}(?<after>[^\w.-])", regex::escape(&old.to_string_lossy()))).ok()
    });
    let new = root.to_string_lossy().replace('$', "$$") + "${after}";
    let rewrite = |record: &Record| match (record, &pattern) {
        (Record::Message(message), Some(pattern)) if message.role == Role::Assistant => {
            let line = record.to_line();
            let line = pattern.replace_all(&line, new.as_str());
            Record::parse(line.as_bytes()).unwrap_or_else(|_| record.clone())
        }
        _ => record.clone(),
    };
    records.iter().map(rewrite).collect()
}

/// Judges each recorded call again, in the state that it met. No tool runs.
pub fn decisions(records: &[Record], agent: &mut Agent) -> Result<Replay> {
    let (whole, mut transcript) = (state_of(records), Transcript::in_memory());
    let (mut replay, mut judged) = (Replay::default(), HashSet::new());
    let records = moved(records, &whole, agent.workspace().root());
    for record in &records {
        let mut due = Vec::new();
        match record {
            Record::Message(message) if message.role == Role::Assistant => {
                let step = transcript.state().steps().len() + 1;
                if let (Next::Stopped(stop), None, false) = (
                    agent.next(transcript.state()),
                    transcript.state().stop(),
                    transcript.state().is_empty(),
                ) {
                    let difference = Difference {
                        kind: "stop",
                        step,
                        call: None,
                        recorded: "the model took a turn".into(),
                        now: stop.message,
                    };
                    return Ok(Replay { difference: Some(difference), ..replay });
                }
            }
            // A transcript with no events tells only that its calls ran.
            Record::Message(message) if message.results().next().is_some() => {
                let open = transcript
                    .state()
                    .open_step()
                    .into_iter()
                    .flat_map(|step| &whole.steps()[step.number - 1..step.number]);
                for step in open {
                    let ran = step.each_call().enumerate().filter(|(_, (_, state))| {
                        state.decision.is_none()
                            && state.outcome.as_ref().is_some_and(|done| !done.is_error)
                    });
                    due.extend(ran.map(|(index, (call, _))| {
                        let mut allowed =
                            Decision::new(step.number, index, &call.name, Ruling::Allow);
                        allowed.by = Decider::Policy.name().into();
                        allowed.rule = "it ran".into();
                        allowed
                    }));
                }
            }
            Record::Event(event) => due.extend(if let Event::Decision(decision) = &**event {
                Some(decision.clone())
            } else {
                None
            }),
            _ => {}
        }
        for recorded in
            due.into_iter().filter(|decision| judged.insert((decision.step, decision.index)))
        {
            let open = transcript.state().open_step().filter(|step| step.number == recorded.step);
            let Some((call, _)) = open.and_then(|step| step.call(recorded.index)) else { continue };
            let now = agent.preview_decision(&transcript, recorded.index)?;
            if now.decision != policy_ruling(&recorded)
                || (now.cost != recorded.cost && recorded.effect.is_some())
            {
                let call = Some((recorded.index, call.clone()));
                let difference = Difference {
                    kind: "decision",
                    step: recorded.step,
                    call,
                    recorded: describe(&recorded),
                    now: describe(&now),
                };
                return Ok(Replay { difference: Some(difference), ..replay });
            }
            replay.decisions += 1;
        }
        transcript.append(record.clone())?;
    }
    Ok(replay)
}

/// Runs the recorded calls in a copy of the workspace as it was, and compares their results. A call
/// that would ask is not run, whatever a person said then.
pub fn results(
    records: &[Record],
    mut settings: Settings,
    wiring: Wiring<'_>,
    replay: &mut Replay,
) -> Result<()> {
    let (whole, scratch) = (state_of(records), Scratch::new()?);
    let original = Workspace::new(&settings.workspace, settings.sandbox.clone())?;
    scratch.fill_from(original.root())?;
    let folders = settings
        .tools
        .values_mut()
        .map(|tool| &mut tool.folder)
        .chain(settings.mcp.values_mut().map(|server| &mut server.folder));
    for folder in folders {
        *folder =
            folder.strip_prefix(original.root()).map_or_else(|_| folder.clone(), PathBuf::from);
    }
    settings.workspace = scratch.root().into();
    settings.on_ask = OnAsk::Wait;
    settings.review = Default::default();
    let mut agent = wiring(settings)?;
    let mut transcript = Transcript::in_memory();
    if let Err(error) = agent.rewind_copy(&whole, &original) {
        replay
            .notes
            .push(format!("the files are as they are now, not as they were: {}", error.message()));
    }
    let recorded_root = whole
        .context()
        .and_then(|context| context.workspace.as_deref())
        .unwrap_or(original.root())
        .to_string_lossy();
    'records: for record in &moved(records, &whole, scratch.root()) {
        match record {
            Record::Message(message) if message.results().next().is_none() => {
                transcript.append(record.clone())?
            }
            Record::Event(event) => {
                match &**event {
                    // With an id of its own, the replay shares neither approvals nor idempotency keys.
                    Event::Context(context) => {
                        let mut context = context.clone();
                        context.conversation = scratch.root().to_string_lossy().into();
                        transcript.append(context)?;
                    }
                    Event::Checkpoint(checkpoint) if checkpoint.restored.is_some() => {
                        replay.notes.push(format!("the files were put back after step {}, so later results are not compared", checkpoint.step));
                        break;
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        let Some(then) =
            transcript.state().open_step().and_then(|step| whole.steps().get(step.number - 1))
        else {
            continue;
        };
        if !run_step(&mut agent, &mut transcript, then, &mut replay.notes)? {
            break;
        }
        let now = transcript.state().steps()[then.number - 1].each_call();
        for (index, ((call, then_state), (_, now_state))) in then.each_call().zip(now).enumerate() {
            let show = |state: &yoke_agent::transcript::CallState| {
                state.outcome.as_ref().map(|done| {
                    format!("{}{}", if done.is_error { "error: " } else { "" }, done.text())
                })
            };
            let (Some(recorded), Some(now)) = (show(then_state), show(now_state)) else { continue };
            let now = now.replace(&*scratch.root().to_string_lossy(), &recorded_root);
            if recorded != now {
                replay.difference = Some(Difference {
                    kind: "result",
                    step: then.number,
                    call: Some((index, call.clone())),
                    recorded,
                    now,
                });
                break 'records;
            }
            replay.results += 1;
        }
    }
    agent.workspace().forget_conversation();
    Ok(())
}

/// Runs the open step, and says whether the record lets it finish.
fn run_step(
    agent: &mut Agent,
    transcript: &mut Transcript,
    then: &Step,
    notes: &mut Vec<String>,
) -> Result<bool> {
    // What never ran then must not run now, and a subagent would need a model.
    let stands = |index: usize| {
        then.delegations.iter().any(|update| update.index == index)
            || (then.calls[index].decision.is_some() && then.calls[index].intent.is_none())
    };
    if then.calls.iter().any(|call| call.outcome.is_none()) {
        return Ok(false);
    }
    (0..then.calls.len())
        .filter(|&index| stands(index))
        .flat_map(|index| then.calls[index].outcome.clone())
        .try_for_each(|outcome| transcript.append(outcome))?;
    while let Some(step) = transcript.state().open_step() {
        let waiting = step.every_call().position(|(_, state)| state.is_waiting());
        match (agent.next(transcript.state()), waiting) {
            (Next::Gate | Next::Act, _) => drop(agent.step(transcript)?),
            (Next::Waiting, Some(index)) => {
                let Some(outcome) = then.call(index).and_then(|(_, state)| state.outcome.clone())
                else {
                    return Ok(false);
                };
                notes.push(format!(
                    "call {}.{index} needs approval, so its recorded result stands in",
                    then.number
                ));
                transcript.append(outcome)?;
            }
            (Next::Stopped(stop), _) => return Err(yoke_agent::Error::failed(stop.message)),
            _ => return Ok(false),
        }
    }
    Ok(true)
}
