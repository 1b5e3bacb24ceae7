//! How a device proves whose requests it sends.

use crate::cloud::{Chain, Machine, Outgoing};
use crate::keys;
use yoke_transcript::{Interrupt, Result};

/// What stands for a key in anything that is shown.
pub const WITHHELD: &str = "[key]";

pub enum Credentials {
    None,
    Variable { name: String, key: String },
    Command { words: Vec<String>, machine: Machine, key: String },
    Cloud(Box<dyn Chain>),
}

impl Credentials {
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
            Self::None => format!("no key was sent; set {}", variable.unwrap_or("`key_command`")),
            Self::Variable { name, .. } => format!("check the API key in {name}"),
            Self::Command { .. } => "check the API key that `key_command` prints".into(),
            Self::Cloud(_) => "check that you are signed in, and may use this model".into(),
        }
    }
}
