//! Everything that a person sees goes through here, so that no text acts as a control code.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;
use yoke_agent::transcript::support::{env, json_line, printable};
use yoke_agent::transcript::{Interrupt, Result, Stop};
use yoke_agent::{Answer, Approver, Question};

/// Data for stdout: exact in a pipe, harmless on a terminal.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { printable(text.as_ref()) } else { text.as_ref().into() };
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

/// Text that ends with exactly the line feed it had, or else one more.
pub fn print_line(text: impl AsRef<str>) -> Result<()> {
    let text = text.as_ref();
    print(if text.ends_with('\n') { text.into() } else { format!("{text}\n") })
}

/// Text for a person to read, even if it goes through a pager.
pub fn display(text: impl AsRef<str>) -> Result<()> {
    print(printable(text.as_ref()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(json_line(value))
}

/// Text for stderr, faint on a terminal.
pub fn aside(text: &str) {
    let is_styled = io::stderr().is_terminal()
        && env("NO_COLOR").is_none()
        && env("TERM").is_none_or(|term| term != "dumb");
    let (on, off) = if is_styled { ("\x1b[2m", "\x1b[0m") } else { ("", "") };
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

/// Whether there is something to read, or the end, within `wait`.
pub fn is_readable(input: &impl AsFd, wait: Duration) -> bool {
    let wait = Timespec { tv_sec: wait.as_secs() as _, tv_nsec: wait.subsec_nanos().into() };
    poll(&mut [PollFd::new(input, PollFlags::IN)], Some(&wait)).is_ok_and(|ready| ready > 0)
}

/// A word that a shell reads back unchanged, for commands that the user is told to type.
pub fn quoted(word: impl Display) -> String {
    let word = word.to_string();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub fn user_name() -> String {
    env("USER").or_else(|| env("LOGNAME")).unwrap_or("user".into())
}

/// Asks on the controlling terminal, since a filter's stdin is the transcript.
pub struct TerminalApprover {
    terminal: File,
    interrupt: Interrupt,
}

impl TerminalApprover {
    pub fn open(interrupt: Interrupt) -> Option<Self> {
        let terminal = io::stderr()
            .is_terminal()
            .then(|| File::options().read(true).write(true).open("/dev/tty").ok())??;
        let is_foreground = rustix::termios::tcgetpgrp(&terminal)
            .is_ok_and(|group| group == rustix::process::getpgrp());
        is_foreground.then_some(Self { terminal, interrupt })
    }

    /// Nothing, if the user gave up or closed the input.
    fn prompt(&mut self, text: &str) -> Option<String> {
        self.terminal.write_all(printable(text).as_bytes()).ok()?;
        while !is_readable(&self.terminal, Interrupt::POLL) {
            self.interrupt.check().ok()?;
        }
        let mut line = [0; 4096];
        let length = self.terminal.read(&mut line).ok().filter(|&length| length > 0)?;
        Some(String::from_utf8_lossy(&line[..length]).trim().into())
    }
}

fn describe(question: &Question) -> String {
    let mut text = format!(
        "\n{} needs your approval: {} [{}]\n",
        question.tool, question.reason, question.rule
    );
    for (name, value) in question.arguments.as_object().into_iter().flatten() {
        let value = if let Value::String(text) = value {
            text.replace('\n', "\n    | ")
        } else {
            value.to_string()
        };
        text += &format!("  {}: {value}\n", name.escape_debug());
    }
    // The margin keeps a file's lines from passing for yoke's own.
    text.extend(
        question.preview.iter().flat_map(|diff| diff.lines()).map(|line| format!("  │ {line}\n")),
    );
    text.extend(question.cost.map(|cost| format!("  price: {cost}\n")));
    text
}

impl Approver for TerminalApprover {
    fn ask(&mut self, question: &Question) -> Answer {
        let always =
            question.always.as_ref().map(|grant| grant.replacen('\n', ": ", 1).replace('\n', ", "));
        let offer = always.as_ref().map_or(String::new(), |grant| {
            format!("[a] always in this conversation  [p] always in this project ({grant})\n")
        });
        let mut text = format!("{}{offer}", describe(question));
        loop {
            let Some(line) =
                self.prompt(&format!("{text}[y] once  [n] no  [r] no, with a reason  [w] wait > "))
            else {
                return Answer::Defer;
            };
            let (key, reason) = line.split_once([' ', ':', ',']).unwrap_or((&line, ""));
            return match key.to_lowercase().as_str() {
                "y" | "yes" if reason.is_empty() => Answer::Allow,
                "a" | "always" if always.is_some() && reason.is_empty() => {
                    Answer::AllowInConversation
                }
                "p" if always.is_some() && reason.is_empty() => Answer::AllowInProject,
                "r" if reason.is_empty() => {
                    self.prompt("reason > ").map_or(Answer::Defer, Answer::Deny)
                }
                "n" | "no" | "r" => Answer::Deny(reason.trim().into()),
                "w" => Answer::Defer,
                _ => {
                    text.clear();
                    continue;
                }
            };
        }
    }

    fn name(&self) -> String {
        user_name()
    }
}
