//! Asking the user: approvals, and the forms of MCP servers.

use crate::diff_colours::{Layout, diff_lines};
use crate::styled::{Line, PLAIN, render};
use crate::terminal::{eprint_faint, has_colour, is_readable, user_name};
use serde_json::Value;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};
use yoke_agent::tools::McpHost;
use yoke_agent::transcript::Interrupt;
use yoke_agent::{Answer, Approver, Question};
use yoke_text::{printable, schema};

/// Somewhere to show text and read a line.
pub trait Console: Send + Sync {
    /// Shows `text` and reads a line. Returns `None` if the user interrupts or closes the input.
    fn prompt(&self, text: &str) -> Option<String>;

    /// Shows what a question is about.
    fn show(&self, lines: Vec<Line>);

    fn note(&self, text: &str) {
        eprint_faint(&format!("{text}\n"));
    }

    /// Whether this diff is on the screen already.
    fn has_shown(&self, _diff: &str) -> bool {
        false
    }
}

/// The controlling terminal, since a filter's stdin is the transcript.
pub struct Terminal {
    terminal: File,
    interrupt: Interrupt,
}

impl Terminal {
    pub fn open(interrupt: Interrupt) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
        let is_foreground = rustix::termios::tcgetpgrp(&terminal)
            .is_ok_and(|group| group == rustix::process::getpgrp());
        is_foreground.then_some(Self { terminal, interrupt })
    }
}

impl Console for Terminal {
    fn show(&self, lines: Vec<Line>) {
        let _ = (&self.terminal).write_all(render(&lines, has_colour(&self.terminal)).as_bytes());
    }

    fn prompt(&self, text: &str) -> Option<String> {
        (&self.terminal).write_all(printable(text).as_bytes()).ok()?;
        while !is_readable(&self.terminal, Interrupt::POLL) {
            self.interrupt.check().ok()?;
        }
        let mut line = [0; 4096];
        let length = (&self.terminal).read(&mut line).ok().filter(|&length| length > 0)?;
        Some(String::from_utf8_lossy(&line[..length]).trim().into())
    }
}

/// Asks the user at a console. Clones share a lock, so that only one question is open at a time.
#[derive(Clone)]
pub struct Prompter {
    console: Arc<dyn Console>,
    asking: Arc<Mutex<()>>,
}

impl Prompter {
    pub fn new(console: Arc<dyn Console>) -> Self {
        Self { console, asking: Arc::default() }
    }

    fn describe(&self, question: &Question) -> Vec<Line> {
        let mut text = format!(
            "\n{} needs your approval: {} [{}]\n",
            question.tool, question.reason, question.rule
        );
        let has_diff = ["write", "edit", "apply_patch"].contains(&question.tool.as_str())
            && question.preview.as_ref().is_some_and(|diff| diff.starts_with("--- "));
        for (name, value) in question.arguments.as_object().into_iter().flatten() {
            if has_diff && ["content", "old", "new", "input"].contains(&name.as_str()) {
                continue;
            }
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), |text| text.replace('\n', "\n    | "));
            text += &format!("  {}: {value}\n", name.escape_debug());
        }
        let mut lines: Vec<Line> = text.lines().map(|line| Line::new(line, PLAIN)).collect();
        if let Some(diff) = &question.preview
            && !self.console.has_shown(diff)
        {
            lines.extend(diff_lines(diff, &Layout { margin: "  │ ", ..Layout::WHOLE }));
        }
        lines.extend(question.cost.map(|cost| Line::new(&format!("  price: {cost}"), PLAIN)));
        lines
    }

    /// Asks for one field of a form. Returns `Some(None)` if the user leaves it out, and `None` if
    /// they cancel.
    fn field(&self, name: &str, field: &Value, is_required: bool) -> Option<Option<Value>> {
        let about = ["description", "enum", "oneOf", "items", "default"]
            .iter()
            .filter_map(|key| Some(format!(" ({key}: {})", field.get(key)?)));
        let about = String::from_iter(about);
        let check = yoke_agent::tools::Toolbox::schema_check(field).ok();
        loop {
            let mut value =
                match self.console.prompt(&format!("{}{about} > ", name.escape_debug()))? {
                    line if line.is_empty() && (field.get("default").is_some() || !is_required) => {
                        return Some(field.get("default").cloned());
                    }
                    line if field["type"] == "array" && !line.starts_with('[') => {
                        line.split(',').map(str::trim).collect()
                    }
                    line => Value::from(line),
                };
            schema::coerce(&mut value, field, field);
            match check.as_ref().and_then(|check| check(&value)) {
                Some(fault) => self.console.note(&fault),
                None => return Some(Some(value)),
            }
        }
    }
}

/// What "always" would allow, on one line.
pub fn grant_in_words(question: &Question) -> Option<String> {
    question.always.as_ref().map(|grant| grant.replacen('\n', ": ", 1).replace('\n', ", "))
}

impl Approver for Prompter {
    fn ask(&mut self, question: &Question) -> Answer {
        let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        let always = grant_in_words(question);
        self.console.show(self.describe(question));
        let mut text = always.as_ref().map_or(String::new(), |grant| {
            format!("[a] always in this conversation  [p] always in this project ({grant})\n")
        });
        loop {
            let Some(line) = self
                .console
                .prompt(&format!("{text}[y] once  [n] no  [r] no, with a reason  [w] wait > "))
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
                    self.console.prompt("reason > ").map_or(Answer::Defer, Answer::Deny)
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

impl McpHost for Prompter {
    fn progress(&self, server: &str, text: &str) {
        self.console.note(&format!("  {server}: {}", crate::progress::first_line(text)));
    }

    fn elicit(&self, server: &str, request: &Value) -> Option<Value> {
        let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        let message =
            ["message", "url"].iter().filter_map(|key| request[key].as_str()).flat_map(str::lines);
        let message: String = message.map(|line| format!("  │ {line}\n")).collect();
        let offer = if request["url"].is_string() { "I will visit that page" } else { "answer" };
        let key = self.console.prompt(&format!(
            "\nThe MCP server `{server}` asks:\n{message}[y] {offer}  [n] decline > "
        ))?;
        if !key.eq_ignore_ascii_case("y") {
            return None;
        }
        let form = &request["requestedSchema"];
        let mut values = serde_json::Map::new();
        for (name, field) in form["properties"].as_object().into_iter().flatten() {
            let is_required =
                form["required"].as_array().into_iter().flatten().any(|key| key == name);
            if let Some(value) = self.field(name, field, is_required)? {
                values.insert(name.clone(), value);
            }
        }
        Some(values.into())
    }
}

/// The MCP host for a run with no terminal. It prints progress on stderr, and asks nothing.
pub struct Unattended;

impl McpHost for Unattended {
    fn progress(&self, server: &str, text: &str) {
        eprint_faint(&format!("  {server}: {}\n", crate::progress::first_line(text)));
    }
}
