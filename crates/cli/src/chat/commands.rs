//! The `/commands` as the chat carries them out.

use super::Chat;
use crate::asking::Console;
use crate::commands::fork::{self, Until};
use crate::commands::trust::untrusted;
use crate::diff_colours::{Layout, diff_lines};
use crate::found_files::{describe, short_path};
use crate::slash::actions::{self, Reaction, saved_path};
use crate::slash::table::Action;
use crate::styled::{FAINT, PLAIN};
use yoke_agent::{Error, Result, Transcript, find_project_file, is_trusted};
use yoke_sys::read_user_file;

const KEYS: &str = "@FILE adds a file or a picture. !COMMAND runs it, and the model sees its output.\n\
    Tab completes. Shift-Tab is /plan, and Esc Esc is /rewind.\n\
    Alt-Enter, or \\ at the end, starts a new line. During a turn, Enter steers it, and Esc or Ctrl-C stops it.";

impl Chat<'_> {
    pub(super) fn command(&mut self, action: Action, argument: &str) -> Result<()> {
        let reaction = match action {
            Action::Resume => return self.resume(argument),
            Action::Trust => return self.trust(),
            Action::Rewind if argument.is_empty() && self.pick_rewind()? => return Ok(()),
            Action::Fork => self.fork(argument)?,
            // These can take long.
            Action::Compact | Action::Mcp => self.with_key_listener(|chat| {
                actions::run(action, argument, &mut chat.agent, &mut chat.transcript)
            })?,
            _ => actions::run(action, argument, &mut self.agent, &mut self.transcript)?,
        };
        match action {
            Action::Model | Action::Autonomy if !argument.is_empty() => {
                self.overrides.insert(action, argument.into());
            }
            Action::Compact => self.report_stop(),
            _ => {}
        }
        match reaction {
            Reaction::Say(text) if action == Action::Help => {
                self.screen.view().say(&(text + KEYS), FAINT)
            }
            Reaction::Say(text) => self.screen.view().say(&text, FAINT),
            Reaction::ShowDiff(diff) => self.screen.view().show(diff_lines(&diff, &Layout::WHOLE)),
            Reaction::Prompt(_) if action == Action::Plan => {
                return self.send(|chat| chat.message(argument));
            }
            Reaction::Prompt(message) => return self.send(|_| Ok(message)),
            Reaction::Continue => return self.turn(None),
            Reaction::Rewind(number, scope) => return self.rewind(number, scope),
            Reaction::Clear => {
                self.agent.end_session(&self.transcript, "clear");
                self.transcript = Transcript::default();
                self.shell_outputs.clear();
                self.screen.view().say("this is a new conversation", FAINT);
            }
        }
        Ok(())
    }

    fn fork(&mut self, step: &str) -> Result<Reaction> {
        let until = match step {
            "" => Until::End,
            _ => {
                Until::Step(step.parse().map_err(|_| Error::usage(format!("`{step}` is no step")))?)
            }
        };
        let copy = fork::fork(&saved_path(&self.transcript)?, until, None)?;
        self.attach(&copy)?;
        Ok(Reaction::Say(format!("now in the copy {}", copy.display())))
    }

    /// Shows what the project's files would start, and uses them if the user agrees.
    fn trust(&mut self) -> Result<()> {
        let root = self.agent.workspace().root().to_path_buf();
        let own_file = find_project_file(&root)
            .filter(|file| read_user_file(file).is_ok_and(|text| !is_trusted(file, &text)));
        let waiting = untrusted(&self.agent);
        let mut list: String = waiting.iter().map(|found| describe(found, &root)).collect();
        if let Some(file) = &own_file {
            list += &format!("{}:\n", short_path(file, &root));
            list.extend(read_user_file(file)?.lines().map(|line| format!("  │ {line}\n")));
        }
        if list.is_empty() {
            self.screen.view().say("no file of this project waits for trust", FAINT);
            return Ok(());
        }
        self.screen.view().say(&list, PLAIN);
        let answer = self
            .with_key_listener(|chat| Ok(chat.screen.prompt("trust these? [y] yes  [n] no > ")))?;
        if !answer.is_some_and(|answer| ["y", "yes"].contains(&answer.to_lowercase().as_str())) {
            return Ok(());
        }
        waiting.iter().try_for_each(|found| found.trust(&self.agent))?;
        own_file.map(|file| yoke_agent::trust(Some(&file))).transpose()?;
        self.reload()?;
        self.screen.view().say("trusted, and in use from now on", FAINT);
        Ok(())
    }
}
