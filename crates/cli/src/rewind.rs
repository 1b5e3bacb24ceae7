//! Going back to before an earlier prompt. The conversation goes on in a copy, so nothing is lost.

use crate::commands::fork::{self, Until};
use crate::commands::undo;
use crate::progress::{call_line, first_line};
use crate::slash::actions::saved_path;
use crate::terminal::quoted;
use std::path::PathBuf;
use yoke_agent::transcript::Step;
use yoke_agent::undo::{Back, Whose};
use yoke_agent::{Agent, Error, Result, State, Transcript};
use yoke_text::clip;

/// What goes back.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Scope {
    Both,
    Conversation,
    Files,
}

pub struct Rewound {
    /// The conversation up to the prompt, unless only the files went back.
    pub copy: Option<PathBuf>,
    /// The prompt's text, for the user to send again.
    pub prompt: String,
    /// What has happened, in whole lines.
    pub report: String,
    /// Every file that should have gone back has.
    pub is_complete: bool,
}

/// Each prompt, with the number of its message.
pub fn prompts(state: &State) -> Vec<(usize, String)> {
    let prompts = state.user_messages().iter().filter(|(_, message)| message.is_prompt());
    prompts.map(|(number, message)| (*number, message.text())).collect()
}

pub fn list(state: &State) -> String {
    let line = |(number, (_, text)): (usize, (usize, String))| {
        format!("{number:>3}  {}\n", clip(&first_line(&text), 70))
    };
    (1..).zip(prompts(state)).map(line).collect()
}

/// Reads `NUMBER`, or `NUMBER conversation`, or `NUMBER files`.
pub fn parse(words: &str) -> Result<(usize, Scope)> {
    let (number, scope) = words.split_once(' ').unwrap_or((words, "both"));
    let scope = clap::ValueEnum::from_str(scope.trim(), true).ok();
    number.parse().ok().zip(scope).ok_or_else(|| {
        Error::usage(format!("`{words}` names no prompt"))
            .hint("write /rewind NUMBER, and then `conversation` or `files` for only that")
    })
}

/// `number` counts the prompts from 1. The copy is made at `output`, or in the state folder.
pub fn rewind(
    agent: &mut Agent,
    transcript: &mut Transcript,
    number: usize,
    scope: Scope,
    output: Option<PathBuf>,
) -> Result<Rewound> {
    let original = saved_path(transcript)?;
    let state = transcript.state();
    let all = prompts(state);
    let Some((message, prompt)) = all.get(number.wrapping_sub(1)).cloned() else {
        let count = all.len();
        return Err(Error::usage(format!(
            "there is no prompt {number}: the conversation has {count}"
        )));
    };
    let kept_steps = state.steps().partition_point(|step| step.message_number < message);
    let mut report = String::new();
    for done in state.steps()[kept_steps..].iter().flat_map(Step::irreversible_calls) {
        report += &format!("not taken back, as it is irreversible: {}\n", call_line(&done.call));
    }
    let has_changes = state.checkpoints().iter().any(|saved| saved.step > kept_steps);
    // The copy comes first, so that a wrong name for it changes nothing.
    let copy = match scope {
        Scope::Files => None,
        _ => Some(fork::fork(&original, Until::Message(message), output)?),
    };
    let mut is_complete = true;
    if scope != Scope::Conversation && has_changes {
        let restored = agent.restore(transcript, Back::ToStep(kept_steps + 1), Whose::Own)?;
        let command = format!("yoke undo --transcript {}", quoted(original.display()));
        report += &undo::describe(&restored);
        if restored.is_complete() {
            report += &format!("to bring the files forward again: {command}\n");
        } else {
            report += &format!("{}\n", undo::conclusion(&restored, &command));
        }
        is_complete = restored.is_complete();
    } else if scope != Scope::Conversation {
        report += "no file has been changed since then\n";
    }
    if let Some(copy) = &copy {
        // `--continue` takes the transcript that changed last, and the undo has just added to the other.
        std::fs::File::open(copy)?.set_modified(std::time::SystemTime::now())?;
        report += &format!("back before prompt {number}; the whole conversation stays on record\n");
    }
    Ok(Rewound { copy, prompt, report, is_complete })
}
