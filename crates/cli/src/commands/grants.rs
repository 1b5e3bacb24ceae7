//! `yoke grants`: what was allowed "always" in this project.

use crate::terminal::{display, say};
use yoke_agent::{Error, Folders, Result, grants};

#[derive(clap::Args)]
pub struct Args {
    /// Take back the grant with this number
    #[arg(long, value_name = "NUMBER")]
    revoke: Option<usize>,
}

pub fn run(args: &Args) -> Result<u8> {
    let root = std::env::current_dir()?.canonicalize()?;
    let folders = Folders::from_env();
    let mut all = grants::of_project(&folders, &root);
    if let Some(number) = args.revoke {
        if !(1..=all.len()).contains(&number) {
            return Err(Error::usage(format!("there is no grant {number}"))
                .hint("`yoke grants` lists them"));
        }
        let revoked = all.remove(number - 1);
        grants::set_for_project(&folders, &root, &all)?;
        say(format_args!("revoked {}", revoked.as_settings()));
        return Ok(0);
    }
    if all.is_empty() {
        say("nothing has been allowed \"always\" in this folder");
    }
    for (number, grant) in (1..).zip(&all) {
        display(format!("{number}  {}\n", grant.as_settings()))?;
    }
    Ok(0)
}
