//! Starting a script or going on with it, and making its result.

use super::check::check_script;
use super::drive::{Driver, Time};
use super::names::{Names, function_of};
use super::replay::{Progress, Variables, live_scripts, replay, script_at};
use crate::budget;
use crate::calls::authorize::close_inner_calls;
use crate::calls::call::{ValidCall, failure, open_step};
use crate::calls::executor::Executor;
use crate::calls::pending::PendingCall;
use crate::calls::started::{FinishedCall, Reader};
use crate::conversation::Conversation;
use std::time::{Duration, Instant};
use yoke_code::{Ending, Limits, Script, Session};
use yoke_tools::Output;
use yoke_transcript::{Error, Result, ScriptSegment, State, Transcript};

const RESET: &str = "[The variables of earlier scripts could not be rebuilt, and were reset.]";
const NO_VARIABLES: &str = "It leaves no variables; calls that it had made stand.";
const SCRIPT_ENDED: &str = "This call was not run, because its script had ended.";
const REPLAY_DIFFERS: &str = "The script cannot go on, as its replay differs from the record.";

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

/// Runs a script as far as it can go. It has no result afterwards if one of its calls waits for a
/// person or for the host program. Returns the calls for the latter.
pub fn run_script(
    conversation: &mut Conversation,
    transcript: &mut Transcript,
    call: ValidCall,
    reader: Reader,
    has_host: bool,
) -> Result<Vec<PendingCall>> {
    let script = match Script::compile(call.arguments["code"].as_str().unwrap_or_default()) {
        Ok(script) => script,
        Err(faults) => return refuse(transcript, &call, &faults).map(|()| Vec::new()),
    };
    let tools = conversation.tools.clone().ok_or_else(|| Error::failed("no tools are loaded"))?;
    let cached = conversation.variables.take();
    let mut executor = Executor::new(conversation, has_host);
    let run = ScriptRun { conversation, names: &tools.names, script, call, reader };
    let variables = run.run(&mut executor, transcript, cached)?;
    let for_host = executor.end(transcript.state());
    conversation.variables = variables;
    for_host
}

fn refuse(transcript: &mut Transcript, call: &ValidCall, faults: &str) -> Result<()> {
    let message = format!("The script was not run.\n{}", faults.trim_end());
    transcript.append(failure(call.step, call.index, &message))
}

struct ScriptRun<'a> {
    conversation: &'a Conversation,
    names: &'a Names,
    script: Script,
    call: ValidCall,
    reader: Reader,
}

impl<'a> ScriptRun<'a> {
    /// Returns the interpreter, if it holds just the variables that the transcript says it should.
    fn run(
        self,
        executor: &mut Executor<'a>,
        transcript: &mut Transcript,
        cached: Option<Variables>,
    ) -> Result<Option<Variables>> {
        let ValidCall { step, index, .. } = self.call;
        let (mut variables, was_reset) = self.variables(transcript.state(), cached)?;
        let all_segments = &open_step(transcript.state())?.legs;
        let earlier: Vec<&ScriptSegment> =
            all_segments.iter().filter(|segment| segment.index == index).collect();
        let is_fresh = earlier.is_empty();
        let has_reset = was_reset || earlier.iter().any(|segment| segment.reset);
        let reset_note = if has_reset { RESET } else { "" };
        let earlier_ms =
            earlier.iter().fold(0, |sum, segment| segment.latency_ms.saturating_add(sum));

        let mut segment = ScriptSegment::default();
        segment.step = step;
        segment.index = index;
        segment.reset = was_reset;
        let mut progress = Progress::default();
        if is_fresh {
            let checked =
                check_script(self.conversation, &self.script, self.names, &variables.names);
            if let Err(faults) = checked {
                refuse(transcript, &self.call, &format!("{faults}\n{reset_note}"))?;
                return Ok(Some(variables));
            }
            segment.seed = u32::from_str_radix(&self.call.id[..8], 16).ok();
            executor.begin(transcript, self.call.clone(), self.reader)?;
        } else {
            progress = self.catch_up(transcript.state(), &mut variables.session, was_reset)?;
        }

        let time = self.time(transcript.state(), Duration::from_millis(earlier_ms));
        let session = &mut variables.session;
        let mut driver = Driver { executor, names: self.names, session, progress, segment, time };
        driver.drive(transcript, is_fresh.then_some(&self.script))?;
        let Driver { progress, time, .. } = driver;
        let Some(ending) = &progress.ending else { return Ok(None) };
        // A script that ended by itself lets the calls that it started finish.
        if progress.digest().is_some() && self.has_calls_with_host(transcript.state())? {
            return Ok(None);
        }

        close_inner_calls(transcript, index, SCRIPT_ENDED)?;
        let output = self.output(ending, &time, reset_note, &variables.session.log());
        let Self { call, reader, script, .. } = self;
        executor.finish(transcript, FinishedCall::new(call, reader, output, time.used()))?;
        let Some(digest) = progress.digest() else { return Ok(None) };
        variables.scripts.push((step, index, digest));
        variables.names.extend_from_slice(script.variables());
        Ok(Some(variables))
    }

