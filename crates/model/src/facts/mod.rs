//! The model catalogue: what is known about each hosted model.
//!
//! `listed.jsonl` comes from LiteLLM and genai-prices, by `make models`. `families.toml` adds what
//! they lack, and gives a model that they do not list the safe choices of its family.

mod kinds;
#[cfg(test)]
mod tests;

pub use kinds::{ModelFacts, Parameter, Thinking};

use crate::price::Price;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// One `["PRESET/MODEL", FACTS]` a line. It is searched as text, so that a start parses one line.
const LISTED: &str = include_str!("listed.jsonl");

static FAMILIES: LazyLock<Families> = LazyLock::new(|| {
    toml::from_str(include_str!("families.toml")).expect("the built-in families are valid")
});

#[derive(Deserialize)]
struct Families {
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    starts: Vec<String>,
    maker: Option<Maker>,
    facts: ModelFacts,
}

/// The company whose model it is, whoever hosts it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Maker {
    Anthropic,
    Openai,
    Gemini,
}

impl Maker {
    pub fn of(device: &str) -> Option<Self> {
        rules_for(device).find_map(|rule| rule.maker)
    }
}

impl ModelFacts {
    /// What is known about `PRESET/MODEL`. The user's table comes first, then the catalogue's entry,
    /// that of the same model at its maker, and the defaults of its family.
    pub fn of(device: &str, table: &BTreeMap<String, Self>) -> Self {
        let own = Self::in_table(device, table);
        let device = &own.like.clone().unwrap_or(device.into());
        let mut layers = vec![own];
        layers.extend(listed(device));
        if let Some(maker) = Maker::of(device) {
            let original = listed(&format!("{}/{}", yoke_text::word(&maker), base_name(device)));
            // Another host sets its own price.
            layers.extend(original.map(|facts| Self { price: None, ..facts }));
        }
        layers.extend(rules_for(device).rev().map(|rule| rule.facts.clone()));
        layers.into_iter().reduce(Self::or).unwrap_or_default()
    }

    /// What the user's table alone says.
    pub(crate) fn in_table(device: &str, table: &BTreeMap<String, Self>) -> Self {
        keys_for(device).filter_map(|key| table.get(&key)).cloned().fold(Self::default(), Self::or)
    }

    /// Every device in the catalogue, in order.
    pub fn listed_devices() -> impl Iterator<Item = &'static str> {
        LISTED.lines().filter_map(|line| line.split('"').nth(1))
    }
}

impl Price {
    /// The price of `device` in the user's table, else in the catalogue. Keys are `DRIVER/MODEL`
    /// or `DRIVER/*`.
    pub fn of(device: &str, table: &BTreeMap<String, Self>) -> Option<Self> {
        if let Some(price) = keys_for(device).find_map(|key| table.get(&key)) {
            return Some(*price);
        }
        if is_self_hosted(device) {
            return Some(Self::default());
        }
        listed(device)?.price
    }
}

/// Up to three devices that have the model which `name` ends in, with its maker's first.
pub fn devices_named(name: &str) -> Vec<&'static str> {
    let model = name.rsplit('/').next().unwrap_or(name);
    let has_model = |device: &&str| device.rsplit('/').next() == Some(model);
    let mut devices: Vec<_> = ModelFacts::listed_devices().filter(has_model).collect();
    let maker = Maker::of(name).map(|maker| yoke_text::word(&maker));
    devices.sort_by_key(|device| maker.as_deref() != Some(preset_of(device)));
    devices.truncate(3);
    devices
}

/// The keys under which a table of the user's may have this device, the most exact first.
fn keys_for(device: &str) -> impl Iterator<Item = String> {
    [device.into(), listed_name(device), format!("{}/*", preset_of(device))].into_iter()
}

/// Such a model is free, and its name says nothing sure about it.
fn is_self_hosted(device: &str) -> bool {
    ["fixture", "local", "ollama", "llamacpp", "vllm", "lmstudio"].contains(&preset_of(device))
}

fn preset_of(device: &str) -> &str {
    device.split_once('/').map_or(device, |(preset, _)| preset)
}

/// Some devices have two names, and the catalogue has one of them.
pub fn listed_name(device: &str) -> String {
    match device.split_once('/') {
        Some(("responses", model)) => format!("openai/{model}"),
        Some(("gemini", model)) => format!("gemini/{}", model.trim_start_matches("models/")),
        _ => device.into(),
    }
}

fn listed(device: &str) -> Option<ModelFacts> {
    let opening = format!("[{},", serde_json::Value::from(listed_name(device)));
    let start = memchr::memmem::find(LISTED.as_bytes(), opening.as_bytes())?;
    let (_, facts): (String, _) = serde_json::from_str(LISTED[start..].lines().next()?).ok()?;
    Some(facts)
}

fn rules_for(device: &str) -> impl DoubleEndedIterator<Item = &'static Rule> {
    let names = [base_name(device), listed_name(device).to_lowercase()];
    let applies = move |rule: &&Rule| {
        let is_device = |start: &str| usize::from(start.contains('/'));
        rule.starts.iter().any(|start| names[is_device(start)].starts_with(start))
    };
    let rules = if is_self_hosted(device) { &[][..] } else { &FAMILIES.rule };
    rules.iter().filter(applies)
}

/// The model's name as its maker spells it. Hosts add a vendor, a region or a version to that, as in
/// `anthropic/claude-opus-5.5` and `us.anthropic.claude-haiku-4-5-20251001-v1:0`.
fn base_name(device: &str) -> String {
    let last = device.rsplit('/').next().unwrap_or(device).to_lowercase();
    let mut name = last.split([':', '@']).next().unwrap_or_default();
    while let Some((prefix, rest)) = name.split_once('.')
        && !prefix.contains(|c: char| c.is_ascii_digit())
    {
        name = rest;
    }
    if name == "claude-opus-4" || name == "claude-sonnet-4" {
        return format!("{name}-0");
    }
    if name.starts_with("claude-") {
        return name.trim_end_matches("-v1").trim_end_matches("-v2").replace('.', "-");
    }
    name.into()
}
