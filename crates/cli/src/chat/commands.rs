//! What the user can type besides a message: `/commands`, `!commands` and `@files`.

use super::Chat;
use super::help::{COMMANDS, KEYS};
use super::text::{FAINT, Line, PLAIN, diff_lines};
use crate::commands::undo;
use crate::{conversations, input, signals};
use std::path::{Path, PathBuf};
use std::time::Duration;
use yoke_agent::transcript::{Part, Role};
use yoke_agent::undo::{Back, Whose};
use yoke_agent::{Error, Message, Next, Result, Transcript};
use yoke_sys::child::{self, Ending};
use yoke_sys::read_user_file;
use yoke_text::{clip, nearest, word};

const LISTED: usize = 10;

impl Chat<'_> {
    /// Runs a `/command`.
    pub(super) fn command(&mut self, name: &str, argument: &str) -> Result<()> {
        let reply = match (name, argument) {
            ("/help", _) => {
                String::from_iter(COMMANDS.map(|(usage, about)| format!("{usage:24}{about}\n")))
                    + KEYS
            }
            ("/device", "") => self.agent.settings().device.clone(),
            ("/device", device) => {
                self.agent.set_device(device)?;
                self.agent.record_settings(&mut self.transcript)?;
                self.overrides.insert("/device", device.into());
                format!("the model is now {device}")
            }
            ("/autonomy", "") => word(&self.agent.settings().autonomy),
            ("/autonomy", level) => {
                let unknown = |_| {
                    Error::usage(format!("`{level}` is no level"))
                        .hint("choose suggest, approve, limit or alone")
                };
                self.agent.set_autonomy(serde_json::from_value(level.into()).map_err(unknown)?);
                self.agent.record_settings(&mut self.transcript)?;
                self.overrides.insert("/autonomy", level.into());
                format!("autonomy is now {level}")
            }
            ("/continue", _) if self.agent.next(self.transcript.state()) == Next::Done => {
                "the model has answered; say what to do next".into()
            }
            ("/continue", _) => {
                self.path()?;
                return self.turn(None);
            }
            ("/compact", _) => {
                self.path()?;
                let before = self.transcript.state().last_cut();
                self.with_key_listener(|chat| chat.agent.compact_now(&mut chat.transcript))?;
                self.report_stop();
                if self.transcript.state().last_cut() == before {
                    "nothing was summarised"
                } else {
                    ""
                }
                .into()
            }
            ("/diff", _) => {
                let diff = self
                    .path()
                    .and_then(|path| self.agent.diff(self.transcript.state(), &path, Back::Last))?;
                self.screen.view().show(diff_lines(&diff, "", usize::MAX));
                if diff.is_empty() { "nothing has changed" } else { "" }.into()
            }
            ("/undo", flag) => {
                let whose = match flag {
                    "" => Whose::Own,
                    "--all" => Whose::All,
                    _ => return Err(Error::usage("/undo takes only --all")),
                };
                let restored = self.agent.restore(&mut self.transcript, Back::Last, whose)?;
                let lines = undo::describe(&restored).replace("removed  ", "removed ");
                let conclusion = undo::conclusion(&restored, "/undo").replace('`', "");
                lines + conclusion.trim_start_matches("done; ")
            }
            ("/fork", step) => {
                let at = if step.is_empty() {
                    None
                } else {
                    Some(step.parse().map_err(|_| Error::usage(format!("`{step}` is no step")))?)
                };
                let copy = crate::commands::fork::fork(&self.path()?, at, None)?;
                self.attach(&copy)?;
                format!("now in the copy {}", copy.display())
            }
            ("/resume", which) => return self.resume(which),
            ("/new", _) => {
                self.agent.end_session(&self.transcript, "clear");
                self.transcript = Transcript::default();
                self.shell_outputs.clear();
                "this is a new conversation".into()
            }
            _ => {
                let near =
                    nearest(name, COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next()));
                return Err(Error::usage(format!("there is no command {name}")).hint(
                    near.map_or("/help lists them".into(), |near| format!("did you mean {near}?")),
                ));
            }
        };
        self.screen.view().say(&reply, FAINT);
        Ok(())
    }

    fn path(&self) -> Result<PathBuf> {
        self.transcript
            .path()
            .map(Path::to_path_buf)
            .ok_or_else(|| Error::usage("nothing has been said yet"))
    }

    fn resume(&mut self, which: &str) -> Result<()> {
        let others = conversations::resumable()?.into_iter();
        let others: Vec<PathBuf> =
            others.filter(|path| Some(&**path) != self.transcript.path()).take(LISTED).collect();
        if which.is_empty() {
            let line = |(number, path): (usize, &PathBuf)| {
                let state = input::state_of(path).unwrap_or_default();
                Line::new(&format!("{number:>2}  "), FAINT)
                    .and(&clip(&state.goal().unwrap_or_default(), 70), PLAIN)
                    .and(&format!("  {} steps", state.steps().len()), FAINT)
            };
            let last = Line::new(
                if others.is_empty() {
                    "there is no other conversation here"
                } else {
                    "/resume NUMBER opens one"
                },
                FAINT,
            );
            self.screen.view().show((1..).zip(&others).map(line).chain([last]));
            return Ok(());
        }
        let numbered = which
            .parse::<usize>()
            .ok()
            .and_then(|number| others.get(number.checked_sub(1)?).cloned());
        let path = match numbered {
            Some(path) => path,
            None if Path::new(which).is_file() => PathBuf::from(which),
            None => {
                return Err(Error::usage(format!("there is no conversation {which}"))
                    .hint("/resume lists them"));
            }
        };
        let resumed = Chat::open(self.options, self.screen.clone(), Some(path))?;
        self.agent.end_session(&self.transcript, "resume");
        let overrides = std::mem::replace(self, resumed).overrides;
        overrides.iter().try_for_each(|(name, argument)| self.command(name, argument))
    }

    /// Runs the user's own command, with their own rights, and tells the model what it printed.
    pub(super) fn shell(&mut self, source: &str) -> Result<()> {
        let mut command = std::process::Command::new("sh");
        command.arg("-c").arg(source).current_dir(self.agent.workspace().root());
        let mut output = Vec::new();
        let mut shown = 0;
        let limit = self.agent.settings().max_output_bytes;
        let ending = self.with_key_listener(|chat| {
            chat.screen.view().activity = "running";
            let mut show = |_, bytes: &[u8]| {
                output.extend(
                    &bytes[..bytes.len().min((16_usize << 20).saturating_sub(output.len()))],
                );
                if let Some(end) = output[shown..]
                    .iter()
                    .rposition(|&byte| byte == b'\n')
                    .map(|end| shown + end + 1)
                {
                    chat.screen.view().say(
                        &String::from_utf8_lossy(&output[std::mem::replace(&mut shown, end)..end]),
                        PLAIN,
                    );
                }
            };
            Ok(child::run(command, &[], Duration::MAX, &signals::interrupt(), &mut show)?)
        })?;
        let status = match ending {
            Ending::Exited(0) => String::new(),
            Ending::Exited(code) => format!("[exit status {code}]"),
            _ => "[stopped]".into(),
        };
        self.screen
            .view()
            .say(&format!("{}{status}", String::from_utf8_lossy(&output[shown..])), PLAIN);
        self.shell_outputs.push(Part::text(format!(
            "I ran `{source}`:\n{}{status}",
            yoke_agent::tools::bounded(&String::from_utf8_lossy(&output), limit)
        )));
        Ok(())
    }

    /// Builds the user's message: the output of earlier `!commands`, the text, and the
    /// `@files` that were typed in it.
    pub(super) fn message(&mut self, text: &str) -> Result<Message> {
        let mut parts = vec![Part::text(self.expand(text))];
        for (at, _) in text
            .match_indices('@')
            .filter(|(at, _)| text[..*at].chars().next_back().is_none_or(char::is_whitespace))
        {
            let rest = &text[at + 1..];
            let word = rest
                .strip_prefix('"')
                .map_or(rest.split_whitespace().next(), |quoted| quoted.split('"').next())
                .unwrap_or_default();
            let names = [word, word.trim_end_matches(['.', ',', ';', ':', '?', '!', ')'])];
            let Some((name, path)) = names
                .into_iter()
                .map(|name| (name, self.agent.workspace().resolve(name)))
                .find(|(_, path)| path.is_file())
            else {
                if names[1].contains(['.', '/'])
                    && !self.agent.workspace().resolve(names[1]).exists()
                {
                    self.screen.view().say(
                        &format!("there is no file {}, so it is not added", names[1]),
                        super::text::YELLOW,
                    );
                }
                continue;
            };
            let as_text = |_| {
                let content = yoke_agent::tools::bounded(
                    &read_user_file(&path)?,
                    self.agent.settings().max_output_bytes,
                );
                Ok::<_, Error>(vec![Part::text(format!("The file {name}:\n{content}"))])
            };
            parts.extend(input::images(std::slice::from_ref(&path)).or_else(as_text)?);
            self.screen.view().say(&format!("added {name}"), FAINT);
        }
        Ok(Message::new(
            Role::User,
            std::mem::take(&mut self.shell_outputs).into_iter().chain(parts).collect(),
        ))
    }
}
