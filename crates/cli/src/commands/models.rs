//! `yoke models`: the catalogue of hosted models.

use crate::options::Listing;
use crate::terminal::{print_json, table};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use yoke_agent::model::{ModelFacts, Price};
use yoke_agent::transcript::Error;
use yoke_agent::{Result, Settings};
use yoke_text::nearest_few;

#[derive(clap::Args)]
pub struct Args {
    /// List only the models whose names have all of these words
    words: Vec<String>,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(args: &Args) -> Result<u8> {
    let settings = args.listing.layers.load(None).inspect(crate::wiring::warn_of_settings)?;
    let own = settings.models.keys().chain(settings.prices.keys()).map(String::as_str);
    let mut devices: BTreeSet<&str> = own.filter(|device| !device.ends_with('*')).collect();
    for device in ModelFacts::listed_devices() {
        devices.insert(device);
    }
    let words: Vec<String> =
        args.words.iter().flat_map(|words| words.split_whitespace()).map(plain).collect();
    let has_words = |device: &&str| words.iter().all(|word| plain(device).contains(word));
    let found: Vec<_> = devices
        .iter()
        .copied()
        .filter(has_words)
        .map(|device| (device, facts_of(device, &settings)))
        .collect();
    if found.is_empty() {
        return Err(nothing_found(&args.words.join(" "), &devices));
    }
    if args.listing.json {
        print_json(
            &found.iter().map(|(device, facts)| as_json(device, facts)).collect::<Vec<_>>(),
        )?;
    } else {
        let headings = ["device", "window", "output", "$/M in", "$/M out", "pictures", "efforts"];
        table(headings, found.iter().map(|(device, facts)| row(device, facts)))?;
    }
    Ok(0)
}

/// Hosts write the same version as `5.5` or `5-5`, and people leave out the hyphens.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(['.', '-'], "")
}

fn facts_of(device: &str, settings: &Settings) -> ModelFacts {
    let mut facts = ModelFacts::of(device, &settings.models);
    facts.price = settings.price_of(device);
    facts
}

fn nothing_found(words: &str, devices: &BTreeSet<&str>) -> Error {
    let names: BTreeSet<&str> = match (words.contains('/'), words.contains('-')) {
        (true, _) => devices.clone(),
        (false, true) => devices.iter().filter_map(|device| device.rsplit('/').next()).collect(),
        (false, false) => devices.iter().flat_map(|device| device.split(['/', '-', '.'])).collect(),
    };
    let near = nearest_few(words, names, 3);
    let guess =
        if near.is_empty() { String::new() } else { format!("did you mean {}? ", near.join(", ")) };
    Error::failed(format!("no model in the catalogue matches `{words}`"))
        .hint(format!("{guess}A model that is not listed can be used all the same"))
}

fn as_json(device: &str, facts: &ModelFacts) -> Value {
    let mut entry = json!({"device": device});
    if let (Some(entry), Value::Object(facts)) = (entry.as_object_mut(), json!(facts)) {
        entry.extend(facts.into_iter().filter(|(_, fact)| !fact.is_null()));
    }
    entry
}

fn row(device: &str, facts: &ModelFacts) -> [String; 7] {
    let cell = |fact: Option<String>| fact.unwrap_or("?".into());
    let rate = |rate: fn(Price) -> f64| cell(facts.price.map(|price| rate(price).to_string()));
    let efforts =
        |efforts: &Vec<String>| if efforts.is_empty() { "-".into() } else { efforts.join(" ") };
    [
        device.into(),
        cell(facts.window.map(|tokens| tokens.to_string())),
        cell(facts.max_output.map(|tokens| tokens.to_string())),
        rate(|price| price.input),
        rate(|price| price.output),
        cell(facts.pictures.map(|sees| if sees { "yes" } else { "no" }.into())),
        cell(facts.efforts.as_ref().map(efforts)),
    ]
}
