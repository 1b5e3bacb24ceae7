//! `yoke replay`: a recorded run as a regression test.

use super::score::pluralize;
use crate::options::Options;
use crate::terminal::{display, print_json, say};
use crate::transcript_args::Source;
use crate::{progress, signals, wiring};
use yoke_agent::transcript::read_records;
use yoke_agent::{Error, Result, State};
use yoke_eval::replay::{self, Difference};
use yoke_text::clip;

#[derive(clap::Args)]
pub struct Args {
    /// Also run the calls, in a copy of the workspace, and compare their results
    #[arg(long)]
    live_tools: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut records = Vec::new();
    let mut state = State::default();
    wiring::warn_of_torn(&read_records(args.source.reader()?, |record| {
        state.apply(&record);
        records.push(record);
    })?);
    if state.steps().is_empty() {
        return Err(Error::usage("the transcript has no turn of a model")
            .hint("record one with `yoke run --transcript FILE`"));
    }
    // The transcript may come from another checkout. Recorded paths that do not exist here are
    // dropped, so that this checkout's workspace and settings are used.
    let mut context = state.context().cloned();
    if let Some(context) = &mut context {
        context.workspace.take_if(|folder| !folder.is_dir());
        context.settings.take_if(|file| !file.exists());
    }
    let settings = args.options.load(context.as_ref()).inspect(wiring::warn_of_settings)?;
    signals::catch_signals()?;
    let mut found = replay::decisions(&records, &mut wiring::unattended_agent(settings.clone())?)?;
    if args.live_tools && found.difference.is_none() {
        replay::results(&records, settings, &wiring::unattended_agent, &mut found)?;
    }
    signals::interrupt().check()?;
    found.notes.iter().for_each(say);
    let decisions = pluralize(found.decisions as u64, "decision");
    if args.json {
        print_json(&found)?;
    } else if let Some(difference) = &found.difference {
        display(format_difference(difference))?;
    } else if args.live_tools {
        let results = pluralize(found.results as u64, "result");
        display(format!("the same: {decisions} and {results}\n"))?;
    } else {
        display(format!("the same: {decisions}\n"))?;
    }
    Ok(found.difference.is_some().into())
}

fn format_difference(Difference { kind, step, call, recorded, now, .. }: &Difference) -> String {
    let call = call
        .as_ref()
        .map(|(index, call)| format!(", call {step}.{index}: {}", progress::call_line(call)));
    // Long results are shown from the first line that differs.
    let same = recorded.lines().zip(now.lines()).take_while(|(then, now)| then == now).count();
    let show = |text: &str| {
        clip(&Vec::from_iter(text.lines().skip(same).take(10)).join("\n            "), 1000)
            .into_owned()
    };
    format!(
        "the first {kind} that differs is at step {step}{}\n  recorded: {}\n  now:      {}\n",
        call.unwrap_or_default(),
        show(recorded),
        show(now)
    )
}
