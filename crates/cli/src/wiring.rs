//! Gives the library what only a program can: local models, the terminal and signals.

use crate::asking::{Person, Terminal, Unattended};
use crate::terminal::{self, say};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use yoke_agent::transcript::{Interrupt, Result, StreamEvent};
use yoke_agent::{Agent, Settings, State};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static READER_LEFT: AtomicBool = AtomicBool::new(false);

pub fn interrupt() -> Interrupt {
    INTERRUPTED.clone().into()
}

/// Stops the work because whoever read our output has left.
pub fn reader_left() {
    READER_LEFT.store(true, Ordering::SeqCst);
    interrupt().raise();
}

/// If so, there is nobody to tell how the work ended.
pub fn has_reader_left() -> bool {
    READER_LEFT.load(Ordering::SeqCst)
}

/// From now on Ctrl-C lets the stage at work leave a tidy transcript. A second one ends us at once.
pub fn catch_signals() -> Result<()> {
    signal_hook::flag::register_conditional_shutdown(SIGINT, 130, INTERRUPTED.clone())?;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, INTERRUPTED.clone())?;
    }
    // A file size limit then shows as a failed write, like a full disk.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}

/// For a program that goes on after Ctrl-C. Signals stop the work, and the flag that is returned
/// says whether to end too.
pub fn catch_signals_and_go_on() -> Result<Arc<AtomicBool>> {
    let must_end = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, INTERRUPTED.clone())?;
        signal_hook::flag::register(
            signal,
            if signal == SIGINT { Arc::default() } else { must_end.clone() },
        )?;
    }
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(must_end)
}

/// An agent that never uses the terminal.
pub fn unattended_agent(settings: Settings) -> Result<Agent> {
    let agent = Agent::new(settings)?
        .with_interrupt(interrupt())
        .with_listener(tell)
        .with_mcp_host(Unattended);
    #[cfg(feature = "local")]
    let agent = agent.with_local_models(|name, settings| Ok(Box::new(open_local(name, settings)?)));
    Ok(agent)
}

pub fn agent(settings: Settings) -> Result<Agent> {
    let agent = unattended_agent(settings)?;
    Ok(match Terminal::open(interrupt()).map(|terminal| Person::at(Arc::new(terminal))) {
        Some(person) => agent.with_approver(person.clone()).with_mcp_host(person),
        None => agent,
    })
}

#[cfg(feature = "local")]
pub fn open_local(name: &str, settings: &Settings) -> Result<yoke_local::Local> {
    use yoke_agent::transcript::support::{Folder, digest, write_atomically};
    let model = yoke_local::Local::open(name, &settings.local, settings.window)?;
    if let (_, Some(slow)) = yoke_local::cpu_use()? {
        let told = Folder::Cache.path().join(format!("warned-{}", &digest(&slow)[..8]));
        if !told.exists() {
            terminal::warn(slow);
            let _ = write_atomically(&told, &[]);
        }
    }
    Ok(model)
}

/// Shows the stream events that are meant for the user.
pub fn tell(event: &StreamEvent) {
    if let StreamEvent::Retry { message } | StreamEvent::Notice { message } = event {
        say(message);
    }
}

pub fn warn_of_settings(settings: &Settings) {
    settings.warnings().iter().for_each(terminal::warn);
}

pub fn warn_of_damage(state: &State) {
    warn_of_torn(state.torn_lines());
}

pub fn warn_of_torn(lines: &[usize]) {
    if let Some(last) = lines.last() {
        let more = lines.len() - 1;
        let others = if more > 0 { format!(", like {more} before it") } else { String::new() };
        terminal::warn(format_args!(
            "line {last} of the transcript is a damaged, unfinished record, and is skipped{others}"
        ));
    }
}

/// Sends the steps to a collector, if one is named. Its failure is never the run's.
pub fn export_spans(state: &State, steps: &[yoke_agent::transcript::Step]) {
    if let Err(error) = yoke_agent::telemetry::export(state, steps) {
        terminal::warn(format_args!("no spans were sent: {}", error.message()));
    }
}
