//! `execute`: a script's checks, its variables, and its result.

mod check;
mod drive;
mod names;
mod replay;

pub use names::{Names, function_of};
pub use replay::Variables;

use crate::Agent;
use crate::stage::act::{close_inner_calls, failure};
use crate::stage::decide::{Prepared, open_step};
use drive::{Driver, Time};
use replay::{Progress, replay, script_at, standing};
use std::time::{Duration, Instant};
use yoke_code::{Ending, Limits, Script, Session};
use yoke_transcript::{Error, Outcome, Part, Result, ScriptLeg, State, Transcript};

const RESET: &str = "[The variables of earlier scripts could not be rebuilt, and were reset.]";
const NO_VARIABLES: &str = "It leaves no variables; calls that it had made stand.";

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

impl Agent {
    /// Starts a script or goes on with it. It has no result afterwards if one of its calls waits.
    pub(crate) fn run_script(
        &mut self,
        transcript: &mut Transcript,
        step: usize,
        call: &Prepared,
    ) -> Result<()> {
        let (cached, index) = (self.variables.take(), call.index);
        let names = &self.offer.as_ref().ok_or_else(|| Error::failed("no tools are loaded"))?.names;
        let refuse = |why: &str| failure(step, index, &format!("The script was not run.\n{why}"));
        let script = match Script::compile(call.arguments["code"].as_str().unwrap_or_default()) {
            Ok(script) => script,
            Err(why) => {
                self.variables = cached;
                return transcript.append(refuse(&why));
            }
        };
        let (mut variables, was_reset) =
            self.variables_for(transcript.state(), (step, index), names, cached)?;
        let open = open_step(transcript.state())?;
        let legs = || open.legs.iter().filter(|leg| leg.index == index);
        let (is_fresh, mut leg) = (legs().next().is_none(), ScriptLeg::default());
        let told = if was_reset || legs().any(|leg| leg.reset) { RESET } else { "" };
        let recorded =
            Duration::from_millis(legs().fold(0, |sum, leg| leg.latency_ms.saturating_add(sum)));
        (leg.step, leg.index, leg.reset) = (step, index, was_reset);
        let progress = if is_fresh {
            if let Err(why) = self.check_script(&script, names, &variables.names) {
                self.variables = Some(variables);
                return transcript.append(refuse(format!("{why}\n{told}").trim_end()));
            }
            leg.seed = u32::from_str_radix(&self.call_context(step, index).call_id[..8], 16).ok();
            self.begin(transcript, step, std::slice::from_ref(call))?;
            Progress::default()
        } else {
            let replayed =
                replay(&mut variables.session, &script, (open, index), names, &self.replay_limit());
            self.interrupt.check()?;
            replayed.filter(|_| !was_reset).unwrap_or_else(|| Progress {
                ending: Some(Ending::Killed(
                    "The script cannot go on, as its replay differs from the record.".into(),
                )),
                ..Progress::default()
            })
        };
        let code = &self.settings.code;
        let limit = seconds(code.timeout.unwrap_or(self.settings.tool_timeout))
            .min(self.time_left(transcript.state()));
        let time = Time {
            limit,
            busy_limit: seconds(code.busy_timeout),
            recorded,
            busy: Duration::ZERO,
            since: Instant::now(),
        };
        let mut driver =
            Driver { agent: self, names, session: &mut variables.session, progress, leg, time };
        driver.drive(transcript, is_fresh.then_some(&script))?;
        let Driver { progress, time, .. } = driver;
        let Some(ending) = &progress.ending else { return self.interrupt.check() };
        close_inner_calls(
            transcript,
            index,
            "This call was not run, because its script had ended.",
        )?;
        let (last, is_error) = self.last_words(ending, &time);
        let text = [told, variables.session.log().trim_end(), &last]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        let text = yoke_tools::bounded(
            if text.is_empty() { "(no result)" } else { &text },
            self.workspace.output_limit,
        );
        let mut outcome = Outcome::new(step, index, vec![Part::text(text)], is_error);
        outcome.latency_ms = time.used().as_millis() as u64;
        if let Some(digest) = progress.digest() {
            variables.scripts.push((step, index, digest));
            variables.names.extend_from_slice(script.variables());
            self.variables = Some(variables);
        }
        transcript.append(outcome)?;
        self.interrupt.check()
    }

    /// How a script ended, in words for the model, and whether that is an error.
    fn last_words(&self, ending: &Ending, time: &Time) -> (String, bool) {
        let passed = |limit: Duration, what: &str| {
            format!("The script passed its time limit of {} s{what}.", limit.as_secs_f64())
        };
        let why = match ending {
            Ending::Returned(value) => return (value.clone().unwrap_or_default(), false),
            Ending::Threw(error) => return (error.clone(), true),
            Ending::Killed(why) => why.clone(),
            _ if self.interrupt.is_raised() => "The user interrupted the script.".into(),
            _ if time.busy > time.busy_limit => passed(time.busy_limit, " for computing"),
            _ => passed(time.limit, ""),
        };
        (format!("{why}\n{NO_VARIABLES}"), true)
    }

    /// A replay may be slower than the run was, on a busier machine.
    fn replay_limit(&self) -> impl Fn() -> bool {
        let (start, limit) = (Instant::now(), seconds(self.settings.code.busy_timeout * 4.0));
        move || self.interrupt.is_raised() || start.elapsed() > limit
    }

    /// An interpreter with the variables that stand, and whether those had to be given up.
    fn variables_for(
        &self,
        state: &State,
        place: (usize, usize),
        names: &Names,
        cached: Option<Variables>,
    ) -> Result<(Variables, bool)> {
        let (scripts, conversation) = (standing(state, place), &self.workspace.conversation);
        if let Some(cached) = cached
            .filter(|cached| cached.scripts == scripts && cached.conversation == *conversation)
        {
            return Ok((cached, false));
        }
        let empty = || -> Result<Variables> {
            let mut limits = Limits::default();
            limits.memory_bytes = (self.settings.code.memory_mb as usize) << 20;
            let session = Session::new(
                limits,
                self.tools.iter().map(|tool| function_of(&**tool, false).path).collect(),
            )?;
            Ok(Variables {
                session,
                scripts: Vec::new(),
                names: Vec::new(),
                conversation: conversation.clone(),
            })
        };
        let mut variables = empty()?;
        let rebuilt = scripts.iter().try_for_each(|&(step, index, _)| {
            let step = state.steps().get(step - 1)?;
            let script = script_at(step, index)?;
            variables.names.extend_from_slice(script.variables());
            replay(&mut variables.session, &script, (step, index), names, &self.replay_limit())
                .map(drop)
        });
        self.interrupt.check()?;
        Ok(if rebuilt.is_some() {
            (Variables { scripts, ..variables }, false)
        } else {
            (empty()?, true)
        })
    }
}
