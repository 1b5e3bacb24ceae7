//! Prints the libraries' `tracing` events on stderr, if `YOKE_LOG` asks for them.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// `YOKE_LOG` is a level such as `debug`, or a list such as `yoke_agent=debug,hyper=trace`.
pub fn start() {
    let Some(wanted) = yoke_sys::env("YOKE_LOG") else { return };
    // A bare level would also turn on every dependency, some of which print headers with keys.
    let targets = match wanted.parse::<tracing_subscriber::filter::LevelFilter>() {
        Ok(level) => Targets::new().with_target("yoke", level),
        Err(_) => wanted.parse().unwrap_or_default(),
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let _ = tracing_subscriber::registry().with(lines).with(targets).try_init();
}
