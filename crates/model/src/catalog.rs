//! From a device's name to the device.

use crate::device::Device;
use crate::fixture::Fixture;
use crate::keys::{self, Keys};
use crate::preset::{Driver, Preset, Timeouts, seconds};
use crate::program::Program;
use crate::wire::device::{Endpoint, HttpDevice};
use serde::{Deserialize, Deserializer, de};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use yoke_sys::env;
use yoke_text::nearest;
use yoke_transcript::{Error, Result};

static BUILT_IN: LazyLock<BTreeMap<String, Preset>> = LazyLock::new(|| {
    toml::from_str(include_str!("presets.toml")).expect("the built-in presets are valid")
});

/// An entry under `[devices]`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum DeviceEntry {
    /// Another name for a device.
    Alias(String),
    /// A server.
    Preset(Box<Preset>),
}

// By hand, so that an unknown key in a preset is reported as such.
impl<'de> Deserialize<'de> for DeviceEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = DeviceEntry;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a device's name or a table")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<DeviceEntry, E> {
                Ok(DeviceEntry::Alias(name.into()))
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<DeviceEntry, M::Error> {
                Box::deserialize(de::value::MapAccessDeserializer::new(map))
                    .map(DeviceEntry::Preset)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

/// The devices that can be named.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Catalog {
    /// The user's presets and aliases.
    pub entries: BTreeMap<String, DeviceEntry>,
    /// Overrides the preset's URL.
    pub base_url: Option<String>,
    /// Prints the key, for a preset that has no command of its own.
    pub key_command: Vec<String>,
    /// Overrides the preset's window.
    pub window: Option<u64>,
    /// How long to wait.
    pub timeouts: Timeouts,
    /// Where the key of a preset comes from.
    pub keys: Keys,
    /// Variables for a `program` device and for a key command.
    pub helper_env: Vec<(std::ffi::OsString, std::ffi::OsString)>,
}

impl Catalog {
    /// The name as `DRIVER/MODEL`, without `/dev/llm/` and with aliases followed.
    pub fn resolve<'a>(&'a self, mut name: &'a str) -> &'a str {
        for _ in 0..=self.entries.len() {
            name = name.strip_prefix("/dev/llm/").unwrap_or(name);
            match self.entries.get(name) {
                Some(DeviceEntry::Alias(target)) => name = target,
                _ => break,
            }
        }
        name
    }

    /// Every preset, built in or the user's.
    pub fn presets(&self) -> BTreeMap<String, Preset> {
        let mut presets = BUILT_IN.clone();
        for (name, entry) in &self.entries {
            if let DeviceEntry::Preset(preset) = entry {
                presets.insert(name.clone(), (**preset).clone());
            }
        }
        presets
    }

    /// The URL that a preset's requests go to.
    pub fn url_of(&self, preset: &Preset) -> String {
        let named = self.base_url.clone().or_else(|| env(preset.base_url_env.as_deref()?));
        let url = named.as_deref().unwrap_or(&preset.base_url).trim().trim_end_matches('/');
        // These drivers add the version themselves, and users often have it in the URL.
        let bare = ["/v1", "/v1beta", "/api"]
            .iter()
            .find_map(|version| url.strip_suffix(version))
            .unwrap_or(url);
        match preset.driver {
            Driver::Ollama if !bare.contains("://") => {
                format!("http://{bare}{}", if bare.contains(':') { "" } else { ":11434" })
            }
            Driver::Ollama | Driver::Anthropic | Driver::Gemini => bare.into(),
            _ => url.into(),
        }
    }

    /// Opens any device but `local/…`, which is in the crate `yoke-local`.
    pub fn open(&self, name: &str) -> Result<Box<dyn Device>> {
        let name = self.resolve(name);
        let (driver, model) = name.split_once('/').unwrap_or((name, ""));
        let mut presets = self.presets();
        let preset = presets.remove(driver);
        match (driver, preset) {
            ("fixture" | "program" | "local", _) | (_, Some(_)) if model.is_empty() => {
                Err(Error::usage(format!("the device `{name}` names no model"))
                    .hint(format!("write {driver}/MODEL")))
            }
            ("fixture", _) => Ok(Box::new(Fixture::named(model)?)),
            ("program", _) => {
                let limit = seconds(self.timeouts.first_token);
                Ok(Box::new(Program::new(model, limit, self.helper_env.clone())?))
            }
            ("local", _) => Err(Error::usage("this build has no local models")
                .hint("build with the `local` feature, or name another device with -d")),
            (_, Some(preset)) => {
                Ok(Box::new(HttpDevice::new(self.endpoint(name, model, preset)?)?))
            }
            (_, None) => {
                let known = ["local", "fixture", "program"]
                    .into_iter()
                    .chain(presets.keys().map(String::as_str));
                let guess =
                    nearest(driver, known.clone()).map(|near| format!("did you mean `{near}`? "));
                let list = known.collect::<Vec<_>>().join(", ");
                Err(Error::usage(format!("unknown device `{name}`")).hint(format!(
                    "{}Write DRIVER/MODEL, with one of: {list}",
                    guess.unwrap_or_default()
                )))
            }
        }
    }

    fn endpoint(&self, name: &str, model: &str, mut preset: Preset) -> Result<Endpoint> {
        let url = self.url_of(&preset);
        if !url.starts_with("http://") && !url.starts_with("https://") {
            let message = format!("the base URL of {name} does not start with http:// or https://");
            return Err(
                Error::usage(message).hint("pass one such as --base-url http://localhost:8080/v1")
            );
        }
        let is_custom = url != preset.base_url.trim_end_matches('/');
        let key = self.key_for(&preset)?;
        let needs_key = !is_custom && !preset.key_optional;
        if let Some(variable) = &preset.key_env
            && needs_key
            && key.is_none()
        {
            return Err(Error::usage(format!("{name} needs an API key"))
                .hint(format!("set {variable} or `key_command`; -d local/default needs no key")));
        }
        preset.no_stop &= !is_custom;
        preset.window = self.window.or(preset.window);
        Ok(Endpoint {
            name: name.into(),
            model: model.into(),
            url,
            key,
            preset,
            timeouts: self.timeouts,
        })
    }

    fn key_for(&self, preset: &Preset) -> Result<Option<String>> {
        if let Some(key) = preset.key_env.as_deref().and_then(|name| self.keys.get(name)) {
            return Ok(Some(key.trim().into()));
        }
        let command =
            if preset.key_command.is_empty() { &self.key_command } else { &preset.key_command };
        keys::from_command(command, &self.helper_env)
    }
}
