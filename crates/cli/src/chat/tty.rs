//! Low-level access to the terminal, shared by the line editor, the key listener and the screen.

use crate::signals;
use rustix::io::Errno;
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use yoke_agent::transcript::Interrupt;
use yoke_sys::env;

const PASTE_ON: &str = "\x1b[?2004h";
const PASTE_OFF: &str = "\x1b[?2004l";

pub fn is_dumb() -> bool {
    env("TERM").is_some_and(|term| term == "dumb")
}

/// One line from a pipe or a terminal that cannot be edited on.
pub fn plain_line() -> Option<String> {
    let mut line = Vec::new();
    io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut line)
        .ok()
        .filter(|&read| read > 0)?;
    Some(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).into())
}

/// Makes each key readable at once, and returns the modes to restore. It returns `None` unless stdin
/// and stdout are both a terminal that can redraw.
pub fn enter_raw_mode() -> Option<Termios> {
    if !io::stdout().is_terminal() || is_dumb() {
        return None;
    }
    let saved = tcgetattr(io::stdin()).ok()?;
    let mut raw = saved.clone();
    raw.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
    raw.input_modes -= InputModes::ICRNL;
    raw.special_codes[SpecialCodeIndex::VMIN] = 1;
    raw.special_codes[SpecialCodeIndex::VTIME] = 0;
    tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
    Some(saved)
}

/// Waits for `read`, unless the terminal closes or `should_stop` returns true. A read cannot be
/// cancelled, and crossterm's never returns from a closed terminal, so it runs on a thread that can
/// be abandoned.
pub fn wait_for<T: Send + 'static>(
    read: impl FnOnce() -> T + Send + 'static,
    should_stop: impl Fn() -> bool,
) -> Option<T> {
    let (sender, done) = mpsc::channel();
    std::thread::spawn(move || sender.send(read()));
    loop {
        match done.recv_timeout(Interrupt::POLL) {
            Ok(value) => return Some(value),
            Err(_) if matches!(tcgetattr(io::stdin()), Err(Errno::IO)) => {
                signals::mark_output_closed();
                return None;
            }
            Err(RecvTimeoutError::Timeout) if !should_stop() => {}
            Err(_) => return None,
        }
    }
}

/// Rings the bell, and asks for a desktop notification where the terminal knows how (OSC 9).
pub fn notify(text: &'static str) {
    if io::stdout().is_terminal() && !is_dumb() {
        let _ =
            rustix::io::write(io::stdout(), format!("\x1b]9;yoke: {text}\x1b\\\x07").as_bytes());
    }
}

pub fn enable_bracketed_paste() {
    let _ = rustix::io::write(io::stdout(), PASTE_ON.as_bytes());
}

/// Turns bracketed paste off, and puts the saved terminal modes back.
pub fn restore(saved: &Termios) {
    let _ = rustix::io::write(io::stdout(), PASTE_OFF.as_bytes());
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, saved);
}
