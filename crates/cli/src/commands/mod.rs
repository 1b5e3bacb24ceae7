//! The subcommands. Each returns its exit code.

mod approve;
mod audit;
mod codec;
mod convert;
mod devices;
mod doctor;
mod fork;
#[cfg(feature = "local")]
mod inspect;
pub mod link;
mod list;
mod llm;
mod run;
mod show;
pub mod stage;
mod status;
mod trust;
mod undo;

use clap::Subcommand;
use yoke_agent::{Agent, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Do a task: the stock loop over all the stages
    Run(run::Args),
    /// Filter: one turn of a model
    Llm(llm::Args),
    /// Filter: make, fold and read records
    #[command(subcommand)]
    Codec(codec::Command),
    /// Filter: validate the model's calls, apply the policy, and ask a person
    Gate(stage::GateArgs),
    /// Filter: run the calls that are allowed
    Act(stage::Args),
    /// Filter: check the latest work, and roll it back if it is rejected
    Review(stage::Args),
    /// Filter: shrink the model's view when it nears the end of the window
    Compact(stage::CompactArgs),
    /// Say where a conversation stands
    Status(status::Args),
    /// Print a conversation as a readable trace, or as an audit log
    Show(show::Args),
    /// Allow a call that is waiting
    Approve(approve::Args),
    /// Refuse a call that is waiting
    Deny(approve::Args),
    /// Show what the latest turn changed in the workspace
    Diff(undo::Args),
    /// Put the files back as they were before the latest turn; again to take that back
    Undo(undo::Args),
    /// List this folder's conversations
    List(list::Args),
    /// Copy a conversation, whole or up to a step, and print the new file's path
    Fork(fork::Args),
    /// List the devices, and what each lacks
    Devices(devices::Args),
    /// Accept the content of this project's yoke.toml
    Trust(trust::Args),
    /// Report what this machine enforces, and how this build uses it
    Doctor(doctor::Args),
    /// Make the links `llm` and `chat-codec`
    Link(link::Args),
    #[cfg(feature = "local")]
    #[command(flatten)]
    Local(inspect::Command),
}

impl Command {
    pub fn run(self) -> Result<u8> {
        match self {
            Self::Run(args) => run::run(&args),
            Self::Llm(args) => llm::run(&args),
            Self::Codec(command) => command.run(),
            Self::Gate(args) => stage::gate(&args),
            Self::Act(args) => stage::filter(&args, Agent::act),
            Self::Review(args) => stage::filter(&args, Agent::review),
            Self::Compact(args) => stage::compact(&args),
            Self::Status(args) => status::run(&args),
            Self::Show(args) => show::run(&args),
            Self::Approve(args) => approve::run(&args, true),
            Self::Deny(args) => approve::run(&args, false),
            Self::Diff(args) => undo::diff(&args),
            Self::Undo(args) => undo::undo(&args),
            Self::List(args) => list::run(&args),
            Self::Fork(args) => fork::run(&args),
            Self::Devices(args) => devices::run(&args),
            Self::Trust(args) => trust::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Link(args) => link::run(&args),
            #[cfg(feature = "local")]
            Self::Local(command) => command.run(),
        }
    }
}
