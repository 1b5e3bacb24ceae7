//! What the built-in commands do wherever they are typed.

use super::table::Action;
use super::{reports, stock_prompt};
use crate::commands::undo;
use crate::rewind::{self, Scope};
use crate::terminal::user_name;
use std::path::PathBuf;
use yoke_agent::transcript::{Plan, PlanStage};
use yoke_agent::undo::{Back, Whose};
use yoke_agent::{Agent, Answer, Error, Message, Next, Result, Transcript};
use yoke_text::{from_word, word};

/// What is left for the chat or the editor to do after a command.
pub enum Reaction {
    Say(String),
    ShowDiff(String),
    /// Start a turn with this message.
    Prompt(Message),
    /// Let the loop go on.
    Continue,
    /// Start a new conversation.
    Clear,
    /// Go back to before a prompt.
    Rewind(usize, Scope),
}

pub fn saved_path(transcript: &Transcript) -> Result<PathBuf> {
    match transcript.path() {
        Some(path) if !transcript.state().is_empty() => Ok(path.into()),
        _ => Err(Error::usage("nothing has been said yet")),
    }
}

pub fn run(
    action: Action,
    argument: &str,
    agent: &mut Agent,
    transcript: &mut Transcript,
) -> Result<Reaction> {
    let text = match action {
        Action::Init | Action::Review => {
            return Ok(Reaction::Prompt(stock_prompt(action, argument)));
        }
        Action::Plan => return plan(argument, agent, transcript),
        Action::Approve => return answer(&Answer::Allow, argument, agent, transcript),
        Action::Deny => return answer(&Answer::Deny(argument.into()), argument, agent, transcript),
        Action::Clear => return Ok(Reaction::Clear),
        Action::Continue if agent.next(transcript.state()) == Next::Done => {
            "the model has answered; say what to do next".into()
        }
        Action::Continue => return saved_path(transcript).map(|_| Reaction::Continue),
        Action::Diff => {
            let diff = agent.diff(transcript.state(), &saved_path(transcript)?, Back::Last)?;
            if !diff.is_empty() {
                return Ok(Reaction::ShowDiff(diff));
            }
            "nothing has changed".into()
        }
        Action::Undo => take_back(argument, agent, transcript)?,
        Action::Rewind if argument.is_empty() => {
            saved_path(transcript)?;
            rewind::list(transcript.state())
                + "/rewind NUMBER goes back to before one; add `conversation` or `files` for only that"
        }
        Action::Rewind => {
            let (number, scope) = rewind::parse(argument)?;
            return Ok(Reaction::Rewind(number, scope));
        }
        Action::Compact => {
            saved_path(transcript)?;
            let before = transcript.state().last_cut();
            agent.compact_now(transcript)?;
            let is_unchanged = transcript.state().last_cut() == before;
            if is_unchanged { "nothing was summarised" } else { "the earlier steps are summarised" }
                .into()
        }
        Action::Model if argument.is_empty() => reports::model(agent),
        Action::Model => {
            agent.set_device(argument)?;
            agent.record_settings(transcript)?;
            format!("the model is now {argument}")
        }
        Action::Autonomy if argument.is_empty() => word(&agent.settings().autonomy),
        Action::Autonomy => {
            agent.set_autonomy(from_word(argument).ok_or_else(|| {
                Error::usage(format!("`{argument}` is no level"))
                    .hint("choose suggest, approve, limit or alone")
            })?);
            agent.record_settings(transcript)?;
            format!("autonomy is now {argument}")
        }
        Action::Output => reports::output(transcript.state()),
        Action::Todo => reports::todos(transcript.state()),
        Action::Context => reports::context(agent, transcript.state()),
        Action::Mcp => reports::servers(agent),
        Action::Permissions => reports::permissions(agent, transcript.state()),
        Action::Help => reports::help(agent),
        Action::Resume | Action::Fork | Action::Trust | Action::Quit => {
            return Err(Error::usage("this command works only in `yoke chat`"));
        }
    };
    Ok(Reaction::Say(text))
}

fn plan(task: &str, agent: &mut Agent, transcript: &mut Transcript) -> Result<Reaction> {
    if task == "off" || (task.is_empty() && transcript.state().is_planning()) {
        agent.set_plan(transcript, PlanStage::Left)?;
        return Ok(Reaction::Say("plan mode is off".into()));
    }
    agent.set_plan(transcript, PlanStage::Planning)?;
    if task.is_empty() || task == "on" {
        return Ok(Reaction::Say(
            "plan mode is on: nothing changes until you accept a plan".into(),
        ));
    }
    Ok(Reaction::Prompt(Message::user(task)))
}

/// Answers the plan, or else the first call that waits.
fn answer(
    answer: &Answer,
    words: &str,
    agent: &mut Agent,
    transcript: &mut Transcript,
) -> Result<Reaction> {
    if transcript.state().proposed_plan().is_some() {
        answer_plan(*answer == Answer::Allow, words, transcript)?;
        return Ok(Reaction::Continue);
    }
    let waiting = transcript.state().waiting().next().map(|(_, decision)| decision.index);
    let index = waiting.ok_or_else(|| Error::usage("no plan and no call is waiting"))?;
    agent.answer(transcript, index, answer, &user_name(), words)?;
    Ok(Reaction::Continue)
}

/// Accepts the plan that the model has proposed, or turns it down. Either way it is then its turn.
pub fn answer_plan(is_accepted: bool, words: &str, transcript: &mut Transcript) -> Result<()> {
    if !is_accepted {
        return transcript.append(Plan::rejection(words));
    }
    PlanStage::Accepted.records().into_iter().try_for_each(|record| transcript.append(record))?;
    if !words.is_empty() {
        transcript.append(Message::user(words).into_steering())?;
    }
    Ok(())
}

fn take_back(flag: &str, agent: &mut Agent, transcript: &mut Transcript) -> Result<String> {
    let whose = match flag {
        "" => Whose::Own,
        "--all" => Whose::All,
        _ => return Err(Error::usage("/undo takes only --all")),
    };
    let restored = agent.restore(transcript, Back::Last, whose)?;
    let lines = undo::describe(&restored).replace("removed  ", "removed ");
    let conclusion = undo::conclusion(&restored, "/undo").replace('`', "");
    Ok(lines + conclusion.trim_start_matches("done; "))
}
