//! `yoke link`: the names under which scripts know two of the filters.

use crate::terminal::{say, warn};
use std::path::PathBuf;
use yoke_agent::{Error, Result};

/// Each link's name, and the subcommand that it stands for.
pub const LINKS: [(&str, &str); 2] = [("llm", "llm"), ("chat-codec", "codec")];

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the links
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: &Args) -> Result<u8> {
    let program = std::env::current_exe()?.canonicalize()?;
    let links = LINKS.map(|(name, _)| args.folder.join(name));
    let is_ours = |link: &PathBuf| {
        link.read_link().is_ok_and(|target| target == program || target.ends_with("yoke"))
    };
    if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link))
    {
        return Err(Error::usage(format!("{} exists, and is not a link to yoke", taken.display()))
            .hint("choose another folder"));
    }
    std::fs::create_dir_all(&args.folder)
        .map_err(|cause| Error::file("make", &args.folder, cause))?;
    for link in &links {
        let _ = std::fs::remove_file(link);
        std::os::unix::fs::symlink(&program, link)
            .map_err(|cause| Error::file("make", link, cause))?;
        say(format_args!("linked {}", link.display()));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    if let Some(other) = std::env::split_paths(&path)
        .map(|folder| folder.join("llm"))
        .find(|llm| llm.is_file() && !is_ours(llm))
    {
        warn(format_args!(
            "another `llm` is on the PATH, at {}; whichever comes first wins",
            other.display()
        ));
    }
    Ok(0)
}
