//! `yoke doctor`: what this machine enforces, and how this build uses it.

use crate::options::Layers;
use crate::terminal::{display, print_json};
use crate::wiring;
use serde_json::json;
use yoke_agent::Result;
use yoke_agent::tools::checkpoint::Store;
use yoke_agent::tools::sandbox::Level;
use yoke_agent::transcript::support::Folder;

#[derive(clap::Args)]
pub struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    layers: Layers,
}

pub fn run(args: &Args) -> Result<u8> {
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
    let report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "sandbox": level,
        "enforced_by": sandbox.mechanisms,
        "lapses": sandbox.lapses,
        "checkpoints": checkpoints,
        "local_models": local_models()?,
        "settings": Folder::Config.path().join("yoke.toml").to_string_lossy(),
        "state": Folder::State.path().to_string_lossy(),
        "cache": Folder::Cache.path().to_string_lossy(),
    });
    if args.json {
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
    Ok(0)
}

#[cfg(not(feature = "local"))]
fn local_models() -> Result<Vec<String>> {
    Ok(vec!["not in this build".into()])
}

#[cfg(feature = "local")]
fn local_models() -> Result<Vec<String>> {
    let info = yoke_local::system_info()?;
    let used: Vec<&str> = info
        .split('|')
        .filter_map(|entry| entry.trim().strip_suffix(" = 1")?.rsplit(' ').next())
        .collect();
    #[cfg(target_arch = "x86_64")]
    let offered = [
        ("AVX2", is_x86_feature_detected!("avx2")),
        ("FMA", is_x86_feature_detected!("fma")),
        ("AVX512", is_x86_feature_detected!("avx512f")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let offered = [("NEON", cfg!(target_arch = "aarch64"))];
    let unused: Vec<&str> = offered
        .into_iter()
        .filter(|(name, is_there)| *is_there && !used.contains(name))
        .map(|(name, _)| name)
        .collect();
    let verdict = match unused[..] {
        [] => "this build uses the CPU's vector instructions".into(),
        _ => format!(
            "SLOW: this build leaves {} unused; rebuild with RUSTFLAGS='-C target-cpu=native'",
            unused.join(", ")
        ),
    };
    Ok(vec![verdict, used.join(" ")])
}
