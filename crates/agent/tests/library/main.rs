//! The library as a program uses it. The tests are one program, so that it is linked once.

mod embedding;
mod hooks;
mod hosted;
mod limits;
mod next;
mod policy;
mod providers;
mod released;
mod resuming;
mod room;
mod server;
mod subagents;
