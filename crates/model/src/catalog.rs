//! From a device's name to the device.

use crate::cloud::{self, Machine};
use crate::credentials::{self, Credentials, WITHHELD};
use crate::device::Device;
use crate::endpoint::{BaseUrl, Endpoint};
use crate::facts::{self, Maker, ModelFacts};
use crate::fixture::Fixture;
use crate::keys::Keys;
use crate::preset::{Driver, Preset, Timeouts, seconds};
use crate::program::Program;
use crate::wire::device::HttpDevice;
use serde::{Deserialize, Deserializer, de};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use yoke_sys::env;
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
    /// The user's facts about models, by `PRESET/MODEL` or `PRESET/*`.
    pub models: BTreeMap<String, ModelFacts>,
    /// A device is opened only to [preview](Device::preview) requests, so it gets no key.
    pub is_dry_run: bool,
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
        let presets = self.borrow_presets().into_iter();
        presets.map(|(name, preset)| (name.into(), preset.clone())).collect()
    }

    /// The same with no copies, for what each new conversation does.
    #[doc(hidden)]
    pub fn borrow_presets(&self) -> BTreeMap<&str, &Preset> {
        let mut presets = BTreeMap::new();
        for (name, preset) in BUILT_IN.iter() {
            presets.insert(name.as_str(), preset);
        }
        for (name, entry) in &self.entries {
            if let DeviceEntry::Preset(preset) = entry {
                presets.insert(name, preset);
            }
        }
        presets
    }

    /// The URL that a preset's requests go to.
    pub fn url_of(&self, preset: &Preset) -> String {
        self.base_url_of(preset).join("")
    }

    fn base_url_of(&self, preset: &Preset) -> BaseUrl {
        let named = self.base_url.clone().or_else(|| env(preset.base_url_env.as_deref()?));
        BaseUrl::new(named.as_deref().unwrap_or(&preset.base_url), preset.driver)
    }

    /// Opens any device but `local/…`, which is in the crate `yoke-local`.
    pub fn open(&self, name: &str) -> Result<Box<dyn Device>> {
        let name = self.resolve(name);
        let (driver, model) = name.split_once('/').unwrap_or((name, ""));
        let presets = self.borrow_presets();
        match (driver, presets.get(driver).copied()) {
            ("fixture" | "program" | "local", _) | (_, Some(_)) if model.is_empty() => {
                Err(Error::usage(format!("the device `{name}` names no model")).hint(format!(
                    "write {driver}/MODEL; `yoke models {driver}` lists any that are known"
                )))
            }
            ("fixture", _) => Ok(Box::new(Fixture::named(model)?)),
            ("program", _) => {
                let limit = seconds(self.timeouts.first_token);
                Ok(Box::new(Program::new(model, limit, self.helper_env.clone())?))
            }
            ("local", _) => Err(Error::usage("this build has no local models")
                .hint("build with the `local` feature, or name another device with -d")),
            (_, Some(preset)) => Ok(Box::new(self.open_server(name, model, preset.clone())?)),
            (_, None) => {
                let known = ["local", "fixture", "program"].into_iter();
                Err(unknown_device(name, &Vec::from_iter(known.chain(presets.into_keys()))))
            }
        }
    }

    fn open_server(&self, name: &str, model: &str, preset: Preset) -> Result<HttpDevice> {
        let url = self.base_url_of(&preset);
        let is_users_url = url != BaseUrl::new(&preset.base_url, preset.driver);
        let in_settings = ModelFacts::in_table(name, &self.models);
        let mut endpoint = Endpoint {
            name: name.into(),
            model: model.into(),
            url,
            preset,
            facts: ModelFacts::of(name, &self.models),
            maker: Maker::of(in_settings.like.as_deref().unwrap_or(name)),
            timeouts: self.timeouts,
        };
        let preset = &mut endpoint.preset;
        preset.window = self
            .window
            .or(in_settings.window)
            .or(preset.window)
            .or(endpoint.facts.window.filter(|tokens| *tokens > 0));
        adapt_preset(&mut endpoint, is_users_url);
        let machine = Machine { keys: self.keys.clone(), helper_env: self.helper_env.clone() };
        let cloud = endpoint.preset.cloud;
        let chain =
            cloud.map(|cloud| cloud::locate(cloud, &mut endpoint, machine.clone())).transpose()?;
        if let Some(driver) = in_settings.api {
            endpoint.preset.driver = driver;
        }
        check_url(&endpoint)?;
        let preset = &endpoint.preset;
        let credentials = match (self.key_for(preset, machine)?, chain, &preset.key_env) {
            (Some(key), ..) => key,
            (None, Some(chain), _) => Credentials::Cloud(chain),
            (None, None, Some(variable)) if !is_users_url && !preset.key_optional => {
                if !self.is_dry_run {
                    return Err(missing_key(name, variable));
                }
                Credentials::Variable { name: variable.clone(), key: WITHHELD.into() }
            }
            (None, None, _) => Credentials::None,
        };
        HttpDevice::new(endpoint, credentials)
    }

    fn key_for(&self, preset: &Preset, machine: Machine) -> Result<Option<Credentials>> {
        if let Some(name) = &preset.key_env
            && let Some(key) = self.keys.get(name)
        {
            let key = if self.is_dry_run { WITHHELD } else { key.trim() };
            return Credentials::from_variable(name, key).map(Some);
        }
        let words =
            if preset.key_command.is_empty() { &self.key_command } else { &preset.key_command };
        if words.is_empty() {
            return Ok(None);
        }
        if self.is_dry_run {
            let key = WITHHELD.into();
            return Ok(Some(Credentials::Command { words: words.clone(), machine, key }));
        }
        Credentials::from_command(words.clone(), machine).map(Some)
    }
}

