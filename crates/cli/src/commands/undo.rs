//! `yoke diff` and `yoke undo`.

use crate::options::Layers;
use crate::terminal::{display, print, say};
use crate::transcript_args::ConversationArg;
use crate::{input, wiring};
use yoke_agent::undo::{Back, Restored};
use yoke_agent::{Result, Transcript};

#[derive(clap::Args)]
pub struct Args {
    /// Go back to the first checkpoint at or after this step; 1 is the whole conversation
    #[arg(long, value_name = "STEP")]
    to: Option<usize>,
    #[command(flatten)]
    conversation: ConversationArg,
    #[command(flatten)]
    layers: Layers,
}

impl Args {
    fn back(&self) -> Back {
        self.to.map_or(Back::Last, Back::ToStep)
    }
}

pub fn diff(args: &Args) -> Result<u8> {
    let path = args.conversation.path()?;
    let state = input::state_of(&path)?;
    print(wiring::agent(args.layers.load(state.context())?)?.diff(&state, &path, args.back())?)
        .map(|()| 0)
}

pub fn undo(args: &Args) -> Result<u8> {
    let mut transcript = Transcript::open(args.conversation.path()?)?;
    let mut agent = wiring::agent(args.layers.load(transcript.state().context())?)?;
    let restored = agent.undo_with_git(&mut transcript, args.back())?;
    display(describe(&restored))?;
    say(if restored.changes.is_empty() && restored.git.restored.is_empty() {
        "nothing had changed"
    } else {
        "done; `yoke undo` again takes this back"
    });
    Ok(0)
}

/// A line for each thing that was put back, or could not be.
pub fn describe(restored: &Restored) -> String {
    let files = restored.changes.iter().filter(|change| change.is_file()).map(|change| {
        let verb = if change.verb() == "added" { "removed " } else { "restored" };
        format!("{verb} {}\n", change.path.display())
    });
    let git = restored.git.restored.iter().map(|what| format!("restored {what}\n"));
    let left = restored.git.left.iter().map(|why| format!("{why}\n"));
    files.chain(git).chain(left).collect()
}
