//! `yoke rewind`.

use crate::options::Layers;
use crate::rewind::{self, Scope};
use crate::terminal::{display, eprint_faint, print_line, say};
use crate::transcript_args::ConversationArg;
use crate::{input, wiring};
use std::path::PathBuf;
use yoke_agent::{Result, Transcript};

#[derive(clap::Args)]
pub struct Args {
    /// The prompt, counted from 1 [default: list them]
    prompt: Option<usize>,
    /// What goes back
    #[arg(long, value_name = "WHAT", default_value = "both", requires = "prompt")]
    only: Scope,
    /// The new transcript [default: a file in the state folder]
    #[arg(short, long, value_name = "FILE", requires = "prompt")]
    output: Option<PathBuf>,
    #[command(flatten)]
    conversation: ConversationArg,
    #[command(flatten)]
    layers: Layers,
}

pub fn run(args: &Args) -> Result<u8> {
    let path = args.conversation.path()?;
    let Some(number) = args.prompt else {
        display(rewind::list(&input::state_of(&path)?))?;
        say("`yoke rewind NUMBER` goes back to before one");
        return Ok(0);
    };
    let mut transcript = Transcript::open(&path)?;
    wiring::warn_of_damage(transcript.state());
    let mut agent = wiring::agent(args.layers.load(transcript.state().context())?)?;
    let rewound =
        rewind::rewind(&mut agent, &mut transcript, number, args.only, args.output.clone())?;
    eprint_faint(&rewound.report);
    if let Some(copy) = rewound.copy {
        print_line(copy.to_string_lossy())?;
    }
    Ok((!rewound.is_complete).into())
}
