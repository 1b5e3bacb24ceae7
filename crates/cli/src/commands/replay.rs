//! `yoke replay`: a recorded run as a regression test.

use super::score::counted;
use crate::input::Source;
use crate::options::Options;
use crate::terminal::{display, print_json, say};
use crate::{progress, wiring};
use yoke_agent::transcript::read_records;
use yoke_agent::transcript::support::clip;
use yoke_agent::{Error, Result, State};
use yoke_eval::replay::{self, Difference};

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
    let (mut records, mut state) = (Vec::new(), State::default());
    wiring::warn_of_torn(&read_records(args.source.reader()?, |record| {
        state.apply(&record);
        records.push(record);
    })?);
    if state.steps().is_empty() {
        return Err(Error::usage("the transcript has no turn of a model")
            .hint("record one with `yoke run --transcript FILE`"));
    }
    // The record may come from another checkout. Its files give way to those of this one.
    let mut context = state.context().cloned();
    if let Some(context) = &mut context {
        context.workspace.take_if(|folder| !folder.is_dir());
        context.settings.take_if(|file| !file.exists());
    }
    let settings = args.options.load(context.as_ref()).inspect(wiring::warn_of_settings)?;
    wiring::catch_signals()?;
    let mut found = replay::decisions(&records, &mut wiring::unattended_agent(settings.clone())?)?;
    if args.live_tools && found.difference.is_none() {
        replay::results(&records, settings, &wiring::unattended_agent, &mut found)?;
    }
    wiring::interrupt().check()?;
    found.notes.iter().for_each(say);
    let decisions = counted(found.decisions as u64, "decision");
    match &found.difference {
        _ if args.json => print_json(&found)?,
        Some(difference) => display(in_words(difference))?,
        None if args.live_tools => display(format!(
            "the same: {decisions} and {}\n",
            counted(found.results as u64, "result")
        ))?,
        None => display(format!("the same: {decisions}\n"))?,
    }
    Ok(found.difference.is_some().into())
}

fn in_words(Difference { kind, step, call, recorded, now }: &Difference) -> String {
    let call = call
        .as_ref()
        .map(|(index, call)| format!(", call {step}.{index}: {}", progress::call_line(call)));
    // Long results are shown from the line where they part.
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