/// Makes the preset hold for this model, and for a URL that may be another server's.
fn adapt_preset(endpoint: &mut Endpoint, is_users_url: bool) {
    let Endpoint { preset, facts, url, .. } = endpoint;
    if is_users_url {
        preset.no_stop = false;
        preset.has_responses = false;
        preset.cache_key &= facts.window.is_some();
        // OpenRouter is often reached through the `openai` preset.
        preset.cache_markers |= url.host().as_deref() == Some("openrouter.ai");
    }
    if preset.has_responses && facts.api == Some(Driver::Responses) {
        preset.driver = Driver::Responses;
    }
    if let Some(field) = &facts.echo_reasoning {
        preset.echo_reasoning = Some(field.clone());
    }
    preset.cache_markers &= endpoint.maker == Some(Maker::Anthropic) && facts.caches != Some(false);
}

fn unknown_device(name: &str, presets: &[&str]) -> Error {
    let preset = name.split('/').next().unwrap_or(name);
    let is_slip = |known: &&&str| yoke_text::is_slip(preset, known);
    let guesses = match presets.iter().find(is_slip) {
        Some(known) => vec![*known],
        None => facts::devices_named(name),
    };
    let hint = if guesses.is_empty() {
        format!(
            "`yoke models` lists models. Write DRIVER/MODEL, with one of: {}",
            presets.join(", ")
        )
    } else {
        format!(
            "did you mean `{}`? Write DRIVER/MODEL; `yoke models` lists them",
            guesses.join("` or `")
        )
    };
    Error::usage(format!("unknown device `{name}`")).hint(hint)
}

fn check_url(endpoint: &Endpoint) -> Result<()> {
    let Endpoint { name, url, preset, .. } = endpoint;
    let source = preset.base_url_env.as_ref().map(|variable| format!(" or {variable}"));
    let source = format!("--base-url{}", source.unwrap_or_default());
    let (problem, hint) = match url::Url::parse(&url.stem) {
        _ if url.stem.is_empty() => (
            "is not set".into(),
            "a table under [devices] replaces a built-in preset whole, so give it `base_url` and `driver`".into(),
        ),
        _ if !url.stem.starts_with("http://") && !url.stem.starts_with("https://") => (
            "does not start with http:// or https://".into(),
            format!("in {source}, write https:// before the host, or http:// for a server on this machine"),
        ),
        Err(cause) => (format!("is not valid: {cause}"), format!("correct {source}")),
        Ok(parsed) if parsed.fragment().is_some() => {
            ("is that of a web page".into(), format!("in {source}, give the API's endpoint, which has no #"))
        }
        Ok(_) => return Ok(()),
    };
    Err(Error::usage(format!("the base URL of {name} {problem}")).hint(hint))
}

fn missing_key(device: &str, variable: &str) -> Error {
    let variable = credentials::shown(variable);
    Error::usage(format!("{device} needs an API key"))
        .hint(format!("set {variable} or `key_command`; -d local/default needs no key"))
}
