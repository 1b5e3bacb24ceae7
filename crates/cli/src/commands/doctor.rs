//! `yoke doctor`: what this machine enforces, how this build uses it, and which files are used.

use crate::found_files::describe;
use crate::options::{Listing, PROTOCOLS};
use crate::terminal::{display, print_json};
use crate::wiring;
use serde_json::json;
use yoke_agent::Result;
use yoke_agent::discovery::inventory::{self, Status};
use yoke_agent::tools::checkpoint::Store;
use yoke_agent::tools::sandbox::Level;
use yoke_sys::Folder;

#[derive(clap::Args)]
pub struct Args {
    /// Check this device's key, its model and one call of a tool. That takes two small requests
    #[arg(short, long, value_name = "DEVICE")]
    device: Option<String>,
    /// The URL of the device's API
    #[arg(long, value_name = "URL", requires = "device")]
    base_url: Option<String>,
    /// How calls are written
    #[arg(long, requires = "device", value_parser = PROTOCOLS)]
    protocol: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(args: &Args) -> Result<u8> {
    if args.device.is_none() {
        return report_on_machine(&args.listing);
    }
    let flags =
        [("device", &args.device), ("base_url", &args.base_url), ("protocol", &args.protocol)];
    let settings = args.listing.layers.load_with(&flags).inspect(wiring::warn_of_settings)?;
    super::checkup::run(settings, args.listing.json)
}

fn report_on_machine(args: &Listing) -> Result<u8> {
    let agent = wiring::agent(args.layers.load(None).inspect(wiring::warn_of_settings)?)?;
    let sandbox = agent.workspace().sandbox_report();
    let level = match sandbox.level {
        Level::Full => "full",
        Level::Partial => "partial, so bash counts as irreversible",
        Level::None => "none, so bash counts as irreversible",
    };
    let checkpoints = Store::new(agent.workspace()).map_or_else(
        |error| format!("off, so changes count as irreversible: {}", error.message()),
        |_| "on".into(),
    );
    let files = inventory::list(&agent);
    let mut report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "sandbox": level,
        "enforced_by": sandbox.mechanisms,
        "lapses": sandbox.lapses,
        "checkpoints": checkpoints,
        "type_checks": agent.type_checker().map_or_else(
            || "off, so scripts are checked only for syntax and unknown tools; `npm install -g typescript@7` adds types".into(),
            |compiler| format!("by {}", compiler.display()),
        ),
        "local_models": local_models()?,
        "settings": Folder::Config.path().join("yoke.toml").to_string_lossy(),
        "state": Folder::State.path().to_string_lossy(),
        "cache": Folder::Cache.path().to_string_lossy(),
    });
    if args.json {
        report["files"] = json!(files);
        return print_json(&report).map(|()| 0);
    }
    for (key, value) in report.as_object().into_iter().flatten() {
        let items: Vec<&str> = value
            .as_array()
            .map_or(vec![value], |items| items.iter().collect())
            .iter()
            .filter_map(|item| item.as_str())
            .collect();
        display(format!(
            "{:14}{}\n",
            key.replace('_', " "),
            if items.is_empty() { "none".into() } else { items.join("; ") }
        ))?;
    }
    if !files.is_empty() {
        let root = agent.workspace().root();
        display(format!("\n{}", String::from_iter(files.iter().map(|file| describe(file, root)))))?;
    }
    if files.iter().any(|file| matches!(file.status, Status::Untrusted | Status::Available)) {
        display(
            "\n`yoke trust FILE` accepts one, and `yoke trust --all` those of this project.\n",
        )?;
    }
    Ok(0)
}

#[cfg(not(feature = "local"))]
fn local_models() -> Result<Vec<String>> {
    Ok(vec!["not in this build".into()])
}

#[cfg(feature = "local")]
fn local_models() -> Result<Vec<String>> {
    let (used, slow) = yoke_local::cpu_use()?;
    let fast = || "this build uses the CPU's vector instructions".into();
    let mut lines = vec![slow.map_or_else(fast, |why| format!("SLOW: {why}")), used.join(" ")];
    let gpus = yoke_local::gpus()?;
    if gpus.is_empty() && cfg!(any(feature = "cuda", feature = "metal", feature = "vulkan")) {
        lines.push("SLOW: this build is for a GPU and finds none; check its driver".into());
    }
    lines.extend(gpus.into_iter().map(|gpu| format!("GPU: {gpu}")));
    Ok(lines)
}
