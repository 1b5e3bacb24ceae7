//! What a person sees. No text from a task or a model acts as a control code.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use yoke_agent::Result;
use yoke_text::printable;

/// Data for stdout: exact in a pipe, harmless on a terminal.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { printable(text) } else { text.into() };
    Ok(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())?)
}

pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(printable(&format!("yoke-fleet: {message}\n")).as_bytes());
}
