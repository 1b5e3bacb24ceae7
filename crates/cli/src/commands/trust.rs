//! `yoke trust`.

use crate::found_files::describe;
use crate::options::Layers;
use crate::terminal::{eprint_faint, say};
use crate::wiring;
use std::path::{Path, PathBuf};
use yoke_agent::discovery::inventory::{self, Found, Kind, Status};
use yoke_agent::{Agent, Error, Result, Settings, Sources, find_project_file};

#[derive(clap::Args)]
pub struct Args {
    /// A yoke.toml or its folder, or a file that `yoke doctor` lists [default: this project's
    /// yoke.toml or, if it has none, as --all]
    file: Option<PathBuf>,
    /// Accept every file of this project's that waits for it
    #[arg(long, conflicts_with = "file")]
    all: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    if let Some(file) = args.file.as_deref().filter(|file| is_another_programs(file)) {
        return trust_one(file);
    }
    let has_own_file = find_project_file(&std::env::current_dir()?).is_some();
    if has_own_file || args.file.is_some() {
        let file = yoke_agent::trust(args.file.as_deref())?;
        say(format_args!("{} is trusted until its content changes", file.display()));
        if !args.all {
            return Ok(0);
        }
    }
    let agent = wiring::unattended_agent(Layers::default().load(None)?)?;
    let waiting = untrusted(&agent);
    if waiting.is_empty() && !has_own_file {
        return Err(Error::usage("there is no yoke.toml here, and no other file waits for trust")
            .hint("name the file: yoke trust PATH"));
    }
    waiting.iter().try_for_each(|found| accept(found, &agent)).map(|()| 0)
}

/// The project's files that would start something.
pub fn untrusted(agent: &Agent) -> Vec<Found> {
    let mut found = inventory::list(agent);
    found.retain(|found| found.status == Status::Untrusted);
    found
}

fn is_another_programs(file: &Path) -> bool {
    let ending = file.extension().and_then(|ending| ending.to_str());
    matches!(ending, Some("json" | "jsonc" | "md")) || file.ends_with(".codex/config.toml")
}

fn trust_one(file: &Path) -> Result<u8> {
    let real = file.canonicalize().map_err(|cause| Error::file("read", file, cause))?;
    let agent = wiring::unattended_agent(Settings::load(&Sources::default(), None)?)?;
    let is_it = |found: &Found| {
        found.kind != Kind::Instructions && found.file.canonicalize().is_ok_and(|path| path == real)
    };
    let Some(found) = inventory::list(&agent).into_iter().find(is_it) else {
        return Err(Error::usage(format!("yoke does not look for {} here", file.display()))
            .hint("`yoke doctor` lists those that it does; name another with --mcp-config"));
    };
    if found.status == Status::Broken {
        return Err(Error::usage(found.notes.join("; ")).about(file.display()));
    }
    accept(&found, &agent).map(|()| 0)
}

fn accept(found: &Found, agent: &Agent) -> Result<()> {
    found.trust(agent)?;
    eprint_faint(describe(found, agent.workspace().root()).split_once('\n').unwrap_or_default().1);
    let until = if found.status == Status::Available { "" } else { " until what it runs changes" };
    say(format_args!("{} is trusted{until}", found.file.display()));
    Ok(())
}
