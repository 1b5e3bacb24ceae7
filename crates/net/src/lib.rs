//! yoke's one async runtime and HTTP pool, behind blocking calls.
//!
//! The runtime has a thread of its own and lasts as long as the process. Every call here can
//! therefore be made, and every value dropped, on any thread, those of another runtime included.

pub mod http;
mod runtime;

pub use runtime::{spawn_and_wait, wait_until};
