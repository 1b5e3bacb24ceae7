//! Asking a new user, who has a provider's key, which model to use. The default is a download of
//! gigabytes, and a hosted model costs money, so neither is started unasked.

use crate::asking::{Console, Terminal};
use crate::options::Options;
use crate::{signals, terminal};
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use yoke_agent::model::http::without_secrets;
use yoke_agent::transcript::{Context, Error};
use yoke_agent::{Result, Settings};
use yoke_sys::{Folder, env, read_user_file, write_atomically};

const LOCAL: &str = "local/default";

struct Offer {
    device: String,
    about: String,
}

/// The settings, after the question if there is a choice to make and a person to make it.
pub fn load(options: &Options, context: Option<&Context>) -> Result<Settings> {
    let settings = options.load(context)?;
    if context.is_none() && offer(&settings)? { options.load(context) } else { Ok(settings) }
}

/// Saves the answer in the user's settings, and says whether there was one.
fn offer(settings: &Settings) -> Result<bool> {
    if settings.names_device() || !io::stdin().is_terminal() {
        return Ok(false);
    }
    let mut offers = hosted_offers(settings);
    let Some(console) = Terminal::open(signals::interrupt()).filter(|_| !offers.is_empty()) else {
        return Ok(false);
    };
    let about = "free, on this machine, after a download of some gigabytes".into();
    offers.push(Offer { device: LOCAL.into(), about });
    let device = choose(&offers, &console)?;
    let file = Folder::Config.path().join("yoke.toml");
    remember(device, file.clone())
        .map_err(|error| error.hint(format!("pass -d {device} instead")))?;
    terminal::say(format_args!(
        "saved device = \"{device}\" in {}; -d names another",
        file.display()
    ));
    Ok(true)
}

fn hosted_offers(settings: &Settings) -> Vec<Offer> {
    let catalog = settings.catalog();
    let mut offers = Vec::new();
    for (name, preset) in catalog.presets() {
        let Some((variable, model)) = preset.key_env.as_ref().zip(preset.default_model.as_ref())
        else {
            continue;
        };
        if env(variable).is_none() {
            continue;
        }
        let url = catalog.url_of(&preset);
        let place = if url == preset.base_url {
            String::new()
        } else {
            format!(", at {}", without_secrets(&url))
        };
        let device = format!("{name}/{model}");
        let price = settings.price_of(&device).map_or("paid for".into(), |price| {
            format!("${} for a million tokens read, ${} written", price.input, price.output)
        });
        offers.push(Offer { device, about: format!("with {variable}{place}; {price}") });
    }
    offers
}

/// There is no default, so that a stray Enter spends nothing.
fn choose<'a>(offers: &'a [Offer], console: &dyn Console) -> Result<&'a str> {
    let width = offers.iter().map(|offer| offer.device.len()).max().unwrap_or(0);
    let mut text = String::from("Which model should yoke use?\n");
    for (place, Offer { device, about }) in offers.iter().enumerate() {
        text += &format!("  {}  {device:width$}  {about}\n", place + 1);
    }
    let question = format!("Type a number from 1 to {}: ", offers.len());
    loop {
        let answer = console.prompt(&format!("{}{question}", std::mem::take(&mut text)));
        let answer = answer.ok_or_else(|| {
            console.note("");
            Error::usage("no model was chosen").hint("name one with -d; `yoke models` lists them")
        })?;
        let by_number =
            answer.parse::<usize>().ok().and_then(|number| offers.get(number.checked_sub(1)?));
        if let Some(offer) =
            by_number.or_else(|| offers.iter().find(|offer| offer.device == answer))
        {
            return Ok(&offer.device);
        }
    }
}

/// Adds the key, and keeps the rest of the file as it is written.
fn remember(device: &str, file: PathBuf) -> Result<()> {
    // The file may be a link into a folder of dotfiles.
    let file = file.canonicalize().unwrap_or(file);
    let text = if file.exists() { read_user_file(&file)? } else { String::new() };
    let mut document: toml_edit::DocumentMut = text.parse().map_err(Error::usage)?;
    document["device"] = toml_edit::value(device);
    Ok(write_atomically(&file, document.to_string().as_bytes())?)
}
