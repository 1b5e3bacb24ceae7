//! `yoke approve` and `yoke deny`: answering a run that waits.

use crate::options::Layers;
use crate::slash::actions::answer_plan;
use crate::terminal::{quoted, say, user_name};
use crate::transcript_args::ConversationArg;
use crate::{progress, wiring};
use yoke_agent::{Answer, Error, Result, Transcript};

#[derive(clap::Args)]
pub struct Args {
    /// The call, as STEP.INDEX from `yoke status`; needed only if several are waiting
    call: Option<String>,
    /// Answer every call that is waiting
    #[arg(long, conflicts_with = "call")]
    all: bool,
    /// Who decides, for the record [default: your login name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why; after a refusal, the model reads it
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    #[command(flatten)]
    conversation: ConversationArg,
    #[command(flatten)]
    layers: Layers,
}

#[derive(clap::Args)]
pub struct Approval {
    #[command(flatten)]
    args: Args,
    /// Also add the rule that `yoke status` shows, for the rest of this conversation
    #[arg(long)]
    for_conversation: bool,
    /// Also add that rule for this project, until `yoke grants --revoke`
    #[arg(long, conflicts_with = "for_conversation")]
    always: bool,
}

pub fn approve(approval: &Approval) -> Result<u8> {
    let answer = if approval.always {
        Answer::AllowInProject
    } else if approval.for_conversation {
        Answer::AllowInConversation
    } else {
        Answer::Allow
    };
    run(&approval.args, &answer)
}

pub fn deny(args: &Args) -> Result<u8> {
    run(args, &Answer::Deny(args.reason.clone()))
}

fn run(args: &Args, answer: &Answer) -> Result<u8> {
    let path = args.conversation.path()?;
    let mut transcript = Transcript::open(&path)?;
    wiring::warn_of_damage(transcript.state());
    if transcript.state().proposed_plan().is_some() && args.call.is_none() {
        let is_accepted = !matches!(answer, Answer::Deny(_));
        answer_plan(is_accepted, &args.reason, &mut transcript)?;
        transcript.sync()?;
        say(if is_accepted { "accepted the plan" } else { "turned the plan down" });
        say(format_args!("to go on: yoke run --transcript {}", quoted(path.display())));
        return Ok(0);
    }
    let open: Vec<_> = transcript
        .state()
        .waiting()
        .map(|(call, decision)| {
            (format!("{}.{}", decision.step, decision.index), decision.index, call.clone())
        })
        .collect();
    let list: String = open
        .iter()
        .map(|(name, _, call)| format!("\n  {name}  {}", progress::call_line(call)))
        .collect();
    let chosen: Vec<_> = open
        .iter()
        .filter(|(name, index, call)| {
            args.call
                .as_ref()
                .is_none_or(|wanted| [name, &index.to_string(), &call.id].contains(&wanted))
        })
        .collect();
    if open.is_empty() {
        return Err(Error::usage(format!("no call is waiting in {}", path.display()))
            .hint("`yoke status` says where it stands"));
    }
    if chosen.is_empty() {
        return Err(
            Error::usage("that call is not waiting").hint(format!("name one of these:{list}"))
        );
    }
    if chosen.len() > 1 && !args.all {
        return Err(Error::usage("several calls are waiting")
            .hint(format!("name one of these, or pass --all:{list}")));
    }
    let mut agent = wiring::agent(args.layers.load(transcript.state().context())?)?;
    let allows = !matches!(answer, Answer::Deny(_));
    for (name, index, call) in chosen {
        if allows && *answer != Answer::Allow {
            let asked = transcript.state().waiting().find(|(_, decision)| decision.index == *index);
            match asked.and_then(|(_, decision)| decision.offer.as_ref()) {
                Some(rule) => say(format_args!("adding {rule}")),
                None => say(format_args!(
                    "no rule can settle the question about call {name}, so it is approved once"
                )),
            }
        }
        agent.answer(
            &mut transcript,
            *index,
            answer,
            &args.by.clone().unwrap_or_else(user_name),
            &args.reason,
        )?;
        say(format_args!(
            "{} call {name}: {}",
            if allows { "approved" } else { "refused" },
            progress::call_line(call)
        ));
    }
    if let Some(tool) = wiring::tool_of_a_program(&agent, transcript.state()) {
        say(format_args!("to go on: run the conversation in the program that has `{tool}`"));
        return Ok(0);
    }
    let step = transcript.state().open_step();
    let is_direct = step
        .is_some_and(|step| step.message.calls().all(|call| call.id == yoke_agent::DIRECT_CALL_ID));
    say(format_args!(
        "to go on: yoke {} --transcript {}",
        if is_direct { "exec" } else { "run" },
        quoted(path.display())
    ));
    Ok(0)
}
