//! What the user can add to a message: `!commands` and `@files`.

use super::Chat;
use crate::styled::{FAINT, PLAIN, YELLOW};
use crate::{input, signals};
use std::time::Duration;
use yoke_agent::transcript::{Part, Role};
use yoke_agent::{Error, Message, Result};
use yoke_sys::child::{self, Ending};
use yoke_sys::read_user_file;

impl Chat<'_> {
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
                    self.screen
                        .view()
                        .say(&format!("there is no file {}, so it is not added", names[1]), YELLOW);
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
