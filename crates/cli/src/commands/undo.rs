//! `yoke diff` and `yoke undo`.

use crate::diff_colours::{Layout, diff_lines};
use crate::options::Layers;
use crate::styled::render;
use crate::terminal::{display, has_colour, print, say};
use crate::transcript_args::ConversationArg;
use crate::{input, wiring};
use std::io::Write;
use yoke_agent::transcript::CheckpointKind;
use yoke_agent::undo::{Back, Restored, UndoPoint, Whose};
use yoke_agent::{Result, Transcript};
use yoke_text::clip;

#[derive(clap::Args)]
pub struct Args {
    /// Go back to the first checkpoint at or after this step; 1 is the whole conversation
    #[arg(long, value_name = "STEP")]
    to: Option<usize>,
    /// Include what you and other conversations have changed since
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    conversation: ConversationArg,
    #[command(flatten)]
    layers: Layers,
}

#[derive(clap::Args)]
pub struct UndoArgs {
    /// Only show what can be taken back
    #[arg(long, conflicts_with_all = ["to", "all"])]
    list: bool,
    #[command(flatten)]
    args: Args,
}

impl Args {
    fn back(&self) -> Back {
        self.to.map_or(Back::Last, Back::ToStep)
    }

    fn whose(&self) -> Whose {
        if self.all { Whose::All } else { Whose::Own }
    }
}

pub fn diff(args: &Args) -> Result<u8> {
    let path = args.conversation.path()?;
    let state = input::state_of(&path)?;
    wiring::warn_of_damage(&state);
    let mut agent = wiring::agent(args.layers.load(state.context())?)?;
    let diff = agent.diff_of(&state, &path, args.back(), args.whose())?;
    if has_colour(&std::io::stdout()) {
        let coloured = render(&diff_lines(&diff, &Layout::WHOLE), true);
        std::io::stdout().write_all(coloured.as_bytes())?;
        return Ok(0);
    }
    print(diff).map(|()| 0)
}

pub fn undo(UndoArgs { list: only_lists, args }: &UndoArgs) -> Result<u8> {
    if *only_lists {
        return list(args);
    }
    let mut transcript = Transcript::open(args.conversation.path()?)?;
    wiring::warn_of_damage(transcript.state());
    let mut agent = wiring::agent(args.layers.load(transcript.state().context())?)?;
    let restored = agent.restore(&mut transcript, args.back(), args.whose())?;
    display(describe(&restored))?;
    say(conclusion(&restored, "yoke undo"));
    Ok((!restored.is_complete()).into())
}

fn list(args: &Args) -> Result<u8> {
    let path = args.conversation.path()?;
    let state = input::state_of(&path)?;
    wiring::warn_of_damage(&state);
    let points = wiring::agent(args.layers.load(state.context())?)?.undo_points(&state, &path)?;
    if points.is_empty() {
        say("there is nothing to take back");
        return Ok(0);
    }
    display(format!("STEP  CHANGED BY  FILES\n{}", points.iter().map(row).collect::<String>()))?;
    say("`yoke undo --to STEP` takes back that step and all after it");
    Ok(0)
}

fn row(point: &UndoPoint) -> String {
    let (step, author) = match point.kind {
        CheckpointKind::Undo => ("-".into(), "undo"),
        CheckpointKind::Rollback => ("-".into(), "rollback"),
        _ => (point.step.to_string(), "the agent"),
    };
    let names = Vec::from_iter(point.files.iter().map(|file| file.to_string_lossy())).join(", ");
    let files = match &point.fault {
        Some(fault) => format!("not known: {fault}"),
        None if names.is_empty() => "none".into(),
        None => format!("{}: {}", point.files.len(), clip(&names, 200).replace('\n', "\\n")),
    };
    format!("{step:<4}  {author:<10}  {files}\n")
}

/// A line for each thing that was put back, or could not be.
pub fn describe(restored: &Restored) -> String {
    let mut text = String::new();
    for change in restored.changes.iter().filter(|change| change.is_file()) {
        let verb = if change.verb() == "added" { "removed " } else { "restored" };
        let merged =
            if change.is_merged() { ", keeping what someone else changed in it" } else { "" };
        text += &format!("{verb} {}{merged}\n", change.path.display());
    }
    let git = restored.git.restored.iter().map(|what| format!("restored {what}"));
    text.extend(git.chain(restored.remarks()).map(|line| line + "\n"));
    text
}

/// How it went, and what to do next. `command` is what the user types to undo.
pub fn conclusion(restored: &Restored, command: &str) -> String {
    use yoke_agent::tools::checkpoint::Cause;
    let has = |wanted: fn(&Cause) -> bool| restored.left.iter().any(|left| wanted(&left.cause));
    if has(|cause| matches!(cause, Cause::Failed(_))) {
        format!("not finished, and nothing is lost; remove the cause, and `{command}` goes on")
    } else if has(|cause| *cause == Cause::Conflict) {
        format!("some files stay as they are; `{command} --all` saves them, and puts them back too")
    } else if !restored.is_complete() {
        "some files cannot be restored, and stay as they are; the rest are back".into()
    } else if restored.was_resumed {
        format!("finished the undo that was cut short; `{command}` again takes it back")
    } else if !restored.changes.is_empty() || !restored.git.restored.is_empty() {
        format!("done; `{command}` again takes this back")
    } else if has(|cause| *cause == Cause::Others) {
        format!("the agent had changed nothing; `{command} --all` takes back the others' changes")
    } else {
        "nothing had changed".into()
    }
}
