//! `yoke serve`: one agent and its conversations, driven by a host program over JSON-RPC.
//!
//! The main thread reads frames (`server`). Each conversation has a thread of its own (`worker`),
//! which runs the stages (`session`) and calls back for the host's functions (`callbacks`).

mod callbacks;
mod events;
mod host;
#[cfg(feature = "local")]
mod local;
mod protocol;
mod schema;
mod server;
mod session;
mod setup;
mod status;
mod worker;

use crate::terminal::print_line;
use yoke_agent::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Print the protocol's JSON Schema, and exit
    #[arg(long)]
    schema: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    if args.schema {
        print_line(format!("{:#}", schema::of_protocol()))?;
        return Ok(0);
    }
    // The clients set this for yoke's own allocator, which has read it. Tools are not to inherit it.
    if yoke_sys::env("GLIBC_TUNABLES").is_some_and(|value| value == "glibc.malloc.tcache_count=0") {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::remove_var("GLIBC_TUNABLES") };
    }
    server::run()
}
