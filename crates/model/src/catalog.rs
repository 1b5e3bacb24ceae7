//! From a device's name to the device. What differs between servers is data.

use crate::wire::HttpDevice;
use crate::{Device, Fixture, program::Program};
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::time::Duration;
use yoke_transcript::support::{env, nearest};
use yoke_transcript::{Error, Result};

/// The API that a server speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Driver {
    /// OpenAI's Chat Completions.
    #[default]
    Openai,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// Ollama's own chat API.
    Ollama,
    /// Raw text completion.
    Completions,
}

/// A server: its API, where it is, and its quirks.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Preset {
    /// The API.
    pub driver: Driver,
    /// Where the API is.
    pub base_url: String,
    /// A variable that overrides `base_url`.
    pub base_url_env: Option<String>,
    /// The variable that holds the key.
    pub key_env: Option<String>,
    /// A program that prints the key.
    pub key_command: Vec<String>,
    /// The server works without a key.
    pub key_optional: bool,
    /// The context window in tokens.
    pub window: Option<u64>,
    /// The field for the output limit, if it is not `max_tokens`.
    pub max_tokens_field: Option<String>,
    /// The field for the seed, if it is not `seed`.
    pub seed_field: Option<String>,
    /// The field in which the server wants its reasoning back.
    pub echo_reasoning: Option<String>,
    /// The server refuses `stream_options`.
    pub no_stream_options: bool,
    /// The server at `base_url` refuses stop strings.
    pub no_stop: bool,
    /// Call ids must be nine letters or digits.
    pub short_ids: bool,
    /// The server refuses a user message right after a tool result.
    pub no_user_after_tool: bool,
    /// The server does not follow `$ref` in a schema.
    pub inline_references: bool,
    /// The server cannot take an answer schema.
    pub no_schema: bool,
    /// The server cannot take an answer schema together with tools.
    pub no_schema_with_tools: bool,
    /// What turns thinking off, in place of the effort `none`.
    pub no_thinking: Map<String, Value>,
    /// Headers added to each request.
    pub headers: BTreeMap<String, String>,
    /// Fields added to each request.
    pub body: Map<String, Value>,
}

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

/// How long to wait for a server, in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Timeouts {
    /// For the first token; a local server may read a long prompt slowly.
    pub first_token: f64,
    /// Between tokens. Keep-alive pings do not count.
    pub idle: f64,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { first_token: 600.0, idle: 120.0 }
    }
}

pub(crate) fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(1e9)).unwrap_or_default()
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
    pub keys: crate::Keys,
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
        let mut presets: BTreeMap<String, Preset> =
            toml::from_str(include_str!("presets.toml")).expect("the built-in presets are valid");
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
            ("program", _) => Ok(Box::new(Program::new(model, self)?)),
            ("local", _) => Err(Error::usage("this build has no local models")
                .hint("build with the `local` feature, or name another device with -d")),
            (_, Some(preset)) => Ok(Box::new(HttpDevice::new(name, model, preset, self)?)),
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
}
