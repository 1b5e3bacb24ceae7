//! How a device proves whose requests it sends.

use crate::cloud::{Chain, Machine, Outgoing};
use crate::keys;
use yoke_transcript::{Error, Interrupt, Result};

/// What stands for a key in anything that is shown.
pub const WITHHELD: &str = "[key]";

pub enum Credentials {
    None,
    Variable { name: String, key: String },
    Command { words: Vec<String>, machine: Machine, key: String },
    Cloud(Box<dyn Chain>),
}

/// A variable's name for a message. Users paste the key itself where its variable belongs.
pub fn shown(variable: &str) -> &str {
    let is_usual =
        variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    if is_usual { variable } else { "the variable that `key_env` names" }
}

impl Credentials {
    /// Refuses a key that was pasted with more than itself, which no header can hold.
    pub fn from_variable(name: &str, key: &str) -> Result<Self> {
        match key.chars().find(|c| !c.is_ascii() || c.is_ascii_control() || *c == '"') {
            Some(stray) => {
                Err(Error::usage(format!("the key in {} has the character {stray:?}", shown(name)))
                    .hint("set it to the key alone"))
            }
            None => Ok(Self::Variable { name: name.into(), key: key.into() }),
        }
    }

    pub fn from_command(words: Vec<String>, machine: Machine) -> Result<Self> {
        let key = keys::from_command(&words, &machine.helper_env)?;
        Ok(Self::Command { words, machine, key })
    }

    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Variable { key, .. } | Self::Command { key, .. } => Some(key),
            Self::None | Self::Cloud(_) => None,
        }
    }

    /// Adds what a cloud's chain has. A key goes in the header that its API names.
    pub fn authorize(&mut self, request: &mut Outgoing, interrupt: &Interrupt) -> Result<()> {
        match self {
            Self::Cloud(chain) => chain.authorize(request, interrupt),
            _ => Ok(()),
        }
    }

    /// Runs the command again, after a server has refused its key. Says whether the key is new.
    pub fn renew(&mut self) -> Result<bool> {
        let Self::Command { words, machine, key } = self else { return Ok(false) };
        let before = std::mem::replace(key, keys::from_command(words, &machine.helper_env)?);
        Ok(before != *key)
    }

    /// The next step for a user whose credentials were refused.
    pub fn hint(&self, variable: Option<&str>) -> String {
        match self {
            Self::None => {
                format!("no key was sent; set {}", variable.map_or("`key_command`", shown))
            }
            Self::Variable { name, .. } => format!("check the API key in {}", shown(name)),
            Self::Command { .. } => "check the API key that `key_command` prints".into(),
            Self::Cloud(_) => "check that you are signed in, and may use this model".into(),
        }
    }
}
