//! Printing to stdout and stderr. Text for a terminal is escaped here, so that it cannot act as a
//! control code.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::Duration;
use yoke_agent::transcript::{Result, Stop};
use yoke_sys::env;
use yoke_text::{json_line, printable, shell_quoted};

/// Prints to stdout. A pipe gets the exact text, and a terminal gets it with control codes escaped.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { printable(text.as_ref()) } else { text.as_ref().into() };
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

/// Like `print`, and adds a line feed unless the text ends with one.
pub fn print_line(text: impl AsRef<str>) -> Result<()> {
    let text = text.as_ref();
    print(if text.ends_with('\n') { text.into() } else { format!("{text}\n") })
}

/// Prints text for a person. Control codes are escaped in a pipe too, as it may lead to a pager.
pub fn display(text: impl AsRef<str>) -> Result<()> {
    print(printable(text.as_ref()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(json_line(value))
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && env("NO_COLOR").is_none()
        && env("TERM").is_none_or(|term| term != "dumb")
}

/// Text for stderr, faint on a terminal.
pub fn eprint_faint(text: &str) {
    let (on, off) = if has_colour(&io::stderr()) { ("\x1b[2m", "\x1b[0m") } else { ("", "") };
    let _ = io::stderr().write_all(format!("{on}{}{off}", printable(text)).as_bytes());
}

pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(printable(&format!("yoke: {message}\n")).as_bytes());
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// Tells why the work stopped, and returns the exit code for that.
pub fn report(stop: &Stop) -> u8 {
    say(format_args!(
        "{}{}",
        stop.message,
        stop.hint.as_ref().map_or(String::new(), |hint| format!("\nhint: {hint}"))
    ));
    stop.reason.exit_code()
}

/// Whether `input` has data or reaches its end within `wait`.
pub fn is_readable(input: &impl AsFd, wait: Duration) -> bool {
    let wait = Timespec { tv_sec: wait.as_secs() as _, tv_nsec: wait.subsec_nanos().into() };
    poll(&mut [PollFd::new(input, PollFlags::IN)], Some(&wait)).is_ok_and(|ready| ready > 0)
}

/// A word that a shell reads back unchanged, for commands that the user is told to type.
pub fn quoted(word: impl Display) -> String {
    let word = word.to_string();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { word } else { shell_quoted(&word) }
}

pub fn user_name() -> String {
    env("USER").or_else(|| env("LOGNAME")).unwrap_or("user".into())
}

/// Prints rows under their headings, one line each.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let rows = rows.map(|row| row.map(|cell| cell.replace(['\n', '\t'], " ")));
    let rows: Vec<[String; N]> =
        [headings.map(str::to_uppercase)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        row.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end()
            .to_string()
            + "\n"
    };
    display(rows.iter().map(line).collect::<String>())
}
