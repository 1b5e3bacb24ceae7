//! The process's interrupt flag, and what raises it: signals and a closed stdout.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use yoke_agent::transcript::{Interrupt, Result};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static OUTPUT_CLOSED: AtomicBool = AtomicBool::new(false);

pub fn interrupt() -> Interrupt {
    INTERRUPTED.clone().into()
}

/// Interrupts the work, because the pipe or terminal on stdout has been closed.
pub fn mark_output_closed() {
    OUTPUT_CLOSED.store(true, Ordering::SeqCst);
    interrupt().raise();
}

/// Whether stdout has been closed. Commands then exit quietly, without reporting the interruption.
pub fn is_output_closed() -> bool {
    OUTPUT_CLOSED.load(Ordering::SeqCst)
}

/// Makes signals raise the interrupt flag, so that the running stage can record why it stopped.
/// A second Ctrl-C ends the process at once.
pub fn catch_signals() -> Result<()> {
    signal_hook::flag::register_conditional_shutdown(SIGINT, 130, INTERRUPTED.clone())?;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, INTERRUPTED.clone())?;
    }
    // With SIGXFSZ caught, a write past the file size limit fails instead of killing the process.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}

/// Like `catch_signals`, for a program that keeps running after Ctrl-C. Every signal interrupts the
/// work. SIGTERM and SIGHUP also set the returned flag, which tells the program to exit.
pub fn catch_signals_interactively() -> Result<Arc<AtomicBool>> {
    let should_exit = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, INTERRUPTED.clone())?;
        signal_hook::flag::register(
            signal,
            if signal == SIGINT { Arc::default() } else { should_exit.clone() },
        )?;
    }
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(should_exit)
}
