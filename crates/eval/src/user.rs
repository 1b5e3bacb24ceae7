//! A user who is played by a second model.

use serde::Deserialize;
use yoke_agent::Message;
use yoke_agent::model::Request;

pub const STOP: &str = "###STOP###";

/// The table `[user]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    /// Who the user is and what they want. The agent never sees it.
    instructions: String,
    pub device: Option<String>,
    #[serde(default = "default_max_turns")]
    pub max_turns: usize,
}

fn default_max_turns() -> usize {
    10
}

impl User {
    /// The request for the user's next message, with the roles of `dialogue` turned round.
    pub fn request(&self, dialogue: &[Message], turns_taken: usize) -> Request {
        let system = format!(
            "You play a user who talks to an agent. Write only the user's next message. Give facts when they are \
             needed, and invent none. When your goal is met, or cannot be, reply with only {STOP}\n\n{}",
            self.instructions
        );
        let turned = dialogue.iter().enumerate().map(|(place, message)| match place % 2 {
            0 => Message::assistant(message.text()),
            _ => Message::user(message.text()),
        });
        let mut request = Request::new(
            [Message::system(system), Message::user("How can I help you?")]
                .into_iter()
                .chain(turned),
        );
        request.turns_taken = turns_taken;
        request
    }
}
