//! The filters that read a transcript and append to it: `gate`, `act`, `review` and `compact`.

use super::append::append_to_stdout;
use crate::options::Options;
use crate::terminal::{self, say};
use crate::{conversations, input, progress, signals, wiring};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use yoke_agent::transcript::{Error, ErrorKind, Result, Step, Stop};
use yoke_agent::{Agent, State, Transcript};
use yoke_text::word;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct GateArgs {
    /// Say on stderr which rule decided each call
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    stage: Args,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct CompactArgs {
    /// Summarise all but the recent steps now, however much room there is
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    stage: Args,
}

pub fn gate(args: &GateArgs) -> Result<u8> {
    filter(&args.stage, |agent, transcript| {
        agent.gate(transcript)?;
        if !args.explain {
            return Ok(());
        }
        let Some(step) = transcript.state().steps().last() else { return Ok(()) };
        for (call, call_state) in step.every_call() {
            let Some(decision) = &call_state.decision else { continue };
            let ruling = word(&decision.decision);
            let separator = if decision.reason.is_empty() { "" } else { ": " };
            say(format_args!(
                "{}: {ruling} by {} [{}]{separator}{}",
                progress::call_line(call),
                decision.by,
                decision.rule,
                decision.reason
            ));
        }
        Ok(())
    })
}

pub fn act(args: &Args) -> Result<u8> {
    filter(args, |agent, transcript| {
        let was_open = transcript.state().open_step().is_some();
        agent.act(transcript)?;
        if was_open {
            warn_of_lost_state(agent, transcript.state());
        }
        Ok(())
    })
}

/// A server that yoke starts ends with this process. The user hears that at its first call.
fn warn_of_lost_state(agent: &Agent, state: &State) {
    let servers_of = |step: &Step| -> BTreeSet<String> {
        let started = step.every_call().filter(|(_, call)| call.intent.is_some());
        let tools =
            started.filter_map(|(_, call)| agent.tools().get(&call.decision.as_ref()?.tool));
        tools.filter_map(|tool| Some(tool.server()?.0.into())).collect()
    };
    let Some((last, earlier)) = state.steps().split_last() else { return };
    for name in servers_of(last) {
        let is_started_here =
            agent.settings().mcp.get(&name).is_some_and(|server| server.url.is_none());
        if is_started_here && !earlier.iter().any(|step| servers_of(step).contains(&name)) {
            say(format_args!(
                "in a shell loop the MCP server `{name}` starts anew for each step, and so keeps no \
                 state between steps; `yoke run` keeps it running, and so does giving it a `url`"
            ));
        }
    }
}

pub fn compact(args: &CompactArgs) -> Result<u8> {
    filter(&args.stage, if args.force { Agent::compact_now } else { Agent::compact })
}

/// Runs one stage over stdin. Whatever fails is recorded as a stop, so that a loop cannot spin.
pub fn filter(
    args: &Args,
    stage: impl FnOnce(&mut Agent, &mut Transcript) -> Result<()>,
) -> Result<u8> {
    let mut transcript = Transcript::on_stdout()?;
    transcript.load(input::piped_stdin()?)?;
    wiring::warn_of_damage(transcript.state());
    let stop_before = transcript.state().stop().cloned();
    let mut agent = match args.options.load(transcript.state().context()).and_then(wiring::agent) {
        Ok(agent) => agent,
        Err(error) if transcript.state().stop().is_some() || !is_appending() => return Err(error),
        Err(error) => return transcript.append(Stop::from(&error)).and(Err(error)),
    };
    if transcript.state().is_empty() {
        return Err(Error::usage("the transcript is empty")
            .hint("append with >> and not >, and start it with `yoke codec message --user TEXT`"));
    }
    if transcript.state().context().is_none() {
        wiring::warn_of_settings(agent.settings());
    }
    if let Some(path) = transcript.path() {
        conversations::register(path, agent.workspace().root());
    }
    signals::catch_signals()?;
    match stage(&mut agent, &mut transcript) {
        Err(error) if error.kind() == ErrorKind::ClosedPipe => Ok(0),
        Err(error) => Err(error),
        Ok(()) => match transcript.state().stop() {
            Some(stop) if Some(stop) != stop_before.as_ref() => Ok(terminal::report(stop)),
            _ => Ok(0),
        },
    }
}

fn is_appending() -> bool {
    !io::stdout().is_terminal()
        && rustix::fs::fcntl_getfl(io::stdout())
            .is_ok_and(|flags| flags.contains(rustix::fs::OFlags::APPEND))
}

/// Records a stage's usage error as a stop. A stage with a misspelt flag never does its work, so a
/// shell loop would otherwise spin.
pub fn record_bad_usage(arguments: &[OsString], error: &clap::Error) {
    let is_stage = arguments.get(1).is_some_and(|command| {
        ["gate", "act", "review", "compact"].iter().any(|stage| command == stage)
    });
    if is_stage && is_appending() {
        let error = Error::usage(error.to_string().lines().next().unwrap_or_default());
        let _ = append_to_stdout([Stop::from(&error)]);
    }
}
