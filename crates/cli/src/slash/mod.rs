//! `/commands`, as the chat, editors and `yoke run` all read them.

pub mod actions;
mod reports;
pub mod table;

use std::path::Path;
use table::{Action, BUILTINS};
use yoke_agent::discovery::commands::{self, CustomCommand};
use yoke_agent::{Agent, Error, Message, Result};
use yoke_text::{is_slip, nearest};

/// Commands of other harnesses that list files.
const SHOWN_BY_DOCTOR: [&str; 6] = ["doctor", "agents", "hooks", "memory", "skills", "config"];
const INIT: &str = "Write an AGENTS.md for this repository, or improve the one that is there. First \
    read the README, the build files and any instructions for other agents. Say how to build, test \
    and lint, how the code is laid out, and which conventions a newcomer would miss. Keep it short, \
    and include only what you have checked.";
const REVIEW: &str = "Review the changes, and change nothing. Unless I name something else, those are \
    the uncommitted changes or, if there are none, this branch against the main one. Read the code \
    around them. List bugs, risks and missing tests, the most serious first, each with its file and \
    line. If you find none, say so.";

/// What a line means.
pub enum Typed<'a> {
    /// It is for the model.
    Message,
    Builtin(Action, &'a str),
    Custom(Box<CustomCommand>, &'a str),
}

/// The name and the argument, if the line has the form of a command. `/etc/hosts is…` has not.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().strip_prefix('/')?;
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c));
    if is_name { Some((name, argument.trim())) } else { None }
}

/// Reads a line. It fails on a command that does not exist, so that no slip reaches the model.
pub fn read<'a>(line: &'a str, agent: &Agent) -> Result<Typed<'a>> {
    let Some((name, argument)) = split(line) else { return Ok(Typed::Message) };
    let builtin = BUILTINS.iter().find(|builtin| builtin.names.contains(&name));
    let action = builtin.map(|builtin| builtin.action);
    if action.is_none_or(Action::is_prompt)
        && let Some(custom) = commands::find(agent, name)?
        && (action.is_none() || custom.name == name)
    {
        return Ok(Typed::Custom(Box::new(custom), argument));
    }
    if let Some(action) = action {
        return Ok(Typed::Builtin(action, argument));
    }
    if name.is_empty() && argument.is_empty() {
        return Ok(Typed::Builtin(Action::Help, ""));
    }
    if line.starts_with(' ') || (!argument.is_empty() && Path::new("/").join(name).exists()) {
        return Ok(Typed::Message);
    }
    let known = all(agent);
    let aliases = BUILTINS.iter().flat_map(|builtin| builtin.names).copied();
    let near = nearest(name, known.iter().map(|entry| entry.name.as_str()).chain(aliases));
    let guess = match near.filter(|near| is_slip(name, near)) {
        _ if SHOWN_BY_DOCTOR.contains(&name) => {
            "`!yoke doctor` lists your files and settings".into()
        }
        Some(near) => format!("did you mean /{near}?"),
        None => "/help lists them; to send this as a message, put a space before it".into(),
    };
    Err(Error::usage(format!("there is no command /{name}")).hint(guess))
}

/// A task on the command line, once any command in it is carried out.
pub struct Task {
    pub message: Message,
    /// It asks for plan mode.
    pub plans: bool,
}

/// Reads a task where there is no chat, so that only the commands which send a message work.
pub fn read_command(words: &str, agent: &Agent) -> Result<Task> {
    let message = match read(words, agent)? {
        Typed::Message => Message::user(words),
        Typed::Custom(command, arguments) => {
            command.warnings().iter().for_each(crate::terminal::warn);
            command.message(agent, arguments, crate::signals::interrupt())?
        }
        Typed::Builtin(action, argument) if action.is_prompt() => stock_prompt(action, argument),
        Typed::Builtin(Action::Plan, task) if !task.is_empty() => {
            return Ok(Task { message: Message::user(task), plans: true });
        }
        Typed::Builtin(..) => {
            return Err(Error::usage(format!("{} works only in a chat", words.trim()))
                .hint("`yoke chat` starts one, and `yoke --help` lists the commands for scripts"));
        }
    };
    Ok(Task { message, plans: false })
}

/// The message of `/init` or `/review`.
pub fn stock_prompt(action: Action, argument: &str) -> Message {
    let text = if action == Action::Init { INIT } else { REVIEW };
    Message::user(format!("{text}\n\n{argument}").trim_end())
}

/// A command as it is listed.
pub struct Entry {
    pub name: String,
    pub argument: String,
    pub about: String,
    /// Nothing, for a command from a file.
    pub action: Option<Action>,
}

/// The built-in commands, and then those from files.
pub fn all(agent: &Agent) -> Vec<Entry> {
    let mut custom = commands::discover(agent);
    let mut entries = Vec::new();
    for builtin in BUILTINS {
        let name = builtin.names[0];
        if builtin.action.is_prompt() && custom.iter().any(|command| command.name == name) {
            continue;
        }
        entries.push(Entry {
            name: name.into(),
            argument: builtin.argument.into(),
            about: builtin.about.into(),
            action: Some(builtin.action),
        });
        // Such a command is still there under the prefix that Claude Code once had for all.
        for taken in custom.iter_mut().filter(|command| builtin.names.contains(&&*command.name)) {
            taken.name.insert_str(0, "project:");
        }
    }
    entries.extend(custom.into_iter().map(|command| Entry {
        name: command.name,
        argument: command.argument_hint,
        about: command.description,
        action: None,
    }));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_or_a_pattern_is_no_command() {
        let cases = [
            ("/wrap-up by noon ", Some(("wrap-up", "by noon"))),
            ("/git:pr_2\nnow", Some(("git:pr_2", "now"))),
            ("/etc/hosts is wrong", None),
            ("/^a+$/ matches what?", None),
            ("// a comment", None),
            ("what is /help?", None),
        ];
        for (line, expected) in cases {
            assert_eq!(split(line), expected, "{line}");
        }
    }
}
