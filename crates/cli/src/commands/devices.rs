//! `yoke devices`: what can be named after -d, and what each lacks.

use crate::options::Listing;
use crate::terminal::print_json;
use serde_json::{Value, json};
use yoke_agent::Result;
use yoke_agent::model::{DeviceEntry, http::without_secrets};
use yoke_sys::env;
use yoke_text::word;

pub fn run(args: &Listing) -> Result<u8> {
    let settings = args.layers.load(None).inspect(crate::wiring::warn_of_settings)?;
    let catalog = settings.catalog();
    let chosen = settings.device.trim_start_matches("/dev/llm/").split('/').next();
    let entry = |name: &str, driver: &str, place: &str, lacks: Option<String>| json!({"name": name, "driver": driver, "place": place, "lacks": lacks, "default": chosen == Some(name)});
    let no_local = if cfg!(feature = "local") {
        None
    } else {
        Some("a build with the `local` feature".into())
    };
    let mut entries = vec![
        entry("local", "llama.cpp", "this process", no_local),
        entry("fixture", "script", "a file", None),
        entry("program", "program", "a file", None),
    ];
    for (name, preset) in catalog.presets() {
        let url = catalog.url_of(&preset);
        let has_other_way = preset.key_optional
            || preset.cloud.is_some()
            || url != preset.base_url
            || !preset.key_command.is_empty()
            || !settings.key_command.is_empty();
        let lacks = if url.is_empty() {
            preset.base_url_env
        } else if has_other_way {
            None
        } else {
            preset.key_env.filter(|variable| env(variable).is_none())
        };
        // A cloud's URL is complete only once its region or resource is known.
        let place = match preset.cloud {
            Some(_) if url == preset.base_url => "your cloud account".into(),
            _ => without_secrets(&url),
        };
        entries.push(entry(&name, &word(&preset.driver), &place, lacks));
    }
    let aliases =
        settings.devices.iter().filter(|(_, entry)| matches!(entry, DeviceEntry::Alias(_)));
    entries.extend(aliases.map(|(name, _)| entry(name, "alias", catalog.resolve(name), None)));
    if args.json {
        return print_json(&entries).map(|()| 0);
    }
    let row = |entry: &Value| {
        let mut cells = ["name", "driver", "place", "lacks"]
            .map(|key| entry[key].as_str().unwrap_or("-").to_string());
        if entry["default"] == true {
            cells[0] += " (default)";
        }
        cells
    };
    crate::terminal::table(["device", "driver", "where", "lacks"], entries.iter().map(row))
        .map(|()| 0)
}
