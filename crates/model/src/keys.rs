//! Where providers' keys come from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::process::Command;
use std::time::Duration;
use yoke_sys::child;
use yoke_transcript::{Error, Interrupt, Result};

/// A password manager may wait for a person to unlock it.
const COMMAND_TIME_LIMIT: Duration = Duration::from_secs(120);

/// Providers' keys, by the name of the variable that a preset reads, such as `OPENAI_API_KEY`.
#[derive(Clone, Default)]
pub struct Keys {
    /// Nothing stands for the environment of this process.
    given: Option<BTreeMap<String, String>>,
}

impl Keys {
    /// The keys in the environment of this process. This is the default.
    pub fn from_env() -> Self {
        Self::default()
    }

    /// These keys, and none from the environment.
    pub fn given(keys: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let keys = keys.into_iter().map(|(name, key)| (name.into(), key.into()));
        Self { given: Some(keys.collect()) }
    }

    /// The key of that name.
    pub fn get(&self, name: &str) -> Option<String> {
        match &self.given {
            Some(keys) => keys.get(name).cloned(),
            None => yoke_sys::env(name),
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (String, String)> {
        let as_text = |(name, value): (OsString, OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let of_process = || std::env::vars_os().filter_map(as_text).collect();
        self.given.clone().unwrap_or_else(of_process).into_iter()
    }
}

/// Shows only the names, so that no key reaches a log.
impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.given.iter().flat_map(BTreeMap::keys)).finish()
    }
}

/// The first line that a `key_command` prints.
pub(crate) fn from_command(words: &[String], env: &[(OsString, OsString)]) -> Result<String> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(env.iter().cloned());
    let failed = |cause: &str| {
        // Arguments may hold a secret, and so may a first word that is a whole command line.
        let program = words[0].split_whitespace().next().unwrap_or_default();
        let hint = if program == words[0] {
            "run it by hand"
        } else {
            "write each word as an item of the list"
        };
        Error::usage(format!("`key_command` failed: {program}: {cause}")).hint(hint)
    };
    let run = child::capture(command, &[], COMMAND_TIME_LIMIT, &Interrupt::default())
        .map_err(|cause| failed(&cause.to_string()).caused_by(cause))?;
    // Its stderr is not quoted, in case that holds the key.
    if run.failure().is_some() {
        return Err(failed("it did not exit with 0"));
    }
    match String::from_utf8_lossy(&run.stdout).lines().next().map(str::trim) {
        Some(key) if !key.is_empty() => Ok(key.into()),
        _ => Err(failed("it printed nothing")),
    }
}
