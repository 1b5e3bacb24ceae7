//! The subcommands. Each returns its exit code.

mod append;
mod approve;
mod audit;
mod baseline;
mod checkup;
mod codec;
mod convert;
mod data_flags;
mod devices;
mod doctor;
mod eval;
pub mod fork;
mod gc;
mod grants;
mod init;
#[cfg(feature = "local")]
mod inspect;
pub mod link;
mod list;
mod llm;
mod manual;
mod mcp;
mod mcp_add;
mod models;
mod plan;
mod replay;
mod report;
mod rewind;
mod run;
pub mod score;
mod show;
pub mod stage;
pub mod status;
mod tools;
pub mod trust;
pub mod undo;
mod wake;

use crate::options::{Listing, Options};
use clap::{CommandFactory, Parser, Subcommand};
use yoke_agent::{Agent, Result};

/// An agent harness whose loop belongs to you.
///
/// Start with `yoke chat`, or `yoke run "your task"`. Each stage of that loop is also a filter over one JSONL
/// transcript: llm, codec, gate, act, review, compact and status.
#[derive(Parser)]
#[command(name = "yoke", bin_name = "yoke", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Talk to the agent; also what `yoke` alone does on a terminal
    Chat(crate::chat::Args),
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
    /// Filter: wait for a file to change, a time, or mail, and print it as a message
    Wake(wake::Args),
    /// Say where a conversation stands
    Status(status::Args),
    /// Print a conversation as a readable trace, or as an audit log
    Show(show::Args),
    /// Allow a call that is waiting, or accept a plan
    Approve(approve::Approval),
    /// Refuse a call that is waiting, or turn a plan down
    Deny(approve::Args),
    /// List what was allowed "always" in this folder, or take it back
    Grants(grants::Args),
    /// Show what the agent changed in the workspace in its latest turn
    Diff(undo::Args),
    /// Take back what the agent did to files and git in its latest turn; again to redo
    Undo(undo::UndoArgs),
    /// Go back to before an earlier prompt: in a copy of the conversation, in the files, or both
    Rewind(rewind::Args),
    /// Remove old checkpoints, and what killed runs have left
    Gc(gc::Args),
    /// List this folder's conversations
    List(list::Args),
    /// Copy a conversation, whole or up to a step, and print the new file's path
    Fork(fork::Args),
    /// List, search and call the tools, with no model
    #[command(subcommand)]
    Tools(tools::Command),
    /// Run a TypeScript script that calls the tools, with no model
    Exec(tools::ExecArgs),
    /// Add MCP servers, log in to them, or be one
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Let an editor drive the agent, by the Agent Client Protocol on stdin and stdout
    Acp(Options),
    /// Let a program drive the agent, by JSON-RPC on stdin and stdout; the SDKs start this
    Serve(crate::serve::Args),
    /// Run each task of a suite or a data set several times, and score the trials
    Eval(Box<eval::Args>),
    /// Work out pass^k, pass@k and costs from results
    Score(score::Args),
    /// Work out what long chains of steps, and reviews, come to
    Plan(plan::Args),
    /// Write an HTML page for an evaluation or a transcript
    Report(report::Args),
    /// Check that today's settings decide as a recorded run did
    Replay(replay::Args),
    /// Write a yoke.toml to start from
    Init,
    /// List the devices, and what each lacks
    Devices(Listing),
    /// List and search the hosted models, with their windows and prices
    Models(models::Args),
    /// Accept this project's yoke.toml, or the servers, hooks and commands of its other files
    Trust(trust::Args),
    /// Report what this machine enforces, and which of your files are used; or check a device
    Doctor(doctor::Args),
    /// Make the links `llm` and `chat-codec`
    Link(link::Args),
    #[command(flatten)]
    Manual(manual::Command),
    #[cfg(feature = "local")]
    #[command(flatten)]
    Local(inspect::Command),
}

impl Command {
    pub fn run(self) -> Result<u8> {
        match self {
            Self::Chat(args) => crate::chat::run(&args),
            Self::Wake(args) => wake::run(&args),
            Self::Tools(command) => command.run(),
            Self::Exec(args) => tools::exec(&args),
            Self::Mcp(command) => command.run(),
            Self::Acp(options) => crate::acp::server::run(&options),
            Self::Serve(args) => crate::serve::run(&args),
            Self::Eval(args) => eval::run(&args),
            Self::Score(args) => score::run(&args),
            Self::Plan(args) => plan::run(&args),
            Self::Report(args) => report::run(&args),
            Self::Replay(args) => replay::run(&args),
            Self::Init => init::run(),
            Self::Manual(command) => command.run(Cli::command()),
            Self::Run(args) => run::run(&args),
            Self::Llm(args) => llm::run(&args),
            Self::Codec(command) => command.run(),
            Self::Gate(args) => stage::gate(&args),
            Self::Act(args) => stage::act(&args),
            Self::Review(args) => stage::filter(&args, Agent::review),
            Self::Compact(args) => stage::compact(&args),
            Self::Status(args) => status::run(&args),
            Self::Show(args) => show::run(&args),
            Self::Approve(args) => approve::approve(&args),
            Self::Deny(args) => approve::deny(&args),
            Self::Grants(args) => grants::run(&args),
            Self::Diff(args) => undo::diff(&args),
            Self::Undo(args) => undo::undo(&args),
            Self::Rewind(args) => rewind::run(&args),
            Self::Gc(args) => gc::run(&args),
            Self::List(args) => list::run(&args),
            Self::Fork(args) => fork::run(&args),
            Self::Devices(args) => devices::run(&args),
            Self::Models(args) => models::run(&args),
            Self::Trust(args) => trust::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Link(args) => link::run(&args),
            #[cfg(feature = "local")]
            Self::Local(command) => command.run(),
        }
    }
}
