//! Low-level access to the terminal, shared by the line editor, the key listener and the screen.

use rustix::termios::{OptionalActions, Termios, tcsetattr};
use std::io;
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

pub fn enable_bracketed_paste() {
    let _ = rustix::io::write(io::stdout(), PASTE_ON.as_bytes());
}

/// Turns bracketed paste off, and puts the saved terminal modes back.
pub fn restore(saved: &Termios) {
    let _ = rustix::io::write(io::stdout(), PASTE_OFF.as_bytes());
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, saved);
}