    /// Replays what this script has done so far.
    fn catch_up(&self, state: &State, session: &mut Session, was_reset: bool) -> Result<Progress> {
        let place = (open_step(state)?, self.call.index);
        let replayed = replay(
            session,
            &self.script,
            place,
            self.names,
            &self.conversation.workspace,
            &self.replay_limit(),
        );
        self.conversation.interrupt.check()?;
        Ok(match replayed {
            Some(progress) if !was_reset => progress,
            _ => Progress {
                ending: Some(Ending::Killed(REPLAY_DIFFERS.into())),
                ..Progress::default()
            },
        })
    }

    fn time(&self, state: &State, recorded: Duration) -> Time {
        let settings = &self.conversation.settings;
        let limit = seconds(settings.code.timeout.unwrap_or(settings.tool_timeout));
        Time {
            limit: limit.min(budget::time_left(state, &self.conversation.budget())),
            busy_limit: seconds(settings.code.busy_timeout),
            recorded,
            busy: Duration::ZERO,
            since: Instant::now(),
        }
    }

    fn has_calls_with_host(&self, state: &State) -> Result<bool> {
        let mut calls = open_step(state)?.calls_of(self.call.index);
        Ok(calls.any(|(index, _)| self.conversation.is_with_host(self.call.step, index)))
    }

    /// What the script printed and how it ended, in words for the model.
    fn output(&self, ending: &Ending, time: &Time, reset_note: &str, log: &str) -> Output {
        let passed = |limit: Duration, what: &str| {
            format!("The script passed its time limit of {} s{what}.", limit.as_secs_f64())
        };
        let cut_off = |why: &str| format!("{why}\n{NO_VARIABLES}");
        let last = match ending {
            Ending::Returned(value) => value.clone().unwrap_or_default(),
            Ending::Threw(error) => error.clone(),
            Ending::Killed(why) => cut_off(why),
            _ if self.conversation.interrupt.is_raised() => {
                cut_off("The user interrupted the script.")
            }
            _ if time.busy > time.busy_limit => cut_off(&passed(time.busy_limit, " for computing")),
            _ => cut_off(&passed(time.limit, "")),
        };
        let mut lines = vec![reset_note, log.trim_end(), &last];
        lines.retain(|line| !line.is_empty());
        let text = if lines.is_empty() { "(no result)".into() } else { lines.join("\n") };
        if matches!(ending, Ending::Returned(_)) { Output::text(text) } else { Output::error(text) }
    }

    /// A replay may be slower than the run was, on a busier machine.
    fn replay_limit(&self) -> impl Fn() -> bool {
        let start = Instant::now();
        let limit = seconds(self.conversation.settings.code.busy_timeout * 4.0);
        move || self.conversation.interrupt.is_raised() || start.elapsed() > limit
    }

    /// An interpreter with the variables of the earlier scripts, and whether those were given up.
    fn variables(&self, state: &State, cached: Option<Variables>) -> Result<(Variables, bool)> {
        let scripts = live_scripts(state, (self.call.step, self.call.index));
        if let Some(cached) = cached
            && cached.scripts == scripts
            && cached.conversation == self.conversation.workspace.conversation
        {
            return Ok((cached, false));
        }
        let rebuilds = self.conversation.rebuilds.take();
        // A script that has waited cannot go on without the variables that it began with.
        let is_under_way =
            open_step(state)?.legs.iter().any(|segment| segment.index == self.call.index);
        if !rebuilds.allow_another() && !is_under_way {
            return Ok((self.no_variables()?, !scripts.is_empty()));
        }
        let start = Instant::now();
        let mut variables = self.no_variables()?;
        let is_rebuilt = scripts.iter().all(|&(step, index, _)| {
            self.replay_earlier(state, step, index, &mut variables).is_some()
        });
        self.conversation.interrupt.check()?;
        if !is_rebuilt {
            return Ok((self.no_variables()?, true));
        }
        if !is_under_way {
            self.conversation.rebuilds.set(rebuilds.with(start.elapsed()));
        }
        Ok((Variables { scripts, ..variables }, false))
    }

    fn replay_earlier(
        &self,
        state: &State,
        step: usize,
        index: usize,
        variables: &mut Variables,
    ) -> Option<Progress> {
        let step = state.steps().get(step - 1)?;
        let script = script_at(step, index)?;
        variables.names.extend_from_slice(script.variables());
        replay(
            &mut variables.session,
            &script,
            (step, index),
            self.names,
            &self.conversation.workspace,
            &self.replay_limit(),
        )
    }

    fn no_variables(&self) -> Result<Variables> {
        let mut limits = Limits::default();
        limits.memory_bytes = (self.conversation.settings.code.memory_mb as usize) << 20;
        let tools = self.conversation.offer().tools.iter();
        let paths = tools.map(|tool| function_of(&**tool, false).path).collect();
        Ok(Variables {
            session: Session::new(limits, paths)?,
            scripts: Vec::new(),
            names: Vec::new(),
            conversation: self.conversation.workspace.conversation.clone(),
        })
    }
}
