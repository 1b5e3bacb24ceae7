//! `yoke-fleet approve` and `deny`: a person's answer goes into the store, and wakes the workflow.

use super::arguments::{Place, parse_run_id};
use super::status::call_line;
use crate::format::{Approval, question_id};
use crate::output::say;
use yoke_agent::{Error, Result};
use yoke_sys::env;

#[derive(clap::Args)]
pub struct Args {
    /// The run
    #[arg(value_parser = parse_run_id)]
    run: String,
    /// The call, as STEP.INDEX from `yoke-fleet status`; needed only if several are waiting
    call: Option<String>,
    /// Answer every call that is waiting
    #[arg(long, conflicts_with = "call")]
    all: bool,
    /// Who decides, for the record [default: your login name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why; after a refusal, the model reads it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(args: &Args, place: &Place, allow: bool) -> Result<u8> {
    let (store, temporal) = place.open()?;
    let (header, state) = store.state(&args.run)?;
    let open: Vec<_> = if header.state.is_over() { Vec::new() } else { state.waiting().collect() };
    let is_chosen =
        |step, index| args.call.as_ref().is_none_or(|call| *call == format!("{step}.{index}"));
    let chosen: Vec<_> =
        open.iter().filter(|(_, asked)| is_chosen(asked.step, asked.index)).collect();
    if open.is_empty() {
        return Err(Error::usage(format!("no call is waiting in {}", args.run))
            .hint(format!("`yoke-fleet status {}` says where it stands", args.run)));
    } else if chosen.is_empty() || (chosen.len() > 1 && !args.all) {
        let list: String =
            open.iter().map(|(call, asked)| format!("\n  {}", call_line(call, asked))).collect();
        return Err(Error::usage("name a call that is waiting, or pass --all")
            .hint(format!("these are:{list}")));
    }
    let by = args.by.clone().or(env("USER")).or(env("LOGNAME")).unwrap_or("user".into());
    let approval = Approval { allow, by, reason: args.reason.clone().unwrap_or_default() };
    let verb = |allow| if allow { "approved" } else { "refused" };
    let mut code = 0;
    for (call, asked) in chosen {
        match store.add_approval(&args.run, &question_id(call, asked), &approval)? {
            Some(first) if first.allow != allow => {
                say(format_args!(
                    "{} has already {} {}",
                    first.by,
                    verb(first.allow),
                    call_line(call, asked)
                ));
                code = 1;
            }
            _ => say(format_args!("{} {}", verb(allow), call_line(call, asked))),
        }
    }
    // A worker that was still busy may have read the answer and finished the run. There is then no
    // workflow to wake, which is not an error.
    if let Err(error) = temporal.wake(&args.run)
        && !store.header(&args.run)?.state.is_over()
    {
        return Err(error);
    }
    Ok(code)
}
